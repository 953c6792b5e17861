"""An SMI iView X tracker, emulated at the wire. It shares no code with the driver that it tests."""
