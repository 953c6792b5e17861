"""A DataFrame gives what its CSV file gives, and is named as an argument in messages."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.core.inputs import as_file
from gazerig.storage.corpus import read_corpus
from gazerig.storage.ratings import read_ratings

SCREEN = gazerig.Screen(1920, 1080, 509, 286, 650)
GAZE = {
    "t_ms": np.arange(0.0, 1200, 4),
    "x_px": np.repeat([110.25, 310.5, np.nan, 510.75], [100, 90, 10, 100]),
    "y_px": np.full(300, 210.0),
}
WORDS = {
    "word": ['"Go,', "NA", 'now"'],
    "left_px": [50, 250, 450],
    "right_px": [200, 400, 600],
    "top_px": [190] * 3,
    "bottom_px": [230] * 3,
}
TEXTS = ['He said:\t"go"', "1,2,3\n4,5,6\n7,8,9", "text", "Ünï; çödé"]


@pytest.fixture(params=["polars", "pandas"])
def frame(request):
    return pytest.importorskip(request.param).DataFrame


def test_gaze_and_words_measure_as_their_files_do(frame, tmp_path):
    pl.DataFrame(GAZE).write_csv(tmp_path / "gaze.csv")
    pl.DataFrame(WORDS).write_csv(tmp_path / "words.csv")
    from_files = gazerig.join(tmp_path / "gaze.csv", words=tmp_path / "words.csv", screen=SCREEN)
    from_frames = gazerig.join(frame(GAZE), words=frame(WORDS), screen=SCREEN)

    assert_frame_equal(from_frames.table("samples"), from_files.table("samples"))
    words = gazerig.measures(from_frames).words
    assert_frame_equal(words, gazerig.measures(from_files).words)
    assert words["word"].to_list() == WORDS["word"]
    assert words["fixation_count"].to_list() == [1, 1, 1]


def test_frames_in_a_list_stay_different_people(frame, tmp_path):
    stored = gazerig.import_data([frame(GAZE), frame(GAZE)], out=tmp_path / "out", screen=SCREEN)
    opened_apart = gazerig.open_data([gazerig.open_data(frame(GAZE)) for _ in range(2)])
    for data in (stored, opened_apart):
        assert data.table("trials")["participant"].to_list() == ["data[0]", "data[1]"]


def test_y_can_point_up(frame):
    samples = gazerig.open_data(frame(GAZE), SCREEN, y_up=True).table("samples")
    assert samples["left_y_px"][0] == 1080 - 210


def test_a_named_pandas_index_is_a_column():
    pandas = pytest.importorskip("pandas")
    ratings = pandas.DataFrame({"user": ["a", "b"], "item": [7, 8], "rating": [True, False]})
    assert read_ratings(ratings.set_index("user")).rows() == [("a", "7", True), ("b", "8", False)]


def test_messages_name_the_argument_and_the_row(frame):
    with pytest.raises(gazerig.InputError, match="The table `words`, row 1: a box needs"):
        gazerig.join(frame(GAZE), words=frame(WORDS | {"right_px": [200, 0, 600]}))
    with pytest.raises(gazerig.InputError, match="The table `data`, row 2: the clock runs backwards"):
        gazerig.open_data(frame({"t_ms": [0, 4, 2], "x_px": [5] * 3, "y_px": [6] * 3}))


def test_texts_come_through_unchanged(frame):
    for corpus in (TEXTS, frame({"text": TEXTS, "topic": ["a"] * 4})):
        documents = read_corpus(pickle.loads(pickle.dumps(as_file(corpus, "corpus"))))
        assert [(document.id, document.text) for document in documents] == list(
            zip("1234", TEXTS, strict=True)
        )


def test_a_list_of_files_is_not_taken_for_texts():
    with pytest.raises(gazerig.InputError, match="lists files"):
        read_corpus([__file__])


def test_a_column_that_csv_cannot_hold_is_refused():
    with pytest.raises(gazerig.InputError, match="`corpus` can hold only text and numbers"):
        read_corpus(pl.DataFrame({"text": ["a"], "vector": [[1.0]]}))
