"""An emulated Tobii beneath `tobii_research`, in the test's own process."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import SystemClock
from gazerig.core.errors import InputError, TrackerError
from gazerig.core.viewport import Viewport
from gazerig.simulator.emulators.tobii.device import EmulatedDevice
from gazerig.simulator.emulators.tobii.stand_in import StandIn
from gazerig.testing.simulated_setup import SimulatedSetup
from gazerig.testing.tobii_imports import SDK_IMPORTS, Reply

_TICK_S = 0.002
_LANDING_US, _COLLECTING_STEP_US = 700_000, 20_000
_FATAL_FAULTS = {"hang", "crash"}


@dataclass(kw_only=True, eq=False, repr=False)
class TobiiEmulator(SimulatedSetup):
    """Inside its `with` block, `tobii_research` finds this tracker and no other.

    Callbacks come from another thread in real time, and `advance` skips ahead. With `virtual_time`, time passes
    only in `advance` and in this thread's `time.sleep` and `pygame.time`, and callbacks come from within those.

    Parameters
    ----------
    seed : int
        Determines the reader, the noise and the faults.
    device, rate_hz, screen : optional
        A preset's name or a `Device`, by default "tobii-tx300" at 120 Hz; another rate; and a `Screen`.
    text, task, reader : optional
        A string or a `Page`; "reading", "skimming" or "scanning"; and `ReaderTraits`, by default drawn.
    faults, virtual_time : optional
        A schedule such as "garbage,unplug@5+2", and whether time is virtual.

    Attributes
    ----------
    callback_errors : list of exceptions
        What your callbacks raised, which never reaches a script. The first that is left at the end is raised then.

    Raises
    ------
    TrackerError
        If the SDK is absent, or has been imported with its native library.
    InputError
        If an option cannot be used.
    """

    def __post_init__(self) -> None:
        version = str(SDK_IMPORTS.take_over().version)
        super().__post_init__()
        faults = self.schedule
        if _FATAL_FAULTS & {fault.kind for fault in (*faults.episodes, *faults.recurring)}:
            raise InputError(
                "The faults hang and crash would end the test run. Use them with the address emulated:tobii."
            )
        viewport = Viewport(self.screen.width_px, self.screen.height_px)
        self.callback_errors: list[BaseException] = []
        self._device = EmulatedDevice(self._gaze, self.clock, self.screen, lambda: viewport, faults)
        self._stand_in = StandIn(self._device.settings(version), threading.Event())
        self._feeding, self._closing = threading.RLock(), threading.Event()
        self._real_us: int | None = None
        self._stack = ExitStack()

    def __enter__(self) -> "TobiiEmulator":
        if SDK_IMPORTS.answer:
            raise TrackerError("A Tobii emulator is open already. Use that one, or close it first.")
        self._pass(0)
        self._stack.enter_context(self.hosting_program())
        if not self.virtual_time:
            SimulatedBackend(Address.parse("sim")).warm_up()
            thread = threading.Thread(target=self._keep_time, name="gazerig Tobii emulator", daemon=True)
            thread.start()
            self._stack.callback(thread.join, timeout=5)
        SDK_IMPORTS.answer = self._answer
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._closing.set()
        self._stack.close()
        SDK_IMPORTS.answer = None
        if interop := sys.modules.get("tobiiresearch.interop.interop"):
            vars(interop)["__callbacks"].clear()  # or a forgotten subscription would swallow the next test's
        if self.callback_errors and not kind:
            raise self.callback_errors[0]

    def _answer(self, name: str, arguments: tuple[Any, ...], reply: Reply) -> None:
        # Without the lock: the SDK may call with a lock of its own, which the feeding thread is waiting for.
        if name == "subscribe_to":
            stream, handle, deliver = arguments
            self._stand_in.call_function(name, (stream, handle, partial(self._deliver, deliver)), reply)
        elif name == "screen_based_calibration_collect_data":
            reply(self._collect(name, arguments))
        else:
            self._stand_in.call_function(name, arguments, reply)
            if name == "calibration_leave_calibration_mode":
                self._gaze.look(None, self.clock.now_us())

    def _deliver(self, deliver: Callable[[Any], None], data: Any) -> None:
        try:
            deliver(data)
        except NameError as error:  # the SDK's own handler fails so, whatever the callback raised
            self.callback_errors.append(error.__context__ or error)

    def _collect(self, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """Only now is it known where the script has drawn its target, so the eye is given time to get there."""
        _, x, y = arguments
        results: list[tuple[Any, ...]] = []
        with self._feeding:
            self._gaze.look((x * self.screen.width_px, y * self.screen.height_px), self.clock.now_us())
            self._pass(_LANDING_US)
            self._stand_in.call_function(name, arguments, results.append)
            while not results:
                self._pass(_COLLECTING_STEP_US)
        return results[0]

    def _pass(self, duration_us: int) -> None:
        with self._feeding:
            super()._pass(duration_us)
            for feed in self._device.feeds():
                self._stand_in.feed(feed | {"real_us": self._real_us})

    def _keep_time(self) -> None:
        real, passed_us = SystemClock(), 0
        origin_us = time.perf_counter_ns() // 1000 - real.now_us()
        while not self._closing.wait(_TICK_S):
            with self._feeding:
                step_us = real.now_us() - passed_us
                passed_us += step_us
                self._real_us = origin_us + passed_us
                self._pass(step_us)
