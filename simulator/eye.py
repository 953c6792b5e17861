"""The eye: it carries out plans, blinks, and keeps the truth until it is asked for.

A plan is drawn on only as far as time has got, in stretches of its own choosing, so neither the moments
at which the eye is sampled nor the moments at which its truth is taken change what it does.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.scene import NEVER_US
from gazerig.core.screen import Screen
from gazerig.simulator.dynamics import Anatomy, Trace, trace
from gazerig.simulator.movements import MODES, MOVEMENT, NO_WORD, WAVEFORM_TAIL, Pose, Stretch, joined
from gazerig.simulator.traits import ReaderTraits

if TYPE_CHECKING:
    import polars as pl

_BLINK = np.dtype([("start_us", "i8"), ("end_us", "i8")])
_BLINK_MEDIAN_US, _BLINK_LOG_SD = 150_000, 0.4
_LID_TRAVEL_US = 45_000
# A blink that falls due this long before a long saccade goes with it. Over a fixation of 250 ms,
# that makes blinks about three times as likely at return sweeps.
_BLINK_PULL_US, _LONG_SACCADE_DEG = 500_000, 10.0


class Eye:
    """Both eyes, which move as one. Until the first plan they rest on the centre of the screen."""

    def __init__(self, screen: Screen, traits: ReaderTraits, rng: Generator) -> None:
        self.traits = traits
        self._anatomy = Anatomy(
            int(rng.integers(2**62)),
            *screen.px_per_deg,
            saturation_deg=float(traits.saccade_saturation_deg),
            waveform_tail=WAVEFORM_TAIL,
            drift_deg2_s=traits.drift_arcmin2_s / 60**2,
            pupil_mm=float(traits.pupil_mm),
            lid_travel_us=_LID_TRAVEL_US,
        )
        self._movements = np.zeros(1, MOVEMENT)
        self._movements[["launch_us", "landing_us"]] = -NEVER_US, -NEVER_US
        self._movements[["x_px", "y_px"]] = self._movements[["from_x_px", "from_y_px"]] = screen.centre_px
        self._blinks = np.zeros(0, _BLINK)
        self._plan: Iterator[Stretch] = iter(())
        self._blink_rng = rng
        self._onset_us = self._planned_us = self._next_blink_us = NEVER_US
        # The latest starts that `take_truth` has given. The opening rest is no fixation.
        self._told_fixation_us = self._told_blink_us = -NEVER_US

    def interrupt(self, t_us: int) -> Pose:
        """Drop what has not begun by `t_us`. A saccade or blink that is under way runs its course."""
        self._plan_past(t_us)
        self._movements = self._movements[: max(bisect_right(self._movements["launch_us"], t_us), 1)]
        self._blinks = self._blinks[: bisect_right(self._blinks["start_us"], t_us + _LID_TRAVEL_US)]
        self._planned_us = NEVER_US
        last = self._movements[-1]
        return Pose(float(last["x_px"]), float(last["y_px"]), max(t_us, int(last["landing_us"])))

    def follow(
        self, plan: Iterator[Stretch], onset_us: int, blink_rng: Generator, brightening: float = 0.0
    ) -> None:
        """Take up an endless plan that starts from the pose which `interrupt(onset_us)` gave."""
        self._plan, self._blink_rng = plan, blink_rng
        self._onset_us = self._planned_us = onset_us
        opened_us = int(self._blinks["end_us"][-1]) + _LID_TRAVEL_US if len(self._blinks) else onset_us
        self._next_blink_us = self._blink_due_us(max(onset_us, opened_us))

    def trace(self, t_us: NDArray[np.int64]) -> Trace:
        """True gaze, pupil and lid at the rising times `t_us`, none of them before the last `take_truth`."""
        if not len(t_us):
            return trace(self._movements, self._blinks, self._anatomy, t_us)
        self._plan_past(int(t_us[-1]))
        first = max(bisect_right(self._movements["launch_us"], t_us[0]) - 1, 0)
        return trace(self._movements[first:], self._blinks, self._anatomy, t_us)

    def take_truth(self, until_us: int, final: bool = False) -> dict[str, "pl.DataFrame"]:
        """See `SimulatedParticipant.take_truth`."""
        import polars as pl

        self._plan_past(until_us)
        running = max(bisect_right(self._movements["launch_us"], until_us) - 1, 0)
        fixations = self._movements[: running + 1]
        ends_us = np.append(fixations["launch_us"][1:], until_us)
        first = bisect_right(fixations["landing_us"], self._told_fixation_us)
        end = bisect_right(fixations["landing_us"], until_us - 1) if final else running
        fixations, ends_us = fixations[first:end], ends_us[first:end]
        self._told_fixation_us = fixations["landing_us"].max(initial=self._told_fixation_us)
        self._movements = self._movements[running:]

        first = bisect_right(self._blinks["start_us"], self._told_blink_us)
        end = bisect_right(self._blinks["start_us" if final else "end_us"], until_us - final)
        blinks = self._blinks[first:end]
        self._told_blink_us = blinks["start_us"].max(initial=self._told_blink_us)
        self._blinks = self._blinks[bisect_right(self._blinks["end_us"], until_us - _LID_TRAVEL_US) :]

        return {
            "fixations": _fixation_table(fixations, ends_us),
            "blinks": pl.DataFrame(
                {"start_us": blinks["start_us"].copy(), "end_us": np.minimum(blinks["end_us"], until_us)}
            ),
        }

    def _plan_past(self, t_us: int) -> None:
        if self._planned_us > t_us:
            return
        parts, blinks = [self._movements], [self._blinks]
        while self._planned_us <= t_us:
            stretch = next(self._plan)
            stretch.movements["onset_us"] = self._onset_us
            parts.append(stretch.movements)
            blinks.append(np.array(list(self._blinks_in(stretch)), _BLINK))
            self._planned_us = stretch.until_us
        self._movements, self._blinks = joined(parts, MOVEMENT), joined(blinks, _BLINK)

    def _blink_due_us(self, opened_us: int) -> int:
        """When the lid next starts to fall, given that it is fully open from `opened_us`."""
        if not self.traits.blinks_per_minute:
            return NEVER_US
        return opened_us + 1 + round(self._blink_rng.exponential(60e6 / self.traits.blinks_per_minute))

    def _blinks_in(self, stretch: Stretch) -> Iterator[tuple[int, int]]:
        while (due_us := self._next_blink_us) < stretch.until_us:
            start_us = self._with_long_saccade_us(stretch.movements, due_us) + _LID_TRAVEL_US
            end_us = start_us + round(_BLINK_MEDIAN_US * self._blink_rng.lognormal(0, _BLINK_LOG_SD))
            self._next_blink_us = self._blink_due_us(end_us + _LID_TRAVEL_US)
            yield start_us, end_us

    def _with_long_saccade_us(self, movements: NDArray[Any], due_us: int) -> int:
        first, end = movements["launch_us"].searchsorted((due_us, due_us + _BLINK_PULL_US))
        for launch_us, _, from_x, from_y, x_px, y_px, *_ in movements[first:end].tolist():
            if math.hypot(x_px - from_x, y_px - from_y) > _LONG_SACCADE_DEG * self._anatomy.x_px_per_deg:
                return launch_us
        return due_us


def _fixation_table(fixations: NDArray[Any], ends_us: NDArray[np.int64]) -> "pl.DataFrame":
    import polars as pl

    off_text = np.flatnonzero(fixations["word_index"] == NO_WORD)
    return pl.DataFrame(
        [
            pl.Series("start_us", fixations["landing_us"].copy()),
            pl.Series("end_us", ends_us),
            *(pl.Series(name, fixations[name].copy()) for name in ("x_px", "y_px")),
            *(
                pl.Series(name, fixations[name].copy()).scatter(off_text, None)
                for name in ("word_index", "line")
            ),
            pl.Series("mode", [MODES[mode] for mode in fixations["mode"].tolist()], pl.String),
            pl.Series("onset_us", fixations["onset_us"].copy()),
        ]
    )
