import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import gazerig
from gazerig import Block, Experiment, InputError, Stimulus
from gazerig.proactive.evaluation import held_out_shares
from gazerig.proactive.folds import grouped_folds
from gazerig.proactive.relevance.features import chosen_features
from gazerig.proactive.tasks.relevance_task import RelevanceTask
from gazerig.proactive.tasks.task import TaskOptions
from gazerig.proactive.word_features import WORD_FEATURES
from gazerig.storage.dataset import DataSet


@pytest.fixture(scope="module")
def titles(tmp_path_factory):
    gazerig.simulate(
        folder := tmp_path_factory.mktemp("titles"), task="titles", readers=6, pages=10, device="tobii-1750"
    )
    return folder


@pytest.fixture(scope="module")
def table(titles):
    return gazerig.relevance_table(titles)


@pytest.fixture(scope="module")
def pascal_like(titles, tmp_path_factory):
    """The simulated visits, in the challenge's layout."""
    labels = (
        gazerig.open_data(titles).table("areas").select("participant", "trial", "label", unit="area_index")
    )
    rows = gazerig.word_features(titles).join(
        labels, on=["participant", "trial", "unit"], maintain_order="left"
    )
    places = {
        "assgNo": pl.struct("participant", "trial").rle_id() + 1,
        "titleNo": pl.col("unit") + 1,
        "wordNo": pl.col("word_in_unit") + 1,
    }
    rows.select(*WORD_FEATURES, "label", nWordsInTitle="unit_words", **places).write_csv(
        path := tmp_path_factory.mktemp("pascal") / "p.csv"
    )
    return path


@pytest.mark.parametrize("name", sorted(RelevanceTask.models))
def test_a_saved_relevance_model_predicts_as_it_did(titles, table, tmp_path, name):
    trained = gazerig.train("relevance", titles, tmp_path / "m", model=name)
    shares = trained.estimator.predict_proba(table.drop("label"))
    np.testing.assert_array_equal(
        gazerig.load_model(tmp_path / "m").estimator.predict_proba(table.drop("label")), shares
    )
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares[table["label"] == "1", 1].mean() > shares[table["label"] == "0", 1].mean() + 0.03


def test_train_predict_and_evaluate_reading_mode(cli, tmp_path):
    for task in ("reading", "skimming"):
        gazerig.simulate(
            tmp_path / "d" / task, task=task, readers=5, pages=2, seed=len(task), device="tobii-1750"
        )
    assert cli("train", "reading-mode", tmp_path / "d", "--out", tmp_path / "m")[0] == 0
    assert cli("predict", tmp_path / "m", tmp_path / "d" / "skimming", "--out", tmp_path / "p.csv")[0] == 0
    assert (pl.read_csv(tmp_path / "p.csv")["predicted"] == "skimming").mean() >= 0.8
    result = json.loads(
        cli("evaluate", "reading-mode", tmp_path / "d", "--model", "logistic,buscher", "--json")[1]
    )
    assert (result["data"], result["by"]) == ("simulated", "participant+document")
    names = [row["model"].partition(":")[0] for row in result["results"]]
    assert names == ["logistic", "buscher", "no gaze", "the commonest label"]


def test_a_pascal_table_needs_no_labels_and_gives_the_same_features_as_its_recording(
    cli, titles, table, pascal_like, tmp_path
):
    pl.read_csv(pascal_like).drop("label").write_csv(tmp_path / "unlabelled.csv", separator=";")
    assert cli("train", "relevance", titles, "--model", "logistic", "--out", tmp_path / "m")[0] == 0
    code, _, errors = cli("predict", tmp_path / "m", tmp_path / "unlabelled.csv", "--out", tmp_path / "p.csv")
    assert code == 0
    assert "trained on simulated gaze" in errors
    assert pl.read_csv(tmp_path / "p.csv").columns[:5] == ["assgNo", "titleNo", "predicted", "p_0", "p_1"]
    seen = table.filter(pl.col("visits") > 0)
    for name in ("time", "reach", "regression_time", "order_last_seen"):
        assert gazerig.relevance_table(pascal_like)[name].to_list() == pytest.approx(seen[name].to_list())


@pytest.mark.slow
def test_without_order_features_the_order_of_the_titles_changes_nothing(pascal_like, tmp_path):
    rows = pl.read_csv(pascal_like).with_columns(look=pl.struct("assgNo", "titleNo").rle_id())
    rows = rows.filter(pl.col("look") == pl.col("look").min().over("assgNo", "titleNo"))  # one look at each
    rows.write_csv(tmp_path / "a.csv")
    rows.sort("assgNo", -pl.col("look").cast(int), maintain_order=True).write_csv(tmp_path / "b.csv")
    for order_features in (False, True):
        model = gazerig.train("relevance", pascal_like, order_features=order_features)
        forwards, backwards = (
            gazerig.predict(model, tmp_path / name)["p_1"].to_list() for name in ("a.csv", "b.csv")
        )
        assert (forwards == pytest.approx(backwards, abs=1e-6)) != order_features


@pytest.mark.parametrize("name", ["logistic", "dirichlet"])
def test_changing_held_out_labels_leaves_their_predictions_identical(table, name):
    labels, features = np.array(table["label"].to_list()), table.drop("label")
    model, fold = (
        RelevanceTask().estimator(name, features, TaskOptions()),
        grouped_folds(labels, table["page"], 3, 0)[:1],
    )
    test, changed = fold[0][1], labels.copy()
    changed[test] = changed[test][::-1]
    assert np.array_equal(
        held_out_shares(model, features, labels, fold)[test],
        held_out_shares(model, features, changed, fold)[test],
    )


@pytest.mark.slow
def test_estimators_work_in_pipelines_and_permuted_labels_give_chance(table):
    from sklearn.metrics import roc_auc_score

    model = make_pipeline(RelevanceTask().estimator("forest", table, TaskOptions()))
    true = np.array(table["label"].to_list())

    def auc(labels):
        shares = cross_val_predict(
            model, table, labels, groups=table["participant"], cv=GroupKFold(3), method="predict_proba"
        )
        return roc_auc_score(labels, shares[:, 1])

    assert auc(true) > 0.65
    random = np.random.default_rng(0)
    assert np.mean([auc(random.permutation(true)) for _ in range(12)]) == pytest.approx(0.5, abs=0.05)


def test_a_readers_titles_score_the_same_beside_their_paragraphs(titles, table, tmp_path):
    texts = gazerig.simulate(tmp_path, readers=1, pages=1, fixations_only=True).sources[0]
    parts = texts.read_parts
    texts.read_parts = lambda name: (part.with_columns(trial=pl.lit("text")) for part in parts(name))
    both = gazerig.relevance_table(DataSet([*gazerig.open_data(titles).sources, texts]))
    assert "title" in both.filter(kind="paragraph").join(both, on="participant")["kind_right"]
    assert both.filter(kind="title")["time_for_reader"].to_list() == pytest.approx(
        table["time_for_reader"].to_list()
    )


def test_gaze_that_misses_every_box_is_not_scored(titles, tmp_path):
    (tmp_path / "f.csv").write_text("x,y,duration_ms\n9000,9000,200\n")
    with pytest.raises(InputError, match="No fixation lies on any word"):
        gazerig.train("relevance", gazerig.join(titles, fixations=tmp_path / "f.csv"), model="logistic")


@pytest.mark.parametrize(
    ("models", "message"),
    [([], "at least one model"), ("none", "model 'none'"), (["sklearn.pipeline:Pipeline"], "no arguments")],
)
def test_evaluate_says_what_is_wrong_with_its_models(titles, models, message):
    with pytest.raises(InputError, match=message):
        gazerig.evaluate("relevance", titles, models=models)


def test_evaluate_refuses_ratings_that_no_model_would_use(titles, tmp_path):
    (tmp_path / "r.csv").write_text("participant,doc_id,rating\nother,a,1\n")
    with pytest.raises(InputError, match="`ratings` is for"):
        gazerig.evaluate("relevance", titles, models=["logistic"], ratings=tmp_path / "r.csv")


def test_evaluate_compares_features_and_models_beside_the_baselines(cli, titles, tmp_path):
    (tmp_path / "r.csv").write_text("User;Item;Rating\nother;seal-mammal-01;Yes\n")
    options = [
        "--model",
        "logistic,frequency",
        "--features",
        "visits,areas",
        "--by",
        "page",
        "--folds",
        3,
        "--ratings",
        tmp_path / "r.csv",
    ]
    code, printed, _ = cli("evaluate", "relevance", titles, *options)
    assert code == 0
    for text in (
        "simulated data",
        "3 folds by page",
        "logistic on areas",
        "frequency on visits",
        "no gaze",
        "commonest",
        "perplexity",
    ):
        assert text in printed


class Threshold:
    def fit(self, values, labels):
        self.labels = sorted(set(labels))

    def predict(self, values):
        return [self.labels[0]] * len(values)


@pytest.mark.slow
def test_a_users_own_estimator_is_saved_by_skops_and_its_code_runs_only_on_trust(
    cli, titles, tmp_path, monkeypatch
):
    trained = gazerig.train("relevance", titles, tmp_path / "bayes", model=GaussianNB())
    assert gazerig.predict(tmp_path / "bayes", titles).equals(gazerig.predict(trained, titles))
    (tmp_path / "my_models.py").write_text(inspect.getsource(Threshold))
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        cli("train", "relevance", titles, "--model", "my_models:Threshold", "--out", tmp_path / "own")[0] == 0
    )
    with pytest.raises(InputError, match=r'trust=\["my_models\.Threshold"'):
        gazerig.load_model(tmp_path / "own")
    assert set(gazerig.predict(tmp_path / "own", titles, trust=["my_models.Threshold"])["predicted"]) == {"0"}
    monkeypatch.setattr("gazerig.proactive.saved.version", lambda name: "99.0")
    with pytest.raises(InputError, match=r"99\.0 is installed"):
        gazerig.load_model(tmp_path / "bayes")


def test_a_file_that_is_no_sound_model_is_refused_without_running_it(titles, tmp_path):
    gazerig.train("relevance", titles, tmp_path / "m", model="forest")
    arrays = dict(np.load(tmp_path / "m"))
    np.savez(tmp_path / "loop.npz", **arrays | {"children_": np.zeros_like(arrays["children_"])})
    np.savez(tmp_path / "object.npz", **arrays | {"fill_": np.array([Threshold()])})
    (tmp_path / "pickle").write_bytes(pickle.dumps(GaussianNB()))
    for name in ("loop.npz", "object.npz", "pickle"):
        with pytest.raises(InputError, match="not a model"):
            gazerig.load_model(tmp_path / name)


def test_a_model_with_any_byte_spoilt_loads_or_is_refused(tmp_path):
    whole, refused = (Path(__file__).parents[2] / "format_v1" / "reading-mode.model").read_bytes(), 0
    for at in range(0, len(whole), 7):
        (tmp_path / "m").write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            gazerig.load_model(tmp_path / "m")
        except InputError:
            refused += 1
    assert refused > 100


def test_what_cannot_be_learnt_or_judged_is_a_clear_error(titles, pascal_like, recording, tmp_path):
    rows = pl.read_csv(pascal_like)
    rows.with_columns(label=0).write_csv(tmp_path / "one_class.csv")
    rows.filter(assgNo=1).write_csv(tmp_path / "one_page.csv")
    rows.drop("label").write_csv(tmp_path / "unlabelled.csv")
    on_areas = gazerig.train("relevance", titles, model="logistic", features="areas")
    attempts = {
        "same label": lambda: gazerig.train("relevance", tmp_path / "one_class.csv"),
        "too few groups": lambda: gazerig.evaluate("relevance", tmp_path / "one_page.csv"),
        "on only 1 of the training pages": lambda: gazerig.train("relevance", tmp_path / "one_page.csv"),
        "no labels": lambda: gazerig.train("relevance", tmp_path / "unlabelled.csv"),
        "features of visits": lambda: gazerig.predict(on_areas, pascal_like),
        "no relevance model 'best'": lambda: gazerig.train("relevance", titles, model="best"),
        "no task": lambda: gazerig.train("mood", titles),
        "only relevance": lambda: gazerig.train("relevance", recording, label="rating"),
    }
    for message, attempt in attempts.items():
        with pytest.raises(InputError, match=message):
            attempt()


def test_chosen_titles_are_the_labels_and_the_look_that_chose_them_is_cut(tmp_path):
    stimulus = Stimulus(titles=["Wax seals on letters", "Grey seals at sea", "Tape for parcels"], choose=1)
    experiment = Experiment(steps=[Block(stimuli=[stimulus] * 4)], calibration={"points": 0})
    data = gazerig.present(
        experiment, tracker="sim?device=ideal", participant="p1", out=tmp_path, headless=True
    )
    table = gazerig.relevance_table(data)
    assert table.filter(label="1")["name"].to_list() == data.table("responses")["answer"].to_list()
    assert table["clicked"].is_null().all()
    found = gazerig.fixations(data).join(data.table("responses"), on="trial").drop_nulls("word_index")
    early = found.filter(pl.col("end_ms") <= pl.col("t_us") / 1000 - 1000)
    assert len(early) < len(found)
    assert table["visit_ms"].list.sum().sum() == pytest.approx((early["end_ms"] - early["start_ms"]).sum())
    assert not any(name.startswith("order_") for name in chosen_features(table, order_features=False))


def test_the_pascal_table_is_fetched_only_on_request(pascal_like, monkeypatch):
    from sklearn.utils import Bunch

    rows = pl.read_csv(pascal_like).rename({"fixCount": "fixcount"})
    bunch = Bunch(
        data=rows.drop("label").to_numpy(),
        feature_names=rows.drop("label").columns,
        target=rows["label"].cast(str).to_numpy(),
    )
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda data_id, **options: {1044: bunch}[data_id])
    assert gazerig.relevance_table("openml:1044").equals(gazerig.relevance_table(pascal_like))


@pytest.mark.slow
def test_real_titles_are_told_apart_on_held_out_assignments(real_data, tmp_path):
    rows = pl.read_csv(real_data / "pascal2005" / "eye_movements.csv", infer_schema=False)
    for name, part in (
        ("train", pl.col("assgNo").cast(int) % 3 > 0),
        ("test", pl.col("assgNo").cast(int) % 3 == 0),
    ):
        rows.filter(part).write_csv(tmp_path / f"{name}.csv")
    predicted = gazerig.predict(gazerig.train("relevance", tmp_path / "train.csv"), tmp_path / "test.csv")[
        "predicted"
    ]
    assert (predicted == gazerig.relevance_table(tmp_path / "test.csv")["label"]).mean() > 0.64


@pytest.fixture(scope="module")
def lists_and_rated_texts(tmp_path_factory):
    folder, rating = tmp_path_factory.mktemp("mixed"), gazerig.Question(name="fit", prompt="Fit?", scale=5)
    shown = Stimulus(titles=["Seals of the north", "Wax and ink", "Rome at night"], choose=1)
    steps = [
        Block(stimuli=[shown] * 6),
        Block(stimuli=[Stimulus(text="The seal dived.")] * 8, questions=[rating]),
    ]
    experiment = Experiment(steps=steps, calibration={"points": 0})
    return gazerig.present(experiment, tracker="sim", participant="p1", out=folder, headless=True)


def test_a_model_of_titles_does_not_judge_paragraphs(lists_and_rated_texts, caplog):
    model = gazerig.train("relevance", lists_and_rated_texts, model="forest", seed=-1)
    assert len(gazerig.predict(model, lists_and_rated_texts)) == model.header.examples == 18
    assert "8 rows are left out" in caplog.text


def test_a_rating_can_be_cut_in_two(lists_and_rated_texts):
    answers = lists_and_rated_texts.table("responses").filter(question="fit")["answer"]
    labels = gazerig.relevance_table(lists_and_rated_texts, label="fit >= 3")["label"].drop_nulls()
    assert labels.to_list() == ["1" if answer in "345" else "0" for answer in answers]
    assert labels.n_unique() == 2


def test_an_answer_that_names_a_title_labels_that_title(titles):
    chosen = gazerig.relevance_table(titles, label="first").filter(label="1")
    answers = gazerig.open_data(titles).table("responses").filter(question="first")["answer"]
    assert chosen["text"].to_list() == answers.to_list()
    assert chosen["clicked"].is_null().all()


@pytest.mark.slow
def test_the_title_study_meets_its_simulated_targets():
    study, null = (gazerig.reproduce("title-relevance", gain=gain) for gain in (1, 0))
    assert 0.7 < study["scores"]["hmm"] < 0.8
    assert null["scores"]["hmm"] < null["scores"]["dumb"] + 0.01
    perplexities = study["perplexities"]
    assert perplexities["dirichlet"] < min(perplexities["hmm"], perplexities["urp"])
    assert perplexities["dirichlet_all"] < min(
        perplexities[name] for name in ("hmm", "urp", "clicks", "text")
    )
