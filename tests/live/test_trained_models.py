"""Trained models keep running state, which must come to what `predict` works out from the whole recording."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.core.live import Candidate, Fixation, ShownPage
from gazerig.live.stored_trials import StoredTrials, stretches_of
from gazerig.live.trained import live_model
from gazerig.proactive.query.evidence import word_evidence
from gazerig.proactive.query.viewing import Viewing
from gazerig.proactive.tasks.queries import RecordedSearches
from gazerig.proactive.tasks.word_features import with_pupil

pytestmark = pytest.mark.slow
SLOW = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Four simulated readers to train on."""
    made = {}

    def simulated(task):
        if task not in made:
            made[task] = gazerig.simulate(
                tmp_path_factory.mktemp("study") / "data",
                task=task.split("+"),
                readers=4,
                pages=2 if "+" in task else 4,
                device="tobii-1750",
            )
        return made[task]

    return simulated


@pytest.fixture(scope="module")
def long_texts(tmp_path_factory):
    """One reader of texts that take several pages."""
    paragraph = (
        "Harbour seals rest on sandbanks at low tide, and slip back into the water when a boat comes near."
    )
    blocks = [
        gazerig.Block(task=task, stimuli=[gazerig.Stimulus(text="\n\n".join([paragraph] * count))])
        for task, count in (("skimming", 9), ("reading", 2), ("reading", 8))
    ]
    data = gazerig.present(
        gazerig.Experiment(steps=blocks, display=gazerig.Display(size_px=(800, 450))),
        tracker="sim?rate=60",
        participant="sim001",
        out=tmp_path_factory.mktemp("long") / "p01",
        headless=True,
    )
    assert gazerig.fixations(data)["page"][-1] > 0
    return data


def changed(data, change):
    (source,) = data.sources
    return gazerig.DataSet(
        [replace(source, read_parts=lambda name: (change(name, part) for part in source.parts(name)))]
    )


def one_reader(data):
    return changed(data, lambda name, part: part.filter(participant="sim001"))


def with_paragraph_labels(data):
    labels = data.table("trials").select("participant", "trial", "label")
    return changed(
        data, lambda name, part: part.update(labels, on=["participant", "trial"]) if name == "areas" else part
    )


def last_values(model, data, live=None):
    """By trial, with its last fixation. The model is told where the offline assignment puts each fixation."""
    (source,), live, values = data.sources, live or live_model(model, list), {}
    trials, placed = StoredTrials(source), gazerig.fixations(data).iter_rows(named=True)
    live.start("sim001")
    for place, samples, fixations in stretches_of(source, "adaptive"):
        if not len(fixations):
            continue
        shown = trials.shown(*place[:2])
        layout, first = shown.pages[place.page], sum(len(page.words) for page in shown.pages[: place.page])
        live.page(ShownPage(shown.trial, shown.doc_id, place.page, first, layout))
        ends = [0, *samples.t_us.searchsorted(fixations["end_us"][:-1], "right"), len(samples)]
        for number, found in enumerate(fixations.tolist()):
            row = next(placed)
            at = row["corrected_x_px"], row["corrected_y_px"]
            if row["word_index"] is None:
                area = next((area.name for area in layout.areas if area.box.contains(*at)), None)
            else:
                area = layout.areas[layout.words[row["word_index"] - first].area].name
            fixation = Fixation(
                *(shown.trial, place.page, number, *found, row["word_index"], row["word"], row["line"], area),
                *(samples[ends[number] : ends[number + 1]], *at),
            )
            values[shown.trial] = live.fixation(fixation), fixation
    return values


@pytest.mark.parametrize(
    ("task", "level", "name", "options"),
    [
        ("search", "trial", "logistic", {"features": "visits+areas"}),
        ("search", "area", "logistic", {"features": "visits+areas", "order_features": True}),
        pytest.param("titles", "area", "default", {}, marks=SLOW),
        pytest.param("titles", "area", "default", {"order_features": True}, marks=SLOW),
        pytest.param("search", "area", "default", {}, marks=SLOW),
        pytest.param("search", "trial", "default", {}, marks=SLOW),
        pytest.param("search", "area", "dirichlet", {}, marks=SLOW),
        pytest.param("search", "trial", "urp", {}, marks=SLOW),
    ],
)
def test_relevance_ends_as_predict_does_if_the_words_are_the_same(
    study, long_texts, task, level, name, options
):
    data = with_paragraph_labels(study(task)) if (task, level) == ("search", "area") else study(task)
    model = gazerig.train("relevance", data, model=name, **options)
    data = one_reader(data) if task == "titles" else long_texts
    # Each trial is set against those before it, so only the last has the same company as in `predict`.
    *_, (value, last) = last_values(model, data).values()
    predicted = gazerig.predict(model, data).filter(trial=last.trial)
    if level == "area":
        predicted = predicted.filter(name=last.area)
    assert value == pytest.approx(predicted["p_1"][-1], abs=1e-6)


@pytest.mark.parametrize("name", ["default", "logistic", pytest.param("buscher", marks=SLOW)])
def test_reading_mode_ends_as_predict_does_on_the_text_that_was_reached(study, long_texts, name):
    model, data = gazerig.train("reading-mode", study("reading+skimming"), model=name), long_texts
    live = [value for value, _ in last_values(model, data).values()]
    reached = gazerig.fixations(data).group_by("trial").agg(reached=pl.col("word_index").max())

    def as_far_as_reached(name, part):
        if name != "words":
            return part
        return (
            part.join(reached, on="trial").filter(pl.col("word_index") <= pl.col("reached")).drop("reached")
        )

    predicted = gazerig.predict(model, changed(data, as_far_as_reached))["p_reading"].to_list()
    # What is left is the width of a letter, which live comes from whole pages.
    assert live == pytest.approx(predicted, abs=1e-9 if name == "logistic" else 0.02)


def test_every_fixation_gets_a_fresh_value_and_the_last_is_near_predicts(study):
    model, data = gazerig.train("relevance", study("search"), model="logistic"), study("search")
    scores = gazerig.score(data, [model]).filter(
        pl.col("trial") == pl.col("trial").last().over("participant")
    )
    on_words = scores.drop_nulls("word_index")["value"]
    assert on_words.n_unique() == on_words.count() == len(on_words)
    ends = (
        scores.group_by("participant", "trial").last().join(model.predict(data), on=["participant", "trial"])
    )
    assert np.abs(ends["value"] - ends["p_1"]).mean() < 0.05


@SLOW
def test_a_result_is_judged_with_its_address_and_snippet(tmp_path):
    data = gazerig.search(tracker="sim?rate=60", headless=True, out=tmp_path / "p01")
    model = gazerig.train("relevance", data, model="logistic", label="choice", features="visits+areas")
    on_lists = gazerig.fixations(data).join(
        data.table("trials").filter(kind="results"), on="trial", how="semi"
    )
    trial = on_lists.drop_nulls("word")["trial"][0]

    def one_list(name, part):
        """Its gaze would be cut before the choice, which a live model cannot foresee."""
        if name == "responses":
            return part.clear()
        return part.filter(trial=trial) if name in ("trials", "samples", "words", "areas") else part

    data = changed(data, one_list)
    ((value, last),) = last_values(model, data).values()
    assert value == pytest.approx(gazerig.predict(model, data).filter(name=last.area)["p_1"].item(), abs=1e-6)


@pytest.mark.parametrize("task", ["search", "titles", "long texts"])
def test_a_query_model_ends_with_the_weight_that_the_recording_gives_the_word(study, long_texts, task):
    """From the fixations alone, since a live model is told of no glides."""
    data, model = long_texts if task == "long texts" else one_reader(study(task)), gazerig.load_model("query")
    index, looks = RecordedSearches.of(data).index, with_pupil(gazerig.fixations(data), data)
    query = model.estimator.query(
        Viewing(word_evidence(data.table("words"), data.table("areas"), looks, index), index)
    )
    live = live_model(model, lambda: index.documents)
    last_values(model, data, live=live)
    words = [word for document in index.documents for word in document.text.split()]
    candidates = [Candidate(word, "", word) for word in dict.fromkeys(words)]
    best = query.shares_of(index, [each.text for each in candidates]).argmax()
    assert live.next_document(candidates) == candidates[best].id
    assert live.query().read == pytest.approx(query.read)


def test_a_published_query_model_runs_live_too(study):
    data = study("search")
    scores = gazerig.score(one_reader(data), [gazerig.train("query", data, model="linear")])
    assert scores.filter(pl.col("fixation") < 9)["value"].is_null().all()
    assert scores["value"].n_unique() > 20


@SLOW
def test_models_follow_hebrew_live_as_they_do_offline(study, tmp_path):
    text = "הילדים קראו אתמול ספרים חדשים על New York בספרייה של בית הספר, והמורה סיפרה להם על העיר. " * 4
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=[gazerig.Stimulus(text=text)])])
    data = gazerig.present(
        experiment, tracker="sim?device=ideal", participant="sim002", out=tmp_path / "p", headless=True
    )
    live = gazerig.score(data, ["buscher"])
    assert live["word_index"].eq_missing(gazerig.fixations(data)["word_index"]).mean() > 0.95
    assert live["value"].mean() > 0.5
    model = gazerig.train("relevance", study("search"), model="logistic", features="visits+areas")
    ((value, _),) = last_values(model, data).values()
    assert value == pytest.approx(gazerig.predict(model, data)["p_1"][-1], abs=1e-6)
