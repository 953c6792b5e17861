"""The reproduced papers, and the demo."""
