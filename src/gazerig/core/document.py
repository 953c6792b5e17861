"""A text to be read or searched."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    """`query` is a search that should find the document."""

    id: str
    text: str
    title: str = ""
    topic: str = ""
    query: str = ""
