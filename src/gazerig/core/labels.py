"""The labels of relevance that gazerig gives its own trials."""

RELEVANT, IRRELEVANT = "1", "0"
