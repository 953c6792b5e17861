"""Web pages in a real browser: starting one, and finding where their words are."""
