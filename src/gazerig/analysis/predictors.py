"""Gives words and regions the predictors that a statistical model needs, so that no join is left to do."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from gazerig.analysis.long_table import Gathering
from gazerig.analysis.measuring import Measured
from gazerig.analysis.trial_quality import with_variables
from gazerig.analysis.word_facts import WordFacts, facts_by_region, region_facts, word_surprisals
from gazerig.core.progress import Progress
from gazerig.gaze.tables import beside_given
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import ADDED_TO_TRIALS, SCHEMAS, TRIAL_KEY
from gazerig.text.surprisal import LanguageModel

_DESIGN = ("block", "task", "item", "condition", "label")


def with_predictors(
    result: Measured, data: DataSet, language: str | None, model: LanguageModel | None, progress: Progress
) -> Measured:
    trials, regions, spans = data.table("trials"), result.regions, data.table("regions")
    own = [
        name for name in trials.columns if name not in (*SCHEMAS["trials"], *ADDED_TO_TRIALS, "experiment")
    ]
    trials = trials.with_columns(result.trials.select(_DESIGN))
    word_facts, facts, by_region = WordFacts(result.words, language), Gathering(), []
    for words in result.words:
        part = word_facts.of(words)
        if model:
            part = part.with_columns(word_surprisals(words, model, progress))
        facts.add(part)
        if len(regions):
            by_region.append(facts_by_region(spans, words, part))
    word_facts.note_missing_frequencies()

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
        regions = completed(regions, region_facts(regions, pl.concat(by_region)), ["correct"] * is_scored)
    characters = result.characters and result.characters.map(lambda part: completed(part, pl.DataFrame()))
    return replace(
        result, words=result.words.map(completed, facts.table()), regions=regions, characters=characters
    )
