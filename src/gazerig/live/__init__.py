"""Live models: finding, running, supervising and showing them."""
