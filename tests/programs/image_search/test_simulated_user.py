"""The image search, worked by the simulated participant."""

import json

import polars as pl
import pytest

import gazerig
from gazerig.fixtures import QUERY_MODEL
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search.opening import open_collection

SMALL = gazerig.Screen(640, 360)


def details(data, kind):
    return [json.loads(text) for text in data.table("events").filter(kind=kind)["detail"]]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    out = tmp_path_factory.mktemp("images") / "out"
    return gazerig.images(tracker="sim?device=tobii-1750", out=out, headless=True, screen=SMALL)


@pytest.mark.slow
def test_the_simulated_participant_completes_a_sensible_search(simulated):
    wanted, (task,) = (
        simulated.sources[0].manifest.settings["images"]["wanted"],
        gazerig.image_searches(simulated).to_dicts(),
    )
    opened = simulated.table("trials").filter(item="popup")
    assert (simulated.complete, task["queries"], task["popups"]) == (True, wanted[:1], 10)
    assert task["favourites"] == opened.filter(label="1")["doc_id"].to_list()
    assert len(task["favourites"]) >= 6


def test_the_recorded_iterations_give_the_last_grid_again(simulated):
    collection, iterations = open_collection(), details(simulated, "iteration")
    model, row_of = TagModel(collection.tags, collection.tag_names), collection.ids.index_of
    model.search(details(simulated, "query")[0]["text"])
    for each in iterations:
        model.update(
            row_of(each["doc_id"]), each["open_s"], {row_of(name): s for name, s in each["glances_s"].items()}
        )
    ranked = collection.ids.gather(model.ranking(30))
    unopened = ranked.filter(~ranked.is_in([each["doc_id"] for each in iterations]))
    assert details(simulated, "results")[-1]["doc_ids"] == unopened[:20].to_list()


def test_other_commands_work_on_it(simulated, tmp_path):
    trials = simulated.table("trials")
    assert gazerig.info(simulated)["trials"] == len(trials)
    assert gazerig.searches(simulated).is_empty()
    assert set(gazerig.fixations(simulated)["trial"]) == set(trials["trial"])
    gazerig.report(simulated, tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    gazerig.export(simulated, out=tmp_path / "csv", format="csv")
    assert gazerig.image_searches(tmp_path / "csv").equals(gazerig.image_searches(simulated))


def test_a_query_model_says_that_pictures_have_no_terms(simulated):
    with pytest.raises(gazerig.InputError, match="no text to take terms from"):
        gazerig.score(simulated, [QUERY_MODEL])


def test_no_thumbnail_is_stored_where_a_popup_covers_it(simulated):
    areas = simulated.table("areas")
    pairs = areas.filter(kind="popup").join(areas.filter(kind="image"), on="trial", suffix="_2")
    ends = [("left_px", "right_px"), ("top_px", "bottom_px")]
    overlaps = [
        (pl.col(low) < pl.col(f"{high}_2")) & (pl.col(f"{low}_2") < pl.col(high)) for low, high in ends
    ]
    assert len(pairs) > 100
    assert pairs.filter(overlaps).is_empty()


@pytest.mark.slow
def test_a_simulated_study_reports_no_satisfaction(tmp_path):
    for name in ("p1", "p2", "p3"):
        gazerig.images(
            tracker="sim", study=True, participant=name, out=tmp_path / name, headless=True, screen=SMALL
        )
    result, answers = (
        gazerig.image_metrics(tmp_path),
        gazerig.open_data(tmp_path).table("responses")["answer"],
    )
    assert [person["mode"] for person in result["people"]] == ["baseline", "gaze", "megaze"]
    assert all(person["popups"] >= 22 for person in result["people"])
    assert not any("satisfaction" in name for name in (*result["scores"], *result["people"][0]))
    assert (result["data"], len(answers), answers.null_count()) == ("simulated", 36, 36)
