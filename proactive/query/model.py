"""What every query model is, and gives."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gazerig.proactive.estimator import Estimator
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.index import Index, best
from gazerig.proactive.query.viewing import Viewing, unit


class Query(NamedTuple):
    """A weight for each of an index's terms. Its length, from 0 to 1, is how sure the model is.

    `weights` rank documents. Where they have been smoothed with terms that nobody read, `read` has them as they were.
    """

    weights: Floats
    read: Floats | None = None

    @property
    def unsmoothed(self) -> Floats:
        return self.weights if self.read is None else self.read

    @property
    def reranking_weights(self) -> Floats:
        """Half as smoothed. Hits of one typed query are neighbours, so smoothing blurs what tells them apart."""
        return (self.weights + self.unsmoothed) / 2

    def terms(self, index: Index, count: int = 10) -> list[tuple[str, float]]:
        """The heaviest terms, each as a real word."""
        columns, weights = best(self.unsmoothed, count)
        return [
            (index.spelling(column), float(weight)) for column, weight in zip(columns, weights, strict=True)
        ]

    def shares_of(self, index: Index, words: Sequence[str]) -> Floats:
        """The weight of each word as it is displayed, from 0 to 1 for the heaviest term."""
        columns, heaviest = index.columns_of(words), self.weights.max(initial=0)
        return np.append(self.weights, 0)[columns].clip(0) / (heaviest or 1)


class QueryModel(Estimator):
    """A subclass gives `fit(searches)`, for a sequence of `TrainingSearch`, and `weights(viewing)`.

    A term's identity is never an input, so a model serves any topic and any corpus.
    """

    def weights(self, viewing: Viewing) -> Floats:
        raise NotImplementedError

    def query(self, viewing: Viewing, marks: Mapping[str, bool] = {}, unfinished: str | None = None) -> Query:
        """What one search was for. Here gaze and marks count equally, as in Rocchio's feedback.

        Parameters
        ----------
        marks : mapping, optional
            From a trial to whether its reader called it relevant.
        unfinished : str, optional
            The trial that is still being read, and so has not been given up.
        """
        return Query(unit(unit(self.weights(viewing)) + unit(marked(viewing, marks) @ viewing.vectors())))


def marked(viewing: Viewing, marks: Mapping[str, bool]) -> Floats:
    """For each reading, +1 if it is marked relevant, -1 if irrelevant, and 0 without a mark."""
    signs = {trial: 1.0 if relevant else -1.0 for trial, relevant in marks.items()}
    return np.array([signs.get(trial, 0.0) for trial in viewing.readings["trial"]])
