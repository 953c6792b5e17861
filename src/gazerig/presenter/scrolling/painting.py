"""Draws a view of a long page."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pygame

from gazerig.core.page import Box, Page
from gazerig.core.views import View, overlaps
from gazerig.presenter.frame import Caption, Mark, Patch, as_rect
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.scrolling.long_page import TILE_PX, LongPage

_AHEAD_PX = 2 * TILE_PX
_DECODER = ThreadPoolExecutor(1, "gazerig-pictures")
_BAR_COLOUR = "#8c8c8c"


class PagePainter:
    """Only the strips near the view are decoded, ahead of time, since a whole page can take gigabytes."""

    def __init__(self, long_page: LongPage, typesetter: Typesetter) -> None:
        self._long_page, self._typesetter = long_page, typesetter
        self._boxes_px = np.array([picture.box for picture in long_page.pictures]).reshape(-1, 4)
        self._decoded: dict[int, Future[pygame.Surface]] = {}

    def paint(self, surface: pygame.Surface, view: View) -> None:
        if self._long_page.pictures:
            self._paint_pictures(surface, view)
        else:
            self._paint_words(surface, scrolled_px(view))
        (width_px, height_px), whole_px = self._long_page.screen_px, self._long_page.height_px
        if whole_px > height_px:
            bar_px, length_px = max(3, width_px // 300), max(height_px // 30, height_px**2 // whole_px)
            top_px = (height_px - length_px) * scrolled_px(view) / self._long_page.furthest_px
            bar = Box(width_px - 1.5 * bar_px, top_px, width_px - 0.5 * bar_px, top_px + length_px)
            Patch(bar, _BAR_COLOUR, bar_px // 2).paint(surface)

    def release(self) -> None:
        self._decoded = {}

    def _paint_words(self, surface: pygame.Surface, scroll_px: float) -> None:
        page, (width_px, height_px) = self._long_page.page, self._long_page.screen_px
        rows = np.flatnonzero(overlaps(page.word_boxes_px, (0, scroll_px, width_px, scroll_px + height_px)))
        words = tuple(
            page.words[row]._replace(box=page.words[row].box.moved_down(-scroll_px)) for row in rows
        )
        self._typesetter.paint(
            surface, Page(words, page.areas), pygame.Color(self._typesetter.style.foreground)
        )

    def _paint_pictures(self, surface: pygame.Surface, view: View) -> None:
        shown = [(box, box.moved(*scroll_px)) for box, scroll_px in reversed(view) if scroll_px]
        wanted = [
            row
            for reach_px in (0, _AHEAD_PX)
            for _, (left, top, right, bottom) in shown
            for row in self._strips(Box(left, top - reach_px, right, bottom + reach_px))
        ]
        self._decoded = decoded = {
            row: self._decoded.get(row) or _DECODER.submit(_decoded, self._long_page.pictures[row].png)
            for row in dict.fromkeys(wanted)
        }
        for on_screen, on_page in shown:
            for row in self._strips(on_page):
                left, top, _, _ = self._boxes_px[row]
                surface.blit(decoded[row].result(), *_clipped(on_screen, on_page.moved(-left, -top)))

    def _strips(self, box: Box) -> list[int]:
        return np.flatnonzero(overlaps(self._boxes_px, box)).tolist()


class ShownView(NamedTuple):
    """A mark that fills the screen."""

    painter: PagePainter
    view: View

    def paint(self, surface: pygame.Surface) -> None:
        self.painter.paint(surface, self.view)


class _Tint(NamedTuple):
    """A highlight that leaves the words of a picture readable."""

    box: Box
    colour: str

    def paint(self, surface: pygame.Surface) -> None:
        surface.fill(self.colour, surface.get_rect().clip(as_rect(self.box)), pygame.BLEND_RGB_MULT)


def scrolled_px(view: View) -> float:
    """How far down the page's body is."""
    return (view[-1].scroll_px or (0, 0))[1]


def scrolled_marks(marks: Sequence[Mark], view: View, *, are_behind: bool) -> Iterator[Mark]:
    """Notes and highlights move with their words. Any other mark keeps its place on the screen."""
    for mark in marks:
        if not isinstance(mark, Patch | Caption):
            yield mark
            continue
        x_px, y_px = mark.box.centre_px
        shown = (by for box, by in view if by and box.contains(x_px - by[0], y_px - by[1]))
        across_px, down_px = next(shown, (0, scrolled_px(view)))
        box = mark.box.moved(-across_px, -down_px)
        yield _Tint(box, mark.colour) if are_behind else mark._replace(box=box)  # type: ignore[misc]


def _clipped(on_screen: Box, in_strip: Box) -> tuple[tuple[int, int], pygame.Rect]:
    """Where on the screen to put which part of a strip."""
    part = as_rect(in_strip)
    skipped_x, skipped_y = max(0, -part.left), max(0, -part.top)
    place = round(on_screen.left_px) + skipped_x, round(on_screen.top_px) + skipped_y
    return place, pygame.Rect(max(0, part.left), max(0, part.top), part.w - skipped_x, part.h - skipped_y)


def _decoded(png: bytes) -> pygame.Surface:
    """In the screen's own form, so that drawing it is a plain copy."""
    picture = pygame.image.load(io.BytesIO(png))
    surface = pygame.Surface(picture.get_size(), depth=32)
    surface.blit(picture)
    return surface
