"""Strategy: which words get attention, in what order and in which mode.

Attention takes one word at a time and identifies each, so the route can be laid out before any timing.
Whatever steers it may depend only on words that are already on it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel

STEP = np.dtype(
    [
        *(("token", "i4"), ("mode", "u1"), ("is_look_back", "?"), ("is_jump", "?"), ("is_reread", "?")),
        *(("linger_ms", "f8"), ("dilation_mm", "f8")),
    ],
    align=True,
)
"""One token on the route. The target of a jump gets no preview: work on it starts when the eye arrives.

`linger_ms` and `dilation_mm` are what the word's interest adds, once it has been recognised.
"""

_STEPS_PER_TOKEN = 3
_PREVIEW_LETTERS = 25.0
_HOP_SHAPE = 5.76  # The SD is 5/12 of the mean.
_LONG_WORD_PULL = 0.5  # Letters of extra distance that a skimmer accepts for each letter of length.
_NEAR_LOOK_BACKS, _SENTENCE_LOOK_BACKS = 0.70, 0.08
_READ_ON_CHANCE = 0.5


class Strategy(NamedTuple):
    """`hop_letters` is the mean distance between attended words; 0 attends to every word."""

    mode: int
    look_back_chance: float
    hop_letters: float = 0.0
    skip_line_chance: float = 0.0


def empty_route(tokens: NDArray[Any]) -> NDArray[Any]:
    return np.zeros(_STEPS_PER_TOKEN * len(tokens), STEP)


def plan_route(tokens: NDArray[Any], strategy: Strategy, rng: Generator) -> NDArray[Any]:
    """The `STEP` records that take a reader through `tokens`, of which there must be at least one."""
    route = empty_route(tokens)
    return route[: _lay_route(tokens, strategy, rng, route)]


@kernel
def _lay_route(tokens: NDArray[Any], strategy: Strategy, rng: Generator, route: NDArray[Any]) -> int:
    count = index = 0
    while index < len(tokens):
        count = attend(tokens, index, strategy, 1.0, rng, route, count)
        index = next_token(tokens, index, strategy, rng)
    mark_jumps(tokens, route[:count])
    return count


@kernel
def attend(
    tokens: NDArray[Any],
    index: int,
    strategy: Strategy,
    pull: float,
    rng: Generator,
    route: NDArray[Any],
    count: int,
) -> int:
    """Put a token at `route[count]`, and after it any look back, whose chance `pull` multiplies. Returns the new count."""
    route[count].token, route[count].mode = index, strategy.mode
    count += 1
    # Rereading may use only the room that the words ahead do not need.
    room = len(route) - count - (len(tokens) - 1 - index)
    if index > 0 and rng.random() < pull * strategy.look_back_chance * _trouble(tokens[index]):
        target = _look_back_target(tokens, index, rng)
        for earlier in range(target, min(index, target + room)):
            route[count].token, route[count].mode = earlier, strategy.mode
            route[count].is_look_back = earlier == target
            route[count].is_reread = True
            count += 1
            if rng.random() >= _READ_ON_CHANCE:
                break
    return count


@kernel
def next_token(tokens: NDArray[Any], index: int, strategy: Strategy, rng: Generator) -> int:
    """Always a later one; `len(tokens)` at the end."""
    return _hop(tokens, index, strategy, rng) if strategy.hop_letters else index + 1


@kernel
def mark_jumps(tokens: NDArray[Any], route: NDArray[Any]) -> None:
    for at in range(len(route)):
        step = route[at]
        step.is_jump = at == 0 or step.is_look_back or _far(tokens[route[at - 1].token], tokens[step.token])


@inlined
def _far(token: Any, after: Any) -> bool:
    return token.row != after.row or after.left_px - token.right_px > _PREVIEW_LETTERS * token.letter_px


@inlined
def _trouble(token: Any) -> float:
    """Rare words and the ends of sentences send readers back more often. About 1 on average."""
    return (1.5 - 0.08 * token.log_frequency) * (1.5 if token.ends_sentence else 1.0)


@kernel
def _look_back_target(tokens: NDArray[Any], index: int, rng: Generator) -> int:
    reach = rng.random()
    if reach < _NEAR_LOOK_BACKS:
        return index - 1
    if reach < 1 - _SENTENCE_LOOK_BACKS:
        return max(index - 2 - int(4 * rng.random()), 0)
    start = index - 1
    while start > 0 and not tokens[start - 1].ends_sentence and tokens[start - 1].area == tokens[index].area:
        start -= 1
    return start


@inlined
def _next_row(tokens: NDArray[Any], index: int) -> int:
    row = tokens[index].row
    while index < len(tokens) and tokens[index].row == row:
        index += 1
    return index


@kernel
def _hop(tokens: NDArray[Any], index: int, strategy: Strategy, rng: Generator) -> int:
    """The next token that a skimmer attends to, or `len(tokens)` at the end."""
    token = tokens[index]
    hop_px = rng.standard_gamma(_HOP_SHAPE) * strategy.hop_letters / _HOP_SHAPE * token.letter_px
    aim_px = (token.left_px + token.right_px) / 2 + hop_px
    first, end = index + 1, _next_row(tokens, index)
    if first == end or aim_px > token.row_right_px:
        first = end
        # A paragraph's opening line is never passed over.
        within_paragraph = first < len(tokens) and tokens[first].area == token.area
        if within_paragraph and rng.random() < strategy.skip_line_chance:
            first = _next_row(tokens, first)
        if first == len(tokens):
            return first
        end, aim_px = _next_row(tokens, first), tokens[first].left_px + hop_px / 3

    best, least_cost = first, np.inf
    for candidate in range(first, end):
        token = tokens[candidate]
        miss_letters = abs((token.left_px + token.right_px) / 2 - aim_px) / token.letter_px
        cost = miss_letters - _LONG_WORD_PULL * token.letters
        if cost < least_cost:
            best, least_cost = candidate, cost
    return best
