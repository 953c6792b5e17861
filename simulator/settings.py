"""A population of readers and their tracker, as `gazerig fit` writes them and `simulate` and `sim` take them."""

from dataclasses import dataclass
from pathlib import Path

from gazerig.simulator.devices import Device
from gazerig.simulator.traits import ReaderTraits


@dataclass(frozen=True)
class SimulatorSettings:
    """What is None was not fitted, and stays at its default."""

    device: Device | None = None
    language: str | None = None

    def draw_reader(self, seed: int, name: str) -> ReaderTraits:
        return ReaderTraits.draw(seed, name)

    @classmethod
    def read(cls, path: Path) -> "SimulatorSettings":
        raise NotImplementedError
