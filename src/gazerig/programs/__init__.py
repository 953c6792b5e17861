"""What a participant sits through, one folder each."""
