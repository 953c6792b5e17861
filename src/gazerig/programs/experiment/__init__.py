"""An experiment from a file or from Python."""
