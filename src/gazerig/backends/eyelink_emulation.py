"""`emulated:eyelink`: the simulated participant, behind an emulated Host and the real driver."""

import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from gazerig.backends.address_options import one_of
from gazerig.backends.backend import Surroundings
from gazerig.backends.emulation import seeded_faults
from gazerig.backends.eyelink import DRIVER_OPTIONS, open_driver
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.clock import Clock
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.drivers.eyelink.driver import helper_program
from gazerig.drivers.helper_process.feeding import EmulatedLink
from gazerig.simulator.devices import find_device
from gazerig.simulator.emulators.eyelink.camera import STAND_IN, EmulatedCamera
from gazerig.simulator.emulators.faults import Faults

EMULATED_HOST = "127.0.0.1"
"""The stand-in opens no socket, so this is only a name."""


class EmulatedEyeLinkBackend(SimulatedBackend):
    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = (
        SimulatedBackend.OPTIONS
        | DRIVER_OPTIONS
        | {"faults": Faults.parse, "halves": one_of("flag", "added")}
    )
    usual_device = find_device("eyelink-1000")

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        disk = TemporaryDirectory(prefix="gazerig-eyelink-", ignore_cleanup_errors=True)
        camera = EmulatedCamera(
            source,
            surroundings.clock,
            surroundings.viewport,
            seeded_faults(self.options, surroundings.seed),
            Path(disk.name),
            latency_us=round(1000 * self.device.latency_ms),
            adds_halves=self.options.get("halves") == "added",
        )
        # This Host is new, so names that repeat from run to run are safe.
        names = (f"em{surroundings.segment % 1000:03}{number:03}" for number in count(1))
        options = {name: value for name, value in self.options.items() if name != "rate"}
        link = _LinkWithDisk(camera, surroundings.clock, disk)
        return open_driver(link, EMULATED_HOST, options, surroundings, lambda: next(names))


class CameraLink(EmulatedLink):
    def __init__(self, camera: EmulatedCamera, clock: Clock) -> None:
        super().__init__(camera, helper_program(sys.executable), STAND_IN, lambda _: camera.settings, clock)


class _LinkWithDisk(CameraLink):
    """The Host's disk lasts as long as the link."""

    def __init__(self, camera: EmulatedCamera, clock: Clock, disk: TemporaryDirectory[str]) -> None:
        super().__init__(camera, clock)
        self._disk = disk

    def close(self) -> None:
        super().close()
        self._disk.cleanup()
