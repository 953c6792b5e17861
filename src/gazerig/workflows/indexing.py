"""A corpus's search index."""

from collections.abc import Sequence
from pathlib import Path

from gazerig.core.document import Document
from gazerig.fixtures import DEMO_CORPUS
from gazerig.proactive.query.index import Index
from gazerig.simulator.languages import guess_language, language_of
from gazerig.storage.corpus import read_corpus
from gazerig.workflows.progress import Progress, quietly


def open_index(
    corpus: str | Path | None = None, language: str | None = None, progress: Progress = quietly
) -> Index:
    """The index of a corpus, by default the demo's. Its language is recognised unless given."""
    return index_of(read_corpus(Path(corpus or DEMO_CORPUS)), language)


def index_of(documents: Sequence[Document], language: str | None = None) -> Index:
    """An index that is not saved."""
    sample = " ".join(document.text[:2000] for document in documents[:: 1 + len(documents) // 50])
    return Index.build(documents, language_of(language or guess_language(sample)))
