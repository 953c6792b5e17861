"""What was stored in format version 1 opens whole. The files in format_v1/ are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gazerig

STORED = Path(__file__).parent / "format_v1"
CONTENTS = json.loads((STORED / "contents.json").read_text(encoding="utf-8"))


def total(column):
    return (
        column.str.len_chars().sum() if column.dtype == pl.String else column.cast(float).fill_nan(None).sum()
    )


@pytest.mark.parametrize("folder", ["recording", "journal", "data-set"])
def test_every_table_has_the_rows_and_values_that_were_stored(folder):
    data = gazerig.open_data(STORED / folder)
    assert data.complete == (folder != "journal")
    for name, stored in CONTENTS[folder].items():
        table = data.table(name)
        assert len(table) == stored["rows"], name
        assert {column: total(table[column]) for column in stored["sums"]} == pytest.approx(
            stored["sums"], abs=0.01
        )
    assert gazerig.fixations(data)["word"].count() > 5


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
