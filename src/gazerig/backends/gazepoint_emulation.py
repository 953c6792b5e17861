"""`emulated:gazepoint` and `gazerig emulate gazepoint`: the simulated participant behind an emulated server."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, ClassVar

from gazerig.backends import gazepoint
from gazerig.backends.backend import Surroundings
from gazerig.backends.emulation import MemoryLink, address_with, reader_to_serve, seeded_faults
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.clock import SystemClock, VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.core.tracker import GazeSource
from gazerig.drivers.gazepoint.tracker import GazepointTracker
from gazerig.drivers.links import BREAK
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.gazepoint.device import GazepointControl
from gazerig.simulator.emulators.gazepoint.serving import ControlServer

# On virtual time a point then fits the presenter's slot, so that every screen appears when it does with `sim`.
BRISK_CALIBRATION = {"collect": 0.49}


class EmulatedGazepointBackend(SimulatedBackend):
    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = {
        **SimulatedBackend.OPTIONS,
        **gazepoint.DRIVER_OPTIONS,
        "faults": Faults.parse,
    }
    options_free_on_resume = gazepoint.GazepointBackend.options_free_on_resume

    def attach(self, source: GazeSource, surroundings: Surroundings) -> GazepointTracker:
        device = GazepointControl(
            source,
            surroundings.geometry.complete("A simulation"),
            surroundings.clock.now_us(),
            faults=seeded_faults(self.options, surroundings.seed),
            viewport=surroundings.viewport,
        )
        link = MemoryLink(RenewedConnection(device), None, surroundings.clock)
        pace = BRISK_CALIBRATION if isinstance(surroundings.clock, VirtualClock) else {}
        tracker = gazepoint.open_driver(link, pace | self.options, surroundings)
        tracker.info = replace(tracker.info, name=f"emulated Gazepoint, {source.info.name}", simulated=True)
        return tracker


class RenewedConnection:
    """A connection in memory that is made again after the server has ended it, as the driver's socket is."""

    def __init__(self, device: GazepointControl) -> None:
        self._device, self._client = device, device.connect()

    def is_plugged_in(self, t_us: int) -> bool:
        return self._device.is_plugged_in(t_us)

    def write(self, data: bytes, t_us: int) -> None:
        if self.is_plugged_in(t_us):
            self._client.write(data, t_us)

    def read(self, until_us: int) -> list[tuple[int, bytes]]:
        self._device.run(until_us)
        arrived = self._client.wire.arrivals(until_us)
        if self._client.is_cut_off:
            self._client = self._device.connect()
            arrived.append((until_us, BREAK))
        return arrived


def emulate_gazepoint(
    *,
    port: int = 0,
    device: str = "gazepoint-gp3",
    rate_hz: float | None = None,
    seed: int = 0,
    faults: str = "",
    screen: Geometry | None = None,
    seconds: float | None = None,
    announce: Callable[[str], None] = print,
    is_over: Callable[[], bool] = lambda: False,
) -> None:
    """Serve a reading participant to any client of the Open Gaze API, on loopback and in real time, until Ctrl-C.

    Parameters
    ----------
    port : int
        0 takes a free one. Gazepoint Control has 4242.
    device, rate_hz
        A preset, and another rate for it.
    seed : int
        Determines the reader, the noise and the faults.
    faults : str
        A schedule such as "drift,unplug@40+2", whose times count from the announcement.
    screen : Screen, optional
        The monitor that the participant reads from.
    seconds, is_over : optional
        End by itself after this long, or once this is true.
    announce : callable
        Is given the port's number, as soon as a client may connect.

    Raises
    ------
    InputError
        If a setting cannot be used.
    TrackerError
        If the port is taken.
    """
    if not 0 <= port <= 65_535:
        raise InputError("A port is from 0 to 65535.")
    schedule = Faults.parse(faults, seed)
    emulation = EmulatedGazepointBackend(address_with("emulated:gazepoint", device=device, rate=rate_hz))
    reader, monitor = reader_to_serve(emulation, screen, seed)
    control = GazepointControl(reader, monitor, faults=schedule, show=reader.look)
    with closing(ControlServer(control, port)) as server:
        clock, end_us = SystemClock(), math.inf if seconds is None else seconds * 1e6
        announce(str(server.port))
        server.serve(clock, lambda: is_over() or clock.now_us() >= end_us)
