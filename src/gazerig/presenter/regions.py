"""Finds a stimulus's regions of interest among its words."""

import re
import unicodedata
from collections.abc import Sequence

from gazerig.core.errors import InputError

Region = tuple[str, int, int]
"""Its name, and the `word_index` of its first and last word."""

_OCCURRENCE = re.compile(r"(.*?)(?:\s*#(\d{1,6}))?", re.DOTALL)


def find_region(name: str, phrase: str, words: Sequence[str]) -> Region:
    """`phrase` is whole words of the text, whatever their case and punctuation. "the #2" is the second "the"."""
    match = _OCCURRENCE.fullmatch(phrase.strip())
    assert match
    wanted, plain = list(map(_plain, match[1].split())), list(map(_plain, words))
    starts = [start for start in range(len(plain)) if wanted and plain[start : start + len(wanted)] == wanted]
    number, text = int(match[2] or 1), " ".join(words)[:60]
    if not 1 <= number <= len(starts):
        raise InputError(
            f"The region {name} is {phrase!r}, which is not in {text!r}. Give whole words of the text."
        )
    if len(starts) > 1 and not match[2]:
        raise InputError(
            f"The region {name} is {phrase!r}, which comes {len(starts)} times in {text!r}. "
            f"Say which, as in '{phrase} #2'."
        )
    return name, starts[number - 1], starts[number - 1] + len(wanted) - 1


def _plain(word: str) -> str:
    return re.sub(r"^\W+|\W+$", "", unicodedata.normalize("NFC", word).replace("’", "'")).casefold() or word
