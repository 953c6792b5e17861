"""What follows gaze while an experiment runs: models, their display, and gaze-contingent events."""
