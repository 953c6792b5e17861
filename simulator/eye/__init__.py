"""The simulated eye, which carries out the plans of the reader."""
