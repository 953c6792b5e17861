"""Joining outside gaze with tables of its stimuli, labels and scrolling."""
