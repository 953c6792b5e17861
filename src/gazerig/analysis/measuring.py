"""Measures a study: its events, words and areas batch by batch, and then its trials and participants."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from gazerig.analysis.cleaning.counts import count_steps, exclusion_tallies, no_counts, step_tallies
from gazerig.analysis.cleaning.exclusion import Exclusions, blanked, without_seen_changes
from gazerig.analysis.cleaning.gaps import trials_that_tell_blinks
from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.display_changes import display_changes
from gazerig.analysis.long_table import Gathering, LongTable
from gazerig.analysis.placing import Overhearer, Placed, place
from gazerig.analysis.scrolling import IN_VIEW, blank_unseen, regions_in_view, with_time_in_view
from gazerig.analysis.trial_columns import TrialColumns
from gazerig.analysis.trial_quality import event_quality, participant_quality, trial_quality
from gazerig.analysis.validations import checks_of
from gazerig.core.progress import Progress, quietly
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY, inner_join, left_join

_FOR_REGIONS = (
    *("doc_id", "block", "experiment", "item", "condition", "practice", "correct"),
    *("complete", "interruptions", "lost_fraction", "blinks", "on_words_fraction", "line_confidence"),
    *("word_confidence", "accuracy_deg", "drift_deg", "simulated", "flags"),
)
_DESIGN = ("block", "item", "condition")
_LONG = {
    "fixations": "line",
    **dict.fromkeys(("words", "areas", "characters"), "total_ms"),
    **dict.fromkeys(("saccades", "blinks")),
}
"""The tables that wait on disk, each with the first column that follows the data's own."""


@dataclass(frozen=True)
class Measured:
    """The tables of `Measures`, with the long ones in parts. There are `characters` only if they were asked for."""

    fixations: LongTable
    saccades: LongTable
    blinks: LongTable
    words: LongTable
    areas: LongTable
    trials: pl.DataFrame
    participants: pl.DataFrame
    regions: pl.DataFrame
    responses: pl.DataFrame
    cleaning: pl.DataFrame
    characters: LongTable | None

    def tables(self) -> dict[str, LongTable]:
        return {
            name: table if isinstance(table, LongTable) else LongTable.of(table)
            for name, table in vars(self).items()
            if table is not None
        }


def measure(
    data: DataSet,
    steps: Preprocessing,
    progress: Progress = quietly,
    *,
    characters: bool = False,
    watch: Callable[[Placed], None] = lambda placed: None,
    new_overhearer: Callable[[], Overhearer] | None = None,
) -> Measured:
    """`watch` is shown each batch, with an overhearer for each of its sources if there is `new_overhearer`."""
    rules, known = steps.cleaning, TrialColumns(data)
    judges_changes = bool(rules.changes) and "boundary" in data.table("events")["kind"]
    long, short = dict[str, Gathering](), defaultdict[str, list[pl.DataFrame]](list)

    def take(placed: Placed) -> None:
        watch(placed)
        for name, table in _tables_of(placed, judges_changes=judges_changes, characters=characters):
            if name in _LONG:
                long.setdefault(name, Gathering(_LONG[name])).add(table)
            else:
                short[name].append(table)

    place(data, steps, progress, take, all_events=True, new_overhearer=new_overhearer)
    tables = {name: parts.table() for name, parts in long.items()}
    # A table without rows may lack columns, and would put the others out of order.
    found = {
        name: pl.concat([part for part in parts if len(part)] or parts, how="diagonal_relaxed")
        for name, parts in short.items()
    }

    checks = checks_of(data)
    trials = trial_quality(data, checks, found["sample_quality"], found["event_quality"])
    trials = _with_design_of(trials, found["fixations_design"], found["words_design"])
    if "experiment" in trials.columns:
        trials = trials.drop("experiment").insert_column(
            trials.get_column_index("item"), trials["experiment"]
        )
    regions = inner_join(
        found["regions"],
        trials.select(*TRIAL_KEY, *(name for name in _FOR_REGIONS if name in trials.columns)),
    )
    if len(changes := found["changes"]):
        regions, trials = left_join(regions, changes), left_join(trials, changes)
    responses = known.added_to(data.table("responses").drop("segment", "t_us"))
    counts = no_counts()
    if len(found["steps"]) or rules.excludes or judges_changes:
        units = {"regions": exclusion_tallies(regions, are_regions=True)}
        units |= {name: pl.concat(map(exclusion_tallies, tables[name])) for name in ("words", "areas")}
        counts = count_steps(
            found["steps"], units, trials, found["tell_blinks"], rules, counts_changes=judges_changes
        )

    def led_by(table: LongTable, *names: str) -> LongTable:
        return table.map(lambda part: _led_by_key(known.added_to(part), *names))

    return Measured(
        tables["fixations"].map(known.added_to),
        tables["saccades"].map(known.with_origin),
        tables["blinks"].map(known.with_origin),
        led_by(tables["words"], "word_index", "word"),
        led_by(tables["areas"], "area_index", "name"),
        trials,
        _with_details(participant_quality(trials, checks), responses),
        regions,
        responses,
        counts,
        led_by(tables["characters"], "character_index", "character") if "characters" in tables else None,
    )


def _tables_of(
    placed: Placed, *, judges_changes: bool, characters: bool
) -> Iterator[tuple[str, pl.DataFrame]]:
    """All that is kept of a batch."""
    data, scanpaths, fixations, blinks = placed.data, placed.scanpaths, placed.fixations, placed.blinks
    words, areas, regions = _unit_measures(placed)
    changes = display_changes(data.table("events"), data.table("regions"), fixations, blinks)
    if judges_changes:
        words, regions = (without_seen_changes(table, changes, placed.rules) for table in (words, regions))
    if characters and len(words):
        yield "characters", _character_measures(placed, words, judges_changes=judges_changes)
    yield from {
        "fixations": fixations,
        "saccades": placed.saccades,
        "blinks": blinks,
        "words": words,
        "areas": _with_documents(areas, data),
        "regions": regions,
        "changes": changes,
        "sample_quality": placed.sample_quality,
        "event_quality": event_quality(
            data, placed.sample_quality, fixations, blinks, words, scanpaths.word_confidence()
        ),
        "fixations_design": _design_in(fixations),
        "words_design": _design_in(words),
        "steps": step_tallies(fixations, placed.steps),
        "tell_blinks": trials_that_tell_blinks(fixations),
    }.items()


def _unit_measures(placed: Placed) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Of words, areas and regions. If the rules exclude any, each has `excluded`."""
    data, scanpaths, rules = placed.data, placed.scanpaths, placed.rules
    spans, timed = data.table("regions"), rules.excludes
    words, areas = scanpaths.word_measures(timed=timed), scanpaths.area_measures(timed=timed)
    regions = scanpaths.region_measures(spans, timed=timed)
    if timed:
        kinds = ["blink"] * rules.blinks + ["loss"] * bool(rules.loss_ms)
        exclusions = Exclusions(scanpaths, placed.gaps.filter(pl.col("kind").is_in(kinds)), words, rules)
        words, areas = exclusions.of_words(words), exclusions.of_areas(areas)
        regions = exclusions.of_regions(regions, spans)
    words = with_time_in_view(words, data, by_middle=True)
    return words, with_time_in_view(areas, data, by_middle=False), regions_in_view(regions, spans, words)


def _character_measures(placed: Placed, words: pl.DataFrame, *, judges_changes: bool) -> pl.DataFrame:
    """A character is excluded with its word."""
    table, word = placed.scanpaths.character_measures()
    if IN_VIEW in words.columns:
        table = blank_unseen(table.with_columns(words[IN_VIEW].gather(word)))
    return (
        blanked(table, words["excluded"].gather(word)) if placed.rules.excludes or judges_changes else table
    )


def _design_in(table: pl.DataFrame) -> pl.DataFrame:
    """Tables from elsewhere may bring the design as columns of their own."""
    names = [name for name in _DESIGN if name in table.columns]
    return table.select(*TRIAL_KEY, *names).head(len(table) * bool(names)).unique()


def _with_design_of(trials: pl.DataFrame, *tables: pl.DataFrame) -> pl.DataFrame:
    """Where the trials lack a part of the design, and a table has one value of it in each."""
    for table in tables:
        for name in _DESIGN:
            if name in table.columns and not trials[name].count():
                values = table.select(*TRIAL_KEY, pl.col(name).cast(pl.String)).unique()
                if not values.select(TRIAL_KEY).is_duplicated().any():
                    trials = trials.with_columns(left_join(trials.select(TRIAL_KEY), values)[name])
    return trials


def _with_details(participants: pl.DataFrame, responses: pl.DataFrame) -> pl.DataFrame:
    """Add the answers to questions outside any trial, such as `answer_age`."""
    details = responses.filter(pl.col("trial").is_null()).with_columns(
        pl.format("answer_{}", "question").alias("question")
    )
    if details.is_empty():
        return participants
    wide = details.pivot("question", index="participant", values="answer", aggregate_function="last")
    return left_join(participants, wide, "participant")


def _with_documents(areas: pl.DataFrame, data: DataSet) -> pl.DataFrame:
    """A title in a list stands for a document of its own. Any other area belongs to its trial's."""
    of_trials = data.table("trials").select(*TRIAL_KEY, of_trial="doc_id")
    joined = left_join(areas, of_trials)
    return joined.with_columns(pl.col("doc_id").fill_null(pl.col("of_trial"))).drop("of_trial")


def _led_by_key(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    first = [*TRIAL_KEY, "doc_id", *names, "total_ms"]
    if "doc_id" not in table.columns:
        table = table.with_columns(doc_id=pl.lit(None, pl.String))
    return table.select(*first, pl.exclude(first))
