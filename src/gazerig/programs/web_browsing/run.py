"""Sets up free browsing and records it."""

import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from gazerig.backends.trackers import TrackerLike
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.fixtures import DEMO_CORPUS
from gazerig.live import presenting
from gazerig.live.finding import ModelFinder, Models
from gazerig.live.related import RelatedDocuments
from gazerig.live.run import LiveRun
from gazerig.presenter.experiment import Block, Experiment
from gazerig.presenter.screens import Screens
from gazerig.presenter.settings import Live
from gazerig.presenter.stage import Stage
from gazerig.presenter.widgets import program_typesetter
from gazerig.proactive.saved import load_model
from gazerig.proactive.tasks.indexing import index_of
from gazerig.programs.searching import (
    check_somebody_searches,
    digest_of,
    next_trial,
    stored_name,
    with_name_and_folder,
)
from gazerig.programs.web_browsing.backdrop import Backdrop
from gazerig.programs.web_browsing.browser_window import BrowserWindow, started_browser
from gazerig.programs.web_browsing.program import BrowsingProgram, BrowsingTask
from gazerig.recorder.options import RunOptions
from gazerig.recorder.session import open_session
from gazerig.storage.corpus import read_corpus
from gazerig.storage.dataset import DataSet
from gazerig.storage.page_files import stored_address
from gazerig.storage.stored_folders import open_folder

_PAGES_OF_A_STAND_IN = 5
_MOST_MINUTES = 1440


def browse(
    url: str | Path,
    *,
    tracker: TrackerLike,
    participant: str | None = None,
    out: str | Path | None = None,
    minutes: float | None = None,
    pages: int | None = None,
    selectors: Mapping[str, str] | None = None,
    models: Models | None = None,
    trust: Collection[str] = (),
    related: bool = False,
    corpus: TextsLike | None = None,
    interest: str = "",
    language: str | None = None,
    seed: int = 0,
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
    """Calibrate, open a real browser with a fresh profile, and record until its window is closed.

    Each page that is visited is a trial, with its words, areas, scrolling, clicks and picture. What is typed
    into a field, such as a password, is not stored. Text that a page itself shows is, even if it repeats what was typed.

    Parameters
    ----------
    url : str or path
        The first page: an address, or a file.
    tracker : str, Tracker or TrackerBackend
        An address such as "sim" or "tobii", or an open tracker, which stays open.
    participant, out : str and path, optional
        The participant's ID, and a new folder for the recording. By default p01, p02, ... in `browsing`.
    minutes, pages : optional
        End after this long, or on leaving that many pages. A simulated participant visits 5 unless told otherwise.
    selectors : dict, optional
        More areas: from each one's name to a CSS selector.
    models : sequence, optional
        Live models that score each fixation, as for `present`.
    trust : collection of str
        The names of your own types that a saved model may contain.
    related : bool
        Show the inferred query, and the documents of `corpus` that are most like it, beside the browser.
    corpus : path, DataFrame or list of str, optional
        For `related`, query models and `interest`. By default the demo corpus.
    interest : str
        What a simulated participant looks for: a topic of the corpus, or any words.
    language : str, optional
        Such as "he", for the simulated reader. By default, that of the corpus.
    seed : int
        Of the simulated participant.
    headless, real_time : bool
        With `headless` there is no window, and a simulation runs on virtual time unless `real_time`.
    resume : bool
        Go on with the unfinished recording in `out`, from `url`.
    screen : Screen, optional
        The monitor's pixels and millimetres, and the viewing distance.
    fullscreen, monitor, gaze_overlay, operator_monitor : optional
        Whether to fill the monitor; which one, from 0; whether to draw live gaze beside the browser; and the
        operator's monitor.
    lsl_out, lsl_wait_s : optional
        Send gaze and markers to the local network, as the LSL streams NAME-gaze and NAME-markers; and the
        longest wait for a recorder to take them, without which the run does not begin.
    encoding : str, optional
        Of a corpus that is not Unicode, such as "cp1250". By default it is recognised.
    progress : callable
        Is called with the pages visited and their total, where that is known.

    Returns
    -------
    DataSet
        The recording.

    Raises
    ------
    InputError
        Before anything is recorded, if there is no browser, or the address, a model or a setting cannot be used.
    TrackerError
        If the tracker is absent or refuses to start.
    StorageError
        If the disk fills. What was written opens, and `resume` goes on from there.
    """
    options, url = with_name_and_folder(RunOptions.among(locals()), Path("browsing")), _as_url(url)
    if (pages is not None and pages < 1) or (minutes is not None and not 0 < minutes <= _MOST_MINUTES):
        raise InputError(f"Give --pages from 1, and --minutes above 0 and up to {_MOST_MINUTES}.")
    with open_session(options, "browse") as session, ExitStack() as stack:
        backend = session.backend
        check_somebody_searches(backend, headless=headless)
        if not backend.simulates_participant:
            refuse_given("without a simulated participant", interest=interest or None, language=language)
        if not (related or models or backend.simulates_participant):
            refuse_given("without --related or a --model", corpus=corpus)
        documents = read_corpus(DEMO_CORPUS if corpus is None else corpus)
        block = Block(documents=1, task="search" if interest else "reading")
        experiment = options.applied_to(
            Experiment(name="gazerig browse", seed=seed, language=language, steps=(block,))
        )
        backend.prepare(experiment, documents)
        interest = interest and backend.take_interest(interest, "", seed, session.participant)
        suggester = RelatedDocuments(load_model("query"), index_of(documents)) if related else None
        named = [] if models is None else list(models) if isinstance(models, list | tuple) else [models]
        found = ModelFinder(Path.cwd(), lambda: documents, trust).find_all(
            [*named, *[("related", suggester)] * related]
        )
        live_setup = stack.enter_context(
            presenting.open_live_setup(
                Live(show="hidden"),
                found,
                (),
                session.participant,
                headless=headless,
                is_virtual=session.is_virtual,
                scrolls=True,
            )
        )
        chromium = stack.enter_context(started_browser(dict(selectors or {}), headless=headless))
        display_setup = session.open_display_setup(experiment)
        if display_setup.window:
            display_setup.window.is_backdrop = True
        typesetter = program_typesetter(experiment.style, display_setup.size_px)
        settings = {
            "url": stored_address(url),
            "selectors": dict(selectors or {}),
            "models": [each.name for each in found],
            "corpus": stored_name(corpus, "corpus"),
            "interest": interest,
            "browser": chromium.version,
        }
        connection = session.connect(digest_of("browse"), {"browse": settings}, {})
        presenting.note_simulated_training(found, is_simulated=connection.tracker.info.simulated)
        if has_stand_in := connection.stand_in is not None:
            pages = pages or (None if minutes else _PAGES_OF_A_STAND_IN)
        limit_us = round(60e6 * minutes) if minutes else None
        task = BrowsingTask(
            url, dict(selectors or {}), interest, pages, limit_us, has_stand_in, session.is_virtual
        )
        browser = BrowserWindow(chromium, display_setup, is_virtual=session.is_virtual)
        first_trial = next_trial(open_folder(session.folder)) if session.earlier else 0
        notices = Screens(typesetter, experiment.wording)

        def program(stage: Stage) -> None:
            browsing = BrowsingProgram(
                stage,
                browser,
                Backdrop(typesetter, suggester),
                task,
                LiveRun(live_setup, stage, typesetter, session.screen, ()) if live_setup else None,
                first_trial,
                display_setup.viewport,
                lambda done: progress(done, pages) if pages else None,
            )
            stage.perform(browsing.run, notices.notice(experiment.wording.finished))

        return session.record(program, notices.notice(experiment.wording.paused, "pause"))


def _as_url(given: str | Path) -> str:
    text = str(given).strip()
    if re.match(r"(?i)(https?|file)://", text) and isinstance(given, str):
        try:
            scheme, host = urlsplit(text)[:2]
        except ValueError:
            scheme = host = ""
        if host or scheme == "file":
            return text
    elif (path := Path(text).expanduser()).is_file():
        return path.resolve().as_uri()
    raise InputError(f"{text!r} is no file, and no address that starts with https://, http:// or file://.")
