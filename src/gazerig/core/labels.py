"""The labels of relevance that gazerig gives its own trials, and the words that users write for yes and no."""

RELEVANT, IRRELEVANT = "1", "0"
YES_OR_NO = dict.fromkeys((RELEVANT, "yes", "y", "true", "relevant"), True) | dict.fromkeys(
    (IRRELEVANT, "no", "n", "false", "irrelevant"), False
)
