"""The trial loop on a rig whose input is a timetable, with a refresh every 10 ms."""

import json

import polars as pl
import pytest
from PIL import Image

from gazerig import Block, Break, Experiment, Instructions, Question, Screen, Stimulus, VirtualClock
from gazerig.core.scene import InputEvent
from gazerig.drivers.mouse import MouseTracker
from gazerig.presenter.maintenance import LiveMaintenance
from gazerig.presenter.plan import make_plan
from gazerig.presenter.rig import HeadlessMonitor, Rig
from gazerig.presenter.stage import Stage
from gazerig.presenter.stimuli import Stimuli
from gazerig.presenter.trial_loop import TrialLoop
from gazerig.storage.log import Log
from gazerig.storage.table_sink import Shard, TableSink

RATING = Question(name="relevance", prompt="Relevant?", scale=5)
TEXT = Stimulus(text="A short text.")


class Timetable:
    """Input that comes at fixed times, whatever is on the screen, as a person's does."""

    def __init__(self, clock, events):
        self.clock, self.events = clock, list(events)

    def wait(self, until_us):
        assert self.clock.now_us() < 600e6, "the run is waiting for input that never comes"
        self.clock.sleep_until(min([until_us, *(event.t_us for event in self.events[:1])]))
        return self.discard()

    def discard(self):
        due = [event for event in self.events if event.t_us <= self.clock.now_us()]
        del self.events[: len(due)]
        return due


def at(ms, value="space", kind="key", position_px=None):
    return InputEvent(round(ms * 1000), kind, value, position_px)


def plan_of(steps):
    return make_plan(Stimuli(Experiment(steps=steps), [], (1280, 720)), "p", 0)


@pytest.fixture
def run(tmp_path):
    def run(steps, events, monitor=HeadlessMonitor, **options):
        clock, plan, sink = VirtualClock(), plan_of(steps), TableSink(shard := Shard(tmp_path, "part"), "p")
        tracker = MouseTracker(lambda: (5, 6), clock, rate_hz=1000)
        rig = Rig(clock, tracker, monitor(clock, (1280, 720), 10_000), Timetable(clock, events), 50_000)
        maintenance = LiveMaintenance(Experiment(steps=steps), (1280, 720), Screen(1280, 720), start_us=0)
        ended = TrialLoop(plan, Stage(rig, Log(sink), plan.paused, maintenance, **options)).run()
        timeline = sink.close()
        shard.close()
        return timeline.tables | {"ended": ended, "samples": pl.read_parquet(tmp_path / "samples")}

    return run


def onsets_ms(tables):
    return tables["screens"].select("kind", pl.col("start_us") / 1000).rows()


def answers(tables):
    return tables["responses"].select("question", "answer", "response_ms").rows()


def test_a_trial_worked_by_hand(run):
    tables = run(
        [Block(stimuli=[TEXT], cross_ms=500, questions=[RATING])], [at(2003), at(2500, "x"), at(2804, "4")]
    )
    assert onsets_ms(tables) == [("target", 10), ("text", 510), ("question", 2010), ("message", 2810)]
    assert answers(tables) == [("relevance", "4", 794)]
    assert tables["trials"].select("start_us", "end_us", "complete").rows() == [(510_000, 2_010_000, True)]
    assert tables["samples"].filter(trial="0")["t_us"].to_list() == list(range(510_000, 2_010_000, 1000))
    assert tables["samples"]["t_us"].diff().drop_nulls().unique().to_list() == [1000]
    assert tables["events"].filter(kind="late_frame").is_empty()


def test_a_key_from_an_earlier_screen_never_answers_a_later_one(run):
    during_the_cross, with_the_ending_key, during_the_flip = at(300), at(1001, "1"), at(1005, "2")
    events = [during_the_cross, at(1001), with_the_ending_key, during_the_flip, at(1500, "3")]
    tables = run([Block(stimuli=[TEXT], cross_ms=500, questions=[RATING])], events)
    assert tables["trials"]["end_us"].to_list() == [1_010_000]
    assert answers(tables) == [("relevance", "3", 490)]
    assert tables["events"].filter(kind="ignored_input")["value"].to_list() == ["1", "2"]


def test_a_pause_hides_the_stimulus_and_stops_its_clock(run):
    events = [at(415, kind="pause"), at(2000), at(5005, kind="pause")]
    tables = run([Block(stimuli=[TEXT], cross_ms=0, duration_ms=1000)], events)
    assert onsets_ms(tables) == [("text", 10), ("pause", 420), ("text", 5010), ("message", 5610)]
    assert len(tables["samples"].filter(trial="0")) == 410 + 600
    assert len(tables["samples"]) > 5600


def test_a_slow_flip_is_logged_and_its_onset_is_the_real_one(run):
    class MissesTwoRefreshes(HeadlessMonitor):
        def show(self, frame):
            for _ in range(2 * (frame.scene.kind == "text")):
                super().show(frame)
            return super().show(frame)

    tables = run([Block(stimuli=[TEXT], cross_ms=500)], [at(900)], MissesTwoRefreshes)
    assert onsets_ms(tables)[1] == ("text", 530)
    assert [json.loads(detail) for detail in tables["events"].filter(kind="late_frame")["detail"]] == [
        {"late_ms": 20}
    ]


def test_pages_turn_both_ways_and_words_count_through_the_document(run):
    text = " ".join(f"word{number}" for number in range(200))
    block = Block(stimuli=[Stimulus(text=text)], cross_ms=0, page_back=True)
    tables = run([block], [at(50, "left"), at(100), at(200, "left"), at(300), at(400)])
    assert tables["screens"]["page"].to_list() == [0, 1, 0, 1, None]
    assert tables["words"].select("word_index", "word").rows() == [
        (number, f"word{number}") for number in range(200)
    ]


def test_titles_are_chosen_by_key_or_click_and_only_once(run):
    steps = [
        Block(
            stimuli=[Stimulus(titles=["One", "Two", "Three"], title_labels=list("aba"), choose=2)], cross_ms=0
        )
    ]
    third_px = plan_of(steps).trials[0].frames[0].scene.choices[2].box.centre_px
    events = [at(100, "2"), at(200, "2"), at(250, "", "click", (1, 1)), at(300, "", "click", third_px)]
    tables = run(steps, events)
    assert answers(tables) == [("choice", "2", 90), ("choice", "3", 280)]
    assert tables["areas"].select("name", "label").rows() == [("1", "a"), ("2", "b"), ("3", "a")]


def test_a_timed_picture_stays_for_its_whole_time(run, tmp_path):
    Image.new("RGB", (2560, 720), "red").save(tmp_path / "wide.png")
    tables = run(
        [Block(stimuli=[Stimulus(image=tmp_path / "wide.png")], cross_ms=0, duration_ms=800)], [at(100)]
    )
    assert onsets_ms(tables) == [("image", 10), ("message", 810)]
    assert tables["areas"].select("left_px", "top_px", "right_px", "bottom_px").rows() == [
        (0, 180, 1280, 540)
    ]


def test_details_are_typed_and_answers_are_marked(run):
    steps = [
        Question(name="town", prompt="Town?"),
        Question(name="seen", prompt="Seen?", options=["Yes", "No"], keys=["Y", "N"], correct="No"),
        RATING,
    ]
    typing = [
        at(100, "Å", "text"),
        at(110, "x", "text"),
        at(120, "backspace"),
        at(130, "s", "text"),
        at(140, "return"),
    ]
    tables = run(steps, [*typing, at(300, "y"), at(400, kind="skip")])
    expected = [("town", "Ås", None), ("seen", "Yes", False), ("relevance", None, None)]
    assert tables["responses"].select("question", "answer", "correct").rows() == expected


def test_breaks_come_between_trials_and_can_have_a_least_length(run):
    steps = [Break(at_least_ms=1000), Block(stimuli=[TEXT] * 3, cross_ms=0, break_every=2)]
    tables = run(steps, [at(500), *(at(ms) for ms in range(1100, 1600, 100))])
    assert onsets_ms(tables)[:2] == [("message", 10), ("message", 1010)]
    assert tables["screens"]["kind"].to_list()[2:-1] == ["text", "text", "message", "text"]


def test_escape_keeps_every_sample_and_marks_the_trial_unfinished(run):
    tables = run(
        [Instructions(text="Hi"), Block(stimuli=[TEXT] * 2, cross_ms=0)], [at(100), at(777, kind="quit")]
    )
    assert tables["ended"] == "escape"
    assert tables["trials"]["complete"].to_list() == [False]
    assert tables["samples"]["t_us"].to_list() == list(range(1000, 778_000, 1000))


def test_the_overlay_shows_the_latest_gaze_until_it_is_switched_off(run):
    drawn = []

    class Watching(HeadlessMonitor):
        def mark_gaze(self, gaze_px):
            drawn.append(gaze_px)

    run([Instructions(text="Hi")], [at(300, kind="overlay"), at(600)], Watching, gaze_overlay=True)
    assert set(drawn[:-1]) == {(5, 6)}
    assert drawn[-1] is None
