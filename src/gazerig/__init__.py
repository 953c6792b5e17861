"""A testbed for eye tracking in reading and search."""
