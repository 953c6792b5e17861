"""A study in the text search: its order, its conditions, its time limits and its summary."""

import json
import statistics
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t as student

import gazerig
from gazerig.presenter.counterbalance import order_count
from gazerig.presenter.frame import Caption
from gazerig.programs.text_search.comparison import compared
from gazerig.programs.text_search.study import SearchStudy, TextTask
from gazerig.reporting.findings import Findings

ANIMAL, WAX = "Seal pups swim and catch fish near the beach", "Seal of red wax closed the letter of the king"
TEXTS = {
    f"{topic}/{number}": {"title": f"{word} {number}", "topic": topic, "text": f"{text} {'far ' * number}."}
    for number in range(3)
    for topic, word, text in (("seal/sea_mammal", "Pups", ANIMAL), ("seal/emblem", "Wax", WAX))
}
TASKS = """
practice_minutes = 0
questions = [{ name = "ease", prompt = "Easy?", scale = 5 }]
tasks = [{ name = "A", topic = "seal/sea_mammal", query = "seal" }, { name = "B", topic = "seal/emblem", query = "seal" }]
"""
READING = [action for _ in range(6) for x in range(60, 480, 60) for action in ((x, 190), 150)]


@pytest.fixture
def study(run):
    def study(*steps, settings="", **options):
        Path("tasks.toml").write_text(f"{settings}\n{TASKS}")
        return run(TEXTS, *steps, tasks="tasks.toml", **options)[0]

    return study


def texts_of(frame):
    marks = [mark.text for mark in frame.marks if isinstance(mark, Caption)]
    return " ".join([*marks, *(word.text for word in frame.scene.page.words)])


@given(st.integers(1, 12), st.integers(1, 6))
def test_conditions_are_balanced_over_tasks_and_positions(total, each):
    design = SearchStudy(tasks=[TextTask(name=str(number)) for number in range(total)], tasks_each=each)
    count = min(total, each)
    orders = [design.order_for(group) for group in range(1, 2 * total * order_count(count) + 1)]
    for first, second in zip(orders[::2], orders[1::2], strict=True):
        assert len({task for task, _ in first}) == count
        assert all(a[0] == b[0] and a[1] != b[1] for a, b in zip(first, second, strict=True))
        assert abs(2 * sum(condition == "gaze" for _, condition in first) - count) <= 1
    cells = Counter((task.name, condition) for order in orders for task, condition in order)
    assert (len(cells), len(set(cells.values()))) == (2 * total, 1)
    places = Counter((place, *step) for order in orders for place, step in enumerate(order))
    assert (len(places), len(set(places.values()))) == (2 * total * count, 1)


def test_the_control_records_gaze_keeps_its_order_and_looks_the_same(study, frames):
    seen = {}
    for condition in ("gaze", "control"):
        frames.clear()
        steps = ["1"], [*READING, "y", "space"], ["@finish"], ["3"], ["@finish"], ["3"]
        data = study(*steps, condition=condition, group=1)
        assert set(data.table("trials")["condition"]) == {condition}
        assert len(gazerig.fixations(data).filter(trial="1")) > 10
        titles = data.table("areas").filter(kind="title")
        lists = [titles.filter(trial=trial)["doc_id"].to_list() for trial in "02"]
        assert (lists[1] == lists[0][1:]) == (condition == "control")
        assert gazerig.searches(data)["terms"][0].len()
        shown = " ".join(map(texts_of, frames))
        assert "Seal (sea mammal)" in shown
        assert not [
            word for word in ("seal/", "sea_m", "model", "gaze", "control", "ranked") if word in shown
        ]
        after = [frame for frame in frames if frame.scene.kind == "results"][1]
        seen[condition] = [
            mark.text for mark in after.marks if isinstance(mark, Caption) and " " in mark.text
        ]
    assert seen["gaze"] == seen["control"]


def test_marks_rerank_in_both_conditions_only_if_the_study_says_so(study):
    steps = ["1"], ["y", "space"], ["@finish"], ["3"], ["@finish"], ["3"]
    titles = (
        study(*steps, settings="marks_rerank = true", condition="control").table("areas").filter(kind="title")
    )
    first, second = (titles.filter(trial=trial)["label"].to_list() for trial in "02")
    assert second[:2] == [first[0]] * 2 != first[1:3]


def test_a_hidden_query_is_inferred_and_never_drawn(run, frames):
    data, _ = run(TEXTS, ["1"], [*READING, "y", "u", 3000, "space"], ["quit"], query="seal", hide_query=True)
    assert gazerig.searches(data)["terms"][0].len()
    assert data.table("events").filter(kind="underline").is_empty()
    shown = " ".join(map(texts_of, frames))
    assert not [word for word in ("Inferred", "Underline", "ranked by", "model") if word in shown]


def test_time_runs_out_without_pauses_and_a_resumed_task_has_what_was_left(study):
    settings = """minutes = 0.1
    before = [{ name = "age", prompt = "Age?" }]
    after = [{ name = "again", prompt = "Again?", options = ["Yes", "No"] }]"""
    options = {"settings": settings, "participant": "p1", "out": "p1"}
    data = study(["'31", "return"], [2000, "pause"], [60_000, "pause"], [1000, "quit"], **options)
    assert not data.complete
    with pytest.raises(gazerig.InputError, match=r"minutes \(was 0.1, is 1"):
        study(**options | {"settings": settings.replace("0.1", "1")}, resume=True)
    data = study(["1"], [60_000, "y"], ["4"], ["@finish"], ["2"], ["1"], **options, resume=True)
    assert data.complete
    assert data.table("responses").filter(pl.col("trial").is_null())["question", "answer"].rows() == [
        ("age", "31"),
        ("A: ease", "4"),
        ("B: ease", "2"),
        ("again", "Yes"),
    ]
    trials, timed_out = data.table("trials"), data.table("events").filter(kind="time_up")
    assert trials["complete"].to_list() == [False, True, True, True], "only Escape leaves one unfinished"
    assert timed_out["trial"].to_list() == trials.filter(kind="text")["trial"].to_list()
    first, second = gazerig.search_metrics(data)["tasks"]
    assert (first["ended"], first["seconds"], second["ended"]) == (
        "time",
        pytest.approx(6, abs=0.05),
        "ended",
    )


def test_the_summary_counts_people_and_matches_a_count_by_hand(study, cli):
    def task(opened, rating):
        return [*[["1"], ["y", "space"]] * opened, ["@finish"], [str(rating)]]

    study(*task(3, 5), *task(1, 2))  # gaze, then control
    study(*task(1, 3), *task(2, 4))  # control, then gaze
    study(["quit"])
    result = json.loads(cli("search-metrics", "searches", "--json", "--out", "tasks.csv")[1])
    assert pl.read_csv("tasks.csv")["participant", "condition", "opened", "ease", "simulated"].rows() == [
        ("p01", "gaze", 3, 5, True),
        ("p01", "control", 1, 2, True),
        ("p02", "control", 1, 3, True),
        ("p02", "gaze", 2, 4, True),
    ]
    assert "never overwrites" in cli("search-metrics", "searches", "--out", "tasks.csv")[2]
    scores = result["scores"]
    assert (scores["gaze_opened"], scores["control_opened"], scores["difference_ease"]) == (2.5, 1, 2)
    labels = gazerig.open_data("searches").table("trials").filter(kind="text", condition="gaze")["label"]
    assert (scores["gaze_relevant_opened"], scores["gaze_marked"]) == ((labels == "1").sum() / 2, 2.5)
    assert (result["data"], len(result["people"])) == ("simulated", 4)
    assert "p03 is unfinished" in result["remarks"][-2]
    study(*task(0, 1), *task(0, 1), hide_query=True)
    with pytest.raises(gazerig.InputError, match="different tasks"):
        gazerig.search_metrics("searches")


def test_a_comparison_is_paired_if_it_can_be():
    first, second = {"a": 5.0, "b": 9.0, "c": 4.0, "alone": 100.0}, {"a": 4.0, "b": 6.0, "c": 2.0}
    error = statistics.stdev([1, 3, 2]) / 3**0.5
    reach = student.ppf(0.975, 2) * error
    assert compared(first, second) == pytest.approx(
        [3, 6, 4, 2, 2 - reach, 2 + reach, 2 * student.sf(2 / error, 2)]
    )
    between = compared({"a": 1.0, "b": 3.0}, {"c": 5.0, "d": 7.0})
    assert (between[0], between[-1]) == (4, pytest.approx(2 * student.sf(4 / 2**0.5, 2)))


@pytest.mark.slow
def test_the_simulated_participant_does_a_study_that_is_drawn_from_the_corpus(tmp_path):
    data = gazerig.search(
        tracker="sim?rate=30", study=True, participant="p2", out=tmp_path / "a", headless=True
    )
    tasks = gazerig.search_metrics(data)["tasks"]
    assert [task["condition"] for task in tasks] == ["control", "gaze"] * 2
    assert [task["opened"] for task in tasks] == [5] * 4
    assert sum(task["relevant_opened"] for task in tasks) > 12
    assert data.table("trials")["practice"].any()
    assert not data.table("responses").filter(pl.col("trial").is_null())["answer"].count()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('tasks = [{ name = "A" }]', {}, "needs a brief"),
        ('tasks = [{ name = "A", topic = "seals" }]', {}, "no topic of the corpus"),
        ('tasks = [{ name = "practice", brief = "x" }]', {}, "is taken"),
        ('conditions = ["none"]', {}, "conditions"),
        ('retriever = "engine.py:Engine"', {}, "no key of a tasks file. Take it out, and give `retriever`"),
        ('corpus = "articles.csv"', {}, "give `corpus`"),
        ("minuets = 3", {}, "no such key"),
        ("tasks_each = 9", {}, "only 2 tasks"),
        ("", {"query": "seal"}, "sets its own tasks"),
        ("", {"out": "here"}, "Everybody would be p01"),
        ("", {"condition": "none"}, "no condition"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(run, text, options, message):
    Path("tasks.toml").write_text(text)
    with pytest.raises(gazerig.InputError, match=message):
        run(TEXTS, tasks="tasks.toml", **options)
    assert not Path("searches").exists()


@pytest.mark.slow
def test_the_report_names_the_condition_and_credits_no_gaze_in_the_control(tmp_path):
    (tasks := tmp_path / "tasks.toml").write_text(
        "minutes = 1.5\npractice_minutes = 0\n"
        'tasks = [{ name = "A", topic = "seal/mammal" }, { name = "B", topic = "tape/magnetic" }]'
    )
    data = gazerig.search(
        tasks=tasks, tracker="sim?rate=60", participant="p1", out=tmp_path / "p1", headless=True
    )
    findings = Findings.of(data)
    assert {view.trial["condition"] for view in findings.pages} == {"gaze", "control"}
    for view in findings.pages:
        query, is_control = findings.interests[view.trial_key].query, view.trial["condition"] == "control"
        assert view.name.endswith(f"{view.trial['item_task']} · {view.trial['condition']}")
        assert ("not from gaze" in query.credit, not query.trials) == (is_control, is_control)
