"""Implicit queries: what a reader is looking for, as weights on terms; and searching with them."""
