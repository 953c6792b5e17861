"""A simulated reading of a text that scrolls: its measures, and its way through exports and imports."""

import gzip
import json
import shutil
import subprocess
import sysconfig

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.storage.views import stored_picture

pytestmark = pytest.mark.slow
TEXT = " ".join(
    f"The keeper counted {number} seals on the rocks below the old lighthouse." for number in range(60)
)


@pytest.fixture(scope="module")
def scrolled(tmp_path_factory):
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=[gazerig.Stimulus(text=TEXT)], scroll=True)])
    folder = tmp_path_factory.mktemp("scrolled") / "p1"
    data = gazerig.present(
        experiment, tracker="sim?device=tobii-tx300", participant="p1", out=folder, headless=True
    )
    assert data.table("views")["scroll_y_px"].max() > 1000
    return data


@pytest.fixture(scope="module")
def browsed(web_pages, tmp_path_factory):
    block = gazerig.Block(stimuli=[gazerig.Stimulus(file=web_pages / "article.html")])
    folder = tmp_path_factory.mktemp("browsed") / "p1"
    return gazerig.present(
        gazerig.Experiment(steps=[block]), tracker="sim", participant="p1", out=folder, headless=True
    )


def pictures(data):
    (source,) = data.sources
    return [stored_picture(source.picture_root, name) for name in source.table("pictures")["file"]]


@pytest.mark.parametrize("formats", [("csv", "bids"), ("bids", "csv")])
def test_measures_and_pictures_survive_exports_and_imports(browsed, tmp_path, formats):
    expected, data = gazerig.measures(browsed, language="none"), browsed
    assert pictures(browsed)
    assert all(pictures(browsed))
    for format in formats:
        exported = gazerig.open_data(gazerig.export(data, tmp_path / format, format=format))
        data = gazerig.import_data(exported, out=tmp_path / f"from-{format}")
        for copy in (exported, data):
            assert pictures(copy) == pictures(browsed)
            assert_frame_equal(copy.table("views"), browsed.table("views"))
            found = gazerig.measures(copy, language="none")
            for name in ("fixations", "saccades", "words", "areas"):
                assert_frame_equal(getattr(found, name), getattr(expected, name))


def test_both_exports_have_the_gaze_on_the_page_and_the_bids_is_valid(scrolled, tmp_path):
    samples = pl.read_csv(
        gazerig.export(scrolled, tmp_path / "csv") / "samples.csv", infer_schema_length=None
    )
    body = scrolled.table("views").group_by("t_us").agg(pl.col("scroll_y_px").max()).sort("t_us")
    scroll_px = samples.join_asof(body, on="t_us")["scroll_y_px"]
    gaze_px = samples.select(pl.mean_horizontal("left_y_px", "right_y_px")).to_series()
    assert samples["page_y_px"].count() > 0.8 * samples["trial"].count()
    assert (samples["page_y_px"] - gaze_px - scroll_px).abs().max() < 0.01

    bids = gazerig.export(scrolled, tmp_path / "bids", format="bids")
    (sidecar,) = bids.rglob("*eye1_physio.json")
    rows = gzip.decompress(sidecar.with_suffix(".tsv.gz").read_bytes())
    names = json.loads(sidecar.read_text())["Columns"]
    eye = pl.read_csv(
        rows, separator="\t", has_header=False, new_columns=names, null_values="n/a", infer_schema_length=None
    )
    assert eye["page_y_coordinate"].count() > 0.8 * samples["trial"].count()
    assert (eye["page_y_coordinate"] - eye["y_coordinate"] - scroll_px).abs().max() < 0.01
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    assert subprocess.run([validator, bids], capture_output=True, check=False).returncode == 0


def test_fixations_are_on_the_words_that_were_read(scrolled, share_on_true_word):
    share = share_on_true_word(scrolled)
    assert share.count > 300
    assert share.word > 0.9


def test_return_sweeps_are_found_all_down_the_page_with_and_without_cleaning(scrolled):
    for clean in (None, "usual"):
        result = gazerig.measures(scrolled, language="none", clean=clean, characters=True)
        lines = result.words["line"].n_unique()
        assert result.fixations.filter("return_sweep")["line"].n_unique() > 0.8 * lines
        assert result.saccades["return_sweep"].sum() > 0.7 * lines
        assert result.characters["total_ms"].sum() == pytest.approx(result.words["total_ms"].sum())


def test_a_region_is_in_view_with_its_words_and_has_no_measures_if_they_never_were(tmp_path):
    stimulus = gazerig.Stimulus(
        text=f"Gulls rose. {TEXT} All slept.", regions={"first": "gulls rose", "last": "all slept"}
    )
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=[stimulus], scroll=True)])
    data = gazerig.present(experiment, tracker="sim", participant="p1", out=tmp_path / "p1", headless=True)
    assert all(gazerig.measures(data, language="none").regions["in_view_ms"] > 0)
    never_moved = data.table("trials").select(t_us="start_us", scroll_y_px=0)
    regions = gazerig.measures(gazerig.join(data, scroll=never_moved), language="none", clean="usual").regions
    assert regions["in_view_ms"][0] > 0
    assert regions.select("in_view_ms", "skipped").row(1) == (0, None)
