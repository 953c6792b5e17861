"""A task's table of examples, and how it is split for cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.proactive.folds import Fold, grouped_folds, with_even_rates
from gazerig.proactive.linear import class_labels
from gazerig.proactive.tasks.relevance_table import PAGE_ID
from gazerig.proactive.texts import document_groups, text_groups

MAX_LABELS = 20
READERS_AND_TEXTS = "participant+document"
TOO_FEW_FOR_FOLDS = "too few groups for folds"
GROUPINGS = (READERS_AND_TEXTS, "participant", "page", "document")


@dataclass(frozen=True)
class Examples:
    """A task's table, and in `features` the options that would treat other data alike."""

    table: pl.DataFrame
    features: dict[str, Any]
    twins: dict[str, str]
    """From an ID to the person that it stands for, where one person has several."""
    label_advice: str

    def labelled(self) -> tuple[pl.DataFrame, np.ndarray]:
        table = self.table.drop_nulls("label")
        if table.is_empty():
            raise InputError(
                "The data has no labels. Give stimuli a label, or join them in with `gazerig import --labels`. "
                + self.label_advice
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

    @property
    def resamples_texts(self) -> bool:
        return self.holds_out_texts and self.shared_texts.is_not_null().any()

    def folds(self, count: int, seed: int) -> list[Fold]:
        texts = self.texts if self.holds_out_texts else None
        return with_even_rates(grouped_folds(self.labels, self.groups, count, seed, texts), self.labels, seed)

    def remark(self) -> str:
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
        return said if self.has_words else said + by_name


def kind_of(simulated: pl.Series) -> str:
    """From the column `simulated`: "real", "simulated" or "mixed"."""
    return "real" if not simulated.any() else "simulated" if simulated.all() else "mixed"


def parts_of(simulated: pl.Series, kind: str) -> dict[str, NDArray[np.bool_]]:
    """The rows that get scores of their own: the real and the simulated ones of mixed data, and then all."""
    rows = simulated.to_numpy()
    return ({"real": ~rows, "simulated": rows} if kind == "mixed" else {}) | {kind: np.full(len(rows), True)}
