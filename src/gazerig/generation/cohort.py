"""Simulates one shard of a data set. The presenter's own trial loop runs, with nothing drawn and no journal.

A shard depends on the specification and its own number alone, so any process may make it, at any time.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from gazerig.backends.backend import Connection, Surroundings, whole_monitor
from gazerig.backends.simulation import MAX_GAIN, SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import VirtualClock
from gazerig.core.document import Document
from gazerig.core.errors import InputError, StorageError
from gazerig.core.inputs import File, TableLike, located
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.core.tracker import TrackerInfo
from gazerig.drivers.synthetic import SyntheticTracker
from gazerig.generation.designs import RELEVANCE_TASKS, TASTE_GROUPS, Designs
from gazerig.generation.layouts import GivenStimuli, read_layouts
from gazerig.generation.masking import MaskedCorpus
from gazerig.presenter.experiment import Block, Experiment
from gazerig.presenter.layout import Unshowable
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.rig import HeadlessMonitor, NoInput, Rig
from gazerig.presenter.settings import Calibration
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.presenter.trial_loop import TrialLoop
from gazerig.recorder import experiments
from gazerig.recorder.stand_ins import with_stand_in
from gazerig.simulator.devices import find_device
from gazerig.simulator.settings import SimulatorSettings, reader_name
from gazerig.simulator.truth import fixations_on_stimuli
from gazerig.storage.log import Log
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.table_sink import Shard, TableSink
from gazerig.storage.text_files import text_encoding
from gazerig.text.surprisal import LanguageModel

SettingsLike = str | Path | SimulatorSettings
_POLL_US = 120_000_000
_TRIALS_PER_SHARD = 100
# Rises whenever a seed gives other texts or readers, so that no run is finished in another way than it began.
_DESIGN = 4


class SimulationSpec(BaseModel):
    """All that settles a data set. `options` are those of the `sim` address. `task` may be several, with commas."""

    corpus: File | None
    task: str
    readers: int
    pages: int
    seed: int
    language: str | None
    options: dict[str, Any]
    screen: Screen
    fixations_only: bool
    encoding: str | None = None
    tastes: bool = False
    words: File | None = None
    columns: dict[str, str] = {}
    y_up: bool = False

    def __hash__(self) -> int:
        return hash((self.task, self.readers, self.pages, self.seed))

    @property
    def tasks(self) -> list[str]:
        return self.task.split(",")

    @property
    def labels_relevance(self) -> bool:
        return any(task in RELEVANCE_TASKS for task in self.tasks)

    @property
    def tasks_in_turn(self) -> list[str]:
        """Those in which the user's own texts are dealt out, so that all are read."""
        return [task for task in self.tasks if task not in RELEVANCE_TASKS and (self.corpus or self.words)]

    @property
    def trials_each(self) -> int:
        return self.pages * len(self.tasks)

    @property
    def shards(self) -> list[range]:
        """The readers of each."""
        size = max(1, _TRIALS_PER_SHARD // self.trials_each)
        return [range(first, min(first + size, self.readers)) for first in range(0, self.readers, size)]


def simulation_options(
    device: str | None,
    gain: float,
    settings: SettingsLike | None,
    norms: TableLike | None = None,
    language_model: str | Path | None = None,
) -> dict[str, Any]:
    if not 0 <= gain <= MAX_GAIN:
        raise InputError(f"--gain must be from 0 to {MAX_GAIN}, not {gain:g}.")
    if not isinstance(settings, SimulatorSettings | None):
        settings = SimulatorSettings.read(settings)
    if language_model is None and settings:
        language_model = settings.language_model
    return {
        "device": device and find_device(device),
        "gain": float(gain),
        "settings": settings,
        "norms": located(norms, "norms"),
        # A worker may be in another folder.
        "language_model": None if language_model is None else LanguageModel(language_model).name,
    }


def shard_name(readers: range) -> str:
    return f"readers-{readers.start + 1:07d}"


def write_shard(spec: SimulationSpec, inputs_digest: str, folder: Path, readers: range) -> Mapping[str, str]:
    """The job that a worker does. Returns the documents that were passed over."""
    cohort = _cohort_of(spec, inputs_digest) if (folder / MANIFEST_NAME).exists() else None
    if cohort is None or cohort.inputs_digest != inputs_digest:
        raise StorageError(
            f"A worker does not see {folder} and the corpus as this computer does. Put them on a shared disk."
        )
    return cohort.write(folder, readers)


@lru_cache(1)
def _cohort_of(spec: SimulationSpec, inputs_digest: str) -> "Cohort":
    """Kept from job to job, with its fonts, layouts and word frequencies."""
    return Cohort(spec)


class Cohort:
    """`blocks_of` gives what a reader is shown, by their number. By default it is the design of the specified tasks."""

    def __init__(self, spec: SimulationSpec) -> None:
        self.spec = spec
        self.blocks_of: Callable[[int], list[Block]] = self._designed_blocks
        self._experiment = Experiment(
            seed=spec.seed,
            language=spec.language,
            corpus=spec.corpus,
            encoding=spec.encoding,
            calibration=Calibration(points=0),
            steps=tuple(Block(task=task, documents=spec.pages) for task in spec.tasks),
        )
        with text_encoding(spec.encoding):
            given = read_layouts(spec.words, spec.screen, spec.columns, spec.y_up) if spec.words else {}
        documents = [text.document for text in given.values()] or experiments.corpus_of(self._experiment)
        self._simulation = SimulatedBackend(Address.parse("sim"), spec.options)
        with text_encoding(spec.encoding):  # of the norms
            self._simulation.prepare(self._experiment, documents)
        self._size_px = (spec.screen.width_px, spec.screen.height_px)
        self.documents, self.topics = documents, self._simulation.topics
        self._masked = MaskedCorpus(documents, self.topics) if spec.labels_relevance else None
        shown = self._masked.documents if self._masked else documents
        self._given = GivenStimuli(self._experiment, given, self._size_px) if given else None
        self._stimuli = self._given or Stimuli(self._experiment, shown, self._size_px)
        self._designs = Designs(shown, self.topics, spec.seed, self.can_show, tastes=spec.tastes)
        self._skipped: dict[str, str] = {}
        digest = hashlib.sha256(repr((documents, self._simulation.description())).encode())
        digest.update(spec.words.read_bytes() if spec.words else b"")
        self.inputs_digest = digest.hexdigest()[:16]

    def manifest(self) -> Manifest:
        spec = self.spec
        settings = (
            {"corpus": spec.corpus and str(spec.corpus)}
            | ({"words": str(spec.words)} if spec.words else {})
            | spec.model_dump(
                mode="json",
                exclude={"corpus", "words", "options", "screen", "seed", "encoding"},
                exclude_defaults=True,
            )
            | self._simulation.description()
        )
        tracker = None if spec.fixations_only else self._connect(0, VirtualClock()).tracker.info
        settings["inputs_digest"] = self.inputs_digest
        settings["design"] = _DESIGN
        if spec.labels_relevance and self.topics.are_clusters:
            settings["clusters"] = len(self.topics.members)
        return Manifest(
            simulated=True, screen=spec.screen, tracker=tracker, seed=spec.seed, settings=settings
        )

    def plan(self, number: int) -> Plan:
        plan = make_plan(self._stimuli, reader_name(number), number, self.blocks_of(number))
        self._simulation.read_ahead([trial.frames for trial in plan.trials])
        # Where the task is the label, neither a trial's number nor a tracker's drift may give it away.
        trials = plan.trials
        places = [place for place, trial in enumerate(trials) if trial.block.task not in RELEVANCE_TASKS]
        if len({trials[place].block.task for place in places}) < 2:
            return plan
        order = random_stream(self.spec.seed, number, "order").permutation(places)
        moved = {
            place: replace(trials[row], id=trials[place].id) for place, row in zip(places, order, strict=True)
        }
        return replace(plan, steps=[moved.get(place, trial) for place, trial in enumerate(trials)])

    def write(self, folder: Path, readers: range) -> Mapping[str, str]:
        shard = Shard(folder, shard_name(readers))
        self._skipped = {}
        for number in readers:
            self._simulate(number, shard)
        shard.close()
        return {
            self._masked.corpus_id(name) if self._masked else name: why for name, why in self._skipped.items()
        }

    def _designed_blocks(self, number: int) -> list[Block]:
        """Readers start with each task in turn, so that none always comes last."""
        tasks, first = self.spec.tasks, number % len(self.spec.tasks)
        dealt, count = self.spec.tasks_in_turn, self.spec.pages
        in_turn = self._designs.in_turn(dealt, number, count) if dealt else {}
        return [
            block
            for task in tasks[first:] + tasks[:first]
            for block in ([in_turn[task]] if task in in_turn else self._designs.blocks(task, number, count))
        ]

    def _simulate(self, number: int, shard: Shard) -> None:
        clock, plan, sink = VirtualClock(), self.plan(number), TableSink(shard, reader_name(number))
        self._skipped |= plan.skipped
        connection = self._connect(number, clock)
        assert connection.stand_in
        tracker = SyntheticTracker(_NoSamples(), clock) if self.spec.fixations_only else connection.tracker
        rig = Rig(clock, tracker, HeadlessMonitor(clock, None), NoInput(clock), _POLL_US)
        maintenance = _NeverSilent(self._experiment, self._size_px, self.spec.screen, start_us=0)
        TrialLoop(
            plan, Stage(with_stand_in(rig, connection.stand_in), Log(sink), plan.paused, maintenance)
        ).run()
        timeline = sink.close(self._given.with_own_columns if self._given else dict)
        tables = connection.truth(timeline)
        if self._masked:
            tables["truth/documents"] = self._masked.truth(
                reader_name(number), plan, self._designs.near_misses
            )
            group = pl.lit(number % TASTE_GROUPS if self.spec.tastes else None, pl.Int32)
            tables["truth/readers"] = tables["truth/readers"].with_columns(taste_group=group)
        if self.spec.fixations_only:
            tables["fixations"] = fixations_on_stimuli(tables["truth/fixations"], timeline.tables["screens"])
        for name, table in tables.items():
            shard.add(name, table)

    def _connect(self, number: int, clock: VirtualClock) -> Connection:
        screen, viewport = self.spec.screen, whole_monitor(self.spec.screen)
        return self._simulation.connect(
            Surroundings(
                clock,
                screen,
                lambda: viewport,
                seed=self.spec.seed,
                participant=reader_name(number),
                plan_digest="",
            )
        )

    def can_show(self, document: Document) -> bool:
        try:
            self._stimuli.of_document(document)
        except Unshowable as error:
            self._skipped[document.id] = str(error)
            return False
        return True


class _NeverSilent(LiveMaintenance):
    """A data set's tracker is read seldom, or has no samples at all, and neither is a fault."""

    def is_silent(self, stage: Stage) -> bool:
        return False


class _NoSamples:
    """A `GazeSource` that measures nothing."""

    info = TrackerInfo("none", 0, "both", None, simulated=True)

    def start(self, t_us: int) -> None:
        pass

    def measure(self, until_us: int) -> Samples:
        return Samples.empty()
