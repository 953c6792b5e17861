"""The search program: its screens and its loop. It knows of ranking only through a `Ranker`."""
