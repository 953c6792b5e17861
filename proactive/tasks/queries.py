"""The searches in recorded data, and their labels, as query models take them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from gazerig.analysis.scrolling import seen_rows
from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, quietly
from gazerig.fixtures import QUERY_MODEL
from gazerig.proactive.query.evidence import word_evidence
from gazerig.proactive.query.index import Index
from gazerig.proactive.query.viewing import Judged, TrainingSearch, Viewing
from gazerig.proactive.saved import Model, load_model
from gazerig.proactive.tasks.indexing import index_of, open_index
from gazerig.proactive.tasks.looks import looks_of
from gazerig.proactive.tasks.relevance_labels import question_for_labels, relabelled
from gazerig.proactive.tasks.task import IS_FINISHED, IS_TEXT, Judges
from gazerig.proactive.tasks.word_features import trial_texts
from gazerig.proactive.texts import document_groups
from gazerig.storage.dataset import DataSet
from gazerig.storage.delimited import yes_or_no
from gazerig.storage.schema import TRIAL_KEY, inner_join, left_join, semi_join

SEARCH_KEY = ["participant", "block"]
_IS_LIST = pl.col("kind").is_in(["titles", "results"]).fill_null(False) & ~pl.col("practice").fill_null(False)
_ANSWER, _NO_NAME = "answer", pl.lit(None, pl.String)


def query_model(given: str | Path | Model | None = None) -> Model:
    """One that `train query` made; by default the one that comes with gazerig."""
    model = load_model(given or QUERY_MODEL)
    if model.judges != Judges.TERMS:
        name = "This" if isinstance(given, Model) else given
        raise InputError(f"{name} is a model of {model.header.task}. Give one from `gazerig train query`.")
    return model


@dataclass(frozen=True)
class RecordedSearches:
    """The trials of text and the lists in some data. One participant's trials in one block are one search.

    `evidence` has each word's `block` too, and `trials` has each trial's `block`, `simulated` and `text`.
    """

    evidence: pl.DataFrame
    index: Index
    trials: pl.DataFrame

    @classmethod
    def of(
        cls,
        data: DataSet,
        corpus: Index | TextsLike | None = None,
        detector: str = "adaptive",
        progress: Progress = quietly,
    ) -> "RecordedSearches":
        """Terms and their rarity come from `corpus`, or else from the data's own texts."""
        trials = _with_texts(data)
        index = _index_for(trials["text"], corpus)
        words = semi_join(seen_rows(data, "words"), trials)
        evidence = word_evidence(words, data.table("areas"), looks_of(data, detector, progress), index)
        if _ANSWER in words.columns:
            evidence = evidence.with_columns(is_answer=yes_or_no(words[_ANSWER].cast(pl.String)))
        return cls(inner_join(evidence, trials.select(*TRIAL_KEY, "block")), index, trials)

    @classmethod
    def of_batches(
        cls, batches: Sequence[DataSet], detector: str
    ) -> Iterator[tuple[DataSet, "RecordedSearches"]]:
        """Each batch of whole participants that has texts, with its searches. Terms come from the texts of all."""
        texts = [_with_texts(batch)["text"].unique(maintain_order=True) for batch in batches]
        index = _index_for(pl.concat(texts), None)
        for batch, own in zip(batches, texts, strict=True):
            if len(own):
                yield batch, cls.of(batch, index, detector)

    @cached_property
    def whole(self) -> Viewing:
        return Viewing(self.evidence, self.index)

    def viewings(self, by: Sequence[str] = SEARCH_KEY) -> dict[tuple, Viewing]:
        parts = self.evidence.partition_by(by, as_dict=True)
        return {key: Viewing(part, self.index, self.whole) for key, part in parts.items()}


def _with_texts(data: DataSet) -> pl.DataFrame:
    trials = data.table("trials").filter(IS_TEXT | _IS_LIST)
    texts = trial_texts(semi_join(data.table("words"), trials))
    return inner_join(texts, trials.select(*TRIAL_KEY, "block", "simulated"))


def _index_for(texts: pl.Series, corpus: Index | TextsLike | None) -> Index:
    if texts.is_empty():
        raise InputError(
            "A query needs trials of text, with word boxes. `gazerig import --words` joins them in."
        )
    if corpus is None:
        corpus = index_of([Document("", text) for text in texts.unique(maintain_order=True)])
    return corpus if isinstance(corpus, Index) else open_index(corpus)


def relevance_of(viewing: Viewing, labels: pl.DataFrame) -> np.ndarray:
    """The column `relevant` of `labels`, in the order of the viewing's readings."""
    return left_join(viewing.readings, labels)["relevant"].to_numpy()


def trial_labels(data: DataSet, question: str | None = None) -> pl.DataFrame:
    """`participant, trial, relevant` for the finished trials that have a label, or an answer to `question`."""
    return all_labels(data, question).filter(pl.col("name").is_null()).drop("name")


def all_labels(data: DataSet, question: str | None = None) -> pl.DataFrame:
    """As `trial_labels`, where `name` is null, and for each passage or result that has a label.

    Without a label of its own, a trial is relevant if any of those is. A text's only labelled area stands for it.
    """
    finished = data.table("trials").filter(IS_FINISHED)
    texts, lists = finished.filter(~_IS_LIST), finished.filter(_IS_LIST)
    # In a search, `question` is about the documents. Lists keep their own labels, or take the choices.
    found = [_labels_of(data, texts, question), _labels_of(data, lists, None if len(texts) else question)]
    labels = pl.concat(found).drop_nulls("label").unique([*TRIAL_KEY, "name"], maintain_order=True)
    relevant = yes_or_no(labels["label"].str.strip_chars())
    if unknown := sorted(labels["label"].filter(relevant.is_null())):
        raise InputError(
            f"Cannot tell whether the label {unknown[0]!r} means relevant. Use 1 and 0, or yes and no; "
            'or cut a rating, as in --label "QUESTION>=4".'
        )
    labels, is_own = labels.select(*TRIAL_KEY, "name", relevant=relevant), pl.col("name").is_null()
    own_or_any = pl.coalesce(pl.col("relevant").filter(is_own).first(), pl.col("relevant").any())
    of_trials = labels.group_by(TRIAL_KEY, maintain_order=True).agg(name=_NO_NAME, relevant=own_or_any)
    return pl.concat([of_trials, labels.filter(~is_own, (~is_own).sum().over(TRIAL_KEY) > 1)])


def _labels_of(data: DataSet, trials: pl.DataFrame, question: str | None) -> pl.DataFrame:
    areas, responses = (semi_join(data.table(name), trials) for name in ("areas", "responses"))
    if len(trials) and (question := question or question_for_labels(trials, areas, responses)):
        trials, areas = relabelled(trials, areas, data.table("words"), responses, question)
    columns = [*TRIAL_KEY, "label"]
    return pl.concat([trials.select(*columns, name=_NO_NAME), areas.select(*columns, "name")])


class LabelledSearches:
    """`trials` has a row for each labelled trial, with `relevant`, and with its search as `page`."""

    def __init__(self, recorded: RecordedSearches, labels: pl.DataFrame) -> None:
        """`labels` are from `all_labels`."""
        of_passages = labels.drop_nulls("name").rename({"relevant": "is_wanted"})
        evidence = left_join(recorded.evidence, of_passages, [*TRIAL_KEY, "name"])
        self._viewings = replace(recorded, evidence=evidence).viewings()
        lists = evidence.group_by(TRIAL_KEY).agg(pl.col("is_list").first())
        trials = inner_join(
            inner_join(recorded.trials, labels.filter(pl.col("name").is_null()).drop("name")), lists
        )
        trials = trials.with_columns(page=pl.concat_str(pl.col(SEARCH_KEY).fill_null(""), separator=" "))
        self.trials = trials.with_columns(document=document_groups(trials))
        self._made: dict[tuple, TrainingSearch] = {}

    def searches(self, trials: pl.DataFrame) -> dict[tuple, TrainingSearch]:
        """What some of the rows of `trials` make of each search. Those of the same texts share a name."""
        name = "document" if trials["document"].n_unique() > 1 else "page"
        return {
            key: self._search(key, str(rows[name][0]), rows)
            for key, rows in trials.partition_by(SEARCH_KEY, as_dict=True).items()
        }

    def _search(self, key: tuple, name: str, trials: pl.DataFrame) -> TrainingSearch:
        """Each is made once, since a search keeps its vectors and ideal weights."""
        if (known := (key, name, *trials["trial"])) not in self._made:
            viewing = self._viewings[key].of_trials(trials.filter(is_list=False))
            lists = (
                self._viewings[key].of_trials(trials.filter("is_list")) if trials["is_list"].any() else None
            )
            relevant = relevance_of(viewing, trials.select(*TRIAL_KEY, "relevant"))
            judged = Judged(viewing.vectors(), relevant)
            self._made[known] = TrainingSearch(name, viewing, relevant, judged, lists=lists)
        return self._made[known]


def learnable(searches: Sequence[TrainingSearch]) -> np.ndarray:
    """Whether each text, passage or result with gaze on its trial was relevant, if there are some of each kind."""
    labels = np.array([label for search in searches for _, label in search.labels], bool)
    if len(kinds := set(labels.tolist())) < 2:
        found = "no labelled document" if not kinds else f"only {'ir' * (False in kinds)}relevant documents"
        raise InputError(
            f"The data has {found} with gaze on the text, and a query model needs both kinds. Mark documents in "
            "`gazerig search`, give stimuli the label 1 or 0, or name a question with --label."
        )
    return labels
