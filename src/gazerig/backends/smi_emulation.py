"""`emulated:smi` and `gazerig emulate smi`: the simulated participant behind an emulated iView X."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, ClassVar

from gazerig.backends import smi
from gazerig.backends.backend import Surroundings
from gazerig.backends.emulation import MemoryLink, address_with, reader_to_serve, seeded_faults
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import SystemClock
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.core.tracker import Eyes, GazeSource
from gazerig.drivers.smi.codec import Format
from gazerig.drivers.smi.handshake import lowest_baud
from gazerig.drivers.smi.links import USUAL_LISTEN_PORT
from gazerig.drivers.smi.tracker import SmiTracker
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.smi.device import IViewX
from gazerig.simulator.emulators.smi.serving import Terminal, UdpPort, serve


class EmulatedSmiBackend(SimulatedBackend):
    """`rate` is the emulated camera's own, and `eyes` are those that it follows."""

    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = {
        **SimulatedBackend.OPTIONS,
        **smi.DRIVER_OPTIONS,
        "baud": smi.baud,
        "faults": Faults.parse,
    }

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.eyes: Eyes = self.options.get("eyes", "both")
        format = Format(pupil=True, head=self.options.get("head", False))
        enough = max(smi.USUAL_BAUD, lowest_baud(format, self.device.rate_hz, self.eyes))
        self.baud: int = self.options.get("baud", enough)

    def warm_up(self) -> None:
        super().warm_up()
        smi.compile_parser()

    def attach(self, source: GazeSource, surroundings: Surroundings) -> SmiTracker:
        device = IViewX(
            source,
            surroundings.geometry.complete("A simulation"),
            surroundings.clock.now_us(),
            baud=self.baud,
            eyes=self.eyes,
            faults=seeded_faults(self.options, surroundings.seed),
            viewport=surroundings.viewport,
        )
        options = {name: value for name, value in self.options.items() if name != "rate"}
        tracker = smi.open_driver(MemoryLink(device, self.baud, surroundings.clock), options, surroundings)
        tracker.info = replace(tracker.info, name=f"emulated SMI, {source.info.name}", simulated=True)
        return tracker


def emulate_smi(
    *,
    udp: bool = False,
    port: int = 0,
    reply_port: int = USUAL_LISTEN_PORT,
    baud: int | None = None,
    device: str | None = None,
    rate_hz: float | None = None,
    eyes: str = "both",
    seed: int = 0,
    faults: str = "",
    screen: Geometry | None = None,
    seconds: float | None = None,
    announce: Callable[[str], None] = print,
    is_over: Callable[[], bool] = lambda: False,
) -> None:
    """Serve a reading participant to any program, in real time, until Ctrl-C.

    Parameters
    ----------
    udp : bool
        Listen on loopback UDP, and not on a pseudo-terminal.
    port, reply_port : int
        For UDP. Port 0 takes a free one. Answers go to the latest sender, and to `reply_port` unless it is 0.
    baud : int, optional
        Of the pseudo-terminal. By default 115200, or what the rate needs.
    device, rate_hz, eyes
        A preset such as "smi-red", another rate for it, and "both", "left" or "right".
    seed : int
        Determines the reader, the noise and the faults.
    faults : str
        A schedule such as "drift,unplug@40+2", whose times count from the announcement.
    screen : Screen, optional
        The monitor that the participant reads from.
    seconds, is_over : optional
        End by itself after this long, or once this is true.
    announce : callable
        Is given the terminal's path or the port's number, as soon as a client may connect.

    Raises
    ------
    InputError
        If a setting cannot be used.
    TrackerError
        If the port is taken.
    """
    if not (0 <= port <= 65_535 and 0 <= reply_port <= 65_535):
        raise InputError("A UDP port is from 0 to 65535.")
    if (udp and baud) or (not udp and (port or reply_port not in (0, USUAL_LISTEN_PORT))):
        raise InputError(
            "--baud is for a pseudo-terminal and --port and --reply-port are for --udp. Leave one out."
        )
    schedule = Faults.parse(faults, seed)
    emulation = EmulatedSmiBackend(
        address_with("emulated:smi", baud=baud, device=device, rate=rate_hz, eyes=eyes)
    )
    reader, monitor = reader_to_serve(emulation, screen, seed)
    tracker = IViewX(
        reader,
        monitor,
        baud=None if udp else emulation.baud,
        eyes=emulation.eyes,
        faults=schedule,
        show=reader.look,
    )
    with closing(UdpPort(port, reply_port) if udp else Terminal()) as outlet:
        clock, end_us = SystemClock(), math.inf if seconds is None else seconds * 1e6
        announce(outlet.name)
        serve(tracker, outlet, clock, lambda: is_over() or clock.now_us() >= end_us)
