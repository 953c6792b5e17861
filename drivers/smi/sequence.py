"""Decides which samples to believe, puts them on our clock, and counts those that never came.

The wire has no checksum, so a stamp is judged by its neighbours. One that follows the last by a period is
believed at once. Any other is held back: a gap needs a second sample to bear it out, and a clock that has
jumped needs three more in a row. What nothing bears out was spoilt, and is counted with the gap that it leaves.
"""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

from gazerig.core.scene import NEVER_US
from gazerig.core.tracker import Notice
from gazerig.drivers.clock_fit import ClockFit

_RUN_AFTER_A_GAP, _RUN_AFTER_A_JUMP, _RUN_TO_TELL_THE_PACE = 2, 4, 12
_PERIODS_WITHIN_A_RUN = 4.5
_VERY_LATE_US, _CATCHING_UP = 100_000, 0.8


class SampleLine(NamedTuple):
    """`arrival_us` is when its line began to arrive, and `values` are as in `Parsed`."""

    device_t_us: int
    arrival_us: int
    values: list[list[float]]


class Sequencer:
    def __init__(self, rate_hz: float) -> None:
        self._period_us = 1e6 / rate_hz
        self._fit = ClockFit()
        self._believed: deque[SampleLine] = deque(maxlen=64)
        self._held: deque[SampleLine] = deque(maxlen=32)
        self._last_us: int | None = None
        self._is_counting = False
        self._wanted_from_us = self._wanted_until_us = NEVER_US
        self._placed: list[tuple[int, SampleLine]] = []
        self._notices: list[Notice] = []
        self._missed = 0

    def feed(self, reading: SampleLine) -> None:
        continues_held = self._held and self._follows(self._held[-1], reading)
        if self._believed and self._follows(self._believed[-1], reading) and not continues_held:
            self._believe([reading])
        elif not self._is_repeat(reading):
            run = self._run_ending_in(reading)
            self._held.append(reading)
            self._judge(run)

    def want_from(self, t_us: int) -> None:
        """Give the samples taken from `t_us` on, and count from the first. Others only teach the clock."""
        self._wanted_from_us, self._wanted_until_us = t_us, NEVER_US

    def want_until(self, t_us: int) -> None:
        self._wanted_until_us = t_us

    def finish(self) -> None:
        """No more will come, so whatever was due by the end is missed."""
        self._count_missed(NEVER_US)
        self._held.clear()
        self._is_counting, self._wanted_from_us = False, NEVER_US

    def take(self, now_us: int) -> tuple[list[tuple[int, SampleLine]], list[Notice]]:
        """The samples believed since the last call, each with its time, and what befell the others."""
        if self._missed:
            message = f"{self._missed:,} of the tracker's samples did not arrive, or arrived spoilt."
            self._notices.append(Notice(now_us, "gap", message, self._missed))
        taken = self._placed, self._notices
        self._placed, self._notices, self._missed = [], [], 0
        return taken

    def _periods(self, earlier: SampleLine, later: SampleLine) -> float:
        return (later.device_t_us - earlier.device_t_us) / self._period_us

    def _follows(self, earlier: SampleLine, later: SampleLine) -> bool:
        return 0.5 < self._periods(earlier, later) < 1.5

    def _is_repeat(self, reading: SampleLine) -> bool:
        return any(
            other.device_t_us == reading.device_t_us and other.values == reading.values
            for other in (*self._held, *self._believed)
        )

    def _run_ending_in(self, reading: SampleLine) -> list[SampleLine]:
        run = [reading]
        for held in reversed(self._held):
            if 0.5 < self._periods(held, run[0]) < _PERIODS_WITHIN_A_RUN:
                run.insert(0, held)
        return run

    def _ends_unbroken(self, run: list[SampleLine]) -> bool:
        end = run[-_RUN_AFTER_A_JUMP:]
        return len(end) == _RUN_AFTER_A_JUMP and all(self._follows(*pair) for pair in pairwise(end))

    def _judge(self, run: list[SampleLine]) -> None:
        first, last = run[0], run[-1]
        wait_us = self._fit.longest_wait_us(first.device_t_us, first.arrival_us)
        is_gap = bool(self._believed) and self._periods(self._believed[-1], first) > 0.5 and wait_us >= 0
        if is_gap and wait_us > _VERY_LATE_US + 4 * self._fit.usual_wait_us:
            if len(run) < _RUN_TO_TELL_THE_PACE:
                return
            # A backlog comes faster than it was taken. Otherwise the clock was set back during the gap.
            pace = (last.arrival_us - first.arrival_us) / (last.device_t_us - first.device_t_us)
            is_gap = pace < _CATCHING_UP
        if is_gap and len(run) >= _RUN_AFTER_A_GAP:
            self._believe(run)
        elif self._ends_unbroken(run):
            self._follow_jump(run)

    def _follow_jump(self, run: list[SampleLine]) -> None:
        first = run[0]
        t_us = min(reading.arrival_us - (reading.device_t_us - first.device_t_us) for reading in run)
        if self._is_counting and self._last_us is not None:
            # Only arrivals can now tell whether the tracker went on sampling.
            due_us = self._last_us + round(self._period_us)
            if t_us - due_us < self._period_us / 2 + 2 * self._fit.usual_wait_us:
                t_us = min(t_us, due_us)
            else:
                self._count_missed(round((t_us - due_us) / self._period_us))
            jump_s = (first.device_t_us - self._believed[-1].device_t_us - (t_us - self._last_us)) / 1e6
            self._notices.append(
                Notice(t_us, "clock-jump", f"The tracker's clock jumped by {jump_s:+.3f} s.")
            )
        self._fit.restart(first.device_t_us, t_us)
        self._believed.clear()
        self._believe(run)

    def _believe(self, run: list[SampleLine]) -> None:
        self._held.clear()
        for reading in run:
            if self._believed and (count := round(self._periods(self._believed[-1], reading)) - 1):
                self._count_missed(count)
            t_us = self._fit.place(reading.device_t_us, reading.arrival_us)
            self._last_us = t_us if self._last_us is None else max(t_us, self._last_us + 1)
            self._believed.append(reading)
            self._is_counting = self._wanted_from_us <= self._last_us <= self._wanted_until_us
            if self._is_counting:
                self._placed.append((self._last_us, reading))

    def _count_missed(self, count: int) -> None:
        """Those of the `count` after the last that were due in time. A stamp may be a little off its beat."""
        if self._is_counting and self._last_us is not None:
            self._missed += min(count, int((self._wanted_until_us - self._last_us) / self._period_us - 0.1))
