"""What the fixtures share whose device has one link: on a loopback port in real time, or in memory."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from gazerig.backends.backend import Surroundings, whole_monitor
from gazerig.backends.emulation import MemoryLink
from gazerig.core.clock import Clock, SystemClock
from gazerig.core.errors import TrackerError
from gazerig.core.tracker import AnyTracker
from gazerig.testing.simulated_setup import SimulatedSetup

_Setup = TypeVar("_Setup", bound="EmulatorSetup")


class EmulatorSetup(SimulatedSetup):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._faults = self.schedule
        self._link: MemoryLink | None = None
        self._has_link = False
        self._stack = ExitStack()

    def __enter__(self: _Setup) -> _Setup:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _pass(self, duration_us: int) -> None:
        super()._pass(duration_us)
        if self._link:
            self._link.catch_up()

    def _begin_link(self) -> int:
        """Start the gaze, and give the time from which the device runs."""
        if self._has_link:
            raise TrackerError(
                f"This emulator has its link already. Use that, or another {type(self).__name__}."
            )
        self._has_link, now_us = True, self.clock.now_us()
        self._gaze.start(now_us)
        return now_us

    def _serve_in_real_time(self, serve: Callable[[Clock, Callable[[], bool]], None]) -> None:
        """`serve` is given the clock, and a function that says when to end."""
        self.clock, is_over = SystemClock(self.clock.now_us()), threading.Event()
        arguments = (self.clock, is_over.is_set)
        thread = threading.Thread(target=serve, args=arguments, name="gazerig emulator", daemon=True)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(is_over.set)

    def _surroundings(self) -> Surroundings:
        viewport = whole_monitor(self.screen)
        return Surroundings(self.clock, self.screen, lambda: viewport)

    def _keep(self, tracker: AnyTracker) -> AnyTracker:
        self._stack.enter_context(tracker)
        return self._usable_in_runs(tracker)
