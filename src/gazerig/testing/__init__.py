"""Tools for testing gaze software with no hardware."""
