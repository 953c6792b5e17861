"""A user's own word frequencies and predictabilities."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import TypeVar

from gazerig.core.errors import InputError
from gazerig.core.inputs import File

_CONTEXT_WORDS = 6
_HIGHEST = {"frequency_per_million": 1e6, "predictability": 1.0}
_LETTERS = re.compile(r"[^\W_](.*[^\W_])?", re.DOTALL)

Key = TypeVar("Key")


def bare_form(text: str) -> str:
    """A word without its case and the punctuation around it. Empty if it is all punctuation."""
    text = unicodedata.normalize("NFC", text)
    if not (found := _LETTERS.search(text)):
        return ""
    end = found.end()
    while end < len(text) and unicodedata.category(text[end]).startswith("M"):  # a final vowel sign
        end += 1
    return text[found.start() : end].replace("İ", "i").lower().replace("’", "'")


class Norms:
    """A table with `word`, and `frequency_per_million` or `predictability` (0 to 1) or both.

    Raises
    ------
    InputError
        If the columns are missing, or a value is not a number in its range.
    """

    def __init__(self, path: File) -> None:
        words, frequencies, chances = _read(path)
        self.frequencies = _means(zip(words, frequencies, strict=True))
        # Running text repeats its words. A list that does not gives one value for any context.
        self._shortest_context = int(len(set(words)) < len(words))
        self._in_context = _means(
            (phrase, chance)
            for at, chance in enumerate(chances)
            if chance is not None
            for phrase in self._phrases(words, at)
        )
        self._as_opening = _means((tuple(words[at : at + 2]), chance) for at, chance in enumerate(chances))

    def predictabilities(self, words: Sequence[str], opens: Sequence[bool]) -> Iterator[tuple[int, float]]:
        """The places in `words` (bare forms) that the table covers, with their values.

        The rows that share the most preceding words count. A word that `opens` a sentence may have had
        others before it in the table, and is then known by the word after it.
        """
        for at in range(len(words)):
            phrase = next((phrase for phrase in self._phrases(words, at) if phrase in self._in_context), None)
            if phrase:
                yield at, self._in_context[phrase]
            elif opens[at] and (opening := tuple(words[at : at + 2])) in self._as_opening:
                yield at, self._as_opening[opening]

    def _phrases(self, words: Sequence[str], at: int) -> Iterator[tuple[str, ...]]:
        """Those that end at `at`, longest first."""
        for first in range(max(at - _CONTEXT_WORDS, 0), at + 1 - self._shortest_context):
            yield tuple(words[first : at + 1])


def _read(path: File) -> tuple[list[str], Sequence[float | None], Sequence[float | None]]:
    from gazerig.storage.delimited import read_table

    table = read_table(path, ["word"], list(_HIGHEST))
    given = [name for name in _HIGHEST if name in table]
    if not given:
        raise InputError(f"{path} has no norms. Add a column {' or '.join(_HIGHEST)} beside word.")
    numbers = table.numbers(given).fill_nan(None)
    if not any(column.count() for column in numbers):
        raise InputError(f"{path} has no norms. Fill in {' or '.join(given)}.")
    for column in numbers:
        if len(outside := (~column.is_between(0, _HIGHEST[column.name])).arg_true()):
            raise InputError(
                f"{table.where(outside[0])}: {column.name} is {column[outside[0]]:g}, "
                f"but must be from 0 to {_HIGHEST[column.name]:,.0f}."
            )
    words = [bare_form(word or "") for word in table.cells["word"]]
    frequencies, chances = (
        numbers[name].to_list() if name in given else [None] * len(words) for name in _HIGHEST
    )
    return words, frequencies, chances


def _means(pairs: Iterable[tuple[Key, float | None]]) -> dict[Key, float]:
    values = defaultdict(list)
    for key, value in pairs:
        if value is not None:
            values[key].append(value)
    return {key: fmean(group) for key, group in values.items()}
