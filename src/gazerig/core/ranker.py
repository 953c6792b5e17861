"""What passes between the search screens and whatever ranks for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gazerig.core.checks import Checks
from gazerig.core.document import Document
from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen


class PageGaze(NamedTuple):
    """A stretch of gaze on one page. `fixations` are those that became final in it, as in `Events`."""

    page: int
    samples: Samples
    fixations: NDArray[np.void]


@dataclass(frozen=True, eq=False)
class DocumentReading:
    """One opening of a document, so far. Any change makes a new object.

    Attributes
    ----------
    row : int
        In `Ranker.documents`.
    pages : tuple of Page
        Those that have appeared.
    is_relevant : bool or None
        The reader's own mark.
    is_open : bool
        Whether it is still being read.
    checks, screen
        For correcting the tracker's offset.
    """

    trial: str
    row: int
    pages: tuple[Page, ...] = ()
    gaze: tuple[PageGaze, ...] = ()
    is_relevant: bool | None = None
    is_open: bool = False
    checks: Checks | None = None
    screen: Screen | None = None


@dataclass(frozen=True, eq=False)
class Ranking:
    """Rows of documents that have not been opened, best first.

    Attributes
    ----------
    rows : sequence of int
        Fewer than were asked for only if there are no more.
    related : sequence of int
        By the inferred query alone.
    terms : sequence of (word, weight)
        The inferred query, heaviest first.
    has_hits : bool
        Whether any document holds a typed word. If none does, `rows` are as for an empty query.
    weights_of : callable
        The inferred weight of each word as it is displayed, from 0 to 1.
    """

    rows: Sequence[int] = ()
    related: Sequence[int] = ()
    terms: Sequence[tuple[str, float]] = ()
    has_hits: bool = False
    weights_of: Callable[[Sequence[str]], NDArray[np.float64]] = lambda words: np.zeros(len(words))


class Ranker(Protocol):
    """Ranks a corpus by what was typed and how it was read.

    Attributes
    ----------
    caveat : str
        What a reader should know of the model. It stays on the screen.
    detector_name : str
        Of the event detector whose fixations the model expects.
    """

    documents: Sequence[Document]
    caveat: str
    detector_name: str

    def rank(self, typed: str, readings: Sequence[DocumentReading], limit: int) -> Ranking:
        """Up to `limit` results of one search. It may be called from another thread, one call at a time."""
