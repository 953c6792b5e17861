"""A corpus as stems: TF-IDF vectors for inferred queries, and BM25 for typed ones."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from gazerig.core.document import Document

K1, B = 1.2, 0.75
NO_TERM = -1
_WORD = re.compile(r"[^\W_]{2,}")
_STOP_LISTS = {
    **{"en": "EN_PLUS", "de": "GERMAN", "nl": "DUTCH", "fr": "FRENCH", "es": "SPANISH", "it": "ITALIAN"},
    **{"pt": "PORTUGUESE", "ru": "RUSSIAN", "sv": "SWEDISH", "nb": "NORWEGIAN", "tr": "TURKISH", "da": "DANISH"},
}

Ints = NDArray[np.int64]


class Hits(NamedTuple):
    """Best first."""

    rows: Ints
    scores: NDArray[Any]


def best(scores: NDArray[Any], limit: int) -> Hits:
    """The highest positive scores. Of equal ones, the earlier row comes first."""
    rows = np.flatnonzero(scores > 0)
    if 0 < limit < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
    rows = rows[np.argsort(-scores[rows], kind="stable")][:limit]
    return Hits(rows, scores[rows])


def unit_rows(vectors: csr_array) -> csr_array:
    lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
    return csr_array(vectors.multiply(1 / np.where(lengths > 0, lengths, 1)[:, None]))


def _stems(words: Sequence[str], language: str) -> list[str]:
    """A stop word gives ""."""
    import Stemmer
    from bm25s import stopwords

    stop = set(getattr(stopwords, f"STOPWORDS_{_STOP_LISTS.get(language)}", ()))
    try:
        stems = Stemmer.Stemmer(language).stemWords(words)
    except KeyError:  # a language that Snowball lacks
        stems = words
    return ["" if word in stop else stem for word, stem in zip(words, stems, strict=True)]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@dataclass(frozen=True, eq=False)
class Index:
    """Rows are documents, and columns are terms: Snowball stems, less stop words. Titles count as text.

    Attributes
    ----------
    counts : sparse array, shape (documents, terms)
    bm25 : sparse array, shape (documents, terms)
        What each term of a query adds to each document's score.
    spellings : list of str
        Each term's commonest form.
    """

    documents: Sequence[Document]
    language: str
    terms: dict[str, int]
    spellings: list[str]
    counts: csr_array
    bm25: csc_array

    @classmethod
    def build(cls, documents: Sequence[Document], language: str = "en") -> "Index":
        import bm25s

        texts = [_words(f"{document.title} {document.text}") for document in documents]
        words = [word for word, _ in Counter(chain.from_iterable(texts)).most_common()]
        spelling_of: dict[str, str] = {}
        stem_of = dict(zip(words, _stems(words, language), strict=True))
        for word, stem in stem_of.items():
            spelling_of.setdefault(stem, word)
        spelling_of.pop("", None)
        terms = {stem: column for column, stem in enumerate(spelling_of)}
        columns = [[terms[stem] for word in text if (stem := stem_of[word])] for text in texts]
        shape = (len(documents), len(terms))
        scorer = bm25s.BM25(k1=K1, b=B, method="lucene", csc_backend="scipy")
        made = scorer.build_index_from_ids(list(terms.values()), columns, show_progress=False)
        # Lucene leaves out the constant factor.
        bm25 = csc_array((made["data"] * (K1 + 1), made["indices"], made["indptr"]), shape)
        return cls(documents, language, terms, list(spelling_of.values()), _counted(columns, len(terms)), bm25)

    @cached_property
    def idf(self) -> NDArray[np.float64]:
        """The log of the number of documents over the number that hold each term."""
        return np.log(len(self.documents) / np.diff(self.bm25.indptr))

    @cached_property
    def vectors(self) -> csr_array:
        """Each document's TF-IDF, at unit length."""
        return self._weighted(self.counts)

    @cached_property
    def centre(self) -> NDArray[np.float64]:
        """The mean of `vectors`."""
        return self.vectors.mean(axis=0, dtype=np.float64)

    def vectors_of(self, documents: Iterable[Document]) -> csr_array:
        """As `vectors`, for documents from elsewhere. Words that the index lacks are ignored."""
        texts = [_words(f"{document.title} {document.text}") for document in documents]
        words = list(set(chain.from_iterable(texts)))
        column_of = dict(zip(words, self._columns(words), strict=True))
        columns = [[column for word in text if (column := column_of[word]) != NO_TERM] for text in texts]
        return self._weighted(_counted(columns, len(self.terms)))

    def columns_of(self, words: Sequence[str]) -> Ints:
        """The term of each word as it is displayed, or `NO_TERM`. Of "well-known", it is the longer part's."""
        return np.array(self._columns([max(_words(word), key=len, default="") for word in words]), np.int64)

    def columns_in(self, text: str) -> Ints:
        """The terms of a text, in order."""
        return np.array([column for column in self._columns(_words(text)) if column != NO_TERM], np.int64)

    def spelling(self, column: int) -> str:
        return self.spellings[column]

    def search(self, text: str, limit: int = 10) -> Hits:
        """The best documents by BM25 that hold any of the text's terms."""
        return best(self.bm25[:, self.columns_in(text)].sum(axis=1), limit)

    def similarity(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Every document's vector times `weights`. It is quick when few of them are other than 0."""
        columns = np.flatnonzero(weights)
        return self._by_term[:, columns] @ weights[columns].astype(np.float32)

    @cached_property
    def _by_term(self) -> csc_array:
        return self.vectors.tocsc()

    def _columns(self, words: Sequence[str]) -> list[int]:
        return [self.terms.get(stem, NO_TERM) for stem in _stems(words, self.language)]

    def _weighted(self, counts: csr_array) -> csr_array:
        return unit_rows(csr_array(counts.multiply(self.idf))).astype(np.float32)


def _counted(columns: Sequence[Sequence[int]], term_count: int) -> csr_array:
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    flat = np.fromiter(chain.from_iterable(columns), np.int32, starts[-1])
    counts = csr_array((np.ones(len(flat), np.float32), flat, starts), (len(columns), term_count))
    counts.sum_duplicates()
    return counts
