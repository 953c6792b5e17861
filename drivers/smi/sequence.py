"""Decides which samples to believe, puts them on our clock, and counts those that never came.

The wire has no checksum, so a stamp is judged by its neighbours. One that follows the last by a period is
believed at once. Any other is held back: a gap needs a second sample to bear it out, and a clock that has
jumped needs three more. What nothing bears out was spoilt, and is counted with the gap that it leaves.
"""

from collections import deque
from typing import NamedTuple

from gazerig.core.scene import NEVER_US
from gazerig.core.tracker import Notice
from gazerig.drivers.smi.clock_fit import ClockFit

_RUN_AFTER_A_GAP, _RUN_AFTER_A_JUMP = 2, 4
_PERIODS_WITHIN_A_RUN = 4.5
_BACKLOG_US, _CATCHING_UP = 1_000_000, 0.8


class Reading(NamedTuple):
    """`arrival_us` is when its line began to arrive, and `values` are as in `Parsed`."""

    device_t_us: int
    arrival_us: int
    values: list[list[float]]


class Sequencer:
    def __init__(self, rate_hz: float) -> None:
        self._period_us = 1e6 / rate_hz
        self._fit = ClockFit()
        self._believed: deque[Reading] = deque(maxlen=64)
        self._held: deque[Reading] = deque(maxlen=16)
        self._last_us: int | None = None
        self._is_counting, self._wanted_from_us = False, NEVER_US
        self._placed: list[tuple[int, Reading]] = []
        self._notices: list[Notice] = []
        self._missed = 0

    def feed(self, reading: Reading) -> None:
        continues_held = self._held and self._follows(self._held[-1], reading)
        if self._believed and self._follows(self._believed[-1], reading) and not continues_held:
            self._believe([reading])
        elif not self._is_repeat(reading):
            run = self._run_ending_in(reading)
            self._held.append(reading)
            if len(run) >= _RUN_AFTER_A_GAP and self._is_after_a_gap(run):
                self._believe(run)
            elif len(run) >= _RUN_AFTER_A_JUMP:
                self._follow_jump(run)

    def resume(self, t_us: int) -> None:
        """Give the samples taken from `t_us` on, and count from the first. Others only teach the clock."""
        self._wanted_from_us = t_us

    def pause(self, t_us: int) -> None:
        """Samples were due until `t_us`, and no more are expected."""
        if self._is_counting and self._last_us is not None:
            self._missed += max(0, int((t_us - self._last_us) / self._period_us - 0.25))
        self._held.clear()
        self._is_counting, self._wanted_from_us = False, NEVER_US

    def take(self, now_us: int) -> tuple[list[tuple[int, Reading]], list[Notice]]:
        """The samples believed since the last call, each with its time, and what befell the others."""
        if self._missed:
            message = f"{self._missed:,} of the tracker's samples did not arrive, or arrived spoilt."
            self._notices.append(Notice(now_us, "gap", message, self._missed))
        taken = self._placed, self._notices
        self._placed, self._notices, self._missed = [], [], 0
        return taken

    def _periods(self, earlier: Reading, later: Reading) -> float:
        return (later.device_t_us - earlier.device_t_us) / self._period_us

    def _follows(self, earlier: Reading, later: Reading) -> bool:
        return 0.5 < self._periods(earlier, later) < 1.5

    def _is_repeat(self, reading: Reading) -> bool:
        return any(
            other.device_t_us == reading.device_t_us and other.values == reading.values
            for other in (*self._held, *self._believed)
        )

    def _run_ending_in(self, reading: Reading) -> list[Reading]:
        run = [reading]
        for held in reversed(self._held):
            if 0.5 < self._periods(held, run[0]) < _PERIODS_WITHIN_A_RUN:
                run.insert(0, held)
        return run

    def _is_after_a_gap(self, run: list[Reading]) -> bool:
        first, last = run[0], run[-1]
        if not self._believed or self._periods(self._believed[-1], first) <= 0.5:
            return False
        wait_us = self._fit.longest_wait_us(first.device_t_us, first.arrival_us)
        # Very late samples are a backlog if they come faster than they were taken, and else a new clock.
        pace = (last.arrival_us - first.arrival_us) / (last.device_t_us - first.device_t_us)
        return wait_us >= 0 and (wait_us < _BACKLOG_US or pace < _CATCHING_UP)

    def _follow_jump(self, run: list[Reading]) -> None:
        first = run[0]
        t_us = min(reading.arrival_us - (reading.device_t_us - first.device_t_us) for reading in run)
        if self._is_counting and self._last_us is not None:
            # Only arrivals can now tell whether the tracker went on sampling.
            due_us = self._last_us + round(self._period_us)
            if t_us - due_us < self._period_us / 2 + 2 * self._fit.usual_wait_us:
                t_us = min(t_us, due_us)
            else:
                self._missed += round((t_us - due_us) / self._period_us)
            jump_s = (first.device_t_us - self._believed[-1].device_t_us - (t_us - self._last_us)) / 1e6
            self._notices.append(
                Notice(t_us, "clock-jump", f"The tracker's clock jumped by {jump_s:+.3f} s.")
            )
        self._fit.restart(first.device_t_us, t_us)
        self._believed.clear()
        self._believe(run)

    def _believe(self, run: list[Reading]) -> None:
        self._held.clear()
        for reading in run:
            if self._is_counting and self._believed:
                self._missed += round(self._periods(self._believed[-1], reading)) - 1
            t_us = self._fit.place(reading.device_t_us, reading.arrival_us)
            self._last_us = t_us if self._last_us is None else max(t_us, self._last_us + 1)
            self._believed.append(reading)
            if self._last_us >= self._wanted_from_us:
                self._placed.append((self._last_us, reading))
                self._is_counting = True
