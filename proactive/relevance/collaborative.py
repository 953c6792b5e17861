"""Relevance from what other people said: document frequency, and the User Rating Profile (Marlin 2003).

X has `participant` and `item`. Labels are of two kinds, and the later in sorted order means relevant.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from gazerig.core.kernels import kernel
from gazerig.core.progress import notes
from gazerig.core.seeds import random_stream
from gazerig.proactive.estimator import StoredByName
from gazerig.proactive.folds import deal
from gazerig.proactive.linear import Classifier, Floats, both_shares, two_classes

Ints = NDArray[np.uint32]
_MOST_GROUPS = 6
_MOST_KEPT_VALUES = 20_000_000
_WATCHED_RATINGS = 200
_CONVERGED_R_HAT = 1.1


@dataclass(eq=False, repr=False)
class UserRatingProfile(StoredByName, Classifier):
    """Each user is a mixture of groups, and each group likes each item with its own probability. Collapsed Gibbs.

    Parameters
    ----------
    groups : int or None
        None chooses by 5-fold cross-validation within the training ratings. 1 is the smoothed document frequency.
    ratings : DataFrame, optional
        Further training ratings: `participant`, `item` and a Boolean `liked`.

    Attributes
    ----------
    groups_ : int
    r_hat_ : float
        The worst of Gelman and Rubin's statistic over some predictions. The chains run longer until it is under 1.1.
    """

    STORED = ("classes_", "users_", "items_", "mixes_", "likes_")

    groups: int | None = None
    burn_in: int = 200
    sweeps: int = 500
    chains: int = 3
    alpha: float = 1.0
    eta: float = 1.0
    seed: int = 0
    ratings: pl.DataFrame | None = None

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "UserRatingProfile":
        self.classes_, liked = two_classes(y)
        known = X.select(pl.col("participant").fill_null(""), "item", liked=liked)
        known = pl.concat(
            [known, *([] if self.ratings is None else [self.ratings.select(known.columns)])]
        ).drop_nulls()
        self.users_, self.items_ = (
            np.array(known[name].unique().sort().to_list(), str) for name in ("participant", "item")
        )
        users, items = self._indexes(known)
        # Users take turns, so that no update has to wait for the one before it.
        order = np.lexsort((items, users))
        turns = np.arange(len(order)) - np.searchsorted(users[order], users[order])
        order = order[np.argsort(turns, kind="stable")]
        rated = users[order], items[order], known["liked"].to_numpy().astype(np.uint32)[order]
        self.groups_ = self.groups or self._best_group_count(*rated)
        watched_users, watched_items = (of[:: 1 + len(order) // _WATCHED_RATINGS] for of in rated[:2])
        for factor in (1, 2, 4):
            draws = [
                self._chain(*rated, self.groups_, chain, factor)
                for chain in range(self.chains if self.groups_ > 1 else 1)
            ]
            watched = [mixes[:, watched_users] * likes[:, watched_items] for mixes, likes in draws]
            self.r_hat_ = _r_hat(np.sum(watched, axis=-1))
            if self.r_hat_ < _CONVERGED_R_HAT:
                break
        else:
            notes.warning(f"URP's chains still disagree (R-hat {self.r_hat_:.2f}); their mean is used.")
        self.mixes_, self.likes_ = (np.concatenate(part) for part in zip(*draws, strict=True))
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        """A new user is an even mixture of the groups, and a new item is liked as often as any."""
        return both_shares(_mean_prediction(self.mixes_, self.likes_, *self._indexes(X)))

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        draws, _, groups = self.mixes_.shape
        if (self.mixes_.shape[1], self.likes_.shape) != (
            len(self.users_) + 1,
            (draws, len(self.items_) + 1, groups),
        ):
            raise ValueError("its arrays do not fit together")

    def _indexes(self, table: pl.DataFrame) -> tuple[Ints, Ints]:
        """One past the end stands for anyone or anything new."""
        users, items = (
            table[name]
            .fill_null("")
            .replace_strict(known.tolist(), range(len(known)), default=len(known), return_dtype=pl.UInt32)
            for name, known in (("participant", self.users_), ("item", self.items_))
        )
        return users.to_numpy(writable=True), items.to_numpy(writable=True)

    def _chain(
        self, users: Ints, items: Ints, liked: Ints, groups: int, chain: int, factor: float
    ) -> tuple[Any, Any]:
        """Draws of each user's mixture and each item's likes. Only their products may be averaged: groups swap."""
        burn_in, sweeps = (
            (round(factor * self.burn_in), round(factor * self.sweeps)) if groups > 1 else (0, 1)
        )
        user_count, item_count = len(self.users_) + 1, len(self.items_) + 1
        kept = max(1, min(sweeps, _MOST_KEPT_VALUES // (self.chains * groups * (user_count + item_count))))
        mixes, likes = (np.empty((kept, count, groups), np.float32) for count in (user_count, item_count))
        random = random_stream(self.seed, "urp", groups, chain)
        group_of = random.integers(groups, size=len(users), dtype=np.uint32)
        of_users, of_items = (
            np.zeros((user_count, groups), np.float32),
            np.zeros((item_count, groups, 2), np.float32),
        )
        np.add.at(of_users, (users, group_of), 1)
        np.add.at(of_items, (items, group_of, liked), 1)
        of_users += self.alpha
        of_items += self.eta
        for draw, count in enumerate(np.diff(np.linspace(0, sweeps, kept + 1).round()).astype(int)):
            _sweep(users, items, liked, group_of, of_users, of_items, random, count + burn_in * (draw == 0))
            mixes[draw], likes[draw] = (
                of_users / of_users.sum(axis=1, keepdims=True),
                of_items[..., 1] / of_items.sum(axis=2),
            )
        likes[:, np.bincount(items, minlength=item_count) == 0] = (liked.sum() + self.eta) / (
            len(liked) + 2 * self.eta
        )
        return mixes, likes

    def _best_group_count(self, users: Ints, items: Ints, liked: Ints) -> int:
        """Short chains will do to compare counts. It stops at the first that is no better."""
        folds = deal(random_stream(self.seed, "urp", "folds").permutation(len(users)), 5)
        best, best_score = 1, -np.inf
        for groups in range(1, min(len(self.users_), _MOST_GROUPS) + 1):
            score = 0.0
            for held_out in (folds == fold for fold in range(5)):
                draws = self._chain(users[~held_out], items[~held_out], liked[~held_out], groups, 0, 0.15)
                shares = _mean_prediction(*draws, users[held_out], items[held_out])
                score += np.log(np.where(liked[held_out], shares, 1 - shares)).sum()
            if score <= best_score:
                break
            best, best_score = groups, score
        return best


@kernel
def _sweep(
    users: Ints,
    items: Ints,
    liked: Ints,
    group_of: Ints,
    of_users: Any,
    of_items: Any,
    random: Generator,
    sweeps: int,
) -> None:
    """The counts already hold the priors."""
    groups = of_users.shape[1]
    running = np.empty(groups, np.float32)
    for _ in range(sweeps):
        for rating in range(len(users)):
            user, item, said, group = users[rating], items[rating], liked[rating], group_of[rating]
            of_users[user, group] -= 1
            of_items[item, group, said] -= 1
            total = np.float32(0)
            for other in range(groups):
                agrees = of_items[item, other, said] / (of_items[item, other, 0] + of_items[item, other, 1])
                total += of_users[user, other] * agrees
                running[other] = total
            pick, below = np.float32(random.random()) * total, 0
            for passed in range(groups - 1):
                below += running[passed] < pick
            group = np.uint32(below)
            group_of[rating] = group
            of_users[user, group] += 1
            of_items[item, group, said] += 1


@kernel
def _mean_prediction(mixes: Any, likes: Any, users: Ints, items: Ints) -> Floats:
    shares = np.zeros(len(users))
    for draw in range(len(mixes)):
        for pair in range(len(users)):
            for group in range(mixes.shape[2]):
                shares[pair] += mixes[draw, users[pair], group] * likes[draw, items[pair], group] / len(mixes)
    return shares


def _r_hat(predictions: Floats) -> float:
    """`predictions` has shape (chains, draws, ratings)."""
    if min(predictions.shape[:2]) < 2:
        return 1.0
    within, between = (
        predictions.var(axis=1, ddof=1).mean(axis=0) + 1e-9,
        predictions.mean(axis=1).var(axis=0, ddof=1),
    )
    return float(np.sqrt(1 - 1 / predictions.shape[1] + between / within).max())
