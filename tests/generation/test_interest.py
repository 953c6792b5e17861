"""Searching, choosing titles and switching modes. All of it is simulated, and tests the simulator alone."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gazerig
from gazerig import Block, Experiment, Question, Stimulus
from gazerig.core.scene import Scene
from gazerig.fixtures import DEMO_CORPUS
from gazerig.presenter.layout import Typesetter, paragraphs
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.reader.topics import Interest, Topics
from gazerig.storage.corpus import read_corpus

pytestmark = pytest.mark.slow
KEY = ["participant", "trial"]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    made = {}

    def simulate(task, gain=1.0, device=None, readers=16):
        if (key := (task, gain, device, readers)) not in made:
            options = {
                "readers": readers,
                "pages": 20,
                "gain": gain,
                "device": device,
                "fixations_only": device is None,
            }
            made[key] = gazerig.simulate(tmp_path_factory.mktemp(task), task=task, **options)
        return made[key]

    return simulate


def documents(data):
    words = gazerig.measures(data).words
    words = words.join(data.table("truth/documents").select(*KEY, "condition"), on=KEY, maintain_order="left")
    return words.group_by(*KEY, "label", "condition", maintain_order=True).agg(
        time=pl.col("total_ms").mean(),
        fixated=(pl.col("total_ms") > 0).mean(),
        covered=pl.col("word_index").filter(pl.col("total_ms") > 0).max().fill_null(0) / pl.len(),
        reread=pl.col("rereading_ms").mean(),
        gaze=pl.col("gaze_ms").mean().fill_null(0),
    )


def titles(data):
    return gazerig.measures(data).areas.select(*KEY, "label", "total_ms", "visits", "fixation_count")


def auc(table):
    features = table.select(
        (pl.selectors.numeric() - pl.selectors.numeric().mean().over("participant")).cast(pl.Float64)
    )
    model, groups = make_pipeline(StandardScaler(), LogisticRegression()), table["participant"].to_numpy()
    labels = (table["label"] == "1").to_numpy()
    return cross_val_score(
        model, features.to_numpy(), labels, groups=groups, cv=GroupKFold(4), scoring="roc_auc"
    ).mean()


@pytest.mark.parametrize(("task", "features"), [("search", documents), ("titles", titles)])
def test_gain_zero_is_chance_and_more_gain_is_easier(simulated, task, features):
    none, some, usual = (auc(features(simulated(task, gain, readers=64))) for gain in (0, 0.25, 1))
    assert none == pytest.approx(0.5, abs=0.06)
    assert none + 0.03 < some < usual < 0.92


def test_tracker_error_makes_titles_harder(simulated):
    assert auc(titles(simulated("titles", device="webcam"))) < auc(titles(simulated("titles"))) - 0.02


def test_the_irrelevant_are_read_fastest_and_the_relevant_are_most_often_left_early(simulated):
    """As by the people of gazeRE."""
    means = (
        documents(simulated("search"))
        .group_by("condition")
        .agg(pl.col("time").mean(), (pl.col("covered") < 0.75).mean())
        .rows_by_key("condition", unique=True)
    )
    assert min(means["near miss"][0], means["on topic"][0]) > means["off topic"][0]
    assert means["on topic"][1] > max(means["near miss"][1], means["off topic"][1])


@pytest.mark.parametrize("gain", [0, 1])
def test_judgements_are_mostly_right_whatever_the_gain(simulated, gain):
    data = simulated("search", gain)
    answers = (
        data.table("responses")
        .join(data.table("trials"), on=KEY)
        .join(data.table("truth/judgements"), on=KEY)
    )
    assert ((answers["answer"] == "Yes") == (answers["belief"] > 0)).all()
    assert 0.02 < ((answers["answer"] == "Yes") != (answers["label"] == "1")).mean() < 0.12


def test_with_tastes_a_group_shares_its_topics_and_each_topic_is_liked_by_a_third(tmp_path):
    data = gazerig.simulate(tmp_path, task="titles", readers=12, pages=8, tastes=True, fixations_only=True)
    titles = data.table("truth/documents")
    liked = titles.group_by("participant").agg(pl.col("interest").unique())
    readers = (
        liked.join(data.table("truth/readers"), on="participant").select("taste_group", "interest").rows()
    )
    shared = {True: [], False: []}
    for number, (group, topics) in enumerate(readers):
        for other_group, others in readers[:number]:
            shared[group == other_group].append(len(set(topics) & set(others)))
    assert np.mean(shared[True]) > 2 > 1 > np.mean(shared[False])
    rates = titles.group_by("topic").agg(rate=(pl.col("topic") == pl.col("interest")).mean())["rate"]
    assert rates.to_list() == pytest.approx([1 / 3] * 12)
    with pytest.raises(gazerig.InputError, match="titles"):
        gazerig.simulate(tmp_path / "search", task="search", tastes=True)


def test_readers_choose_two_different_titles(simulated):
    data = simulated("titles")
    assert data.table("responses").group_by(KEY).agg(pl.col("answer").n_unique())[
        "answer"
    ].unique().to_list() == [2]


def test_mixed_reading_switches_within_a_page(simulated):
    fixations = simulated("mixed").table("truth/fixations").drop_nulls("word_index")
    pages = fixations.group_by(KEY).agg(
        modes=pl.col("mode").n_unique(), reading=(pl.col("mode") == "reading").mean()
    )
    assert (pages["modes"] == 2).mean() > 0.85
    assert 0.5 < pages["reading"].mean() < 0.85


def test_words_beyond_where_the_reader_stopped_change_nothing():
    interest = Interest("seals", {"seal": 1.0}, usual=0.02, relevant=0.2, stem=str)

    def scanpath(ending, seed):
        (page,) = Typesetter(gazerig.Style(), (1920, 1080)).flow(
            paragraphs("seal meets an old seal " * 28 + ending)
        )
        reader = SimulatedParticipant(gazerig.Screen(), seed, "r", interests=lambda name: interest)
        reader.see(Scene("text", page, "search", continue_key="space"), 0)
        return reader.take_truth(reader.next_action_us(), final=True)["fixations"]

    left_early = 0
    for seed in range(24):
        dull, topical = (scanpath("\n" + f"{word} " * 12, seed) for word in ("sale", "seal"))
        if dull["word_index"].max() < 100:
            left_early += 1
            assert topical.equals(dull)
    assert left_early >= 6


def test_a_label_never_reaches_the_reader(tmp_path):
    def run(label):
        stimuli = [
            Stimulus(document="seal-mammal-01", label=label),
            Stimulus(document="tape-magnetic-01", label=label),
        ]
        block = Block(
            task="search",
            interest="seal/mammal",
            stimuli=stimuli,
            questions=[Question(name="r", prompt="?", scale=7)],
        )
        experiment = Experiment(steps=[block], calibration={"points": 0})
        return gazerig.present(
            experiment, tracker="sim", participant="p1", out=tmp_path / str(label), headless=True
        )

    by_topic, mislabelled = run(None), run("0")
    assert by_topic.table("trials")["label"].to_list() == ["1", "0"]
    assert by_topic.table("samples").equals(mislabelled.table("samples"))
    on_topic, off_topic = map(int, by_topic.table("responses")["answer"])
    assert on_topic > off_topic


def test_a_topic_too_small_to_be_drawn_can_still_be_asked_for():
    documents = read_corpus(DEMO_CORPUS)[:42]
    topics = Topics(documents, "en")
    small = documents[-1].topic
    assert small not in topics.members
    assert topics.rows_of(small).tolist() == list(range(36, 42))
    assert topics.interest(small).relevant > topics.interest(small).usual
