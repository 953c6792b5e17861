"""Runs an experiment and records it."""

from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path

from gazerig.core.clock import SystemClock, VirtualClock
from gazerig.core.errors import StorageError
from gazerig.core.screen import Geometry
from gazerig.presenter.care import LiveCare
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.session import Session
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.dataset import DataSet, open_folder
from gazerig.storage.journal import JournalWriter
from gazerig.storage.log import Log
from gazerig.storage.manifest import Manifest, Segment
from gazerig.storage.output import require_unused, write_part
from gazerig.storage.recording import Recording, segment_name
from gazerig.workflows import experiments, resuming, run_settings
from gazerig.workflows.hookup import Connection, Surroundings
from gazerig.workflows.interrupts import deferring_interrupts
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.rigs import open_room
from gazerig.workflows.trackers import find_hookup


def present(
    experiment: Experiment | str | Path | None = None,
    *,
    tracker: str,
    participant: str,
    out: str | Path,
    corpus: str | Path | None = None,
    headless: bool = False,
    real_time: bool = False,
    resume: bool = False,
    group: int | None = None,
    screen: Geometry | None = None,
    fullscreen: bool | None = None,
    monitor: int | None = None,
    gaze_overlay: bool | None = None,
    operator_monitor: int | None = None,
    trigger_port: str | None = None,
    progress: Progress = quietly,
) -> DataSet:
    """Take one participant through an experiment, and return the recording.

    Everything is checked before the first screen. Escape ends the run early, with `complete` false.
    After Ctrl-C or an error the recording is saved too, and the exception then goes on.

    Parameters
    ----------
    experiment : Experiment or path, optional
        By default, that of the recording being resumed or replayed, or else the one that `init` writes.
    tracker : str
        An address, such as "sim", "mouse" or "replay:data/p01".
    out : path
        A new folder; with `resume`, the recording to go on with.
    headless : bool
        No window. A simulation or replay then runs on virtual time, unless `real_time`.
    group : int, optional
        The row of the Latin squares, from 1. By default, the last number in `participant`.
    corpus, screen, fullscreen, monitor, gaze_overlay, operator_monitor
        Replace the experiment's own settings.
    trigger_port : str, optional
        A serial port for trigger bytes.

    Raises
    ------
    InputError
        Before anything is recorded, if a stimulus, setting or address cannot be used.
    TrackerError
        If the tracker is absent or refuses to start.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.
    """
    folder, participant = Path(out), run_settings.checked_id(participant)
    resuming.check_folder(folder, resume=resume)
    with ExitStack() as stack:
        recording = Recording(folder)
        earlier = resuming.reopen(stack.enter_context(recording), participant) if resume else None
        hookup = find_hookup(tracker)
        original = earlier or hookup.recorded
        chosen = experiments.adjusted(
            run_settings.choose_experiment(experiment, original, hookup, has_corpus=corpus is not None),
            corpus,
            fullscreen=fullscreen,
            monitor=monitor,
            gaze_overlay=gaze_overlay,
            operator_monitor=operator_monitor,
        )
        documents = experiments.corpus_of(chosen)
        hookup.prepare(chosen, documents)

        is_virtual = headless and not real_time and not hookup.has_own_time
        if not is_virtual:
            hookup.warm_up()
        start_us = resuming.next_start_us(earlier) if earlier else hookup.start_us
        clock = VirtualClock(start_us) if is_virtual else SystemClock(start_us)
        given = run_settings.given_geometry(chosen, original, screen)
        room = stack.enter_context(open_room(chosen, given, clock, headless=headless))
        order = run_settings.trial_order(participant, group, chosen, original)
        plan = make_plan(Stimuli(chosen, documents, room.size_px), order["seeded_by"], order["group"] - 1)
        experiments.note_skipped(plan.skipped)

        surroundings = Surroundings(
            clock,
            hookup.geometry(given, room.viewport()),
            room.viewport,
            room.pointer(always_shown=hookup.needs_pointer),
            chosen.seed,
            participant,
            segment=len(earlier.segments) if earlier else 0,
            plan_digest=plan.digest(),
        )
        connection = hookup.connect(surroundings)
        info = stack.enter_context(connection.tracker).info
        rig = stack.enter_context(room.rig(connection, chosen, trigger_port))
        manifest = Manifest(
            simulated=info.simulated,
            screen=run_settings.stored_geometry(hookup, connection, given, room.viewport(), chosen),
            tracker=info,
            seed=chosen.seed,
            participant=participant,
            settings={
                "experiment": chosen.model_dump(mode="json"),
                "tracker_address": tracker,
                "given_geometry": vars(given),
                "order": order,
                "plan_digest": surroundings.plan_digest,
                "skipped_documents": plan.skipped,
            },
        )
        if earlier:
            resuming.check_same_run(earlier, manifest, folder)
        plan = resuming.remaining(plan, folder) if earlier else _fitted_to(connection, plan)

        started_us = clock.now_us()
        connection.tracker.start()  # a device that refuses then leaves no folder behind
        if not earlier and stack.enter_context(recording).manifest:
            require_unused(folder)
        started_at = None if is_virtual else datetime.now(timezone.utc).isoformat(timespec="seconds")
        journal = recording.begin_segment(
            manifest,
            Segment(start_us=started_us, started_at=started_at, tracker=info, display=room.description(rig)),
        )
        care = connection.care or LiveCare(
            chosen, room.size_px, manifest.screen, start_us, recording.store_geometry
        )
        stage = Stage(rig, Log(journal), plan.paused, care, gaze_overlay=chosen.display.gaze_overlay)
        try:
            _run(plan, stage, journal, progress)
        except StorageError:
            raise  # tables would need more room still, and the journal opens as it is
        except BaseException:
            _settle(recording, connection, surroundings.segment)
            notes.warning(
                f"The run was cut short. What was recorded is saved in {folder}, and --resume goes on."
            )
            raise
        _settle(recording, connection, surroundings.segment)
    return DataSet([open_folder(folder)])


def _run(plan: Plan, stage: Stage, journal: JournalWriter, progress: Progress) -> None:
    total = len(plan.trials)
    done = iter(range(1, total + 1))
    progress(0, total)
    with deferring_interrupts(lambda: setattr(stage, "stop_reason", "interrupt")):
        try:
            Session(plan, stage, after_trial=lambda: progress(next(done), total)).run()
        finally:
            journal.close()


def _settle(recording: Recording, connection: Connection, index: int) -> None:
    timeline = recording.settle()[index]
    for name, table in connection.truth(timeline).items():
        write_part(recording.folder, name, segment_name(index), table)


def _fitted_to(connection: Connection, plan: Plan) -> Plan:
    limit, planned = connection.trial_limit, len(plan.trials)
    if limit is not None and limit != planned:
        notes.warning(
            f"The replay has {limit} trials and the experiment {planned}, so the run ends after the fewer."
        )
    return plan if limit is None else plan.first_trials(limit)
