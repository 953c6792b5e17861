"""What `evaluate` and `training_set` keep apart, on fixation tables in which the answer is planted."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import gazerig
from gazerig import Block, Experiment, InputError, Stimulus
from gazerig.proactive.tasks.queries import LabelledSearches
from gazerig.storage.dataset import DataSet

BY_HEART = make_pipeline(StandardScaler(), KNeighborsClassifier(1))


def study(folder, readers=2, texts=200, effect_ms=0, words=True):
    """Each text has a random label, and a scanpath that all its readers share. No two trials have the same ID."""
    random, tables = np.random.default_rng(0), {"fixations": [], "words": [], "labels": []}
    labels = random.permutation(texts) % 2
    for text, label in enumerate(labels):
        spelt = ["".join(random.choice(list("bdao"), 3)) for _ in range(12)]
        path, durations_ms = random.integers(12, size=14), random.integers(150, 300, 14) + effect_ms * label
        for reader in range(readers):
            key = {"participant": f"p{reader}", "trial": f"t{reader}-{text}"}
            tables["labels"].append(key | {"label": label})
            tables["words"] += [
                key | {"word": word, "left": 100 * k, "right": 100 * k + 90, "top": 100, "bottom": 150}
                for k, word in enumerate(spelt)
            ]
            tables["fixations"] += [
                key | {"x": 100 * k + 40, "y": 125, "duration_ms": ms + random.integers(3)}
                for k, ms in zip(path, durations_ms, strict=True)
            ]
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")
    return gazerig.join(**{name: folder / f"{name}.csv" for name in tables if words or name != "words"})


@pytest.fixture(scope="module")
def null(tmp_path_factory):
    return study(tmp_path_factory.mktemp("null"))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    return gazerig.simulate(folder, task="search", readers=2, pages=6, fixations_only=True)


def auc(task, data, **options):
    return gazerig.evaluate(task, data, models=BY_HEART, folds=2, **options)["scores"]["auc"]


@pytest.mark.parametrize("task", ["relevance", "reading-mode"])
def test_labels_tied_to_texts_score_at_chance_unless_only_readers_are_held_out(task, null):
    assert auc(task, null, by="participant") > 0.95
    assert auc(task, null) == pytest.approx(0.5, abs=0.12)


def test_a_true_effect_is_still_found(tmp_path):
    result = gazerig.evaluate("reading-mode", study(tmp_path, texts=10, effect_ms=150), folds=2)
    assert result["scores"]["auc"] > 0.95
    assert "2 folds by participant and document" in repr(result)


def test_one_reader_who_read_each_text_twice_is_split_by_text(tmp_path):
    study(tmp_path)
    for path in tmp_path.glob("*.csv"):
        pl.read_csv(path).with_columns(participant=pl.lit("p")).write_csv(path)
    data = gazerig.join(**{path.stem: path for path in tmp_path.glob("*.csv")})
    result = gazerig.evaluate("reading-mode", data, models=BY_HEART)
    assert result["by"] == "document"
    assert (
        result["scores"]["auc"]
        < 0.62
        < 0.8
        < gazerig.evaluate("reading-mode", data, models=BY_HEART, by="page")["scores"]["auc"]
    )


def test_with_one_text_only_readers_are_held_out(tmp_path):
    study(tmp_path, readers=6, texts=1)
    labels = pl.read_csv(tmp_path / "labels.csv").with_columns(label=pl.int_range(6) % 2)
    labels.write_csv(tmp_path / "labels.csv")
    data = gazerig.join(**{path.stem: path for path in tmp_path.glob("*.csv")})
    assert "folds by participant\n" in (printed := repr(gazerig.evaluate("reading-mode", data)))
    assert "only one text" in printed


@pytest.mark.parametrize("texts", [12, 40])
def test_a_query_model_never_trains_on_a_text_that_it_is_tested_on(tmp_path, monkeypatch, texts):
    seen, searches = [], LabelledSearches.searches
    monkeypatch.setattr(
        LabelledSearches,
        "searches",
        lambda self, rows: seen.append(set(rows["text"])) or searches(self, rows),
    )
    gazerig.evaluate("query", study(tmp_path, texts=texts), models="linear")
    tested, trained = seen[1::2], seen[2::2]
    assert len(set().union(*tested)) == texts
    assert not any(test & train for test, train in zip(tested, trained, strict=True))


def test_a_training_sets_folds_hold_out_texts(null):
    examples = gazerig.training_set("reading-mode", null)
    predicted = cross_val_predict(BY_HEART, examples.X, examples.y, cv=examples.folds(2))
    assert (predicted == examples.y).mean() == pytest.approx(0.5, abs=0.12)
    assert len(set(examples.texts)) == 200


@pytest.mark.parametrize("task", ["relevance", "reading-mode"])
def test_the_columns_are_fixed_and_no_row_depends_on_another_reader(task, null, simulated, tmp_path):
    alone, both = (gazerig.training_set(task, data) for data in (simulated, [simulated, null]))
    bare = null if task == "relevance" else study(tmp_path, texts=2, words=False)
    assert alone.feature_names == both.feature_names == gazerig.training_set(task, bare).feature_names
    assert np.isfinite(both.X).all()
    np.testing.assert_allclose(both.X[both.simulated], alone.X, atol=1e-9)


def test_a_training_set_has_every_feature_of_the_table_and_its_gaps_on_request(simulated):
    X, _, _, names = gazerig.training_set(
        "relevance", simulated, missing=np.nan, order_features=True, layout_features=True
    )
    table = gazerig.relevance_table(simulated, features="visits+areas").select(pl.col(pl.Float64))
    assert names == table.columns
    np.testing.assert_array_equal(X, table.to_numpy())
    assert np.isnan(X).any()


@pytest.mark.parametrize("task", ["reading-mode", "query"])
def test_mixed_data_is_scored_apart_and_each_prediction_says_which_it_is(task, simulated, tmp_path):
    data = gazerig.open_data([simulated, study(tmp_path, texts=12)])
    result = gazerig.evaluate(task, data, folds=2)
    assert result["data"] == "mixed"
    counts = {"real": 24, "simulated": 12} if task == "reading-mode" else {"real": 2, "simulated": 2}
    for (kind, count), table in zip(counts.items(), result["tables"], strict=False):
        assert table["title"].startswith(f"{task}, {kind} data: {count} ")
    metric = next(iter(result["scores"]))
    parts = [result["parts"][kind][0][metric] for kind in counts]
    assert np.average(parts, weights=list(counts.values())) == pytest.approx(result["scores"][metric])
    predicted = gazerig.train(task, data).predict(data)
    assert predicted["simulated"].equals(predicted["participant"].str.contains("sim"))


def test_live_scores_of_mixed_data_are_summed_up_apart(cli, tmp_path):
    real = gazerig.import_data(study(tmp_path, texts=2), out=tmp_path / "study" / "real")
    gazerig.simulate(tmp_path / "study" / "sim", readers=1, pages=1, fixations_only=True)
    scores = gazerig.score(tmp_path / "study", ["buscher"])
    alone = gazerig.score_summary(gazerig.score(real, ["buscher"]))
    assert gazerig.score_summary(scores).filter(simulated=False).drop("simulated").equals(alone)
    printed = cli("score", tmp_path / "study", "--model", "buscher")[1]
    assert "(real data)" in printed and "(simulated data)" in printed
    assert "query model" in cli("score", tmp_path / "study", "--model", "buscher", "--corpus", tmp_path)[2]


@pytest.mark.slow
def test_live_titles_are_not_scaled_against_the_texts_read_before(tmp_path):
    titles = Stimulus(
        titles=["Seals of the far north", "Wax and ink on paper", "Rome at night in May"], choose=1
    )
    steps = [
        Block(stimuli=[Stimulus(text="The grey seal dived under the ice. " * 3)]),
        Block(stimuli=[titles] * 3),
    ]
    experiment = Experiment(steps=steps, calibration={"points": 0})
    data = gazerig.present(
        experiment, tracker="sim?device=tobii-1750", participant="p1", out=tmp_path, headless=True
    )
    model, source, text = (
        gazerig.train("relevance", data, model="logistic"),
        data.sources[0],
        data.table("trials")["trial"][0],
    )
    lists = replace(
        source,
        read_parts=lambda name: (
            part.filter(pl.col("trial") != text if "trial" in part else True)
            for part in source.read_parts(name)
        ),
    )
    after_text, alone = (
        gazerig.score(each, [model], timeout_ms=60_000).drop_nulls("value")
        for each in (data, DataSet([lists]))
    )
    assert len(alone) > 0
    assert after_text["value"].to_list() == pytest.approx(alone["value"].to_list())


def test_the_seed_reaches_a_users_own_estimator(null):
    def predicted(seed):
        model = gazerig.train(
            "reading-mode", null, model=DecisionTreeClassifier(max_depth=2, splitter="random"), seed=seed
        )
        return model.predict(null)["p_1"].to_list()

    assert predicted(1) == predicted(1) != predicted(2)


@pytest.mark.parametrize(
    "function, task, options, flag",
    [
        (gazerig.evaluate, "reading-mode", {"order_features": True}, "`order_features"),
        (gazerig.train, "reading-mode", {"order_features": True}, "`order_features"),
        (gazerig.training_set, "reading-mode", {"layout_features": True}, "`layout_features"),
        (gazerig.train, "relevance", {"model": "urp", "features": "areas"}, "`features`"),
        (gazerig.train, "relevance", {"detector": "ivt"}, "`detector`"),
        (gazerig.evaluate, "query", {"by": "page"}, "`by`"),
        (
            lambda name, data, **options: gazerig.reproduce(name, data=data, **options),
            "title-relevance",
            {"gain": 0},
            "`gain`",
        ),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(function, task, options, flag, null):
    with pytest.raises(InputError, match=flag):
        function(task, null, **options)


@pytest.mark.parametrize("option", [("--detector", "ivt"), ("--time-unit", "s"), ("--distance-mm", 600)])
def test_the_pascal_table_takes_no_options_for_samples(cli, option):
    code, _, message = cli("evaluate", "relevance", "openml:1044", *option)
    assert code == 2
    assert "has no samples" in message
