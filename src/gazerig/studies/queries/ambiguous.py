"""The design of Puolamäki, Ajanki & Kaski (2008): one word is typed, and one of its topics is meant."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.proactive.query.index import Hits, Index
from gazerig.studies.queries.searchers import Searchers, SimulatedSearch, shortened

SHOWN, RERANKED = 5, 5
_HITS = 50
_MOST_TASKS, _MOST_TERMS_TRIED = 60, 2000
_COMMONEST_SHARE = 0.05


@dataclass(frozen=True)
class AmbiguousTask:
    """`hits` are by BM25, less copies and what cannot be shown, and `relevant` is whether each is on the topic."""

    typed: str
    topic: str
    hits: Hits
    relevant: NDArray[np.bool_]

    @property
    def name(self) -> str:
        return (
            self.topic
            if self.topic.casefold().startswith(f"{self.typed}/".casefold())
            else f"{self.typed}/{self.topic}"
        )

    @property
    def can_be_scored(self) -> bool:
        return bool(self.relevant[SHOWN : SHOWN + RERANKED].any())

    def simulated_search(self, index: Index) -> SimulatedSearch:
        documents = [index.documents[row] for row in self.hits.rows[:SHOWN]]
        return SimulatedSearch(self.name, self.topic, documents, self.relevant[:SHOWN].tolist())


class Ambiguities:
    """`index` is of the shortened documents."""

    def __init__(self, searchers: Searchers, seed: int) -> None:
        self._searchers, self._seed = searchers, seed
        self.index = Index.build(list(map(shortened, searchers.documents)), searchers.language)
        self._topic_of = np.full(len(searchers.documents), "", object)
        for topic, rows in searchers.topics.items():
            self._topic_of[rows] = topic

    def tasks(self) -> list[AmbiguousTask]:
        """Each topic of each of the corpus's own queries; without any, those of frequent terms."""
        meant = sorted(
            {
                (document.query, topic)
                for document, topic in zip(self.index.documents, self._topic_of, strict=True)
                if document.query and topic
            }
        )
        own = (self._task(typed, self._hits(typed), topic) for typed, topic in meant)
        usable = (task for task in own if len(task.relevant) > SHOWN + 1)
        tasks = list(islice(usable, _MOST_TASKS)) or list(islice(self._found(), _MOST_TASKS))
        if not any(task.can_be_scored for task in tasks):
            raise InputError(
                f"This study needs a word that is in {SHOWN + RERANKED} documents of several topics, and the corpus "
                "has none. Add documents."
            )
        return tasks

    def _found(self) -> Iterator[AmbiguousTask]:
        """The top ten span several topics, and the one that is meant is among both the first five and the next."""
        holders = len(self.index.documents) / np.exp(self.index.idf)
        least = SHOWN + RERANKED - 0.5
        frequent = np.flatnonzero(
            (holders > least) & (holders < max(_HITS, _COMMONEST_SHARE * len(self._topic_of)))
        )
        random = random_stream(self._seed, "ambiguous terms")
        for typed in map(self.index.spelling, random.permutation(frequent)[:_MOST_TERMS_TRIED]):
            if typed.isalpha() and self._candidates(self.index.search(typed, SHOWN + RERANKED)):
                hits = self._hits(typed)
                if topics := self._candidates(hits):
                    yield self._task(typed, hits, topics[random.integers(len(topics))])

    def _candidates(self, hits: Hits) -> list[str]:
        topics = self._topic_of[hits.rows[: SHOWN + RERANKED]].tolist()
        later = Counter(topics[SHOWN:])
        return [
            topic for topic in dict.fromkeys(topics[:SHOWN]) if topic and 0 < later[topic] < later.total()
        ]

    def _hits(self, typed: str) -> Hits:
        rows, scores = self.index.search(typed, _HITS)
        kept, texts = list[int](), set[str]()
        for place, document in enumerate(self.index.documents[row] for row in rows):
            if document.text not in texts and (len(kept) >= SHOWN or self._searchers.can_show(document)):
                kept.append(place)
            texts.add(document.text)
        return Hits(rows[kept], scores[kept])

    def _task(self, typed: str, hits: Hits, topic: str) -> AmbiguousTask:
        return AmbiguousTask(typed, topic, hits, self._topic_of[hits.rows] == topic)
