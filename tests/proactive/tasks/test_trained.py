"""Trained models on other data, and objects in the place of paths."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import gazerig
from gazerig import InputError
from gazerig.fixtures import DEMO_CORPUS
from gazerig.proactive.query.passages import PassageModel
from gazerig.proactive.query.viewing import Viewing
from gazerig.proactive.word_features import WORD_FEATURES

pytestmark = pytest.mark.slow
DESIGNS = {
    "reading-mode": {"task": ["reading", "skimming"], "pages": 2},
    "relevance": {"task": "titles", "pages": 4},
    "query": {"task": "search", "pages": 8},
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """By task: a model, its file, and other readers' data."""
    found = {}
    for task, design in DESIGNS.items():
        folder = tmp_path_factory.mktemp(task)
        own, other = (
            gazerig.simulate(folder / str(seed), readers=2, seed=seed, device="tobii-1750", **design)
            for seed in (0, 1)
        )
        model = gazerig.train(
            task, own, folder / "a.model", model="default" if task == "query" else "logistic"
        )
        found[task] = model, folder / "a.model", other
    return found


def pascal(labels, seed):
    random = np.random.default_rng(seed)
    label = np.tile(np.resize(labels, 6), 12)
    values = random.uniform(1, 3, (len(label), len(WORD_FEATURES))) + label[:, None] / 2
    rows = pl.int_range(pl.len())
    return pl.DataFrame(values, list(WORD_FEATURES)).with_columns(
        assgNo=rows // 6, titleNo=rows % 6 + 1, wordNo=1, nWordsInTitle=1, label=label
    )


@pytest.mark.parametrize(
    ("task", "table"), [("relevance", "relevance_table"), ("reading-mode", "mode_table")]
)
def test_a_trained_model_scores_what_its_predictions_score(studies, task, table):
    model, _, other = studies[task]
    truth, predicted = getattr(gazerig, table)(other)["label"].to_numpy(), model.predict(other)
    result = gazerig.evaluate(model, other)
    assert result["scores"]["accuracy"] == pytest.approx((predicted["predicted"].to_numpy() == truth).mean())
    assert result["scores"]["auc"] == pytest.approx(roc_auc_score(truth, predicted[f"p_{max(truth)}"]))
    balanced = balanced_accuracy_score(truth, predicted["predicted_balanced"].to_numpy())
    assert result["scores"]["balanced_accuracy"] == pytest.approx(balanced)
    assert result["results"][-1]["model"] == "the commonest label"
    assert "had met" not in repr(result)


@pytest.mark.parametrize("task", DESIGNS)
def test_every_way_to_name_a_trained_model_gives_the_same_and_says_so(studies, cli, task):
    model, path, other = studies[task]
    result = gazerig.evaluate(task, other, models=model)
    first = result["results"][0]
    assert (first["refitted"], first["trained_on"]) == (False, "simulated")
    assert f"not refitted. It was trained on {model.header.examples} simulated" in result["remarks"][0]
    printed = cli("evaluate", task, other.sources[0].path, "--model", path, "--json")[1]
    assert json.loads(printed)["results"][0] == first | {"model": "a.model"}
    assert gazerig.evaluate(path, other)["scores"] == result["scores"]


def test_a_trained_model_and_a_cross_validated_one_do_not_change_each_other(studies, monkeypatch):
    model, _, other = studies["query"]
    monkeypatch.setattr(PassageModel, "fit", None)
    both = gazerig.evaluate("query", other, models=["linear", model])["results"]
    assert both[:2] == [
        gazerig.evaluate("query", other, models=each)["results"][0] for each in ("linear", model)
    ]


def test_one_reader_of_one_list_is_enough_and_may_lack_a_label():
    model, other = (
        gazerig.train("relevance", pascal([0, 1, 2], 0), model="logistic"),
        pascal([0, 2], 1).head(6),
    )
    result, predicted = gazerig.evaluate(model, other), model.predict(other)
    assert "too few groups for folds" in repr(result)
    each = [roc_auc_score(other["label"] == label, predicted[f"p_{label}"]) for label in (0, 2)]
    assert result["scores"]["auc"] == pytest.approx(np.mean(each))


def test_what_a_trained_model_cannot_do_is_refused(studies):
    model, _, other = studies["relevance"]
    for data, options, message in [
        (other, {"models": studies["query"][0]}, "is a model of query, not of relevance"),
        (other, {"features": "areas"}, "does nothing for a trained model"),
        (other, {"detector": "ivt"}, "different detectors"),
        (pascal([0, 1, 2], 0), {}, "has the label 2, and trained logistic knows only 0, 1"),
        (studies["query"][2], {}, "no area of this data has a label"),
    ]:
        with pytest.raises(InputError, match=message):
            gazerig.evaluate(model, data, **options)


def test_tables_and_texts_in_memory_give_what_their_files_give(studies, tmp_path):
    (table := pascal([0, 1], 0)).write_csv(tmp_path / "pascal.csv")
    assert gazerig.relevance_table(table).equals(gazerig.relevance_table(tmp_path / "pascal.csv"))
    model, _, other = studies["query"]
    texts = other.table("words").group_by("participant", "trial").agg(text=pl.col("word").str.join(" "))
    texts.select("text").write_csv(tmp_path / "corpus.csv")
    expected = model.predict(other, corpus=tmp_path / "corpus.csv")
    for corpus in (texts.select("text"), texts["text"].to_list()):
        assert model.predict(other, corpus=corpus).equals(expected)


def test_fitting_again_builds_no_text_vectors(studies, monkeypatch):
    from gazerig.proactive.tasks.queries import LabelledSearches, RecordedSearches, all_labels

    other = studies["query"][2]
    labelled = LabelledSearches(RecordedSearches.of(other), all_labels(other))
    PassageModel().fit(list(labelled.searches(labelled.trials).values()))
    monkeypatch.setattr(Viewing, "_weighted_vectors", None)
    assert PassageModel().fit(list(labelled.searches(labelled.trials).values())).texts_.shape == (6,)


def test_a_study_takes_a_corpus_in_memory(tmp_path):
    (corpus := pl.read_ndjson(DEMO_CORPUS).head(54)).write_csv(tmp_path / "corpus.csv")
    assert gazerig.reproduce("rerank", corpus=corpus) == gazerig.reproduce(
        "rerank", corpus=tmp_path / "corpus.csv"
    )
