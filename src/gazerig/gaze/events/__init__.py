"""Fixations, saccades and blinks from a stream of samples.

Samples become points (`eyes`, `losses`, `points`), a method marks spans of points as fixating (`adaptive`,
`classic`), and spans become events (`assembly`). Each step keeps its place between blocks and decides only
from the data, never from where a block ends, so any chunking gives the same events to the last bit.
"""

from gazerig.gaze.events.detector import DETECTORS, Detector, detect_events, make_detector
from gazerig.gaze.events.tables import Events

__all__ = ["DETECTORS", "Detector", "Events", "detect_events", "make_detector"]
