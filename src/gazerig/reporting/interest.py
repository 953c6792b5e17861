"""What is known or inferred of each trial's relevance, and of what its reader was looking for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.live.detectors import in_rising_order
from gazerig.proactive.mode import MODES
from gazerig.proactive.query.index import NO_TERM, Index
from gazerig.proactive.query.passages import PassageModel
from gazerig.proactive.query.viewing import Viewing
from gazerig.proactive.tasks.modelling import predict
from gazerig.proactive.tasks.queries import SEARCH_KEY, RecordedSearches, query_model
from gazerig.proactive.tasks.task import IS_TEXT, Judges
from gazerig.reporting.models import TRAINED_ON, Named
from gazerig.reporting.verdicts import ModeVerdict
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY

TERMS_SHOWN = 20
_CONTROL_CREDIT = (
    "As stored live at the end of the search. This was the control condition, so it comes from the opening words of "
    "what was shown, and not from gaze."
)


@dataclass(frozen=True, eq=False)
class InferredQuery:
    """The heaviest terms at the end of a search, and the participant's `trials` whose gaze it rests on."""

    terms: list[str]
    weights: list[float]
    typed: str
    credit: str
    index: Index
    trials: Sequence[str] = ()

    def shares_of(self, words: pl.Series) -> NDArray[np.float64]:
        """Each word's weight as a share of the heaviest, or 0. Any form of a term counts."""
        known = dict(zip(self.index.columns_of(self.terms).tolist(), self.weights, strict=True)) | {
            NO_TERM: 0.0
        }
        columns = self.index.columns_of(words.to_list())
        return np.array([known.get(column, 0.0) for column in columns.tolist()]) / max(
            self.weights, default=1
        )


class Mark(NamedTuple):
    """What stands beside an area, and the model's value from 0 to 1 if there is one."""

    text: str
    value: float | None


@dataclass
class TrialRelevance:
    """`facts` are sentences about the whole trial, and `marks` are by the name of an area."""

    facts: list[str] = field(default_factory=list)
    marks: dict[str, Mark] = field(default_factory=dict)
    query: InferredQuery | None = None
    verdict: ModeVerdict | None = None

    def mark(self, name: str, text: str, value: float | None = None) -> None:
        earlier = self.marks.get(name)
        self.marks[name] = Mark(f"{earlier.text} · {text}", earlier.value) if earlier else Mark(text, value)


Interests = defaultdict[tuple, TrialRelevance]


def interests_of(data: DataSet, batches: list[DataSet], models: list[Named], remarks: list[str]) -> Interests:
    """By participant and trial. Models come first, and then the labels and answers that they may be held against."""
    interests: Interests = defaultdict(TrialRelevance)
    of_terms = next((named for named in models if named.model.judges == Judges.TERMS), None)
    for named in models:
        if named is not of_terms:
            _add_predictions(interests, data, named)
    try:
        _add_queries(
            interests,
            data,
            batches,
            of_terms,
            judge=all(named.model.judges != Judges.TEXTS for named in models),
        )
    except InputError as error:
        if of_terms:
            raise
        remarks.append(f"No query is inferred. {error}")
    _add_known(interests, data)
    return interests


def _add_predictions(interests: Interests, data: DataSet, named: Named) -> None:
    header = named.model.header
    labels = in_rising_order(list(header.label_rates))
    subject = header.task.replace("-", " ").capitalize()
    for row in predict(named.model, data).iter_rows(named=True):
        interest = interests[row["participant"], row["trial"]]
        text = f"P({labels[-1]}) = {row[f'p_{labels[-1]}']:.2f}"
        if len(labels) > 2:
            text = f"P({row['predicted']}) = {row['p_' + row['predicted']]:.2f}"
        if named.model.judges == Judges.READING:
            interest.verdict = ModeVerdict(row["predicted"], named.credit)
        if row.get("name") is None:
            interest.facts.append(f"{subject}: {text}, by {named.credit}.")
            continue
        if not interest.marks:
            interest.facts.append(f"{subject}: P is a label's probability, by {named.credit}.")
        place = sum(rank * row[f"p_{label}"] for rank, label in enumerate(labels)) / (len(labels) - 1)
        interest.mark(row["name"], text, place)


def _add_queries(
    interests: Interests, data: DataSet, batches: list[DataSet], own: Named | None, *, judge: bool
) -> None:
    """Someone who was told to read or skim had no query, so none is inferred unless a model is named."""
    texts = data.table("trials").filter(IS_TEXT)
    sought = (
        texts
        if own
        else texts.filter(pl.col("task").is_in(MODES).not_().fill_null(pl.col("label").is_not_null()))
    )
    if not own and (sought.is_empty() or not any(source.has_words for source in data.sources)):
        return
    named = own or Named("gazerig's default query model", query_model())
    estimator = named.model.estimator
    wanted = set(sought.select(SEARCH_KEY).iter_rows())
    controls = set(sought.filter(condition="control").select(SEARCH_KEY).iter_rows())

    def searches() -> Iterator[tuple[tuple, Viewing, InferredQuery | None]]:
        for batch, recorded in RecordedSearches.of_batches(batches, named.model.header.features["detector"]):
            stored = {} if own else _stored_queries(batch, recorded.index)
            yield from ((key, viewing, stored.get(key)) for key, viewing in recorded.viewings().items())

    for key, viewing, stored in searches():
        if key not in wanted:
            continue
        if (query := stored) is None:
            terms = dict(estimator.query(viewing).terms(viewing.index, TERMS_SHOWN))
            credit = f"Inferred afterwards, from gaze alone, by {named.credit}."
            query = InferredQuery(list(terms), list(terms.values()), "", credit, viewing.index)
        if stored and key in controls:
            query = replace(query, credit=_CONTROL_CREDIT)
        else:
            query = replace(query, trials=viewing.readings.filter("has_gaze")["trial"].to_list())
        for trial_key in viewing.readings.select(TRIAL_KEY).iter_rows():
            interests[trial_key].query = query
        if judge and isinstance(estimator, PassageModel):
            for *names, name, chance in estimator.judgements(viewing).iter_rows():
                interest, text = interests[tuple(names)], f"P(relevant) = {chance:.2f}"
                if name is None:
                    interest.facts.append(f"Relevance: {text} from how it was read, by {named.credit}.")
                else:
                    interest.mark(name, text, chance)


def _stored_queries(data: DataSet, index: Index) -> dict[tuple, InferredQuery]:
    stored = {}
    for source in data.sources:
        if "search" in source.manifest.settings:
            from gazerig.programs.text_search.history import searches

            header = source.manifest.settings["search"]["model"]
            name = (header["file"] or "gazerig's default query model").replace("\\", "/").rpartition("/")[2]
            credit = (
                f"As stored live at the end of the search, by {name}, {TRAINED_ON[header['trained_on']]}."
            )
            for row in searches(DataSet([source])).iter_rows(named=True):
                query = InferredQuery(
                    row["terms"] or [], row["weights"] or [], row["typed"] or "", credit, index
                )
                stored[row["participant"], row["search"]] = query
    return stored


def _add_known(interests: Interests, data: DataSet) -> None:
    for *names, label in data.table("trials").drop_nulls("label").select(*TRIAL_KEY, "label").iter_rows():
        interests[tuple(names)].facts.append(f"Label: {label}.")
    for *names, name, label in (
        data.table("areas")
        .drop_nulls("label")
        .select(*TRIAL_KEY, "name", "label")
        .unique(maintain_order=True)
        .iter_rows()
    ):
        interests[tuple(names)].mark(name, f"label {label}")
    answers = data.table("responses").drop_nulls(["trial", "answer"])
    for *names, question, answer in answers.select(*TRIAL_KEY, "question", "answer").iter_rows():
        if question == "choice":
            interests[tuple(names)].mark(answer, "chosen")
        else:
            interests[tuple(names)].facts.append(f"Answer to “{question}”: {answer}.")
