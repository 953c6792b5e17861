"""Lists of results: what they show, what is stored of them, and what the analyses make of that."""

import numpy as np
import polars as pl
import pygame
import pytest

import gazerig
from gazerig.live.search_ranker import GazeRanker
from gazerig.presenter.frame import Caption

FILLER = "Nothing of note is said in this sentence. " * 20
TEXTS = {
    "animals/late": {
        "title": "Sealing in the north",
        "topic": "animals/sea-mammals",
        "text": f"A seal is mentioned. {FILLER} Young seals eat fish daily. {FILLER}",
    },
    "crafts/wax": {"title": "Wax", "topic": "crafts/wax", "text": "A seal of wax.", "url": "wax.example/a"},
    "crafts/tape": {"title": "Tape", "topic": "crafts/wax", "text": "Magnetic tape."},
}
MANY = {f"doc{number}": f"Seal number{number} {'swims' if number % 2 else 'melts'}" for number in range(20)}


def drawn(frame):
    return [mark for mark in frame.marks if isinstance(mark, Caption)]


def test_a_list_is_a_trial_with_three_areas_for_each_result_and_its_click(run, frames):
    data, _ = run(TEXTS, ["@2"], ["space"], ["quit"], query="seals fish", interest="animals/sea-mammals")
    assert data.table("trials")["kind", "block", "complete"].rows() == [
        (kind, "search 1", True) for kind in ("results", "text", "results")
    ]
    areas, words = (data.table(name).filter(trial="0") for name in ("areas", "words"))
    assert areas["kind", "name", "doc_id", "label"].rows() == [
        (kind, *result)
        for result in [("1", "animals/late", "1"), ("2", "crafts/wax", "0")]
        for kind in ("title", "address", "snippet")
    ]
    texts = words.group_by("area_index", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]
    assert (texts[1], texts[4]) == ("library.example/sealing-in-the-north", "wax.example/a")
    assert "Young seals eat fish daily." in texts[2]
    assert data.table("responses")["trial", "question", "answer"].rows() == [("0", "choice", "2")]

    first = next(frame for frame in frames if frame.scene.kind == "results")
    assert [mark.text for mark in drawn(first) if "Bold" in mark.font.name] == [
        "Sealing",
        "seals",
        "fish",
        "seal",
    ]
    assert any("Animals (sea mammals) · 2 results" in mark.text for mark in drawn(first))
    assert not [mark.text for frame in frames for mark in drawn(frame) if "animals/" in mark.text]


@pytest.mark.parametrize("font", [None, "DejaVuSerif.ttf"])
def test_all_the_ink_of_a_list_is_in_its_words_boxes_and_fills_them(run, frames, font):
    from gazerig.presenter.fonts import default_font_path

    run(TEXTS, ["quit"], query="seals fish", font=font and default_font_path().with_name(font))
    frame, surface = (
        next(each for each in frames if each.scene.kind == "results"),
        pygame.Surface((1280, 720)),
    )
    frame.paint(surface)
    pixels = pygame.surfarray.array3d(surface).astype(int)
    ink = np.abs(pixels - pixels[0, 0]).sum(axis=2) > 150
    boxes = frame.scene.page.word_boxes_px.astype(int)
    for left, top, right, bottom in boxes:
        columns = np.flatnonzero(ink[left:right, top:bottom].any(axis=1))
        assert columns[0] <= 3
        assert columns[-1] >= right - left - 5
    for left, top, right, bottom in boxes:
        ink[left - 1 : right + 1, top - 1 : bottom + 1] = False
    assert not ink[boxes[:, 0].min() : 900, boxes[:, 1].min() : boxes[:, 3].max()].any()


def test_the_screen_is_never_blank_between_a_document_and_a_list(run, frames):
    run(TEXTS, ["1"], ["space"], ["quit"], query="seal")
    kinds = [frame.scene.kind for frame in frames]
    assert kinds[1:6] == ["results", "waiting", "text", "waiting", "results"]
    for last, waiting in (frames[1:3], frames[3:5]):
        assert (waiting.marks, waiting.scene.page) == (last.marks, last.scene.page)


def test_gaze_on_a_list_reaches_the_ranker_and_paging_shows_each_result_once(run, monkeypatch):
    given, rank = [], GazeRanker.rank

    def turning_round(self, typed, readings, limit):
        given.append(readings)
        ranking = rank(self, typed, readings, limit)
        ranking.rows.reverse() if len(readings) % 2 else None
        return ranking

    monkeypatch.setattr(GazeRanker, "rank", turning_round)
    looks = [(120, 115), 400, (200, 205), 400]
    data, _ = run(MANY, [*looks, "right"], ["left"], ["right"], ["right"], ["right"], ["quit"], query="seal")
    titles = data.table("areas").filter(kind="title")
    lists = [part["doc_id"].to_list() for part in titles.partition_by("trial")]
    assert lists[:2] == lists[2:4]
    assert sorted(doc_id for each in lists[2:] for doc_id in each) == sorted(MANY)
    assert titles.filter(trial="5")["name"].to_list() == ["19", "20"]
    reading = given[-1][0]
    assert (reading.row, reading.is_open, reading.pages[0].areas[2].kind) == (None, False, "snippet")
    found = gazerig.fixations(data).filter(trial="0")
    assert sum(len(stretch.fixations) for stretch in reading.gaze) == len(found) >= 2


@pytest.mark.slow
def test_hardly_any_gaze_of_a_search_is_outside_its_trials(simulated):
    trials, samples = simulated.table("trials"), simulated.table("samples")
    during = samples.filter(pl.col("t_us").is_between(trials["start_us"].min(), trials["end_us"].max()))
    assert during["trial"].is_null().mean() < 0.02
    assert trials["block"][0] is None  # the sample that is on display while the first query is typed


@pytest.mark.slow
def test_relevance_models_take_either_results_or_documents(simulated):
    titles = simulated.table("areas").filter(kind="title")
    results = gazerig.relevance_table(simulated, features="visits+areas")
    columns = ["trial", "name", "doc_id", "label"]
    assert results[columns].equals(titles[columns])
    parts = gazerig.measures(simulated).areas.filter(pl.col("kind").is_in(["title", "address", "snippet"]))
    whole = parts.group_by("trial", "name", maintain_order=True).agg(pl.col("total_ms").sum())
    unclicked = results["clicked"].is_null()  # so no gaze is left out
    assert (results["area_time"].filter(unclicked) > 0).equals(whole["total_ms"].filter(unclicked) > 0)
    chosen = simulated.table("responses").filter(question="choice")
    assert results.filter("clicked")["trial", "name"].rows() == chosen["trial", "answer"].rows()

    texts = simulated.table("trials").filter(kind="text")["trial"]
    assert gazerig.relevance_table(simulated, level="trial")["trial"].equals(texts)
    assert gazerig.relevance_table(simulated, label="relevant")["trial"].equals(texts)
    judged = gazerig.predict(gazerig.train("relevance", simulated, model="logistic"), simulated)
    assert judged["trial", "name"].equals(titles["trial", "name"])


def test_marks_and_not_clicks_label_a_search_without_topics(run):
    data, _ = run(MANY, ["1"], [(200, 150), 300, "y", "space"], ["1"], ["n", "quit"], query="seal")
    assert gazerig.relevance_table(data)["kind", "label"].rows() == [("text", "Yes"), ("text", "No")]
    assert gazerig.relevance_table(data, label="choice")["label"].to_list() == [*"100000"] * 2
