"""A page as a reader meets it: where each word lies, and how hard it is."""

import math
import re
import struct
import weakref
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.inputs import TableLike, as_file
from gazerig.core.page import Page
from gazerig.simulator.reader.norms import Norms, bare_form
from gazerig.text.languages import (
    check_language,
    frequency_per_million,
    guess_language,
    known_languages,
    language_of,
)

__all__ = ["TOKEN", "Lexicon", "guess_language"]  # the manual imports the last from here

TOKEN = np.dtype(
    [
        ("word_index", "i4"),
        ("line", "i4"),
        ("area", "i4"),
        ("row", "i4"),
        ("letters", "i4"),
        ("ends_clause", "?"),
        ("ends_sentence", "?"),
        ("is_capitalised", "?"),
        ("log_frequency", "f8"),
        ("predictability", "f8"),
        ("novelty", "f8"),
        ("doubt", "f8"),
        ("left_px", "f8"),
        ("right_px", "f8"),
        ("y_px", "f8"),
        ("height_px", "f8"),
        ("letter_px", "f8"),
        ("row_left_px", "f8"),
        ("row_right_px", "f8"),
    ],
    align=True,
)
"""What is identified at one go: a word, or a piece of a very long one. A row is one line of one area.

`log_frequency` stops at one per million, as in E-Z Reader. `novelty` is what makes a word harder still, in the
same unit: being rarer than that, a number or a name. `doubt` is how much it draws the eye back, 1 being usual.
"""

_ENTRY = np.dtype(
    [
        *(("letters", "i4"), ("bare_letters", "i4"), ("digits", "i4"), ("per_million", "f8")),
        *((flag, "?") for flag in ("ends_clause", "ends_sentence", "is_capitalised")),
    ]
)
_pack_entry = struct.Struct("=iiid???").pack

_LONGEST_WORD_LETTERS, _PIECE_LETTERS, _MOST_DIGITS = 20, 10, 8
_CLOSERS = "\"')]}»”’"
_ABBREVIATION = re.compile(r"\W*([A-Z]|Mrs?|Ms|Dr|St|Jr|Prof|vs|(\w\.)+[^\W\d])\.")
_RAREST_PER_MILLION, _PUNCTUATION_PER_MILLION = 0.01, 50_000.0
_CAPITALISES_NOUNS = {"de", "lb"}

# Fitted to ZuCo (Hollenstein et al. 2018).
_DIGIT_NOVELTY, _NAME_NOVELTY, _REPEATED_NOVELTY_SHARE = 1.2, 0.8, 0.7
_DOUBT_LENGTH_POWER, _DOUBT_PER_LOG_FREQUENCY, _DOUBT_PER_NOVELTY = 0.85, 0.15, 0.2
_LINE_START_DOUBT, _LINE_END_DOUBT = 0.5, 2.0
_GUESSING_SLOPE, _GUESSING_KNEE_LOG10, _MOST_PREDICTABLE = 0.21, 2.2, 0.76
_USUAL_LETTERS, _USUAL_LOG_FREQUENCY = 5.0, 6.0

_tokens_by_page_id: dict[int, dict[tuple[str, Norms | None], NDArray[Any]]] = {}


class Lexicon:
    """What a reader knows of words.

    Parameters
    ----------
    language : str
        Such as "en" or "pt-BR". Frequencies come from wordfreq, and predictability is estimated from them.
    norms : path or DataFrame, optional
        A table with `word`, and `frequency_per_million` or `predictability` or both, whose values go first.
        Rows in reading order give predictability in context. With frequencies, wordfreq need not know the
        language.

    Raises
    ------
    InputError
        If the language cannot be read, or the norms cannot be used.
    """

    def __init__(self, language: str = "en", norms: TableLike | None = None) -> None:
        self._norms = None if norms is None else Norms(as_file(norms, "norms"))
        check_language(language, has_frequencies=bool(self._norms and self._norms.frequencies))
        self.language = language_of(language)

    def tokens_of(self, page: Page) -> NDArray[Any]:
        """The page's `TOKEN` records in reading order. They are shared between readers: do not change them."""
        # By identity, since hashing a page takes about as long as reading it.
        if id(page) not in _tokens_by_page_id:
            _tokens_by_page_id[id(page)] = {}
            weakref.finalize(page, _tokens_by_page_id.pop, id(page), None)
        versions, key = _tokens_by_page_id[id(page)], (self.language, self._norms)
        if key not in versions:
            versions[key] = self._tokenise(page) if page.words else np.zeros(0, TOKEN)
        return versions[key]

    def _tokenise(self, page: Page) -> NDArray[Any]:
        texts, _, lines, areas = zip(*page.words, strict=True)
        forms, packed = zip(*(_look_up(text, self.language) for text in texts), strict=True)
        entries = np.frombuffer(bytearray().join(packed), _ENTRY)
        tokens = np.zeros(len(texts), TOKEN)
        tokens["word_index"], tokens["line"], tokens["area"] = np.arange(len(texts)), lines, areas
        for name in ("letters", "ends_clause", "ends_sentence", "is_capitalised"):
            tokens[name] = entries[name]
        _place(tokens, page.word_boxes_px)
        self._weigh(tokens, entries, forms)
        return _in_pieces(tokens) if tokens["letters"].max() > _LONGEST_WORD_LETTERS else tokens

    def _weigh(self, tokens: NDArray[Any], entries: NDArray[Any], forms: tuple[str, ...]) -> None:
        per_million = entries["per_million"]
        if self._norms:
            per_million = np.array(list(map(self._norms.frequencies.get, forms, per_million)))
        unbounded = np.log(np.maximum(per_million, _RAREST_PER_MILLION))
        tokens["log_frequency"] = log_frequency = np.maximum(unbounded, 0)

        opens = np.ones(len(tokens), bool)
        opens[1:] = tokens["ends_sentence"][:-1] | (tokens["area"][1:] != tokens["area"][:-1])
        is_name = (
            entries["is_capitalised"]
            & ~opens
            & (entries["bare_letters"] > 1)
            & (self.language not in _CAPITALISES_NOUNS)
        )
        novelty = log_frequency - unbounded + _DIGIT_NOVELTY * entries["digits"] + _NAME_NOVELTY * is_name
        first_places: dict[str, int] = {}
        is_repeated = tokens["word_index"] > list(map(first_places.setdefault, forms, range(len(forms))))
        tokens["novelty"] = np.where(is_repeated, _REPEATED_NOVELTY_SHARE * novelty, novelty)
        tokens["doubt"] = (
            (entries["bare_letters"] / _USUAL_LETTERS) ** _DOUBT_LENGTH_POWER
            * np.exp(_DOUBT_PER_LOG_FREQUENCY * (_USUAL_LOG_FREQUENCY - log_frequency))
            * (1 + _DOUBT_PER_NOVELTY * tokens["novelty"])
        )
        # A line's first word has had a long look, and its last one a hasty look or none.
        tokens["doubt"][tokens["left_px"] == tokens["row_left_px"]] *= _LINE_START_DOUBT
        tokens["doubt"][tokens["right_px"] == tokens["row_right_px"]] *= _LINE_END_DOUBT

        tokens["predictability"] = _usual_predictability(log_frequency)
        if self._norms:
            for at, predictability in self._norms.predictabilities(forms, opens.tolist()):
                tokens["predictability"][at] = predictability


def _usual_predictability(log_frequency: NDArray[np.float64]) -> NDArray[np.float64]:
    """In want of cloze norms: 0.1 at the knee, and rising with each tenfold step in frequency."""
    line = 0.1 + _GUESSING_SLOPE * (log_frequency / math.log(10) - _GUESSING_KNEE_LOG10)
    return np.minimum(np.maximum(line, 0.05), _MOST_PREDICTABLE)


@lru_cache(maxsize=200_000)
def _look_up(text: str, language: str) -> tuple[str, bytes]:
    """A word's bare form and its `_ENTRY`, packed so that a page's can be joined at once."""
    form, ending = bare_form(text), text.rstrip(_CLOSERS)
    if not form:
        per_million = _PUNCTUATION_PER_MILLION
    else:
        per_million = frequency_per_million(form, language) if language in known_languages() else 1.0
    return form, _pack_entry(
        max(len(text), 1),
        min(max(len(form), 1), _LONGEST_WORD_LETTERS),
        min(sum(map(str.isdigit, form)), _MOST_DIGITS),
        per_million,
        ending.endswith((",", ";", ":")),
        ending.endswith((".", "!", "?", "…", "।")) and not _ABBREVIATION.fullmatch(ending),
        next(filter(str.isalnum, text), "").isupper(),
    )


def _place(tokens: NDArray[Any], boxes_px: NDArray[np.float64]) -> None:
    left, top, right, bottom = boxes_px.T
    tokens["left_px"], tokens["right_px"] = left, right
    tokens["y_px"], tokens["height_px"] = (top + bottom) / 2, bottom - top

    is_edge = np.ones(len(tokens) + 1, bool)
    is_edge[1:-1] = (tokens["line"][1:] != tokens["line"][:-1]) | (tokens["area"][1:] != tokens["area"][:-1])
    edges = is_edge.nonzero()[0]
    firsts, ends = edges[:-1], edges[1:]
    tokens["row"] = row = is_edge[:-1].cumsum() - 1
    tokens["row_left_px"], tokens["row_right_px"] = left[firsts][row], right[ends - 1][row]

    # The mean advance of a row's characters, spaces included, which suits any font.
    ink_px, letters = np.add.reduceat(right - left, firsts), np.add.reduceat(tokens["letters"], firsts)
    gaps_px = np.where(is_edge[1:], np.inf, np.append(left[1:], 0) - right)
    space_px, words = np.minimum(np.minimum.reduceat(gaps_px, firsts), ink_px / letters), ends - firsts
    tokens["letter_px"] = np.maximum((ink_px + space_px * words) / (letters + words), 1.0)[row]


def _in_pieces(words: NDArray[Any]) -> NDArray[Any]:
    counts = np.where(words["letters"] > _LONGEST_WORD_LETTERS, -(-words["letters"] // _PIECE_LETTERS), 1)
    tokens, pieces = words.repeat(counts), counts.repeat(counts)
    piece = np.arange(len(tokens)) - (counts.cumsum() - counts).repeat(counts)
    width_px = (tokens["right_px"] - tokens["left_px"]) / pieces
    tokens["left_px"] += piece * width_px
    tokens["right_px"] = tokens["left_px"] + width_px
    tokens["letters"] //= pieces
    tokens["doubt"] /= pieces
    tokens["novelty"] /= pieces
    tokens["is_capitalised"] &= piece == 0
    for ending in ("ends_clause", "ends_sentence"):
        tokens[ending] &= piece == pieces - 1
    return tokens
