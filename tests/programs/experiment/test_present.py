import json
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gazerig
from gazerig import Block, Experiment, InputError, Question, Screen, Stimulus
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.storage.schema import SCHEMAS


def run(experiment, out, tracker="sim?rate=60", participant="p01", **options):
    return gazerig.present(
        experiment, tracker=tracker, participant=participant, out=out, headless=True, **options
    )


def same_tables(a, b, names=SCHEMAS):
    return [name for name in names if not a.table(name).equals(b.table(name))] == []


@pytest.fixture
def break_at(monkeypatch):
    """Makes the display raise when it is asked for its n-th screen of a kind."""

    def arrange(kind, count, error):
        show, seen = HeadlessMonitor.show, []

        def failing(self, frame):
            seen.append(frame.scene.kind)
            if frame.scene.kind == kind and seen.count(kind) == count:
                raise error
            return show(self, frame)

        monkeypatch.setattr(HeadlessMonitor, "show", failing)

    return arrange


def test_a_recording_is_plain_parquet_with_a_manifest(recording):
    manifest = json.loads((recording / "manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert manifest["simulated"] is manifest["complete"] is True
    assert manifest["screen"] == vars(Screen())
    assert not (recording / "journal").exists()
    imported = {"fixations", "tracker_fixations", "tracker_saccades", "tracker_blinks", "periods"}
    for name in SCHEMAS.keys() - imported - {"views", "pictures"}:
        added = {"letter_edges": pl.String} if name == "words" else {}
        assert pl.read_parquet(recording / name).schema == pl.Schema({**SCHEMAS[name], **added})
    assert pl.read_parquet(recording / "responses")["question"].to_list() == ["age", *["relevance"] * 3]


def test_detected_fixations_land_on_the_words_that_were_read(short_experiment, tmp_path):
    data = run(short_experiment, tmp_path, "sim?device=ideal")
    true = data.table("truth/fixations").drop_nulls("word_index").sort("start_us")
    middles = gazerig.fixations(data).with_columns(
        t_us=((pl.col("start_ms") + pl.col("end_ms")) * 500).cast(int)
    )
    pairs = middles.join_asof(true, left_on="t_us", right_on="start_us").filter(
        pl.col("t_us") < pl.col("end_us")
    )
    assert len(pairs) > 15
    assert (pairs["word_index"] == pairs["word_index_right"]).mean() > 0.8


experiments = st.builds(
    lambda seed, task, count, limit_ms, rated: Experiment(
        seed=seed,
        steps=[
            Block(
                documents=count,
                task=task,
                duration_ms=limit_ms,
                questions=[Question(name="r", prompt="?", scale=3)] * rated,
            ),
            Block(stimuli=[Stimulus(titles=["Wax seals", "Fur seals", "Tape"], choose=2)]),
        ],
    ),
    st.integers(0, 2**40),
    st.sampled_from(["reading", "skimming"]),
    st.integers(1, 2),
    st.none() | st.floats(1, 3000),
    st.booleans(),
)


@settings(max_examples=6)
@given(experiments, st.sampled_from(["tobii-1750", "smi-red"]))
def test_a_seed_repeats_and_a_replay_equals_the_live_run(tmp_path_factory, experiment, device):
    folder, tracker = tmp_path_factory.mktemp("runs"), f"sim?device={device}"
    live = run(experiment, folder / "live", tracker)
    assert same_tables(live, run(experiment, folder / "again", tracker))
    replayed = run(None, folder / "replayed", f"replay:{folder / 'live'}")
    assert same_tables(live, replayed, SCHEMAS.keys() - {"events"})  # a replay has no head to position
    assert gazerig.fixations(live).equals(gazerig.fixations(replayed))
    assert replayed.simulated


def test_another_seed_or_participant_gives_other_gaze(short_experiment, recording, tmp_path):
    for name, options in enumerate(
        [{"tracker": "sim?rate=120&seed=5"}, {"tracker": "sim?rate=120", "participant": "p02"}]
    ):
        other = run(short_experiment, tmp_path / str(name), **options).table("samples")
        assert (
            other["left_x_px"][:50].to_list()
            != gazerig.open_data(recording).table("samples")["left_x_px"][:50].to_list()
        )


def test_a_replay_under_another_name_keeps_the_recorded_order(tmp_path):
    live = run(Experiment(steps=[Block(documents=3, duration_ms=500)]), tmp_path / "live")
    replayed = run(None, tmp_path / "replayed", f"replay:{tmp_path / 'live'}", "other")
    assert replayed.table("samples").drop("participant").equals(live.table("samples").drop("participant"))
    assert replayed.table("trials")["doc_id"].equals(live.table("trials")["doc_id"])


@pytest.mark.parametrize("with_texts", [False, True])
def test_a_plain_file_replays_whole_and_no_answer_is_invented(
    gaze_csv, short_experiment, tmp_path, with_texts
):
    data = run(
        short_experiment if with_texts else None, tmp_path / "out", f"replay:{gaze_csv}", screen=Screen()
    )
    expected = {"samples": 750, "trials": 1, "rate_hz": 250, "complete": True, "simulated": False}
    assert expected.items() <= gazerig.info(data).items()
    assert data.table("responses")["answer"].is_null().all()
    np.testing.assert_allclose(gazerig.fixations(data)["x_px"], 200 + 120 * np.arange(10), atol=1)


@pytest.mark.parametrize("error", [RuntimeError("a bug"), KeyboardInterrupt()])
def test_after_an_exception_all_is_saved_and_resume_goes_on(short_experiment, tmp_path, break_at, error):
    break_at("question", 2, error)
    with pytest.raises(type(error)):
        run(short_experiment, tmp_path)
    before = gazerig.open_data(tmp_path)
    first_samples, parts = (
        before.table("samples"),
        {path: path.read_bytes() for path in tmp_path.rglob("*.parquet")},
    )
    assert not before.complete
    assert before.table("events")["t_us"].max() - first_samples["t_us"].max() < 20_000

    after = run(None, tmp_path, resume=True)
    samples = after.table("samples")
    assert after.complete
    assert after.table("trials").select("trial", "segment", "complete").rows() == [
        ("0", 0, True),
        ("1", 0, True),
        ("2", 1, True),
    ]
    kinds = after.table("screens").filter(segment=1)["kind"].unique(maintain_order=True).to_list()
    assert kinds[:7] == [
        "positioning",
        "calibration",
        "validation",
        "calibration_result",
        "message",
        "target",
        "text",
    ]
    assert after.table("responses")["question"].to_list() == ["age", "relevance", "relevance"]
    assert samples.filter(segment=0).equals(first_samples)
    assert (samples["t_us"].diff() > 0).all()
    assert all(path.read_bytes() == content for path, content in parts.items())


def test_a_trial_whose_stimulus_never_appeared_is_run_again(short_experiment, tmp_path, break_at):
    break_at("text", 2, RuntimeError())
    with pytest.raises(RuntimeError):
        run(short_experiment, tmp_path)
    trials = run(short_experiment, tmp_path, resume=True).table("trials")
    assert trials.select("trial", "segment", "complete").rows() == [
        ("0", 0, True),
        ("1", 1, True),
        ("2", 1, True),
    ]


def test_resume_refuses_anything_that_would_mix_two_runs(short_experiment, gaze_csv, tmp_path, break_at):
    break_at("text", 2, RuntimeError())
    with pytest.raises(RuntimeError):
        run(short_experiment, out := tmp_path / "out")
    attempts = {
        "not of p02": {"participant": "p02"},
        "have changed": {"experiment": short_experiment.with_blocks_changed(task="skimming")},
        "geometry has changed": {"screen": Screen(distance_mm=900)},
        "no recording": {"out": tmp_path / "typo"},
        "cannot be resumed": {"tracker": f"replay:{gaze_csv}"},
    }
    for message, change in attempts.items():
        with pytest.raises(InputError, match=message):
            run(**{"experiment": short_experiment, "out": out, "resume": True} | change)
    assert run(short_experiment, out, resume=True).complete


def test_nothing_is_overwritten(short_experiment, recording, tmp_path):
    copy = shutil.copytree(recording, tmp_path / "copy")
    for out, options, message in [
        (copy, {}, "resume=True"),
        (copy, {"resume": True}, "complete"),
        (tmp_path, {}, "already exists"),
    ]:
        with pytest.raises(InputError, match=message):
            run(short_experiment, out, **options)
    assert same_tables(gazerig.open_data(copy), gazerig.open_data(recording))


@pytest.mark.parametrize(
    "block", [Block(stimuli=[Stimulus(text="\ue000")]), Block(documents=1, task="dreaming")]
)
def test_a_run_that_is_refused_leaves_no_folder(tmp_path, block):
    with pytest.raises(InputError):
        run(Experiment(steps=[block]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_recordings_with_one_id_stay_apart(recording, tmp_path):
    for visit in ("monday", "friday"):
        shutil.copytree(recording, tmp_path / visit)
    found = gazerig.fixations(tmp_path)
    assert found["participant"].unique(maintain_order=True).to_list() == ["friday/p01", "monday/p01"]
    assert len(found) == 2 * len(gazerig.fixations(recording))


def test_data_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade gazerig"):
        gazerig.info(tmp_path)
