"""The image search and its study, worked by scripts and by the simulated participant."""

import json
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pygame
import pytest
from PIL import Image

import gazerig
from gazerig.backends.backend import Connection, TrackerBackend, imagined_screen
from gazerig.backends.scripted import Scripted
from gazerig.core.page import Box
from gazerig.core.scene import InputEvent
from gazerig.drivers.mouse import MouseTracker
from gazerig.fixtures import QUERY_MODEL
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.presenter.workers import InlineWorker
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search import run as wiring
from gazerig.programs.image_search.opening import open_collection
from gazerig.programs.image_search.pictures import PictureLoader
from gazerig.programs.image_search.study import ImageStudy, ImageTask
from gazerig.programs.image_search.task_design import read_study

SMALL = gazerig.Screen(640, 360)
TASKS = """
practice_minutes = 0
tasks = [{name = "K", brief = "Find it.", picture = "3.png"}, {name = "D", brief = "Anything.", minutes = 0.1}]
"""


def details(data, kind):
    return [json.loads(text) for text in data.table("events").filter(kind=kind)["detail"]]


@pytest.fixture
def album(tmp_path):
    """Thirty pictures tagged `all`. The first has four tags, and the others two."""
    folder = tmp_path / "album"
    folder.mkdir()
    for number in range(30):
        Image.new("RGB", (40, 30), (8 * number, 90, 90)).save(folder / f"{number}.png")
    rows = ["0.png,all red round t5", *(f"{number}.png,all t{number % 10}" for number in range(1, 30))]
    (folder / "tags.csv").write_text("\n".join(["image,tags", *rows]))
    (folder / "tasks.toml").write_text(TASKS)
    return folder


class Person(TrackerBackend):
    """Takes a list of steps on each screen: milliseconds to wait, keys, or "look|click|move|release PLACE [N]"."""

    has_own_time = False

    def __init__(self, screens):
        self.screens, self.scenes, self._looks = list(screens), [], []

    def geometry(self, given, viewport):
        return imagined_screen(given, viewport)

    def connect(self, surroundings):
        def gaze():
            return next((at for t_us, at in self._looks[::-1] if t_us < surroundings.clock.now_us()), None)

        return Connection(MouseTracker(gaze, surroundings.clock, 1000), Scripted(self._act))

    def _act(self, scene, t_us):
        self.scenes.append(scene)
        events = []
        for step in self.screens.pop(0) if self.screens else ["quit"]:
            if isinstance(step, int):
                t_us += 1000 * step
            elif " " not in step:
                kind = step if step in ("quit", "pause") else "text" if step[0] == "'" else "key"
                events.append(InputEvent(t_us, kind, step.lstrip("'")))
            else:
                kind, at = step.split()[0], self._place(scene, *step.split()[1:])
                self._looks += [(t_us, at)] * (kind == "look")
                events.append(
                    InputEvent(t_us, "move", "", None) if kind == "look" else InputEvent(t_us, kind, "", at)
                )
        return events

    def _place(self, scene, place, number=None):
        if number is not None:
            return scene.gallery.at(place)[int(number)].box.centre_px
        return ({"bar": scene.gallery.favourites_bar} | {c.value: c.box for c in scene.choices})[
            place
        ].centre_px


@pytest.fixture
def run(album, tmp_path, monkeypatch):
    monkeypatch.setattr(wiring, "check_somebody_searches", lambda backend, headless: None)

    def run(screens, out="out", **options):
        person = Person(screens)
        monkeypatch.setattr(wiring, "find_backend", lambda address: person)
        options = ({"participant": "p01"} if "tasks" in options else {"query": "all"}) | options
        data = gazerig.images(
            album, tracker="person", out=tmp_path / out, headless=True, screen=SMALL, **options
        )
        return data, person.scenes

    return run


def names(scene, place):
    return [picture.name for picture in scene.gallery.at(place)]


OPEN_FIRST, CLOSE = [100, "click grid 0"], [300, "click bar"]
KEEP_NEWEST = ["click history 0", 100, "move bar", 100, "release bar"]


@pytest.mark.parametrize(
    ("mode", "look", "glance"),
    [
        ("baseline", "look grid 19", {}),
        ("megaze", "look popup 0", {}),
        ("megaze", "look grid 19", {"t9": 0.4}),
    ],
    ids=[
        "the baseline ignores gaze",
        "megaze without a glance is the baseline",
        "0.4 s at two tags adds 0.4",
    ],
)
def test_two_seconds_on_four_tags_add_half_to_each(run, mode, look, glance):
    data, scenes = run(
        [OPEN_FIRST, ["look popup 0", 1000, look, 400, "look popup 0", 600, "click grid 19"]], mode=mode
    )
    (iteration,) = details(data, "iteration")
    assert iteration["tags"] == pytest.approx({"red": 0.5, "round": 0.5, "t5": 0.5} | glance, abs=0.003)
    assert names(scenes[1], "grid") == names(scenes[0], "grid")
    assert names(scenes[2], "grid")[:4] == ["5.png", "15.png", "25.png", "9.png" if glance else "1.png"]
    assert names(scenes[2], "history") == ["0.png"]
    assert data.table("trials")["item", "doc_id"].rows() == [
        ("grid", None),
        ("popup", "0.png"),
        ("grid", None),
    ]


@pytest.mark.parametrize("place", [0, 7, 19])
def test_gaze_opens_a_popup_that_stays_until_it_leaves_and_a_click_does_not(run, place):
    data, _ = run([["click grid 3", 500, f"look grid {place}"], [2000, "look bar"]], mode="gaze")
    grid_ms, popup_ms, _ = (
        data.table("trials").select(pl.col("end_us") - pl.col("start_us")) / 1000
    ).to_series()
    assert details(data, "iteration")[0]["doc_id"] == f"{place}.png"
    assert 1300 <= grid_ms < 1380
    assert 2150 <= popup_ms < 2230


def test_gaze_opens_nothing_during_typing(run):
    data, _ = run([["'t", "look grid 0", 2000, "'5", "look bar", "return"]], mode="gaze")
    assert not details(data, "iteration")
    assert details(data, "results")[-1]["doc_ids"] == ["0.png", "5.png", "15.png", "25.png"]


def test_neither_a_pause_nor_a_double_click_counts(run):
    paused = [[100, "click grid 0", 400, "pause"], [5000, "pause"], [600, "click grid 0"]]
    data, _ = run([OPEN_FIRST, *paused])
    assert [each["open_s"] for each in details(data, "iteration")] == [pytest.approx(1.1)]


def test_a_sixteenth_picture_evicts_the_oldest_but_its_copy_stays(run, tmp_path):
    data, scenes = run([OPEN_FIRST, CLOSE, *[[*KEEP_NEWEST, *OPEN_FIRST], CLOSE] * 16], mode="baseline")
    opened = [each["doc_id"] for each in details(data, "iteration")]
    assert len(set(opened)) == 17
    assert names(scenes[-2], "history") == opened[:1:-1]
    assert names(scenes[-2], "favourites") == opened[15:0:-1]
    assert {path.name for path in (tmp_path / "out" / "favourites").iterdir()} == set(opened[:16])


def test_favourites_are_copies_that_overwrite_nothing(run, album, tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "0.png").write_text("mine")
    for out in "ab":
        run([OPEN_FIRST, CLOSE, [*KEEP_NEWEST, *KEEP_NEWEST, "quit"]], out, favourites=kept)
    assert {path.name: path.read_bytes() for path in kept.iterdir()} == {
        "0.png": b"mine",
        "0-2.png": (album / "0.png").read_bytes(),
    }


def test_a_favourite_that_cannot_be_copied_is_named_and_the_run_goes_on(run, album, caplog):
    data, _ = run([OPEN_FIRST, CLOSE, [*KEEP_NEWEST, "quit"]], favourites=album / "0.png" / "below")
    assert data.complete
    assert "0.png was not copied" in caplog.text


def test_hovering_previews_without_teaching_and_a_drop_elsewhere_keeps_nothing(run):
    missed = ["click history 0", "move grid 0", "release grid 0", "move history 0", 100, "move bar", 900]
    data, scenes = run(
        [OPEN_FIRST, CLOSE, [*missed, "move history 0"], KEEP_NEWEST[:1], ["release bar", "quit"]]
    )
    assert data.table("trials")["item"].to_list() == ["grid", "popup", "grid", "preview", "grid"]
    assert (names(scenes[3], "preview"), names(scenes[3], "favourites")) == (["0.png"], [])
    assert (len(details(data, "iteration")), len(details(data, "favourite"))) == (1, 1)


def test_scores_last_through_pages_and_queries_until_forgotten(run):
    data, _ = run(
        [OPEN_FIRST, CLOSE, ["right"], ["'nothing", "return"], ["'all", "return"], ["click forget"]]
    )
    *_, second_page, none, again, forgotten = (each["doc_ids"] for each in details(data, "results"))
    assert (len(second_page), none) == (9, [])
    assert (again[:2], forgotten[:2]) == (["0.png", "5.png"], ["0.png", "1.png"])
    assert gazerig.image_searches(data)["queries"].to_list() == [["all", "nothing", "all"]]


def test_copying_only_what_has_changed_gives_the_whole_picture(run, monkeypatch):
    frames = []
    monkeypatch.setattr(HeadlessMonitor, "prepare", lambda monitor, frame, *gaze: frames.append(frame))
    monkeypatch.setattr(HeadlessMonitor, "update", HeadlessMonitor.prepare)
    carry = ["click history 0", 50, "move grid 2", 50, "move grid 3", 50, "move bar", 50, "release bar", 50]
    run([OPEN_FIRST, CLOSE, [*carry, "'t", 50, "'y", 50, "move history 0"], ["move grid 0"], ["return"]])
    whole, patched, heights = pygame.Surface((640, 360)), pygame.Surface((640, 360)), []
    for earlier, frame in zip([None, *frames], frames, strict=False):
        frame.paint(whole)
        band = frame.changes_since(earlier, whole.get_rect())
        patched.blit(whole, band, band)
        heights.append(band.height)
        assert patched.get_buffer().raw == whole.get_buffer().raw
    assert sum(height < 100 for height in heights) >= 3


def test_a_broken_picture_is_skipped_and_named(run, album, caplog):
    (album / "2.png").write_text("no picture")
    data, scenes = run([])
    assert names(scenes[0], "grid")[:4] == ["0.png", "1.png", "20.png", "3.png"]
    assert [each["doc_id"] for each in details(data, "broken_picture")] == ["2.png"]
    assert "2.png" in caplog.text


def test_pictures_load_on_the_worker_and_the_cache_drops_the_least_used():
    box, drawn = Box(0, 0, 40, 30), []

    def draw(row, size_px):
        drawn.append((row, threading.current_thread() is threading.main_thread()))
        return Image.new("RGB", size_px)

    collection = replace(open_collection(), draw=draw)
    with ThreadPoolExecutor(1) as worker:
        PictureLoader(collection, worker).want([(7, box)])
    pictures = PictureLoader(collection, InlineWorker(), most_pixels=2 * 40 * 30)
    for row in (0, 1, 0, 2):
        pictures.want([(row, box)])
        pictures.collect()
    assert drawn == [(7, False), (0, True), (1, True), (2, True)]
    assert [pictures.get(row, box) is not None for row in range(3)] == [True, False, True]


def study_of(known, designer):
    tasks = [ImageTask(name=f"D{n + 1}", brief="?") for n in range(designer)]
    return ImageStudy(
        tasks=tasks + [ImageTask(name=f"K{n + 1}", brief="?", picture="x") for n in range(known)]
    )


def test_the_published_design_has_two_people_for_each_order_and_mode():
    study = study_of(2, 2)
    orders = ["K1 K2 D1 D2", "K2 K1 D2 D1", "D1 D2 K1 K2", "D2 D1 K2 K1"]
    met = Counter(
        (" ".join(task.name for task in study.tasks_for(n)), study.mode_for(n)) for n in range(1, 25)
    )
    assert met == {(order, mode): 2 for order in orders for mode in ("baseline", "gaze", "megaze")}


@pytest.mark.parametrize(("known", "designer"), [(2, 2), (1, 2), (0, 2), (3, 3)])
def test_in_each_mode_each_task_takes_each_position_equally_often(known, designer):
    study, count = study_of(known, designer), known + designer
    met = Counter(
        (study.mode_for(n), place, task.name)
        for n in range(1, 37)
        for place, task in enumerate(study.tasks_for(n))
    )
    assert list(met.values()) == [12 // count] * 3 * count**2


def known_item(ratings):
    return [
        ["space"],
        ["space"],
        [100, "click grid 3"],
        CLOSE,
        [*KEEP_NEWEST, "click finish"],
        *map(list, ratings),
    ]


def designer(popups, ratings):
    """It runs out of time."""
    return [["space"], *[OPEN_FIRST, CLOSE] * popups, [], *map(list, ratings)]


def test_a_study_resumes_without_repeating_anything(run, album):
    first, _ = run([["space"], *known_item("5")], tasks=album / "tasks.toml", mode="baseline")
    assert not first.complete
    data, _ = run(
        [["4"], ["3"], *designer(2, "123")], tasks=album / "tasks.toml", mode="baseline", resume=True
    )
    tasks = gazerig.image_searches(data)
    assert data.complete
    assert tasks["task", "popups", "found"].rows() == [("K", 1, True), ("D", 2, None)]
    assert tasks["seconds"][1] == pytest.approx(6, abs=0.1)
    assert "".join(data.table("responses")["answer"]) == "543123"
    assert data.table("trials")["trial"].is_unique().all()


def test_the_metrics_take_the_person_as_the_unit(run, album, tmp_path, cli):
    people = [("baseline", 0, "111", "133"), ("baseline", 1, "233", "233"), ("baseline", 5, "554", "545")]
    for number, (mode, popups, first, second) in enumerate([*people, ("megaze", 8, "222", "222")]):
        steps = [["space"], *known_item(first), *designer(popups, second)]
        run(steps, f"lab/{number}", tasks=album / "tasks.toml", mode=mode, participant=str(number), group=1)
    run([], "lab/unfinished", tasks=album / "tasks.toml", participant="9")
    result = json.loads(cli("image-metrics", tmp_path / "lab", "--json")[1])
    means, correlations = ({row[0]: row[1:] for row in table["rows"]} for table in result["tables"][:2])
    assert means["baseline"] == pytest.approx([3, 3, 1, 8 / 3, 9.5 / 3, 9.5 / 3])
    assert means["p"][1] == pytest.approx(1 - np.sqrt(27 / 41))  # F(1, 2) = 27 / 7
    assert correlations["popups with satisfaction"][0] == pytest.approx(
        np.corrcoef([1, 2, 6], [2, 3, 4.5])[0, 1]
    )
    assert correlations["popups with favourites_added"] == [None] * 4
    assert "unfinished" in result["remarks"][-1]
    run(
        [["space"], *known_item("111"), *designer(0, "111")],
        "lab/twice",
        tasks=album / "tasks.toml",
        participant="1",
        mode="megaze",
    )
    assert "count as two people" in cli("image-metrics", tmp_path / "lab")[2]


@pytest.mark.parametrize(
    ("arguments", "tasks", "message"),
    [
        (["--mode", "stare"], "", "Choose from baseline"),
        (["--wanted", "dragon"], "", "has the label 'dragon'"),
        (["--study", "--query", "x"], "", "sets its own tasks"),
        (["--study"], "", "same order and mode"),
        (["--group", "2"], "", "Add --study"),
        (["--x0", "0"], "", "above 0"),
        ([], TASKS.replace("3.png", "99.png"), "not a tagged image"),
        ([], TASKS.replace('"D"', '"K"'), "'K' is taken"),
        ([], TASKS.replace("minutes = 0.1", "minuets = 1"), "tasks #2 minuets"),
        ([], TASKS + 'questions = [{name = "popups", prompt = "Good?", scale = 5}]', "'popups' is taken"),
        ([], "tasks = [", "not valid TOML"),
    ],
)
def test_bad_input_is_refused_before_anything_is_recorded(cli, album, tmp_path, arguments, tasks, message):
    (album / "tasks.toml").write_text(tasks)
    arguments = arguments or ["--tasks", album / "tasks.toml", "--participant", "p01"]
    out = tmp_path / "out"
    code, _, errors = cli(
        "images", "--collection", album, "--tracker", "sim", "--headless", "--out", out, *arguments
    )
    assert (code, out.exists()) == (2, False)
    assert message in errors


def test_drift_is_checked_between_tasks_whose_labels_may_be_in_any_case(tmp_path):
    task = '{{name = "{}", brief = "By day.", wanted = ["Day"], minutes = 0.02}}'.format
    (tmp_path / "tasks.toml").write_text(f"practice_minutes = 0\ntasks = [{task('A')}, {task('B')}]")
    data = gazerig.images(
        tracker="sim",
        tasks=tmp_path / "tasks.toml",
        group=1,
        out=tmp_path / "out",
        headless=True,
        screen=SMALL,
    )
    assert len(data.table("validations").filter(kind="drift_check")) == 1
    assert set(data.table("areas").filter(kind="image")["label"]) == {"0", "1"}


def test_the_documented_tasks_can_be_read(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "images.md").read_text(encoding="utf-8")
    (tmp_path / "tasks.toml").write_text(re.findall(r"```ini\n(.*?)```", page, re.DOTALL)[0])
    assert [task.kind for task in read_study(tmp_path / "tasks.toml").tasks] == ["known-item", "designer"]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    out = tmp_path_factory.mktemp("images") / "out"
    return gazerig.images(tracker="sim?device=tobii-1750", out=out, headless=True, screen=SMALL)


def test_the_simulated_participant_completes_a_sensible_search(simulated):
    wanted, (task,) = (
        simulated.sources[0].manifest.settings["images"]["wanted"],
        gazerig.image_searches(simulated).to_dicts(),
    )
    opened = simulated.table("trials").filter(item="popup")
    assert (simulated.complete, task["queries"], task["popups"]) == (True, wanted[:1], 10)
    assert task["favourites"] == opened.filter(label="1")["doc_id"].to_list()
    assert len(task["favourites"]) >= 6


def test_the_recorded_iterations_give_the_last_grid_again(simulated):
    collection, iterations = open_collection(), details(simulated, "iteration")
    model, row_of = TagModel(collection.tags, collection.tag_names), collection.ids.index_of
    model.search(details(simulated, "query")[0]["text"])
    for each in iterations:
        model.update(
            row_of(each["doc_id"]), each["open_s"], {row_of(name): s for name, s in each["glances_s"].items()}
        )
    ranked = collection.ids.gather(model.ranking(30))
    unopened = ranked.filter(~ranked.is_in([each["doc_id"] for each in iterations]))
    assert details(simulated, "results")[-1]["doc_ids"] == unopened[:20].to_list()


def test_other_commands_work_on_it(simulated, tmp_path):
    trials = simulated.table("trials")
    assert gazerig.info(simulated)["trials"] == len(trials)
    assert gazerig.searches(simulated).is_empty()
    assert set(gazerig.fixations(simulated)["trial"]) == set(trials["trial"])
    gazerig.report(simulated, tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    gazerig.export(simulated, out=tmp_path / "csv", format="csv")
    assert gazerig.image_searches(tmp_path / "csv").equals(gazerig.image_searches(simulated))


def test_a_query_model_says_that_pictures_have_no_terms(simulated):
    with pytest.raises(gazerig.InputError, match="no text to take terms from"):
        gazerig.score(simulated, [QUERY_MODEL])


def test_no_thumbnail_is_stored_where_a_popup_covers_it(simulated):
    areas = simulated.table("areas")
    pairs = areas.filter(kind="popup").join(areas.filter(kind="image"), on="trial", suffix="_2")
    ends = [("left_px", "right_px"), ("top_px", "bottom_px")]
    overlaps = [
        (pl.col(low) < pl.col(f"{high}_2")) & (pl.col(f"{low}_2") < pl.col(high)) for low, high in ends
    ]
    assert len(pairs) > 100
    assert pairs.filter(overlaps).is_empty()


@pytest.mark.slow
def test_a_simulated_study_reports_no_satisfaction(tmp_path):
    for name in ("p1", "p2", "p3"):
        gazerig.images(
            tracker="sim", study=True, participant=name, out=tmp_path / name, headless=True, screen=SMALL
        )
    result, answers = (
        gazerig.image_metrics(tmp_path),
        gazerig.open_data(tmp_path).table("responses")["answer"],
    )
    assert [person["mode"] for person in result["people"]] == ["baseline", "gaze", "megaze"]
    assert all(person["popups"] >= 22 for person in result["people"])
    assert not any("satisfaction" in name for name in (*result["scores"], *result["people"][0]))
    assert (result["data"], len(answers), answers.null_count()) == ("simulated", 36, 36)
