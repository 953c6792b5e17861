"""From text to words, stems and counts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, count, islice

import numpy as np
import Stemmer
from scipy.sparse import csr_array

_STOP_LISTS = {
    "da": "DANISH",
    "de": "GERMAN",
    "en": "EN_PLUS",
    "es": "SPANISH",
    "fr": "FRENCH",
    "it": "ITALIAN",
    "ko": "KOREAN",
    "nb": "NORWEGIAN",
    "nl": "DUTCH",
    "pt": "PORTUGUESE",
    "ru": "RUSSIAN",
    "sv": "SWEDISH",
    "tr": "TURKISH",
}
_SNOWBALL_NAMES = {"nb": "no", "sh": "sr"}
_TEXTS_AT_ONCE = 500

_IDEOGRAPHS = "\u3041-\u30fa\u3400-\u9fff"  # with kana; written without spaces, so each counts as a word
_LETTER = rf"[^\W_{_IDEOGRAPHS}]"
# Accents and the vowel signs of Indian scripts, which are no letters to `re`.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark)[0] == "M")
_WORD = re.compile(rf"{_LETTER}(?:{_LETTER}|[{_MARKS}])+|[{_IDEOGRAPHS}]")
_ASCII_WORD = re.compile(r"[a-z0-9]{2,}")


def words_in(text: str) -> list[str]:
    """Runs of two or more letters or digits, in lower case. Ligatures and soft hyphens make no difference."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = unicodedata.normalize("NFKC", text.replace("™", " ")).replace("\N{SOFT HYPHEN}", "")
    return _WORD.findall(plain.replace("İ", "i").lower())


def stems_of(words: Sequence[str], language: str) -> list[str]:
    """A stop word gives "". In a language that Snowball lacks, each word is its own stem."""
    try:
        stems = Stemmer.Stemmer(_SNOWBALL_NAMES.get(language, language), 0).stemWords(words)
    except KeyError:
        stems = words
    stop = _stop_words(language)
    return ["" if word in stop else stem for word, stem in zip(words, stems, strict=True)]


def count_words(texts: Iterable[str], progress: Callable[[int], None]) -> tuple[csr_array, list[str]]:
    """How often each text has each word, (texts, words), and the words in the order of their first use.

    Splitting at spaces is far quicker than `words_in`, which therefore sees each distinct piece only once.
    `progress` is told how many texts are done.
    """
    piece_counts, pieces = _tally(map(str.split, texts), progress)
    word_counts, words = _tally(map(words_in, pieces), lambda done: None)
    return piece_counts @ word_counts, words


def _tally(lists: Iterable[list[str]], progress: Callable[[int], None]) -> tuple[csr_array, list[str]]:
    """A row for each list and a column for each distinct item. Repeats are left as entries to be summed."""
    column_of: dict[str, int] = defaultdict(count().__next__)
    lengths, parts = [0], [np.empty(0, np.int32)]

    def measured(items: list[str]) -> list[str]:
        lengths.append(len(items))
        return items

    rest = map(measured, lists)
    for first in rest:
        items = chain(first, chain.from_iterable(islice(rest, _TEXTS_AT_ONCE - 1)))
        parts.append(np.fromiter(map(column_of.__getitem__, items), np.int32))
        progress(len(lengths) - 1)
    columns = np.concatenate(parts)
    entries = (np.ones(len(columns), np.float32), columns, np.cumsum(lengths, dtype=np.int32))
    return csr_array(entries, (len(lengths) - 1, len(column_of))), list(column_of)


@cache
def _stop_words(language: str) -> frozenset[str]:
    from bm25s import stopwords

    return frozenset(getattr(stopwords, f"STOPWORDS_{_STOP_LISTS.get(language)}", ()))
