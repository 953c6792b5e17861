"""A text to be read or searched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Document:
    """A text to be read or searched.

    Parameters
    ----------
    id, text : str
    title, topic : str, optional
    query : str, optional
        A search that should find the document.
    address : str, optional
        Such as a URL, which a list of results shows.
    file : path, optional
        A saved web page or a PDF, which an experiment shows in the place of `text`.
    """

    id: str
    text: str
    title: str = ""
    topic: str = ""
    query: str = ""
    address: str = ""
    file: Path | None = field(default=None, repr=False)


def readable_topic(key: str) -> str:
    """A topic as a participant may see it: "navy/united-states" is "Navy (united states)".

    Levels are parted by slashes, or by dots before a capital, as in "Science.Biology".
    """
    parts = (re.sub(r"[\s_-]+", " ", part).strip() for part in re.split(r"/|(?<=\w\w)\.(?=[A-Z])", key))
    first, *others = [part for part in parts if part] or [""]
    return first[:1].upper() + first[1:] + f" ({', '.join(others)})" * bool(others)


def text_sample(documents: Sequence[Document]) -> str:
    """The openings of up to 50 documents, evenly spread: enough to tell their language and script."""
    return " ".join(document.text[:2000] for document in documents[:: 1 + len(documents) // 50])
