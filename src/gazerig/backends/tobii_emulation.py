"""`emulated:tobii`: the simulated participant, behind the vendor's Python layer and the real driver."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from gazerig.backends.backend import Surroundings
from gazerig.backends.simulation import SimulatedBackend
from gazerig.backends.tobii import licence_file
from gazerig.core.address import Address
from gazerig.core.clock import Clock, VirtualClock
from gazerig.core.errors import TrackerError
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.drivers.tobii.driver import TobiiTracker
from gazerig.drivers.tobii.helper import FED
from gazerig.drivers.tobii.link import ENDED, ProcessLink
from gazerig.drivers.tobii.sdk import VERSIONS, Sdk, find_sdk, sdk_version
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.tobii.device import STAND_IN, EmulatedDevice

_STUCK_S = 60
_RARE_READ_US = 100_000


class EmulatedTobiiBackend(SimulatedBackend):
    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = SimulatedBackend.OPTIONS | {
        "sdk": sdk_version,
        "faults": Faults.parse,
        "python": str,
        "licence": licence_file,
    }

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._sdk = find_sdk(self.options.get("sdk"), self.options.get("python"), emulated=True)

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        clock, viewport = surroundings.clock, surroundings.viewport
        faults = replace(self.options.get("faults", Faults()), seed=surroundings.seed)
        screen = surroundings.geometry.complete("A simulation")
        link = EmulatedLink(EmulatedDevice(source, clock, screen, viewport, faults), self._sdk, clock)
        return TobiiTracker(link, clock, viewport, licence=self.options.get("licence"), tap=surroundings.tap)


class EmulatedLink:
    """The real helper with the stand-in inside, which is fed whenever the driver sends or receives.

    On virtual time every feed is acknowledged before anything else happens, so a run repeats exactly. In
    real time the helper runs freely, and only a rare read waits for the samples that it has just fed.
    """

    def __init__(self, device: EmulatedDevice, sdk: Sdk, clock: Clock) -> None:
        self._device, self._sdk, self._clock = device, sdk, clock
        self._in_lockstep = isinstance(clock, VirtualClock)
        self._process: ProcessLink | None = None
        self._received = b""
        self._unacknowledged, self._fed_us = 0, clock.now_us()
        self._has_ended, self._is_stale = True, False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def restart(self) -> None:
        settings = self._device.settings(self._sdk.version or VERSIONS[0], is_set_up=self._process is None)
        if self._process:
            self._process.close(patience_s=0)
        self._process = ProcessLink(self._sdk, self._clock, (STAND_IN, settings))
        self._process.restart()
        self._received, self._unacknowledged, self._has_ended = b"", 0, False
        self._feed()

    def send(self, line: bytes) -> None:
        if self._in_lockstep and self._clock.now_us() > self._fed_us:
            self._feed()
        if self._process:
            self._process.send(line)
        self._is_stale = True

    def receive(self) -> list[bytes]:
        if self._is_stale or self._clock.now_us() > self._fed_us:
            self._feed()
        self._take(patience_s=0)
        received, self._received = self._received, b""
        return self._device.cut(received) if received else []

    def close(self) -> None:
        self._has_ended = True
        if self._process:
            self._process.close(patience_s=0.5)

    def _feed(self) -> None:
        if self._has_ended and self._clock.now_us() == self._fed_us:
            return
        must_wait = self._in_lockstep or self._clock.now_us() - self._fed_us > _RARE_READ_US
        self._fed_us, self._is_stale = self._clock.now_us(), False
        for feed in self._device.feeds():
            if self._process and not self._has_ended:
                self._process.send(json.dumps({"feed": feed}).encode() + b"\n")
                self._unacknowledged += 1
            while must_wait and self._unacknowledged and not self._has_ended:
                if not self._take(_STUCK_S):
                    raise TrackerError("The Tobii emulator has stopped answering.")

    def _take(self, patience_s: float) -> bool:
        pieces = self._process.receive(patience_s) if self._process else []
        data = b"".join(pieces)
        self._unacknowledged -= data.count(FED)
        self._has_ended |= ENDED in data
        self._received += data.replace(FED, b"")
        return bool(pieces)
