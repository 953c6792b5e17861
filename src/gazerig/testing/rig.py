"""A simulated tracker and a whole lab, on virtual time."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gazerig.core.clock import VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.scene import NEVER_US
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.simulator.settings import SimulatorSettings, Spread
from gazerig.storage.dataset import DataSet
from gazerig.testing.scenario import Staged

_SIMULATIONS = ("sim", "emulated:smi", "emulated:tobii")


class SimulatedTracker(Staged, SyntheticTracker):
    """A started `Tracker` on virtual time, with someone reading a page. It takes the options of the marker.

    Raises
    ------
    InputError
        If an option cannot be used. Faults need a device to act them out, so they are refused here.
    """

    def __init__(self, **options: Any) -> None:
        Staged.__init__(self, VirtualClock(), options)
        if self._scenario.faults:
            raise InputError(
                "Faults need an emulated device. Use smi_emulator.open_tracker(), tobii_emulator or virtual_rig.present()."
            )
        latency_us = round(1000 * self._scenario.sensor.latency_ms)
        SyntheticTracker.__init__(self, self._sitter, self.clock, latency_us)
        self.start()


class VirtualRig(Staged):
    """Runs a gazerig experiment with `present`, or your own trial loop with `show`, `wait_for_key` and `tracker`.

    Recordings go into `folder`. The options are those of the marker.
    """

    def __init__(self, folder: str | Path, **options: Any) -> None:
        super().__init__(VirtualClock(), options)
        self.folder = Path(folder)
        self._has_screen = "screen" in options
        latency_us = round(1000 * self._scenario.sensor.latency_ms)
        self._tracker = SyntheticTracker(self._sitter, self.clock, latency_us)
        self._tracker.start()

    @property
    def tracker(self) -> SyntheticTracker:
        """Started, for your own trial loop."""
        if self._scenario.faults:
            raise InputError(
                "Faults reach only present(). For your own loop, use smi_emulator.open_tracker()."
            )
        return self._tracker

    def wait_for_key(self) -> str:
        """Let time pass until the participant has finished the page, and return the key that they press."""
        if (key_us := self._sitter.next_key_us(self.clock.now_us())) == NEVER_US:
            raise InputError(
                "The participant is looking at a point, and will press no key. Call show() first."
            )
        self.clock.sleep_until(key_us)
        return CONTINUE_KEY

    def present(
        self,
        experiment: Experiment | str | Path | None = None,
        *,
        participant: str = "p01",
        tracker: str | None = None,
        **arguments: Any,
    ) -> DataSet:
        """Run `gazerig.present` without a window, and return the recording, whose `truth/` tables hold the truth.

        Parameters
        ----------
        tracker : str, optional
            "sim", "emulated:smi" or "emulated:tobii" get the rig's options, and any other address is used as it is.
            By default it is "sim", or with faults "emulated:smi".
        **arguments
            Any others of `gazerig.present`.
        """
        from gazerig.programs.experiment.present import present

        faults = self._scenario.faults
        address = tracker or ("emulated:smi" if faults else "sim")
        if address in _SIMULATIONS:
            address += f"?seed={self._scenario.seed}&settings={quote(str(self._settings_file))}"
            address += f"&faults={faults}" if faults else ""
        usual: dict[str, Any] = {"out": self.folder / participant, "headless": True}
        usual["screen"] = self.screen if self._has_screen else None
        return present(experiment, tracker=address, participant=participant, **usual | arguments)

    def __enter__(self) -> "VirtualRig":
        return self

    def __exit__(self, *exception: object) -> None:
        self._tracker.close()

    @cached_property
    def _settings_file(self) -> Path:
        traits = asdict(self._scenario.reader) if self._scenario.reader else {}
        readers = {name: Spread(median=value, log_sd=0) for name, value in traits.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "simulator.json"
        SimulatorSettings(device=self._scenario.sensor, readers=readers).write(path)
        return path
