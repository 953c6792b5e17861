"""Fixations and words in the units of reading research. People and simulated readers both come through here."""

from dataclasses import dataclass

import polars as pl

from gazerig.gaze.scanpaths import Scanpaths
from gazerig.gaze.tables import turns_of
from gazerig.storage.schema import PAGE_KEY, table_from_rows

_LINE_KEY = [*PAGE_KEY, "line"]
_SWEEP_LETTERS, _ARRIVING_FIXATIONS = 25, 5


@dataclass(frozen=True)
class Readings:
    """What was done on some pages of text.

    Attributes
    ----------
    fixations : DataFrame
        Those on a line, but for each page's first and last, which the change of screen cuts short. They have
        `duration_ms` and `margin_letters` (from the line's start); `saccade_letters` if the next fixation is
        on the same line, negative backwards; `after_sweep` and `before_sweep`; `lines_on` and `words_on`, to the next
        fixation; and `is_rereading`, if a later word has been fixated; and its word's `letters`.
    words : DataFrame
        Word measures and `letters`, for the words that first-pass measures suit: all letters, at neither end
        of a line, on a line that was fixated, and not beyond where the reader stopped.
    pages : DataFrame
        For each showing: the `rereading_share` of its fixations, and the `closing_fixations` after the first on its
        furthest word; `opening_ms`, the mean length of the first three; and of the last one,
        `last_ms` and `last_place`, from 0 at the first word to 1 at the furthest.
    """

    fixations: pl.DataFrame
    words: pl.DataFrame
    pages: pl.DataFrame

    @classmethod
    def of(cls, fixations: pl.DataFrame, words: pl.DataFrame) -> "Readings":
        """From the tables that `Scanpaths` takes. Each page's fixations are together and in order of time."""
        scanpaths = Scanpaths(fixations, words, table_from_rows("areas", []))
        placed, lines = _from_start_of_reading(scanpaths.fixations()), _lines(words)
        # On a page that is read leftward, x is turned round.
        placed = placed.with_columns(x_px=pl.col("corrected_x_px") * pl.Series(turns_of(placed, words)))
        is_leftward = pl.Series(turns_of(lines, words)) < 0
        lines = lines.with_columns(
            line_start_px=pl.when(is_leftward).then(-pl.col("right_px")).otherwise("left_px")
        )
        return cls(_moves(placed, lines), _inner_words(scanpaths.word_measures()), _pages(placed))

    @property
    def readers(self) -> list[str]:
        return sorted({*self.fixations["participant"].unique(), *self.words["participant"].unique()})

    def only(self, trials: pl.DataFrame) -> "Readings":
        """The rows that match `trials` on all of its columns."""
        return Readings(
            *(
                table.join(trials, on=trials.columns, how="semi", maintain_order="left")
                for table in vars(self).values()
            )
        )


def letter_px(words: pl.DataFrame) -> float:
    """The usual advance of a character."""
    return float(_lines(words).select(pl.col("letter_px").median()).item())


def _from_start_of_reading(fixations: pl.DataFrame) -> pl.DataFrame:
    """An eye that is still where the last page ended would make all of this one count as rereading."""
    start = pl.col("word_index").head(_ARRIVING_FIXATIONS).arg_min().fill_null(0)
    return fixations.filter((pl.int_range(pl.len()) >= start).over(PAGE_KEY))


def _lines(words: pl.DataFrame) -> pl.DataFrame:
    lines = words.group_by(_LINE_KEY).agg(
        pl.col("left_px").min(),
        pl.col("right_px").max(),
        width_px=pl.col("right_px").max() - pl.col("left_px").min(),
        characters=(pl.col("word").str.len_chars() + 1).sum() - 1,
    )
    # The median, since a line with a column's gap in it would seem to have very wide letters.
    advance_px = (pl.col("width_px") / pl.col("characters")).median().over(PAGE_KEY)
    return lines.select(*_LINE_KEY, "left_px", "right_px", letter_px=advance_px)


def _moves(fixations: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    page = pl.struct(PAGE_KEY).rle_id()
    letters_on = (pl.col("x_px").shift(-1) - pl.col("x_px")) / pl.col("letter_px")
    lines_on = pl.col("line").shift(-1) - pl.col("line")
    is_sweep = ((lines_on > 0) & (letters_on < -_SWEEP_LETTERS)).fill_null(False)
    return (
        fixations.join(lines, on=_LINE_KEY, how="left", maintain_order="left")
        .select(
            "participant",
            "trial",
            duration_ms=pl.col("end_ms") - pl.col("start_ms"),
            margin_letters=(pl.col("x_px") - pl.col("line_start_px")) / pl.col("letter_px"),
            saccade_letters=pl.when(lines_on == 0).then(letters_on),
            before_sweep=is_sweep,
            after_sweep=is_sweep.shift(1),
            lines_on=lines_on,
            letters=pl.col("word").str.len_chars(),
            words_on=pl.col("word_index").shift(-1) - pl.col("word_index"),
            is_rereading=pl.col("word_index") < pl.col("word_index").cum_max().over(page),
            showing=page,
        )
        .filter(pl.col("showing").shift(1) == pl.col("showing").shift(-1))
        .drop_nulls("margin_letters")
        .drop("showing")
    )


def _pages(fixations: pl.DataFrame) -> pl.DataFrame:
    word = pl.col("word_index")
    return (
        fixations.drop_nulls("word_index")
        .group_by(PAGE_KEY, maintain_order=True)
        .agg(
            rereading_share=(word < word.cum_max()).mean(),
            closing_fixations=pl.len() - 1 - word.arg_max(),
            opening_ms=(pl.col("end_ms") - pl.col("start_ms")).head(3).mean(),
            last_ms=(pl.col("end_ms") - pl.col("start_ms")).last(),
            last_place=(word.last() + 1) / (word.max() + 1),
        )
    )


def _inner_words(words: pl.DataFrame) -> pl.DataFrame:
    line, seen = pl.col("line_id"), pl.col("fixation_count") > 0
    return (
        words.with_columns(page_id=pl.struct(PAGE_KEY).rle_id(), line_id=pl.struct(_LINE_KEY).rle_id())
        .filter(
            line.shift(1) == line.shift(-1),
            seen.any().over(line),
            pl.col("word_index") <= pl.col("word_index").filter(seen).max().over("page_id"),
            pl.col("word").str.contains(r"^[\p{L}\p{M}]+$"),
        )
        .select(
            *("participant", "trial", "word", "skipped"),
            pl.when(~pl.col("skipped")).then(
                pl.col("refixated", "first_fixation_ms", "gaze_ms", "landing_letters")
            ),
            letters=pl.col("word").str.len_chars(),
        )
    )
