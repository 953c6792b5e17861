"""How a kind of tracker joins a rig."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from gazerig.core.address import Address
from gazerig.core.clock import Clock
from gazerig.core.document import Document
from gazerig.core.scene import Participant
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import Tracker
from gazerig.core.traffic import Tap
from gazerig.core.viewport import Viewport
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.stage import TrackerMaintenance
from gazerig.storage.log import Timeline
from gazerig.storage.manifest import Manifest


@dataclass(frozen=True)
class Surroundings:
    """What a tracker may need from the rig that it joins.

    Attributes
    ----------
    viewport : callable
        Where the stimulus lies on its monitor at this moment.
    pointer : callable or None
        The mouse in stimulus pixels; None without a window.
    plan_digest : str or None
        Identifies what will be shown; None when the tracker is used without the presenter.
    tap : callable or None
        Is given all raw traffic, from the thread that calls the tracker.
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


@dataclass(frozen=True)
class Connection:
    """A tracker, and whoever takes the person's place when there is none.

    Attributes
    ----------
    next_flip_us, frame_us
        Replace the timing of a headless display, so that a replay repeats the recorded one.
    trial_limit : int or None
        The run ends after this many trials.
    maintenance : TrackerMaintenance or None
        Replaces the calibration and the watch for silence that a live tracker gets.
    monitor_mm : (width, height) or None
        The whole monitor's size, if the device knows it.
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
    """One address, checked but not yet connected.

    Attributes
    ----------
    has_own_time : bool
        Whether the gaze comes from the outside world, which virtual time cannot hurry.
    recorded : Manifest or None
        Of the data that is replayed.
    start_us : int
        Where a new run's clock starts.
    """

    has_own_time = True
    needs_pointer = False
    recorded: Manifest | None = None
    start_us = 0

    def __init__(self, address: Address) -> None:
        self.address = address

    @classmethod
    def discover(cls) -> list[tuple[str, str]]:
        """The address and a description of each such tracker that may be connected."""
        return []

    def geometry(self, given: Geometry, viewport: Viewport) -> Geometry:
        """The stimulus area's geometry. The millimetres in `given` are those of the whole monitor."""
        wide, high = viewport.share_of_monitor
        width_mm, height_mm = (
            given.width_mm and given.width_mm * wide,
            given.height_mm and given.height_mm * high,
        )
        return Geometry(viewport.width_px, viewport.height_px, width_mm, height_mm, given.distance_mm)

    def prepare(self, experiment: Experiment, corpus: Sequence[Document]) -> None:
        """Learn what will be shown, and refuse an experiment that this tracker cannot take part in."""

    def warm_up(self) -> None:
        """Do now whatever would stall the first screen of a run in real time."""

    def connect(self, surroundings: Surroundings) -> Connection:
        raise NotImplementedError


def whole_monitor(given: Geometry) -> Viewport:
    """Where there is no window to measure."""
    return Viewport(given.width_px or Screen.width_px, given.height_px or Screen.height_px)


def imagined_screen(given: Geometry, viewport: Viewport) -> Screen:
    """For gaze that comes from no real eye: what is not given is as on a 23-inch monitor at 65 cm."""
    usual, width_px, height_px = Screen(), viewport.width_px, viewport.height_px
    width_mm = usual.width_mm * (width_px / height_px) / (usual.width_px / usual.height_px)
    return Screen(width_px, height_px, round(width_mm, 1)).updated(given).complete("A simulation")
