"""Simulated and real people in one folder stay apart, and no export drops any of them."""

import json
import shutil

import polars as pl
import pytest

import gazerig

SIMULATED = {"p01": True, "sim001": True, "dora": False, "emil": False}


@pytest.fixture(scope="module")
def mixed(recording, tmp_path_factory):
    """Of each kind, one person with samples and one with fixations only."""
    folder, files = tmp_path_factory.mktemp("mixed"), tmp_path_factory.mktemp("files")
    shutil.copytree(recording, folder / "p01")
    gazerig.simulate(folder / "cohort", readers=1, pages=1, fixations_only=True)
    (files / "gaze.csv").write_text("t_ms,x_px,y_px\n" + "".join(f"{4 * n},200,400\n" for n in range(99)))
    (files / "fixations.csv").write_text("start_ms,end_ms,x_px,y_px\n0,200,50,60\n230,400,150,60\n")
    screen = gazerig.Screen()
    gazerig.import_data(files / "gaze.csv", out=folder / "dora", participant="dora", screen=screen)
    gazerig.import_data(
        fixations=files / "fixations.csv", out=folder / "emil", participant="emil", screen=screen
    )
    return folder


def origins(table):
    return set(table.select("participant", "simulated").iter_rows())


@pytest.mark.parametrize("steps", ["import", "csv import bids", "bids import csv"])
def test_every_person_and_table_survives_with_its_origin(mixed, tmp_path, steps):
    whole, source = gazerig.open_data(mixed), mixed
    for step in steps.split():
        if step == "import":
            gazerig.import_data(source, out=tmp_path / step)
        else:
            gazerig.export(source, tmp_path / step, format=step)
        data = gazerig.open_data(source := tmp_path / step)
        assert origins(data.table("trials")) == set(SIMULATED.items())
        assert data.table_names == whole.table_names
        assert all(data.table(name).shape == whole.table(name).shape for name in whole.table_names)
        for path in source.rglob("*.csv"):
            assert origins(pl.read_csv(path, infer_schema_length=None)) <= set(SIMULATED.items())
        if step == "bids":
            people = pl.read_csv(source / "participants.tsv", separator="\t")
            assert dict(people.select("gazerig_id", "simulated").iter_rows()) == {"p01": True, "dora": False}


def test_an_export_of_0_2_is_told_apart_by_its_sources(mixed, tmp_path):
    gazerig.export(mixed, tmp_path)
    pl.read_csv(tmp_path / "trials.csv").drop("simulated").write_csv(tmp_path / "trials.csv")
    values = json.loads((tmp_path / "manifest.json").read_text())
    del values["checksum"], values["parts"]
    for source in values["settings"]["sources"]:
        del source["participants"]
        source["participant"] = None if source["participant"] == "emil" else source["participant"]
    (tmp_path / "manifest.json").write_text(json.dumps(values))
    assert origins(gazerig.open_data(tmp_path).table("trials")) == set(SIMULATED.items())


def test_one_simulated_run_made_twice_counts_once(tmp_path):
    for name, seed in (("monday", 0), ("again", 0), ("other", 1)):
        gazerig.simulate(tmp_path / name, readers=1, pages=1, seed=seed, fixations_only=True)
    assert len(gazerig.open_data(tmp_path).table("trials")) == 2


def test_searches_say_whose_they_are(mixed, tmp_path):
    texts = ["seal ice water", "seal wax letter", "fish water ice"]
    search = gazerig.search(texts, tracker="sim", query="seal", participant="s1", out=tmp_path, headless=True)
    assert origins(gazerig.searches([search, mixed / "dora"])) == {("s1", True)}
    assert "simulated" in gazerig.image_searches(mixed).columns


def test_features_and_signal_quality_say_whose_they_are(mixed):
    data = [mixed / "p01", mixed / "dora"]
    assert origins(gazerig.word_features(data)) == {("p01", True)}
    assert origins(gazerig.measure_signal(data)) == {("p01", True), ("dora", False)}
