"""A study is worked through in batches. No result may tell where one ended."""

import math

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.analysis import placing

SENTENCE = "The keeper counted seven seals on the rocks below the old lighthouse."
CHINESE = "熊猫在山里的竹林中慢慢地吃新鲜的竹子然后睡觉"


def present(folder, name, stimuli, tracker="sim?rate=250", **block):
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=stimuli, **block)])
    return gazerig.present(experiment, tracker=tracker, participant=name, out=folder / name, headless=True)


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """Each brings columns, or tables, that those before it lack."""
    folder = tmp_path_factory.mktemp("unlike")
    previews = [
        gazerig.Stimulus(text=SENTENCE, id=f"s{n}", regions={"target": "rocks"}, preview="xzqvw")
        for n in range(4)
    ]
    still = pl.DataFrame({"t_ms": range(0, 600, 4), "x_px": [400] * 75 + [700] * 75, "y_px": 300})
    return [
        gazerig.open_data(still.with_columns(participant=pl.lit("real")), gazerig.Screen()),
        present(folder, "plain", [gazerig.Stimulus(text=SENTENCE)]),
        present(folder, "boundary", previews),
        present(folder, "chinese", [gazerig.Stimulus(text=CHINESE)]),
        gazerig.simulate(folder / "cohort", readers=2, pages=2, task="mixed", device="tobii-1750"),
    ]


def both_ways(monkeypatch, work):
    for name, size in (("whole", math.inf), ("batches", 0)):
        monkeypatch.setattr(placing, "BATCH_FIXATIONS", size)
        yield work(name)


def assert_same(ours, theirs):
    for name, table in vars(theirs).items():
        assert_frame_equal(getattr(ours, name), table)


@pytest.mark.slow
@pytest.mark.parametrize("clean", [None, "usual"])
def test_batches_give_the_tables_of_the_whole(unlike, monkeypatch, clean):
    whole, batched = both_ways(monkeypatch, lambda _: gazerig.measures(unlike, clean=clean))
    assert_same(batched, whole)
    assert batched.methods == whole.methods
    assert {"plain", "chinese"} <= set(batched.characters["participant"])


def given(participant, of_words, **of_fixations):
    places = {"start_ms": [0, 300], "end_ms": [240, 500], "x_px": [130, 230], "y_px": 110}
    boxes = {"word": ["Hello", "world"], "left": [100, 200], "right": [180, 280], "top": 90, "bottom": 130}
    fixations = pl.DataFrame({"participant": participant, **places, **of_fixations})
    return gazerig.join(fixations=fixations, words=pl.DataFrame(boxes | of_words))


def test_columns_that_only_later_files_have_keep_their_place_and_type(monkeypatch):
    files = [given("a", {}, block=1), given("b", {"tag": "noun"}, hand="left", block=1.5)]
    whole, batched = both_ways(monkeypatch, lambda _: gazerig.measures(files, language="none"))
    assert_same(batched, whole)
    assert_frame_equal(gazerig.fixations(files), whole.fixations)


def test_a_disk_that_fills_up_under_parquet_is_told_and_leaves_nothing(monkeypatch, tmp_path):
    def fail(*arguments, **options):
        raise pl.exceptions.ComputeError("parquet: underlying IO error: No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", fail)
    with pytest.raises(gazerig.StorageError, match="No space left"):
        gazerig.measures(given("a", {}), tmp_path / "out", format="parquet", language="none")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_batches_give_the_report_of_the_whole(unlike, monkeypatch, tmp_path):
    list(both_ways(monkeypatch, lambda name: gazerig.report(unlike, tmp_path / name, clean="usual")))
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "batches").read_bytes()


@pytest.mark.slow
def test_still_pages_get_their_time_in_view_beside_one_that_scrolls(unlike, monkeypatch, tmp_path):
    scrolled = present(tmp_path, "scrolled", [gazerig.Stimulus(text=" ".join([SENTENCE] * 50))], scroll=True)
    whole, batched = both_ways(monkeypatch, lambda _: gazerig.measures([unlike[1], scrolled]))
    assert_same(batched, whole)
    assert not batched.words["in_view_ms"].has_nulls()


@pytest.mark.slow
def test_a_correction_finds_its_fixation_in_any_recording(unlike, monkeypatch):
    monkeypatch.setattr(placing, "BATCH_FIXATIONS", 0)
    last = (
        gazerig.fixations(unlike).tail(1).select("participant", "trial", "start_ms", line=pl.lit("discard"))
    )
    assert gazerig.fixations(unlike, corrections=last)["left_out"].is_not_null().arg_true().len() == 1


@pytest.mark.parametrize(("format", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet)])
def test_the_files_of_a_data_set_in_shards_hold_every_reader_once(cli, monkeypatch, tmp_path, format, read):
    data = gazerig.simulate(tmp_path / "data", readers=2, pages=51, fixations_only=True)
    monkeypatch.setattr(placing, "BATCH_FIXATIONS", 0)
    code, out, _ = cli("measures", tmp_path / "data", "--out", tmp_path / "out", "--format", format)
    assert (code, len(data.in_shards().sources)) == (0, 2)
    for name, column in (("fixations", "participant"), ("words", "word_index")):
        assert (
            read(tmp_path / "out" / f"{name}.{format}")[column].to_list()
            == data.table(name)[column].to_list()
        )
    assert f"{len(data.table('words')):,} words" in out
    assert all(path.suffix == f".{format}" for path in (tmp_path / "out").iterdir())


def test_many_files_with_one_participant_id_are_kept_apart_in_a_few_lines(gaze_csv, tmp_path):
    (study := tmp_path / "study").mkdir()
    for number in range(10):
        gaze = pl.read_csv(gaze_csv).with_columns(pl.col("x_px") + number, participant=pl.lit("p1"))
        gaze.write_csv(study / f"{number}.csv")
    data = gazerig.open_data(study)
    assert data.table("trials")["participant"].n_unique() == 10
    assert len(told := [note for note in data.notes if "IDs" in note]) == 4
    assert "7 more" in told[-1]
