"""Query models on evidence that is made by hand, so that the right query is known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator

from gazerig.core.document import Document
from gazerig.core.page import Area, Box, Page, Word
from gazerig.fixtures import DEMO_CORPUS
from gazerig.proactive.query.evidence import word_evidence
from gazerig.proactive.query.index import Index
from gazerig.proactive.query.model import Query
from gazerig.proactive.query.papers import LeastSquares, OwnRegression, gaze_view
from gazerig.proactive.query.ranking import rerank, sample
from gazerig.proactive.query.scoring import average_precision
from gazerig.proactive.query.viewing import TERM_FEATURES, Judged, TrainingSearch, Viewing, unit
from gazerig.proactive.tasks.indexing import index_of
from gazerig.proactive.tasks.queries import query_model
from gazerig.storage.corpus import read_corpus
from gazerig.storage.timeline import layout_tables


@pytest.fixture(scope="module")
def index():
    return index_of(read_corpus(DEMO_CORPUS))


@pytest.fixture(scope="module")
def model():
    return query_model().estimator


def inferred(model, evidence, index, marks=None):
    return model.query(Viewing(evidence, index), marks or {})


def on_topic(index, topic):
    return [row for row, document in enumerate(index.documents) if document.topic == topic]


def looked_at(index, text, looks, trial="0", participant="p", words_per_page=1000):
    """`looks` are (word, ms), in order."""
    words = [
        Word(word, Box(100 * (n % 10), 50 * (n // 10), 100 * (n % 10) + 80, 50 * (n // 10) + 50), n // 10, 0)
        for n, word in enumerate(text.split())
    ]
    area = (Area("paragraph", "1", Box(0, 0, 1000, 1000)),)
    pages = [Page(tuple(words[n : n + words_per_page]), area) for n in range(0, len(words), words_per_page)]
    starts = np.cumsum([0.0, *(ms + 30 for _, ms in looks)])
    rows = [
        (participant, trial, word, start, start + ms, *words[word].box.centre_px, 0.0, None, None)
        for (word, ms), start in zip(looks, starts, strict=False)
    ]
    floats = ("start_ms", "end_ms", "x_px", "y_px", "drift_px", "pupil_max", "pupil_lag")
    schema = {"participant": pl.String, "trial": pl.String, "word_index": pl.Int32}
    fixations = pl.DataFrame(rows, schema | dict.fromkeys(floats, pl.Float64), orient="row")
    return word_evidence(*layout_tables(participant, trial, pages).values(), fixations, index)


def read(index, row, trial=None):
    text = index.documents[row].text
    return looked_at(index, text, [(word, 260) for word in range(len(text.split()))], trial or str(row))


def dropped(index, row, trial=None):
    return looked_at(index, index.documents[row].text, [(0, 170), (3, 160), (7, 170)], trial or str(row))


def test_a_repeated_terms_features_are_means_over_its_visits():
    index = Index.build([Document("1", "seals eat the seal fish"), Document("2", "fish")])
    evidence = looked_at(index, "Seals eat the seal, fish", [(0, 100), (0, 50), (2, 999), (3, 300), (0, 210)])
    terms = {
        index.spelling(row["column"]): row for row in Viewing(evidence, index).terms.iter_rows(named=True)
    }
    assert {term: row["viewed"] for term, row in terms.items()} == {
        "seals": True,
        "eat": False,
        "fish": False,
    }
    assert terms["seals"]["totalFixDur"] == pytest.approx((150 + 300 + 210) / 3)
    assert terms["seals"]["length"] == pytest.approx((5 + 4 + 5) / 3)
    assert (terms["seals"]["idf"], terms["fish"]["idf"]) == pytest.approx((np.log(2), 0))
    assert (terms["eat"]["totalFixDur"], terms["eat"]["length"]) == (0, 3)


def searches_with_random_gaze(index, count):
    random, searches = np.random.default_rng(0), []
    for row in range(0, 9 * count, 9):
        text = index.documents[row].text
        looks = [
            (int(word), random.uniform(100, 400)) for word in random.integers(len(text.split()), size=90)
        ]
        relevant = np.arange(len(index.documents)) // 9 == row // 9
        viewing = Viewing(looked_at(index, text, looks), index)
        searches.append(TrainingSearch(str(row), viewing, np.array([True]), Judged(index.vectors, relevant)))
    return searches


def test_a_regressor_that_returns_its_targets_gives_the_svm_on_the_viewed_terms(index):
    class Parrot(BaseEstimator):
        def fit(self, features, targets):
            self.targets_ = targets

        def predict(self, features):
            return self.targets_

    (search,) = searches_with_random_gaze(index, 1)
    seen = search.viewing.evidence.filter(pl.col("visits") > 0, pl.col("column") >= 0)["column"]
    expected = np.where(np.isin(np.arange(len(index.terms)), seen), search.judged.ideal, 0)
    parrot = OwnRegression(Parrot())
    parrot.averages_features = True
    assert parrot.fit([search]).weights(search.viewing) == pytest.approx(unit(expected))


def test_least_squares_recovers_a_planted_function(index):
    *others, test = searches_with_random_gaze(index, 4)
    pooled = pl.concat(search.viewing.evidence.with_columns(trial=pl.lit(search.name)) for search in others)
    training = replace(others[0], viewing=Viewing(pooled, index))

    def planted(viewing):
        terms, weights = viewing.terms.filter("viewed"), np.zeros(len(index.terms))
        weights[terms["column"]] = 0.01 * terms["totalFixDur"] - 0.3 * terms["length"] + 1
        return unit(weights)

    vars(training.judged)["ideal"] = planted(training.viewing)
    assert LeastSquares().fit([training]).weights(test.viewing) == pytest.approx(
        planted(test.viewing), abs=1e-6
    )


def test_the_gaze_view_has_a_block_for_each_viewed_term(index):
    trials = [
        looked_at(index, "Rome seal tape", looks, str(n))
        for n, looks in enumerate([[(0, 200)], [(1, 90)], []])
    ]
    view = gaze_view(Viewing(pl.concat(trials), index), np.array([0, 0, 1])).toarray()
    blocks = np.abs(view).reshape(2, -1, len(TERM_FEATURES)).sum(axis=2)
    assert set(np.flatnonzero(blocks[0])) == set(index.columns_of(["Rome", "seal"]))
    assert np.linalg.norm(view, axis=1) == pytest.approx([1, 0])


def test_halves_never_rank_a_text_that_they_viewed(index):
    evidence = pl.concat([*(read(index, row) for row in (0, 1, 20, 21)), read(index, 0, "again")])
    viewing, relevant = Viewing(evidence, index), np.array([True, True, False, False, True])
    tests = list(TrainingSearch("", viewing, relevant, Judged(viewing.vectors(), relevant)).tests())
    assert len(tests) == 2
    for seen, rest in tests:
        assert (seen.vectors() @ rest.vectors.T).max() < 0.9
        assert sorted(rest.relevant) == [False, True]


@pytest.mark.parametrize("meant, other", [("seal/mammal", "seal/emblem"), ("seal/emblem", "seal/mammal")])
def test_the_sense_that_is_read_rises_above_the_one_that_is_dropped(index, model, meant, other):
    wanted, unwanted = on_topic(index, meant), on_topic(index, other)
    evidence = pl.concat(
        [*(read(index, row) for row in wanted[:2]), *(dropped(index, row) for row in unwanted[:2])]
    )
    query, seen = inferred(model, evidence, index), wanted[:2] + unwanted[:2]
    before, after = (rerank(index, "seal", each, seen, 100) for each in (Query(0 * query.weights), query))
    assert not set(after) & set(seen)
    by_gaze_alone, by_bm25, by_both = (
        average_precision(index.similarity(query.weights)[after], np.isin(after, wanted)),
        *(average_precision(-np.arange(len(rows)), np.isin(rows, wanted)) for rows in (before, after)),
    )
    assert by_gaze_alone > 0.9
    assert by_both > by_bm25 + 0.1


def test_a_ranking_that_was_perfect_stays_so_when_every_result_is_read(index, model):
    hits = index.search("seal fur blubber pups ice fish", 20).rows
    mammals = on_topic(index, "seal/mammal")
    assert set(hits[:8]) <= set(mammals)
    query = inferred(model, pl.concat(read(index, row) for row in hits[:5]), index)
    assert set(rerank(index, "seal fur blubber pups ice fish", query, hits[:5], limit=3)) <= set(mammals)


def test_one_document_is_enough_to_find_related_ones(index, model):
    first, *others = on_topic(index, "shuttle/weaving")
    query = inferred(model, read(index, first), index)
    assert set(rerank(index, "", query, [first], limit=3)) <= set(others)
    assert {"shuttle", "weft", "warp"} <= dict(query.terms(index, 5)).keys()


def test_a_page_without_fixations_says_nothing(index, model):
    query = inferred(model, looked_at(index, index.documents[0].text, []), index)
    assert not query.weights.any()
    assert rerank(index, "seal", query).tolist() == index.search("seal").rows.tolist()
    assert len(rerank(index, "", query)) == len(rerank(index, "zzzz", query)) == 0


def test_a_text_that_was_dropped_is_not_held_against_and_moves_no_result(index, model):
    query = inferred(model, dropped(index, 0), index)
    typed = index.documents[0].topic.partition("/")[0]
    assert index.similarity(query.weights)[0] > 0
    assert (
        rerank(index, typed, query, [0], 5).tolist()
        == rerank(index, typed, Query(0 * query.weights), [0], 5).tolist()
    )


def test_a_quick_second_look_takes_nothing_back(index, model):
    query = inferred(model, pl.concat([read(index, 0), dropped(index, 0, "again")]), index)
    assert index.similarity(query.weights).argmax() in on_topic(index, index.documents[0].topic)


def test_pages_that_were_never_looked_at_do_not_count(index, model):
    first, second = (" ".join(index.documents[row].text.split()[:100]) for row in (0, 100))
    looks = [(word, 260) for word in range(100)]
    alone, followed = (
        inferred(model, looked_at(index, text, looks, words_per_page=100), index).weights
        for text in (first, f"{first} {second}")
    )
    assert alone @ followed / np.linalg.norm(alone) / np.linalg.norm(followed) > 0.99


@pytest.mark.parametrize("is_relevant, evidence_of", [(True, dropped), (False, read)])
def test_marks_of_one_class_overrule_the_gaze(index, model, is_relevant, evidence_of):
    query = inferred(
        model,
        pl.concat([evidence_of(index, 0), evidence_of(index, 1)]),
        index,
        dict.fromkeys("01", is_relevant),
    )
    assert all((index.similarity(query.weights)[2:9] > 0) == is_relevant)


def test_empty_and_duplicate_documents_rank_without_fault(model):
    texts = [
        "harbour seals eat fish",
        "",
        "the of",
        "harbour seals eat fish",
        "wax seals close letters",
        "fish stew",
    ]
    index = Index.build([Document(str(row), text) for row, text in enumerate(texts)])
    query = inferred(model, pl.concat([read(index, 0), read(index, 2)]), index, {"0": True})
    assert rerank(index, "seals", query, [0]).tolist() == [3, 4]
    assert sorted(sample(index, 10)) == [0, 3, 4, 5]
    assert not {0, 3} <= set(sample(index, 3))


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 60), st.floats(0, 5000)), max_size=20), min_size=1, max_size=3)
)
def test_any_gaze_gives_a_finite_query_that_only_reorders_the_hits(index, model, scanpaths):
    evidence = [
        looked_at(index, index.documents[40 + n].text, looks, str(n)) for n, looks in enumerate(scanpaths)
    ]
    query = inferred(model, pl.concat(evidence), index)
    assert isinstance(query, Query)
    assert np.linalg.norm(query.weights) <= 1 + 1e-9
    assert sorted(rerank(index, "Rome", query, limit=999)) == sorted(index.search("Rome", 999).rows)
