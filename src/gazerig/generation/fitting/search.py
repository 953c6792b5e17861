"""Finds the population whose simulated reading matches a pilot's: the method of simulated moments.

Each round simulates readers with scattered traits, and regresses their statistics on the logs of those
traits. With these slopes, a Gauss-Newton step moves the medians, and the spreads are those under which the
pilot's readers are likeliest. Both have priors centred on the defaults, which hold what the data cannot tell.
The reader is a black box here.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import ndtri

from gazerig.core.progress import Progress
from gazerig.core.seeds import random_stream
from gazerig.gaze.words import Floats
from gazerig.generation.fitting.cohort import FittingCohort
from gazerig.generation.fitting.pilot import Pilot
from gazerig.generation.fitting.readings import Readings
from gazerig.generation.fitting.summary import Summary, statistics_for, summarise
from gazerig.simulator.devices import Device
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.settings import TRAIT_LIMITS, WIDEST_LOG_SD, SimulatorSettings, Spread
from gazerig.simulator.traits import ReaderTraits

READING_TRAITS = {
    "familiarity_ms": 0.3,
    "programming_ms": 0.2,
    "preferred_saccade_letters": 0.25,
    "look_back_chance": 0.8,
    "eccentricity_cost": 0.35,
    "guessing": 0.6,
    "rereading_chance": 0.8,
    "skimming_hop_letters": 0.4,
}
"""What is fitted here, each with the prior SD of the log of a population's median."""

ROUNDS = 6
_PROBED_ROUNDS, _PROBES_KEPT = 4, 3
_DAMPING = 1.0  # Against the prior's weight. Slopes are noisy, and hold only nearby.
_READERS = 160
_TRACKED_BY_ROUND = {0: 24, 3: _READERS}
_PROBE_SHARE, _STEP_SHARE = 0.5, 1.5  # Of a median's prior SD.
_SPREAD_PRIOR_SD = 0.35
_UNMODELLED_SD = 0.02  # Real readers also differ in ways that no trait gives.
_WIDEST_DRAW_SDS = 2.5


class _Linearisation(NamedTuple):
    """One task's statistics near the present medians. `slopes` has shape (statistics, traits)."""

    people: Summary
    tolerances: Floats
    expected: Floats
    slopes: Floats
    noise: Floats
    """The covariance of one reader's statistics for given traits, if each had a count of 1."""


@dataclass(frozen=True)
class _Population:
    """Log-normal in `traits`, and as `rest` says in the others."""

    traits: list[str]
    log_medians: Floats
    log_sds: Floats
    rest: list[ReaderTraits]

    def readers(self, log_offsets: Floats) -> list[ReaderTraits]:
        values = np.exp(self.log_medians + log_offsets).clip(*_limits(self.traits))
        return [
            replace(reader, **dict(zip(self.traits, row, strict=True)))
            for reader, row in zip(self.rest, values.tolist(), strict=True)
        ]


class _Comparison:
    """One task: its people, and simulated readers on their pages."""

    def __init__(self, pilot: Pilot, lexicon: Lexicon, device: Device | None, seed: int) -> None:
        self._cohort, self._device = FittingCohort(pilot.reader_pages, pilot.task, lexicon, seed), device
        self._statistics = statistics_for(pilot.readings)
        self._people = summarise(pilot.readings, self._statistics, pilot.readings.readers)
        # A few people lie closer to their own mean than to their population's.
        shares = self._people.counts.max(axis=1) / self._people.counts.max(axis=1).sum()
        self._narrowing = np.sqrt(max(1 - (shares**2).sum(), 0))
        self._detection_effect = np.zeros(len(self._statistics))
        self._probes: list[tuple[Floats, Floats, Floats]] = []

    def weigh(self, population: _Population, round_number: int) -> _Linearisation:
        """The cohort has the same luck in every round, so that only the traits change its statistics."""
        scores = _scores(len(population.traits), self._cohort.seed)
        readers = population.readers(self._narrowing * population.log_sds * scores)
        typical = self._summarise(self._cohort.read(readers), _READERS)
        # Samples cost far more than scanpaths, so what tracker and detector change is measured only twice.
        if self._device and (count := _TRACKED_BY_ROUND.get(round_number)):
            tracked = self._cohort.track(readers[:count], self._device)
            true, detected = (self._summarise(readings, count).pooled for readings in tracked)
            self._detection_effect = detected - true
        if round_number < _PROBED_ROUNDS:
            self._probes.append(self._probe(population, self._cohort.seed + 1 + round_number))
        offsets, pulls, root_counts = map(np.concatenate, zip(*self._probes[-_PROBES_KEPT:], strict=True))
        slopes = np.linalg.lstsq(offsets, pulls, rcond=None)[0]
        noise = np.cov(((pulls - offsets @ slopes) * root_counts).T)
        tolerances = np.array([statistic.tolerance for statistic in self._statistics])
        return _Linearisation(
            self._people, tolerances, typical.pooled + self._detection_effect, slopes.T, noise
        )

    def _probe(self, population: _Population, seed: int) -> tuple[Floats, Floats, Floats]:
        """Readers with scattered traits: their log offsets, their pulls, and the roots of the mean counts."""
        sds = np.maximum(_PROBE_SHARE * _prior_sds(population.traits), self._narrowing * population.log_sds)
        offsets = sds * _scores(len(population.traits), seed)
        found = self._summarise(replace(self._cohort, seed=seed).read(population.readers(offsets)), _READERS)
        return offsets, found.influences, np.tile(np.sqrt(found.counts.mean(axis=0)), (_READERS, 1))

    def _summarise(self, readings: Readings, readers: int) -> Summary:
        return summarise(readings, self._statistics, [str(number) for number in range(readers)])


def fit_traits(
    pilots: list[Pilot], known: SimulatorSettings, device: Device | None, seed: int, progress: Progress
) -> dict[str, Spread]:
    """The `READING_TRAITS` that these tasks bear on.

    Parameters
    ----------
    known
        The language, and the traits of the eye and the tracker.
    device
        Through which the pilot's fixations were detected; None if they are a simulation's true ones.
    """
    hops = any(pilot.task != "reading" for pilot in pilots)
    traits = [name for name in READING_TRAITS if hops or name != "skimming_hop_letters"]
    defaults = [known.spread_of(name) for name in traits]
    prior = population = _Population(
        traits,
        np.log([spread.median for spread in defaults]),
        np.array([spread.log_sd for spread in defaults]),
        [known.draw_reader(seed, f"fit {number}") for number in range(_READERS)],
    )
    lexicon = Lexicon(known.language or "en")
    comparisons = [_Comparison(pilot, lexicon, device, seed) for pilot in pilots]
    for round_number in range(ROUNDS):
        progress(round_number, ROUNDS)
        evidence = [comparison.weigh(population, round_number) for comparison in comparisons]
        population = replace(
            population,
            log_medians=population.log_medians + _step(evidence, population, prior),
            # Spreads are settled before the end, so that the medians are fitted under the final ones.
            log_sds=_likeliest_spreads(evidence, prior.log_sds)
            if round_number < _PROBED_ROUNDS
            else population.log_sds,
        )
    progress(ROUNDS, ROUNDS)
    return {
        name: Spread(median=median, log_sd=log_sd)
        for name, median, log_sd in zip(
            traits, np.exp(population.log_medians), population.log_sds, strict=True
        )
    }


def _prior_sds(traits: list[str]) -> Floats:
    return np.array([READING_TRAITS[name] for name in traits])


def _limits(traits: list[str]) -> Floats:
    """Shape (2, traits), and above 0 so that they have logs."""
    return np.array([TRAIT_LIMITS[name] for name in traits], float).T.clip(1e-4)


def _scores(traits: int, seed: int) -> Floats:
    """Normal scores of shape (readers, traits): evenly spread, and in opposite pairs, so their mean is 0."""
    half = _READERS // 2
    levels = np.tile(ndtri((np.arange(half) + 0.5) / half)[:, None], traits)
    scores = random_stream(seed, "fit").permuted(levels, axis=0).clip(-_WIDEST_DRAW_SDS, _WIDEST_DRAW_SDS)
    return np.stack([scores, -scores], axis=1).reshape(_READERS, traits)


def _step(evidence: list[_Linearisation], population: _Population, prior: _Population) -> Floats:
    """The change in the log medians that the slopes call for, within their reach and the traits' limits."""
    rows, misses = map(np.concatenate, zip(*map(_weighted, evidence), strict=True))
    prior_sds = _prior_sds(prior.traits)
    held_rows = np.vstack([np.diag(1 / prior_sds), np.diag(_DAMPING / prior_sds)])
    held_misses = np.append(
        (prior.log_medians - population.log_medians) / prior_sds, np.zeros(len(prior_sds))
    )
    lowest, highest = np.log(_limits(prior.traits) * [[1.05], [0.95]]) - population.log_medians
    bounds = np.maximum(-_STEP_SHARE * prior_sds, lowest), np.minimum(_STEP_SHARE * prior_sds, highest)

    def solve(trust: float) -> Floats:
        return lsq_linear(
            np.vstack([trust * rows, held_rows]), np.append(trust * misses, held_misses), bounds
        ).x

    # What no traits can match shows that the statistics deserve less trust, and the defaults more.
    misfit = np.sqrt(np.mean((misses - rows @ solve(1)) ** 2))
    return solve(1 / max(misfit, 1))


def _weighted(task: _Linearisation) -> tuple[Floats, Floats]:
    """The slopes and the misses of the statistics that medians are fitted to, in standard errors."""
    counts = task.people.counts.sum(axis=0)
    used = np.isfinite(task.tolerances) & (counts > 0)
    errors = np.sqrt(task.tolerances[used] ** 2 + task.noise.diagonal()[used] / counts[used])
    return task.slopes[used] / errors[:, None], (task.people.pooled - task.expected)[used] / errors


def _likeliest_spreads(evidence: list[_Linearisation], prior_sds: Floats) -> Floats:
    """The posterior mode, given how far the readers are from their mean and how much of that is chance."""
    groups = [group for task in evidence if (group := _Differences.of(task))]

    def cost(log_factors: Floats) -> float:
        sds = prior_sds * np.exp(log_factors)
        return sum(group.cost(sds) for group in groups) + ((log_factors / _SPREAD_PRIOR_SD) ** 2).sum() / 2

    factors = np.exp(minimize(cost, np.zeros(len(prior_sds)), method="L-BFGS-B").x)
    return np.minimum(prior_sds * factors, WIDEST_LOG_SD)


class _Differences(NamedTuple):
    """Readers less their mean, of shape (readers, statistics), with each reader's own covariance by chance."""

    differences: Floats
    chance: Floats
    slopes: Floats

    @classmethod
    def of(cls, task: _Linearisation) -> "_Differences | None":
        used = np.isinf(task.tolerances)
        sums, counts = task.people.sums[:, used], task.people.counts[:, used]
        measured = (counts >= 10).all(axis=1)
        if measured.sum() < 2:
            return None
        means, scale = sums[measured] / counts[measured], counts[measured] ** -0.5
        chance = task.noise[np.ix_(used, used)] * scale[:, :, None] * scale[:, None, :]
        return cls(
            means - means.mean(axis=0), chance + _UNMODELLED_SD**2 * np.eye(used.sum()), task.slopes[used]
        )

    def cost(self, sds: Floats) -> float:
        """Minus the log likelihood, less the degree of freedom that the mean takes."""
        covariances = self.chance + (self.slopes * sds**2) @ self.slopes.T
        distances = self.differences * np.linalg.solve(covariances, self.differences[..., None])[..., 0]
        freedom = 1 - 1 / len(self.differences)
        return float(distances.sum() + freedom * np.linalg.slogdet(covariances)[1].sum()) / 2
