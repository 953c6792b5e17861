"""A page as a reader meets it: where each word lies, and how hard it is."""

import math
import weakref
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.core.page import Page, Word

TOKEN = np.dtype(
    [
        ("word_index", "i4"),
        ("line", "i4"),
        ("area", "i4"),
        ("row", "i4"),
        ("letters", "i4"),
        ("ends_clause", "?"),
        ("ends_sentence", "?"),
        ("log_frequency", "f8"),
        ("predictability", "f8"),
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
"""What is identified at one go: a word, or a piece of a very long one. A row is one line of one area."""

_LONGEST_WORD_LETTERS = 20
_PIECE_LETTERS = 10
_CLOSERS = "\"')]}»”’"
# Written from right to left, or in need of a word segmenter.
_UNREADABLE = {"ar", "fa", "he", "ur", "ja", "ko", "zh"}
_WORDFREQ_NAMES = {"no": "nb", "bs": "sh", "hr": "sh", "sr": "sh", "tl": "fil"}

_tokens_by_page_id: dict[int, NDArray[Any]] = {}


class _Entry(NamedTuple):
    ends_clause: bool
    ends_sentence: bool
    log_frequency: float
    predictability: float


def check_language(code: str) -> None:
    """Raise `InputError` unless the simulated reader knows this language, such as "en" or "pt-BR"."""
    _wordfreq_language(code)


class Lexicon:
    """What a reader knows of words."""

    def __init__(self, language: str = "en") -> None:
        self.language = language

    def tokens_of(self, page: Page) -> NDArray[Any]:
        return tokens_of(page)


def tokens_of(page: Page) -> NDArray[Any]:
    """The page's `TOKEN` records in reading order. They are shared between readers: do not change them."""
    # By identity, since hashing a page takes about as long as reading it.
    if id(page) not in _tokens_by_page_id:
        _tokens_by_page_id[id(page)] = np.array(list(_tokenise(page)), TOKEN)
        weakref.finalize(page, _tokens_by_page_id.pop, id(page), None)
    return _tokens_by_page_id[id(page)]


@cache
def _wordfreq_language(code: str) -> str:
    import wordfreq

    known = sorted(wordfreq.available_languages().keys() - _UNREADABLE)
    language = code.lower().replace("_", "-").partition("-")[0]
    language = _WORDFREQ_NAMES.get(language, language)
    if language not in known:
        raise InputError(
            f"The simulated reader cannot read the language {code!r}. It needs word frequencies, and text "
            f"that runs from left to right with spaces. Use one of: {', '.join(known)}."
        )
    return language


@lru_cache(maxsize=200_000)
def _look_up(text: str, language: str) -> _Entry:
    from wordfreq import word_frequency

    per_million = max(1.0, 1e6 * word_frequency(text, _wordfreq_language(language)))
    # In want of cloze norms, a line through the class means of Schilling et al. (1998).
    predictability = min(max(0.1 + 0.22 * (math.log10(per_million) - 2.3), 0.05), 0.65)
    bare = text.rstrip(_CLOSERS)
    return _Entry(
        ends_clause=bare.endswith((",", ";", ":")),
        ends_sentence=bare.endswith((".", "!", "?", "…", "।")),
        log_frequency=math.log(per_million),
        predictability=predictability,
    )


def _letter_px(words: Sequence[Word]) -> float:
    """The mean advance of a character, spaces included, which suits any font."""
    letters = sum(len(word.text) for word in words)
    ink_px = sum(word.box.right_px - word.box.left_px for word in words)
    gaps_px = [after.box.left_px - before.box.right_px for before, after in pairwise(words)]
    space_px = min([ink_px / max(letters, 1), *gaps_px])
    return max((ink_px + space_px * len(words)) / (letters + len(words)), 1.0)


def _tokenise(page: Page) -> Iterator[tuple[Any, ...]]:
    word_index = 0
    for row, ((line, area), group) in enumerate(groupby(page.words, lambda word: (word.line, word.area))):
        words = list(group)
        of_row = (_letter_px(words), words[0].box.left_px, words[-1].box.right_px)
        for text, (left, top, right, bottom), _, _ in words:
            entry = _look_up(text, page.language)
            pieces = 1 if len(text) <= _LONGEST_WORD_LETTERS else math.ceil(len(text) / _PIECE_LETTERS)
            letters, width = max(len(text) // pieces, 1), (right - left) / pieces
            for piece in range(pieces):
                known = entry if piece == pieces - 1 else _Entry(False, False, *entry[2:])
                place = (left + piece * width, left + (piece + 1) * width, (top + bottom) / 2, bottom - top)
                yield (word_index, line, area, row, letters, *known, *place, *of_row)
            word_index += 1
