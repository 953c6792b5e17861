"""Runs the search program and records it."""

import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gazerig.backends.trackers import TrackerLike
from gazerig.core.document import Document, readable_topic
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.ranker import DocumentReading, PageGaze, Ranker
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry, Screen
from gazerig.gaze.events import detect_events
from gazerig.live.search_ranker import GazeRanker
from gazerig.presenter.experiment import Block, Experiment
from gazerig.presenter.fonts import SAMPLED_LETTERS, SAMPLED_TEXTS
from gazerig.presenter.screens import Screens
from gazerig.presenter.settings import Style
from gazerig.presenter.stage import Stage
from gazerig.proactive.estimator import Storable
from gazerig.proactive.saved import Model, is_shipped
from gazerig.proactive.tasks.indexing import open_index
from gazerig.proactive.tasks.queries import query_model
from gazerig.programs.searching import (
    check_query,
    check_somebody_searches,
    digest_of,
    next_trial,
    stored_name,
    with_name_and_folder,
)
from gazerig.programs.study import check_people_differ
from gazerig.programs.text_search.program import SearchProgram
from gazerig.programs.text_search.screens import SearchScreens
from gazerig.programs.text_search.searches import Searches
from gazerig.programs.text_search.snippets import title_of
from gazerig.programs.text_search.study import CONDITIONS
from gazerig.programs.text_search.study_program import (
    StudyMeans,
    StudyProgram,
    assigned_tasks,
    simulated_interest,
)
from gazerig.programs.text_search.task import AssignedTask, SearchLook
from gazerig.programs.text_search.task_design import RelevanceKey, design_study
from gazerig.recorder import experiments, idle_settings
from gazerig.recorder.options import RunOptions
from gazerig.recorder.same_run import checksum
from gazerig.recorder.session import open_session
from gazerig.retrieval.retrievers import CodeRetriever, DocumentRows, RunRetriever, find_retriever
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.stored_folders import open_folder
from gazerig.text.scripts import written_language

DEFAULT_FOLDER = Path("searches")
_SINCE_0_2 = {"study": None, "condition": None, "hide_query": False, "retriever": None}


def search(
    corpus: TextsLike | None = None,
    *,
    tracker: TrackerLike,
    participant: str | None = None,
    out: str | Path | None = None,
    query: str | None = None,
    model: str | Path | Model | None = None,
    interest: str = "",
    study: bool = False,
    tasks: str | Path | None = None,
    topics: str | Path | None = None,
    qrels: str | Path | None = None,
    retriever: Any = None,
    condition: str | None = None,
    group: int | None = None,
    hide_query: bool = False,
    language: str | None = None,
    seed: int = 0,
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
    """Let one participant search a corpus, re-rank it by their gaze, and return the recording.

    Each list of results and each opened document is a trial. After Ctrl-C or an error the recording is saved too, and the
    exception then goes on.

    Parameters
    ----------
    corpus : path, DataFrame or list of str, optional
        The documents to search; by default, the demo's.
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
        The ID and a new folder. By default the first of p01, p02, ... that has no folder in `searches`, and that folder.
    query : str, optional
        The first query, where "" offers a varied sample. By default the participant types one.
    model : path or Model, optional
        From `train query`. By default the one that ships, which was learnt from people.
    interest : str
        The task that is shown: a topic of the corpus, or any words. A simulated participant without one
        takes a topic that suits the query.
    study, tasks, topics
        Run a study: with tasks drawn from the corpus, those of a TOML file, or a file of TREC topics.
    qrels : path, optional
        Judgements for a study's topics, which give documents and results their labels.
    retriever : path, str, class or object, optional
        In place of BM25: a TREC run file, "FILE.py:CLASS", "module:CLASS", or what has `search(query, limit)`.
    condition : {"gaze", "control"}, optional
        In "control", gaze is recorded and changes nothing. By default a study's tasks take both in turn.
    group : int, optional
        Determines a study's order and conditions. By default the number in the participant's ID.
    hide_query : bool
        Keep the inferred query off the screen.
    language : str, optional
        Of the corpus; by default recognised.
    seed : int
        Determines the varied sample, the drawn tasks and a simulated participant.
    font : path, optional
        For a script that DejaVu Sans lacks.
    progress : callable
        Follows the indexing.

    Returns
    -------
    DataSet
        The recording.

    Raises
    ------
    InputError
        Before anything is recorded, if the corpus, the model, a setting or the address cannot be used.
    TrackerError
        If the tracker is absent or refuses to start.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.

    Examples
    --------
    >>> data = gazerig.search(tracker="sim", query="seal", out="p01", headless=True)
    >>> gazerig.searches(data)["typed"].to_list()
    ['seal']
    """
    options = with_name_and_folder(RunOptions.among(locals()), DEFAULT_FOLDER)
    study = study or tasks is not None or topics is not None
    check_query(query)
    if condition not in (None, *CONDITIONS):
        raise InputError(f"There is no condition {condition!r}. Choose {' or '.join(CONDITIONS)}.")
    if study and (query is not None or interest):
        raise InputError(
            "A study sets its own tasks. Leave out --query and --interest, or list the task in --tasks."
        )
    if not study:
        refuse_given("without --study, --tasks or --topics", group=group, qrels=qrels)
    elif not resume:
        check_people_differ(participant, out, group, "order and conditions")
    with open_session(options, "search") as session, ExitStack() as stack:
        backend = session.backend
        check_somebody_searches(backend, headless=headless)
        model = None if is_shipped(model) else model
        trained, index = query_model(model), open_index(corpus, language, progress)
        key = RelevanceKey(index.documents, qrels)
        engine = None if retriever is None else find_retriever(retriever, DocumentRows(index.documents))
        code = engine if isinstance(engine, CodeRetriever) else None
        # The block is never run. It tells a simulated participant that the texts come from the corpus.
        experiment = options.applied_to(
            Experiment(
                name="gazerig search",
                seed=seed,
                language=index.language,
                style=Style(font=Path(font) if font else None),
                steps=(Block(documents=1),),
            )
        )
        backend.prepare(experiment, index.documents)
        make_ranker = partial(GazeRanker, index, trained, session.participant, experiment.seed)
        begun: dict[str, Any] = session.earlier.settings["search"] if session.earlier else {}
        for name, value in _SINCE_0_2.items() if begun else ():
            begun.setdefault(name, value)
        only: Any = condition or begun.get("condition")
        design = None
        if study:
            design = design_study(
                tasks, topics, key, engine.run if isinstance(engine, RunRetriever) else None, seed
            )
            design = design.model_copy(update={"hide_query": hide_query or design.hide_query})
            idle_settings.check_questions(() if begun else (*design.before, *design.questions, *design.after))
            group = begun.get("group") if group is None else group
            group = experiments.group_of(session.participant, seed) if group is None else group
            interest_in = partial(simulated_interest, backend, key, seed, session.participant)
            steps = assigned_tasks(
                design, design.order_for(group, only), StudyMeans(make_ranker, engine, key, interest_in)
            )
            assigned = [task for _, task in steps]
        elif isinstance(engine, RunRetriever):
            raise InputError(
                "A run file holds results for topics. Name those with --topics, or list them in --tasks."
            )
        else:
            interest = backend.take_interest(interest, query or "", seed, session.participant)
            ranker = make_ranker(retrieve=code.search if code else None, uses_gaze=only != "control")
            assigned = [_free_task(ranker, key, query, interest, only, hide_query=hide_query)]
        _warm_up(make_ranker())
        if code:
            stack.callback(code.close)
            queries = (task.query for task in assigned if task.query)
            code.start(next(queries, " ".join(title_of(index.documents[0]).split()[:3]) or "test"))

        display_setup = session.open_display_setup(experiment)
        documents = index.documents[:: 1 + len(index.documents) // SAMPLED_TEXTS]
        sample = [f"{each.title} {each.text[:SAMPLED_LETTERS]}" for each in documents]
        written = written_language(" ".join(sample), experiment.language)
        screens = SearchScreens(experiment.style, display_setup.size_px, written)
        screens.typesetter.body.check_prose(sample, "the documents")
        screens.typesetter.body.check_prose([query or "", interest or ""], "the query and the interest")
        screens.typesetter.body.check_prose(
            [task.brief for task in design.tasks] if design else [], "the tasks"
        )
        notices = Screens(screens.typesetter, experiment.wording)
        paused = notices.notice(experiment.wording.paused, "pause")
        farewell = notices.notice(experiment.wording.finished)
        earlier = open_folder(session.folder) if session.earlier else None
        study_program = design and StudyProgram(design, steps, screens, notices, earlier)
        file, contents = _model_identity(model)
        settings = {
            "corpus": stored_name(corpus, "corpus"),
            "query": query,
            "interest": interest,
            "model": {"file": file} | trained.header.model_dump(mode="json"),
            "study": design and design.model_dump(mode="json"),
            "group": group,
            "condition": only,
            "hide_query": not assigned[0].look.shows_query,
            "retriever": engine and engine.name,
            "judgements": key.qrels
            and checksum(sorted((topic, sorted(each.items())) for topic, each in key.qrels.items())),
            "stand_in": backend.simulates_participant,
            **experiment.model_dump(mode="json", include={"language", "display", "style", "calibration"}),
        }
        # The settings are compared one by one, so in a resumed search's digest only the documents may differ.
        first: Any = begun or settings
        if model is None and first["model"]["file"] is None and first["model"] != settings["model"]:
            notes.warning("This recording was begun with an earlier built-in model. It goes on with today's.")
            settings["model"] = first["model"]
        ids, texts_crc = _ids_and_crc(index.documents)
        digest = digest_of(
            ids, first["interest"], {name: value for name, value in first["model"].items() if name != "file"}
        )
        contents = {"the corpus": f"{texts_crc:08x}"} | contents | (engine.contents if engine else {})
        session.connect(digest, {"search": settings}, contents, typesetter=screens.typesetter)
        numbers = _next_numbers(earlier) if earlier else (1, 0)

        def program(stage: Stage) -> None:
            searches = Searches(
                stage, assigned[0].ranker.detector_name, session.worker(), session.screen, *numbers
            )

            def work() -> None:
                with stack:  # so that the end of the run does not wait for a slow retriever
                    if study_program:
                        study_program.run(stage, searches)
                    else:
                        SearchProgram(stage, screens, searches, assigned[0]).run()

            stage.perform(work, farewell)

        return session.record(program, paused)


def _free_task(
    ranker: Ranker,
    key: RelevanceKey,
    query: str | None,
    interest: str,
    condition: str | None,
    *,
    hide_query: bool,
) -> AssignedTask:
    """Where the interest is a topic of the corpus, labels say whether a document is on it."""
    topic, grades = key.corpus_topic(interest) or "", key.grades_for(interest)
    caveat = "" if condition or hide_query else ranker.caveat
    look = SearchLook(interest, readable_topic(topic) or interest, caveat=caveat, shows_query=not hide_query)
    return AssignedTask(ranker, look, query, partial(key.label, grades), grades, topic, condition=condition)


def _model_identity(model: str | Path | Model | None) -> tuple[str | None, dict[str, str]]:
    """Its name for the manifest, and its checksum. The model that ships has neither."""
    if isinstance(model, Model):
        stored = model.estimator.to_arrays() if isinstance(model.estimator, Storable) else {}
        arrays = (np.asarray(stored[name]).tolist() for name in sorted(stored))
        return "a model in memory", {"the model in memory": checksum(arrays)}
    return (
        (str(Path(model).absolute()), {"the model": checksum([Path(model).read_bytes()])})
        if model
        else (None, {})
    )


def _warm_up(ranker: Ranker) -> None:
    """Read a document now, so that no kernel is loaded and no table is built while somebody waits."""
    row = next(iter(ranker.rank("", [], 1).rows), 0)
    screen = Screen()
    (page, *_) = SearchScreens(Style(), (screen.width_px, screen.height_px)).pages(
        Document("", ranker.documents[row].text[:500] or "empty")
    )
    x_px, y_px = np.repeat([word.box.centre_px for word in page.words], 60, axis=0).reshape(-1, 2).T
    samples = Samples.from_gaze(np.arange(len(x_px)) * 4000, x_px, y_px)
    gaze = PageGaze(0, samples, detect_events(samples, screen, ranker.detector_name).fixations)
    ranker.rank("", [DocumentReading("warm-up", row, (page,), (gaze,), is_relevant=True)], 1)


def _ids_and_crc(documents: Sequence[Document]) -> tuple[list[str], int]:
    """In one pass and with the quickest checksum, since every search of a large corpus waits for it."""
    ids, crc = [], 0
    for each in documents:
        ids.append(each.id)
        crc = zlib.crc32(f"{each.title}\0{each.text}\0{each.topic}\0".encode(errors="surrogatepass"), crc)
    return ids, crc


def _next_numbers(stored: Source) -> tuple[int, int]:
    """The numbers of the next search and the next trial in a resumed recording."""
    searches = stored.table("events").filter(kind="query")["value"].n_unique()
    return searches + 1, next_trial(stored)
