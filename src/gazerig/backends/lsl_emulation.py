"""`emulated:lsl`: the simulated participant, behind a stand-in for pylsl and the real driver."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from gazerig.backends import lsl
from gazerig.backends.address_options import one_of
from gazerig.backends.backend import Surroundings
from gazerig.backends.emulation import seeded_faults
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.lsl.apps import APPS
from gazerig.simulator.emulators.lsl.network import LslNetwork, stand_in_module
from gazerig.simulator.emulators.lsl.sender import EmulatedSender


class EmulatedLslBackend(SimulatedBackend):
    """`rate` is the emulated camera's own, and `app` is whose stream it sends."""

    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = {
        **SimulatedBackend.OPTIONS,
        **lsl.DRIVER_OPTIONS,
        "app": one_of(*APPS),
        "faults": Faults.parse,
    }

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        app, network = APPS[self.options.get("app", "xdf")], LslNetwork(surroundings.clock)
        faults = seeded_faults(self.options, surroundings.seed)
        EmulatedSender(
            network, app, source, surroundings.viewport, faults, round(1000 * self.device.latency_ms)
        )
        options = {name: value for name, value in self.options.items() if name in lsl.DRIVER_OPTIONS}
        # This tracker is set to the stimulus's pixels, so a scaled display leaves no doubt.
        unscaled = replace(surroundings, viewport=lambda: replace(surroundings.viewport(), monitor_px=None))
        tracker = lsl.open_driver(stand_in_module(lambda: network), app.name, options, unscaled)
        tracker.info = replace(tracker.info, name=f"emulated {tracker.info.name}, {source.info.name}")
        return tracker
