"""What the participant sees: experiments, text layout and the trial loop."""
