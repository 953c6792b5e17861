"""The cross before a trial: for a fixed time, or until the eye has rested on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent
from gazerig.presenter.contingent.settings import GazeCross
from gazerig.presenter.experiment import Block
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.stage import Stage

CROSS_EVENT = "gaze_cross"
Decision = Literal["again", "calibrated", "begin"]
_LAPSE_US, _LAPSE_SAMPLES = 30_000, 2.5  # a stray or lost sample does not start the rest again
_LATEST_US = 500_000


def hold_cross(stage: Stage, block: Block, cross: Frame, upcoming: Frame, trigger: int) -> None:
    if block.gaze_cross:
        stage.maintenance.hold_cross(WaitingCross(stage, block.gaze_cross, cross, upcoming, trigger))
    elif block.cross_ms:
        stage.hold(cross, duration_us=round(block.cross_ms * 1000), upcoming=upcoming, trigger=trigger)


@dataclass(frozen=True)
class WaitingCross:
    stage: Stage
    settings: GazeCross
    cross: Frame
    upcoming: Frame
    trigger: int

    def until_rested(
        self, px_per_deg: tuple[float, float], offer: Callable[[float | None, bool], Decision]
    ) -> None:
        """`offer` follows each failure. It gets how far off gaze was, and whether that was the last try."""
        stage, settings, attempt, tries_left = self.stage, self.settings, 0, self.settings.tries
        lapse_us = max(_LAPSE_US, _LAPSE_SAMPLES * 1e6 / (stage.rig.tracker.info.rate_hz or math.inf))
        while tries_left:
            attempt, tries_left = attempt + 1, tries_left - 1
            rest = _Rest(self.cross, settings, px_per_deg, lapse_us)
            outcome = stage.hold(
                self.cross,
                duration_us=round(settings.limit_ms * 1000),
                upcoming=self.upcoming,
                interaction=rest,
                trigger=self.trigger,
            )
            result = {"timeout": "timeout", "skip": "skipped"}.get(outcome.kind, "rested")
            t_us = min(outcome.t_us, stage.rig.clock.now_us())
            since_us = round(1000 * settings.rest_ms) if result == "rested" else _LATEST_US
            error_deg = rest.error_deg(stage.recent.between(t_us - since_us, t_us + 1))
            detail = {"attempt": attempt, "shown_ms": outcome.shown_us / 1000, "error_deg": error_deg}
            stage.log.event(t_us, CROSS_EVENT, result, **detail)
            if result != "timeout" or (decision := offer(error_deg, not tries_left)) == "begin":
                return
            if decision == "calibrated":
                tries_left = settings.tries

    def until(self, end_us: int | None) -> None:
        """For a replay, which knows when the cross went. With None, a key of the operator's ends it."""
        interaction = None if end_us is None else _Until(self.cross, end_us - self.stage.rig.display.frame_us)
        self.stage.hold(self.cross, interaction=interaction, trigger=self.trigger)


class _Rest(Interaction):
    follows_samples = True

    def __init__(
        self, cross: Frame, settings: GazeCross, px_per_deg: tuple[float, float], lapse_us: float
    ) -> None:
        self._cross, self._settings, self._px_per_deg, self._lapse_us = cross, settings, px_per_deg, lapse_us
        self.appeared(0)

    def respond(self, event: InputEvent) -> bool:
        return False

    def appeared(self, flip_us: int) -> None:
        self._onset_us, self._has_rested = flip_us, False
        self._first_us = self._last_us = -math.inf

    def hear(self, block: Samples, now_us: int) -> None:
        if not len(block):
            return
        is_on = np.hypot(*self._offsets_deg(block)) <= self._settings.radius_deg
        for t_us in block.t_us[is_on & (block.t_us >= self._onset_us)].tolist():
            if t_us - self._last_us > self._lapse_us:
                self._first_us = t_us
            self._last_us = t_us
        # An eye that has rested and left again, within one block, is not ready.
        is_there = int(block.t_us[-1]) == self._last_us
        self._has_rested = is_there and self._last_us - self._first_us >= 1000 * self._settings.rest_ms

    def frame(self) -> Frame | None:
        return None if self._has_rested else self._cross

    def error_deg(self, samples: Samples) -> float | None:
        """How far the middle of the gaze was from the cross."""
        seen = samples[~samples.lost & (samples.t_us >= self._onset_us)]
        return round(math.hypot(*map(np.median, self._offsets_deg(seen))), 2) if len(seen) else None

    def _offsets_deg(self, samples: Samples) -> list[np.ndarray]:
        axes = zip(samples.gaze_px(), self._cross.scene.target_px or (), self._px_per_deg, strict=True)
        return [(gaze_px - cross_px) / px_per_deg for gaze_px, cross_px, px_per_deg in axes]


class _Until(Interaction):
    follows_samples = True

    def __init__(self, cross: Frame, end_us: int) -> None:
        self._cross, self._end_us, self._is_over = cross, end_us, False

    def respond(self, event: InputEvent) -> bool:
        return False

    def hear(self, block: Samples, now_us: int) -> None:
        self._is_over = now_us >= self._end_us

    def frame(self) -> Frame | None:
        return None if self._is_over else self._cross
