"""The image search program, worked by scripts."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
import pygame
import pytest
from PIL import Image

import gazerig
from gazerig.core.page import Box
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.presenter.workers import InlineWorker
from gazerig.programs.image_search.opening import open_collection
from gazerig.programs.image_search.pictures import PictureLoader

OPEN_FIRST, CLOSE = [100, "click grid 0"], [300, "click bar"]
KEEP_NEWEST = ["click history 0", 100, "move bar", 100, "release bar"]


def details(data, kind):
    return [json.loads(text) for text in data.table("events").filter(kind=kind)["detail"]]


def names(scene, place):
    return [picture.name for picture in scene.gallery.at(place)]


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
