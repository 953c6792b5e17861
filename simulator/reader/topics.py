"""What a reader knows of a corpus's topics: which words belong to them, and how much."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import regex  # type: ignore[import-untyped]
from numpy.typing import NDArray

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.text.affixes import STEMMERS
from gazerig.text.breaking import dictionary_words, is_unspaced
from gazerig.text.languages import language_of

SEPARATOR = " | "
"""Between the topics of one interest."""
LEAST_DOCUMENTS = 3
_AMPLE_DOCUMENTS = 8

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+|[\p{Han}\p{Hangul}]")
_SMOOTHING_DOCUMENTS = 2.0
_FULLY_TOPICAL_RATIO = 20.0
_TASTE_GROUPS, _TOPICS_PER_GROUP, _SHARED_CHANCE = 2, 4, 0.8


@dataclass(frozen=True, eq=False)
class Interest:
    """`weights` run from 0 to 1. `usual` and `relevant` are the mean weight of a word off and on the topic."""

    name: str
    weights: dict[str, float]
    usual: float
    relevant: float
    stem: Callable[[str], str]

    def weights_of(self, words: Sequence[str]) -> NDArray[np.float64]:
        return np.array([self.weights.get(self.stem(word), 0.0) for word in words])

    def evidence(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Scaled so that a word of a relevant text gives +1 on average, and one of any other text -1."""
        return (2 * weights - self.usual - self.relevant) / max(self.relevant - self.usual, 0.01)


def _words_of(text: str) -> list[str]:
    return dictionary_words(text) if is_unspaced(text) else text.split()


class _TermCounts(NamedTuple):
    """`counts` and `presence` are sparse, with a row for each document and a column for each of `terms`."""

    terms: dict[str, int]
    counts: Any
    presence: Any
    lengths: NDArray[np.int64]
    share_of_documents: NDArray[np.float64]


class Topics:
    """The topics' vocabulary is learnt from the whole corpus. No document's label reaches a reader."""

    def __init__(self, documents: Sequence[Document], language: str) -> None:
        self._documents, self._language = documents, language
        self.interest = lru_cache(512)(self._interest)
        self.stem = lru_cache(500_000)(self._stem)

    @property
    def are_clusters(self) -> bool:
        """Whether the corpus has too few topics of its own."""
        counts = Counter(document.topic for document in self._documents)
        return sum(count >= LEAST_DOCUMENTS for name, count in counts.items() if name) < 2

    def as_spelt(self, interest: str) -> str:
        """With each topic in the corpus's letter case."""
        topics = {document.topic.casefold(): document.topic for document in self._documents}
        return SEPARATOR.join(topics.get(name.casefold(), name) for name in interest.split(SEPARATOR))

    @cached_property
    def members(self) -> dict[str, NDArray[np.int64]]:
        """The rows of each topic that has enough documents. A corpus without topics is clustered."""
        names = self._clusters() if self.are_clusters else [document.topic for document in self._documents]
        labels = np.array(names)
        counts = sorted(Counter(names).items())
        # Small topics teach little vocabulary, and are used only for want of others.
        least = (
            _AMPLE_DOCUMENTS
            if sum(count >= _AMPLE_DOCUMENTS for name, count in counts if name) >= 4
            else LEAST_DOCUMENTS
        )
        return {name: np.flatnonzero(labels == name) for name, count in counts if name and count >= least}

    def taste(self, seed: int, reader: str) -> tuple[int, str]:
        """The reader's group and interest. A group shares most of its topics, and each reader adds one more."""
        names = random_stream(seed, "tastes").permutation(list(self.members)).tolist()
        each = max(1, min(_TOPICS_PER_GROUP, len(names) // (_TASTE_GROUPS + 1)))
        random = random_stream(seed, reader, "taste")
        group = int(random.integers(_TASTE_GROUPS))
        shared = names[group * each : (group + 1) * each] or names[:1]
        liked = {name for name in shared if random.random() < _SHARED_CHANCE} or {shared[0]}
        if len(names) > 2 * _TOPICS_PER_GROUP:
            liked.add(names[random.integers(len(names))])
        return group, SEPARATOR.join(sorted(liked))

    def rows_of(self, interest: str) -> NDArray[np.int64]:
        """The documents on these topics; if it is not a list of topics, those that hold all of its words."""
        if topics := self._topics_named(interest):
            return np.unique(np.concatenate(topics))
        words = dictionary_words(interest)
        columns = [self._index.terms[stem] for stem in map(self.stem, words) if stem in self._index.terms]
        hits = np.flatnonzero(self._index.presence[:, columns].sum(axis=1) == len(words))
        if not len(hits):
            raise InputError(
                f"The simulated participant cannot look for {interest!r}: it is neither a topic of the corpus, "
                f"such as {next(iter(self._any_members), 'none')!r}, nor words that one of its documents holds."
            )
        return hits

    def resemblance(self, interest: Interest) -> NDArray[np.float64]:
        """Each document's mean evidence a word."""
        weights = np.zeros(len(self._index.terms))
        weights[[self._index.terms[stem] for stem in interest.weights]] = list(interest.weights.values())
        return interest.evidence(self._mean_weights(weights))

    @cached_property
    def _any_members(self) -> dict[str, NDArray[np.int64]]:
        """Words can be looked for even in a corpus that is too small to have topics."""
        try:
            return self.members
        except InputError:
            return {}

    def _topics_named(self, interest: str) -> list[NDArray[np.int64]]:
        """Each one's rows, if all are topics. One too small to be among the `members` can still be asked for."""
        topics = [
            self._any_members[name]
            if name in self._any_members
            else np.flatnonzero([document.topic == name for document in self._documents])
            for name in interest.split(SEPARATOR)
        ]
        return topics if all(map(len, topics)) else []

    def _interest(self, name: str) -> Interest:
        rows = self.rows_of(name)
        if topics := self._topics_named(name):
            weights = np.max(list(map(self._topicality, topics)), axis=0)
        else:
            weights = self._topicality(rows)
            weights[[self._index.terms[stem] for stem in map(self.stem, dictionary_words(name))]] = 1.0
        means = self._mean_weights(weights)
        usual = (means.sum() - means[rows].sum()) / max(1, len(means) - len(rows))
        stems = list(self._index.terms)
        known = {stems[column]: float(weights[column]) for column in np.flatnonzero(weights)}
        return Interest(name, known, float(usual), float(means[rows].mean()), self.stem)

    def _topicality(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """How much commoner a word is on the topic. One document is always left out of the count, so that a
        word says nothing merely by being in the text that is being read.
        """
        anywhere = self._index.share_of_documents
        others = np.maximum(self._index.presence[rows].sum(axis=0) - 1, 0)
        on_topic = (others + _SMOOTHING_DOCUMENTS * anywhere) / (len(rows) - 1 + _SMOOTHING_DOCUMENTS)
        return np.clip(np.log(on_topic / anywhere) / math.log(_FULLY_TOPICAL_RATIO), 0, 1)

    def _mean_weights(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._index.counts @ weights / np.maximum(self._index.lengths, 1)

    def _stem(self, word: str) -> str:
        letters = max(_WORD.findall(word.lower()), key=len, default="")
        return self._stemmer(letters)

    @cached_property
    def _stemmer(self) -> Callable[[str], str]:
        import Stemmer

        if own := STEMMERS.get(language_of(self._language)):
            return own
        try:
            return Stemmer.Stemmer(self._language.partition("-")[0]).stemWord
        except KeyError:  # a language that Snowball lacks
            return str

    @cached_property
    def _index(self) -> _TermCounts:
        from scipy.sparse import csr_array

        terms: dict[str, int] = {}
        texts = [_words_of(f"{document.title} {document.text}") for document in self._documents]
        columns = [terms.setdefault(self.stem(word), len(terms)) for words in texts for word in words]
        lengths = np.array([len(words) for words in texts])
        counts = csr_array(
            (np.ones(len(columns)), columns, np.append(0, lengths.cumsum())), (len(texts), len(terms))
        )
        counts.sum_duplicates()
        return _TermCounts(terms, counts, counts.sign(), lengths, counts.sign().mean(axis=0))

    def _clusters(self) -> list[str]:
        from sklearn.cluster import KMeans
        from sklearn.feature_extraction.text import TfidfTransformer

        count = len(self._documents)
        if count < 4 * LEAST_DOCUMENTS:
            raise InputError(
                f"This task needs topics: at least two with {LEAST_DOCUMENTS} documents each, or {4 * LEAST_DOCUMENTS} "
                "documents to find some in. Add a topic column, or put each topic's files in a subfolder."
            )
        vectors = TfidfTransformer(sublinear_tf=True).fit_transform(self._index.counts)
        vectors.indices, vectors.indptr = vectors.indices.astype(np.int32), vectors.indptr.astype(np.int32)
        means = KMeans(min(50, max(2, round(math.sqrt(count / 2)))), n_init=3, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of distinct clusters")  # copies of a text share one
            clusters = means.fit_predict(vectors)
        return [f"cluster {number + 1}" for number in clusters]
