"""From text to words, stems and counts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import Stemmer
import tomli
from numpy.typing import NDArray
from scipy.sparse import csr_array

STOP_WORDS_FILE = Path(__file__).with_name("stop_words.toml")
_SNOWBALL_NAMES = {"nb": "no", "sh": "sr"}
_TEXTS_AT_ONCE = 1000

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
    piece_counts, pieces = _count_pieces(iter(texts), progress)
    lists = list(map(words_in, pieces))
    column_of: dict[str, int] = defaultdict(count().__next__)
    columns = np.fromiter(map(column_of.__getitem__, chain.from_iterable(lists)), np.int32)
    return piece_counts @ _tally(columns, map(len, lists), len(column_of)), list(column_of)


def _count_pieces(texts: Iterator[str], progress: Callable[[int], None]) -> tuple[csr_array, list[str]]:
    import polars as pl

    kind = pl.Categorical(pl.Categories.random())  # its own, since the shared categories only ever grow
    pieces = pl.Series(dtype=kind)
    lengths: list[int] = []
    while batch := [text.encode(errors="replace") for text in islice(texts, _TEXTS_AT_ONCE)]:
        lists = pl.Series(batch).cast(pl.String).str.split(" ")
        pieces.append(lists.explode().cast(kind))
        lengths += lists.list.len().to_list()
        progress(len(lengths))
    # Polars does not promise to number categories in the same order each time.
    distinct = pieces.unique(maintain_order=True)
    codes = distinct.to_physical().to_numpy()
    column_of = np.zeros(codes.max(initial=0) + 1, np.int32)
    column_of[codes] = np.arange(len(codes))
    return _tally(column_of[pieces.to_physical().to_numpy()], lengths, len(codes)), distinct.to_list()


def _tally(columns: NDArray[np.int32], row_lengths: Iterable[int], width: int) -> csr_array:
    """A 1 for each of the columns, row after row. A product with it adds up the repeats."""
    starts = np.cumsum([0, *row_lengths], dtype=np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, width))


@cache
def _stop_words(language: str) -> frozenset[str]:
    lists = tomli.loads(STOP_WORDS_FILE.read_text(encoding="utf-8"))
    return frozenset(lists[language].split(",") if language in lists else ())
