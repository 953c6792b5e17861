"""What was stored in format version 1 opens whole. The files in format_v1/ and format_additions/ are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.storage.views import stored_picture

STORED = Path(__file__).parent / "format_v1"
ADDED = STORED.with_name("format_additions")
CONTENTS, ADDED_CONTENTS = (
    json.loads((root / "contents.json").read_text(encoding="utf-8")) for root in (STORED, ADDED)
)


def total(column):
    return (
        column.str.len_chars().sum() if column.dtype == pl.String else column.cast(float).fill_nan(None).sum()
    )


def assert_holds(data, contents):
    for name, stored in contents.items():
        table = data.table(name)
        assert len(table) == stored["rows"], name
        assert {column: total(table[column]) for column in stored["sums"]} == pytest.approx(
            stored["sums"], abs=0.01
        )


@pytest.mark.parametrize("folder", ["recording", "journal", "data-set"])
def test_every_table_has_the_rows_and_values_that_were_stored(folder):
    data = gazerig.open_data(STORED / folder)
    assert data.complete == (folder != "journal")
    assert_holds(data, CONTENTS[folder])
    assert gazerig.fixations(data)["word"].count() > 5


@pytest.mark.parametrize("folder", ["web-page", "scrolled-journal", "boundary", "eyelink-import"])
def test_tables_that_were_added_since_have_the_rows_and_values_that_were_stored(folder):
    data = gazerig.open_data(ADDED / folder)
    assert data.complete == (folder != "scrolled-journal")
    assert_holds(data, ADDED_CONTENTS[folder])


def test_a_stored_web_page_keeps_its_picture_and_its_scrolling():
    folder = ADDED / "web-page"
    (name,) = gazerig.open_data(folder).table("pictures")["file"].unique()
    assert stored_picture(folder, name).startswith(b"\x89PNG")
    words = gazerig.measures(folder, language="none").words
    assert words.filter(word="Pups").row(0, named=True)["in_view_ms"] == pytest.approx(3066.728)
    assert words.filter(word="Pups")["total_ms"].item() > 0


def test_stored_display_changes_and_periods_still_count():
    assert (
        gazerig.measures(ADDED / "boundary", language="none").trials["change_fault"].to_list() == ["late"] * 2
    )
    found = gazerig.fixations(ADDED / "eyelink-import", detector="tracker")
    assert found["x_px"].to_list() == [300, 420, 560, 700] * 2  # without the look before the period


def test_models_of_format_2_predict_much_what_they_did():
    """Not exactly, since their features change whenever fixations are placed better."""
    now = gazerig.predict(ADDED / "relevance.model", STORED / "data-set")["p_1"]
    assert np.corrcoef(ADDED_CONTENTS["relevance.model"], now)[0, 1] > 0.9
    terms = gazerig.predict(ADDED / "query.model", ADDED / "web-page")["term"]
    assert set(terms[:3]) <= set(ADDED_CONTENTS["query.model"])


def test_stored_simulator_settings_give_their_readers(tmp_path):
    data = gazerig.simulate(
        tmp_path, readers=40, pages=1, settings=ADDED / "readers.json", fixations_only=True
    )
    assert data.table("truth/readers")["familiarity_ms"].median() == pytest.approx(98.65, rel=0.06)


def test_a_crashed_run_is_resumed_to_its_end(tmp_path):
    folder = shutil.copytree(STORED / "journal", tmp_path / "run")
    data = gazerig.present(tracker="sim?rate=30", participant="p02", out=folder, headless=True, resume=True)
    assert data.complete
    assert data.table("trials")["doc_id"].to_list() == ["text0", "text1", "text2"]
    assert len(data.table("samples").filter(segment=0)) == CONTENTS["journal"]["samples"]["rows"]


def test_a_recording_is_replayed_into_its_own_experiment(tmp_path):
    address = f"replay:{STORED / 'recording'}"
    again = gazerig.present(tracker=address, participant="p01", out=tmp_path, headless=True)
    assert again.table("responses").equals(gazerig.open_data(STORED / "recording").table("responses"))


def test_a_reading_mode_model_predicts_what_it_did():
    predicted = gazerig.predict(STORED / "reading-mode.model", STORED / "recording")["p_reading"]
    assert predicted.to_list() == pytest.approx(CONTENTS["reading-mode.model"], abs=0.01)


def test_a_relevance_model_predicts_what_it_did_from_the_features_that_it_had():
    """The features are stored too, since they change whenever fixations are placed better."""
    model, features = (
        gazerig.load_model(STORED / "relevance.model"),
        pl.read_parquet(STORED / "relevance-features.parquet"),
    )
    then = model.estimator.predict_proba(features.drop("label"))[:, 1]
    assert then.tolist() == pytest.approx(CONTENTS["relevance.model"], abs=0.01)
    now = gazerig.predict(model, STORED / "data-set")
    assert now["participant", "trial"].equals(features["participant", "trial"])
    assert np.corrcoef(then, now["p_1"])[0, 1] > 0.8


def test_a_query_model_finds_words_that_were_read():
    terms = gazerig.predict(STORED / "query.model", STORED / "recording")["term"]
    assert len(terms)
    assert set(terms) <= set(
        gazerig.open_data(STORED / "recording")
        .table("words")["word"]
        .str.to_lowercase()
        .str.strip_chars_end(".")
        .str.strip_suffix("'s")
    )
