"""Trackers' exports and users' own tables of gaze, each recognised by its content."""
