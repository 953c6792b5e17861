"""The searches in recorded data, and their labels, as query models take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from gazerig.analysis.fixations import fixations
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
from gazerig.proactive.tasks.relevance_labels import question_for_labels, relabelled
from gazerig.proactive.tasks.task import IS_FINISHED, IS_TEXT, Judges
from gazerig.proactive.tasks.word_features import in_order, trial_texts, with_pupil
from gazerig.proactive.texts import document_groups
from gazerig.storage.dataset import DataSet
from gazerig.storage.delimited import yes_or_no
from gazerig.storage.schema import TRIAL_KEY, inner_join, left_join, semi_join

SEARCH_KEY = ["participant", "block"]


def query_model(given: str | Path | Model | None = None) -> Model:
    """One that `train query` made; by default the one that comes with gazerig, trained on simulation."""
    model = load_model(given or QUERY_MODEL)
    if model.judges != Judges.TERMS:
        name = "This" if isinstance(given, Model) else given
        raise InputError(f"{name} is a model of {model.header.task}. Give one from `gazerig train query`.")
    return model


@dataclass(frozen=True)
class RecordedSearches:
    """The trials of text in some data. One participant's trials in one block are one search.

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
        trials = data.table("trials").filter(IS_TEXT)
        words = semi_join(data.table("words"), trials)
        if words.is_empty():
            raise InputError(
                "A query needs trials of text, with word boxes. `gazerig import --words` joins them in."
            )
        trials = inner_join(trial_texts(words), trials.select(*TRIAL_KEY, "block", "simulated"))
        if corpus is None:
            corpus = index_of([Document("", text) for text in trials["text"].unique(maintain_order=True)])
        index = corpus if isinstance(corpus, Index) else open_index(corpus)
        found = with_pupil(in_order(fixations(data, detector=detector, progress=progress)), data)
        evidence = inner_join(word_evidence(words, found, index), trials.select(*TRIAL_KEY, "block"))
        return cls(evidence, index, trials)

    def viewings(self, by: Sequence[str] = SEARCH_KEY) -> dict[tuple, Viewing]:
        parts = self.evidence.partition_by(by, as_dict=True)
        return {key: Viewing(part, self.index) for key, part in parts.items()}


def relevance_of(viewing: Viewing, labels: pl.DataFrame) -> np.ndarray:
    """The column `relevant` of `labels`, in the order of the viewing's readings."""
    return left_join(viewing.readings, labels)["relevant"].to_numpy()


def trial_labels(data: DataSet, question: str | None = None) -> pl.DataFrame:
    """`participant, trial, relevant` for the finished trials that have a label, or an answer to `question`."""
    trials, areas, responses = (data.table(name) for name in ("trials", "areas", "responses"))
    if question := question or question_for_labels(trials, areas, responses):
        trials = relabelled(trials, areas, data.table("words"), responses, question)[0]
    trials = trials.filter(pl.col("label").is_not_null(), IS_FINISHED)
    relevant = yes_or_no(trials["label"].str.strip_chars())
    if unknown := sorted(trials["label"].filter(relevant.is_null())):
        raise InputError(
            f"Cannot tell whether the label {unknown[0]!r} means relevant. Use 1 and 0, or yes and no; "
            'or cut a rating, as in --label "QUESTION>=4".'
        )
    return trials.select(*TRIAL_KEY, relevant=relevant)


class LabelledSearches:
    """`trials` has a row for each labelled trial, with `relevant`, and with its search as `page`."""

    def __init__(self, recorded: RecordedSearches, labels: pl.DataFrame) -> None:
        self._viewings = recorded.viewings()
        trials = inner_join(recorded.trials, labels)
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
            viewing = self._viewings[key].of_trials(trials)
            relevant = relevance_of(viewing, trials.select(*TRIAL_KEY, "relevant"))
            self._made[known] = TrainingSearch(name, viewing, relevant, Judged(viewing.vectors(), relevant))
        return self._made[known]


def learnable(searches: Sequence[TrainingSearch]) -> np.ndarray:
    """Whether each document was relevant, if there are some of each kind with gaze on them."""
    kinds = {
        bool(relevant)
        for search in searches
        for relevant in search.relevant[search.viewing.readings["has_gaze"].to_numpy()]
    }
    if len(kinds) < 2:
        found = "no labelled document" if not kinds else f"only {'ir' * (False in kinds)}relevant documents"
        raise InputError(
            f"The data has {found} with gaze on the text, and a query model needs both kinds. Mark documents in "
            "`gazerig search`, give stimuli the label 1 or 0, or name a question with --label."
        )
    return np.concatenate([search.relevant for search in searches])
