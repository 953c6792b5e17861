"""A simulated tracker and a whole lab, on virtual time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import gazerig
from gazerig.backends.trackers import TrackerLike
from gazerig.core.address import Address
from gazerig.core.arguments import guarded
from gazerig.core.errors import InputError
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, quietly
from gazerig.core.scene import NEVER_US
from gazerig.core.screen import Geometry
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.live.finding import Models
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.gaze_events import GazeEvents
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.simulator.settings import SimulatorSettings, Spread
from gazerig.storage.dataset import DataSet
from gazerig.testing.scenario import SimulatedSetup


@dataclass(kw_only=True, eq=False, repr=False)
class SimulatedTracker(SimulatedSetup, SyntheticTracker):
    """A started `Tracker` on virtual time, with someone reading a page.

    Parameters
    ----------
    seed : int
        Determines the reader, the noise and the faults.
    device, rate_hz, screen : optional
        A preset's name or a `Device`, by default "tobii-tx300" at 120 Hz; another rate; and a `Screen`.
    text, task, reader : optional
        A string or a `Page`; "reading", "skimming" or "scanning"; and `ReaderTraits`, by default drawn.
    faults, virtual_time : optional
        For the emulators. Faults are refused here, and time is always virtual.

    Examples
    --------
    >>> from gazerig.testing import SimulatedTracker
    >>> with SimulatedTracker(device="ideal", rate_hz=100) as tracker:
    ...     tracker.advance(2)
    ...     round(len(tracker.read()), -1)
    200
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.faults:
            raise InputError(
                "Faults need an emulated device. Use smi_emulator.open_tracker(), tobii_emulator or virtual_rig.present()."
            )
        SyntheticTracker.__init__(self, self._gaze, self.clock, round(1000 * self.sensor.latency_ms))
        self._usable_in_runs(self).start()


@dataclass(kw_only=True, eq=False, repr=False)
class VirtualRig(SimulatedSetup):
    """Runs a gazerig experiment with `present`, or your own trial loop with `show`, `wait_for_key` and `tracker`.

    Parameters
    ----------
    folder : path
        Recordings go into it.
    seed : int
        Determines the reader, the noise and the faults.
    device, rate_hz, screen : optional
        A preset's name or a `Device`, by default "tobii-tx300" at 120 Hz; another rate; and a `Screen`.
    text, task, reader : optional
        A string or a `Page`; "reading", "skimming" or "scanning"; and `ReaderTraits`, by default drawn.
    faults, virtual_time : optional
        A schedule such as "garbage,unplug@5+2", which only `present` acts out. Time is always virtual.
    """

    folder: str | Path = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.folder = Path(self.folder)
        self._tracker = SyntheticTracker(self._gaze, self.clock, round(1000 * self.sensor.latency_ms))
        self._usable_in_runs(self._tracker).start()

    @property
    def tracker(self) -> SyntheticTracker:
        """Started, for your own trial loop."""
        if self.faults:
            raise InputError(
                "Faults reach only present(). For your own loop, use smi_emulator.open_tracker()."
            )
        return self._tracker

    def wait_for_key(self) -> str:
        """Let time pass until the participant has finished the page, and return the key that they press."""
        if (key_us := self._gaze.next_key_us(self.clock.now_us())) == NEVER_US:
            raise InputError(
                "The participant is looking at a point, and will press no key. Call show() first."
            )
        self.clock.sleep_until(key_us)
        return CONTINUE_KEY

    @guarded
    def present(
        self,
        experiment: Experiment | str | Path | None = None,
        *,
        participant: str = "p01",
        tracker: TrackerLike | None = None,
        out: str | Path | None = None,
        corpus: TextsLike | None = None,
        headless: bool = True,
        real_time: bool = False,
        resume: bool = False,
        group: int | None = None,
        screen: Geometry | None = None,
        fullscreen: bool | None = None,
        monitor: int | None = None,
        gaze_overlay: bool | None = None,
        operator_monitor: int | None = None,
        trigger_port: str | None = None,
        collect: bool = False,
        models: Models | None = None,
        menu: bool | None = None,
        show: str | None = None,
        model_chooses: bool = False,
        timeout_ms: float | None = None,
        allow_programs: bool = False,
        trust: Collection[str] = (),
        on_gaze: GazeEvents | Sequence[GazeEvents] = (),
        encoding: str | None = None,
        progress: Progress = quietly,
    ) -> DataSet:
        """Call `gazerig.present` with these arguments, and return the recording, with its `truth/` tables.

        A bare "sim" or "emulated:..." address gets the rig's options. The default is "sim", or with faults
        "emulated:smi". `out` defaults to the participant's folder within the rig's, and `screen` to the rig's.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        tracker = tracker or ("emulated:smi" if self.faults else "sim")
        if isinstance(tracker, str) and re.fullmatch(r"sim|emulated:\w+", tracker):
            options = {"seed": str(self.seed), "settings": str(self._settings_file)}
            tracker = str(Address(tracker, "", options)) + f"&faults={self.faults}" * bool(self.faults)
        arguments["screen"] = screen or (self.screen if self._has_screen else None)
        arguments.update(tracker=tracker, out=out or Path(self.folder, participant))
        return gazerig.present(**arguments)

    def __enter__(self) -> "VirtualRig":
        return self

    def __exit__(self, *exception: object) -> None:
        self._tracker.close()

    @cached_property
    def _settings_file(self) -> Path:
        traits = asdict(self.reader) if self.reader else {}
        readers = {name: Spread(median=value, log_sd=0) for name, value in traits.items()}
        path = Path(self.folder, "simulator.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        SimulatorSettings(device=self.sensor, readers=readers).write(path)
        return path
