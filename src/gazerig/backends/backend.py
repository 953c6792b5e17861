"""The protocol by which a kind of tracker joins a run. gazerig's own trackers and plug-ins both use it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gazerig.core.address import Address
from gazerig.core.clock import Clock, SystemClock, VirtualClock
from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.scene import Participant
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import Tracker
from gazerig.core.traffic import Tap
from gazerig.core.viewport import Viewport
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.plan import Plan
from gazerig.presenter.stage import TrackerMaintenance
from gazerig.storage.manifest import Manifest
from gazerig.storage.timeline import Timeline


@dataclass(frozen=True)
class Surroundings:
    """What a tracker may need from the run that it joins.

    Parameters
    ----------
    clock : Clock
        Every sample's `t_us` must be on this clock.
    geometry : Geometry
        Of the stimulus area, as far as it is known.
    viewport : callable
        Gives where the stimulus lies on its monitor. Ask at each read, since a window can move.
    pointer : callable or None
        Gives the mouse in stimulus pixels; None without a window.
    seed, participant, segment
        The run's seed, the participant's ID, and how many times the recording has been resumed.
    plan_digest : str or None
        Identifies what will be shown; None when the tracker is used without the presenter.
    tap : callable or None
        Is given all raw traffic, from the thread that calls the tracker.
    folder : Path or None
        The recording's, for a device's own files. It exists once the run has begun. None outside a run.
    """

    clock: Clock
    geometry: Geometry
    viewport: Callable[[], Viewport]
    pointer: Callable[[], tuple[float, float] | None] | None = None
    seed: int = 0
    participant: str = "reader"
    segment: int = 0
    plan_digest: str | None = None
    tap: Tap | None = None
    folder: Path | None = None


@dataclass(frozen=True)
class Connection:
    """What `TrackerBackend.connect` returns. A device needs only `Connection(tracker)`.

    Parameters
    ----------
    tracker : Tracker
        Open, and not yet started. The run closes it.
    stand_in : Participant or None
        Sees the display and presses the keys in a person's place.
    next_flip_us, frame_us
        Replace the timing of a headless display, so that a replay repeats the recorded one.
    trial_limit : int or None
        The run ends after this many trials.
    maintenance : TrackerMaintenance or None
        Replaces the calibration and the watch for silence that a live tracker gets.
    monitor_mm : (width, height) or None
        The whole monitor's size, from a device that knows it and also measures the viewing distance.
    truth : callable
        Gives a simulation's ground truth, as tables by name, once the run is over.
    """

    tracker: Tracker
    stand_in: Participant | None = None
    next_flip_us: Callable[[], int] | None = None
    frame_us: int | None = None
    trial_limit: int | None = None
    maintenance: TrackerMaintenance | None = None
    monitor_mm: tuple[float, float] | None = None
    truth: Callable[[Timeline], dict[str, pl.DataFrame]] = field(default=lambda timeline: {})


class TrackerBackend:
    """A kind of tracker. Subclass it, write `connect`, and name it in the entry point group `gazerig.trackers`.

    A run makes one from its address, and calls `prepare`, `warm_up`, `open_clock`, `geometry` and `connect`.
    Check the address in `__init__`, but leave the device alone until `connect`.

    Parameters
    ----------
    address : Address
        What the user wrote, such as `acme:COM3?baud=9600`.

    Attributes
    ----------
    supports_virtual_time : bool
        True if the samples depend only on the clock that `connect` is given. `check` and headless runs
        then take no real time.
    simulates_participant : bool
        True if `connect` gives a stand-in who can search, so that `search` and `images` can run headless.
    needs_pointer : bool
        True keeps the mouse pointer visible.
    options_free_on_resume, file_options : tuple of str
        The options that may differ when a recording is resumed, and those whose file's contents may not.
    screen : Geometry or None
        The screen that the tracker is already set up for.
    recorded, recorded_trials, start_us
        For a replay: the manifest of its data, the number of its trials, and where its clock started.
    """

    supports_virtual_time = False
    simulates_participant = False
    needs_pointer = False
    options_free_on_resume: tuple[str, ...] = (
        *("baud", "listen", "host", "port", "python", "sdk", "licence", "save", "head", "faults", "halves"),
        *("device", "rate", "eyes", "pupil", "mode"),  # their effect is compared, in the tracker's `info`
    )
    file_options: tuple[str, ...] = ("settings", "norms", "traffic")
    screen: Geometry | None = None
    recorded: Manifest | None = None
    recorded_trials = 0
    start_us = 0

    def __init__(self, address: Address) -> None:
        self.address = address

    @classmethod
    def discover(cls) -> list[tuple[str, str]]:
        """The address and a description of each such device that is connected, for `gazerig trackers`."""
        return []

    def connect(self, surroundings: Surroundings) -> Connection:
        """Open the device, or raise `TrackerError`."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Do now whatever would stall the first screen of a run in real time, such as compiling."""

    def open_clock(self, start_us: int, *, virtual: bool) -> Clock:
        """The run's clock, which reads `start_us` or later."""
        return VirtualClock(start_us) if virtual else SystemClock(start_us)

    def geometry(self, given: Geometry, viewport: Viewport) -> Geometry:
        """The stimulus area's geometry. The millimetres in `given` are those of the whole monitor."""
        wide, high = viewport.share_of_monitor
        width_mm = given.width_mm and given.width_mm * wide
        height_mm = given.height_mm and given.height_mm * high
        return Geometry(viewport.width_px, viewport.height_px, width_mm, height_mm, given.distance_mm)

    def prepare(self, experiment: Experiment, corpus: Sequence[Document]) -> None:
        """Learn what will be shown, and refuse an experiment that this tracker cannot take part in."""

    def adjust_plan(self, plan: Plan, corpus: Sequence[Document]) -> Plan:
        """The trials to run. A replay puts in the documents that were really read."""
        return plan

    def participant_seed(self, seed: int) -> int:
        """The seed of a simulated participant in a run with this `seed`."""
        return seed

    def take_interest(self, named: str, query: str, seed: int, participant: str) -> str:
        """What the participant of a free search looks for. A simulated one may choose, if none is `named`."""
        return named


def agreed_screen(backend: TrackerBackend, screen: Geometry | None) -> Geometry | None:
    """The `screen` argument, completed by the screen that an open tracker is set up for."""
    if not (backend.screen and screen):
        return backend.screen or screen
    opened, given = backend.screen.stated(), screen.stated()
    if opened.updated(given) != given.updated(opened):
        raise InputError("The tracker was opened for another screen. Give the same, or leave out --screen.")
    return opened.updated(given) if opened != Geometry() else screen


def whole_monitor(given: Geometry) -> Viewport:
    """The viewport of a stimulus that fills its monitor, for use where there is no window to measure."""
    return Viewport(given.width_px or Screen.width_px, given.height_px or Screen.height_px)


def imagined_screen(given: Geometry, viewport: Viewport) -> Screen:
    """For gaze that comes from no real eye: what is not given is as on a 23-inch monitor at 65 cm."""
    usual, width_px, height_px = Screen(), viewport.width_px, viewport.height_px
    width_mm = usual.width_mm * (width_px / height_px) / (usual.width_px / usual.height_px)
    return Screen(width_px, height_px, round(width_mm, 1)).updated(given).complete("A simulation")
