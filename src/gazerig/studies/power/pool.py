"""A pool of simulated readers, who go through the presenter, the tracker and `measures`.

Where items have versions, a reader sits twice and gets each item on both sides of the contrast, with the same random
numbers. No person could, but the effect is then known more closely, and is exactly 0 where the versions are the same.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.data import open_data
from gazerig.analysis.measuring import measure
from gazerig.backends.backend import Surroundings, whole_monitor
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import VirtualClock
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.core.tracker import TrackerInfo
from gazerig.generation.orphans import end_with_parent
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.rig import HeadlessMonitor, NoInput, Rig
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.presenter.trial_loop import TrialLoop
from gazerig.recorder import experiments
from gazerig.recorder.interrupts import starting_workers
from gazerig.recorder.stand_ins import Unattended, with_stand_in
from gazerig.simulator.settings import reader_name
from gazerig.storage.log import Log
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import TRIAL_KEY, left_join
from gazerig.storage.table_sink import Shard, TableSink
from gazerig.storage.text_files import text_encoding
from gazerig.studies.power.design import ITEM_DETAIL, WHOLE_TEXT, Contrast

# Whether each holds only for a region that was not skipped.
MEASURES = {
    "gaze_ms": True,
    "first_fixation_ms": True,
    "single_fixation_ms": True,
    "go_past_ms": True,
    "total_ms": False,
    "second_pass_ms": False,
    "rereading_ms": False,
    "skipped": False,
    "refixated": True,
    "first_pass_regression": True,
}
MOST_ITEMS_EACH = 40
_READERS_A_JOB = 2
_POLL_US = 1_000_000


@dataclass(frozen=True, eq=False)
class PoolSpec:
    """All that settles a pool. `options` are those of the `sim` address."""

    contrast: Contrast
    options: dict[str, Any]
    screen: Screen
    steps: Preprocessing
    seed: int
    key: str = field(default_factory=lambda: uuid4().hex)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        """A worker gets a new copy with each job."""
        return isinstance(other, PoolSpec) and other.key == self.key


def simulate_pool(spec: PoolSpec, readers: int, jobs: int) -> Iterator[pl.DataFrame]:
    """A few readers at a time: a row for each trial, with `reader`, `item`, `side`, `excluded` and the `MEASURES`."""
    parts = [range(readers)[first : first + _READERS_A_JOB] for first in range(0, readers, _READERS_A_JOB)]
    lab = _SimulatedLab(spec)  # a mistake in the experiment is named before any worker starts
    with tempfile.TemporaryDirectory(prefix="gazerig-", ignore_cleanup_errors=True) as folder:
        if jobs == 1:
            yield from (lab.measured(part, folder) for part in parts)
            return
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", initializer=end_with_parent, initargs=(os.getpid(),)):
            run = Parallel(min(jobs, len(parts)), return_as="generator", batch_size=1)
            with starting_workers():
                measured = run(delayed(_measured)(spec, part, folder) for part in parts)
            yield from measured


def _measured(spec: PoolSpec, readers: Sequence[int], parent: str) -> pl.DataFrame:
    return _lab_of(spec).measured(readers, parent)


@lru_cache(1)
def _lab_of(spec: PoolSpec) -> "_SimulatedLab":
    return _SimulatedLab(spec)


class _SimulatedLab:
    def __init__(self, spec: PoolSpec) -> None:
        self._spec, self._experiment = spec, spec.contrast.experiment
        self._size_px = (spec.screen.width_px, spec.screen.height_px)
        documents = experiments.corpus_of(self._experiment)
        self._backend = SimulatedBackend(Address.parse("sim"), spec.options)
        with text_encoding(self._experiment.encoding):
            self._backend.prepare(self._experiment, documents)
        self._stimuli = Stimuli(self._experiment, documents, self._size_px)
        make_plan(self._stimuli, "", 0)  # refuses what `present` would, such as an item that lacks a version
        blocks = spec.contrast.blocks(range(len(spec.contrast.items)))
        self._backend.read_ahead(
            self._stimuli.of_block(block).of_stimulus(each).frames
            for block in blocks
            for each in block.stimuli
        )

    def measured(self, readers: Sequence[int], parent: str) -> pl.DataFrame:
        spec, contrast, design = self._spec, self._spec.contrast, []
        with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as name:
            shard = Shard(folder := Path(name), "pool")
            for reader in readers:
                blocks = contrast.blocks(self._items_of(reader))
                for sitting in range(1 + contrast.is_crossed):
                    person, participant = reader_name(reader), f"{reader_name(reader)}-{sitting}"
                    plan = make_plan(self._stimuli, person, reader + sitting * len(contrast.sides[0]), blocks)
                    tracker = self._record(plan, person, TableSink(shard, participant))
                    design += [
                        {
                            "participant": participant,
                            "trial": trial.id,
                            "reader": reader,
                            "item": int(trial.columns["details"][f"item_{ITEM_DETAIL}"]),
                            "condition": trial.columns["condition"],
                            "side": int(trial.columns["condition"] in contrast.sides[1]),
                        }
                        for trial in plan.trials
                    ]
            shard.close()
            parts = Shard.parts(folder, "pool")
            Manifest(
                simulated=True,
                screen=spec.screen,
                tracker=tracker,
                seed=spec.seed,
                complete=True,
                parts=parts,
            ).write(folder)
            data = open_data(folder)
            tables = measure(data, spec.steps)
        is_whole = contrast.region == WHOLE_TEXT
        units = tables.words.whole() if is_whole else tables.regions.filter(region=contrast.region)
        return left_join(pl.DataFrame(design), _by_trial(units)).drop(TRIAL_KEY)

    def _items_of(self, reader: int) -> list[int]:
        """Of a long list, readers take a part each in turn: more readers tell more than longer sittings."""
        count = len(self._spec.contrast.items)
        order = random_stream(self._spec.seed, "items").permutation(count)
        each = min(count, MOST_ITEMS_EACH)
        return order.take(range(reader * each, (reader + 1) * each), mode="wrap").tolist()

    def _record(self, plan: Plan, person: str, sink: TableSink) -> TrackerInfo:
        clock, screen = VirtualClock(), self._spec.screen
        plan = self._backend.adjust_plan(plan, self._stimuli.corpus)
        surroundings = Surroundings(clock, screen, lambda: whole_monitor(screen), participant=person)
        connection = self._backend.connect(replace(surroundings, seed=self._spec.seed, plan_digest=""))
        assert connection.stand_in
        assert connection.frame_us
        tracker = connection.tracker
        rig = Rig(clock, tracker, HeadlessMonitor(clock, None, connection.frame_us), NoInput(clock), _POLL_US)
        rig = with_stand_in(rig, Unattended(connection.stand_in, tracker))
        maintenance = LiveMaintenance(self._experiment, self._size_px, screen, start_us=0)
        TrialLoop(plan, Stage(rig, Log(sink), plan.paused, maintenance)).run()
        sink.close()
        return tracker.info


def _by_trial(units: pl.DataFrame) -> pl.DataFrame:
    """The mean over a trial's words, or its one region. It is excluded if they all are."""
    reason = pl.col("excluded") if "excluded" in units.columns else pl.lit(None, pl.String)
    return (
        units.with_columns(excluded=reason)
        .group_by(TRIAL_KEY)
        .agg(
            *(
                (pl.col(name).filter(~pl.col("skipped")) if first_pass else pl.col(name))
                .cast(pl.Float64)
                .mean()
                for name, first_pass in MEASURES.items()
            ),
            excluded=pl.when(pl.col("excluded").null_count() == 0).then(pl.col("excluded").first()),
        )
    )
