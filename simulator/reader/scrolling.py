"""How a simulated participant works a page that scrolls: a screenful at a time. Every figure is our choice.

It reads as far as it can see, scrolls the next word up, and looks again. It scrolls either in one go, with the eye
waiting where the text will be, or steadily, with the eye on the last word. In a browser it then follows a link.
"""

from dataclasses import replace
from typing import Final

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.page import Box, Page, Word
from gazerig.core.scene import Choice, InputEvent, Scene
from gazerig.core.screen import Screen
from gazerig.core.views import Pane, places_on_screen
from gazerig.simulator.reader.behaviour import ScreenPlan
from gazerig.simulator.reader.mind import Mind
from gazerig.simulator.reader.pages import PageReading
from gazerig.simulator.reader.scanpath import Scanpath

LOOK_AGAIN: Final = "over"
"""The kind of the action that ends a screenful's plan. It is the participant's own, and reaches nobody else."""

_STEADY_CHANCE, _STEADY_DEG_S, _STEP_US = 0.5, 12.0, 16_667
_ROOM_ABOVE = 0.15  # of the pane's height
_SETTLE_US, _MOUSE_MS, _PATIENCE_US = 150_000, 300.0, 2_000_000
_MOST_SCREENFULS_IN_A_BROWSER = 5


class ScrolledReading:
    def __init__(self, screen: Screen, pages: PageReading, mind: Mind) -> None:
        self._pages, self._mind = pages, mind
        self._step_px = max(1, round(_STEADY_DEG_S * screen.px_per_deg[1] * _STEP_US / 1e6))
        self._followed: set[str] = set()

    def can_work(self, scene: Scene) -> bool:
        return bool(scene.view)

    def plan(self, scene: Scene, onset_us: int, path: Scanpath, rng: Generator) -> ScreenPlan:
        self._next_word = self._screenfuls = 0
        self._is_done = False
        self._scrolled_for: Box | None = None
        self._link: Choice | None = None
        return self.go_on(scene, onset_us, path, rng)

    def go_on(self, scene: Scene, now_us: int, path: Scanpath, rng: Generator) -> ScreenPlan:
        """With the page as it looks now."""
        places_px = places_on_screen(scene.view, scene.page.word_boxes_px)
        is_seen, words = np.isfinite(places_px[:, 0]), scene.page.words
        first = self._next_word
        if first < len(words) and words[first].box == self._scrolled_for:
            while (
                first < len(words) and not is_seen[first] and words[first].line == words[self._next_word].line
            ):
                first += 1  # scrolling did not bring it into view
        end = first if self._is_done else first + int(np.append(is_seen[first:], False).argmin())
        if end > first:
            plan = self._read(scene, first, places_px[first:end], now_us, path, rng)
        else:
            plan = ScreenPlan([], path.carry_on((), "scrolling"))
        self._next_word = end
        is_enough = bool(scene.choices) and self._screenfuls >= _MOST_SCREENFULS_IN_A_BROWSER
        self._is_done |= end >= len(words) or is_enough or (end > first and self._has_left(scene))
        if self._is_done:
            return plan._replace(actions=self._leave(scene, is_seen, path, rng))
        is_steady = end > first and rng.random() < _STEADY_CHANCE
        return plan._replace(actions=self._scroll_to(words[end].box, scene, path, is_steady=is_steady))

    def _has_left(self, scene: Scene) -> bool:
        return scene.task == "search" and self._mind.has_left

    def _read(
        self,
        scene: Scene,
        first: int,
        places_px: NDArray[np.float64],
        now_us: int,
        path: Scanpath,
        rng: Generator,
    ) -> ScreenPlan:
        words = scene.page.words[first : first + len(places_px)]
        seen = tuple(
            Word(word.text, Box(*box), word.line - words[0].line, word.area)
            for word, box in zip(words, places_px.tolist(), strict=True)
        )
        screenful = Scene("text", Page(seen, scene.page.areas), scene.task, self._screenfuls)
        plan = self._pages.plan(replace(screenful, interest=scene.interest), now_us, path, rng)
        path.count_from(first, words[0].line)
        self._screenfuls += 1
        return plan._replace(sentence_ends={first + word for word in plan.sentence_ends})

    def _scroll_to(
        self, box: Box, scene: Scene, path: Scanpath, *, is_steady: bool = False
    ) -> list[InputEvent]:
        self._scrolled_for, (x_px, y_px) = box, box.centre_px
        holders = [
            pane
            for pane in scene.view
            if pane.scroll_px and pane.box.left_px <= x_px - pane.scroll_px[0] < pane.box.right_px
        ]
        if not holders:
            return [InputEvent(path.pose.t_us, LOOK_AGAIN)]
        pane = max(holders, key=lambda pane: pane.box.bottom_px - pane.box.top_px)
        assert pane.scroll_px
        across_px, down_px = pane.scroll_px
        free_px, at_px = _free_top_px(scene, pane, x_px - across_px), pane.box.centre_px
        goal_px = free_px + _ROOM_ABOVE * (pane.box.bottom_px - pane.box.top_px)
        distance_px = round(y_px - down_px - goal_px)
        # No page is sure to go on below its last word, and the eye must not run ahead of it.
        room_px = scene.page.word_boxes_px[:, 3].max() - down_px - pane.box.bottom_px
        steps = int(
            min(distance_px, room_px, path.pose.y_px - free_px - box.bottom_px + box.top_px) / self._step_px
        )
        reaches = box.bottom_px - down_px - steps * self._step_px < at_px[1]
        if (
            is_steady
            and reaches
            and steps > 0
            and path.is_on_word
            and _pane_under(scene, *path.pose[:2]) == pane
        ):
            start_us = path.pose.t_us
            path.follow(-steps * self._step_px, steps * _STEP_US)
            turns = [(start_us + step * _STEP_US, self._step_px) for step in range(steps)]
        else:
            path.look_at(x_px - across_px, goal_px, "scrolling")
            path.stay(_MOUSE_MS / 3)
            turns = [(path.pose.t_us, distance_px)]
        path.pose = path.pose._replace(t_us=path.pose.t_us + _SETTLE_US)
        wheel = [InputEvent(t_us, "wheel", str(by_px), at_px) for t_us, by_px in turns]
        actions = [*wheel, InputEvent(path.pose.t_us, LOOK_AGAIN)]
        path.stay(_PATIENCE_US / 1000)
        return actions

    def _leave(
        self, scene: Scene, is_seen: NDArray[np.bool_], path: Scanpath, rng: Generator
    ) -> list[InputEvent]:
        """By the most promising link that it has met, or else by the key."""
        self._link = link = self._link or self._best_link(scene, is_seen, rng)
        actions = []
        if link:
            place = Box(*places_on_screen(scene.view, np.array([link.box]))[0])
            if np.isfinite(place.left_px):
                path.look_at(*place.centre_px, "choosing")
                path.stay(_MOUSE_MS)
                actions = [InputEvent(path.pose.t_us, "click", position_px=place.centre_px)]
                path.stay(_PATIENCE_US / 1000)
            elif self._scrolled_for != link.box:
                return self._scroll_to(link.box, scene, path)
            self._followed.add(link.value)
        actions.append(InputEvent(path.pose.t_us, "key", scene.continue_key or ""))
        path.stay(_PATIENCE_US / 1000)
        return actions

    def _best_link(self, scene: Scene, is_seen: NDArray[np.bool_], rng: Generator) -> Choice | None:
        links = [link for link in scene.choices if link.value not in self._followed]
        interest = self._mind.interest_in(scene) if scene.interest and links else None
        boxes_px, words = scene.page.word_boxes_px, scene.page.words
        (x_px, y_px), is_met = (boxes_px[:, :2] + boxes_px[:, 2:]).T / 2, is_seen.copy()
        is_met[: self._next_word] = True
        appeal = {}
        for link in links:
            left, top, right, bottom = link.box
            rows = np.flatnonzero(is_met & (left <= x_px) & (x_px < right) & (top <= y_px) & (y_px < bottom))
            if len(rows):
                weight = interest.weights_of([words[row].text for row in rows]).max() if interest else 0
                appeal[link] = weight + rng.uniform(0, 0.1)
        return max(appeal, key=appeal.__getitem__, default=None)


def _pane_under(scene: Scene, x_px: float, y_px: float) -> Pane | None:
    return next((pane for pane in scene.view if pane.box.contains(x_px, y_px)), None)


def _free_top_px(scene: Scene, pane: Pane, x_px: float) -> float:
    """Below any header that covers the pane."""
    above = (box for box, _ in scene.view[: scene.view.index(pane)] if box.left_px <= x_px < box.right_px)
    return max([pane.box.top_px, *(box.bottom_px for box in above if box.bottom_px < pane.box.centre_px[1])])
