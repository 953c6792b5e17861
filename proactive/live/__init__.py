"""Models that score fixations as they come."""
