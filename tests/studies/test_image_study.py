"""`reproduce image-search`."""

from dataclasses import replace

import numpy as np
import pytest

import gazerig
from gazerig.programs.image_search.opening import open_collection
from gazerig.studies import image_search

MODES = ("baseline", "gaze", "megaze")


@pytest.mark.slow
def test_feedback_beats_static_in_every_mode():
    result = gazerig.reproduce("image-search", users=5)
    assert (result["data"], list(result["scores"])) == ("simulated", ["static", *MODES])
    assert all(result["scores"][mode] > result["scores"]["static"] + 0.1 for mode in MODES)


@pytest.mark.slow
def test_with_shuffled_tags_users_still_find_what_they_want_but_feedback_gains_nothing(monkeypatch):
    demo = open_collection()
    shuffled = replace(demo, tags=demo.tags[np.random.default_rng(0).permutation(len(demo))])
    monkeypatch.setattr(image_search, "open_collection", lambda path, seed: shuffled)
    result = gazerig.reproduce("image-search", users=24)
    counts = {row[0]: row[1:] for row in result["tables"][1]["rows"]}
    assert min(counts["favourites"]) > 6
    assert all(result["scores"][mode] < result["scores"]["static"] + 0.03 for mode in MODES)


@pytest.mark.slow
def test_feedback_beats_static_on_real_tags(real_data):
    scores = gazerig.reproduce("image-search", corpus=real_data / "mirflickr-tags")["scores"]
    assert min(scores[mode] for mode in MODES) > scores["static"]


def test_a_collection_without_labels_is_refused(cli, tmp_path):
    (tmp_path / "tags.csv").write_text("image,tags\na.jpg,sea\n")
    code, _, errors = cli("reproduce", "image-search", "--collection", tmp_path)
    assert code == 2
    assert "needs `labels`" in errors
