"""The eye: it carries out plans, blinks, and keeps the truth until it is asked for.

A plan is drawn on only as far as time has got, in stretches of its own choosing, so neither the moments
at which the eye is sampled nor the moments at which its truth is taken change what it does.
"""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.scene import NEVER_US
from gazerig.core.screen import Screen
from gazerig.simulator.eye.anatomy import anatomy_of
from gazerig.simulator.eye.blinks import BLINK, LID_TRAVEL_US, BlinkPlan
from gazerig.simulator.eye.dynamics import MEMORY_US, Trace, evaluate
from gazerig.simulator.eye.microsaccades import REFRACTORY_US, plan_microsaccades
from gazerig.simulator.eye.movements import MODES, MOVEMENT, NO_WORD, PURSUIT, Pose, Stretch
from gazerig.simulator.eye.pupil import LIGHT_CHANGE, light_change
from gazerig.simulator.eye.track import Track
from gazerig.simulator.traits import ReaderTraits

if TYPE_CHECKING:
    import polars as pl

_GRACE_US = 1_000_000  # A late sensor may still ask about this long before the last `take_truth`.


class Eye:
    """Both eyes, which share their saccades. Until the first plan they rest on the centre of the screen."""

    def __init__(self, screen: Screen, traits: ReaderTraits, rng: Generator) -> None:
        self.traits = traits
        self._anatomy = anatomy_of(traits, screen, key=int(rng.integers(2**62)))
        self._px_per_deg = screen.px_per_deg
        rest = np.zeros(1, MOVEMENT)
        rest[["launch_us", "landing_us"]] = -NEVER_US, -NEVER_US
        rest[["x_px", "y_px"]] = rest[["from_x_px", "from_y_px"]] = screen.centre_px
        self._movements, self._microsaccades = Track(rest), Track(rest.copy())
        self._blinks = Track(np.zeros(0, BLINK))
        self._lights = Track(np.array([(-NEVER_US, 0, 0, np.inf)], LIGHT_CHANGE))
        self._plan: Iterator[Stretch] = iter(())
        self._onset_us = self._planned_us = NEVER_US
        # The latest start that `take_truth` has given in each table. The opening rest is no event.
        self._told_us = dict.fromkeys(("fixations", "microsaccades", "blinks"), -NEVER_US)

    @property
    def opened_us(self) -> int:
        """When the lid is open again after the last blink that is planned."""
        blinks = self._blinks.rows
        return int(blinks[-1]["end_us"]) + LID_TRAVEL_US if len(blinks) else -NEVER_US

    def interrupt(self, t_us: int) -> Pose:
        """Drop what has not begun by `t_us`. A saccade or blink that is under way runs its course; a pursuit stops."""
        self._plan_past(t_us)
        for track in (self._movements, self._microsaccades):
            track.resize(track.current("launch_us", t_us) + 1)
        self._blinks.resize(self._blinks.count("start_us", t_us + LID_TRAVEL_US))
        self._planned_us = NEVER_US
        last = self._movements.rows[-1]
        if last["mode"] >= PURSUIT and last["landing_us"] > t_us + 1:
            done = (t_us + 1 - last["launch_us"]) / (last["landing_us"] - last["launch_us"])
            for axis in ("x_px", "y_px"):
                last[axis] = last[f"from_{axis}"] + done * (last[axis] - last[f"from_{axis}"])
            last["landing_us"], last["word_index"] = t_us + 1, NO_WORD
        free_us = max(t_us, int(last["landing_us"]), int(self._microsaccades.rows[-1]["landing_us"]))
        return Pose(float(last["x_px"]), float(last["y_px"]), free_us)

    def follow(
        self,
        plan: Iterator[Stretch],
        onset_us: int,
        blink_rng: Generator,
        brightening: float = 0.0,
        sentence_ends: Collection[int] = (),
    ) -> None:
        """Take up an endless plan that starts from the pose which `interrupt(onset_us)` gave.

        Parameters
        ----------
        brightening : float
            How much lighter the screen is than usual, from -1 to 1.
        sentence_ends : collection of int
            The `word_index` of each word that ends a sentence. Blinks favour them.
        """
        self._plan = plan
        self._onset_us = self._planned_us = onset_us
        self._opened_at_onset_us = max(onset_us, self.opened_us)
        self._plan_blinks(sentence_ends, blink_rng)
        self._lights.extend(light_change(self._lights.rows[-1], onset_us, brightening, self.traits.pupil_mm))

    def revise(
        self, plan: Iterator[Stretch], t_us: int, blink_rng: Generator, sentence_ends: Collection[int]
    ) -> None:
        """After `interrupt(t_us)`: go on with another plan for the same screen, which was the same until then."""
        self._plan_blinks(sentence_ends, blink_rng)
        whole, free_us = next(plan), max(t_us, self.opened_us) + LID_TRAVEL_US
        blinks = [blink for blink in self._blink_plan.within(whole) if blink[0] > free_us]
        done = whole.movements["launch_us"].searchsorted(t_us, "right")
        self._plan, self._planned_us = plan, t_us
        self._add(Stretch(whole.movements[done:], whole.until_us), blinks)

    def trace(self, t_us: NDArray[np.int64]) -> Trace:
        """The true state at the rising times `t_us`, none more than a second before the last `take_truth`."""
        values = np.empty((len(Trace._fields), len(t_us)), np.float32)
        if len(t_us):
            self._plan_past(int(t_us[-1]))
            since_us = int(t_us[0]) - MEMORY_US
            movements, microsaccades = (
                track.rows[track.current("launch_us", since_us) :]
                for track in (self._movements, self._microsaccades)
            )
            evaluate(
                movements, microsaccades, self._blinks.rows, self._lights.rows, self._anatomy, t_us, values
            )
        return Trace(values[0], values[1], values[2], values[3], values[4])

    def take_truth(self, until_us: int, final: bool = False) -> dict[str, "pl.DataFrame"]:
        """See `SimulatedParticipant.take_truth`. "microsaccades" has `start_us`, `end_us`, `amplitude_deg`."""
        import polars as pl

        self._plan_past(until_us)
        running = self._movements.current("launch_us", until_us)
        end = self._movements.count("landing_us", until_us - 1) if final else running
        untold = self._untold("fixations", self._movements, "landing_us", end)
        ends_us = np.append(self._movements.rows["launch_us"][1 : running + 1], until_us)
        fixations = _fixation_table(self._movements.rows[untold], ends_us[untold])

        def events(name: str, track: Track, start: str, end: str) -> tuple[NDArray[Any], dict[str, Any]]:
            count = track.count(start, until_us - 1) if final else track.count(end, until_us)
            rows = track.rows[self._untold(name, track, start, count)]
            return rows, {"start_us": rows[start].copy(), "end_us": np.minimum(rows[end], until_us)}

        _, blinks = events("blinks", self._blinks, "start_us", "end_us")
        small, microsaccades = events("microsaccades", self._microsaccades, "launch_us", "landing_us")
        microsaccades["amplitude_deg"] = np.hypot(
            (small["x_px"] - small["from_x_px"]) / self._px_per_deg[0],
            (small["y_px"] - small["from_y_px"]) / self._px_per_deg[1],
        )
        self._forget_before(until_us - _GRACE_US - MEMORY_US)
        return {
            "fixations": fixations,
            "microsaccades": pl.DataFrame(microsaccades),
            "blinks": pl.DataFrame(blinks),
        }

    def _untold(self, name: str, track: Track, start: str, end: int) -> slice:
        """The rows before `end` that were not given yet, and now count as given."""
        first = track.count(start, self._told_us[name])
        if end > first:
            self._told_us[name] = int(track.rows[start][end - 1])
        return slice(first, end)

    def _forget_before(self, t_us: int) -> None:
        for track in (self._movements, self._microsaccades):
            track.forget(track.current("launch_us", t_us))
        for track in (self._blinks, self._lights):
            track.forget(track.current("start_us", t_us))

    def _plan_blinks(self, sentence_ends: Collection[int], rng: Generator) -> None:
        self._blink_plan = BlinkPlan(
            self.traits.blinks_per_minute, self._px_per_deg[0], sentence_ends, self._opened_at_onset_us, rng
        )

    def _plan_past(self, t_us: int) -> None:
        while self._planned_us <= t_us:
            stretch = next(self._plan)
            self._add(stretch, list(self._blink_plan.within(stretch)))

    def _add(self, stretch: Stretch, blinks: list[tuple[int, int]]) -> None:
        stretch.movements["onset_us"] = self._onset_us
        self._movements.extend(stretch.movements)
        self._add_microsaccades(self._movements.rows[-1 - len(stretch.movements) :], stretch.until_us)
        if blinks:
            self._blinks.extend(np.array(blinks, BLINK))
        self._planned_us = stretch.until_us

    def _add_microsaccades(self, movements: NDArray[Any], until_us: int) -> None:
        known = len(self._microsaccades.rows)
        room = self._microsaccades.room((until_us - self._planned_us) // REFRACTORY_US + 2)
        added = plan_microsaccades(movements, room[known - 1 :], self._anatomy, self._planned_us, until_us)
        self._microsaccades.resize(known + added)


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
            pl.Series("mode", MODES).gather(fixations["mode"].astype(np.uint32)),
            pl.Series("onset_us", fixations["onset_us"].copy()),
        ]
    )
