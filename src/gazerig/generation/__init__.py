"""Synthetic data sets; fitting the simulator to people; its realism."""
