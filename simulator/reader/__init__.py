"""What the simulated person attends to and decides, and where they send their eyes."""
