"""An emulated EyeLink Host, behind a stand-in for `pylink` or gazerig's own driver."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from gazerig.backends.backend import Surroundings
from gazerig.backends.eyelink import DRIVER_OPTIONS, open_driver
from gazerig.backends.eyelink_emulation import EMULATED_HOST, CameraLink
from gazerig.core.address import Address, rate_hz
from gazerig.core.errors import InputError, TrackerError
from gazerig.core.viewport import Viewport
from gazerig.drivers.eyelink.driver import EyeLinkTracker
from gazerig.simulator.emulators.eyelink.camera import EmulatedCamera
from gazerig.simulator.emulators.eyelink.host import Host
from gazerig.simulator.emulators.eyelink.stand_in import PylinkStandIn
from gazerig.testing.simulated_setup import SimulatedSetup

_FATAL_FAULTS = {"hang", "crash", "hung-transfer"}


@dataclass(kw_only=True, eq=False, repr=False)
class EyeLinkEmulator(SimulatedSetup):
    """Inside its `with` block, `import pylink` gives a stand-in that reaches this Host at any address.

    Time is virtual. It passes in `advance`, in `pylink.msecDelay` and `pumpDelay`, during `doTrackerSetup`, and
    with `virtual_time` in `time.sleep`. Use either `pylink` or `open_tracker` in one test.

    Parameters
    ----------
    seed : int
        Determines the reader, the noise and the faults.
    device, rate_hz, screen : optional
        A preset's name or a `Device`, by default "eyelink-1000"; another rate; and a `Screen`.
    text, task, reader : optional
        A string or a `Page`; "reading", "skimming" or "scanning"; and `ReaderTraits`, by default drawn.
    faults, virtual_time : optional
        A schedule such as "garbage,unplug@5+2", and whether the program's waits and clocks are virtual.

    Raises
    ------
    TrackerError
        If the real `pylink` has been imported, since a script could then reach a real Host.
    InputError
        If an option cannot be used.
    """

    def __post_init__(self) -> None:
        self.device = self.device or "eyelink-1000"
        super().__post_init__()
        self._stack, self._viewport = ExitStack(), Viewport(self.screen.width_px, self.screen.height_px)
        self._disk = Path(self._stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        latency_us = round(1000 * self.sensor.latency_ms)
        self._camera = EmulatedCamera(
            self._gaze, self.clock, lambda: self._viewport, self.schedule, self._disk, latency_us=latency_us
        )
        self._stand_in = PylinkStandIn(self._camera.settings, self._delay, lambda: None)
        self._has_driver = False

    @property
    def pylink(self) -> ModuleType:
        """The stand-in."""
        return self._stand_in.module

    @property
    def settings(self) -> dict[str, str]:
        """The Host's, as commands have left them."""
        return Host(self._disk, self.sensor.rate_hz).settings

    @property
    def files(self) -> dict[str, str]:
        """The text of each data file on the Host, by its name. It is as `edf2asc` would print it, without events."""
        return {path.name: path.read_text(encoding="utf-8") for path in sorted(self._disk.glob("*.edf"))}

    def open_tracker(self, options: str = "") -> EyeLinkTracker:
        """gazerig's driver, not yet started. `options` are those of its address, such as "eyes=left&rate=500"."""
        chosen = Address.parse(f"eyelink?{options}").read_options(**DRIVER_OPTIONS, rate=rate_hz)
        self._has_driver = True
        surroundings = Surroundings(self.clock, self.screen, lambda: self._viewport)
        tracker = open_driver(CameraLink(self._camera, self.clock), EMULATED_HOST, chosen, surroundings)
        return self._stack.enter_context(self._usable_in_runs(tracker))

    def __enter__(self) -> "EyeLinkEmulator":
        if "pylink" in sys.modules:
            self._stack.close()
            raise TrackerError(
                "pylink was imported before the emulator could replace it. Import it, and any script that "
                "uses it, within the test; and open one emulator at a time."
            )
        sys.modules["pylink"] = self.pylink
        self._stack.callback(sys.modules.pop, "pylink", None)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _delay(self, ms: float) -> None:
        self._pass(round(1000 * ms))

    def _pass(self, duration_us: int) -> None:
        super()._pass(duration_us)
        if self._has_driver:  # it takes the feeds itself
            return
        if _FATAL_FAULTS & self.schedule.kinds:
            raise InputError(
                "The faults hang, crash and hung-transfer would end the test run. Call open_tracker first."
            )
        for feed in self._camera.feeds():
            self._stand_in.feed(feed)
