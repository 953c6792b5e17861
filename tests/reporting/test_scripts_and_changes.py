import warnings

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.reporting.lettering import shaped_outline

pytestmark = pytest.mark.slow
SENTENCE = "הילדים קראו אתמול ספרים חדשים בספרייה של בית הספר."


@pytest.fixture(scope="module")
def boundary_study(tmp_path_factory):
    """In Hebrew, on a tracker that is too slow for some of the changes."""
    stimuli = [
        gazerig.Stimulus(text=SENTENCE, id=f"s{number}", regions={"target": "חדשים"}, preview="צגטום")
        for number in range(10)
    ]
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=stimuli)])
    out = tmp_path_factory.mktemp("boundary") / "p1"
    return gazerig.present(experiment, tracker="sim?rate=250", participant="p1", out=out, headless=True)


def test_cleaning_excludes_the_trials_whose_change_was_seen(boundary_study):
    result = gazerig.measures(boundary_study, clean="changes=on", characters=True)
    bad = set(result.trials.filter(change_ok=False)["trial"])
    assert 0 < len(bad) < 10
    for table in (result.regions, result.words, result.characters):
        is_bad = table["trial"].is_in(list(bad))
        assert table["total_ms"].is_null().equals(is_bad)
        assert table["excluded"].eq_missing("display_change").equals(is_bad)
    assert f"Of 10 trials with a boundary, {len(bad)} (" in result.methods
    assert "excluded" not in gazerig.measures(boundary_study).regions.columns


def test_a_reading_that_fails_in_two_ways_is_counted_once(boundary_study):
    result = gazerig.measures(boundary_study, clean="usual")
    counts = dict(result.cleaning.filter(group="all", unit="words").select("step", "count").rows())
    assert len(result.words.join(result.trials.filter(change_ok=False), on="trial").filter(excluded="blink"))
    assert sum(counts.values()) == len(result.words)
    assert counts["kept"] == result.words["excluded"].null_count()


def test_measures_says_how_many_changes_were_bad(boundary_study, caplog):
    bad = len(gazerig.measures(boundary_study).trials.filter(change_ok=False))
    assert f"{bad} of 10 display changes may have been seen" in caplog.text


def test_the_report_takes_leftward_reading_for_reading(boundary_study):
    assert gazerig.Figures(boundary_study).trials["reading_fraction"].fill_null(0).median() > 0.8


def test_the_report_draws_hebrew_from_the_right_with_its_boundary(boundary_study, opened, tmp_path):
    gazerig.report(boundary_study, tmp_path / "r.html")
    good = gazerig.measures(boundary_study).trials["change_ok"].mean()
    with opened(tmp_path / "r.html", "#trial=0&layer=lines") as page:
        number = page.locator("#stage [data-line]").bounding_box()
        words = [word.bounding_box() for word in page.locator("#stage .words text").all()]
        assert (np.diff([box["x"] for box in (number, *words)]) < 0).all()
        assert words[4]["x"] < page.locator("#stage .boundary").bounding_box()["x"] < words[2]["x"]
        letters_x = page.locator("#stage .words text").last.evaluate(
            "text => [1, 5].map((at) => text.getExtentOfChar(at).x)"
        )
        assert letters_x[1] < letters_x[0], "the full stop is on the left"
        assert f"{good:.0%}" in page.locator("#changes + div").inner_text()


def test_figures_join_arabic_letters_and_title_any_script(tmp_path):
    assert shaped_outline("ببب", True, None)[1] < 2.5 * shaped_outline("ب", True, None)[1]
    words = pl.DataFrame(
        {"word": ["熊猫", "سلام"], "left": [0, 90], "top": 0, "right": [80, 170], "bottom": 40}
    )
    gaze = pl.DataFrame({"doc_id": ["熊猫"], "start_ms": 0, "end_ms": 200, "x_px": 20, "y_px": 20})
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        gazerig.Figures(gazerig.join(fixations=gaze, words=words)).lines().savefig(tmp_path / "f.png")
