"""Gives each block of a live page one lasting place, and says which of those places are where on the screen.

A block keeps its place however the page then moves it, so that its words are measured once. That place is where it
first appeared, unless other words are kept there; then it is in a column to the right of the page.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazerig.core.page import Box, Page
from gazerig.core.scene import Choice
from gazerig.core.views import Pane, View, overlaps
from gazerig.presenter.layout import around
from gazerig.presenter.scrolling.blocks import PageBuilder
from gazerig.presenter.sheets import grown
from gazerig.presenter.web.surveyed import SurveyedBlock, numbered

_Point = tuple[float, float]
_ASIDE_GAP_PX, _TOUCH_PX, _MARGIN_PX = 200, 2, 8
_SAME_PX = 1.0
_KEPT = np.dtype(
    [("id", int), ("layer", int), ("batch", int), *((name, bool) for name in ("text", "solid", "covers"))]
)


@dataclass
class _Group:
    """Blocks that lie at one level, in one clip, and have moved alike."""

    level: float
    clip: Box
    scroll_px: _Point | None
    boxes: list[Box] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)


class PageCanvas:
    """`scale` is the stimulus's pixels for one of the page's. `links` have their whole addresses."""

    def __init__(self, scale: float, width_px: float, links_before: int = 0) -> None:
        self.scale, self.builder = scale, PageBuilder(links_before)
        self.links: tuple[Choice, ...] = ()
        self._aside_px = [width_px + _ASIDE_GAP_PX, 0.0]
        self._places: dict[int, tuple[_Point, Box]] = {}  # each block's anchor and box
        self._kept, self._boxes_px = np.zeros(0, _KEPT), np.zeros((0, 4))
        self._batches = 0

    def add(self, rows: Sequence[Mapping[str, Any]]) -> Page:
        """Returns what the page has gained."""
        self._batches += 1
        runs: list[list[tuple[Mapping[str, Any], SurveyedBlock]]] = []
        run_of: dict[int, int] = {}
        for order, row in enumerate(rows):
            run_of[row["id"]] = run = run_of.get(row["after"][0] if row.get("after") else 0, len(runs))
            runs += [[]] * (run == len(runs))
            runs[run].append((row, SurveyedBlock.of(row, self.scale, order)))
        runs.sort(key=lambda run: -sum(len(each.block.words) for _, each in run))
        placed = sorted((each for run in runs for each in self._place(run)), key=lambda each: each[0])
        shown = [(block, addresses) for _, block, addresses in placed if block.kind]
        self.links += tuple(
            Choice(address, block.words[first][1])
            for block, addresses in shown
            for (first, end, _), address in zip(block.links, addresses, strict=True)
            if first < end
        )
        return self.builder.add(numbered([block for block, _ in shown]))

    def view(self, items: Sequence[Sequence[float]], corner_px: _Point, window: Box, monitor: Box) -> View:
        """`window` is the part of the screen that shows the page, which starts at `corner_px`."""
        groups = self._groups(items, corner_px, window)
        panes: list[Pane] = [Pane(monitor, None)]
        filled: set[Box] = set()
        for group in groups:  # from the bottom
            fills = group.scroll_px is not None and not group.level and group.clip not in filled
            fills &= len(group.boxes) > 1 or group.clip == window
            box = group.clip if fills else around(group.boxes).within(group.clip)
            filled |= {group.clip} if fills else set()
            for pane in self._with_masks(group, groups, box) if box else ():
                beneath = [each for each in panes if each.box.within(pane.box)]
                if beneath[-1].scroll_px != pane.scroll_px or pane.box.within(beneath[-1].box) != pane.box:
                    panes.append(pane)
        return tuple(reversed(panes))

    def _place(self, run: list[tuple[Mapping[str, Any], SurveyedBlock]]) -> list[tuple[Any, ...]]:
        """Blocks that follow each other stay together, and go on from the block before them if there is room."""
        by_px = np.zeros(2)
        if (after := run[0][0].get("after")) and after[0] in self._places:
            by_px = np.subtract(self._places[after[0]][0], self.scale * np.array(after[1:])).round()
        kept = np.array(
            [
                (
                    row["id"],
                    each.layer,
                    self._batches,
                    bool(each.block.words),
                    each.block.kind not in ("", "area"),
                    each.covers,
                )
                for row, each in run
            ],
            _KEPT,
        )
        boxes_px = np.array([each.block.box for _, each in run])
        is_aside = self._collides(kept, boxes_px + np.tile(by_px, 2))
        if is_aside:
            by_px = (self._aside_px - boxes_px[:, :2].min(axis=0)).round()
        boxes_px += np.tile(by_px, 2)
        if boxes_px[:, 2].max() > self._aside_px[0]:
            self._aside_px[1] = max(self._aside_px[1], boxes_px[:, 3].max() + _ASIDE_GAP_PX)
        self._kept, self._boxes_px = np.append(self._kept, kept), np.vstack([self._boxes_px, boxes_px])
        placed, (across_px, down_px) = [], by_px.tolist()
        for row, each in run:
            block, (x_px, y_px) = each.block.moved(across_px, down_px), each.home_px
            self._places[row["id"]] = (x_px + across_px, y_px + down_px), block.box
            placed.append(((is_aside, block.order), block, each.addresses))
        return placed

    def _collides(self, kept: np.ndarray, boxes_px: np.ndarray) -> bool:
        """A caption may lie on its picture, and a header's words on its own bar."""
        for new, box in zip(kept, boxes_px.tolist(), strict=True):
            old = self._kept[overlaps(self._boxes_px, grown(Box(*box), -_TOUCH_PX))]
            replaces = (
                new["solid"] & old["solid"] & ((old["batch"] != new["batch"]) | (new["text"] & old["text"]))
            )
            hides = (old["layer"] != new["layer"]) & (
                (new["covers"] & old["text"]) | (new["text"] & old["covers"])
            )
            if (replaces | hides).any():
                return True
        return False

    def _groups(self, items: Sequence[Sequence[float]], corner_px: _Point, window: Box) -> list[_Group]:
        groups: dict[tuple, _Group] = {}
        scrolls: list[_Point] = []
        for block, x, y, level, *edges in items:
            clip = Box(*(round(corner_px[side % 2] + self.scale * edge) for side, edge in enumerate(edges)))
            if not (shown := clip.within(window)):
                continue
            scroll_px, box = None, shown
            if place := self._places.get(int(block)):
                own = place[0][0] - corner_px[0] - self.scale * x, place[0][1] - corner_px[1] - self.scale * y
                near = (
                    each for each in scrolls if max(abs(each[0] - own[0]), abs(each[1] - own[1])) <= _SAME_PX
                )
                if (scroll_px := next(near, None)) is None:
                    scrolls.append(scroll_px := (round(own[0]), round(own[1])))
                box = Box(*map(round, place[1].moved(-scroll_px[0], -scroll_px[1])))
            group = groups.setdefault((level, shown, scroll_px), _Group(level, shown, scroll_px))
            group.boxes.append(box if level else grown(box, _MARGIN_PX))
            group.ids.append(int(block))
        return sorted(
            groups.values(),
            key=lambda group: (group.level, -_size(group.clip), -sum(map(_size, group.boxes))),
        )

    def _with_masks(self, group: _Group, groups: Sequence[_Group], box: Box) -> list[Pane]:
        """The pane, and above it one for each block whose place it would show, but which is no longer there."""
        if group.scroll_px is None:
            return [Pane(box, None)]
        alike = (
            each for each in groups if each.scroll_px == group.scroll_px and box.within(each.clip) == box
        )
        rows = np.flatnonzero(overlaps(self._boxes_px, box.moved(*group.scroll_px)) & self._kept["solid"])
        is_there = np.isin(self._kept["id"][rows], [block for each in alike for block in each.ids])
        there_px, masks = self._boxes_px[rows[is_there]], defaultdict(list)
        for row in rows[~is_there]:
            masks[self._kept["layer"][row]].append(Box(*self._boxes_px[row].tolist()))
        panes = [Pane(box, group.scroll_px)]
        for boxes in masks.values():
            is_free = not overlaps(there_px, grown(around(boxes), -_TOUCH_PX)).any()
            for mask in [around(boxes)] if is_free else boxes:
                on_screen = Box(*map(round, mask.moved(-group.scroll_px[0], -group.scroll_px[1]))).within(box)
                if on_screen and not overlaps(there_px, grown(mask, -_TOUCH_PX)).any():
                    panes.append(Pane(on_screen, None))
        return panes


def _size(box: Box) -> float:
    return (box.right_px - box.left_px) * (box.bottom_px - box.top_px)
