"""Journals, data sets, and the files that users bring."""
