"""Baum-Welch against hmmlearn, on simulated sequences with three states.

hmmlearn models the Gaussian observation alone; ours also models four discrete ones and the end of the sequence.
"""

from itertools import islice

import numpy as np
from harness import Result, best_seconds
from hmmlearn.hmm import GaussianHMM

from gazerig.proactive.hmm.scanpaths import Alphabet, Segments
from gazerig.proactive.hmm.training import baum_welch, random_chains

STATES, ITERATIONS = 3, 3


def compare(sequences: int, length: int, target_ratio: float) -> Result:
    rng = np.random.default_rng(0)
    visits = sequences * length
    state = np.cumsum(rng.random(visits) < 0.3) % STATES
    log_ms = rng.normal(4.8 + 0.5 * state, 0.3)
    segments = Segments(
        np.arange(sequences + 1) * length, rng.integers(np.prod(Alphabet()), size=visits), log_ms
    )
    chains = random_chains(segments, Alphabet(), 1, STATES, rng)

    def ours() -> None:
        steps = list(islice(baum_welch(chains, segments, np.ones((sequences, 1))), ITERATIONS))
        assert len(steps) == ITERATIONS and np.isfinite(steps[-1][1]).all()

    def peer() -> None:
        model = GaussianHMM(STATES, n_iter=ITERATIONS, tol=-np.inf, init_params="", implementation="scaling")
        model.startprob_, model.transmat_ = np.full(STATES, 1 / STATES), np.full((STATES, STATES), 1 / STATES)
        model.means_, model.covars_ = chains.mean.T, chains.variance.T
        model.fit(log_ms[:, None], [length] * sequences)

    ours()
    rate, peer_rate = ITERATIONS / best_seconds(ours), ITERATIONS / best_seconds(peer, repeats=2)
    job = f"Baum-Welch, {sequences:,} sequences of {length:,}"
    return Result(job, rate, "hmmlearn (scaling)", peer_rate, "iterations/s", target_ratio)


def run() -> list[Result]:
    return [compare(10_000, 10, 10), compare(100, 1_000, 2), compare(2, 200_000, 2)]
