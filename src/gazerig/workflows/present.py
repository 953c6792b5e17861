"""Runs an experiment and records it."""

from pathlib import Path

from gazerig.core.screen import Geometry
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.session import Session
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.dataset import DataSet
from gazerig.workflows import experiments, resuming, run_settings
from gazerig.workflows.hookup import Connection
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.sitting import open_sitting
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
    hookup = find_hookup(tracker)
    with open_sitting(hookup, participant, Path(out), resume=resume) as sitting:
        original = sitting.original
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
        room = sitting.open_room(chosen, screen, headless=headless, real_time=real_time)

        order = run_settings.trial_order(sitting.participant, group, chosen, original)
        plan = make_plan(Stimuli(chosen, documents, room.size_px), order["seeded_by"], order["group"] - 1)
        experiments.note_skipped(plan.skipped)
        settings = {
            "experiment": chosen.model_dump(mode="json"),
            "tracker_address": tracker,
            "order": order,
            "skipped_documents": plan.skipped,
        }
        connection = sitting.connect(plan.digest(), settings, trigger_port)
        plan = resuming.remaining(plan, sitting.folder) if sitting.earlier else _fitted_to(connection, plan)
        return sitting.record(lambda stage: _run(plan, stage, progress), plan.paused)


def _run(plan: Plan, stage: Stage, progress: Progress) -> None:
    total = len(plan.trials)
    done = iter(range(1, total + 1))
    progress(0, total)
    Session(plan, stage, after_trial=lambda: progress(next(done), total)).run()


def _fitted_to(connection: Connection, plan: Plan) -> Plan:
    limit, planned = connection.trial_limit, len(plan.trials)
    if limit is not None and limit != planned:
        notes.warning(
            f"The replay has {limit} trials and the experiment {planned}, so the run ends after the fewer."
        )
    return plan if limit is None else plan.first_trials(limit)
