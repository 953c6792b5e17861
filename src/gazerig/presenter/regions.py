"""Finds a stimulus's regions of interest among its words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate

import regex  # type: ignore[import-untyped]

from gazerig.core.errors import InputError
from gazerig.presenter.setter import UNSEEN, SetWord
from gazerig.presenter.settings import Style
from gazerig.text.breaking import CUT, JOIN, is_unspaced
from gazerig.text.markup import TAG

Region = tuple[str, int, int]
"""Its name, and the `word_index` of its first and last word."""

_TARGET = "target"
_OCCURRENCE = re.compile(r"(.*?)(?:\s*#(\d{1,6}))?", re.DOTALL)
_OUTER_SIGNS = regex.compile(r"^[^\p{L}\p{N}\p{M}_]+|[^\p{L}\p{N}\p{M}_]+$")


def find_region(name: str, phrase: str, words: Sequence[str], style: Style | None = None) -> Region:
    """`phrase` is whole words of the text, whatever their case and punctuation. "the #2" is the second "the"."""
    letters, stated = _parsed(phrase, style)
    wanted, plain = list(map(_plain, letters.split())), list(map(_plain, words))
    found: list[tuple[int, int] | None] = [
        (start, start + len(wanted) - 1)
        for start in range(len(plain))
        if wanted and plain[start : start + len(wanted)] == wanted
    ]
    is_guessed = is_unspaced(letters) and any(
        isinstance(word, SetWord) and word.manner.uses_dictionary for word in words
    )
    if is_guessed:  # the writer cannot know the dictionary's words, so every occurrence counts
        found = _by_letters(letters, words)
    elif not found and any(isinstance(word, SetWord) for word in words):
        found = list(filter(None, _by_letters(letters, words)))
    number, text = stated or 1, " ".join(words)[:60]
    if len(found) > 1 and stated is None:
        raise InputError(
            f"The region {name} is {phrase!r}, which comes {len(found)} times in {text!r}. "
            f"Say which, as in '{phrase} #2'."
        )
    if stated == 0 or number > len(found) or not (span := found[number - 1]):
        raise InputError(
            f"The region {name} is {phrase!r}, which is not in {text!r}. Give whole words of the text."
        )
    return name, *span


def with_region_edges(texts: Sequence[str], regions: Sequence[tuple[str, str]], style: Style) -> list[str]:
    """The texts of a stimulus in reading order, marked so that no word of an unspaced script crosses a region's edge.

    The target becomes one word, unless another region has an edge in it.
    """
    if not any(is_unspaced(phrase) for _, phrase in regions):
        return list(texts)
    text = unicodedata.normalize("NFC", "\0".join(texts))
    skipped = [
        r"\s",
        UNSEEN.pattern,
        regex.escape(style.word_separator or " "),
        *[TAG.pattern] * style.markup,
    ]
    hidden = {place for found in regex.finditer("|".join(skipped), text) for place in range(*found.span())}
    places = [place for place in range(len(text)) if place not in hidden and text[place] != "\0"]
    marks: dict[int, str] = {}
    for name, phrase in regions:
        letters, number = _parsed(phrase, style)
        found = _occurrences(letters, "".join(text[place] for place in places))
        if is_unspaced(letters) and 0 < (number or 1) <= len(found):
            start, end = found[(number or 1) - 1]
            joins = dict.fromkeys(places[start + 1 : end] * (name == _TARGET), JOIN)
            marks = joins | marks | {places[start]: CUT, places[end - 1] + 1: CUT}
    return "".join(marks.get(place, "") + character for place, character in enumerate(text)).split("\0")


def _parsed(phrase: str, style: Style | None) -> tuple[str, int | None]:
    match = _OCCURRENCE.fullmatch((style.plain(phrase) if style else phrase).strip())
    assert match
    return match[1], int(match[2]) if match[2] else None


def _occurrences(phrase: str, letters: str) -> list[tuple[int, int]]:
    """`letters` has no spaces. A phrase does not end before its last letter's vowel sign or accent."""
    wanted = _OUTER_SIGNS.sub("", UNSEEN.sub("", unicodedata.normalize("NFC", "".join(phrase.split()))))
    matches = regex.finditer(
        rf"{regex.escape(wanted)}(?!\p{{M}})", letters, regex.IGNORECASE, overlapped=True
    )
    return [match.span() for match in matches] if wanted else []


def _by_letters(phrase: str, words: Sequence[str]) -> list[tuple[int, int] | None]:
    """The first and last word of each occurrence, however words part it. None for one that cuts a word."""
    firsts, lasts = {}, {}
    for index, (word, start) in enumerate(zip(words, accumulate(map(len, words), initial=0), strict=False)):
        if core := _OUTER_SIGNS.sub("", word):
            firsts[start + word.index(core)] = lasts[start + word.index(core) + len(core)] = index
    return [
        (firsts[start], lasts[end]) if start in firsts and end in lasts else None
        for start, end in _occurrences(phrase, "".join(words))
    ]


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFC", word).replace("’", "'")
    return _OUTER_SIGNS.sub("", letters).casefold() or word
