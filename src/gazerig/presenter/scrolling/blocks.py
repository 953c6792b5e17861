"""Makes a page's words and areas from blocks, as a browser or a PDF has laid them out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress, groupby
from typing import NamedTuple

from gazerig.core.page import Area, Box, Page, Word
from gazerig.presenter.layout import around

_SAME_LINE = 0.5


class LaidBlock(NamedTuple):
    """A paragraph, heading, picture or other area, with its words in reading order.

    Attributes
    ----------
    name : str
        By default it is numbered among its kind.
    links : sequence of (first, end, address)
        Runs of its words. A block without words may be one link as a whole.
    order : int
        Its place in the page's source.
    """

    kind: str
    box: Box
    words: Sequence[tuple[str, Box]] = ()
    links: Sequence[tuple[int, int, str]] = ()
    name: str = ""
    order: int = 0

    def only(self, is_kept: Sequence[bool]) -> "LaidBlock":
        """With some of its words."""
        words, places = list(compress(self.words, is_kept)), [0, *accumulate(is_kept)]
        links = [
            (places[first], places[end], to) for first, end, to in self.links if places[first] < places[end]
        ]
        return self._replace(box=around([box for _, box in words] or [self.box]), words=words, links=links)

    def moved(self, across_px: float, down_px: float) -> "LaidBlock":
        if not (across_px or down_px):
            return self
        words = [(text, box.moved(across_px, down_px)) for text, box in self.words]
        return self._replace(box=self.box.moved(across_px, down_px), words=words)


class PageBuilder:
    """`area_columns` gives each link the address that it leads to, as its `doc_id`.

    On a later page of a trial, links count on from `links_before`, since a name has one address in a trial.
    """

    def __init__(self, links_before: int = 0) -> None:
        self.page = Page()
        self.area_columns: dict[str, dict[str, str | None]] = {}
        self._counts = Counter(link=links_before)

    @property
    def link_count(self) -> int:
        return self._counts["link"]

    def add(self, blocks: Iterable[LaidBlock]) -> Page:
        """Returns what the page has gained. Areas of text come first, since a fixation is in the first that holds it."""
        earlier, blocks = self.page, sorted(blocks, key=lambda block: not block.words)
        words: list[Word] = []
        areas = [Area(block.kind, block.name or self._name(block.kind), block.box) for block in blocks]
        line = earlier.words[-1].line if earlier.words else -1
        for area, block in enumerate(blocks, len(earlier.areas)):
            first, last = len(words), None
            for text, box in block.words:
                line += last is None or not _share_a_line(last, box)
                # Rounding can lift the first line's box off the page, where it would never be wholly in view.
                last = box._replace(top_px=max(box.top_px, 0)) if box.bottom_px > 0 else box
                words.append(Word(text, last, line, area))
            for start, end, address in block.links:
                self.area_columns[name := self._name("link")] = {"label": None, "doc_id": address}
                parts = groupby(words[first + start : first + end], lambda word: word.line)
                boxes = [around([word.box for word in part]) for _, part in parts]
                areas += [Area("link", name, box) for box in boxes or [block.box]]
        self.page = Page((*earlier.words, *words), (*earlier.areas, *areas))
        return Page(tuple(words), tuple(areas))

    def _name(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind} " * (kind != "paragraph") + str(self._counts[kind])


def _share_a_line(box: Box, other: Box) -> bool:
    shared_px = min(box.bottom_px, other.bottom_px) - max(box.top_px, other.top_px)
    return shared_px > _SAME_LINE * min(box.bottom_px - box.top_px, other.bottom_px - other.top_px)
