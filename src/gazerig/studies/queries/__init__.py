"""The studies of implicit queries, on simulated searchers."""
