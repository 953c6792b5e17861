"""What the emulations of trackers share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from gazerig.backends.simulation import LoneReader, SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import Clock
from gazerig.core.screen import Geometry, Screen
from gazerig.core.viewport import Viewport
from gazerig.drivers.links import Chunk, Link
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.sensor import Sensor


class ByteDevice(Protocol):
    """An emulator as one client sees it: bytes in and bytes out, each with its time."""

    def is_plugged_in(self, t_us: int) -> bool: ...

    def write(self, data: bytes, t_us: int) -> None: ...

    def read(self, until_us: int) -> list[tuple[int, bytes]]: ...


class MemoryLink(Link):
    """Joins a driver to an emulator with no port between, so that any clock will do."""

    name = "the emulator"
    advice = "Its option faults keeps it from answering, as a cable that is wired one way would."

    def __init__(self, device: ByteDevice, baud: int | None, clock: Clock) -> None:
        self.device, self.baud, self._clock = device, baud, clock
        self._held: list[Chunk] = []

    def send(self, data: bytes, at_us: int) -> None:
        self.device.write(data, at_us)

    def receive(self) -> list[Chunk]:
        self.catch_up()
        held, self._held = self._held, []
        return held

    def catch_up(self) -> None:
        """Let the device keep up with the clock, even while its client is not reading."""
        now_us = self._clock.now_us()
        self.trouble = None if self.device.is_plugged_in(now_us) else "The emulated tracker is unplugged."
        self._held += [Chunk(*piece) for piece in self.device.read(now_us)]


def seeded_faults(options: Mapping[str, Any], seed: int) -> Faults:
    return replace(options.get("faults", Faults()), seed=seed)


def address_with(scheme: str, **given: object) -> Address:
    """With those of the options that are not None."""
    return Address(scheme, "", {name: str(value) for name, value in given.items() if value is not None})


def reader_to_serve(
    emulation: SimulatedBackend, screen: Geometry | None, seed: int
) -> tuple[LoneReader, Screen]:
    """A participant who reads from time 0 on, for `gazerig emulate`, and the monitor in front of them."""
    size = Screen().updated(screen).complete("An emulation")
    monitor = emulation.geometry(screen or Geometry(), Viewport(size.width_px, size.height_px))
    emulation.warm_up()
    participant = SimulatedParticipant(monitor, seed, "reader")
    reader = LoneReader(
        participant, Sensor(participant.eye, emulation.device, monitor, seed, "reader"), monitor
    )
    reader.start(0)
    return reader, monitor
