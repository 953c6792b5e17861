import io
import json
import shutil

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import gazerig
from gazerig import InputError
from gazerig.proactive.estimator import Storable
from gazerig.proactive.folds import deal, folds_of
from gazerig.proactive.linear import StandardLinear
from gazerig.proactive.mode.classifiers import MODE_MODELS
from gazerig.proactive.mode.comparison import held_out_beliefs
from gazerig.proactive.mode.features import TEXT_FEATURES
from gazerig.proactive.mode.scale import TextScale
from gazerig.proactive.mode.stage import POINT
from gazerig.proactive.tasks.reading_mode import mode_table
from gazerig.storage.manifest import Manifest
from gazerig.studies import reading_mode
from gazerig.studies.reading_mode import balanced_lengths, held_out_error, reading_mode_study


def planted(folder, zoom=1, words=True):
    """Four readers of six pages of four lines: "close" in steps of about 7 letters, "quick" of about 15."""
    random, fixations, labels = np.random.default_rng(0), [], []
    for reader, trial in np.ndindex(4, 6):
        labels.append((f"p{reader}", trial, ["close", "quick"][trial % 2]))
        for line in range(4):
            letters = np.cumsum(random.normal(7 + 8 * (trial % 2), 2.5, 20))
            fixations += [
                (f"p{reader}", trial, zoom * 10 * x, zoom * (40 * line + 20)) for x in letters[letters < 79]
            ]
    start_ms = 300 * pl.int_range(pl.len())
    pl.DataFrame(fixations, ["participant", "trial", "x_px", "y_px"], orient="row").with_columns(
        start_ms=start_ms, end_ms=start_ms + random.integers(150, 260, len(fixations))
    ).write_csv(folder / "f.csv")
    pl.DataFrame(labels, ["participant", "trial", "label"], orient="row").write_csv(folder / "l.csv")
    boxes = [
        ("word", *(zoom * edge for edge in (50 * word, 40 * line, 50 * word + 40, 40 * line + 40)))
        for line, word in np.ndindex(4, 16)
    ]
    pl.DataFrame(boxes, ["word", "left", "top", "right", "bottom"], orient="row").write_csv(folder / "w.csv")
    return gazerig.join(
        fixations=folder / "f.csv", labels=folder / "l.csv", words=folder / "w.csv" if words else None
    )


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return mode_table(planted(tmp_path_factory.mktemp("planted")))


def test_features_in_letters_worked_by_hand(tmp_path):
    rows = ["a,0,200,10,20", "a,250,450,130,20", "a,5000,5200,90,20", "a,5250,5450,110,100", "lone,0,99,5,5"]
    (tmp_path / "f.csv").write_text("\n".join(["trial,start_ms,end_ms,x_px,y_px", *rows]))
    lines = [
        f"{text},{left},{top},{left + 70},{top + 40}"
        for top in (0, 40, 80)
        for text, left in (("harbour", 0), ("keepers", 80))
    ]
    (tmp_path / "w.csv").write_text("\n".join(["word,left,top,right,bottom", *lines]))
    table = mode_table(gazerig.join(fixations=tmp_path / "f.csv", words=tmp_path / "w.csv"))
    assert table.select("trial", "label").rows() == [("a", None)]
    expected = [np.log((800 + 50 + 500 + 50) / 45), np.log(4 / 45), 6, 2 / 3, 7, 1 / 3, 1 / 3, 1 / 3]
    assert table.select(TEXT_FEATURES).row(0) == pytest.approx(expected)


def test_a_larger_font_changes_no_feature_in_letters(trials, tmp_path):
    zoomed = mode_table(planted(tmp_path, zoom=2))
    assert np.allclose(zoomed.select(TEXT_FEATURES), trials.select(TEXT_FEATURES))
    assert np.allclose(zoomed["step_x_px"], 2 * trials["step_x_px"])


@pytest.mark.parametrize("name", MODE_MODELS)
def test_each_model_works_in_a_pipeline_with_any_two_labels(trials, name):
    pipeline, folds = make_pipeline(MODE_MODELS[name]()), GroupKFold(2)
    predicted = cross_val_predict(pipeline, trials, trials["label"], groups=trials["participant"], cv=folds)
    assert (predicted == trials["label"].to_numpy()).mean() > 0.8


@pytest.mark.parametrize("name", MODE_MODELS)
def test_each_model_is_stored_as_plain_arrays_and_ignores_the_label_column(trials, name):
    fitted, file = clone(MODE_MODELS[name]()).fit(trials, trials["label"]), io.BytesIO()
    assert isinstance(fitted, Storable)
    np.savez(file, **fitted.to_arrays())
    loaded = type(fitted)(**json.loads(json.dumps(fitted.get_params())))
    loaded.load_arrays(dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False)))
    assert np.array_equal(loaded.predict_proba(trials.drop("label")), fitted.predict_proba(trials))
    assert loaded.predict(trials).tolist() == fitted.predict(trials).tolist()


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("default", "step_y_lines"),
        ("svm", "step_x_px"),
        ("buscher", "fixations"),
        ("campbell", "averages"),
        ("online", "fixations"),
    ],
)
def test_a_missing_column_is_named(trials, name, column):
    with pytest.raises(InputError, match=column):
        MODE_MODELS[name]().fit(trials.drop(column), trials["label"])


def test_without_word_boxes_the_default_falls_back_and_the_others_say_what_they_need(trials, tmp_path):
    bare = mode_table(planted(tmp_path, words=False))
    assert MODE_MODELS["default"]().fit(bare, bare["label"]).score(bare, bare["label"]) == 1
    for name in ("default", "online"):
        with pytest.raises(InputError, match=r"gazerig.join\(words="):
            MODE_MODELS[name]().fit(trials, trials["label"]).predict(bare)


def test_the_live_detector_repeats_what_was_evaluated(trials, tmp_path):
    own = planted(tmp_path).table("fixations").filter(participant="p0", trial="1")
    block = np.array(own.select(POINT.names).rows(), POINT)
    model = MODE_MODELS["online"]().fit(trials, trials["label"])
    live = model.detector(TextScale(10, 40))
    beliefs = np.concatenate([live.feed(block[row : row + 1]) for row in range(len(block))])
    assert np.allclose(beliefs, model.follow(trials.filter(participant="p0", trial="1")))
    assert beliefs[-1] > 0.9


def test_a_readers_own_labels_do_not_reach_their_predictions(trials):
    folds = (trials["participant"] == "p0").to_numpy()
    own = np.repeat(folds, trials["fixations"].list.len())
    swapped = trials.with_columns(label=trials["label"][::-1].zip_with(pl.Series(folds), trials["label"]))
    before, after = (held_out_beliefs(table, folds_of(folds)) for table in (trials, swapped))
    assert np.array_equal(before[own], after[own])
    assert not np.allclose(before[~own], after[~own])


def test_permuted_labels_give_chance(trials):
    random, folds = np.random.default_rng(0), folds_of(deal(trials["participant"], 2))
    errors = [
        held_out_error(MODE_MODELS["default"](), trials, trials["label"][random.permutation(24)], folds)
        for _ in range(12)
    ]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("kind", ["logistic", "svm"])
def test_leave_one_out_equals_explicit_refits(kind):
    labels = np.arange(16) % 2
    values = np.random.default_rng(0).normal(size=(16, 2)) + 0.7 * labels[:, None]
    wrong = [
        StandardLinear(kind).fit(np.delete(values, row, 0), np.delete(labels, row)).predict(values[[row]])
        != labels[row]
        for row in range(16)
    ]
    assert (
        0
        < held_out_error(StandardLinear(kind), values, pl.Series(labels), folds_of(np.arange(16)))
        == np.mean(wrong)
    )


def test_balancing_takes_away_what_length_says_of_the_label():
    letters = [100] * 20 + [500] * 20 + [900] * 10
    labels = ["a"] * 16 + ["b"] * 4 + ["a"] * 3 + ["b"] * 27
    kept = balanced_lengths(pl.DataFrame({"letters": letters, "label": labels}), seed=0)
    assert sorted(kept.group_by("letters", "label").len().rows()) == [
        (100, "a", 4),
        (100, "b", 4),
        (500, "a", 3),
        (500, "b", 3),
    ]


@pytest.fixture
def one_feature_set(monkeypatch):
    monkeypatch.setattr(
        reading_mode, "PUBLISHED_ERRORS", {"N,d1,d2,D": reading_mode.PUBLISHED_ERRORS["N,d1,d2,D"]}
    )


@pytest.mark.slow
def test_the_learned_detector_beats_both_published_ones_on_simulated_readers(one_feature_set):
    result = reading_mode_study()
    scores = result["scores"]
    assert result["data"] == "simulated"
    assert scores["logistic_reader_error"] < 0.25 < scores["majority_error"]
    for pages in ("pure", "switching"):
        assert scores[f"online_{pages}"] > max(scores[f"buscher_{pages}"], scores[f"campbell_{pages}"]) + 0.03


@pytest.mark.slow
def test_the_same_seed_gives_the_same_study(one_feature_set, monkeypatch):
    monkeypatch.setattr(reading_mode, "_READERS", 2)
    monkeypatch.setattr(reading_mode, "_PAGES", 1)
    assert json.loads(json.dumps(reading_mode_study(seed=4))) == reading_mode_study(seed=4)


@pytest.mark.parametrize("words", [True, False])
def test_the_study_takes_a_labs_own_data(one_feature_set, tmp_path, words):
    result = reading_mode_study(data=planted(tmp_path, words=words))
    assert (result["data"], result["scores"]["svm_error"]) == ("real", 0)
    assert ("online_pure" in result["scores"], "online_switching" in result["scores"]) == (words, False)


@pytest.mark.slow
def test_the_study_refuses_data_of_one_task(recording):
    with pytest.raises(InputError, match="at least two readers"):
        reading_mode_study(data=recording)


def test_practice_unfinished_and_other_kinds_of_trial_are_left_out(recording, tmp_path):
    folder = shutil.copytree(recording, tmp_path / "copy")
    (part,) = (folder / "trials").glob("*.parquet")
    stored = pl.read_parquet(part)

    def rows(**changes):
        stored.with_columns(pl.Series(*change) for change in changes.items()).write_parquet(part)
        Manifest.read(folder).model_copy(update={"parts": None}).write(folder)
        return mode_table(gazerig.open_data(folder))["label"].to_list()

    assert rows(task=["skimming", "search", "reading"], label=[None, None, "own"]) == [
        "skimming",
        None,
        "own",
    ]
    assert (
        rows(practice=[True, False, False], complete=[True, False, True], kind=["text", "text", "titles"])
        == []
    )


def test_samples_give_averages_of_100_ms(gaze_csv, tmp_path):
    (tmp_path / "w.csv").write_text("word,left,top,right,bottom\nlighthouse,100,380,300,420\n")
    table = mode_table(gazerig.join(gaze_csv, words=tmp_path / "w.csv", screen=gazerig.Screen()))
    assert table["averages"][0].struct["dx_letters"].to_list() == [None, 0, 0, *[6, 0, 0] * 9]
    assert table["fixations"][0].struct["dx_letters"].to_list() == [None, *[6] * 9]
