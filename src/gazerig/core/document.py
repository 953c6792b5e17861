"""A text to be read or searched."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    """A text to be read or searched.

    Parameters
    ----------
    id, text : str
    title, topic : str, optional
    query : str, optional
        A search that should find the document.
    """

    id: str
    text: str
    title: str = ""
    topic: str = ""
    query: str = ""


def text_sample(documents: Sequence[Document]) -> str:
    """The openings of up to 50 documents, evenly spread: enough to tell their language and script."""
    return " ".join(document.text[:2000] for document in documents[:: 1 + len(documents) // 50])
