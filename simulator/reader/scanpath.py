"""Builds the plan for one screen out of reading, looking and waiting."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.page import Box
from gazerig.simulator.eye.movements import MODES, MOVEMENT, NO_WORD, Pose, SaccadeTiming, Stretch, joined
from gazerig.simulator.reader.word_control import Race

_AIM_SD_DEG = 0.1
_CORRECTED_ABOVE_DEG, _FIRST_SACCADE_GAIN, _CORRECTION_MS = 8.0, 0.92, 150.0
_VIEWING_FIXATION_MS, _VIEWING_SACCADE_DEG, _CENTRE_PULL = 270.0, 4.5, 0.1
_CHANGE_PICTURE_CHANCE = 0.25
_IDLE_STRETCH_MS = 3000.0
_LINGER_LOG_SD = 0.6


class Scanpath:
    """Movements are added in order of time. `pose` is where they leave the eye, and when it is free."""

    def __init__(self, pose: Pose, timing: SaccadeTiming, rng: Generator) -> None:
        self.pose = pose
        self._timing = timing
        self._rng = rng
        self._dilation_mm = 0.0
        self._parts: list[NDArray[Any]] = []

    def take(self) -> Stretch:
        """What has been added since the last call."""
        parts, self._parts = self._parts, []
        return Stretch(joined(parts, MOVEMENT), self.pose.t_us)

    def stay(self, median_ms: float, log_sd: float = 0.2) -> None:
        """Keep the eye where it is for a log-normal time."""
        x_px, y_px, t_us = self.pose
        self.pose = Pose(x_px, y_px, t_us + round(1000 * median_ms * self._rng.lognormal(0, log_sd)))

    def linger(self, median_ms: float) -> None:
        """After reading: let the last fixation reach a log-normal age, unless it is older already."""
        age_us = round(1000 * median_ms * self._rng.lognormal(0, _LINGER_LOG_SD))
        landed_us = int(self._parts[-1]["landing_us"][-1])
        self.pose = self.pose._replace(t_us=max(self.pose.t_us, landed_us + age_us))

    def dilate(self, peak_mm: float) -> None:
        """The pupil responds from the next saccade on."""
        self._dilation_mm += peak_mm

    def read(self, tokens: NDArray[Any], route: NDArray[Any], styles: NDArray[Any]) -> Race:
        """Returns the reading as it stood at its start, from which it can take another course."""
        race = Race.ready(tokens, route, styles, self._timing, self.pose, self._rng)
        self.add(*race.finish()[:2])
        return race

    def add(self, movements: NDArray[Any], until_us: int) -> None:
        self._parts.append(movements)
        x_px, y_px = (movements["x_px"][-1], movements["y_px"][-1]) if len(movements) else self.pose[:2]
        self.pose = Pose(float(x_px), float(y_px), until_us)

    def count_from(self, first_word: int, first_line: int) -> None:
        """What has been read so far was a part of its page, which starts there."""
        movements = joined(self._parts, MOVEMENT)
        is_on_text = movements["word_index"] != NO_WORD
        movements["word_index"][is_on_text] += first_word
        movements["line"][is_on_text] += first_line
        self._parts = [movements]

    @property
    def is_on_word(self) -> bool:
        return bool(self._parts and len(self._parts[-1]) and self._parts[-1]["word_index"][-1] != NO_WORD)

    def follow(self, down_px: float, duration_us: int) -> None:
        """Stay on the word while it moves. There is no lag, since the eye expects what its own hand does."""
        (x_px, y_px, start_us), last = self.pose, self._parts[-1][-1]
        movement = self.saccade(x_px, y_px + down_px, "following")
        movement["word_index"], movement["line"] = last["word_index"], last["line"]
        movement["landing_us"] = start_us + duration_us
        self.pose = self.pose._replace(t_us=start_us + duration_us)

    def look_at(self, x_px: float, y_px: float, mode: str) -> None:
        """Land on a point. A long saccade falls short, and is corrected."""
        if self._amplitude_deg(x_px, y_px) > _CORRECTED_ABOVE_DEG:
            gain = self._rng.normal(_FIRST_SACCADE_GAIN, 0.03)
            from_x, from_y, _ = self.pose
            self.saccade(from_x + gain * (x_px - from_x), from_y + gain * (y_px - from_y), mode)
            self.stay(_CORRECTION_MS)
        self.saccade(
            self._rng.normal(x_px, _AIM_SD_DEG * self._timing.x_px_per_deg),
            self._rng.normal(y_px, _AIM_SD_DEG * self._timing.y_px_per_deg),
            mode,
        )

    def explore(self, boxes: Sequence[Box], duration_ms: float, mode: str) -> None:
        """Look around in `boxes` as people do in pictures: from the centre, in steps of a few degrees."""
        until_us = self.pose.t_us + 1000 * duration_ms
        while self.pose.t_us < until_us:
            x_px, y_px, _ = self.pose
            box = next((box for box in boxes if box.contains(x_px, y_px)), None)
            if box is None or (len(boxes) > 1 and self._rng.random() < _CHANGE_PICTURE_CHANCE):
                box = boxes[int(self._rng.integers(len(boxes)))]
                x_px, y_px = box.centre_px
            step_deg = self._rng.gamma(3, _VIEWING_SACCADE_DEG / 3)
            angle = self._rng.uniform(0, 2 * math.pi)
            x_px += step_deg * math.cos(angle) * self._timing.x_px_per_deg
            y_px += step_deg * math.sin(angle) * self._timing.y_px_per_deg * 0.7  # Gaze favours the horizon.
            self.saccade(
                _drawn_in(x_px, box.left_px, box.right_px), _drawn_in(y_px, box.top_px, box.bottom_px), mode
            )
            self.stay(_VIEWING_FIXATION_MS, 0.35)

    def carry_on(self, boxes: Sequence[Box], mode: str) -> Iterator[Stretch]:
        """What is planned so far, then exploring without end; or holding still, if there are no `boxes`."""
        while True:
            yield self.take()
            if boxes:
                self.explore(boxes, _IDLE_STRETCH_MS, mode)
            else:
                self.stay(_IDLE_STRETCH_MS)

    def _amplitude_deg(self, x_px: float, y_px: float) -> float:
        across, down = x_px - self.pose.x_px, y_px - self.pose.y_px
        return math.hypot(across / self._timing.x_px_per_deg, down / self._timing.y_px_per_deg)

    def saccade(self, x_px: float, y_px: float, mode: str) -> NDArray[Any]:
        """Land exactly there. Returns the movement, in an array of one that may still be amended."""
        from_x, from_y, launch_us = self.pose
        typical_ms = self._timing.base_ms + self._timing.ms_per_deg * self._amplitude_deg(x_px, y_px)
        self.stay(typical_ms, self._timing.log_sd)
        self.pose = Pose(x_px, y_px, self.pose.t_us)
        row = (
            launch_us,
            self.pose.t_us,
            from_x,
            from_y,
            x_px,
            y_px,
            NO_WORD,
            NO_WORD,
            MODES.index(mode),
            0,
            self._dilation_mm,
        )
        self._dilation_mm = 0.0
        self._parts.append(np.array([row], MOVEMENT))
        return self._parts[-1]


def _drawn_in(position: float, low: float, high: float) -> float:
    """Reflected into the range, and pulled towards its middle."""
    span = max(high - low, 1.0)
    reflected = high - abs((position - low) % (2 * span) - span)
    return reflected + _CENTRE_PULL * ((low + high) / 2 - reflected)
