"""SMI iView X, driven by its remote commands over a serial line or UDP."""
