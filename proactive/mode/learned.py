"""The learned online detector: evidence from each fixation, pooled by a two-state filter that expects switches."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.core.seeds import random_stream
from gazerig.proactive.mode.scale import TextScale
from gazerig.proactive.mode.stage import Floats, ModeDetector, Moves

# NaN sorts after infinity, so the first fixation of a page has bins of its own.
_EDGES = {
    "step": np.array([-40, -25, -16, -10, -6, -3, 0, 3, 5, 7, 9, 11, 13, 15, 18, 21, 25, 30, 40, np.inf]),
    "rough_step": np.array([-16, 0, 7, 11, 16, np.inf]),
    "step_before": np.array([-16, 0, 7, 11, 16, np.inf]),
    "lines": np.array([-1.5, -0.6, 0.6, 1.5, np.inf]),
    "duration": np.array([100, 140, 170, 200, 240, 300, 400.0]),
}
_CUES = (("step",), ("rough_step", "lines"), ("rough_step", "step_before"), ("rough_step", "duration"))
_SHAPES = [tuple(len(_EDGES[name]) + 1 for name in cue) for cue in _CUES]
_OFFSETS = np.cumsum([0, *map(prod, _SHAPES)])
CELLS = int(_OFFSETS[-1])
_RIDGE_C = 0.1
_SPLICED_FIXATIONS = 20_000
_MOST_EVIDENCE = 30.0


class LearnedDetector(ModeDetector):
    """Gives each fixation the probability of the second class, "skimming". `OnlineMode.detector` makes one."""

    def __init__(self, scale: TextScale, evidence: Floats, switch_chance: float) -> None:
        super().__init__(scale)
        self._evidence, self._switch_chance = evidence, float(switch_chance)
        self._belief, self._dx_before = 0.5, np.nan

    def follow(self, moves: Moves) -> Floats:
        if not len(moves.dx_letters):
            return np.empty(0)
        evidence = self._evidence[_cells(moves, self._dx_before)].sum(axis=1)
        beliefs = _filter(evidence, np.isnan(moves.dx_letters), self._belief, self._switch_chance)
        self._belief, self._dx_before = float(beliefs[-1]), moves.dx_letters[-1]
        return beliefs


def learn_evidence(moves: Moves, second_class: NDArray[np.bool_], switch_chance: float) -> Floats:
    """The log likelihood ratio that each cell adds, shape (CELLS,), from fixations labelled by their page.

    Successive fixations are not independent, so the sum is rescaled to predict best on a sequence that is
    spliced from both classes' fixations.
    """
    from scipy.optimize import minimize
    from scipy.sparse import csr_array

    from gazerig.proactive.linear import fit_logistic

    cells = _cells(moves, np.nan)
    row_starts = np.arange(0, cells.size + 1, len(_CUES), dtype=np.int32)
    design = csr_array((np.ones(cells.size), cells.ravel().astype(np.int32), row_starts), (len(cells), CELLS))
    fitted = fit_logistic(design, second_class, _RIDGE_C, class_weight="balanced", max_iter=500)
    weights = fitted.coef_[0] + fitted.intercept_[0] / len(_CUES)

    rows = _spliced(second_class, switch_chance)
    evidence, truth, never = weights[cells[rows]].sum(axis=1), second_class[rows], np.zeros(len(rows), bool)

    def log_loss(gain_and_shift: Floats) -> float:
        gain, shift = gain_and_shift
        beliefs = _filter(gain * evidence + shift, never, 0.5, float(switch_chance))
        return float(-np.log(np.where(truth, beliefs, 1 - beliefs).clip(1e-12)).mean())

    gain, shift = minimize(log_loss, [1.0, 0.0], bounds=[(0, 2), (-1, 1)], tol=1e-5).x
    return np.asarray(gain * weights + shift / len(_CUES))


def _cells(moves: Moves, dx_before: float) -> NDArray[np.intp]:
    """Shape (fixations, cues): the cell of each cue in which a fixation falls."""
    before = np.concatenate([[dx_before], moves.dx_letters[:-1]])
    values = {
        "step": moves.dx_letters,
        "rough_step": moves.dx_letters,
        "step_before": np.where(np.isnan(moves.dx_letters), np.nan, before),
        "lines": moves.dy_lines,
        "duration": moves.duration_ms,
    }
    bins = {name: edges.searchsorted(values[name]) for name, edges in _EDGES.items()}
    within = [
        np.ravel_multi_index([bins[name] for name in cue], shape)
        for cue, shape in zip(_CUES, _SHAPES, strict=True)
    ]
    return np.asarray(np.column_stack(within) + _OFFSETS[:-1])


def _spliced(second_class: NDArray[np.bool_], switch_chance: float) -> NDArray[np.intp]:
    """Rows that make runs of each class in turn, each from a random place."""
    random = random_stream(0, "splices")
    pools = np.flatnonzero(~second_class), np.flatnonzero(second_class)
    lengths = random.geometric(switch_chance, 2 + round(_SPLICED_FIXATIONS * switch_chance))
    runs = [
        pools[number % 2].take(random.integers(len(second_class)) + np.arange(length), mode="wrap")
        for number, length in enumerate(lengths.clip(max=_SPLICED_FIXATIONS))
    ]
    return np.concatenate(runs)


@kernel
def _filter(evidence: Floats, starts_page: NDArray[np.bool_], belief: float, switch_chance: float) -> Floats:
    beliefs = np.empty_like(evidence)
    for row in range(len(evidence)):
        prior = 0.5 if starts_page[row] else belief + switch_chance * (1 - 2 * belief)
        weighted = prior * np.exp(min(evidence[row], _MOST_EVIDENCE))
        belief = beliefs[row] = weighted / (weighted + 1 - prior)
    return beliefs
