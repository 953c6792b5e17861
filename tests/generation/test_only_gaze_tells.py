"""Models that see no gaze attack simulated data sets. An AUC far below one half leaks as much as one above it."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import gazerig
from gazerig.fixtures import DEMO_CORPUS

pytestmark = pytest.mark.slow
KEY = ["participant", "trial"]
CORPUS = pl.read_ndjson(DEMO_CORPUS)


def examples(data):
    """A row for each document or title, with all that is stored of it outside truth/, and its true topic."""
    trials, words = data.table("trials"), data.table("words")
    truth = data.table("truth/documents").select(*KEY, name="area", true_topic="topic")
    text = pl.col("word").str.join(" ").alias("text")
    if trials["task"][0] == "titles":
        rows = data.table("areas").join(trials, on=KEY, suffix="_of_trial", maintain_order="left")
        rows = rows.join(words.group_by(*KEY, "area_index").agg(text), on=[*KEY, "area_index"], how="left")
        rows = rows.join(truth, on=[*KEY, "name"], how="left").with_columns(contest="trial")
    else:
        rows = trials.join(words.group_by(KEY).agg(text), on=KEY, how="left")
        rows = rows.join(truth.drop("name"), on=KEY, how="left").with_columns(contest="block")
    return rows.sort("participant", "start_us", "doc_id").with_columns(
        pl.col("label") == "1", id_prefix=pl.col("doc_id").str.head(6), length=pl.col("text").str.len_chars()
    )


def held_out(score, labels, groups):
    """The mean AUC within folds, as `cross_val_score` gives it."""
    names = np.unique(groups)
    tests = [
        np.isin(groups, names[part])
        for _, part in KFold(min(5, len(names)), shuffle=True, random_state=0).split(names)
    ]
    return np.mean([roc_auc_score(labels[test], score(~test, test)) for test in tests])


def attacks(rows):
    labels, readers = rows["label"].to_numpy(), rows["participant"].to_numpy()
    vectors = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(rows["text"])

    def by_text(train, test):
        return LogisticRegression().fit(vectors[train], labels[train]).decision_function(vectors[test])

    found = {
        "TF-IDF, random folds": held_out(by_text, labels, np.arange(len(rows))),
        "TF-IDF, folds by reader": held_out(by_text, labels, readers),
    }
    columns, excess = rows.drop("label", "participant"), labels - labels.mean()

    def by_others_labels(column, train, test):
        values = column.rank("dense").fill_null(0).to_numpy()
        return np.bincount(values, excess * train)[values[test]].round(9)

    for column in columns:
        found[f"others' labels by {column.name}"] = held_out(
            partial(by_others_labels, column), labels, readers
        )
    found["labels of the ID, random folds"] = held_out(
        partial(by_others_labels, rows["doc_id"]), labels, np.arange(len(rows))
    )
    scores = {name: pl.col(name) for name in columns.select(pl.selectors.numeric()).columns}
    cosines = (vectors @ vectors.T).toarray()
    np.fill_diagonal(cosines, 0)
    for within in (["participant"], ["participant", "contest"]):
        for name in ("true_topic", "id_prefix", "doc_id"):
            scores[f"count of {name} in {within[-1]}"] = pl.len().over(*within, name)
        group = rows.select(pl.struct(within).rank("dense")).to_numpy()
        scores[f"likeness in {within[-1]}"] = pl.Series((cosines * (group == group.T)).sum(axis=1))
    values = rows.select(**scores).cast(pl.Float64).fill_null(0)
    return found | {column.name: roc_auc_score(labels, column.round(9)) for column in values}


def null_data(folder, task, **options):
    return gazerig.simulate(folder, task=task, gain=0, fixations_only=True, **options)


def leaks(found, bound):
    return {name: round(auc, 3) for name, auc in found.items() if not abs(auc - 0.5) <= bound}


@pytest.fixture(scope="module", params=["search", "titles"])
def small(request, tmp_path_factory):
    return null_data(tmp_path_factory.mktemp("null"), request.param, readers=3, pages=20)


def test_rivals_are_shown_equally_often_and_one_of_them_is_wanted(small):
    topics = examples(small).group_by("participant", "contest", "true_topic").agg(pl.len(), pl.mean("label"))
    contests = topics.group_by("participant", "contest").agg(pl.col("len").n_unique(), pl.col("label").sort())
    assert set(contests["len"]) == {1}
    assert contests["label"].unique().to_list() in ([[0, 1]], [[0, 0, 1]])


def test_only_the_truth_names_the_corpus_ids_and_topics(small):
    rows, truth = examples(small), small.table("truth/documents")
    assert rows["topic"].null_count() == rows["condition"].null_count() == len(rows) == len(truth)
    assert rows["doc_id"].str.contains("^doc-[0-9a-f]+$").all()
    back = rows.join(truth["doc_id", "corpus_id"].unique(), on="doc_id").join(
        CORPUS, left_on="corpus_id", right_on="id", suffix="_in_corpus"
    )
    assert len(back) == len(rows)
    for row in back.iter_rows(named=True):
        assert row["true_topic"] == row["topic_in_corpus"]
        assert row["text"].split()[1] in f"{row['title_in_corpus']} {row['text_in_corpus']}"


@pytest.mark.parametrize("small", ["search"], indirect=True)
@pytest.mark.filterwarnings("ignore:Only one class")  # a planted label may be the same for all of one reader
def test_the_attacks_expose_planted_leaks(small):
    rows = examples(small)
    assert attacks(rows.with_columns(label=pl.col("true_topic") < "n"))["TF-IDF, random folds"] > 0.8
    assert attacks(rows.with_columns(label=pl.col("trial") < "3"))["others' labels by trial"] > 0.8
    is_first = pl.struct("participant", "contest", "true_topic").is_first_distinct()
    outnumbered = attacks(rows.filter(pl.col("label") | is_first))
    assert min(outnumbered["count of true_topic in contest"], outnumbered["likeness in contest"]) > 0.8


def corpus_named(name, request):
    if name == "wikipedia":
        return request.getfixturevalue("real_data") / "wikipedia-schools" / "articles.csv.gz"
    return CORPUS.drop("topic", "query") if name == "no topics" else None


@pytest.mark.parametrize("corpus", ["demo", "no topics", "wikipedia"])
@pytest.mark.parametrize(("task", "readers", "pages"), [("search", 121, 21), ("titles", 41, 11)])
def test_no_model_without_gaze_leaves_chance(tmp_path, request, corpus, task, readers, pages):
    data = null_data(tmp_path, task, corpus=corpus_named(corpus, request), readers=readers, pages=pages)
    assert leaks(attacks(examples(data)), 0.05) == {}


@pytest.mark.parametrize(
    ("task", "readers", "pages"), [("search", 10, 10), ("search", 3, 33), ("titles", 3, 7)]
)
def test_small_data_sets_scatter_around_chance(tmp_path, task, readers, pages):
    runs = [
        attacks(examples(null_data(tmp_path / str(seed), task, readers=readers, pages=pages, seed=seed)))
        for seed in range(30)
    ]
    assert leaks(pl.DataFrame(runs).mean().row(0, named=True), 0.05) == {}


def test_neither_text_nor_order_tells_reading_from_skimming(tmp_path):
    data = null_data(tmp_path, "reading,skimming", readers=41, pages=15)
    texts = data.table("words").group_by(KEY).agg(text=pl.col("word").str.join(" "))
    rows = data.table("trials").join(texts, on=KEY).sort(KEY)
    rows = rows.select(
        *KEY,
        "text",
        "doc_id",
        "title",
        "block",
        true_topic="topic",
        contest="block",
        label=pl.col("task") == "reading",
        id_prefix=pl.col("doc_id").str.head(6),
        position=pl.col("trial").cast(int),
    )
    assert leaks(attacks(rows), 0.05) == {}


def test_a_run_begun_in_an_earlier_design_opens_and_is_never_finished(tmp_path):
    null_data(tmp_path, "search", readers=1, pages=2)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["settings"]["design"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"complete": False}))
    with pytest.raises(gazerig.InputError, match="earlier design"):
        null_data(tmp_path, "search", readers=1, pages=2)
    assert gazerig.info(tmp_path)["trials"] == 2
