"""Finds live models by name, and runs them on a participant or on recordings."""
