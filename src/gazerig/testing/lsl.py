"""An emulated LSL network in place of `pylsl`, in the test's own process."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from gazerig.backends.backend import Surroundings
from gazerig.backends.lsl import open_driver
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import SystemClock
from gazerig.core.errors import TrackerError
from gazerig.core.viewport import Viewport
from gazerig.drivers.lsl.tracker import LslTracker
from gazerig.simulator.emulators.lsl.apps import APPS
from gazerig.simulator.emulators.lsl.network import LslNetwork, stand_in_module
from gazerig.simulator.emulators.lsl.publication import Consumer, Publication
from gazerig.simulator.emulators.lsl.sender import EmulatedSender
from gazerig.testing.simulated_setup import SimulatedSetup

_APP = APPS["xdf"]
_open_networks: list[LslNetwork] = []


def _open_network() -> LslNetwork:
    if not _open_networks:
        raise TrackerError(
            "This pylsl is a stand-in, and no LSL emulator is open. Use the fixture lsl_emulator."
        )
    return _open_networks[0]


# One for all tests, since a module that is first imported during one of them keeps it.
_STAND_IN = stand_in_module(_open_network)


@dataclass(kw_only=True, eq=False, repr=False)
class LslEmulator(SimulatedSetup):
    """Inside its `with` block, `pylsl` is a stand-in that opens no socket, and need not be installed.

    It finds one stream, of name and type "Gaze", and any outlet that the test makes. Modules that have already
    imported pylsl, or names from it, get the stand-in too. Use it from one thread at a time.

    Parameters
    ----------
    seed : int
        Determines the reader, the noise and the faults.
    device, rate_hz, screen : optional
        A preset's name or a `Device`, by default "tobii-tx300" at 120 Hz; another rate; and a `Screen`.
    text, task, reader : optional
        A string or a `Page`; "reading", "skimming" or "scanning"; and `ReaderTraits`, by default drawn.
    faults, virtual_time : optional
        A schedule such as "drift,crash@5", and whether time passes only in `advance`, sleeps and calls that wait.

    Attributes
    ----------
    pylsl : module
        The stand-in.
    address : str
        For `gazerig.open_tracker` in this process, in real time.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.virtual_time:
            SimulatedBackend(Address.parse("sim")).warm_up()
            self.clock = SystemClock()
        self.pylsl, self.address = _STAND_IN, f"lsl:{_APP.name}"
        self._viewport = Viewport(self.screen.width_px, self.screen.height_px)
        self._network = LslNetwork(self.clock)
        latency_us = round(1000 * self.sensor.latency_ms)
        EmulatedSender(self._network, _APP, self._gaze, lambda: self._viewport, self.schedule, latency_us)
        self._recordings: list[tuple[str, Consumer]] = []
        self._stack = ExitStack()

    def open_tracker(self) -> LslTracker:
        """gazerig's driver on the emulator's clock, not yet started. Opening it takes two seconds of that."""
        surroundings = Surroundings(self.clock, self.screen, lambda: self._viewport)
        tracker = open_driver(stand_in_module(lambda: self._network), _APP.name, {}, surroundings)
        return self._stack.enter_context(self._usable_in_runs(tracker))

    def start_recorder(self) -> None:
        """From now on take every stream, and each that appears later, as a lab's recorder would."""
        if self._record not in self._network.listeners:
            self._network.update()
            self._network.listeners.append(self._record)
            for publication in self._network.publications:
                self._record(publication)

    def recorded(self, name: str) -> list[tuple[float, Sequence[Any]]]:
        """The stamp and the values of each sample that the recorder has taken from the stream of this name."""
        now_us = self._network.update()
        queues = [consumer.queue for own, consumer in self._recordings if own == name]
        return [
            (stamp_s, values) for queue in queues for due_us, stamp_s, values in queue if due_us <= now_us
        ]

    def __enter__(self) -> "LslEmulator":
        if _open_networks:
            raise TrackerError("An LSL emulator is open already. Use that one, or close it first.")
        _open_networks.append(self._network)
        self._stack.callback(_open_networks.clear)
        if real := sys.modules.get("pylsl"):
            self._replace_everywhere(real)
        self._replace(sys.modules, "pylsl", _STAND_IN)
        self._replace(sys.modules, "pylsl.util", _STAND_IN.util)
        self._stack.enter_context(self.hosting_program())
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _pass(self, duration_us: int) -> None:
        super()._pass(duration_us)
        self._network.update()

    def _record(self, publication: Publication) -> None:
        publication.consumers.add(consumer := Consumer(self.clock.now_us()))
        self._recordings.append((publication.info.name(), consumer))

    def _replace_everywhere(self, real: ModuleType) -> None:
        """A test's own imports come before its fixtures, and would reach the network."""
        stand_ins = {id(real): _STAND_IN} | {
            id(getattr(theirs, name)): value
            for theirs, ours in ((real, _STAND_IN), (real.util, _STAND_IN.util))
            for name, value in vars(ours).items()
            if callable(value) and hasattr(theirs, name)
        }
        for module in list(sys.modules.values()):
            names = vars(module) if type(module) is ModuleType else {}
            for name, value in list(names.items()):
                if id(value) in stand_ins:
                    self._replace(names, name, stand_ins[id(value)])

    def _replace(self, names: dict[str, Any], name: str, value: object) -> None:
        if name in names:
            self._stack.callback(names.__setitem__, name, names[name])
        else:
            self._stack.callback(names.pop, name, None)
        names[name] = value
