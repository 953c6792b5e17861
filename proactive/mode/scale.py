"""Letters and lines: the units in which eye movements carry from one screen and font to another."""

from dataclasses import dataclass
from math import inf

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.page import Page
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY

_LEAST_LONE_LINE_LETTERS = 3.0


@dataclass(frozen=True)
class TextScale:
    """The mean width of a letter, spaces included, and the distance from one line to the next."""

    letter_px: float
    line_px: float

    def __post_init__(self) -> None:
        if not (0 < self.letter_px < inf and 0 < self.line_px < inf):
            raise InputError(f"A letter and a line must both be larger than 0 px, unlike {self}.")

    @classmethod
    def of_page(cls, page: Page) -> "TextScale":
        if not page.words:
            raise InputError("This page has no words to measure. Give TextScale(letter_px, line_px).")
        words = pl.DataFrame(page.word_boxes_px, BOX_COLUMNS, orient="row").with_columns(
            pl.Series("word", [word.text for word in page.words]),
            pl.Series("line", [word.line for word in page.words]),
            **dict.fromkeys(PAGE_KEY, 0),
        )
        return cls(*text_scales(words).select("letter_px", "line_px").row(0))


ALREADY_SCALED = TextScale(1, 1)


def text_scales(words: pl.DataFrame) -> pl.DataFrame:
    """`participant, trial, letters, letter_px, line_px`, from the stored table of words."""
    lines = (
        words.group_by(*PAGE_KEY, "line", maintain_order=True)
        .agg(
            letters=(pl.col("word").str.len_chars().fill_null(1) + 1).sum() - 1,
            width_px=pl.col("right_px").max() - pl.col("left_px").min(),
            height_px=(pl.col("bottom_px") - pl.col("top_px")).max(),
            middle_px=(pl.col("bottom_px") + pl.col("top_px")).median() / 2,
        )
        .with_columns(pitch_px=pl.col("middle_px").diff().over(PAGE_KEY))
    )
    # A lone line has no pitch, and its boxes may be so tight that noise would pass for a change of line.
    lone_line_px = pl.max_horizontal("height_px", _LEAST_LONE_LINE_LETTERS * pl.col("letter_px"))
    return (
        lines.group_by(TRIAL_KEY, maintain_order=True)
        .agg(
            pl.col("letters").sum(),
            pl.col("height_px").median(),
            letter_px=pl.col("width_px").sum() / pl.col("letters").sum(),
            line_px=pl.col("pitch_px").filter(pl.col("pitch_px") > 0).quantile(0.5, "lower"),
        )
        .filter(pl.col("letter_px") > 0)
        .select(*TRIAL_KEY, "letters", "letter_px", pl.col("line_px").fill_null(lone_line_px))
    )
