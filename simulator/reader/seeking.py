"""Routes of attention for a reader who is looking for something, in a document or in a list of titles.

A word acts only once it is on the route, so only words that are identified can steer the eye. All that
they do is multiplied by `gain`: at 0 the route is pure chance, whatever the text says.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.reader.strategy import Strategy, attend, mark_jumps, next_token


class Seeking(NamedTuple):
    """Evidence is counted in words: one of a relevant text gives +1 on average, and any other -1."""

    gain: float = 1.0
    whim: float = 0.15
    """The SD of a pull that each text has on the reader for no reason, for each word."""
    # Documents.
    benefit_of_doubt: float = 0.85
    """Added to each word's evidence before giving up, so that a few topical words keep a reader going."""
    give_up: float = 170.0
    satisfied: float = 180.0
    curious_chance: float = 0.15
    to_skimming: float = 0.1
    to_reading: float = 0.1
    mode_sensitivity: float = 0.31
    """How far recent evidence moves the log of those two chances."""
    leave_paragraph: float = 0.001
    second_look_words: float = 75.0
    # Titles.
    title_whim: float = 0.8
    title_give_up: float = 2.5
    look_chance: float = 0.98
    look_chance_per_rank: float = 0.03
    least_revisit: float = 0.05
    most_revisit: float = 0.6
    # What a fully topical word adds.
    linger_ms: float = 9.2
    look_back_factor: float = 0.14
    dilation_mm: float = 0.04


PROGRESS = np.dtype(
    [
        ("pull", "f8"),
        ("hope", "f8"),
        ("recent", "f8"),
        ("whim", "f8"),
        ("is_skimming", "?"),
        ("is_curious", "?"),
        ("has_left", "?"),
    ],
    align=True,
)
"""A reader's state within one document, which lasts from page to page. `pull` is what has steered the eye."""


class Cues(NamedTuple):
    """For each token: its weight from 0 to 1, and the evidence that it gives."""

    weight: NDArray[np.float64]
    evidence: NDArray[np.float64]


_RECENT_SHARE = 0.12


def begin_document(seeking: Seeking, rng: Generator) -> NDArray[Any]:
    """One `PROGRESS` record."""
    progress = np.zeros(1, PROGRESS)
    progress["whim"] = rng.normal(0, seeking.whim)
    progress["is_curious"] = rng.random() < seeking.curious_chance
    return progress


@kernel
def route_through_document(
    tokens: NDArray[Any],
    cues: Cues,
    reading: Strategy,
    skimming: Strategy,
    seeking: Seeking,
    states: NDArray[Any],
    rng: Generator,
    route: NDArray[Any],
) -> int:
    """Read where it is interesting and skim where not, and leave once the matter is settled. Returns the length.

    A text that settles nothing is read to its end and then looked at again, so near misses take longest.
    """
    state, count, index, best = states[0], 0, 0, 0
    while index < len(tokens):
        strategy = skimming if state.is_skimming else reading
        count = _take_in(tokens, index, cues, strategy, seeking, True, rng, route, count)
        best = index if cues.weight[index] * seeking.gain > cues.weight[best] * seeking.gain else best
        pull = seeking.gain * cues.evidence[index] + state.whim
        state.pull += pull
        state.hope += pull + seeking.benefit_of_doubt
        state.recent += _RECENT_SHARE * (pull - state.recent)
        state.has_left |= not state.is_curious and (
            state.hope < -seeking.give_up or state.pull > seeking.satisfied
        )
        if state.has_left:
            break
        lure = math.exp(seeking.mode_sensitivity * min(3.0, max(-3.0, state.recent)))
        if rng.random() < (seeking.to_reading * lure if state.is_skimming else seeking.to_skimming / lure):
            state.is_skimming = not state.is_skimming
        if state.is_skimming and rng.random() < seeking.leave_paragraph / lure:
            index = _end_of_area(tokens, index)
        else:
            index = next_token(tokens, index, skimming if state.is_skimming else reading, rng)
    if state.pull < seeking.satisfied / 2 and state.hope > 0 and not (state.has_left or state.is_curious):
        words = round(seeking.second_look_words)
        start = max(0, best - words // 2) if best else int(rng.random() * len(tokens))
        count = _read_again(start, min(len(tokens), start + words), reading, route, count)
    mark_jumps(tokens, route[:count])
    return count


@kernel
def route_through_titles(
    tokens: NDArray[Any],
    cues: Cues,
    first_title_area: int,
    reading: Strategy,
    seeking: Seeking,
    rng: Generator,
    route: NDArray[Any],
) -> int:
    """Go down the list, dropping each title once it looks dull; then revisit candidates, the best last."""
    area_count = tokens[-1].area + 1
    starts, pulls = np.empty(area_count, np.int64), np.empty(area_count)
    starts[:], pulls[:] = 0, -np.inf
    count = index = 0
    while index < len(tokens):
        area, end = tokens[index].area, _end_of_area(tokens, index)
        rank = area - first_title_area
        if rank <= 0 or rng.random() < seeking.look_chance - seeking.look_chance_per_rank * rank:
            whim, pull = seeking.title_whim * rng.standard_normal(), 0.0
            for at in range(index, end):
                count = _take_in(tokens, at, cues, reading, seeking, at > index + 1, rng, route, count)
                pull += seeking.gain * cues.evidence[at] + whim
                if rank >= 0 and at > index + 1 and pull < -seeking.title_give_up:
                    break
            starts[area], pulls[area] = index, pull if rank >= 0 else -np.inf
        index = end
    for _ in range(area_count):
        area = np.argmin(pulls)
        lure = 1 / (1 + math.exp(-pulls[area] / (2 * seeking.title_give_up)))
        chance = seeking.least_revisit + (seeking.most_revisit - seeking.least_revisit) * lure
        if pulls[area] > -np.inf and rng.random() < chance:
            end = _end_of_area(tokens, starts[area])
            count = _read_again(
                starts[area], min(end, starts[area] + 2 + int(8 * lure * rng.random())), reading, route, count
            )
        pulls[area] = np.inf
    mark_jumps(tokens, route[:count])
    return count


@kernel
def _take_in(
    tokens: NDArray[Any],
    index: int,
    cues: Cues,
    strategy: Strategy,
    seeking: Seeking,
    may_look_back: bool,
    rng: Generator,
    route: NDArray[Any],
    count: int,
) -> int:
    effect = seeking.gain * cues.weight[index]
    route[count].linger_ms, route[count].dilation_mm = (
        seeking.linger_ms * effect,
        seeking.dilation_mm * effect,
    )
    return attend(
        tokens, index, strategy, may_look_back * (1 + seeking.look_back_factor * effect), rng, route, count
    )


@inlined
def _read_again(start: int, end: int, reading: Strategy, route: NDArray[Any], count: int) -> int:
    for index in range(start, min(end, start + len(route) - count)):
        route[count].token, route[count].mode, route[count].is_look_back = index, reading.mode, index == start
        count += 1
    return count


@inlined
def _end_of_area(tokens: NDArray[Any], index: int) -> int:
    area = tokens[index].area
    while index < len(tokens) and tokens[index].area == area:
        index += 1
    return index
