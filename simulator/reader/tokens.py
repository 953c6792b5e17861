"""The records of a page's words that the reader's kernels take: where each lies, and how hard it is."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel

TOKEN = np.dtype(
    [
        *((name, "i4") for name in ("word_index", "line", "area", "row", "letters", "words_left")),
        *((name, "i1") for name in ("direction", "bare_letters", "digits", "below_window", "beyond_window")),
        *((name, "?") for name in ("ends_clause", "ends_sentence", "opens_sentence", "is_capitalised")),
        *((name, "?") for name in ("is_name", "is_joined", "is_repeated", "is_predicted")),
        *((name, "f8") for name in ("log_frequency", "predictability", "usual_predictability", "guessing")),
        *((name, "f8") for name in ("share", "rarity", "novelty", "effort_ms", "doubt")),
        *((name, "f8") for name in ("start_px", "end_px", "y_px", "height_px", "advance_px", "letter_px")),
        *((name, "f8") for name in ("row_start_px", "row_end_px")),
        *((name, "f4") for name in ("hidden", "unseen", "unseen_px", "replaced", "aim_short_px")),
    ],
    align=True,
)
"""What is identified at one go: a word, or the `share` of a very long one. A row is one line of one area.

`log_frequency` stops at one per million, as in E-Z Reader, and `rarity` is how far below that the word is.
A word `is_joined` if it has a hyphen or such a mark inside it, and `is_repeated` if its stem came earlier on the page.
`predictability` is the usual one for that frequency, unless it `is_predicted` by norms or a language model.

`weigh` gives the rest. `novelty` is being rare, a number or a name, in the unit of `log_frequency`. `effort_ms` is all
that the median reader needs beyond E-Z Reader's time. `doubt` is how much the word draws the eye back, 1 being usual.
`letter_px` is the unit of the eye's reach: the row's mean `advance_px`, times the language's span.

Places along a row are x times its `direction`, so they rise as it is read. The last five, and the two about a window,
are 0 until the display changes: see `Sight.tokens`.
"""

ENTRY = np.dtype(
    [
        *(("letters", "i4"), ("bare_letters", "i4"), ("digits", "i4"), ("stem", "u4")),
        *(("per_million", "f8"), ("predictability", "f8")),
        *((flag, "?") for flag in ("ends_clause", "ends_sentence", "is_capitalised", "may_be_name")),
        *((flag, "?") for flag in ("is_joined", "is_spaced", "is_leftward")),
    ]
)
"""What is known of a word wherever it stands. `stem` is a checksum of its start, and `predictability` may be NaN."""
ENTRY_BYTES = struct.Struct("=iiiIdd???????")

_WEIGHTS = np.dtype(
    [
        (name, "f8")
        for names in (
            "digit_novelty name_novelty joined_novelty repeated_novelty novelty_ms long_novelty_ms",
            "surprisal_ms shock_ms",
            "opening_ms closing_ms lone_sentence_ms punctuation_ms",
            "doubt_length_power doubt_per_log_frequency doubt_per_novelty repeated_doubt",
            "early_doubt closing_doubt sentence_start_doubt",
            "line_start_doubt line_end_guessing punctuation_guessing",
            "language_ms language_doubt language_span language_guessing",
        )
        for name in names.split()
    ]
)

_RAREST_PER_MILLION = 0.01
_USUAL_LETTERS, _USUAL_LOG_FREQUENCY, _COMMON_LOG_FREQUENCY = 5.0, 6.0, 9.0
_GUESSING_SLOPE, _GUESSING_KNEE_LOG10, _LEAST_PREDICTABLE, _MOST_PREDICTABLE = 0.21, 2.2, 0.05, 0.76
_OPENING_WORDS, _EARLY_WORDS, _CLOSING_WORDS, _SENTENCE_WORDS, _PASSAGE_WORDS = 10.0, 80.0, 2.0, 15.0, 200.0
# In nats. A cloze of 0 says only that none of some dozens of people guessed the word.
_UNGUESSED_SURPRISAL, _MOST_SURPRISAL, _SURPRISAL_WHEN_RARE, _SURPRISAL_PER_LOG_FREQUENCY = 4.6, 25, 4.3, 0.25


def as_weights(constants: Mapping[str, float]) -> NDArray[Any]:
    """In the form that `weigh` takes."""
    return np.array([tuple(constants[name] for name in _WEIGHTS.names or ())], _WEIGHTS)


@kernel
def describe(tokens: NDArray[Any], entries: NDArray[Any], lines_then_areas: NDArray[Any]) -> int:
    """Fill in what each word is, in its sentence and on its page. Returns the most letters that one has."""
    lines, areas, longest = lines_then_areas[: len(tokens)], lines_then_areas[len(tokens) :], 0
    stems, row = np.empty(2 * len(tokens) + 1, np.int64), -1
    stems[:] = -1
    for at in range(len(tokens)):
        token, entry = tokens[at], entries[at]
        opens_area = at == 0 or areas[at] != areas[at - 1]
        row += opens_area or lines[at] != lines[at - 1]
        token.word_index, token.line, token.area, token.row, token.share = at, lines[at], areas[at], row, 1.0
        token.letters, token.bare_letters, token.digits = entry.letters, entry.bare_letters, entry.digits
        token.ends_clause, token.ends_sentence = entry.ends_clause, entry.ends_sentence
        token.opens_sentence = opens_area or entries[at - 1].ends_sentence
        token.is_capitalised, token.is_joined = entry.is_capitalised, entry.is_joined
        token.words_left = len(tokens) - 1 - at
        token.is_name = entry.may_be_name and not token.opens_sentence

        slot = entry.stem % len(stems)
        while stems[slot] != -1 and stems[slot] != entry.stem:
            slot = (slot + 1) % len(stems)
        token.is_repeated, stems[slot] = stems[slot] != -1, entry.stem

        log_frequency = math.log(max(entry.per_million, _RAREST_PER_MILLION))
        token.log_frequency, token.rarity = max(log_frequency, 0.0), max(-log_frequency, 0.0)
        usual = 0.1 + _GUESSING_SLOPE * (token.log_frequency / math.log(10) - _GUESSING_KNEE_LOG10)
        # What is in no list cannot be guessed, unless it is a name or a number.
        if entry.per_million or entry.is_capitalised or entry.digits:
            token.usual_predictability = min(max(usual, _LEAST_PREDICTABLE), _MOST_PREDICTABLE)
        token.is_predicted = not math.isnan(entry.predictability)
        token.predictability = entry.predictability if token.is_predicted else token.usual_predictability
        longest = max(longest, entry.letters)
    return longest


@kernel
def place(tokens: NDArray[Any], entries: NDArray[Any], boxes_px: NDArray[Any]) -> bool:
    """Put described tokens in their boxes. Returns whether any may be read leftward."""
    first, may_go_left = 0, False
    while first < len(tokens):
        end, start_px, end_px, ink_px, gap_px, letters, spaces = first, np.inf, -np.inf, 0.0, np.inf, 0, 0
        while end < len(tokens) and tokens[end].row == tokens[first].row:
            token = tokens[end]
            token.direction, token.start_px, token.end_px = 1, boxes_px[end, 0], boxes_px[end, 2]
            token.y_px = (boxes_px[end, 1] + boxes_px[end, 3]) / 2
            token.height_px = boxes_px[end, 3] - boxes_px[end, 1]
            if end > first:  # a run of another script goes back
                before = tokens[end - 1]
                gap_px = min(gap_px, max(token.start_px - before.end_px, before.start_px - token.end_px))
            start_px, end_px = min(start_px, token.start_px), max(end_px, token.end_px)
            ink_px, letters = ink_px + token.end_px - token.start_px, letters + token.letters
            spaces += entries[end].is_spaced
            may_go_left |= entries[end].is_leftward
            end += 1
        may_go_left |= tokens[end - 1].start_px < tokens[first].start_px
        # The mean advance of a row's characters, spaces included, which suits any font.
        advance_px = max((ink_px + min(gap_px, ink_px / letters) * spaces) / (letters + spaces), 1.0)
        for at in range(first, end):
            token = tokens[at]
            token.row_start_px, token.row_end_px, token.advance_px = start_px, end_px, advance_px
        first = end
    return may_go_left


@kernel
def weigh(tokens: NDArray[Any], weights: NDArray[Any]) -> None:
    """Give placed tokens their `novelty`, `effort_ms`, `doubt`, `guessing` and `letter_px`."""
    weight = weights[0]
    for at in range(len(tokens)):
        token = tokens[at]
        token.letter_px = token.advance_px * weight.language_span
        novelty = token.rarity + weight.digit_novelty * token.digits + weight.name_novelty * token.is_name
        novelty += weight.joined_novelty * token.is_joined
        token.novelty = token.share * novelty * (weight.repeated_novelty if token.is_repeated else 1.0)
        # Having met a word on this page helps the more, the less common it is.
        priming = token.is_repeated * max(1 - token.log_frequency / _COMMON_LOG_FREQUENCY, 0.0)
        opening, early, closing = _place_in_text(token.word_index, token.words_left)
        is_punctuated = token.ends_clause or token.ends_sentence
        starts_line, ends_line = token.start_px == token.row_start_px, token.end_px == token.row_end_px
        token.guessing = weight.language_guessing
        if token.words_left:
            token.guessing *= weight.line_end_guessing if ends_line else 1.0
            token.guessing *= weight.punctuation_guessing if is_punctuated else 1.0
        extra_letters = token.bare_letters - _USUAL_LETTERS
        token.effort_ms = (
            token.novelty * (weight.novelty_ms + weight.long_novelty_ms * max(extra_letters, 0.0))
            + weight.opening_ms * opening
            + weight.closing_ms * closing
            + weight.lone_sentence_ms * math.exp(-(token.word_index + token.words_left) / _SENTENCE_WORDS)
            + weight.punctuation_ms * is_punctuated
            + weight.language_ms
            + (_context_ms(token, weight) * token.share if token.is_predicted else 0.0)
        )
        log_doubt = (
            weight.doubt_length_power * math.log(token.bare_letters / _USUAL_LETTERS)
            + weight.doubt_per_log_frequency * (_USUAL_LOG_FREQUENCY - token.log_frequency)
            + weight.repeated_doubt * priming
            + weight.early_doubt * early
            + weight.closing_doubt * closing
            + weight.sentence_start_doubt * token.opens_sentence
            + weight.line_start_doubt * starts_line
        )
        token.doubt = math.exp(log_doubt) * (token.share + weight.doubt_per_novelty * token.novelty)
        token.doubt *= weight.language_doubt


@inlined
def _place_in_text(words_before: int, words_left: int) -> tuple[float, float, float]:
    """How far a word is in the opening, in the early part, and in the close of its page, each from 0 to 1.

    People settle into a passage slowly, and linger at the end of a short one.
    """
    length = min((words_before + words_left) / _PASSAGE_WORDS, 1.0)
    return (
        length * math.exp(-words_before / _OPENING_WORDS),
        length * math.exp(-words_before / _EARLY_WORDS),
        (1 - length) * math.exp(-words_left / _CLOSING_WORDS),
    )


@inlined
def _context_ms(token: Any, weight: Any) -> float:
    """For being more surprising here than such a word usually is, and more again beyond what cloze norms can tell."""
    chance = token.predictability
    surprisal = min(-math.log(chance), _MOST_SURPRISAL) if chance else _UNGUESSED_SURPRISAL
    usual = _SURPRISAL_WHEN_RARE - _SURPRISAL_PER_LOG_FREQUENCY * token.log_frequency
    shock = max(surprisal - _UNGUESSED_SURPRISAL, 0.0)
    return weight.surprisal_ms * (surprisal - shock - usual) + weight.shock_ms * shock
