"""Runs the image search, freely or as a study, and records it."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from gazerig.backends.trackers import TrackerLike
from gazerig.core.errors import InputError, StorageError, refuse_given
from gazerig.core.inputs import TableLike
from gazerig.core.labels import IRRELEVANT, RELEVANT
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.core.seeds import random_stream
from gazerig.live import presenting
from gazerig.live.run import LiveRun
from gazerig.presenter.experiment import Block, Experiment, Stimulus
from gazerig.presenter.screens import Screens
from gazerig.presenter.settings import Calibration, Style
from gazerig.presenter.stage import Stage
from gazerig.presenter.workers import Worker
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search import task_design
from gazerig.programs.image_search.collection import ImageCollection
from gazerig.programs.image_search.favourites import save_favourite
from gazerig.programs.image_search.model_ranking import ModelRanking, with_model
from gazerig.programs.image_search.opening import open_collection
from gazerig.programs.image_search.pictures import PictureLoader
from gazerig.programs.image_search.program import ImageProgram
from gazerig.programs.image_search.screens import ImageScreens
from gazerig.programs.image_search.state import MODES, Mode, SearchTask
from gazerig.programs.image_search.study import ImageStudy, StudyScreens
from gazerig.programs.searching import (
    check_query,
    check_somebody_searches,
    digest_of,
    next_trial,
    stored_name,
    with_name_and_folder,
)
from gazerig.programs.study import check_people_differ, done_in
from gazerig.recorder import experiments, idle_settings
from gazerig.recorder.options import RunOptions
from gazerig.recorder.same_run import checksum, model_contents
from gazerig.recorder.session import open_session
from gazerig.storage.dataset import DataSet
from gazerig.storage.stored_folders import open_folder

DEFAULT_FOLDER = Path("image-searches")
_USUAL_X0 = 0.1
_DIGESTED = ("mode", "study", "order", "x0", "glances_to_selected", "stand_in", "wanted")
# Only its settings are used. The block is there because an experiment must have a step.
EXPERIMENT = Experiment(
    name="gazerig images",
    language="en",
    calibration=Calibration(drift_check_every=1),  # counted in tasks, each of which lasts minutes
    steps=(Block(stimuli=(Stimulus(blank=True),)),),
)


def images(
    collection: TableLike | None = None,
    *,
    tracker: TrackerLike,
    mode: str | None = None,
    participant: str | None = None,
    out: str | Path | None = None,
    query: str | None = None,
    wanted: Sequence[str] = (),
    favourites: str | Path | None = None,
    study: bool = False,
    tasks: str | Path | None = None,
    group: int | None = None,
    seed: int = 0,
    x0: float = _USUAL_X0,
    glances_to_selected: bool = False,
    model: Any = None,
    timeout_ms: float | None = None,
    trust: Collection[str] = (),
    font: str | Path | None = None,
    headless: bool = False,
    real_time: bool = False,
    resume: bool = False,
    screen: Geometry | None = None,
    fullscreen: bool | None = None,
    monitor: int | None = None,
    gaze_overlay: bool | None = None,
    operator_monitor: int | None = None,
    lsl_out: str | None = None,
    lsl_wait_s: float | None = None,
    encoding: str | None = None,
    progress: Progress = quietly,
) -> DataSet:
    """Let one participant search tagged pictures, re-rank them by what is looked at, and return the recording.

    After Ctrl-C or an error the recording is saved too, and the exception then goes on.

    Parameters
    ----------
    collection : path or DataFrame, optional
        Pictures with a table of tags, or that table. By default the demo's, which is drawn from `seed`.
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
    participant, out : optional
        The ID and a new folder. By default the first of p01, p02, ... with no folder in `image-searches`.
    query : str, optional
        The first query. By default the participant types one.
    mode : {"baseline", "gaze", "megaze"}, optional
        By default "megaze"; in a study, participants take them in turn.
    wanted : sequence of str
        The labels that a wanted picture has, which are shown as the task. A simulated participant draws two.
    favourites : path, optional
        The folder for copies of the favourites; by default `favourites` in the recording.
    study, tasks
        Run the study: with tasks drawn from `seed`, or with those of a TOML file.
    group : int, optional
        Determines a study's order and mode. By default the number in the participant's ID.
    x0, glances_to_selected
        How glances count in "megaze"; see `gazerig.proactive.tags.TagModel`.
    model : str, path, Model, class or instance, optional
        A live model that ranks the pictures in the place of the tag model: "FILE.py:CLASS", "run:COMMAND",
        "tcp://HOST:PORT", a class or an instance of it, or a relevance model that was trained on such recordings.
        In the mode "baseline" its values are only recorded.
    timeout_ms : float, optional
        How long the model may take to answer; by default 200.
    trust : collection of str
        For the file of a model of your own, the types in it that skops does not vouch for.
    seed : int
        Determines the demo's collection, the drawn tasks and a simulated participant.
    font : path, optional
        For a script that DejaVu Sans lacks.
    progress : callable
        Follows the reading of the collection.

    Returns
    -------
    DataSet
        The recording.

    Raises
    ------
    InputError
        Before anything is recorded, if the collection, the tasks, a setting or the address cannot be used.
    TrackerError
        If the tracker is absent or refuses to start.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.

    Examples
    --------
    >>> data = gazerig.images(tracker="sim", out="p01", headless=True, screen=gazerig.Screen(640, 360))
    >>> gazerig.image_searches(data)["mode"].to_list()
    ['megaze']
    """
    options = with_name_and_folder(RunOptions.among(locals()), DEFAULT_FOLDER)
    study = study or tasks is not None
    check_query(query)
    if mode not in (None, *MODES):
        raise InputError(f"There is no mode {mode!r}. Choose from {', '.join(MODES)}.")
    if study and (query is not None or wanted):
        raise InputError(
            "A study sets its own tasks. Leave out --query and --wanted, or --study and --tasks."
        )
    if group is not None and not study:
        raise InputError("--group settles a study's order and mode. Add --study, or leave it out.")
    if study and not resume:
        check_people_differ(participant, out, group, "order and mode")
    if mode not in (None, "megaze") and not resume:
        refuse_given(f"in the mode {mode}", x0=x0 != _USUAL_X0, glances_to_selected=glances_to_selected)
    if model is None:
        refuse_given("without a --model", timeout_ms=timeout_ms, trust=bool(trust))
    if favourites is not None and Path(favourites).is_file():
        raise InputError(f"{favourites} is a file. Name a folder for --favourites.")
    with open_session(options, "images") as session, ExitStack() as stack:
        backend, folder = session.backend, session.folder
        check_somebody_searches(backend, headless=headless)
        pictures = open_collection(collection, seed, progress)
        if not pictures.has_pictures:
            refuse_given("with a collection that has only tags", favourites=favourites)
        begun = session.earlier.settings["images"] if session.earlier else None
        tag_model = TagModel(pictures.tags, pictures.tag_names, x0, glances_to_selected)
        experiment = options.applied_to(
            EXPERIMENT.model_copy(update={"seed": seed, "style": Style(font=Path(font) if font else None)})
        )
        experiment, found = with_model(experiment, model, timeout_ms, trust)
        backend.prepare(experiment, ())
        design: ImageStudy | None = None
        if study:
            design = (
                task_design.read_study(Path(tasks))
                if tasks
                else task_design.usual_study(pictures, tag_model, seed)
            )
            idle_settings.check_questions(() if begun else design.questions)
            search_tasks, mode = _assigned(design, pictures, session.participant, group, mode, seed, begun)
        else:
            if backend.simulates_participant and not wanted:
                random = random_stream(backend.participant_seed(seed), session.participant, "wish")
                (wanted,) = task_design.draw_wanted_labels(pictures, tag_model, 1, random)
            search_tasks = [task_design.free_search_task(pictures, wanted)]

        live_setup = stack.enter_context(
            presenting.open_live_setup(
                experiment.live,
                found,
                (),
                session.participant,
                headless=headless,
                is_virtual=session.is_virtual,
            )
        )
        if found and mode == "baseline":
            notes.warning(
                f"The mode baseline ranks without gaze, so the values of {found[0].name} are only recorded."
            )
        display_setup = session.open_display_setup(experiment)
        screens = ImageScreens(experiment.style, display_setup.size_px, pictures, mode or "megaze")
        screens.typesetter.body.check_prose(pictures.tag_names, "the tags")
        screens.typesetter.body.check_prose([query or "", " ".join(wanted)], "the query and the task")
        steps = design and StudyScreens(design, search_tasks, screens)
        notices = Screens(screens.typesetter, experiment.wording)
        settings: dict[str, Any] = {
            "mode": screens.mode,
            "study": design and design.model_dump(mode="json"),
            "order": [search_task.name for search_task in search_tasks],
            "x0": x0,
            "glances_to_selected": glances_to_selected,
            "stand_in": backend.simulates_participant,
            "wanted": [] if design else list(search_tasks[0].sought),
        }
        # The settings are compared one by one, so in a resumed search's digest only the pictures may differ.
        digested = {name: (begun or settings)[name] for name in _DIGESTED}
        digest = digest_of(seed, digested, pictures.ids.str.join(" ").item())
        settings |= {
            "collection": stored_name(collection, "collection"),
            "model": found[0].name if found else None,
            **experiment.model_dump(mode="json", include={"display", "style", "calibration"}),
        }
        connection = session.connect(
            digest,
            {"images": settings},
            _contents(pictures) | model_contents(experiment.live),
            typesetter=screens.typesetter,
        )
        presenting.note_simulated_training(found, is_simulated=connection.tracker.info.simulated)
        first_trial, done = _progress_in(folder) if session.earlier else (0, set())
        loaded = PictureLoader(pictures, session.worker())
        copies = _Copies(pictures, Path(favourites or folder / "favourites"), session.worker())

        def program(stage: Stage) -> None:
            ranker: TagModel | ModelRanking = tag_model
            if live_setup:
                live = LiveRun(live_setup, stage, screens.typesetter, session.screen, (IRRELEVANT, RELEVANT))
                ranker = ModelRanking(tag_model, pictures, live, ranks=screens.mode != "baseline")
            searcher = ImageProgram(stage, screens, loaded, ranker, copies.save, first_trial)
            run = (
                partial(steps.run, stage, searcher, done)
                if steps
                else partial(searcher.search, search_tasks[0], query)
            )
            stage.perform(run, notices.notice(experiment.wording.finished))

        try:
            return session.record(program, notices.notice(experiment.wording.paused, "pause"))
        finally:
            copies.wait()
            for problem in loaded.broken.values():
                notes.warning(f"{problem} It was skipped.")


def _assigned(
    design: ImageStudy,
    pictures: ImageCollection,
    participant: str,
    group: int | None,
    mode: Any,
    seed: int,
    begun: dict[str, Any] | None,
) -> tuple[list[SearchTask], Mode]:
    """A study's order and mode. One that is resumed keeps those that it had."""
    if group is None and begun:
        places = {name: place for place, name in enumerate(begun["order"])}
        search_tasks = task_design.search_tasks_of(design, pictures, 1)
        return sorted(search_tasks, key=lambda task: places.get(task.name, 0)), mode or begun["mode"]
    if mode and len(design.tasks) == 1:
        refuse_given("with one task and a --mode", group=group)
        group = 1
    group = experiments.group_of(participant, seed) if group is None else group
    return task_design.search_tasks_of(design, pictures, group), mode or design.mode_for(group)


def _contents(pictures: ImageCollection) -> dict[str, str]:
    """A picture is known by its size in bytes, since a large collection would take minutes to read."""
    sizes = (
        [path.stat().st_size if path.is_file() else None for path in map(Path, pictures.files)]
        if pictures.files is not None
        else []
    )
    return {
        "the collection's tags": checksum(
            [pictures.tag_names, *(each.tolist() for each in pictures.tags.nonzero())]
        ),
        "the collection's labels": checksum(
            [pictures.content_names, *(each.tolist() for each in pictures.contents.nonzero())]
        ),
        "the collection's pictures": checksum([sizes]),
    }


class _Copies:
    """Saves favourites while the search goes on. One that fails never ends a recording, which names them all."""

    def __init__(self, collection: ImageCollection, folder: Path, worker: Worker) -> None:
        self._collection, self._folder, self._worker = collection, folder, worker
        self._jobs: list[Future[None]] = []

    def save(self, row: int) -> str:
        if not self._collection.has_pictures:
            return f"Noted {self._collection.ids[row]}."
        self._jobs.append(self._worker.submit(partial(self._copy, row)))
        return f"Keeping a copy of {self._collection.ids[row]}."

    def wait(self) -> None:
        for job in self._jobs:
            job.result()

    def _copy(self, row: int) -> None:
        try:
            save_favourite(self._collection, row, self._folder)
        except StorageError as error:
            notes.warning(f"The favourite {self._collection.ids[row]} was not copied. {error}")


def _progress_in(folder: Path) -> tuple[int, set[str]]:
    """The next trial of a resumed recording, and the tasks and questions that are done."""
    stored = open_folder(folder)
    return next_trial(stored), done_in(stored)
