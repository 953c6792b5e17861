"""Reading measures for words and areas, and the quality of the data that they stand on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gazerig.analysis.balance import note_unbalanced_lists
from gazerig.analysis.cleaning.counts import methods_paragraph
from gazerig.analysis.cleaning.preprocessing import Corrections, Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.analysis.data import Data, open_data
from gazerig.analysis.display_changes import note_seen_changes
from gazerig.analysis.fixations import for_reading
from gazerig.analysis.measuring import Measured, measure
from gazerig.analysis.predictors import with_predictors
from gazerig.analysis.word_facts import checked_language
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.gaze.tables import has_unspaced_text
from gazerig.storage.dataset import DataSet
from gazerig.storage.output import (
    new_folder,
    require_unused,
    spreadsheet_safe,
    write_csv_parts,
    write_parquet_parts,
    write_text,
)
from gazerig.storage.schema import TRIAL_KEY, semi_join
from gazerig.text.surprisal import LanguageModel

_WRITERS = {"csv": write_csv_parts, "parquet": write_parquet_parts}


@dataclass(frozen=True)
class Measures:
    """The tables that `measures` gives. docs/reference/measures.md describes their columns.

    Parameters
    ----------
    fixations, saccades, blinks : DataFrame
        A row for each event.
    words, areas, regions : DataFrame
        The reading measures of each, in every trial.
    trials, participants : DataFrame
        The design, and the quality of the data.
    responses : DataFrame
        The answers to questions.
    cleaning : DataFrame
        How much each step of correcting and cleaning did. It is empty if none was asked for.
    characters : DataFrame
        The reading measures of each character. It is empty unless they are asked for, or the text has no spaces.
    """

    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame
    words: pl.DataFrame
    areas: pl.DataFrame
    trials: pl.DataFrame
    participants: pl.DataFrame
    regions: pl.DataFrame
    responses: pl.DataFrame
    cleaning: pl.DataFrame
    characters: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def methods(self) -> str:
        """The rules and counts of `cleaning`, as a paragraph for a methods section."""
        return methods_paragraph(self.cleaning)

    def __repr__(self) -> str:
        tables = {name: table for name, table in vars(self).items() if name != "characters" or table.width}
        sizes = ", ".join(f"{name}: {len(table):,} rows" for name, table in tables.items())
        return f"Measures({sizes}; flagged trials: {self.trials['flags'].count():,})"


def measures(
    data: Data,
    out: str | Path | None = None,
    *,
    format: str = "csv",
    screen: Geometry | None = None,
    detector: str = "adaptive",
    correct_drift: bool = True,
    corrections: Corrections = None,
    line_column: str | None = None,
    first_line: int | None = None,
    clean: str | Cleaning | None = None,
    language: str | None = None,
    language_model: str | Path | None = None,
    characters: bool | None = None,
    progress: Progress = quietly,
) -> Measures:
    """Detect events, assign lines and words, and measure every word, area, trial and participant.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
        A recording or data set, a tracker's export, a table of gaze, or a folder of them.
        For fixations and word boxes from elsewhere, pass `gazerig.join(fixations=..., words=...)`.
    out : path, optional
        A new folder, which gets one file for each table.
    format : {"csv", "parquet"}
        Of those files. Parquet keeps types and text exactly; CSV guards text that a spreadsheet would run.
    screen : Screen, optional
        Replaces or completes the geometry that the data holds.
    detector : {"adaptive", "ivt", "idt", "tracker"}
    correct_drift : bool
        Without it, a fixation stays where it was measured, and is on the word whose box or space holds it.
    corrections : path, DataFrame or a list of those, optional
        Rows of `participant, trial, start_ms, line`, as the report saves them. The line counts from 0, or is "discard".
    line_column : str, optional
        A column of the given fixations that holds their lines, to use in place of the automatic ones.
    first_line : {0, 1}, optional
        What that column calls a page's top line. The number below it discards a fixation.
    clean : str or Cleaning, optional
        "usual", rules such as "usual,max_ms=1200" or "min_ms=80", or a `Cleaning`. By default nothing is cleaned.
    language : str, optional
        Of the text, such as "it", for word frequencies; "none" leaves them empty. By default it is recognised.
    language_model : str or path, optional
        A causal model on the Hugging Face hub, or its folder. Words and regions then get `surprisal`, in bits.
    characters : bool, optional
        Whether to measure each character too. By default that is done for Chinese, Japanese, Thai and the like.
    progress : callable, optional
        Called with the trials done and the trials in all.

    Returns
    -------
    Measures

    Examples
    --------
    >>> data = gazerig.simulate("sim", readers=1, pages=2, fixations_only=True)
    >>> result = gazerig.measures(data)
    >>> fixated = result.words.filter(skipped=False)
    >>> len(result.trials)
    2
    """
    steps = Preprocessing.of(
        detector=detector,
        correct_drift=correct_drift,
        corrections=corrections,
        line_column=line_column,
        first_line=first_line,
        clean=clean,
    )
    result = measures_in_parts(
        data,
        out,
        steps,
        format=format,
        screen=screen,
        language=language,
        language_model=language_model,
        characters=characters,
        progress=progress,
    )
    return Measures(**{name: table.whole() for name, table in result.tables().items()})


def measures_in_parts(
    data: Data,
    out: str | Path | None,
    steps: Preprocessing,
    *,
    format: str,
    screen: Geometry | None = None,
    language: str | None,
    language_model: str | Path | None,
    characters: bool | None,
    progress: Progress,
) -> Measured:
    """`measures` without its last step, which puts whole tables in memory."""
    if (format := format.lower()) not in _WRITERS:
        raise InputError(f"There is no format {format!r} for measures. Choose {' or '.join(_WRITERS)}.")
    if out is None and format != "csv":
        raise InputError("The format is that of the files in `out`. Give `out`, or leave out `format`.")
    require_unused(out, folder=True)
    language = checked_language(language)
    model = None if language_model is None else LanguageModel(language_model)
    opened = open_data(data, screen)
    if characters is None:
        characters = any(has_unspaced_text(shard.table("words")) for shard in opened.in_shards().sources)
    result = measure(opened, steps, progress, characters=characters)
    result = with_predictors(result, opened, language, model, progress)
    if not (len(result.words) or len(result.areas)):
        notes.warning("The data has no words or areas to measure. `gazerig import --words` joins them in.")
    note_seen_changes(result.trials)
    note_unbalanced_lists(opened)
    _note_changed_texts(result.words, opened)
    if out is not None:
        with new_folder(Path(out)) as folder:
            for name, table in result.tables().items():
                _WRITERS[format](folder / f"{name}.{format}", table.map(for_reading))
            if methods := methods_paragraph(result.cleaning):
                write_text(folder / "cleaning.txt", f"{methods}\n")
        if format == "csv":
            _note_guarded_design(result.trials)
    return result


def _note_guarded_design(trials: pl.DataFrame) -> None:
    """These are the columns that people join on."""
    design = trials.select(
        pl.col(*TRIAL_KEY, "doc_id", "block", "item", "condition", "label", "^item_.*$").cast(pl.String)
    )
    for given, written in zip(design, spreadsheet_safe(design), strict=True):
        if len(changed := given.filter(given != written)):
            notes.warning(
                f"In CSV, the {given.name} {changed[0]} is written as '{changed[0]}, or a spreadsheet would run it. "
                "--format parquet keeps it as it is, for R or Python."
            )
            return


def _note_changed_texts(words: Iterable[pl.DataFrame], data: DataSet) -> None:
    """Of lists of titles, each reader may get their own."""
    trials, key = data.table("trials").filter(pl.col("kind").ne_missing("titles")), ["doc_id", "word_index"]
    texts = pl.DataFrame()
    for part in words:
        shown = semi_join(part.select(*TRIAL_KEY, *key, "word"), trials).drop(TRIAL_KEY).drop_nulls("doc_id")
        texts = pl.concat([texts, shown], how="diagonal").unique()
    if len(changed := texts["doc_id"].filter(texts.select(key).is_duplicated()).sort()):
        notes.warning(
            f"The text with the ID {changed[0]!r} was not the same for everyone. Was the experiment edited?"
        )
