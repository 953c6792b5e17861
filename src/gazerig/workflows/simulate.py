"""Synthetic data sets. The presenter's own trial loop runs, with nothing drawn and no journal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gazerig.core.address import Address
from gazerig.core.clock import VirtualClock
from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import TrackerInfo
from gazerig.presenter.care import LiveCare
from gazerig.presenter.experiment import MAX_TRIALS, Block, Calibration, Experiment
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.rig import HeadlessMonitor, NoInput, Rig
from gazerig.presenter.session import Session
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.dataset import DataSet, open_folder
from gazerig.storage.log import Log
from gazerig.storage.manifest import Manifest
from gazerig.storage.output import create_folder, require_unused
from gazerig.storage.table_sink import TableSink
from gazerig.workflows import experiments
from gazerig.workflows.hookup import Connection, Surroundings, whole_monitor
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.simulation import DEFAULT_DEVICE, Simulation
from gazerig.workflows.stand_ins import with_stand_in

MAX_READERS = 1_000_000
_POLL_US = 60_000_000


def simulate(
    out: str | Path,
    *,
    corpus: str | Path | None = None,
    task: str = "reading",
    readers: int = 10,
    pages: int = 10,
    device: str = DEFAULT_DEVICE,
    seed: int = 0,
    language: str = "en",
    screen: Geometry | None = None,
    jobs: int = 1,
    progress: Progress = quietly,
) -> DataSet:
    """Write a data set of simulated readers, with its ground truth in `truth/`.

    Parameters
    ----------
    out : path
        A new folder.
    corpus : path, optional
        By default, the demo corpus.
    task : {"reading", "skimming"}
    pages : int
        Documents for each reader. Each is one trial, on as many screens as it needs.
    device : str
        A sensor preset, such as "ideal" or "tobii-1750".
    jobs : int
        Processes. The result does not depend on it.
    """
    folder = Path(out)
    for name, value, most in (
        ("readers", readers, MAX_READERS),
        ("pages", pages, MAX_TRIALS),
        ("jobs", jobs, 1024),
    ):
        if not 1 <= value <= most:
            raise InputError(f"--{name} must be from 1 to {most:,}, not {value}.")
    require_unused(folder, folder=True)
    block = Block(task=task, documents=pages, repeat_documents=True)
    experiment = experiments.adjusted(
        Experiment(
            name="Simulation", seed=seed, language=language, calibration=Calibration(points=0), steps=(block,)
        ),
        corpus,
    )
    hookup = Simulation(Address("sim", "", {"device": device}))
    hookup.check(experiment)
    given = screen or Geometry()
    geometry = hookup.geometry(given, whole_monitor(given))
    cohort = _Cohort(folder, experiment, experiments.corpus_of(experiment), hookup, geometry, readers)

    if len({trial.columns["doc_id"] for trial in cohort.plan(0).trials}) < pages:
        notes.warning(f"The corpus has fewer than {pages} documents that can be shown, so some come again.")
    create_folder(folder)
    settings = {"task": task, "readers": readers, "pages": pages, "device": vars(hookup.device)}
    settings["experiment"] = experiment.model_dump(mode="json")
    manifest = Manifest(
        simulated=True, screen=geometry, tracker=cohort.tracker_info(), seed=seed, settings=settings
    )
    manifest.write(folder)
    skipped: dict[str, str] = {}
    progress(0, readers)
    for done, passed_over in enumerate(cohort.write_all(jobs), 1):
        skipped |= passed_over
        progress(done, readers)
    experiments.note_skipped(skipped)
    manifest.settings["skipped_documents"] = skipped
    manifest.complete = True
    manifest.write(folder)
    return DataSet([open_folder(folder)])


@dataclass
class _Cohort:
    folder: Path
    experiment: Experiment
    documents: Sequence[Document]
    hookup: Simulation
    screen: Screen
    size: int

    def write_all(self, jobs: int) -> Iterator[dict[str, str]]:
        """For each reader in turn, the documents that were passed over."""
        if jobs == 1:
            yield from map(self._write, range(self.size))
            return
        from joblib import Parallel, delayed

        self.hookup.warm_up()  # compile once, not in every process
        batch = max(1, self.size // (8 * jobs))
        batches = (range(first, min(first + batch, self.size)) for first in range(0, self.size, batch))
        for results in Parallel(jobs, return_as="generator")(
            delayed(self._write_batch)(numbers) for numbers in batches
        ):
            yield from results

    def plan(self, number: int) -> Plan:
        return make_plan(self._stimuli, self._name(number), number)

    def tracker_info(self) -> TrackerInfo:
        return self._connect(0, VirtualClock()).tracker.info

    def __getstate__(self) -> dict[str, object]:
        """Fonts cannot be pickled, so each process lays out its own pages."""
        return {name: value for name, value in vars(self).items() if name != "_stimuli"}

    @cached_property
    def _stimuli(self) -> Stimuli:
        return Stimuli(self.experiment, self.documents, (self.screen.width_px, self.screen.height_px))

    def _name(self, number: int) -> str:
        return f"sim{number + 1:03d}"

    def _connect(self, number: int, clock: VirtualClock) -> Connection:
        viewport, seed = whole_monitor(self.screen), self.experiment.seed
        return self.hookup.connect(
            Surroundings(
                clock,
                self.screen,
                lambda: viewport,
                seed=seed,
                participant=self._name(number),
                plan_digest="",
            )
        )

    def _write_batch(self, numbers: range) -> list[dict[str, str]]:
        return [self._write(number) for number in numbers]

    def _write(self, number: int) -> dict[str, str]:
        clock, plan, part = VirtualClock(), self.plan(number), f"reader-{number + 1:07d}"
        connection = self._connect(number, clock)
        assert connection.stand_in
        rig = Rig(clock, connection.tracker, HeadlessMonitor(clock, None), NoInput(clock), _POLL_US)
        sink = TableSink(self.folder, part, self._name(number))
        care = LiveCare(
            self.experiment, (self.screen.width_px, self.screen.height_px), self.screen, start_us=0
        )
        Session(plan, Stage(with_stand_in(rig, connection.stand_in), Log(sink), plan.paused, care)).run()
        connection.save_truth(self.folder, part, sink.close())
        return plan.skipped
