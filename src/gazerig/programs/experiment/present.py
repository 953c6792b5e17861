"""Runs an experiment and records it."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from gazerig.backends.backend import Connection
from gazerig.backends.change_speed import note_slow_tracker
from gazerig.backends.trackers import TrackerLike
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.live import presenting
from gazerig.live.finding import Models
from gazerig.live.run import LiveRun
from gazerig.presenter.contingent.hook import SampleHook
from gazerig.presenter.experiment import MODEL_QUESTION, Experiment
from gazerig.presenter.gaze_events import GazeEvents
from gazerig.presenter.plan import Plan, make_plan
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.presenter.trial_loop import TrialLoop
from gazerig.recorder import experiments, resuming, run_settings, same_run
from gazerig.recorder.options import RunOptions
from gazerig.recorder.session import RecordingSession, open_session
from gazerig.recorder.stored_fonts import as_first_laid_out
from gazerig.storage.dataset import DataSet, answers_outside_trials
from gazerig.storage.stored_folders import open_folder


def present(
    experiment: Experiment | str | Path | None = None,
    *,
    tracker: TrackerLike,
    participant: str,
    out: str | Path,
    corpus: TextsLike | None = None,
    headless: bool = False,
    real_time: bool = False,
    resume: bool = False,
    group: int | None = None,
    screen: Geometry | None = None,
    fullscreen: bool | None = None,
    monitor: int | None = None,
    gaze_overlay: bool | None = None,
    operator_monitor: int | None = None,
    lsl_out: str | None = None,
    lsl_wait_s: float | None = None,
    trigger_port: str | None = None,
    collect: bool = False,
    models: Models | None = None,
    menu: bool | None = None,
    show: str | None = None,
    model_chooses: bool = False,
    timeout_ms: float | None = None,
    allow_programs: bool = False,
    trust: Collection[str] = (),
    on_gaze: GazeEvents | SampleHook | Sequence[GazeEvents | SampleHook] = (),
    encoding: str | None = None,
    progress: Progress = quietly,
) -> DataSet:
    """Take one participant through an experiment, and return the recording.

    Everything is checked before the first screen. Escape ends the run early, with `complete` false.
    After Ctrl-C or an error the recording is saved too, and the exception then goes on.

    Parameters
    ----------
    experiment : Experiment or path, optional
        By default, that of the recording being resumed or replayed, or else the one that `init` writes.
    participant : str
        The participant's ID, such as "p01".
    out : path
        A new folder for the recording.
    tracker : str, Tracker or TrackerBackend
        An address such as "sim" or "tobii", or an open tracker, which stays open.
    headless, real_time : bool
        With `headless` there is no window, and a simulation runs on virtual time unless `real_time`.
    resume : bool
        Go on with the unfinished recording in `out`.
    screen : Screen, optional
        The stimulus's pixels, the monitor's millimetres and the viewing distance.
    fullscreen, monitor, gaze_overlay, operator_monitor : optional
        Whether to fill the monitor; which one, from 0; whether to draw live gaze; and the operator's monitor.
    lsl_out, lsl_wait_s : optional
        Send gaze and markers to the local network, as the LSL streams NAME-gaze and NAME-markers; and the
        longest wait for a recorder to take them, without which the run does not begin.
    encoding : str, optional
        Of text files that are not Unicode, such as "cp1250". By default it is recognised.
    corpus : path, DataFrame or list of str, optional
        The documents to draw from. This, `screen` and the display's arguments replace the experiment's own.
        Texts in memory are stored in the recording, so keep a large corpus in a file.
    group : int, optional
        The row of the Latin squares, from 1. By default, the number in `participant`. It is needed
        if that has several and the experiment is counterbalanced.
    trigger_port : str, optional
        A serial port for trigger bytes.
    collect : bool
        Run the built-in experiment in which the participant picks a topic, and reads texts on and off it.
    models : sequence, optional
        Score each fixation with these, and not the experiment's own. Each is a name as in docs/reference/live-models.md,
        a `Model`, a class or an instance; or a pair of what to call it and one of those.
    menu, show, timeout_ms : optional
        Whether the participant chooses among the models; "meter", "note", "both" or "hidden"; and the time
        that a model has for an answer. They replace the settings of the experiment's `Live`.
    model_chooses : bool
        A model may choose each document that is drawn from the corpus.
    allow_programs : bool
        Let the experiment's own models run programs and Python code, and open sockets.
    trust : collection of str
        The names of your own types that a saved model may contain.
    on_gaze : GazeEvents, SampleHook or a sequence of those
        The first is told when gaze enters, dwells on and leaves a word or area; the second gets every sample.
    progress : callable
        Is called with the trials done and their total.

    Returns
    -------
    DataSet
        The recording.

    Raises
    ------
    InputError
        Before anything is recorded, if a stimulus, setting, address or model cannot be used.
    TrackerError
        If the tracker is absent or refuses to start.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.

    Examples
    --------
    >>> block = gazerig.Block(stimuli=[gazerig.Stimulus(text="Seals rest on the sandbanks.")])
    >>> experiment = gazerig.Experiment(steps=[block])
    >>> data = gazerig.present(experiment, tracker="sim", participant="p01", out="p01", headless=True)
    >>> len(data.table("trials"))
    1
    """
    options = RunOptions.among(locals())
    with open_session(options, "experiment") as session, ExitStack() as stack:
        backend, original = session.backend, session.original
        chosen = experiments.choose_experiment(
            experiment, original, backend, has_corpus=corpus is not None, collect=collect
        )
        chosen = options.applied_to(experiments.adjusted(chosen, corpus))
        documents = experiments.corpus_of(chosen)
        chosen, found = presenting.with_models(
            presenting.with_model_choosing(chosen) if model_chooses else chosen,
            models,
            documents,
            allow_programs=allow_programs,
            trust=trust,
            menu=menu,
            show=show,
            timeout_ms=timeout_ms,
        )
        if model_chooses and not found:
            raise InputError("--model-chooses needs a model. Name one with --model.")
        if not found and not original:
            refuse_given("without a --model", show=show, timeout_ms=timeout_ms)
            if not experiments.uses_corpus(chosen):
                refuse_given("in an experiment that draws and names no documents", corpus=corpus)
        order = run_settings.trial_order(session.participant, group, chosen, original)
        model_menu = run_settings.model_menu(chosen, [each.name for each in found], original)
        if not model_menu:
            refuse_given("with a recording that had no menu", menu=menu)
        backend.prepare(chosen, documents)
        handlers = on_gaze if isinstance(on_gaze, Sequence) else [on_gaze]
        scrolls = experiments.may_scroll(chosen, documents)
        if scrolls and any(isinstance(handler, SampleHook) for handler in handlers):
            raise InputError(
                "A SampleHook cannot follow a page that scrolls. Use GazeEvents, or pages that turn."
            )
        live_setup = stack.enter_context(
            presenting.open_live_setup(
                chosen.live,
                found,
                handlers,
                session.participant,
                headless=headless,
                is_virtual=session.is_virtual,
                scrolls=scrolls,
            )
        )
        display_setup = session.open_display_setup(chosen)

        stimuli = Stimuli(
            as_first_laid_out(chosen, session.original),
            documents,
            display_setup.size_px,
            passed_over=session.original.settings.get("skipped_documents") if session.original else None,
        )
        plan = make_plan(stimuli, order["seeded_by"], order["group"] - 1)
        plan = plan.with_model_menu(model_menu) if model_menu else plan
        plan = backend.adjust_plan(plan, documents)
        experiments.note_skipped(plan.skipped)
        settings = {
            "experiment": chosen.model_dump(mode="json"),
            "order": order,
            "skipped_documents": plan.skipped,
            "model_menu": model_menu,
        }
        connection = session.connect(
            plan.digest(), settings, _contents(plan, chosen), trigger_port, typesetter=plan.screens.typesetter
        )
        presenting.note_simulated_training(found, is_simulated=connection.tracker.info.simulated)
        if plan.changes_with_gaze and not (backend.recorded or backend.needs_pointer):
            note_slow_tracker(connection.tracker.info.rate_hz)
        if found and backend.supports_virtual_time:
            session.screen()  # a replayed file may lack its geometry, which only a real tracker can measure later
        labels = plan.labels
        plan = resuming.remaining(plan, session.folder) if session.earlier else _fitted_to(connection, plan)
        chosen_model = _model_chosen_earlier(session) if model_menu else None

        def program(stage: Stage) -> None:
            live = (
                LiveRun(live_setup, stage, plan.screens.typesetter, session.screen, labels)
                if live_setup
                else None
            )
            if live:
                live.keep_only(chosen_model)
            done = count(1)
            progress(0, total := plan.trial_count)
            TrialLoop(plan, stage, lambda: progress(next(done), total), live).run()

        return session.record(program, plan.paused)


def _contents(plan: Plan, experiment: Experiment) -> dict[str, str]:
    """Checksums of the texts, so that a change to a file or the corpus can be named, and of the models."""
    contents = {}
    for trial in plan.trials:
        if trial.columns["kind"] == "text" and trial.columns["doc_id"] and trial.columns["item"] is None:
            words = [word.text for frame in trial.frames for word in frame.scene.page.words]
            contents[f"the text of {trial.columns['doc_id']!r}"] = same_run.checksum([words])
    return contents | same_run.model_contents(experiment.live)


def _model_chosen_earlier(session: RecordingSession) -> str | None:
    answers = answers_outside_trials(open_folder(session.folder)) if session.earlier else {}
    return answers.get(MODEL_QUESTION)


def _fitted_to(connection: Connection, plan: Plan) -> Plan:
    limit, planned = connection.trial_limit, plan.trial_count
    if limit is not None and limit != planned:
        notes.warning(
            f"The replay has {limit} trials and the experiment {planned}, so the run ends after the fewer."
        )
    return plan if limit is None else plan.first_trials(limit)
