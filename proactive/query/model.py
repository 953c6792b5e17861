"""What every query model is, and gives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from gazerig.proactive.linear import Floats
from gazerig.proactive.query.index import Index, best
from gazerig.proactive.query.viewing import Viewing, unit


class Query(NamedTuple):
    """A weight for each of an index's terms. Its length, from 0 to 1, is how sure the model is."""

    weights: Floats

    def terms(self, index: Index, count: int = 10) -> list[tuple[str, float]]:
        """The heaviest terms, each as a real word."""
        columns, weights = best(self.weights, count)
        return [
            (index.spelling(column), float(weight)) for column, weight in zip(columns, weights, strict=True)
        ]


class QueryModel(BaseEstimator):
    """A subclass gives `fit(searches)`, for a sequence of `TrainingSearch`, and `weights(viewing)`.

    A term's identity is never an input, so a model serves any topic and any corpus.
    """

    def weights(self, viewing: Viewing) -> Floats:
        raise NotImplementedError

    def infer(
        self,
        evidence: pl.DataFrame,
        index: Index,
        marks: Mapping[str, bool] | None = None,
        unfinished: str | None = None,
    ) -> Query:
        """What one search was for.

        Parameters
        ----------
        evidence : DataFrame
            From `word_evidence`.
        marks : mapping, optional
            From a trial to whether its reader called it relevant.
        unfinished : str, optional
            The trial that is still being read, and so has not been given up.
        """
        if evidence.is_empty():
            return Query(np.zeros(len(index.terms)))
        return Query(self._with_feedback(Viewing(evidence, index), marks or {}, unfinished))

    def _with_feedback(self, viewing: Viewing, marks: Mapping[str, bool], unfinished: str | None) -> Floats:
        """Gaze and marks count equally, as in Rocchio's feedback."""
        return unit(unit(self.weights(viewing)) + unit(marked(viewing, marks) @ viewing.vectors()))


def marked(viewing: Viewing, marks: Mapping[str, bool]) -> Floats:
    """For each reading, +1 if it is marked relevant, -1 if irrelevant, and 0 without a mark."""
    signs = {trial: 1.0 if relevant else -1.0 for trial, relevant in marks.items()}
    return np.array([signs.get(trial, 0.0) for trial in viewing.readings["trial"]])
