"""Free browsing in a real browser, with gaze placed on each page."""
