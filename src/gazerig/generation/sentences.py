"""Simulated gaze for sentences in memory, as features for language models."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.document import Document, text_sample
from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, TableLike
from gazerig.core.page import Box, Page, Word
from gazerig.core.progress import Progress, quietly
from gazerig.gaze.spelling import Spelling
from gazerig.gaze.tables import beside_given, runs
from gazerig.generation.scanpaths import ReaderPanel
from gazerig.generation.sentence_tables import as_polars, read_sentences
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.settings import SimulatorSettings, reader_name
from gazerig.simulator.tasks import READING_MODES
from gazerig.text.languages import guess_language

_MOST_READERS = 10_000
_LETTER_PX, _LINE_PX = 15.0, 56.0  # about those of the default font
_READINGS_A_STEP = 200_000  # of a word, which bounds the memory


def simulate_sentences(
    sentences: Sequence[str] | Sequence[Sequence[str]] | DataFrame,
    *,
    readers: int = 20,
    scanpaths: bool = False,
    seed: int = 0,
    task: str = "reading",
    settings: str | Path | SimulatorSettings | None = None,
    language: str | None = None,
    norms: TableLike | None = None,
    language_model: str | Path | None = None,
    column: str | None = None,
    by: Sequence[str] = (),
    line_letters: int = 1000,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Have simulated readers read every sentence, and give each word's mean measures or the single scanpaths.

    Parameters
    ----------
    sentences : list of str, list of lists of str, or DataFrame
        Texts, or their words. A DataFrame has a row for each sentence or for each word, and its columns are kept.
    readers : int
        How many people read each sentence.
    scanpaths : bool
        Give a row for each fixation, in place of a row for each word.
    seed : int
        In one language and with one seed, a sentence gets the same result whatever other sentences come with it.
    task : {"reading", "skimming", "scanning"}
    settings : path or SimulatorSettings, optional
        From `fit`.
    language : str, optional
        Of all the sentences. By default that of `settings`, or else it is recognised.
    norms : path or DataFrame, optional
        Your own word frequencies and predictabilities.
    language_model : str or path, optional
        A causal model on the Hugging Face hub, or its folder. It gives predictability, and the column `surprisal`.
    column : str, optional
        The DataFrame's column of sentences or words. By default `word`, `token`, `words`, `tokens`, `sentence` or `text`.
    by : str or list of str, optional
        For a row for each word: the columns that tell its sentence. By default `sentence_id`, `doc_id` and the like.
    line_letters : int
        The length of a line. By default a sentence has one line, so that no line break shows in its measures.
    progress : callable, optional
        Is called with the sentences done and the sentences in all.

    Returns
    -------
    DataFrame
        In the order given, with `sentence_index` and `word_index` from 0. A sentence without words keeps a row of
        nulls. docs/how-to/own-material.md describes the columns.

    Examples
    --------
    >>> words = gazerig.simulate_sentences(["Seals sleep in the water.", "So do otters."])
    >>> words["sentence_index"].to_list()
    [0, 0, 0, 0, 0, 1, 1, 1]
    """
    if not 1 <= readers <= _MOST_READERS:
        raise InputError(f"`readers` must be from 1 to {_MOST_READERS:,}, not {readers}.")
    if line_letters < 1:
        raise InputError(f"`line_letters` must be 1 or more, not {line_letters}.")
    if task not in READING_MODES:
        raise InputError(f"Sentences have no task {task!r}. Use one of: {', '.join(READING_MODES)}.")
    if not isinstance(settings, SimulatorSettings):
        settings = SimulatorSettings.read(settings) if settings else SimulatorSettings()
    texts, table = read_sentences(sentences, column, by)
    sample = text_sample([Document("", " ".join(words)) for words in texts if words])
    lexicon = Lexicon(
        language or guess_language(sample, settings.language),
        norms,
        language_model or settings.language_model,
    )
    people = [settings.draw_reader(seed, reader_name(number)) for number in range(readers)]
    panel, parts, done = ReaderPanel(people, lexicon, seed, task), [], 0
    sizes = np.array([len(words) for words in texts], np.int64)
    first_rows = sizes.clip(1).cumsum() - sizes.clip(1)
    progress(0, len(texts))
    for step in _steps(sizes, readers, has_model=bool(lexicon.language_model)):
        read = [texts[number] for number in step]
        rows = np.repeat(first_rows[step] - (sizes[step].cumsum() - sizes[step]), sizes[step])
        ours = pl.DataFrame({"row": rows + np.arange(len(rows))})
        if model := lexicon.language_model:
            model.prepare([[words] for words in read])
            bits = np.concatenate([np.zeros(0), *map(model.of_page, read)])
            ours = ours.with_columns(pl.Series("surprisal", bits, nan_to_null=True))
        pages = [[page] for page in _laid_out(read, line_letters)]
        if scanpaths:
            found = panel.fixations(pages)
            at = (sizes[step].cumsum() - sizes[step])[found["text"].to_numpy()] + found[
                "word_index"
            ].to_numpy()
            number = pl.int_range(pl.len(), dtype=pl.Int32).over("text", "reader")
            parts.append(
                ours[at].hstack(
                    found.select("reader", number.alias("fixation_index"), "start_ms", "duration_ms")
                )
            )
        else:
            parts.append(ours.hstack(panel.word_means(pages)))
        done = int(step[-1]) + 1 if len(step) else done
        progress(done, len(texts))
    if done < len(texts):
        progress(len(texts), len(texts))
    empty = pl.DataFrame({"row": first_rows[sizes == 0]})
    if scanpaths:
        empty = empty.join(pl.DataFrame({"reader": np.arange(readers, dtype=np.int32)}), how="cross")
    found = pl.concat([*parts, empty], how="diagonal")
    found = found[np.argsort(table["sentence_index"].to_numpy()[found["row"].to_numpy()], kind="stable")]
    return beside_given(table[found["row"]], found.drop("row"))


def pad_sequences(
    table: DataFrame, columns: Sequence[str] = ("total_ms",), fill: float = 0.0
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Turn the rows of `simulate_sentences` into sequences of one length: one for each sentence, or each scanpath.

    Parameters
    ----------
    table : DataFrame
        From `simulate_sentences`. The sequences come in the order of their first rows, and none is cut short.
    columns : str or list of str
        Numbers or truth values, such as "gaze_ms" or, in scanpaths, "word_index".
    fill : float
        Stands after a sequence's end, and for a null, such as the gaze duration of a word that nobody fixated.

    Returns
    -------
    values : array of float32, shape (sequences, longest, columns)
    mask : array of bool, shape (sequences, longest)
        True where there is a word or a fixation.

    Examples
    --------
    >>> words = gazerig.simulate_sentences(["Seals sleep in the water.", "So do otters."])
    >>> values, mask = gazerig.pad_sequences(words, ["total_ms", "skipped"])
    >>> values.shape, mask.sum(axis=1).tolist()
    ((2, 5, 2), [5, 3])
    """
    rows = as_polars(table)
    if missing := [name for name in ("sentence_index", "word_index", *columns) if name not in rows.columns]:
        raise InputError(f"The table has no column {missing[0]!r}. It has {', '.join(rows.columns)}.")
    for name in columns:
        if not (rows[name].dtype.is_numeric() or rows[name].dtype == pl.Boolean):
            raise InputError(f"The column {name!r} holds no numbers.")
    key = ["sentence_index", *(["reader"] if {"reader", "fixation_index"} <= set(rows.columns) else [])]
    first = rows.select(key).with_row_index("first").select(pl.col("first").min().over(key))["first"]
    rows = rows[np.argsort(first.to_numpy(), kind="stable")]
    spans, is_real = runs(rows, key)[1], rows["word_index"].is_not_null().to_numpy()
    sequence = np.repeat(np.arange(len(spans)), np.diff(spans)[:, 0])[is_real]
    lengths = np.bincount(sequence, minlength=len(spans))
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
    values = np.full((*mask.shape, len(columns)), fill, np.float32)
    for place, name in enumerate(columns):
        values[mask, place] = rows[name].cast(pl.Float32).fill_nan(None).fill_null(fill).to_numpy()[is_real]
    return values, mask


def _steps(sizes: NDArray[np.int64], readers: int, *, has_model: bool) -> list[NDArray[np.int64]]:
    """The numbers of the sentences that have words, in lots of a few seconds at most."""
    numbers = np.flatnonzero(sizes)
    lot = sizes[numbers].cumsum() * (readers + 100 * has_model) // _READINGS_A_STEP
    return np.split(numbers, np.flatnonzero(np.diff(lot)) + 1)


def _laid_out(texts: Sequence[Sequence[str]], line_letters: int) -> Iterator[Page]:
    """Each on one page, however high. Letters are equally wide, so no font is needed; and the side where lines
    begin changes no measure, so all run rightward.
    """
    spelling = Spelling.of([word for words in texts for word in words])
    shapes = zip(spelling.widths.clip(1).tolist(), spelling.is_unspaced.tolist(), strict=True)
    for words in texts:
        placed, line, left = [], 0, 0
        for word, (width, is_unspaced) in zip(words, shapes, strict=False):
            if left and left + width > line_letters:
                line, left = line + 1, 0
            box = Box(left * _LETTER_PX, line * _LINE_PX, (left + width) * _LETTER_PX, (line + 1) * _LINE_PX)
            placed.append(Word(word, box, line, 0))
            left += width + (not is_unspaced)
        yield Page(tuple(placed))
