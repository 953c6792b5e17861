"""Where the words and areas of one screenful lie."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.direction import RIGHTWARD, Directions, directions_of, written_direction

LETTER_EDGES = "letter_edges"
"""The optional column of the stored `words` that holds `Page.letter_edges_px`, as numbers with spaces between them."""

_BOX_BYTES = struct.Struct("4d")  # Packing is three times as fast as numpy's conversion.


class Box(NamedTuple):
    """A rectangle that holds its left and top edges, but not its right and bottom ones.

    Parameters
    ----------
    left_px, top_px, right_px, bottom_px : float
        In pixels of the stimulus, from its top left corner.
    """

    left_px: float
    top_px: float
    right_px: float
    bottom_px: float

    @property
    def centre_px(self) -> tuple[float, float]:
        return (self.left_px + self.right_px) / 2, (self.top_px + self.bottom_px) / 2

    def moved_down(self, by_px: float) -> "Box":
        return Box(self.left_px, self.top_px + by_px, self.right_px, self.bottom_px + by_px)

    def moved(self, across_px: float, down_px: float) -> "Box":
        left, top, right, bottom = self
        return Box(left + across_px, top + down_px, right + across_px, bottom + down_px)

    def within(self, other: "Box") -> "Box | None":
        """The part of it that lies in `other`, if any."""
        left, top = max(self.left_px, other.left_px), max(self.top_px, other.top_px)
        right, bottom = min(self.right_px, other.right_px), min(self.bottom_px, other.bottom_px)
        return Box(left, top, right, bottom) if left < right and top < bottom else None

    def contains(self, x_px: float, y_px: float) -> bool:
        return self.left_px <= x_px < self.right_px and self.top_px <= y_px < self.bottom_px


class Word(NamedTuple):
    """A word with its punctuation.

    Parameters
    ----------
    text, box : str, Box
        The box is as wide as the word and as high as its line.
    line, area : int
        Its line, from 0 at the top of the page, and its index into `Page.areas`.
    """

    text: str
    box: Box
    line: int
    area: int


class Area(NamedTuple):
    """A heading, paragraph, title in a list, or image.

    Parameters
    ----------
    kind, name : str
        Such as "paragraph" and "1".
    box : Box
        Where it lies.
    """

    kind: str
    name: str
    box: Box


@dataclass(frozen=True)
class Page:
    """One screenful of a stimulus.

    Parameters
    ----------
    words, areas : tuple of Word, tuple of Area
        The words in reading order, and the areas that hold them.
    letter_edges_px : sequence of tuple of float, optional
        For each word, the left and the right edge of each of its letters in reading order, from the left of its box.
        Letters are grapheme clusters. Where a word has none, they are taken to be equally wide.
    """

    words: tuple[Word, ...] = ()
    areas: tuple[Area, ...] = ()
    letter_edges_px: Sequence[tuple[float, ...]] = field(default=(), repr=False, compare=False)

    @cached_property
    def word_boxes_px(self) -> NDArray[np.float64]:
        """Shape (words, 4): left, top, right, bottom."""
        return np.frombuffer(bytearray().join([_BOX_BYTES.pack(*word.box) for word in self.words])).reshape(
            -1, 4
        )

    @cached_property
    def directions(self) -> Directions:
        """For each word, which way its `page`, its `line` and the `word` itself are read: 1 is rightward, -1 leftward."""
        written = [written_direction(word.text) for word in self.words]
        return directions_of(self.word_boxes_px, [word.line for word in self.words], written)

    @property
    def direction(self) -> int:
        """1 if most of the text is read from left to right, or there is none; otherwise -1."""
        return int(self.directions.page[0]) if self.words else RIGHTWARD
