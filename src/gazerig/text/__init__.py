"""Languages, scripts and terms."""
