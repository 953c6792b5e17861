"""Training, applying and evaluating query models, and the two studies, on simulated searchers."""

import json
import shutil

import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import Ridge

import gazerig
from gazerig import InputError
from gazerig.fixtures import DEMO_CORPUS, QUERY_MODEL
from gazerig.proactive.tasks.indexing import index_of
from gazerig.storage.corpus import read_corpus
from gazerig.storage.manifest import Manifest
from gazerig.studies.queries.ambiguous import Ambiguities
from gazerig.studies.queries.searchers import Searchers
from gazerig.studies.queries.topic_design import TopicDesign

DOCUMENTS = pl.read_ndjson(DEMO_CORPUS)


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    """Interest shows twice as plainly as in people, so that six readers are enough."""
    folder = tmp_path_factory.mktemp("searches") / "data"
    gazerig.simulate(folder, task="search", readers=6, pages=16, device="tobii-1750", gain=2, seed=3)
    return folder


def corpus_file(folder, documents):
    documents.write_ndjson(folder / "corpus.jsonl")
    return folder / "corpus.jsonl"


def relabelled(searches, folder, label):
    shutil.copytree(searches, folder)
    for part in (folder / "trials").glob("*.parquet"):
        pl.read_parquet(part).with_columns(label=label).write_parquet(part)
    Manifest.read(folder).model_copy(update={"parts": None}).write(folder)
    return folder


@pytest.mark.parametrize("model", ["default", "linear", "kpls", "learning", Ridge()], ids=str)
@pytest.mark.slow
def test_a_saved_model_infers_as_the_trained_one_did(searches, tmp_path, model):
    data = gazerig.open_data(searches)
    trained = gazerig.train("query", data, tmp_path / "model", model=model)
    queries = gazerig.predict(tmp_path / "model", data)
    assert queries.columns == ["participant", "block", "term", "weight", "simulated"]
    assert queries["participant"].n_unique() == 6
    assert queries.equals(gazerig.predict(trained, data))


def test_labels_are_not_looked_at(cli, searches, tmp_path):
    flipped = relabelled(searches, tmp_path / "flipped", pl.col("label").replace({"0": "1", "1": "0"}))
    for data, out in ((searches, "a.csv"), (flipped, "b.csv")):
        assert cli("predict", "query", data, "--corpus", DEMO_CORPUS, "--out", tmp_path / out)[0] == 0
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("gain", [0, 1])
def test_the_inferred_terms_belong_to_the_topic_only_if_gaze_shows_it(tmp_path, gain):
    """Half of what is shown is on the topic, so a query without gaze finds it in half of the searches at best."""
    index = index_of(read_corpus(DEMO_CORPUS))
    data = gazerig.simulate(tmp_path, task="search", readers=30, pages=16, gain=gain, fixations_only=True)
    queries = gazerig.predict("query", data, corpus=DEMO_CORPUS)
    meant = data.table("trials").join(data.table("truth/documents"), on=["participant", "trial"])
    found = [
        index.documents[index.search(" ".join(terms["term"][:10]), 1).rows[0]].topic
        == meant.filter(participant=participant, block=block)["interest"][0]
        for (participant, block), terms in queries.group_by("participant", "block")
    ]
    assert (binomtest(sum(found), len(found), alternative="greater").pvalue < 0.01) == bool(gain)


def test_evaluating_beats_chance_unless_the_labels_are_shuffled(cli, searches, tmp_path):
    shuffled = relabelled(searches, tmp_path / "shuffled", pl.col("label").shuffle(seed=1))
    leads = []
    for data in (searches, shuffled):
        result = json.loads(cli("evaluate", "query", data, "--folds", 3, "--json")[1])
        ours, _, chance = (row["mean_average_precision"] for row in result["results"])
        leads.append(ours - chance)
    assert (result["data"], result["by"]) == ("simulated", "participant+document")
    assert leads[0] > 0.12 > leads[1]


@pytest.mark.parametrize(
    "label, cause",
    [("1", "only relevant documents"), ("0", "only irrelevant"), ("maybe", "'maybe' means relevant")],
)
def test_labels_that_cannot_teach_are_named(searches, tmp_path, label, cause):
    with pytest.raises(InputError, match=cause):
        gazerig.train("query", relabelled(searches, tmp_path / "data", pl.lit(label)))


def test_without_labels_the_readers_answers_are_used(searches, tmp_path):
    answers = gazerig.open_data(searches).table("responses")["answer"]
    trained = gazerig.train("query", relabelled(searches, tmp_path / "data", pl.lit(None, pl.String)))
    assert trained.header.label_rates["1"] == pytest.approx((answers == "Yes").mean())


def test_options_of_other_tasks_are_refused(cli, searches, tmp_path):
    assert (
        "--order-features" in cli("train", "query", searches, "--order-features", "--out", tmp_path / "m")[2]
    )
    assert (
        "task query"
        in cli("train", "relevance", searches, "--corpus", DEMO_CORPUS, "--out", tmp_path / "m")[2]
    )


def test_no_text_that_is_ranked_was_shown_even_where_the_corpus_has_copies(tmp_path):
    copies = DOCUMENTS.with_columns(pl.col("id") + " again")
    searchers = Searchers(corpus_file(tmp_path, pl.concat([DOCUMENTS, copies])), None, None, 1, 0)
    design = TopicDesign.draw(searchers, 0)
    shown = {
        document.text[:200]
        for own in design.searches
        for simulated_search in own
        for document in simulated_search.documents
    }
    assert len(design.test) == 25
    assert not shown & {document.text[:200] for own in design.test.values() for document in own}
    assert [len(own) for own in design.searches] == [10] * 10
    assert sorted(design.rivals.values()) == sorted(design.training)
    for search in (search for own in design.searches for search in own):
        rivals = sorted([search.topic, design.rivals[search.topic]] * (len(search.documents) // 2))
        assert sorted(document.topic for document in search.documents) == rivals
    ambiguities = Ambiguities(searchers, 0)
    for task in ambiguities.tasks():
        assert len({ambiguities.index.documents[row].text for row in task.hits.rows}) == len(task.hits.rows)


def test_without_queries_a_task_is_a_term_whose_hits_span_topics(tmp_path):
    ambiguities = Ambiguities(Searchers(corpus_file(tmp_path, DOCUMENTS.drop("query")), None, None, 1, 0), 0)
    tasks = ambiguities.tasks()
    assert len(tasks) > 20
    for task in tasks:
        topics = [ambiguities.index.documents[row].topic for row in ambiguities.index.search(task.typed).rows]
        assert task.topic in topics[:5] and task.topic in topics[5:] and len(set(topics)) > 1


@pytest.mark.parametrize("study", ["implicit-query", "rerank"])
def test_a_corpus_too_small_for_a_study_is_refused(cli, tmp_path, study):
    small = DOCUMENTS.group_by("topic", maintain_order=True).head(3)[[0, 1, 2, 30, 31, 32]]
    code, _, message = cli("reproduce", study, "--corpus", corpus_file(tmp_path, small))
    assert code == 2
    assert "This study needs" in message


@pytest.mark.slow
def test_implicit_queries_gain_from_gaze_and_not_from_the_null(cli):
    live, null = (
        json.loads(cli("reproduce", "implicit-query", "--gain", gain, "--json")[1]) for gain in (1, 0)
    )
    assert live["data"] == "simulated"
    assert live["rival_auc"]["shown"] == pytest.approx(0.5, abs=0.05)
    assert (
        live["lead"]["gap"]
        == live["scores"]["default"] - live["scores"]["shown"]
        > 0.15
        > null["lead"]["gap"]
    )
    live, null = live["scores"], null["scores"]
    assert live["random"] < live["text"] < live["kpls"] < live["default"] < live["ideal"]
    assert live["default"] - live["text"] > 0.2
    assert live["default"] - null["default"] > (live["default"] - live["text"]) / 2
    for model, without_gaze in {
        "linear": "text",
        "kpls": "text",
        "default": "shown",
        "svm2k": "explicit",
    }.items():
        assert null[model] < null[without_gaze] + 0.05


@pytest.mark.slow
def test_the_strict_study_runs_on_a_corpus_without_topics(tmp_path):
    corpus = corpus_file(tmp_path, DOCUMENTS.select("text").head(54))
    scores = gazerig.reproduce("implicit-query", corpus=corpus, strict=True)["scores"]
    assert scores["random"] + 0.2 < scores["default"]


@pytest.mark.slow
def test_reranking_beats_pseudo_feedback_only_with_gaze():
    live, null = (gazerig.reproduce("rerank", gain=gain, pool=pool) for gain, pool in ((1, 5), (0, 10)))
    assert live["scores"]["default"] > max(live["scores"]["prf"], live["scores"]["bm25"]) + 0.05
    assert live["scores_where_bm25_was_good"]["default"] > live["scores_where_bm25_was_good"]["bm25"] - 0.1
    assert null["scores"]["default"] < null["scores"]["prf"] + 0.05
    assert null["scores"]["gaze"] < null["scores"]["text"] + 0.05


def test_the_model_that_ships_is_named_query_wherever_a_model_is(cli, searches, tmp_path):
    by_name, by_file = (
        gazerig.evaluate("query", searches, models=[model], folds=2) for model in ("query", QUERY_MODEL)
    )
    assert by_name["scores"] == by_file["scores"]
    assert by_name["results"][0]["trained_on"] == "real"
    gazerig.simulate(tmp_path / "one", readers=1, pages=1)
    assert gazerig.score(tmp_path / "one", ["query"])["value"].drop_nulls().is_between(0, 1).all()
    code, _, message = cli("predict", "query", searches, "--level", "word", "--out", tmp_path / "a.csv")
    assert (code, "area, trial" in message) == (2, True)
