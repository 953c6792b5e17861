"""The search program, worked by the simulated participant and by scripts."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig
from gazerig.backends.backend import Connection
from gazerig.backends.scripted import Scripted
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.scene import InputEvent
from gazerig.drivers.mouse import MouseTracker
from gazerig.presenter.live_fixations import LiveFixations
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.proactive.query.ranking import rerank
from gazerig.proactive.tasks.indexing import open_index
from gazerig.proactive.tasks.queries import RecordedSearches, query_model

ON_TEXT, ON_PANEL = (200, 200), (1100, 400)


def details(data, kind):
    return [json.loads(text) for text in data.table("events").filter(kind=kind)["detail"]]


def inferred_offline(data, index, block):
    marks = {trial: answer == "Yes" for trial, answer in data.table("responses")["trial", "answer"].rows()}
    return query_model().estimator.infer(
        RecordedSearches.of(data, index).evidence.filter(block=block), index, marks
    )


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """With a tracker whose samples come late."""
    out = tmp_path_factory.mktemp("search") / "out"
    return gazerig.search(tracker="sim?device=tobii-1750", out=out, headless=True)


def test_the_simulated_participant_completes_a_sensible_search(simulated):
    trials, manifest = simulated.table("trials"), simulated.sources[0].manifest
    assert simulated.complete
    assert manifest.settings["search"]["model"]["trained_on"] == "simulated"
    assert gazerig.searches(simulated)["typed"].item() in manifest.settings["search"]["interest"]
    assert set(trials["block", "task", "kind", "complete"].rows()) == {("search 1", "search", "text", True)}
    assert trials["doc_id"].n_unique() == len(trials) == 5
    assert (trials["label"] == "1").sum() >= 3
    assert simulated.table("validations")["accepted"].any()
    assert simulated.table("truth/judgements").drop_nulls("trial")["trial"].equals(trials["trial"])


def test_the_recording_gives_the_last_live_query_and_the_last_list(simulated):
    index, (live,) = open_index(), gazerig.searches(simulated).to_dicts()
    query = inferred_offline(simulated, index, "search 1")
    terms, weights = zip(*query.terms(index, 20), strict=True)
    assert live["terms"] == list(terms)
    assert live["weights"] == pytest.approx(weights, rel=1e-9)
    ids = [document.id for document in index.documents]
    seen = [ids.index(doc_id) for doc_id in simulated.table("trials")["doc_id"]]
    shown = details(simulated, "results")[-1]["doc_ids"]
    assert shown == [ids[row] for row in rerank(index, live["typed"], query, seen, 7)]
    assert shown != [ids[row] for row in index.search(live["typed"], 20).rows if row not in seen][:7]


def test_a_search_survives_export(simulated, tmp_path):
    gazerig.export(simulated, out=tmp_path / "csv", format="csv")
    assert gazerig.searches(tmp_path / "csv").equals(gazerig.searches(simulated))


class Person(SimulatedBackend):
    """Takes one step of a script on each screen: keys, "'typed text", "@control" to click, places to look, or ms."""

    def __init__(self, steps):
        super().__init__(gazerig.Address.parse("sim"))
        self.steps, self.looks, self.scenes = list(steps), [(0, None)], []

    def take_interest(self, named, *_):
        return named

    def connect(self, surroundings):
        def pointer():
            return [place for t_us, place in self.looks if t_us <= surroundings.clock.now_us()][-1]

        return Connection(MouseTracker(pointer, surroundings.clock, 60), Scripted(self.act))

    def act(self, scene, t_us):
        if scene.kind not in ("results", "text", "pause"):
            return []
        self.scenes.append(scene)
        events = []
        for action in self.steps.pop(0):
            t_us += 1000 * action if isinstance(action, int) else 100_000
            if isinstance(action, tuple):
                self.looks.append((t_us, action))
            elif isinstance(action, Exception):
                raise action
            elif isinstance(action, str):
                events.append(self.event(action, scene, t_us))
        return events

    def event(self, action, scene, t_us):
        if action.startswith("@"):
            (box,) = (choice.box for choice in scene.choices if choice.value.startswith(action[1:]))
            return InputEvent(t_us, "click", position_px=box.centre_px)
        kind = "text" if action.startswith("'") else action if action in ("quit", "pause") else "key"
        return InputEvent(t_us, kind, action.removeprefix("'"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(texts, *steps, **options):
        rows = [
            {"id": name, "title": name.title() * bool(text), "text": text} for name, text in texts.items()
        ]
        (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
        person = Person(steps)
        monkeypatch.setattr("gazerig.recorder.session.find_backend", lambda address: person)
        data = gazerig.search(
            "corpus.jsonl", tracker="script", headless=True, screen=gazerig.Screen(1280, 720), **options
        )
        assert not person.steps
        return data, person.scenes

    return run


SEALS = {
    "wax": "A seal of wax closed the letter, and the king pressed his ring into the seal.",
    "pups": "Seal pups drink milk on the beach, then swim and catch fish.",
    "charter": "The charter bore a seal of red wax from the ring of the king himself that day.",
    "diving": "A seal can dive for fish for an hour, far from any beach, and swim back to its pups.",
    "tape": "Magnetic tape holds the archives.",
    "story": "Long ago a whale sang to the moon. " * 50,
}


def test_marks_rerank_the_last_one_counts_and_a_new_query_starts_afresh(run):
    data, _ = run(
        SEALS,
        ["'seax", "backspace", "'l", "return"],
        ["2"],
        ["n", "@relevant", "backspace"],
        ["@opened"],
        ["n", "space"],
        ["'ta", "'pe", "return"],
        ["@1"],
        ["quit"],
    )
    trials = data.table("trials")
    assert trials["block", "doc_id"].rows() == [
        ("search 1", "pups"),
        ("search 1", "pups"),
        ("search 2", "tape"),
    ]
    assert data.complete
    assert trials["complete"].all()
    assert data.table("responses")["trial", "question", "answer"].rows() == [
        ("0", "relevant", "No"),
        ("1", "relevant", "No"),
    ]
    _, before, liked, disliked, anew = (shown["doc_ids"] for shown in details(data, "results"))
    assert (before[0], liked[0], disliked[-1], anew) == ("wax", "diving", "diving", ["tape"])
    assert gazerig.searches(data)["typed", "terms"].row(1) == ("tape", [])  # there was no fixation


def test_the_panel_keeps_still_while_it_is_looked_at(run, monkeypatch):
    frames = []
    update = HeadlessMonitor.update
    monkeypatch.setattr(
        HeadlessMonitor, "update", lambda self, frame: frames.append(frame) or update(self, frame)
    )
    reading = [ON_PANEL, 300, "y", 5000, ON_TEXT, 3000, "u", 100, "1"]
    data, _ = run(SEALS, ["1"], reading, ["@finish"], query="milk")
    events = data.table("events")
    marked_us, offered_us = events.filter(value="y")["t_us"][0], events.filter(kind="related")["t_us"][0]
    assert events.filter(kind="inferred_query")["t_us"][0] < marked_us + 500_000
    assert offered_us > marked_us + 6_000_000
    assert data.table("trials")["doc_id"].to_list() == ["pups", "diving"]
    assert len({frame.scene.page for frame in frames}) == 1
    words = frames[-1].scene.page.words
    edges = {mark.box[::2] for mark in frames[-1].marks} - {mark.box[::2] for mark in frames[-2].marks}
    underlined = {word.text for word in words if word.box[::2] in edges}
    assert "milk" in underlined
    assert "the" not in underlined


def test_pages_are_stored_as_they_appear_and_a_pause_changes_nothing(run):
    wander = [action for x in range(100, 800, 90) for action in ((x, 190), 300)]
    texts = SEALS | {"story": SEALS["story"] * 2}
    data, scenes = run(
        texts,
        ["1"],
        [*wander, "space"],
        ["pause"],
        ["pause"],
        ["left"],
        [*wander, "y", "quit"],
        query="whale",
    )
    assert [scene.page_number for scene in scenes if scene.kind == "text"] == [0, 1, 1, 0]
    assert data.table("trials")["pages"].item() > 2
    assert data.table("words")["page"].unique().to_list() == [0, 1]
    index = open_index("corpus.jsonl")
    offline = dict(inferred_offline(data, index, "search 1").terms(index, 20))
    assert offline
    assert details(data, "inferred_query")[-1]["terms"] == pytest.approx(offline)


def test_every_result_is_reached_once_without_copies_or_empty_documents(run):
    texts = {f"doc{number}": f"Seal number{number % 110}" for number in range(120)} | {"empty": ""}
    data, _ = run(texts, *[["right"]] * 15, ["right", "quit"], query="seal")
    listed = [doc_id for shown in details(data, "results") for doc_id in shown["doc_ids"]]
    assert sorted(listed) == sorted(f"doc{number}" for number in range(110))


def test_no_hits_offers_a_sample_and_any_glyph_can_be_read(run):
    texts = {"odd": "Tokyo (東京) and שלום in 𝐛𝐨𝐥𝐝\x00 type \u202e" + "x" * 200}
    data, scenes = run(texts, ["1"], ["space"], ["quit"], query="unheard", interest="東京")
    assert data.table("words")["word"][:8].to_list() == [
        "Odd",
        "Tokyo",
        "(�)",
        "and",
        "�",
        "in",
        "bold",
        "type",
    ]
    assert not scenes[-1].page.words


def test_a_run_that_fails_is_saved_and_goes_on_and_folders_are_never_reused(run):
    with pytest.raises(RuntimeError):
        run(SEALS, ["1"], ["y", "space"], [RuntimeError()], query="seal")
    assert not gazerig.open_data("searches/p01").complete
    with pytest.raises(gazerig.InputError, match="Set it up as before"):
        run(SEALS, ["quit"], interest="another task", out="searches/p01", resume=True)
    data, _ = run(SEALS, ["1"], ["quit"], query="tape", out="searches/p01", resume=True)
    assert data.table("trials")["trial", "block"].rows() == [("0", "search 1"), ("1", "search 2")]
    assert data.table("responses")["answer"].to_list() == ["Yes"]
    assert run(SEALS, ["quit"])[0].sources[0].manifest.participant == "p02"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tracker mouse", "nobody could search"),
        ("--tracker sim --interest xylophones", "cannot look for"),
        ("--tracker sim --model absent.npz", "does not exist"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, tmp_path, options, message):
    code, _, errors = cli("search", "--headless", "--out", tmp_path / "out", *options.split())
    assert (code, message in errors, (tmp_path / "out").exists()) == (2, True, False)


@given(st.integers(1, 300), st.integers(-30_000, 80_000), st.lists(st.integers(0, 2_000_000), max_size=5))
def test_live_fixations_are_those_of_each_screens_own_samples(poll_ms, latency_us, onsets_us):
    t_us = np.arange(0, 2_000_000, 4000)
    samples = gazerig.Samples.from_gaze(t_us, 100 + 150 * (t_us // 230_000), np.full(len(t_us), 300))
    onsets_us, found = sorted(set(onsets_us)), {}
    live = LiveFixations(
        gazerig.Screen,
        "adaptive",
        lambda showing, _, events: found.setdefault(showing.page, []).extend(events.fixations["end_us"]),
    )
    unseen, heard = list(enumerate(onsets_us)), 0
    for now_us in range(0, 2_400_000, 1000 * max(poll_ms, 20)):
        while unseen and unseen[0][1] <= now_us:
            page, onset_us = unseen.pop(0)
            live.see(onset_us, "trial", page)
        arrived = int(np.searchsorted(t_us, now_us - latency_us))
        live.hear(samples[heard:arrived], now_us)
        heard = arrived
    live.finish()
    for page, (start_us, end_us) in enumerate(zip(onsets_us, [*onsets_us[1:], np.inf], strict=False)):
        own = gazerig.detect_events(samples[(start_us <= t_us) & (t_us < end_us)], gazerig.Screen())
        assert found.get(page, []) == own.fixations["end_us"].tolist()
