"""A simulated tracker and a whole lab, on virtual time."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import gazerig
from gazerig.backends.backend import TrackerBackend
from gazerig.backends.key_pressers import bystander
from gazerig.backends.simulation import SimulatedBackend
from gazerig.backends.trackers import TrackerLike, find_backend
from gazerig.core.address import Address
from gazerig.core.arguments import guarded
from gazerig.core.errors import InputError
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, quietly
from gazerig.core.scene import NEVER_US, STIMULUS_KINDS, Scene
from gazerig.core.screen import Geometry
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.live.finding import Models
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.gaze_events import GazeEvents
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.script.participant import ScriptedParticipant
from gazerig.simulator.settings import SimulatorSettings, Spread
from gazerig.storage.dataset import DataSet
from gazerig.testing.faulty import FaultySyntheticTracker
from gazerig.testing.simulated_setup import SimulatedSetup


@dataclass(kw_only=True, eq=False, repr=False)
class SimulatedTracker(SimulatedSetup, FaultySyntheticTracker):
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
        A schedule such as "garbage,unplug@5+2"; and False to leave `pygame.time` and `time.sleep` real in the block.

    Examples
    --------
    >>> from gazerig.testing import SimulatedTracker
    >>> with SimulatedTracker(device="ideal", rate_hz=100) as tracker:
    ...     tracker.advance(2)
    ...     round(len(tracker.read()), -1)
    200
    """

    _waits_virtually_by_default = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.schedule.check_kinds()
        latency_us = round(1000 * self.sensor.latency_ms)
        FaultySyntheticTracker.__init__(self, self._gaze, self.clock, latency_us, self.schedule)
        self._usable_in_runs(self).start()
        self._stack = ExitStack()

    def __enter__(self) -> "SimulatedTracker":
        self._stack.enter_context(self.hosting_program())
        return self

    def __exit__(self, *exception: object) -> None:
        with self._stack:
            self.close()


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
        A schedule such as "garbage,unplug@5+2", and False to leave `pygame.time` and `time.sleep` real in the block.
    """

    folder: str | Path = field(kw_only=False)
    _waits_virtually_by_default = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.folder = Path(self.folder)
        latency_us = round(1000 * self.sensor.latency_ms)
        self._tracker = FaultySyntheticTracker(self._gaze, self.clock, latency_us, self.schedule)
        self._usable_in_runs(self._tracker).start()
        self._keys_given, self._stack = 0, ExitStack()

    @property
    def tracker(self) -> SyntheticTracker:
        """Started, for your own trial loop."""
        self.schedule.check_kinds()
        return self._tracker

    def wait_for_key(self) -> str:
        """Let time pass until the participant presses a key, by script or at the end of the page, and return it."""
        if len(keys := self._gaze.keys(self.clock.now_us())) == self._keys_given:
            self._gaze.check_script()
            if (key_us := self._gaze.next_key_us(self.clock.now_us())) == NEVER_US:
                raise InputError(
                    "The participant is not reading, and will press no key. Call show() first, or script a press()."
                )
            self.clock.sleep_until(key_us)
            if len(keys := self._gaze.keys(key_us)) == self._keys_given:
                return CONTINUE_KEY
        self._keys_given += 1
        return keys[self._keys_given - 1].value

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
        lsl_out: str | None = None,
        lsl_wait_s: float | None = None,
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
        What is left of a `script` starts on the first stimulus, and `look_at` holds on every stimulus.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        tracker = tracker or ("emulated:smi" if self.faults else "sim")
        if isinstance(tracker, str) and re.fullmatch(r"sim|emulated:\w+", tracker):
            options = {"seed": str(self.seed), "settings": str(self._settings_file)}
            tracker = str(Address(tracker, "", options)) + f"&faults={self.faults}" * bool(self.faults)
        arguments["screen"] = screen or (self.screen if self._has_screen else None)
        performers: list[ScriptedParticipant] = []
        if tracker is not self._tracker and (
            self._gaze.is_staring or self._gaze.steps_left(self.clock.now_us())
        ):
            tracker = self._directed(find_backend(tracker), performers)
        arguments.update(tracker=tracker, out=out or Path(self.folder, participant))
        data = gazerig.present(**arguments)
        if performers and (word := performers[0].missing_word) is not None:
            raise InputError(f"The script looks at the word {word!r}, which no stimulus had from then on.")
        return data

    def __enter__(self) -> "VirtualRig":
        self._stack.enter_context(self.hosting_program())
        return self

    def __exit__(self, *exception: object) -> None:
        with self._stack:
            self._tracker.close()

    def _directed(self, backend: TrackerBackend, performers: list[ScriptedParticipant]) -> TrackerBackend:
        """`backend`, with a participant who does as this rig's was told. A scripted one is added to `performers`."""
        if not isinstance(backend, SimulatedBackend):
            raise InputError(
                f"The tracker {backend.address} has no participant who could follow this rig's script or look_at. "
                'Use "sim" or an emulated address.'
            )

        def make_participant(*arguments: Any) -> SimulatedParticipant:
            if place_px := self._gaze.staring_at_px:
                return _StaringParticipant(place_px, *arguments)
            performers.append(
                ScriptedParticipant(*arguments, steps=self._gaze.steps_left(self.clock.now_us()))
            )
            return performers[-1]

        backend.make_participant = make_participant
        return backend

    @cached_property
    def _settings_file(self) -> Path:
        traits = asdict(self.reader) if self.reader else {}
        readers = {name: Spread(median=value, log_sd=0) for name, value in traits.items()}
        path = Path(self.folder, "simulator.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        SimulatorSettings(device=self.sensor, readers=readers).write(path)
        return path


class _StaringParticipant(SimulatedParticipant):
    """Looks at one place on every stimulus. One that waits for an answer is moved along, as by a bystander."""

    def __init__(self, place_px: tuple[float, float], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._place_px, self._bystander = place_px, bystander()

    def see(self, scene: Scene, onset_us: int) -> None:
        if scene.kind not in STIMULUS_KINDS:
            super().see(scene, onset_us)
            return
        super().see(Scene("target", target_px=self._place_px, brightening=scene.brightening), onset_us)
        if scene.continue_key or scene.choices:
            self._bystander.see(scene, onset_us)
            self._actions = self._bystander.take_actions(NEVER_US)
