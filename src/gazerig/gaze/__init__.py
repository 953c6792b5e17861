"""From samples to fixations, and from fixations to words."""
