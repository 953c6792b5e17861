"""Scores what a query model says of the very texts that were read: its judgements, and where its terms come from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from gazerig.proactive.evaluation import auc
from gazerig.proactive.folds import numbered
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.index import NO_TERM
from gazerig.proactive.query.judge import JudgeExamples, fit_judge, log_odds
from gazerig.proactive.query.passages import PassageModel
from gazerig.proactive.query.reading import TextReading
from gazerig.proactive.query.viewing import JudgedPart, TrainingSearch, Viewing
from gazerig.storage.schema import TRIAL_KEY

TERMS = "terms of the wanted passage"
_BY_LAYOUT, _BY_DWELL, _BY_COUNT = (
    "no gaze: length and place",
    "dwell over nine words",
    "no gaze: how often shown",
)
_SMOOTHED_WORDS = 9
SCHEMA = {"model": pl.String, "judged": pl.String, "value": pl.Float64, "is_wanted": pl.Boolean}


def judged_rows(
    models: Mapping[str, Any], training: Sequence[TrainingSearch], tested: Mapping[tuple, TrainingSearch]
) -> Iterator[tuple]:
    """A search's key and then `SCHEMA`. `value` is a judgement's log odds or, for `TERMS`, one trial's AUC."""
    judges = {name: model for name, model in models.items() if isinstance(model, PassageModel)}
    layouts = _layout_judges(label for search in training for label in search.labels) if judges else {}
    for key, search in tested.items():
        for labelled, is_wanted in search.labels if judges else ():
            for name, model in judges.items():
                yield *key, name, labelled.kind, model.log_odds_of(labelled), is_wanted
            judge = layouts.get(labelled.kind)
            value = 0.0 if judge is None else float(log_odds(judge, _layout_cues(labelled)))
            yield *key, _BY_LAYOUT, labelled.kind, value, is_wanted
        for name, area in _term_aucs(models, search.viewing):
            yield *key, name, TERMS, area, None


def judged_results(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """`judged, model, count, balanced_accuracy, auc`, for each kind of thing that has both labels."""
    results = []
    for (judged,), of_kind in rows.partition_by("judged", as_dict=True).items():
        for (model,), own in of_kind.partition_by("model", as_dict=True).items():
            values, result = own["value"].to_numpy(), {"judged": judged, "model": model, "count": len(own)}
            if judged == TERMS:
                results.append(result | {"balanced_accuracy": None, "auc": float(values.mean())})
            elif own["is_wanted"].n_unique() > 1:
                wanted, sides = own["is_wanted"].to_numpy(), np.sign(values)
                accuracy = 0.5 + (sides[wanted].mean() - sides[~wanted].mean()) / 4
                results.append(result | {"balanced_accuracy": float(accuracy), "auc": _auc(values, wanted)})
    return results


def _term_aucs(models: Mapping[str, Any], viewing: Viewing) -> Iterator[tuple[str, float]]:
    """Each trial is taken as a search of its own. A term is wanted if any of its words is."""
    for key, reading in viewing.texts.items():
        labels = viewing.passage_labels.get(key)
        words = viewing.answers.get(key, None if labels is None else labels[reading.passage] > 0)
        if words is None or not reading.has_gaze:
            continue
        has_term = reading.column != NO_TERM
        columns, term_of = np.unique(reading.column[has_term], return_inverse=True)
        if (wanted := np.bincount(term_of, words[has_term]) > 0).all() or not wanted.any():
            continue
        alone = viewing.of_trials(pl.DataFrame([key], dict.fromkeys(TRIAL_KEY, pl.String), orient="row"))
        for name, model in models.items():
            query = model.query(alone)
            yield name, _auc(query.unsmoothed[columns], wanted)
        yield _BY_DWELL, _auc(np.bincount(term_of, _smoothed_dwell(reading)[has_term]), wanted)
        yield _BY_COUNT, _auc(np.bincount(term_of), wanted)


def _smoothed_dwell(reading: TextReading) -> Floats:
    dwell_ms = np.bincount(reading.looked, reading.look_ms, len(reading.column))
    reach = _SMOOTHED_WORDS // 2
    sums, counts = (
        np.convolve(each, np.ones(_SMOOTHED_WORDS)) for each in (dwell_ms, np.ones(len(dwell_ms)))
    )
    return (sums / counts)[reach:-reach]


def _layout_judges(labels: Iterable[tuple[JudgedPart, bool]]) -> dict[str, Floats | None]:
    by_kind: dict[str, list[tuple[Floats, bool]]] = {}
    for labelled, is_wanted in labels:
        by_kind.setdefault(labelled.kind, []).append((_layout_cues(labelled), is_wanted))
    return {
        kind: fit_judge(
            JudgeExamples(
                np.array([cues for cues, _ in own]), np.array([label for _, label in own]), len(own)
            )
        )
        for kind, own in by_kind.items()
    }


def _layout_cues(labelled: JudgedPart) -> Floats:
    """Each both ways, since a judge's weights are never negative."""
    passages = labelled.viewing.texts[labelled.key].passage
    own = passages if labelled.passage is None else passages[passages == labelled.passage]
    cues = np.array([np.log(len(own)), own[0] / (passages[-1] + 1)])
    return np.append(cues, -cues)


def _auc(values: np.ndarray, wanted: np.ndarray) -> float:
    return float(auc(wanted, numbered(values), np.ones(len(values))))
