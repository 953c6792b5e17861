"""Runs an experiment and records it."""

import math
from contextlib import ExitStack
from dataclasses import astuple
from datetime import datetime, timezone
from pathlib import Path

from gazerig.core.clock import SystemClock, VirtualClock
from gazerig.core.errors import InputError, StorageError
from gazerig.core.screen import Geometry
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.experiment_file import load_experiment
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.rig import Rig
from gazerig.presenter.session import Session
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.dataset import DataSet, open_folder
from gazerig.storage.journal import JournalWriter
from gazerig.storage.log import Log
from gazerig.storage.manifest import MANIFEST_NAME, Manifest, Segment
from gazerig.storage.output import require_unused
from gazerig.storage.recording import Recording, segment_name
from gazerig.workflows import experiments
from gazerig.workflows.hookup import Connection, Hookup, Surroundings
from gazerig.workflows.interrupts import deferring_interrupts
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.replaying import Replay
from gazerig.workflows.rigs import open_room
from gazerig.workflows.trackers import find_hookup

_SEGMENT_GAP_US = 10_000_000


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
    corpus, screen, fullscreen, monitor, gaze_overlay
        Replace the experiment's own settings.

    Raises
    ------
    InputError
        Before anything is recorded, if a stimulus, setting or address cannot be used.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.
    """
    folder, participant = Path(out), _checked_id(participant)
    with ExitStack() as stack:
        recording = Recording(folder)
        earlier = (
            _reopen(stack.enter_context(recording), participant) if _is_resumable(folder, resume) else None
        )
        hookup = find_hookup(tracker)
        original = earlier or hookup.recorded
        chosen = _choose_experiment(experiment, original, hookup, has_corpus=corpus is not None)
        chosen = experiments.adjusted(
            chosen, corpus, fullscreen=fullscreen, monitor=monitor, gaze_overlay=gaze_overlay
        )
        hookup.check(chosen)
        documents = experiments.corpus_of(chosen)

        is_virtual = headless and not real_time and not hookup.has_own_time
        if not is_virtual:
            hookup.warm_up()
        start_us = _next_start_us(earlier) if earlier else hookup.start_us
        clock = VirtualClock(start_us) if is_virtual else SystemClock(start_us)
        given = _given_geometry(chosen, original, screen)
        room = stack.enter_context(open_room(chosen, given, clock, headless=headless))
        geometry = hookup.geometry(given, room.viewport())

        order = _order(participant, group, chosen, original)
        plan = make_plan(Stimuli(chosen, documents, room.size_px), order["seeded_by"], order["group"])
        experiments.note_skipped(plan.skipped)
        index, digest = len(earlier.segments) if earlier else 0, plan.digest()
        pointer = room.window.pointer_px if room.window else None
        connection = hookup.connect(
            Surroundings(clock, geometry, room.viewport, pointer, chosen.seed, participant, index, digest)
        )
        info = stack.enter_context(connection.tracker).info
        settings = {
            "experiment": chosen.model_dump(mode="json"),
            "tracker_address": tracker,
            "given_geometry": vars(given),
            "order": order,
            "plan_digest": digest,
            "skipped_documents": plan.skipped,
        }
        manifest = Manifest(
            simulated=info.simulated,
            screen=geometry,
            tracker=info,
            seed=chosen.seed,
            participant=participant,
            settings=settings,
        )
        if earlier:
            _check_same_run(earlier, manifest, folder)
            plan = _remaining(plan, folder)
        else:
            plan = _fitted_to(connection, plan)
            if stack.enter_context(recording).manifest:
                require_unused(folder)

        if room.window:
            room.window.always_show_pointer = hookup.needs_pointer
        rig = room.rig(connection)
        started_at = None if is_virtual else datetime.now(timezone.utc).isoformat(timespec="seconds")
        segment = Segment(
            start_us=start_us, started_at=started_at, tracker=info, display=room.description(rig)
        )
        journal = recording.begin_segment(manifest, segment)
        try:
            _run(plan, rig, journal, chosen.display.gaze_overlay, progress)
        except StorageError:
            raise  # tables would need more room still, and the journal opens as it is
        except BaseException:
            _settle(recording, connection, index)
            raise
        _settle(recording, connection, index)
    return DataSet([open_folder(folder)])


def _run(plan: Plan, rig: Rig, journal: JournalWriter, gaze_overlay: bool, progress: Progress) -> None:
    stage = Stage(rig, Log(journal), plan.paused, gaze_overlay=gaze_overlay)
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
    connection.save_truth(recording.folder, segment_name(index), timeline)


def _checked_id(participant: str) -> str:
    if (
        not (participant := str(participant).strip())
        or not participant.isprintable()
        or len(participant) > 200
    ):
        raise InputError("A participant's ID is 1 to 200 printable characters, such as p01.")
    return participant


def _is_resumable(folder: Path, resume: bool) -> bool:
    is_recording = (folder / MANIFEST_NAME).exists()
    if resume and not is_recording:
        raise InputError(f"There is no recording in {folder} to resume. Check --out, or leave out --resume.")
    if is_recording and not resume:
        raise InputError(
            f"{folder} already holds data, and gazerig never overwrites. "
            "Choose another --out, or add --resume to go on with an unfinished run."
        )
    if not resume:
        require_unused(folder, folder=True)
    return resume


def _reopen(recording: Recording, participant: str) -> Manifest:
    manifest = recording.manifest
    if manifest is None or manifest.participant != participant:
        owner = manifest and manifest.participant
        raise InputError(
            f"{recording.folder} is the recording of {owner or 'a whole group'}, not of {participant}."
        )
    recording.settle()
    if manifest.complete:
        raise InputError(f"The recording in {recording.folder} is complete, so there is nothing to resume.")
    return manifest


def _next_start_us(earlier: Manifest) -> int:
    """Later than everything stored, so that `t_us` still sorts the whole recording."""
    return max(segment.end_us or segment.start_us for segment in earlier.segments) + _SEGMENT_GAP_US


def _choose_experiment(
    named: Experiment | str | Path | None, original: Manifest | None, hookup: Hookup, *, has_corpus: bool
) -> Experiment:
    if named is not None:
        return named if isinstance(named, Experiment) else load_experiment(named)
    if original and "experiment" in original.settings:
        return Experiment.model_validate(original.settings["experiment"])
    if isinstance(hookup, Replay) and not has_corpus:
        return experiments.blank_experiment(hookup.trial_count)
    return experiments.starter_experiment()


def _given_geometry(experiment: Experiment, original: Manifest | None, flags: Geometry | None) -> Geometry:
    display = experiment.display
    width_px, height_px = display.size_px or (None, None)
    width_mm, height_mm = display.size_mm or (None, None)
    given = Geometry(width_px, height_px, width_mm, height_mm, display.distance_mm)
    if original:  # the same pixels give the same layout
        given = given.updated(Geometry(**original.settings.get("given_geometry", {})))
        given = given.updated(Geometry(original.screen.width_px, original.screen.height_px))
    return given.updated(flags)


def _order(participant: str, group: int | None, experiment: Experiment, original: Manifest | None) -> dict:
    """What fixes the order of the trials. A replay keeps that of the person who was recorded."""
    if original and "order" in original.settings:
        return original.settings["order"] | ({} if group is None else {"group": group - 1})
    return {
        "seeded_by": participant,
        "group": experiments.group_of(participant, experiment) if group is None else group - 1,
    }


def _check_same_run(earlier: Manifest, now: Manifest, folder: Path) -> None:
    sizes = zip(astuple(earlier.screen), astuple(now.screen), strict=True)
    differences = {
        "the experiment or its stimuli have changed": earlier.settings["plan_digest"]
        != now.settings["plan_digest"],
        "simulated and real gaze would be mixed": earlier.simulated != now.simulated,
        "the screen's geometry has changed": not all(
            math.isclose(a or 0, b or 0, rel_tol=0.01) for a, b in sizes
        ),
    }
    for difference, applies in differences.items():
        if applies:
            raise InputError(
                f"Cannot resume {folder}: {difference}. Set it up as before, or record to another --out."
            )


def _remaining(plan: Plan, folder: Path) -> Plan:
    stored = open_folder(folder)
    responses = stored.table("responses")
    return plan.remaining(
        set(stored.table("trials")["trial"]), set(responses.filter(responses["trial"].is_null())["question"])
    )


def _fitted_to(connection: Connection, plan: Plan) -> Plan:
    limit, planned = connection.trial_limit, len(plan.trials)
    if limit is not None and limit != planned:
        notes.warning(
            f"The replay has {limit} trials and the experiment {planned}, so the run ends after the fewer."
        )
    return plan if limit is None else plan.first_trials(limit)
