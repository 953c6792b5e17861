"""Reading measures for words and areas, and the quality of the data that they stand on."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from gazerig.analysis.balance import note_unbalanced_lists
from gazerig.analysis.cleaning.counts import count_steps, methods_paragraph, no_counts
from gazerig.analysis.cleaning.exclusion import Exclusions, blanked, without_seen_changes
from gazerig.analysis.cleaning.preprocessing import Corrections, Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.analysis.data import Data, open_data
from gazerig.analysis.display_changes import display_changes, note_seen_changes
from gazerig.analysis.fixations import Placed, for_reading, place, with_trial_columns
from gazerig.analysis.scrolling import IN_VIEW, blank_unseen, regions_in_view, with_time_in_view
from gazerig.analysis.trial_quality import event_quality, participant_quality, trial_quality, with_variables
from gazerig.analysis.validations import checks_of
from gazerig.analysis.word_facts import checked_language, region_facts, word_facts, word_surprisals
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.gaze.tables import beside_given
from gazerig.storage.dataset import DataSet
from gazerig.storage.output import new_folder, require_unused, spreadsheet_safe, write_csv, write_text
from gazerig.storage.schema import ADDED_TO_TRIALS, SCHEMAS, TRIAL_KEY, inner_join, left_join, semi_join
from gazerig.text.surprisal import LanguageModel

_FOR_REGIONS = (
    *("doc_id", "block", "experiment", "item", "condition", "practice", "correct"),
    *("complete", "interruptions", "lost_fraction", "blinks", "on_words_fraction", "line_confidence"),
    *("word_confidence", "accuracy_deg", "drift_deg", "simulated", "flags"),
)
_DESIGN = ("block", "task", "item", "condition", "label")
_WRITERS = {"csv": write_csv, "parquet": lambda path, table: table.write_parquet(path)}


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
        sizes = ", ".join(f"{name}: {len(table):,} rows" for name, table in _tables(self).items())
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
    if (format := format.lower()) not in _WRITERS:
        raise InputError(f"There is no format {format!r} for measures. Choose {' or '.join(_WRITERS)}.")
    if out is None and format != "csv":
        raise InputError("The format is that of the files in `out`. Give `out`, or leave out `format`.")
    require_unused(out, folder=True)
    steps = Preprocessing.of(
        detector=detector,
        correct_drift=correct_drift,
        corrections=corrections,
        line_column=line_column,
        first_line=first_line,
        clean=clean,
    )
    language = checked_language(language)
    model = None if language_model is None else LanguageModel(language_model)
    opened = open_data(data, screen)
    placed = place(opened, steps, progress, all_events=True)
    result = measure(opened, checks_of(opened), placed)
    if len(result.words) and (placed.scanpaths.has_unspaced_text if characters is None else characters):
        result = replace(result, characters=_character_measures(placed, opened, result.words))
    result = _for_models(result, opened, language, model, progress)
    if result.words.is_empty() and result.areas.is_empty():
        notes.warning("The data has no words or areas to measure. `gazerig import --words` joins them in.")
    note_seen_changes(result.trials)
    note_unbalanced_lists(opened)
    _note_changed_texts(result.words, opened.table("trials"))
    if out is not None:
        with new_folder(Path(out)) as folder:
            for name, table in _tables(result).items():
                _WRITERS[format](folder / f"{name}.{format}", for_reading(table))
            if result.methods:
                write_text(folder / "cleaning.txt", f"{result.methods}\n")
        if format == "csv":
            _note_guarded_design(result.trials)
    return result


def measure(data: DataSet, checks: pl.DataFrame, placed: Placed) -> Measures:
    """The tables of `measures`, without its notes: from `checks_of`, and from `place` with all events."""
    scanpaths, fixations, samples = placed.scanpaths, placed.fixations, placed.sample_quality
    saccades, blinks = placed.saccades, placed.blinks
    words, areas, regions = _unit_measures(placed, data)
    changes = display_changes(data.table("events"), data.table("regions"), fixations, blinks)
    if judges_changes := bool(placed.rules.changes and len(changes)):
        words, regions = (without_seen_changes(table, changes, placed.rules) for table in (words, regions))
    words = _led_by_key(with_trial_columns(words, data), "word_index", "word")
    areas = _led_by_key(with_trial_columns(_with_documents(areas, data), data), "area_index", "name")
    trials = trial_quality(
        data, checks, samples, event_quality(data, samples, fixations, blinks, scanpaths.word_confidence())
    )
    trials = _with_design_of(trials, fixations, words)
    if "experiment" in trials.columns:
        trials = trials.drop("experiment").insert_column(
            trials.get_column_index("item"), trials["experiment"]
        )
    regions = inner_join(
        regions, trials.select(*TRIAL_KEY, *(name for name in _FOR_REGIONS if name in trials.columns))
    )
    if len(changes):
        regions, trials = left_join(regions, changes), left_join(trials, changes)
    responses = with_trial_columns(data.table("responses").drop("segment", "t_us"), data)
    participants = _with_details(participant_quality(data, trials), responses)
    counts = no_counts()
    if placed.steps or placed.rules.excludes or judges_changes:
        units = {"regions": regions, "words": words, "areas": areas}
        counts = count_steps(
            fixations, placed.steps, units, trials, placed.rules, counts_changes=judges_changes
        )
    return Measures(
        fixations, saccades, blinks, words, areas, trials, participants, regions, responses, counts
    )


def _tables(result: Measures) -> dict[str, pl.DataFrame]:
    return {name: table for name, table in vars(result).items() if name != "characters" or table.width}


def _character_measures(placed: Placed, data: DataSet, words: pl.DataFrame) -> pl.DataFrame:
    """A character is excluded with its word."""
    table, word = placed.scanpaths.character_measures()
    if IN_VIEW in words.columns:
        table = blank_unseen(table.with_columns(words[IN_VIEW].gather(word)))
    if placed.rules.excludes or (placed.rules.changes and "boundary" in data.table("events")["kind"]):
        table = blanked(table, words["excluded"].gather(word))
    return _led_by_key(with_trial_columns(table, data), "character_index", "character")


def _with_design_of(trials: pl.DataFrame, *tables: pl.DataFrame) -> pl.DataFrame:
    """Tables from elsewhere may bring the design as columns of their own, with one value in each trial."""
    for table in tables:
        for name in ("block", "item", "condition"):
            if name in table.columns and not trials[name].count():
                values = table.select(*TRIAL_KEY, pl.col(name).cast(pl.String)).unique()
                if not values.select(TRIAL_KEY).is_duplicated().any():
                    trials = trials.with_columns(left_join(trials.select(TRIAL_KEY), values)[name])
    return trials


def _unit_measures(placed: Placed, data: DataSet) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Of words, areas and regions. If the rules exclude any, each has `excluded`."""
    scanpaths, rules, spans = placed.scanpaths, placed.rules, data.table("regions")
    timed = rules.excludes
    words, areas = scanpaths.word_measures(timed=timed), scanpaths.area_measures(timed=timed)
    regions = scanpaths.region_measures(spans, timed=timed)
    if timed:
        kinds = ["blink"] * rules.blinks + ["loss"] * bool(rules.loss_ms)
        exclusions = Exclusions(scanpaths, placed.gaps.filter(pl.col("kind").is_in(kinds)), words, rules)
        words, areas = exclusions.of_words(words), exclusions.of_areas(areas)
        regions = exclusions.of_regions(regions, spans)
    words = with_time_in_view(words, data, by_middle=True)
    return words, with_time_in_view(areas, data, by_middle=False), regions_in_view(regions, spans, words)


def _for_models(
    result: Measures, data: DataSet, language: str | None, model: LanguageModel | None, progress: Progress
) -> Measures:
    """Give words and regions the predictors that a statistical model needs, so that no join is left to do."""
    trials, words, regions = data.table("trials"), result.words, result.regions
    own = [
        name for name in trials.columns if name not in (*SCHEMAS["trials"], *ADDED_TO_TRIALS, "experiment")
    ]
    trials = trials.with_columns(result.trials.select(_DESIGN))
    facts = word_facts(words, language)
    if model:
        facts = facts.with_columns(word_surprisals(words, model, progress))

    def completed(table: pl.DataFrame, facts: pl.DataFrame, is_joined: Collection[str] = ()) -> pl.DataFrame:
        design = [name for name in _DESIGN if name not in table.columns and trials[name].count()]
        design += ["kind"] * ("question" in trials["kind"])  # EyeTrack's questions have words too
        if design := [*design, *(name for name in own if name not in is_joined)]:
            table = with_variables(table, trials.select(*TRIAL_KEY, *design))
        # These names are new, and a user's own column keeps its name.
        return beside_given(
            table, facts.rename({name: f"gazerig_{name}" for name in facts.columns if name in table.columns})
        )

    if len(regions):
        is_scored = "correct" in own and "var_correct" not in result.trials.columns
        regions = completed(
            regions, region_facts(regions, data.table("regions"), words, facts), ["correct"] * is_scored
        )
    characters = completed(result.characters, pl.DataFrame()) if len(result.characters) else result.characters
    return replace(result, words=completed(words, facts), regions=regions, characters=characters)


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


def _note_changed_texts(words: pl.DataFrame, trials: pl.DataFrame) -> None:
    """Of lists of titles, each reader may get their own."""
    words = semi_join(
        words.select(*TRIAL_KEY, "doc_id", "word_index", "word"),
        trials.filter(pl.col("kind").ne_missing("titles")),
    )
    texts = words.select("doc_id", "word_index", "word").drop_nulls("doc_id").unique().drop("word")
    if len(changed := texts["doc_id"].filter(texts.is_duplicated()).sort()):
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
