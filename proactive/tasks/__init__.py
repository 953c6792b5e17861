"""From any data set to a trained and evaluated model."""
