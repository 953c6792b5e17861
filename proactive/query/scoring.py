"""How good a ranking is, and whether one model's rankings are better than another's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazerig.core.errors import InputError

_ROUNDING = 1e-12


class SignTest(NamedTuple):
    wins: int
    ties: int
    losses: int
    p: float


def average_precision(scores: ArrayLike, relevant: ArrayLike, seed: int = 0) -> float:
    """The mean precision at the ranks of the relevant items, highest score first; NaN if none is relevant.

    Ties are broken by a shuffle that `seed` fixes, since the order of a corpus tends to follow its topics.
    A score of NaN ranks last.
    """
    values, hits = _paired(scores, relevant)
    shuffle = np.random.default_rng(abs(seed)).permutation(len(values))
    ranks = np.flatnonzero(hits[np.lexsort((shuffle, -values))]) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks)) if len(ranks) else np.nan


def random_average_precision(count: int, relevant_count: int) -> float:
    """The mean of `average_precision` over all orders of `count` items; NaN if none is relevant."""
    if not 0 <= relevant_count <= count:
        raise InputError(f"{relevant_count} of {count} items cannot be relevant. Give the total first.")
    if relevant_count == 0:
        return np.nan
    if relevant_count == count:
        return 1.0
    harmonic = float(np.sum(1 / np.arange(1, count + 1)))
    return (relevant_count - 1 + (count - relevant_count) * harmonic / count) / (count - 1)


def sign_test(first: ArrayLike, second: ArrayLike) -> SignTest:
    """How often `first` is the higher of a pair, and the two-sided p. Pairs with a NaN are left out."""
    from scipy.stats import binomtest

    lead = np.subtract(*_paired(first, second))
    wins, ties, losses = (
        int(np.sum(outcome)) for outcome in (lead > _ROUNDING, abs(lead) <= _ROUNDING, lead < -_ROUNDING)
    )
    return SignTest(
        wins, ties, losses, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    )


def _paired(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    left, right = np.asarray(first, float), np.asarray(second, float)
    if left.ndim != 1 or left.shape != right.shape:
        raise InputError(
            f"Shapes {left.shape} and {right.shape} do not pair up. Give two lists of one length."
        )
    return left, right
