"""`emulated:tobii`: the simulated participant, behind the vendor's Python layer and the real driver."""

from collections.abc import Callable
from typing import Any, ClassVar

from gazerig.backends.backend import Surroundings
from gazerig.backends.emulation import seeded_faults
from gazerig.backends.simulation import SimulatedBackend
from gazerig.backends.tobii import licence_file
from gazerig.core.address import Address
from gazerig.core.clock import Clock
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.drivers.helper_process.feeding import EmulatedLink
from gazerig.drivers.tobii.driver import TobiiTracker
from gazerig.drivers.tobii.sdk import VERSIONS, Sdk, find_sdk, sdk_version
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.tobii.device import STAND_IN, EmulatedDevice


class EmulatedTobiiBackend(SimulatedBackend):
    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = SimulatedBackend.OPTIONS | {
        "sdk": sdk_version,
        "faults": Faults.parse,
        "python": str,
        "mode": str,
        "licence": licence_file,
    }

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._sdk = find_sdk(self.options.get("sdk"), self.options.get("python"), emulated=True)

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        clock, viewport = surroundings.clock, surroundings.viewport
        faults = seeded_faults(self.options, surroundings.seed)
        screen = surroundings.geometry.complete("A simulation")
        link = emulated_link(EmulatedDevice(source, clock, screen, viewport, faults), self._sdk, clock)
        return TobiiTracker(
            link,
            clock,
            viewport,
            mode=self.options.get("mode"),
            licence=self.options.get("licence"),
            tap=surroundings.tap,
        )


def emulated_link(device: EmulatedDevice, sdk: Sdk, clock: Clock) -> EmulatedLink:
    def settings(is_first: bool) -> dict[str, Any]:
        return device.settings(sdk.version or VERSIONS[0], is_set_up=is_first)

    return EmulatedLink(device, sdk.program, STAND_IN, settings, clock)
