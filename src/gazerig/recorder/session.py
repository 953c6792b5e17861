"""What every recorded program needs: a tracker, a display, a journal, and tables at the end whatever happens."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import Any

from gazerig.backends.backend import Connection, Surroundings, agreed_screen
from gazerig.backends.trackers import find_backend
from gazerig.core.errors import GazerigError, StorageError
from gazerig.core.progress import notes
from gazerig.core.screen import Screen
from gazerig.core.tracker import Tracker
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.frame import Frame
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.stage import Stage
from gazerig.presenter.workers import InlineWorker, Worker
from gazerig.recorder import resuming, run_settings, same_run
from gazerig.recorder.interrupts import Interrupts, handling_interrupts
from gazerig.recorder.lsl_out import LslOutput, NoTriggerPort, check_lsl_options
from gazerig.recorder.options import RunOptions
from gazerig.recorder.rigs import DisplaySetup, open_display_setup
from gazerig.recorder.stored_fonts import found_fonts
from gazerig.storage.dataset import DataSet
from gazerig.storage.log import Log
from gazerig.storage.manifest import MANIFEST_NAME, Manifest, Segment
from gazerig.storage.output import require_unused, write_part
from gazerig.storage.recording import Recording, segment_name
from gazerig.storage.stored_folders import open_folder
from gazerig.storage.text_files import text_encoding

_NEIGHBOURS_CHECKED = 200
_is_temporary = ContextVar("is_temporary", default=False)


@contextmanager
def temporary_recordings() -> Iterator[None]:
    """The caller deletes what is recorded in this block if it is cut short, so no session says where that is saved."""
    token = _is_temporary.set(True)
    try:
        yield
    finally:
        _is_temporary.reset(token)


@contextmanager
def open_session(options: RunOptions, program: str) -> Iterator["RecordingSession"]:
    """Check the address, the ID and the folder. All that the session opens is closed after the block.

    `program` is the key under which the program stores its settings.
    """
    with text_encoding(options.encoding), handling_interrupts() as interrupts, ExitStack() as stack:
        session = RecordingSession(stack, interrupts, options)
        if session.earlier:
            same_run.check_same_program(session.earlier, program, session.folder)
        yield session


class RecordingSession:
    """One person's time at one tracker. Call `open_display_setup`, `connect` and `record`, in that order.

    Nothing is written before `record`, so a program can refuse its input at any earlier step.

    Attributes
    ----------
    backend : TrackerBackend
        Tell it what will be shown, by its `prepare`, before `open_display_setup`.
    earlier : Manifest or None
        Of the recording that is resumed.
    is_virtual : bool
        Whether the run is on virtual time.
    original : Manifest or None
        Of the recording that is resumed or replayed.
    """

    def __init__(self, stack: ExitStack, interrupts: Interrupts, options: RunOptions) -> None:
        self.backend = backend = find_backend(options.tracker)
        check_lsl_options(options.lsl_out, options.lsl_wait_s)
        # A recorder lives in real time. An open tracker has its clock already.
        is_real = options.real_time or (options.lsl_out and not isinstance(options.tracker, Tracker))
        self.is_virtual = options.headless and not is_real and backend.supports_virtual_time
        self._options, self._flags = options, agreed_screen(backend, options.screen)
        self.participant = run_settings.checked_id(options.participant)
        self.folder, resume = Path(options.out or ""), options.resume
        resuming.check_folder(self.folder, resume=resume)
        self._stack, self._recording = stack, Recording(self.folder)
        self._interrupts = interrupts
        self.earlier = (
            resuming.reopen(stack.enter_context(self._recording), self.participant) if resume else None
        )
        if not resume:
            _note_reused_id(self.participant, self.folder)
        self.original = self.earlier or self.backend.recorded
        self._segment = len(self.earlier.segments) if self.earlier else 0
        self._start_us = resuming.next_start_us(self.earlier) if self.earlier else self.backend.start_us

    def open_display_setup(self, experiment: Experiment) -> DisplaySetup:
        """Start the clock and open the window. The session uses every setting of `experiment` except its steps."""
        self._experiment = experiment
        if not self.is_virtual:
            self.backend.warm_up()
        clock = self.backend.open_clock(self._start_us, virtual=self.is_virtual)
        if self.is_virtual:  # an open tracker's clock may be further on
            self._start_us = clock.now_us()
        self._given = run_settings.given_geometry(
            experiment, self.earlier, self.backend.recorded, self._flags
        )
        self._display_setup = self._stack.enter_context(
            open_display_setup(experiment, self._given, clock, headless=self._options.headless)
        )
        return self._display_setup

    def connect(
        self,
        digest: str,
        settings: Mapping[str, Any],
        contents: Mapping[str, str],
        trigger_port: str | None = None,
        *,
        typesetter: Typesetter | None = None,
    ) -> Connection:
        """Open the tracker.

        `digest` identifies what will be shown, and `contents` has checksums of what the settings only name.
        They go into the manifest with `settings`, and a recording is resumed only if all three agree with it.
        So do the fonts that `typesetter` has found.
        """
        display_setup, backend, experiment = self._display_setup, self.backend, self._experiment
        surroundings = Surroundings(
            display_setup.clock,
            run_settings.geometry_at(backend, self._given, self._flags, display_setup.viewport()),
            display_setup.viewport,
            display_setup.pointer(always_shown=backend.needs_pointer),
            experiment.seed,
            self.participant,
            self._segment,
            digest,
            folder=self.folder,
        )
        self._connection = connection = backend.connect(surroundings)
        info = self._stack.enter_context(connection.tracker).info
        self._rig = self._stack.enter_context(display_setup.rig(connection, experiment, trigger_port))
        address = self._options.tracker if isinstance(self._options.tracker, str) else str(backend.address)
        fonts, font_sums = found_fonts(typesetter) if typesetter else ({}, {})
        self._manifest = Manifest(
            simulated=info.simulated,
            screen=run_settings.stored_geometry(
                backend, connection, self._given, self._flags, display_setup.viewport(), experiment
            ),
            tracker=info,
            seed=experiment.seed,
            participant=self.participant,
            settings={
                **settings,
                "tracker_address": address,
                "given_geometry": vars(self._given),
                "trigger_port": trigger_port,
                "plan_digest": digest,
                "fonts": fonts,
                "contents": {**contents, **font_sums, **same_run.file_contents(experiment, address, backend)},
            },
        )
        if self.earlier:
            same_run.check_same_run(self.earlier, self._manifest, backend, self.folder)
        return connection

    def worker(self) -> Worker:
        """Runs slow jobs: in a thread in real time, and inline on virtual time, so that a run repeats."""
        if self.is_virtual:
            return InlineWorker()
        return self._stack.enter_context(ThreadPoolExecutor(1, "gazerig-worker"))

    def screen(self) -> Screen:
        """The stored geometry. Ask during the run, since the distance may be measured at its start."""
        return (self._recording.manifest or self._manifest).screen.complete("Finding fixations")

    def record(self, program: Callable[[Stage], object], pause_frame: Frame) -> DataSet:
        """Run `program`, which calls its stage's `perform`, and return the recording.

        After Ctrl-C or an error the recording is saved too, and the exception then goes on.
        """
        experiment, recording = self._experiment, self._recording
        lsl = self._open_lsl()
        started_us = self._display_setup.clock.now_us()
        self._connection.tracker.start()  # a device that refuses then leaves no folder behind
        if not self.earlier and self._stack.enter_context(recording).manifest:
            require_unused(self.folder)
        journal = recording.begin_segment(self._manifest, self._new_segment(started_us))
        maintenance = self._connection.maintenance or LiveMaintenance(
            experiment,
            self._display_setup.size_px,
            self._manifest.screen,
            self._start_us,
            recording.store_geometry,
        )
        stage = Stage(
            self._rig,
            Log(lsl.copying(journal) if lsl else journal, self.folder),
            pause_frame,
            maintenance,
            gaze_overlay=experiment.display.gaze_overlay,
        )
        with self._interrupts.deferred(lambda: setattr(stage, "stop_reason", "interrupt")):
            try:
                try:
                    program(stage)
                finally:
                    journal.close()
            except StorageError:
                raise  # tables would need more room still, and the journal opens as it is
            except BaseException:
                self._settle()
                self._note_saved()
                raise
            self._settle()
            if self._interrupts.happened:
                self._note_saved()
        return DataSet([open_folder(self.folder)])

    def _open_lsl(self) -> LslOutput | None:
        name, wait_s, setup = self._options.lsl_out, self._options.lsl_wait_s, self._display_setup
        if name is None:
            return None
        lsl = self._stack.enter_context(closing(LslOutput(name, setup.clock, self._manifest, self._segment)))
        self._rig = replace(self._rig, triggers=self._rig.triggers or NoTriggerPort())
        if wait_s:
            lsl.await_recorder(wait_s, setup.window, self._experiment)
        return lsl

    def _note_saved(self) -> None:
        if _is_temporary.get():
            return
        if (manifest := self._recording.manifest) and manifest.complete:
            notes.warning(f"The run had finished, and is saved in {self.folder}.")
        else:
            notes.warning(
                f"The run was cut short. What was recorded is saved in {self.folder}, and --resume goes on."
            )

    def _new_segment(self, start_us: int) -> Segment:
        return Segment(
            start_us=start_us,
            started_at=None if self.is_virtual else datetime.now(timezone.utc).isoformat(timespec="seconds"),
            tracker=self._connection.tracker.info,
            display=self._display_setup.description(self._rig)
            | {"gaze_overlay": self._experiment.display.gaze_overlay},
        )

    def _settle(self) -> None:
        timeline = self._recording.settle()[self._segment]
        for name, table in self._connection.truth(timeline).items():
            write_part(self.folder, name, segment_name(self._segment), table)


def _note_reused_id(participant: str, out: Path) -> None:
    """Warn if a neighbouring recording has this ID. That is usually a slip, and gives the wrong list."""
    with suppress(GazerigError, OSError):  # a neighbour that cannot be read is no concern of this run
        for path in islice(out.absolute().parent.glob(f"*/{MANIFEST_NAME}"), _NEIGHBOURS_CHECKED):
            if Manifest.read(path.parent).participant == participant:
                notes.warning(f"{path.parent} already has the ID {participant}. If that is a slip, stop now.")
                return
