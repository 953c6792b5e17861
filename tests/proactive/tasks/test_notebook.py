"""Making a labelled data set and training on it, as in a notebook."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import gazerig
from gazerig import InputError
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.document import Document
from gazerig.fixtures import DEMO_CORPUS
from gazerig.simulator.reader.topics import Topics
from gazerig.storage.corpus import read_corpus

pytestmark = pytest.mark.slow
MODES = ["reading", "skimming"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Short texts without topics."""
    path = tmp_path_factory.mktemp("corpus") / "corpus.csv"
    texts = [" ".join(document.text.split()[:30]) for document in read_corpus(DEMO_CORPUS)[:16]]
    pl.DataFrame({"text": texts}).write_csv(path)
    return path


@pytest.fixture(scope="module")
def simulate(corpus):
    def run(out, **options):
        return gazerig.simulate(
            out, corpus=corpus, **{"readers": 3, "pages": 2, "fixations_only": True} | options
        )

    return run


@pytest.fixture(scope="module")
def twins(simulate, tmp_path_factory):
    """A folder for each mode, with one seed."""
    folder = tmp_path_factory.mktemp("twins")
    for task in MODES:
        simulate(folder / task, task=task)
    return folder


@pytest.fixture(scope="module")
def searches(simulate, tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("searches"), task="search", pages=4)


def test_twins_are_held_out_together_even_after_an_export(twins, tmp_path):
    exported = gazerig.export(twins, tmp_path / "csv")
    for data in (twins, [twins / task for task in MODES], exported):
        _, y, groups, _ = gazerig.training_set("reading-mode", data)
        assert [sorted(set(y[groups == group])) for group in set(groups)] == [MODES] * 3
    assert "3 folds by participant" in repr(
        gazerig.evaluate("reading-mode", twins, models=GaussianNB, folds=6)
    )
    assert gazerig.classify_reading_mode(twins).summary()["readers"] == 3


def test_readers_of_another_seed_are_other_people(twins, simulate, tmp_path):
    assert gazerig.open_data([twins / "reading", simulate(tmp_path, seed=1, readers=1)]).twins() == {}


def test_one_id_in_two_folders_is_one_person_unless_everyone_has_it(gaze_csv, tmp_path):
    rows = pl.read_csv(gaze_csv)
    for shift, (visit, name) in enumerate([("a", "p1"), ("b", "p1"), ("c", "p2")]):
        rows.with_columns(pl.col("x_px") + shift, participant=pl.lit(name)).write_csv(
            tmp_path / f"{visit}.csv"
        )
    files = [tmp_path / f"{visit}.csv" for visit in "abc"]
    assert gazerig.open_data(files).twins() == {"a.csv/p1": "a.csv/p1", "b.csv/p1": "a.csv/p1"}
    assert gazerig.open_data(files[:2]).twins() == {}


def test_listed_files_without_ids_stay_apart(gaze_csv, tmp_path):
    data = gazerig.open_data([gaze_csv, shutil.copy(gaze_csv, tmp_path / "other.csv")])
    assert data.table("samples")["participant"].unique_counts().to_list() == [750, 750]


@pytest.mark.parametrize(
    "tasks", [["--task", "reading,skimming"], ["--task", "reading", "--task", "skimming"]]
)
def test_one_run_gives_every_reader_each_task(tasks, cli, corpus, tmp_path):
    sizes = ("--readers", 2, "--pages", 1, "--fixations-only")
    assert "4 simulated trials" in cli("simulate", *tasks, *sizes, "--corpus", corpus, "--out", tmp_path)[1]
    assert gazerig.open_data(tmp_path).table("trials").select("participant", "task").sort("*").rows() == [
        (reader, task) for reader in ("sim001", "sim002") for task in sorted(MODES)
    ]


@pytest.mark.parametrize("copy", [gazerig.export, gazerig.import_data])
def test_a_copy_beside_its_sources_counts_once_and_nothing_is_lost(copy, twins, tmp_path):
    study = shutil.copytree(twins, tmp_path / "study")
    count = len(gazerig.open_data(study).table("fixations"))
    copy(study, out=study / "copy")
    for _ in range(2):
        data = gazerig.open_data(study)
        assert (len(data.table("trials")), len(data.table("fixations"))) == (12, count)
        assert "counts once" in " ".join(data.notes)
        shutil.rmtree(study / "reading", ignore_errors=True)  # now only the copy has these


def test_samples_count_once_but_other_gaze_at_the_same_times_is_no_copy(recording, gaze_csv, tmp_path):
    shutil.copytree(recording, tmp_path / "study" / "p01")
    gazerig.export(tmp_path / "study", tmp_path / "study" / "csv")
    assert gazerig.open_data(tmp_path / "study").table("trials")["participant"].to_list() == ["p01"] * 3

    for shift in (0, 1):
        pl.read_csv(gaze_csv).with_columns(pl.col("x_px") + shift).write_csv(gaze_csv)
        gazerig.import_data(gaze_csv, out=tmp_path / "imports" / str(shift), participant="p01")
    assert len(gazerig.open_data(tmp_path / "imports").table("trials")) == 2


def test_modes_win_over_relevance_labels_and_other_labels_are_named(twins, searches, tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("trial,label\n0,0\n1,1\n")
    labelled = gazerig.join(twins, labels=tmp_path / "labels.csv")
    assert list(gazerig.train("reading-mode", labelled).header.label_rates) == MODES
    assert "not reading from skimming" not in caplog.text
    assert list(gazerig.train("reading-mode", searches).header.label_rates) == ["0", "1"]
    assert "labels 0, 1, so the model learns to tell those apart" in caplog.text


def test_clustering_is_said_and_is_in_the_card(simulate, twins, tmp_path, caplog):
    simulate(tmp_path, task="search", readers=1)
    assert "3 clusters" in caplog.text
    assert "| Topics | 3 clusters" in (tmp_path / "README.md").read_text()
    assert "Topics" not in (twins / "reading" / "README.md").read_text()


def test_a_training_set_is_finite_and_only_of_gaze(searches):
    X, y, groups, names = gazerig.training_set("relevance", searches)
    table = gazerig.relevance_table(searches)
    assert np.isfinite(X).all()
    assert not [name for name in names if name.startswith(("order_", "layout_"))]
    assert X[:, names.index("time_per_word")].tolist() == table["time_per_word"].to_list()
    assert (y == 1).tolist() == (table["label"] == "1").to_list()
    assert groups.tolist() == table["participant"].to_list()


@pytest.mark.parametrize(
    "models, names",
    [
        ("logistic", ["logistic"]),
        (make_pipeline(GaussianNB()), ["Pipeline"]),
        ([LogisticRegression], ["LogisticRegression"]),
        (
            [RandomForestClassifier(1), RandomForestClassifier(2)],
            [f"RandomForestClassifier {n}" for n in "12"],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_models_come_singly_or_listed_and_have_their_own_names(models, names, twins):
    result = gazerig.evaluate("reading-mode", twins, models=models, folds=2)
    assert [row["model"] for row in result["results"]][:-2] == names


def test_results_are_dicts_that_print_as_the_command_does(twins, cli):
    result = gazerig.evaluate("reading-mode", twins, folds=2)
    assert json.loads(json.dumps(result)) == result
    assert f"{result!r}\n" == cli("evaluate", "reading-mode", twins, "--folds", 2)[1]
    assert repr(result).startswith("reading-mode, simulated data: 12 examples")


def test_a_model_predicts_when_trained_and_when_loaded(twins, tmp_path):
    model = gazerig.train("reading-mode", twins, tmp_path / "model")
    expected = gazerig.predict(model, twins)
    assert model.predict(twins).equals(expected)
    assert gazerig.load_model(tmp_path / "model").predict(twins).equals(expected)


def test_a_table_of_features_is_refused_with_advice(twins):
    table = gazerig.relevance_table(twins)
    with pytest.raises(InputError, match="training_set"):
        gazerig.evaluate("relevance", table)


def test_a_searchers_topic_may_be_in_another_letter_case():
    documents = [
        Document(str(row), text, topic=topic)
        for row, (text, topic) in enumerate([("Orbits.", "space"), ("Tides.", "sea")] * 3)
    ]
    simulation = SimulatedBackend(gazerig.Address.parse("sim"))
    simulation.topics = Topics(documents, "en")
    assert simulation.take_interest("Space", "", 0, "p01") == "space"


def test_a_data_set_shows_its_size_and_tables(searches):
    assert "simulated; participants: 3; trials: 12" in repr(searches)
    assert {"fixations", "truth/readers"} <= set(searches.table_names)
    assert "samples" not in searches.table_names
