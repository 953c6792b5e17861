"""Reading measures for words and areas, and the quality of the data that they stand on."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazerig.core.scene import STIMULUS_KINDS
from gazerig.core.screen import Geometry
from gazerig.storage.dataset import DataSet
from gazerig.storage.output import create_folder, require_unused, write_csv
from gazerig.storage.schema import TRIAL_KEY
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.fixations import (
    detect_all,
    fixation_table,
    for_reading,
    scanpaths_of,
    with_trial_columns,
)
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.sample_quality import SampleQuality
from gazerig.workflows.validations import checks_of, with_checks

_FOR_REGIONS = (
    *("doc_id", "block", "item", "condition", "^item_.*$", "practice", "correct"),
    *("complete", "interruptions", "lost_fraction", "blinks", "on_words_fraction", "line_confidence"),
    *("accuracy_deg", "drift_deg"),
)


@dataclass(frozen=True)
class Measures:
    """polars tables, which docs/measures.md describes. `trials` and `participants` hold the data quality."""

    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame
    words: pl.DataFrame
    areas: pl.DataFrame
    trials: pl.DataFrame
    participants: pl.DataFrame
    regions: pl.DataFrame
    responses: pl.DataFrame

    def __repr__(self) -> str:
        return f"Measures({', '.join(f'{name}: {len(table):,} rows' for name, table in vars(self).items())})"


def measures(
    data: Data,
    out: str | Path | None = None,
    *,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    correct_drift: bool = True,
    progress: Progress = quietly,
) -> Measures:
    """Detect events, assign lines and words, and measure every word, area, trial and participant.

    Parameters
    ----------
    data : path or DataSet
        For tables of fixations and word boxes from elsewhere, pass `gazerig.join(fixations=..., words=...)`.
    out : path, optional
        A new folder, which gets one CSV file for each table.
    correct_drift : bool
        Without it, a fixation is on the word whose box holds it.
    """
    if out is not None:
        require_unused(Path(out), folder=True)
    opened, quality = open_data(data, screen), SampleQuality()
    detected = []
    for source, found in detect_all(opened, detector, progress, quality.add):
        detected.append(found)
        quality.end_source(source)
    scanpaths = scanpaths_of(opened, detected, correct_drift)
    fixations = fixation_table(scanpaths, opened)
    saccades, blinks = (
        pl.concat([getattr(found, kind) for found in detected]) for kind in ("saccades", "blinks")
    )
    words, areas = (
        _led_by_key(with_trial_columns(table, opened))
        for table in (scanpaths.word_measures(), _with_documents(scanpaths.area_measures(), opened))
    )
    if words.is_empty() and areas.is_empty() and out is not None:
        notes.warning("The data has no words or areas to measure. `gazerig import --words` joins them in.")
    trials = _trial_quality(opened, fixations, blinks, quality.table())
    regions = scanpaths.region_measures(opened.table("regions")).join(
        trials.select(*TRIAL_KEY, *_FOR_REGIONS), on=TRIAL_KEY, nulls_equal=True, maintain_order="left"
    )
    responses = with_trial_columns(opened.table("responses").drop("segment", "t_us"), opened)
    participants = _with_details(_participant_quality(opened, trials), responses)
    result = Measures(fixations, saccades, blinks, words, areas, trials, participants, regions, responses)
    _note_changed_texts(words)
    if out is not None:
        create_folder(Path(out))
        for name, table in vars(result).items():
            write_csv(Path(out) / f"{name}.csv", for_reading(table))
    return result


def _note_changed_texts(words: pl.DataFrame) -> None:
    versions = words.drop_nulls("doc_id").group_by("doc_id", "word_index").agg(pl.col("word").n_unique())
    if len(changed := versions.filter(pl.col("word") > 1)["doc_id"].sort()):
        notes.warning(
            f"The text with the ID {changed[0]!r} was not the same for everyone. Was the experiment edited?"
        )


def _with_details(participants: pl.DataFrame, responses: pl.DataFrame) -> pl.DataFrame:
    """Add the answers to questions outside any trial, such as `answer_age`."""
    details = responses.filter(pl.col("trial").is_null()).with_columns(
        pl.format("answer_{}", "question").alias("question")
    )
    if details.is_empty():
        return participants
    wide = details.pivot("question", index="participant", values="answer", aggregate_function="last")
    return participants.join(wide, on="participant", how="left", nulls_equal=True, maintain_order="left")


def _outcomes(data: DataSet) -> pl.DataFrame:
    """Whether each trial's answers were all right, and how often its stimulus was taken away and brought back."""
    is_stimulus = pl.col("kind").is_in(STIMULUS_KINDS)
    showings = (is_stimulus & ~is_stimulus.shift(fill_value=False)).sum().cast(pl.Int64)
    hidden = data.table("screens").group_by(TRIAL_KEY).agg(interruptions=(showings - 1).clip(0))
    scored = data.table("responses").drop_nulls("correct").group_by(TRIAL_KEY).agg(pl.col("correct").all())
    return hidden.join(scored, on=TRIAL_KEY, how="full", coalesce=True, nulls_equal=True)


def _with_documents(areas: pl.DataFrame, data: DataSet) -> pl.DataFrame:
    """A title in a list stands for a document of its own. Any other area belongs to its trial's."""
    of_trials = data.table("trials").select(*TRIAL_KEY, of_trial="doc_id")
    joined = areas.join(of_trials, on=TRIAL_KEY, how="left", nulls_equal=True, maintain_order="left")
    return joined.with_columns(pl.col("doc_id").fill_null(pl.col("of_trial"))).drop("of_trial")


def _led_by_key(table: pl.DataFrame) -> pl.DataFrame:
    names = ["word_index", "word"] if "word_index" in table.columns else ["area_index", "name"]
    first = [*TRIAL_KEY, "doc_id", *names, "total_ms"]
    if "doc_id" not in table.columns:
        table = table.with_columns(doc_id=pl.lit(None, pl.String))
    return table.select(*first, pl.exclude(first))


def _trial_quality(
    data: DataSet, fixations: pl.DataFrame, blinks: pl.DataFrame, samples: pl.DataFrame
) -> pl.DataFrame:
    by_fixations = fixations.group_by(TRIAL_KEY).agg(
        fixations=pl.len(),
        mean_fixation_ms=(pl.col("end_ms") - pl.col("start_ms")).mean(),
        on_words_fraction=pl.col("word_index").is_not_null().mean(),
        line_confidence=pl.col("line_probability").mean(),
        drift_px=pl.col("drift_px").abs().mean(),
    )
    with_words = data.table("words").select(*TRIAL_KEY, has_words=True).unique()
    # Where fixations are given, no blinks are looked for.
    with_given = data.table("fixations").select(*TRIAL_KEY, has_given=True).unique()
    table = data.table("trials").select(pl.exclude("start_us", "end_us", "segment"))
    for part in (
        samples,
        by_fixations,
        blinks.group_by(TRIAL_KEY).agg(blinks=pl.len()),
        with_words,
        with_given,
        _outcomes(data),
    ):
        table = table.join(part, on=TRIAL_KEY, how="left", nulls_equal=True, maintain_order="left")
    checked = with_checks(data.table("trials").select(*TRIAL_KEY, "start_us"), checks_of(data))
    return table.with_columns(
        *checked.select("accuracy_deg", "drift_deg"),
        pl.col("fixations").fill_null(0),
        pl.when(pl.col("samples").is_not_null(), pl.col("has_given").is_null())
        .then(pl.col("blinks").fill_null(0))
        .alias("blinks"),
        pl.when("has_words").then("on_words_fraction"),
    ).drop("has_words", "has_given")


def _participant_quality(data: DataSet, trials: pl.DataFrame) -> pl.DataFrame:
    def weighted(name: str, by: str) -> pl.Expr:
        weight = pl.when(pl.col(name).is_not_null()).then(pl.col(by))
        return ((pl.col(name) * weight).sum() / weight.sum()).fill_nan(None).alias(name)

    table = trials.group_by("participant", maintain_order=True).agg(
        pl.len().alias("trials"),
        pl.col("samples", "duration_s", "fixations").sum(),
        pl.when(pl.col("blinks").count() > 0).then(pl.col("blinks").sum()).alias("blinks"),
        *(weighted(name, "samples") for name in ("rate_hz", "lost_fraction", "precision_rms_deg")),
        *(
            weighted(name, "fixations")
            for name in ("mean_fixation_ms", "on_words_fraction", "line_confidence", "drift_px")
        ),
    )
    accuracy = (
        data.table("validations")
        .filter("accepted")
        .group_by("participant")
        .agg(pl.col("accuracy_deg").mean())
    )
    return table.join(accuracy, on="participant", how="left", nulls_equal=True, maintain_order="left")
