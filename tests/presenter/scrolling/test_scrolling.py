"""Long texts that scroll, with a simulated or a scripted participant."""

import numpy as np
import polars as pl
import pygame
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.backends.key_pressers import KeyPresser
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.address import Address
from gazerig.core.scene import InputEvent
from gazerig.fixtures import DEMO_CORPUS
from gazerig.presenter.stimuli import Stimuli
from gazerig.storage.corpus import read_corpus

TEXT = "\n\n".join(document.text for document in read_corpus(DEMO_CORPUS)[:4])


def experiment(text=TEXT, **block):
    return gazerig.Experiment(steps=[gazerig.Block(stimuli=[text], scroll=True, **block)])


def run(out, chosen=None, tracker="sim?device=ideal&rate=250", **options):
    return gazerig.present(
        chosen or experiment(), tracker=tracker, participant="p1", out=out, headless=True, **options
    )


class Typist(SimulatedBackend):
    """Does one thing each second of the stimulus."""

    def __init__(self, *actions):
        super().__init__(Address.parse("sim"))
        self._actions = actions

    def connect(self, surroundings):
        def respond(scene, onset_us):
            timed = enumerate(self._actions if scene.kind == "text" else (), 1)
            return [InputEvent(onset_us + 10**6 * second, *action.split(":")) for second, action in timed]

        return gazerig.Connection(super().connect(surroundings).tracker, KeyPresser(respond))


def typed(out, *actions):
    return run(
        out, experiment().model_copy(update={"calibration": gazerig.Calibration(points=0)}), Typist(*actions)
    )


@pytest.fixture(scope="module")
def scrolled(tmp_path_factory):
    return run(tmp_path_factory.mktemp("scrolled") / "p1", models=["buscher", "query"])


@pytest.mark.slow
def test_scrolling_puts_no_more_fixations_on_a_wrong_word_than_turning_pages_does(
    scrolled, tmp_path, share_on_true_word
):
    paged = run(tmp_path / "paged", experiment().with_blocks_changed(scroll=False))
    share = share_on_true_word(scrolled)
    assert scrolled.table("views")["scroll_y_px"].max() > 1080
    assert share.count > 300
    assert min(share.line, share.true_fixations) >= 0.98
    assert share.word > share_on_true_word(paged).word - 0.02


def test_the_reader_follows_its_word_and_that_is_found_as_one_fixation(scrolled):
    glides, found = scrolled.table("truth/pursuits"), gazerig.fixations(scrolled)
    assert len(glides)
    for start_us, end_us, start_px, end_px in glides["start_us", "end_us", "start_y_px", "end_y_px"].rows():
        during = found.filter(
            pl.col("end_ms") > start_us / 1000 + 50, pl.col("start_ms") < end_us / 1000 - 50
        )
        truth = scrolled.table("truth/fixations").filter(pl.col("start_us") < start_us).row(-1, named=True)
        assert start_px - end_px > 200
        assert truth["end_us"] > end_us
        assert during["word_index"].unique().to_list() == [truth["word_index"]]
        assert len(during) <= 1 + len(
            scrolled.table("truth/blinks").filter(pl.col("start_us").is_between(start_us - 300_000, end_us))
        )


@pytest.mark.slow
def test_live_models_get_the_fixations_that_the_recording_gives_and_a_replay_repeats_them(scrolled, tmp_path):
    scores, folder = scrolled.table("scores"), scrolled.sources[0].path
    live, found = scores.filter(model="buscher"), gazerig.fixations(scrolled)
    assert live["start_us"].to_list() == (1000 * found["start_ms"]).round().cast(int).to_list()
    assert live["y_px"].to_list() == found["y_px"].to_list()
    assert live["word_index"].eq_missing(found["word_index"]).mean() > 0.95
    replayed = gazerig.present(
        tracker=f"replay:{folder}", participant="p1", out=tmp_path / "p1", headless=True
    )
    assert_frame_equal(replayed.table("views"), scrolled.table("views"))
    assert_frame_equal(replayed.table("scores"), scores)
    assert gazerig.score(scrolled, ["buscher", "query"])["value"].to_list() == scores["value"].to_list()


def test_a_replay_into_another_experiment_brings_its_scrolling(scrolled, tmp_path):
    replayed = run(tmp_path / "p1", experiment(cross_ms=900), f"replay:{scrolled.sources[0].path}")
    words = [gazerig.fixations(data, correct_drift=False)["word_index"] for data in (replayed, scrolled)]
    assert words[0][:-1].to_list() == words[1][: len(words[0]) - 1].to_list()


def test_wheel_and_keys_scroll_and_the_space_bar_ends_the_page_only_at_its_foot(tmp_path):
    keys = [
        "key:down",
        "wheel:120",
        "key:up",
        "key:space",
        "key:page up",
        "wheel:-900",
        "key:end",
        "key:space",
    ]
    data = typed(tmp_path / "p1", *keys, "key:home")
    views, (onset_us, end_us) = data.table("views"), data.table("trials")["start_us", "end_us"].row(0)
    rests = [
        views.filter(pl.col("t_us") < onset_us + 10**6 * k + 500_000)["scroll_y_px"][-1] for k in range(8)
    ]
    foot_px = data.table("words")["bottom_px"].max() + 86 - 1080
    assert rests == [0, 45, 165, 120, 120 + 918, 120, 0, foot_px]
    assert end_us - onset_us == pytest.approx(8e6, abs=40_000)
    glide = views.filter(pl.col("t_us").is_between(onset_us + 2e6, onset_us + 2.5e6))
    assert glide["t_us"].diff().drop_nulls().to_list() == [16_667] * (len(glide) - 1), (
        "a step at every refresh"
    )
    assert len(glide) >= 5


def test_what_was_never_scrolled_to_is_not_skipped_and_no_model_judges_it(tmp_path):
    data = typed(tmp_path / "p1", "wheel:20", "key:return")
    words = gazerig.measures(data).words.with_columns(middle=(pl.col("top_px") + pl.col("bottom_px")) / 2)
    below, above = words.filter(pl.col("middle") >= 1100), words.filter(pl.col("middle").is_between(20, 1079))
    assert len(below) > len(above)
    assert below["in_view_ms"].to_list() == [0] * len(below)
    assert below["skipped"].is_null().all()
    assert above["in_view_ms"].to_numpy() == pytest.approx(2000, abs=40)
    assert len(gazerig.relevance_table(data, level="area")) == len(
        data.table("areas").filter(pl.col("top_px") < 1100)
    )


def test_a_pause_keeps_the_place_and_does_not_count_as_time_in_view(tmp_path):
    class Paused(Typist):
        def connect(self, surroundings):
            turns = iter([["wheel:20", "pause:"], ["pause:"], ["key:return"]])

            def respond(scene, onset_us):
                timed = enumerate(next(turns) if scene.kind in ("text", "pause") else (), 1)
                return [InputEvent(onset_us + 10**6 * second, *action.split(":")) for second, action in timed]

            return gazerig.Connection(super().connect(surroundings).tracker, KeyPresser(respond))

    data = run(
        tmp_path / "p1",
        experiment().model_copy(update={"calibration": gazerig.Calibration(points=0)}),
        Paused(),
    )
    assert data.table("views")["scroll_y_px"].to_list() == [0, 20]
    assert gazerig.measures(data).words["in_view_ms"][0] == pytest.approx(3000, abs=60)


def test_each_word_is_drawn_where_its_view_says():
    chosen = experiment()
    (frame,) = (
        Stimuli(chosen, [], (1920, 1080))
        .of_block(chosen.blocks[0])
        .of_stimulus(chosen.blocks[0].stimuli[0])
        .frames
    )
    (shown,), surface = frame.marks, pygame.Surface((1920, 1080))
    surface.fill("white")
    shown.painter.paint(surface, (shown.view[0]._replace(scroll_px=(0, 777)),))
    has_ink = (pygame.surfarray.array3d(surface) < 128).all(axis=2)[:1900]
    for word in frame.scene.page.words:
        left, top, right, bottom = np.clip(word.box.moved_down(-777), 0, None).astype(int)
        assert has_ink[left:right, top:bottom].any() or not 0 < top < 1040
        has_ink[left - 3 : right + 3, top:bottom] = False
    assert not has_ink.any()


def test_gaze_events_follow_the_words_as_they_scroll(tmp_path):
    class Noting(gazerig.GazeEvents):
        dwell_ms = 200

        def dwell(self, look):
            look.canvas.erase()
            look.canvas.highlight(look.area.box)
            look.canvas.note("here", look.area.box)

    data = run(tmp_path / "p1", on_gaze=Noting())
    dwells = (
        data.table("events")
        .filter(kind="gaze_dwell")
        .select("t_us", index=pl.col("detail").str.json_path_match("$.index").cast(int))
    )
    truth = dwells.join_asof(data.table("truth/fixations"), left_on="t_us", right_on="start_us").drop_nulls(
        "word_index"
    )
    assert truth["word_index"].max() > 300
    assert (truth["index"] == truth["word_index"]).mean() > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"one_line": True}, "with scroll, leave out"),
        ({"moving_window": {"before": 3, "after": 7}}, "scrolls"),
    ],
)
def test_what_needs_a_still_page_is_refused(tmp_path, settings, message):
    with pytest.raises(gazerig.InputError, match=message):
        run(tmp_path / "p1", experiment(**settings))


def test_a_hook_for_samples_is_refused(tmp_path):
    with pytest.raises(gazerig.InputError, match="SampleHook cannot"):
        run(tmp_path / "p1", on_gaze=gazerig.SampleHook())
    assert not (tmp_path / "p1").exists()
