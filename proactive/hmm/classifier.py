"""The two-level HMM as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.proactive.estimator import Arrays
from gazerig.proactive.hmm.plan import plan_sums
from gazerig.proactive.hmm.scanpaths import Floats, Integers, TitleScanpaths, read_scanpaths
from gazerig.proactive.hmm.titles import LabelSums, TitleRows
from gazerig.proactive.hmm.training import HmmParameters, Labelled, extended_baum_welch, maximum_likelihood
from gazerig.proactive.hmm.words import WordChains, WordRows, log_likelihoods
from gazerig.proactive.linear import Classifier
from gazerig.proactive.rows import TrialRows


@dataclass(eq=False, repr=False)
class TitleHMM(Classifier):
    """Labels the titles of a page from the way the eyes move within and between them.

    `X` is a polars DataFrame with a row for each title. `page` is any ID shared by the titles that were shown
    together, and `word_count` is the title's length. Four list columns have an entry for each visit to one of its
    words: `visit_order` (its place among the visits of the page), `visit_fixations`, `visit_ms` and `visit_word`
    (the word's index in the title, from 0). Other columns are ignored.

    Parameters
    ----------
    states
        Word states in each class.
    discriminative
        Go on from the maximum of the likelihood to raise P(labels | gaze).
    sees_order
        If False, nothing is learnt from which title came first, came last or followed which.
    relevant_count
        Exactly so many titles of every page are relevant, meaning of any class but `classes_[0]`.
    seed
        For the starting points of Baum-Welch.
    sees_context
        Beside the papers' three observations, see the word's place in its title and, with `sees_order`, whether the
        title was left before.
    restarts, likelihood_steps, discriminative_steps
        Starting points, and the most steps of each kind of training.
    exact_limit
        A page whose exact sum would hold more labellings than this at once gets the flat approximation.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    model_ : the word chains and the title-level distributions, with classes in that order
    """

    states: int = 3
    discriminative: bool = True
    sees_order: bool = True
    relevant_count: int | None = None
    seed: int = 0
    sees_context: bool = True
    restarts: int = 5
    likelihood_steps: int = 30
    discriminative_steps: int = 30
    exact_limit: int = 4096

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "TitleHMM":
        """Learn from titles and their labels, shaped (titles,).

        Raises
        ------
        InputError
            For a faulty table or setting, one class only, no visits, or a page that breaks `relevant_count`.
        """
        self._check_settings()
        scanpaths = read_scanpaths(X, self.sees_order, self.sees_context)
        classes, labels = _encode(y, len(X))
        if not len(scanpaths.title_of_segment):
            raise InputError(
                "No title has a visit, so the HMM has nothing to learn from. Check the gaze data."
            )
        if self.relevant_count is not None:
            relevant = np.bincount(scanpaths.page_of_title, labels > 0)
            self._refuse_page(
                X, scanpaths, relevant != self.relevant_count, f"another number not labelled {classes[0]}"
            )
        pages = Labelled(scanpaths, self._sums(scanpaths, len(classes)), labels)
        rng = random_stream(self.seed, "title-hmm")
        model = maximum_likelihood(pages, self.states, self.restarts, self.likelihood_steps, rng)
        if self.discriminative:
            *_, (model, _) = islice(extended_baum_welch(model, pages), self.discriminative_steps + 1)
        self.classes_, self.model_ = classes, model
        return self

    def predict_proba(self, X: pl.DataFrame | TrialRows) -> Floats:
        """P(class | the gaze on the title's whole page), shaped (titles, classes).

        Raises
        ------
        InputError
            For a faulty table, or a page with fewer titles than `relevant_count`.
        """
        return self.chances(*self.prepared(X))

    def prepared(self, X: Any) -> tuple[TitleScanpaths, LabelSums]:
        """What `chances` takes, which is the same for all models with the same settings and classes."""
        self.require_fit()
        self._check_settings()
        scanpaths = read_scanpaths(X, self.sees_order, self.sees_context)
        if self.relevant_count is not None:
            self._refuse_page(
                X, scanpaths, np.bincount(scanpaths.page_of_title) < self.relevant_count, "fewer titles"
            )
        return scanpaths, self._sums(scanpaths, len(self.classes_))

    def chances(self, scanpaths: TitleScanpaths, sums: LabelSums) -> Floats:
        words, titles = self.model_
        posterior = sums.posterior(
            titles, sums.node_scores(titles, log_likelihoods(words, scanpaths.segments))
        )
        chances = np.zeros((len(scanpaths.page_of_title), len(self.classes_)))
        np.add.at(chances, sums.plan.title_of_node, posterior.nodes)
        return chances / chances.sum(axis=1, keepdims=True)

    def to_arrays(self) -> Arrays:
        self.require_fit()
        (rows, mean, variance), titles = self.model_
        return (
            {"classes": self.classes_, "mean": mean, "variance": variance} | rows._asdict() | titles._asdict()
        )

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        def floats(*names: str) -> list[Floats]:
            return [np.array(arrays[name], dtype=np.float64, order="C") for name in names]

        words = WordChains(WordRows(*floats(*WordRows._fields)), *floats("mean", "variance"))
        self.classes_, self.model_ = (
            np.array(arrays["classes"]),
            HmmParameters(words, TitleRows(*floats(*TitleRows._fields))),
        )

    def _sums(self, scanpaths: TitleScanpaths, classes: int) -> LabelSums:
        return LabelSums(
            plan_sums(scanpaths, classes, self.sees_order, self.exact_limit), classes, self.relevant_count
        )

    def _check_settings(self) -> None:
        least = {
            "states": 1,
            "restarts": 1,
            "likelihood_steps": 1,
            "discriminative_steps": 0,
            "exact_limit": 1,
        }
        if self.relevant_count is not None:
            least["relevant_count"] = 1
        for name, bound in least.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < bound:
                raise InputError(f"{name} is {value!r}. Give a whole number, {bound} or more.")

    def _refuse_page(
        self, X: pl.DataFrame | TrialRows, scanpaths: TitleScanpaths, wrong: NDArray[np.bool_], fault: str
    ) -> None:
        if wrong.any():
            page = 0 if isinstance(X, TrialRows) else X["page"][int(wrong[scanpaths.page_of_title].argmax())]
            raise InputError(
                f"relevant_count is {self.relevant_count}, but page {page} has {fault}. "
                "Give every title of a page its row, unvisited ones too, or leave relevant_count unset."
            )


def _encode(y: ArrayLike, titles: int) -> tuple[NDArray[Any], Integers]:
    """The sorted classes, in an array without objects, and each title's index among them."""
    values = np.asarray(y)
    if values.shape != (titles,):
        raise InputError(
            f"There are {titles} titles, but the labels have shape {values.shape}. Give one for each."
        )
    if any(value is None or value != value for value in values.tolist()):
        raise InputError("Some titles have no label. Leave them out of training.")
    classes, labels = np.unique(
        np.array(values.tolist()) if values.dtype == object else values, return_inverse=True
    )
    if len(classes) < 2:
        raise InputError(
            "The titles are of one class only. Training needs both relevant and irrelevant ones."
        )
    return classes, labels
