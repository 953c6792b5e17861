"""Reading or skimming: detectors that follow gaze live, and classifiers of whole trials."""

MODES = ("reading", "skimming")
