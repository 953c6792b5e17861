import gzip
import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.analysis.exporting import export
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import SCHEMAS

# IDs that collide once they are labels, one that is a formula, and a clock that restarts with each trial.
AWKWARD = "participant,trial,t_ms,x_px,y_px\n" + "".join(
    f"{who},{trial},{t},{'' if t == 4 else 100.1 + t},200\n"
    for who in ("p_1", "P-1", "=é", "名")
    for trial in ("a", "@b")
    for t in (0, 4, 8)
)
ASC = (
    "MSG\t1 TRIALID 1\nSTART\t2 \tRIGHT\nSAMPLES\tGAZE\tRIGHT\tRATE\t500.00\nPUPIL\tAREA\n2\t1.0\t2.0\t3.0\t...\n"
    'MSG\t3 said "a\tb"\n4\t.\t.\t0.0\t...\nEND\t5\nMSG\t6 !V TRIAL_VAR code 007\n'
)


@pytest.fixture(scope="module")
def mixed(recording, tmp_path_factory):
    """A recording, a resumed one's two segments, a cohort and two files, as one data set."""
    folder = tmp_path_factory.mktemp("sources")
    (folder / "awkward.csv").write_text(AWKWARD, encoding="utf-8")
    (folder / "one.asc").write_text(ASC)
    gazerig.simulate(folder / "cohort", readers=2, pages=1, device="tobii-1750")
    resumed = gazerig.open_data(recording).sources[0]
    parts = resumed.read_parts

    def in_two_segments(table):
        time = {"samples": "t_us", "events": "t_us", "trials": "start_us"}.get(table)
        second_us = next(parts("trials"))["start_us"][1]
        for part in parts(table):
            yield part.with_columns(segment=(pl.col(time) >= second_us).cast(pl.Int32)) if time else part

    resumed.read_parts, resumed.renamed = in_two_segments, {"p01": "resumed"}
    paths = (recording, folder / "cohort", folder / "awkward.csv", folder / "one.asc")
    sources = [resumed, *(gazerig.open_data(path).sources[0] for path in paths)]
    return DataSet(sources).with_geometry(gazerig.Screen())


@pytest.fixture(scope="module")
def bids(mixed, tmp_path_factory):
    return export(mixed, tmp_path_factory.mktemp("export") / "bids", format="bids")


def assert_same(ours, theirs, table, columns=None):
    tables = (data.table(table).select(columns or list(SCHEMAS[table])) for data in (ours, theirs))
    assert_frame_equal(*(rows.sort("participant", maintain_order=True) for rows in tables), check_exact=True)


def test_csv_reads_back_to_the_same_tables(mixed, tmp_path):
    done = []
    out = export(mixed, tmp_path / "csv", progress=lambda *counts: done.append(counts))
    back = gazerig.open_data(out)
    for table in ("samples", "trials", "words", "events", "responses"):
        assert_same(mixed, back, table)
    assert back.table("trials")["code"].drop_nulls().to_list() == ["007"]
    assert back.simulated and gazerig.open_data(out / "samples.csv").simulated
    assert done[-1] == (len(back.table("samples")),) * 2
    assert "'=é,'@b" in (out / "samples.csv").read_text(encoding="utf-8")
    assert len(pl.read_csv(out / "truth/fixations.csv")) == len(mixed.table("truth/fixations"))


def test_importing_a_csv_export_keeps_its_ground_truth(recording, tmp_path):
    imported = gazerig.import_data(export(recording, tmp_path / "csv"), out=tmp_path / "again")
    ours, theirs = (gazerig.open_data(data).table("truth/fixations") for data in (recording, imported))
    assert theirs["start_us"].to_list() == ours["start_us"].to_list()


def test_only_a_runs_own_folder_is_resumed(tmp_path):
    (tmp_path / "cut.csv").write_text("t_ms,x_px,y_px\n0,1,1\n8,1,1\n16,1")
    gazerig.import_data(tmp_path / "cut.csv", out=tmp_path / "imported", participant="p02")
    export(Path(__file__).parents[2] / "format_v1" / "journal", tmp_path / "exported")
    for name in ("imported", "exported"):
        with pytest.raises(gazerig.InputError, match="cannot be resumed"):
            gazerig.present(tracker="sim", participant="p02", out=tmp_path / name, headless=True, resume=True)


def test_the_samples_file_alone_reads_back_to_the_same_gaze(recording, tmp_path):
    shutil.copy(export(recording, tmp_path / "csv") / "samples.csv", tmp_path / "copy.csv")
    assert_same(gazerig.open_data(recording), gazerig.open_data(tmp_path / "copy.csv"), "samples")


@pytest.mark.slow
def test_the_validator_accepts_the_bids(bids):
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    assert validator, "install gazerig's test extra"
    result = subprocess.run([validator, bids, "--format", "json"], capture_output=True, check=False)
    assert [
        issue for issue in json.loads(result.stdout)["issues"]["issues"] if issue["severity"] == "error"
    ] == []
    assert result.returncode == 0


def test_bids_reads_back_to_the_same_samples_and_trials(mixed, bids):
    back = gazerig.open_data(bids)
    for table in ("samples", "trials", "words", "events"):
        assert_same(mixed, back, table)
    assert {source.manifest.screen for source in back.sources} == {mixed.sources[0].manifest.screen}
    labels = [path.name.lower() for path in bids.glob("sub-*")]
    assert len(set(labels)) == mixed.table("trials")["participant"].n_unique()


def test_the_bids_files_themselves_hold_the_trials_and_messages(mixed, bids, tmp_path, rows):
    shutil.copytree(bids, tmp_path / "bare", ignore=shutil.ignore_patterns("sourcedata"))
    back = gazerig.open_data(tmp_path / "bare")
    assert_same(mixed, back, "trials", ["participant", "trial", "doc_id", "segment"])
    assert (None, "1", 3000, 'said "a b"') in rows(back, "events", "participant", "trial", "t_us", "value")


def test_another_labs_bids_is_read_with_inherited_sidecars(tmp_path, rows):
    screen = {"ScreenResolution": [800, 600], "ScreenSize": [0.4, 0.3], "ScreenOrigin": ["bottom", "left"]}
    physio = {
        "PhysioType": "eyetrack",
        "SamplingFrequency": 500,
        "StartTime": -0.002,
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "x_coordinate": {"Units": "pixel"},
    }
    stem = "sub-07/func/sub-07_task-a"
    (tmp_path / stem).parent.mkdir(parents=True)
    for name, values in {
        "dataset_description": {},
        "task-a_events": {"StimulusPresentation": screen},
        "task-a_physio": physio,
        f"{stem}_recording-eye1_physio": {"RecordedEye": "right"},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(values))
    (tmp_path / f"{stem}_events.tsv").write_text("onset\tduration\tstim_file\tkind\n0\t0.004\tcat.png\tpet\n")
    file = tmp_path / f"{stem}_recording-eye1_physio.tsv.gz"
    file.write_bytes(gzip.compress(b"100\t1\t10\n102\t2\t20\n104\tn/a\tn/a\n106\t4\t40\n"))
    for data in map(gazerig.open_data, (tmp_path, file)):
        assert rows(data, "samples", "trial", "t_us", "right_y_px") == [
            (None, 100_000, 590),
            ("0", 102_000, 580),
            ("0", 104_000, None),
            (None, 106_000, 560),
        ]
        assert rows(data, "trials", "participant", "doc_id", "var_kind") == [("07", "cat.png", "pet")]
        assert data.sources[0].manifest.screen.width_mm == 400


@pytest.mark.parametrize("format", ["csv", "bids"])
def test_an_export_overwrites_nothing_and_leaves_nothing_when_it_fails(recording, tmp_path, format):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(recording, tmp_path / "out", format=format, progress=interrupt)
    assert list(tmp_path.iterdir()) == []
    export(recording, tmp_path, format=format)
    with pytest.raises(gazerig.InputError, match="never overwrites"):
        export(recording, tmp_path, format=format)


def test_the_command_asks_for_the_geometry_that_bids_needs(cli, gaze_csv, tmp_path):
    arguments = ["export", gaze_csv, "--format", "bids", "--out", tmp_path / "out", "--screen", "1920x1080"]
    assert "--screen-mm 509x286 --distance-mm 650" in cli(*arguments)[2]
    assert cli(*arguments, "--screen-mm", "500x280", "--distance-mm", "600")[0] == 0
    assert gazerig.info(tmp_path / "out")["samples"] == 750
