"""`sim`: a simulated participant behind the synthetic driver."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from gazerig.core.address import Address, rate_hz
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import GazeSource, Tracker
from gazerig.core.viewport import Viewport
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.fixtures import DEMO_CORPUS
from gazerig.presenter.experiment import Experiment, Style, Wording
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.screens import Screens
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.lexicon import check_language
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.tasks import check_task
from gazerig.storage.corpus import read_corpus
from gazerig.storage.log import Timeline
from gazerig.storage.output import write_part
from gazerig.storage.schema import PAGE_KEY
from gazerig.workflows.hookup import Connection, Hookup, Surroundings, imagined_screen

DEFAULT_DEVICE = "tobii-tx300"
# One of that tracker's rates, and slow enough for a serial line, so that every emulation gives the same gaze.
_DEFAULT_RATE_HZ = 120.0


class Simulation(Hookup):
    """An emulation is a subclass that adds to `OPTIONS`, and puts a device and its driver in `attach`.

    Attributes
    ----------
    options : dict
        Those of the address, converted.
    """

    OPTIONS: ClassVar[dict[str, Callable[[str], Any]]] = {"seed": int, "device": find_device, "rate": rate_hz}
    has_own_time = False

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        address.require_no_target()
        self.options = address.read_options(**self.OPTIONS)
        device = self.options.get("device") or replace(find_device(DEFAULT_DEVICE), rate_hz=_DEFAULT_RATE_HZ)
        self.device: Device = replace(device, rate_hz=self.options.get("rate", device.rate_hz))

    def geometry(self, given: Geometry, viewport: Viewport) -> Screen:
        return imagined_screen(given, viewport)

    def check(self, experiment: Experiment) -> None:
        check_language(experiment.language)
        for block in experiment.blocks:
            check_task(block.task)

    def warm_up(self) -> None:
        participant = SimulatedParticipant(Screen(), 0, "warm-up")
        source = LoneReader(
            participant, Sensor(participant.eye, self.device, Screen(), 0, "warm-up"), Screen()
        )
        source.start(0)
        source.measure(100_000)

    def connect(self, surroundings: Surroundings) -> Connection:
        screen, name = surroundings.geometry.complete("A simulation"), surroundings.participant
        seed = self.options.get("seed", surroundings.seed)
        participant = SimulatedParticipant(screen, seed, name)
        if surroundings.segment:  # the same reader, but not the same luck again
            name = f"{name}, segment {surroundings.segment}"
            participant = SimulatedParticipant(screen, seed, name, participant.traits)
        is_alone = surroundings.plan_digest is None
        sensor = Sensor(participant.eye, self.device, screen, seed, name)
        source: GazeSource = LoneReader(participant, sensor, screen) if is_alone else sensor
        source.start(surroundings.clock.now_us())
        tracker = self.attach(source, replace(surroundings, seed=seed))
        if is_alone:
            return Connection(tracker)
        return Connection(tracker, participant, save_truth=partial(_save_truth, participant))

    def attach(self, source: GazeSource, surroundings: Surroundings) -> Tracker:
        """A tracker on `source`, which runs from now on, as a device does whether or not anyone listens."""
        return SyntheticTracker(source, surroundings.clock)


class LoneReader:
    """Gaze for a tracker with no presenter: the participant reads the demo corpus, page after page."""

    def __init__(self, participant: SimulatedParticipant, sensor: GazeSource, screen: Screen) -> None:
        self.info = sensor.info
        self._participant, self._sensor = participant, sensor
        screens = Screens(Typesetter(Style(), (screen.width_px, screen.height_px)), Wording())
        self._frames = cycle(
            frame
            for document in read_corpus(DEMO_CORPUS)
            for frame in screens.text(document.text, document.title)
        )

    def start(self, t_us: int) -> None:
        self._sensor.start(t_us)
        self._participant.see(next(self._frames).scene, t_us)

    def measure(self, until_us: int) -> Samples:
        blocks = []
        while (turn_us := self._participant.next_action_us()) <= until_us:
            blocks.append(self._sensor.measure(turn_us))
            self._participant.take_truth(turn_us)  # nobody will ask for it
            self._participant.see(next(self._frames).scene, turn_us + 1)
        return Samples.concatenate([*blocks, self._sensor.measure(until_us)])


def _save_truth(participant: SimulatedParticipant, folder: Path, part: str, timeline: Timeline) -> None:
    truth = participant.take_truth(timeline.end_us, final=True)
    first_words = timeline.tables["words"].group_by(PAGE_KEY).agg(first_word=pl.col("word_index").min())
    fixations = (
        timeline.place(truth["fixations"], "onset_us")
        .join(first_words, on=PAGE_KEY, how="left", maintain_order="left")
        # The simulator counts words within a page, and the tables within a document.
        .with_columns(word_index=pl.col("word_index") + pl.col("first_word"))
        .drop("first_word", "onset_us")
    )
    write_part(folder, "truth/fixations", part, fixations)
    write_part(folder, "truth/blinks", part, timeline.place(truth["blinks"], "start_us"))
    traits = pl.DataFrame([{"participant": timeline.participant} | asdict(participant.traits)])
    write_part(folder, "truth/readers", part, traits)
