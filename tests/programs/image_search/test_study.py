"""The image search's study: its design, its tasks, resuming it, and its metrics."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.programs.image_search.study import ImageStudy, ImageTask
from gazerig.programs.image_search.task_design import read_study

SMALL = gazerig.Screen(640, 360)
TASKS = """
practice_minutes = 0
tasks = [{name = "K", brief = "Find it.", picture = "3.png"}, {name = "D", brief = "Anything.", minutes = 0.1}]
"""
OPEN_FIRST, CLOSE = [100, "click grid 0"], [300, "click bar"]
KEEP_NEWEST = ["click history 0", 100, "move bar", 100, "release bar"]


@pytest.fixture
def album(album):
    (album / "tasks.toml").write_text(TASKS)
    return album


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


def test_escape_leaves_a_screen_unfinished_in_a_study_and_not_in_a_free_search(run, album):
    stopped, _ = run([["space"]] * 3 + [OPEN_FIRST, [100, "quit"]], "study", tasks=album / "tasks.toml")
    free, _ = run([OPEN_FIRST, [100, "quit"]], "free")
    assert stopped.table("trials")["complete"].to_list() == [True, False]
    assert free.table("trials")["complete"].to_list() == [True, True]


def test_the_metrics_take_the_person_as_the_unit(run, album, tmp_path, cli):
    people = [("baseline", 0, "111", "133"), ("baseline", 1, "233", "233"), ("baseline", 5, "554", "545")]
    for number, (mode, popups, first, second) in enumerate([*people, ("megaze", 8, "222", "222")]):
        steps = [["space"], *known_item(first), *designer(popups, second)]
        run(steps, f"lab/{number}", tasks=album / "tasks.toml", mode=mode, participant=str(number), group=1)
    run([], "lab/unfinished", tasks=album / "tasks.toml", participant="9")
    result = json.loads(cli("image-metrics", tmp_path / "lab", "--json", "--out", tmp_path / "people.csv")[1])
    written = pl.read_csv(tmp_path / "people.csv")
    assert written["popups", "simulated"].rows() == [(1, True), (2, True), (6, True), (9, True)]
    means, correlations = ({row[0]: row[1:] for row in table["rows"]} for table in result["tables"][:2])
    assert means["baseline"] == pytest.approx([3, 3, 1, 8 / 3, 9.5 / 3, 9.5 / 3])
    assert means["p"][1] == pytest.approx(1 - np.sqrt(27 / 41))  # F(1, 2) = 27 / 7
    assert correlations["popups with satisfaction"][0] == pytest.approx(
        np.corrcoef([1, 2, 6], [2, 3, 4.5])[0, 1]
    )
    assert correlations["popups with favourites_added"] == [None] * 4
    assert "unfinished" in result["remarks"][-2]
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
        ([], TASKS.replace("minutes = 0.1", "minuets = 1"), "tasks #2, minuets: no such key"),
        ([], TASKS + 'questions = [{name = "popups", prompt = "Good?", scale = 5}]', "'popups' is taken"),
        ([], TASKS + 'collection = "album"', "give --collection"),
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
    page = (Path(__file__).parents[3] / "docs/how-to/images.md").read_text(encoding="utf-8")
    (tmp_path / "tasks.toml").write_text(re.findall(r"```ini\n(.*?)```", page, re.DOTALL)[0])
    assert [task.kind for task in read_study(tmp_path / "tasks.toml").tasks] == ["known-item", "designer"]
