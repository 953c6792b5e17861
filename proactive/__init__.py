"""What gaze says about a reader: features, models and their evaluation."""
