"""`reproduce image-search`: simulated users go through the image search in each mode (Garkavijs et al. 2014)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scipy.stats import sem

from gazerig.backends.backend import Surroundings
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.clock import VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.samples import Samples
from gazerig.core.scene import Scene
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.core.viewport import Viewport
from gazerig.generation.cohort import SettingsLike, simulation_options
from gazerig.presenter.frame import Frame
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.rig import HeadlessMonitor, NoInput, Rig
from gazerig.presenter.settings import Calibration
from gazerig.presenter.stage import Stage
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search.collection import ImageCollection
from gazerig.programs.image_search.layout import GRID_COUNT
from gazerig.programs.image_search.opening import open_collection
from gazerig.programs.image_search.pictures import PictureLoader
from gazerig.programs.image_search.program import ImageProgram
from gazerig.programs.image_search.run import EXPERIMENT
from gazerig.programs.image_search.screens import ImageScreens
from gazerig.programs.image_search.state import MODES, SearchTask
from gazerig.programs.image_search.task_design import draw_wanted_labels, free_search_task
from gazerig.recorder.stand_ins import with_stand_in
from gazerig.simulator.reader.gallery import ITERATIONS
from gazerig.storage.journal import Entry
from gazerig.storage.log import Log
from gazerig.studies.queries.tables import mean_of, sign_tests

DEVICE = "tobii-x2-60"
USERS = 48
_POLL_US = 200_000
_GAZE_POLL_US = 50_000  # coarser than a real run's, since the study is hundreds of searches
_OTHER_COUNTS = {
    "with_opened": "opened ones counted",
    "never_shown": "only those never shown",
    "static_less_opened": "no feedback, same ones opened",
}
_UNCALIBRATED = EXPERIMENT.model_copy(update={"calibration": Calibration(points=0)})


def image_search_study(
    *,
    collection: str | Path | None = None,
    corpus: str | Path | None = None,
    device: str | None = None,
    settings: SettingsLike | None = None,
    gain: float = 1.0,
    seed: int = 0,
    users: int = USERS,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Each user wants pictures that show two things, types the first, and searches once in each mode.

    A mode's score is the share of wanted images in the grid after the last iteration, where those that were opened
    no longer appear. `static` is the first grid, from which nothing has been taken. `corpus` stands for `collection`.
    """
    if collection is not None and corpus is not None:
        raise InputError("--corpus is another name for --collection here. Give only one.")
    if users < 2:
        raise InputError(f"A standard error needs at least 2 users, not {users}.")
    options = simulation_options(device or (None if settings else DEVICE), gain, settings)
    simulation = SimulatedBackend(Address.parse("sim"), options)
    pictures = open_collection(collection or corpus, seed)
    model = TagModel(pictures.tags, pictures.tag_names)
    wishes = draw_wanted_labels(pictures, model, users, random_stream(seed, "wishes"))
    if not wishes[0]:
        raise InputError(
            "This study needs `labels` that say what the pictures show, with two that 30 images share, one of which "
            "is also their tag. Add labels, or leave out --collection."
        )
    size_px = Screen.width_px, Screen.height_px
    screens = {mode: ImageScreens(EXPERIMENT.style, size_px, pictures, mode) for mode in MODES}
    outcomes: list[dict[str, dict[str, float]]] = []
    for number, wish in enumerate(wishes):
        progress(number, users)
        search_task, name = free_search_task(pictures, wish), f"p{number + 1:02d}"
        outcomes.append({})
        for mode in MODES:
            events = _search(simulation, screens[mode], model, search_task, name, seed)
            outcomes[-1][mode] = _outcome(events, pictures, model, wish)
    return _result(outcomes, simulation.device.name)


class _EventSink(list[tuple[str, dict[str, Any]]]):
    """A `Sink` that keeps only the events' kinds and details."""

    def add(self, entry: Entry) -> None:
        if entry["entry"] == "event":
            self.append((entry["kind"], json.loads(entry["detail"] or "{}")))

    def add_samples(self, block: Samples) -> None:
        pass


def _search(
    simulation: SimulatedBackend,
    screens: ImageScreens,
    model: TagModel,
    search_task: SearchTask,
    name: str,
    seed: int,
) -> _EventSink:
    """The program that people use, on a display that is never drawn."""
    clock, screen, size_px, events = VirtualClock(), Screen(), screens.typesetter.size_px, _EventSink()
    surroundings = Surroundings(clock, screen, lambda: Viewport(*size_px), None, seed, name, plan_digest="")
    connection = simulation.connect(surroundings)
    assert connection.stand_in
    with connection.tracker as tracker:
        rig = Rig(
            clock, tracker, HeadlessMonitor(clock, None), NoInput(clock), _POLL_US, gaze_poll_us=_GAZE_POLL_US
        )
        blank, maintenance = (
            Frame(Scene("blank"), screens.typesetter),
            LiveMaintenance(_UNCALIBRATED, size_px, screen, 0),
        )
        stage = Stage(with_stand_in(rig, connection.stand_in), Log(events), blank, maintenance)
        program = ImageProgram(stage, screens, PictureLoader(screens.collection, None), model)
        stage.perform(lambda: program.search(search_task), blank)
    return events


def _outcome(
    events: _EventSink, collection: ImageCollection, model: TagModel, wish: Sequence[str]
) -> dict[str, float]:
    """Call it while `model` is as the search left it."""
    wanted = set.intersection(*(set(collection.ids.gather(collection.rows_showing(name))) for name in wish))

    def share(ids: Sequence[str]) -> float:
        return len(wanted.intersection(ids[:GRID_COUNT])) / GRID_COUNT

    def ranking() -> list[str]:
        return collection.ids.gather(model.ranking(model.match_count)).to_list()

    since_query = events[[kind for kind, _ in events].index("query") :]
    grids = [detail["doc_ids"] for kind, detail in since_query if kind == "results"]
    opened = [detail["doc_id"] for kind, detail in events if kind == "iteration"]
    shown, learnt = set().union(*grids[:-1]), ranking()
    model.reset()
    model.search(wish[0])
    unlearnt = ranking()
    return {
        "share": share([name for name in learnt if name not in opened]),
        "with_opened": share(learnt),
        "never_shown": share([name for name in learnt if name not in shown]),
        "static": share(unlearnt),
        "static_less_opened": share([name for name in unlearnt if name not in opened]),
        "all_matches": len(wanted.intersection(unlearnt)) / len(unlearnt),
        "popups": len(opened),
        "favourites": sum(kind == "favourite" for kind, _ in events),
    }


def _result(outcomes: Sequence[Mapping[str, Mapping[str, float]]], device: str) -> dict[str, Any]:
    by_user = [
        {"static": outcome["baseline"]["static"], **{mode: outcome[mode]["share"] for mode in MODES}}
        for outcome in outcomes
    ]
    scores = mean_of(by_user)
    means = {mode: mean_of([outcome[mode] for outcome in outcomes]) for mode in MODES}
    contrasts = [*((mode, "static") for mode in MODES), ("gaze", "baseline"), ("megaze", "baseline")]
    return {
        "study": "image-search",
        "data": "simulated",
        "scores": scores,
        "tables": [
            {
                "title": f"Share of wanted images in the last grid: {len(outcomes)} simulated users, {device}",
                "columns": ["mode", "share", "standard error"],
                "rows": [
                    [name, scores[name], float(sem([user[name] for user in by_user]))] for name in scores
                ],
            },
            {
                "title": "Other ways to count, and what the users did",
                "columns": ["", *MODES],
                "rows": [
                    [_OTHER_COUNTS.get(name, name), *(means[mode][name] for mode in MODES)]
                    for name in (*_OTHER_COUNTS, "popups", "favourites")
                ],
            },
            sign_tests(by_user, dict.fromkeys(contrasts), "users"),
        ],
        "remarks": [
            f"A user ends after {ITERATIONS} pop-ups. Images that were opened do not count in a mode's share. "
            "`static` is the grid without feedback, from which none has been taken. "
            f"Of all that the queries match, {means['baseline']['all_matches']:.1%} is wanted.",
            "Our users are simulated: the scores test the methods, and are no evidence about people or their "
            "satisfaction. The paper has no such score, and found no significant difference between its modes.",
        ],
    }
