"""A query model that also keeps the inferred query at hand, with the documents that are most like it."""

from collections.abc import Sequence
from typing import NamedTuple

from gazerig.core.document import Document
from gazerig.core.live import Fixation, ShownPage
from gazerig.live.trained_query import live_query
from gazerig.proactive.query.index import Index
from gazerig.proactive.query.ranking import rerank
from gazerig.proactive.saved import Model

_FIXATIONS_PER_UPDATE = 20  # a list that changed with every fixation would draw the eye
_TERMS, _DOCUMENTS = 20, 5


class Related(NamedTuple):
    terms: Sequence[tuple[str, float]] = ()
    documents: Sequence[Document] = ()


class RelatedDocuments:
    """A live model. `latest` is replaced whole, so another thread may read it."""

    def __init__(self, model: Model, index: Index) -> None:
        self._live, self._index = live_query(model, index), index
        self.labels, self.latest = self._live.labels, Related()
        self._count = 0

    def start(self, participant: str) -> None:
        self._live.start(participant)
        rerank(self._index, "", self._live.query(), (), _DOCUMENTS)  # compiles

    def page(self, page: ShownPage) -> None:
        self._live.page(page)

    def fixation(self, fixation: Fixation) -> float | None:
        value, index = self._live.fixation(fixation), self._index
        self._count += fixation.word_index is not None
        if self._count == _FIXATIONS_PER_UPDATE:
            query, self._count = self._live.query(), 0
            rows = rerank(index, "", query, (), _DOCUMENTS).tolist()
            self.latest = Related(query.terms(index, _TERMS), [index.documents[row] for row in rows])
        return value
