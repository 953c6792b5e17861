"""A task's table of examples, and how it is split for cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes
from gazerig.proactive.folds import Fold, grouped_folds, with_even_rates
from gazerig.proactive.linear import class_labels
from gazerig.proactive.reading_mode import MODES
from gazerig.proactive.tasks.reading_mode import mode_table
from gazerig.proactive.tasks.relevance_table import PAGE_ID, relevance_table
from gazerig.proactive.texts import document_groups, text_groups
from gazerig.storage.dataset import DataSet

MAX_LABELS = 20
READERS_AND_TEXTS = "participant+document"
GROUPINGS = (READERS_AND_TEXTS, "participant", "page", "document")
_TASKS_AS_LABELS = "The tasks reading and skimming count as labels."
_AMOUNT_OF_GAZE = {"visits": "visits", "areas": "area_time"}


@dataclass(frozen=True)
class Examples:
    """A task's table, and the arguments that would treat other data alike."""

    table: pl.DataFrame
    features: dict[str, Any]
    twins: dict[str, str]
    """As `DataSet.twins` gives them."""

    @classmethod
    def of(
        cls, task: str, data: Data, progress: Progress, detector: str = "adaptive", **settings: Any
    ) -> "Examples":
        """`data` is as `opened_for` gives it, and `settings` are for `relevance_table`."""
        twins = data.twins() if isinstance(data, DataSet) else {}
        if task == "reading-mode":
            return cls(mode_table(data, detector=detector, progress=progress), {"detector": detector}, twins)
        table = relevance_table(data, detector=detector, progress=progress, **settings)
        families = [name for name, column in _AMOUNT_OF_GAZE.items() if column in table.columns]
        if not any(table[_AMOUNT_OF_GAZE[name]].sum() for name in families):
            raise InputError(
                "No fixation lies on any word or area, so there is no gaze to judge by. "
                "Check that the gaze and the boxes are in the same pixels."
            )
        return cls(
            table, {"detector": detector, "features": "+".join(families), "level": table["level"][0]}, twins
        )

    def labelled(self) -> tuple[pl.DataFrame, np.ndarray]:
        table = self.table.drop_nulls("label")
        if table.is_empty():
            raise InputError(
                "The data has no labels. Give stimuli a label, or join them in with `gazerig import --labels`. "
                + ("--label can name a question." if "level" in self.features else _TASKS_AS_LABELS)
            )
        if table["label"].n_unique() > MAX_LABELS:
            raise InputError(
                f"The data has {table['label'].n_unique()} different labels, and the limit is {MAX_LABELS}. Group them."
            )
        return table.drop("label"), class_labels(table["label"].to_list())

    def split(self, by: str | None) -> "Split":
        """Of the labelled rows."""
        table, labels = self.labelled()
        people, pages = table["participant"].replace(self.twins), table.select(page=PAGE_ID).to_series()
        texts, documents = text_groups(table), document_groups(table)
        if by is None and people.n_unique() > 1:
            by = READERS_AND_TEXTS if texts.n_unique() > 1 else "participant"
        elif by is None:
            by = (
                "document"
                if 1 < texts.n_unique() < pages.n_unique() or not documents.equals(texts)
                else "page"
            )
        if by == "document" and documents.n_unique() == 1:  # one list, whose titles are then held out
            documents = pages
        groups = {"page": pages, "document": documents}.get(by, people)
        return Split(by, labels, groups, texts, has_words=not table["text"].has_nulls())


@dataclass(frozen=True)
class Split:
    """`by` is one of `GROUPINGS`. `groups` are always held out whole, and `texts` too if `by` has documents."""

    by: str
    labels: NDArray[Any]
    groups: pl.Series
    texts: pl.Series
    has_words: bool

    @property
    def holds_out_texts(self) -> bool:
        return self.by.endswith("document")

    @cached_property
    def shared_texts(self) -> pl.Series:
        """`texts`, with null for those that only one group saw."""
        rows = pl.DataFrame({"text": self.texts, "group": self.groups})
        return rows.select(pl.when(pl.col("group").n_unique().over("text") > 1).then("text")).to_series()

    def folds(self, count: int, seed: int) -> list[Fold]:
        texts = self.texts if self.holds_out_texts else None
        return with_even_rates(grouped_folds(self.labels, self.groups, count, seed, texts), self.labels, seed)

    def remarks(self) -> list[str]:
        """What the folds keep apart, and so what a score is evidence for."""
        if self.texts.n_unique() == 1:
            said = "There is only one text, so the scores say nothing of other texts."
        elif self.shared_texts.is_not_null().any() and not self.holds_out_texts:
            said = (
                "The models were tested on texts that they were trained on, and may have learnt those by heart. "
                "For new texts, leave out --by."
            )
        else:
            unseen = "reader or text" if self.by.startswith("participant") else "text"
            said = f"No example was judged by a model that had met its {unseen}."
        by_name = " But without word boxes a text is known only by its doc_id or its trial's name."
        return [said if self.has_words else said + by_name]


def kind_of(simulated: pl.Series) -> str:
    """From the column `simulated`: "real", "simulated" or "mixed"."""
    return "real" if not simulated.any() else "simulated" if simulated.all() else "mixed"


def note_other_labels(task: str, labels: np.ndarray) -> None:
    if task == "reading-mode" and not set(names := np.unique(labels).tolist()) <= set(MODES):
        notes.warning(
            f"The trials have the labels {', '.join(names)}, so the model learns to tell those apart, and not reading "
            "from skimming. For that, use trials with the tasks reading and skimming, and no other label."
        )
