"""Maximum likelihood by Baum-Welch, and conditional likelihood by extended Baum-Welch."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gazerig.proactive.hmm.scanpaths import STAYS, Alphabet, Floats, Integers, Segments, TitleScanpaths
from gazerig.proactive.hmm.titles import LabelSums, Posterior, TitleRows
from gazerig.proactive.hmm.words import WordChains, WordCounts, WordRows, expected_counts, log_likelihoods

PSEUDOCOUNT = 0.1
VARIANCE_FLOOR = 1e-3
TOLERANCE = 1e-6  # training stops at a smaller relative gain
MOST_DOUBLINGS = 20


class HmmParameters(NamedTuple):
    words: WordChains
    titles: TitleRows


class Counts(NamedTuple):
    words: WordCounts
    titles: TitleRows


class Labelled:
    """Training pages, and what a model makes of them."""

    def __init__(self, scanpaths: TitleScanpaths, sums: LabelSums, label_of_title: Integers) -> None:
        self.segments, self.alphabet, self.sums = scanpaths.segments, scanpaths.alphabet, sums
        self.truth = np.eye(sums.classes)[label_of_title[sums.plan.title_of_node]]
        self.segment_truth = self.truth[sums.plan.node_of_segment]
        leaving, reaching = self.truth[sums.plan.links]
        self.title_counts = sums.counts(self.truth, leaving.T @ reaching)

    def conditional(self, model: HmmParameters) -> tuple[float, Posterior]:
        """F = the sum over pages of ln P(true labels | gaze)."""
        scores = self.sums.node_scores(model.titles, log_likelihoods(model.words, self.segments))
        posterior = self.sums.posterior(model.titles, scores)
        joint = np.sum(scores * self.truth) + np.sum(
            self.title_counts.succession * np.log(model.titles.succession)
        )
        return float(joint - posterior.log_evidence.sum()), posterior

    def clamped_counts(self, model: HmmParameters) -> Counts:
        return Counts(expected_counts(model.words, self.segments, self.segment_truth)[0], self.title_counts)

    def free_counts(self, model: HmmParameters, posterior: Posterior) -> Counts:
        words, _ = expected_counts(
            model.words, self.segments, posterior.nodes[self.sums.plan.node_of_segment]
        )
        return Counts(words, self.sums.counts(posterior.nodes, posterior.successions))


def maximum_likelihood(
    pages: Labelled, states: int, restarts: int, steps: int, rng: np.random.Generator
) -> HmmParameters:
    """The classes' chains are independent given the labels, so each class keeps its own best restart."""
    runs = []
    for _ in range(restarts):
        start = random_chains(pages.segments, pages.alphabet, pages.sums.classes, states, rng)
        *_, last = islice(baum_welch(start, pages.segments, pages.segment_truth), steps + 1)
        runs.append(last)
    winner = np.argmax([objective for _, objective in runs], axis=0)
    arrays = zip(*((*chains.rows, chains.mean, chains.variance) for chains, _ in runs), strict=True)
    *rows, mean, variance = (np.stack(versions)[winner, np.arange(len(winner))] for versions in arrays)
    # Smoothed towards the classes' shares, which an unvisited title gets if training has shown none.
    smoothing = PSEUDOCOUNT * pages.sums.classes * pages.truth.mean(axis=0)
    titles = TitleRows(*(_normalised(count + smoothing) for count in pages.title_counts))
    return HmmParameters(WordChains(WordRows(*rows), mean, variance), titles)


def random_chains(
    segments: Segments, alphabet: Alphabet, classes: int, states: int, rng: np.random.Generator
) -> WordChains:
    shape = (classes, states)
    sizes = states + 1, alphabet.fixations, STAYS, alphabet.move - STAYS, alphabet.place, alphabet.returned
    rows = [rng.dirichlet(np.full(size, 2.0), shape) for size in sizes]
    variance = max(segments.log_ms.var(), VARIANCE_FLOOR)
    mean = rng.normal(segments.log_ms.mean(), np.sqrt(variance) / 2, shape)
    return WordChains(WordRows(np.full(shape, 1 / states), *rows), mean, np.full(shape, variance))


def baum_welch(
    chains: WordChains, segments: Segments, weights: Floats
) -> Iterator[tuple[WordChains, Floats]]:
    """Ever better chains until they converge, with each class's ln likelihood plus its pseudocounts' ln prior."""
    before = np.full(len(chains.mean), -np.inf)
    while True:
        counts, objective = expected_counts(chains, segments, weights)
        objective += PSEUDOCOUNT * sum(np.log(row).reshape(len(row), -1).sum(axis=1) for row in chains.rows)
        yield chains, objective
        if np.all(objective - before < TOLERANCE * np.abs(objective)):
            return
        rows = WordRows(*(_normalised(count + PSEUDOCOUNT) for count in counts.rows))
        # A state that nothing visits keeps its Gaussian.
        inertia = (counts.visits < np.finfo(float).eps).astype(float)
        gaussians = _gaussians(chains, counts.visits, counts.deviation, counts.squared_deviation, inertia)
        chains, before = WordChains(rows, *gaussians), objective


def extended_baum_welch(model: HmmParameters, pages: Labelled) -> Iterator[tuple[HmmParameters, float]]:
    """`model`, then ever better ones until they converge, each with its F."""
    objective, posterior = pages.conditional(model)
    yield model, objective
    while True:
        clamped, free = pages.clamped_counts(model), pages.free_counts(model, posterior)
        for doublings in range(MOST_DOUBLINGS):
            candidate = _extended_step(model, clamped, free, caution=2.0 ** (doublings + 1))
            reached, posterior = pages.conditional(candidate)
            if reached >= objective:
                break
        else:
            return
        yield candidate, reached
        if reached - objective <= TOLERANCE * abs(objective):
            return
        model, objective = candidate, reached


def _extended_step(model: HmmParameters, clamped: Counts, free: Counts, caution: float) -> HmmParameters:
    """Each D is `caution` times the larger of its free count and the least D that keeps the result positive."""

    def row(old: Floats, clamped: Floats, free: Floats) -> Floats:
        change = clamped - free
        least = np.max(-change / old, axis=-1, keepdims=True)
        inertia = caution * np.maximum(free.sum(axis=-1, keepdims=True), least) + PSEUDOCOUNT
        return _normalised(change + inertia * old)

    chains = model.words
    visits = clamped.words.visits - free.words.visits
    deviation = clamped.words.deviation - free.words.deviation
    squared = clamped.words.squared_deviation - free.words.squared_deviation
    # The variance is positive beyond the larger root of (squared + D·variance)(visits + D) = deviation².
    scaled = squared / chains.variance
    least = (np.sqrt((scaled - visits) ** 2 + 4 * deviation**2 / chains.variance) - scaled - visits) / 2
    inertia = caution * np.maximum(free.words.visits, least) + PSEUDOCOUNT
    words = WordChains(
        WordRows(*map(row, chains.rows, clamped.words.rows, free.words.rows)),
        *_gaussians(chains, visits, deviation, squared, inertia),
    )
    return HmmParameters(words, TitleRows(*map(row, model.titles, clamped.titles, free.titles)))


def _gaussians(
    old: WordChains, visits: Floats, deviation: Floats, squared: Floats, inertia: Floats
) -> tuple[Floats, Floats]:
    """Means and variances of these statistics, pooled with `inertia` visits drawn from the old Gaussians."""
    shift = deviation / (visits + inertia)
    variance = (squared + inertia * old.variance) / (visits + inertia) - shift**2
    return old.mean + shift, np.maximum(variance, VARIANCE_FLOOR)


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
