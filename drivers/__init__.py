"""The trackers. Each is imported only when its address is asked for."""
