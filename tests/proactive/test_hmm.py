import json
import math
from itertools import islice, pairwise, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from gazerig.core.errors import InputError
from gazerig.proactive.estimator import Storable
from gazerig.proactive.hmm import TitleHMM
from gazerig.proactive.hmm.plan import plan_sums
from gazerig.proactive.hmm.scanpaths import STAYS, Alphabet, Move, Segments, read_scanpaths
from gazerig.proactive.hmm.titles import LabelSums
from gazerig.proactive.hmm.training import Labelled, baum_welch, extended_baum_welch, random_chains
from gazerig.proactive.hmm.words import expected_counts, log_likelihoods

WORDS = 6


def table(pages, titles):
    """Each page is a list of visits in time order: (title, word, fixations, ms)."""
    rows = []
    for page, visits in enumerate(pages):
        for title in range(titles):
            own = [(order, *rest) for order, (seen, *rest) in enumerate(visits) if seen == title]
            rows.append([f"page {page}", WORDS, *([visit[field] for visit in own] for field in range(4))])
    lists = dict.fromkeys(["visit_order", "visit_word", "visit_fixations"], pl.List(pl.Int64))
    schema = {"page": pl.String, "word_count": pl.Int64} | lists | {"visit_ms": pl.List(pl.Float64)}
    return pl.DataFrame(rows, schema=schema, orient="row")


def visits_along(path, rng):
    return [
        (title, int(rng.integers(WORDS)), int(rng.integers(1, 3)), rng.lognormal(5.3, 0.5)) for title in path
    ]


def study(pages, seed=0):
    """Four titles, of which two are relevant and are read for longer; some are revisited and some never seen."""
    rng = np.random.default_rng(seed)
    labels = np.array([rng.permutation([0, 0, 1, 1]) for _ in range(pages)])
    scanpaths = [
        [
            (
                title,
                int(rng.integers(WORDS)),
                int(rng.integers(1, 3)),
                rng.lognormal(5 + 0.5 * page[title], 0.4),
            )
            for title in rng.integers(4, size=7).tolist()
            for _ in range(rng.geometric(0.6 - 0.2 * page[title]))
        ]
        for page in labels
    ]
    return table(scanpaths, 4), labels.ravel()


@pytest.fixture(scope="module")
def data():
    return study(60)


def random_model(classes, states, rng, **settings):
    model = TitleHMM(states=states, **settings)
    sizes = {
        "entry": (states,),
        "transition": (states, states + 1),
        "fixations": (states, 2),
        "stay": (states, 3),
        "departure": (states, 3 if model.sees_order else 2),
    }
    sizes |= {"place": (states, 3), "returned": (states, 2 if model.sees_order else 1)}
    sizes |= {"start": (), "succession": (classes,), "unvisited": ()}
    arrays = {name: softmax(rng.normal(size=(classes, *size)), axis=-1) for name, size in sizes.items()}
    arrays |= {
        "mean": rng.normal(5.3, 0.3, (classes, states)),
        "variance": rng.uniform(0.1, 0.4, (classes, states)),
    }
    model.load_arrays(arrays | {"classes": np.arange(classes)})
    return model


def observed_segments(visits, sees_order):
    """(title, observations) of each segment, worked out afresh from the definitions."""
    path, segments = [visit[0] for visit in visits], []
    for t, (title, word, fixations, ms) in enumerate(visits):
        if path[t + 1 : t + 2] == [title]:
            step = visits[t + 1][1] - word
            move = Move.SKIP if step > 1 else Move.NEXT_WORD if step == 1 else Move.BACK
        elif not sees_order:
            move = Move.AWAY_FOR_NOW if title in path[t + 1 :] else Move.AWAY_FOR_GOOD
        elif t + 1 == len(path):
            move = Move.END_OF_PAGE
        else:
            move = Move.TO_READ_TITLE if path[t + 1] in path[:t] else Move.TO_NEW_TITLE
        if t == 0 or path[t - 1] != title:
            returned = sees_order and title in path[:t]
            segments.append((title, []))
        discrete = {
            "fixations": fixations > 1,
            **({"stay": move} if move < STAYS else {"departure": move - STAYS}),
            "place": [0, 1, 1, 1, 2, 2][word],
            "returned": returned,
        }
        segments[-1][1].append((discrete, math.log(ms)))
    return segments


def over_all_paths(arrays, label, observations):
    own = {name: array[label] for name, array in arrays.items()}
    densities = [
        norm.pdf(log_ms, own["mean"], np.sqrt(own["variance"]))
        * math.prod(own[name][:, int(value)] for name, value in discrete.items())
        for discrete, log_ms in observations
    ]
    return sum(
        own["entry"][path[0]]
        * math.prod(own["transition"][move] for move in pairwise((*path, -1)))
        * math.prod(density[state] for density, state in zip(densities, path, strict=True))
        for path in product(range(len(own["entry"])), repeat=len(observations))
    )


def over_all_labels(model, segments, titles):
    arrays, classes = model.to_arrays(), range(len(model.classes_))
    likelihood = [[over_all_paths(arrays, label, seen) for label in classes] for _, seen in segments]
    path, chances = [title for title, _ in segments], np.zeros((titles, len(classes)))
    for labels in product(classes, repeat=titles):
        if model.relevant_count not in (None, np.count_nonzero(labels)):
            continue
        chance = math.prod(own[labels[title]] for own, title in zip(likelihood, path, strict=True))
        chance *= math.prod(
            arrays["unvisited"][labels[title]] for title in range(titles) if title not in path
        )
        chance *= math.prod(
            arrays["start"][labels[title]] for title in (path[:1] if model.sees_order else set(path))
        )
        if model.sees_order:
            chance *= math.prod(
                arrays["succession"][labels[one], labels[other]] for one, other in pairwise(path)
            )
        chances[range(titles), labels] += chance
    return chances / chances.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("sees_order", [True, False])
@given(
    paths=st.lists(st.lists(st.integers(0, 3), max_size=7), min_size=1, max_size=2),
    classes=st.integers(2, 3),
    count=st.none() | st.integers(1, 4),
    seed=st.integers(0, 1000),
)
def test_posteriors_match_enumeration_of_labels_and_paths(sees_order, paths, classes, count, seed):
    rng = np.random.default_rng(seed)
    model = random_model(classes, 2, rng, sees_order=sees_order, relevant_count=count)
    pages = [visits_along(path, rng) for path in paths]
    expected = np.vstack([over_all_labels(model, observed_segments(page, sees_order), 4) for page in pages])
    shuffle = rng.permutation(len(expected))
    np.testing.assert_allclose(
        model.predict_proba(table(pages, 4)[shuffle]), expected[shuffle], atol=1e-10, rtol=0
    )


@pytest.mark.parametrize("count", [None, 3])
def test_a_tangled_page_is_still_exact(count):
    rng = np.random.default_rng(1)
    model, page = (
        random_model(3, 3, rng, relevant_count=count),
        visits_along(rng.integers(7, size=30).tolist(), rng),
    )
    expected = over_all_labels(model, observed_segments(page, True), 7)
    np.testing.assert_allclose(model.predict_proba(table([page], 7)), expected, atol=1e-10, rtol=0)


def test_past_the_limit_a_title_gets_the_mean_of_its_segments_on_a_flat_chain():
    rng, path = np.random.default_rng(2), [0, 1, 2, 0, 1]
    model, page = random_model(2, 2, rng, exact_limit=2), visits_along(path, rng)
    flat = over_all_labels(model, list(enumerate(seen for _, seen in observed_segments(page, True))), 5)
    expected = [flat[np.equal(path, title)].mean(axis=0) for title in range(3)]
    np.testing.assert_allclose(model.predict_proba(table([page], 3)), expected, atol=1e-10, rtol=0)


def test_a_page_of_200_tangled_titles_is_answered():
    rng = np.random.default_rng(3)
    page = visits_along(rng.integers(200, size=1000).tolist(), rng)
    np.testing.assert_allclose(random_model(3, 3, rng).predict_proba(table([page], 200)).sum(axis=1), 1)


def test_a_long_segment_with_an_outlier_does_not_underflow():
    rng, visits = np.random.default_rng(4), 20_000
    segments = Segments(np.array([0, visits]), np.zeros(visits, np.int64), rng.normal(5, 0.4, visits))
    chains = random_chains(segments, Alphabet(1, 4, 1, 1), 1, 3, rng)
    segments.log_ms[100] = 60
    chains.rows.stay[:] = [1, 0, 0]
    chains.rows.transition[:] = [
        0.3,
        0.3,
        0.3,
        0.1,
    ]  # so that states are independent, and the answer is a product
    density = norm.logpdf(segments.log_ms[:, None], chains.mean, np.sqrt(chains.variance))
    expected = logsumexp(density, b=1 / 3, axis=1).sum() + (visits - 1) * math.log(0.9) + math.log(0.1)
    assert log_likelihoods(chains, segments).item() == pytest.approx(expected, rel=1e-12)
    counts, _ = expected_counts(chains, segments, np.ones((1, 1)))
    np.testing.assert_allclose(counts.visits[0], softmax(density, axis=1).sum(axis=0), rtol=1e-9)


def test_one_state_with_equal_rows_is_naive_bayes_with_geometric_lengths():
    rng, lengths = np.random.default_rng(5), [3, 1, 5]
    model = random_model(2, 1, rng)
    arrays = model.to_arrays()
    model.load_arrays(arrays | {"succession": np.tile(arrays["start"], (2, 1))})
    page = visits_along(np.repeat(range(3), lengths).tolist(), rng)
    leave, expected = arrays["transition"][:, 0, 1], []
    for _, seen in observed_segments(page, True):
        chance = arrays["start"] * (1 - leave) ** (len(seen) - 1) * leave
        for discrete, log_ms in seen:
            chance *= norm.pdf(log_ms, arrays["mean"][:, 0], np.sqrt(arrays["variance"][:, 0]))
            chance *= math.prod(arrays[name][:, 0, int(value)] for name, value in discrete.items())
        expected.append(chance / chance.sum())
    np.testing.assert_allclose(model.predict_proba(table([page], 3)), expected, atol=1e-10, rtol=0)


def labelled(data, sees_order=True, count=None, exact_limit=4096):
    scanpaths = read_scanpaths(data[0], sees_order, sees_context=True)
    return Labelled(scanpaths, LabelSums(plan_sums(scanpaths, 2, sees_order, exact_limit), 2, count), data[1])


def test_baum_welch_never_lowers_its_objective(data):
    pages = labelled(data)
    start = random_chains(pages.segments, pages.alphabet, 2, 3, np.random.default_rng(0))
    objective = np.array(
        [value for _, value in islice(baum_welch(start, pages.segments, pages.segment_truth), 100)]
    )
    assert np.diff(objective, axis=0).min() > -1e-9
    assert np.all(objective[-1] > objective[0] + 100)


def test_extended_baum_welch_never_lowers_the_conditional_likelihood(data):
    start = TitleHMM(discriminative=False).fit(*data).model_
    objective = [value for _, value in islice(extended_baum_welch(start, labelled(data)), 60)]
    assert np.diff(objective).min() >= 0
    assert objective[-1] > 0.8 * objective[0]


@pytest.mark.parametrize(
    "settings",
    [{}, {"sees_order": False}, {"count": 2}, {"exact_limit": 2}],
    ids=lambda settings: str(settings),
)
def test_clamped_less_free_counts_are_the_gradient(settings):
    pages = labelled(study(6), **settings)
    model = random_model(2, 2, np.random.default_rng(6), sees_order=settings.get("sees_order", True)).model_
    clamped, free = pages.clamped_counts(model), pages.free_counts(model, pages.conditional(model)[1])

    def slopes(array, read, write, step=1e-5):
        original, result = array.copy(), np.empty_like(array)
        for index in np.ndindex(array.shape):
            ends = []
            for nudge in (step, -step):
                values = read(original)
                values[index] += nudge
                array[:] = write(values)
                ends.append(pages.conditional(model)[0])
            result[index] = (ends[0] - ends[1]) / (2 * step)
        array[:] = original
        return result

    rows = ([*each.words.rows, *each.titles] for each in (model, clamped, free))
    for row, numerator, denominator in zip(*rows, strict=True):
        change = numerator - denominator
        expected = change - row * change.sum(axis=-1, keepdims=True)
        np.testing.assert_allclose(
            slopes(row, np.log, lambda logits: softmax(logits, axis=-1)), expected, atol=1e-6
        )
    expected = (clamped.words.deviation - free.words.deviation) / model.words.variance
    np.testing.assert_allclose(slopes(model.words.mean, np.copy, np.copy), expected, atol=1e-6)


def test_planted_parameters_come_back_up_to_state_order():
    rng = np.random.default_rng(7)
    planted = {
        "entry": np.array([[0.8, 0.2], [0.3, 0.7]]),
        "transition": np.array([[[0.5, 0.2, 0.3], [0.3, 0.4, 0.3]], [[0.3, 0.5, 0.2], [0.1, 0.7, 0.2]]]),
        "fixations": np.array([[[0.9, 0.1], [0.5, 0.5]], [[0.7, 0.3], [0.2, 0.8]]]),
        "mean": np.array([[4.6, 5.6], [5.0, 6.2]]),
        "variance": np.array([[0.04, 0.09], [0.06, 0.04]]),
        "succession": np.array([[0.7, 0.3], [0.4, 0.6]]),
    }

    def draw(chances):
        return int(chances.cumsum().searchsorted(rng.random()))

    pages, labels = [], []
    for _ in range(500):
        pages.append([])
        for title in range(6):
            labels.append(label := draw(planted["succession"][labels[-1] if title else 0]))
            state = draw(planted["entry"][label])
            while state < 2:
                at = label, state
                ms = rng.lognormal(planted["mean"][at], planted["variance"][at] ** 0.5)
                pages[-1].append((title, 0, 1 + draw(planted["fixations"][at]), ms))
                state = draw(planted["transition"][at])
    found = (
        TitleHMM(states=2, discriminative=False, likelihood_steps=100)
        .fit(table(pages, 6), labels)
        .to_arrays()
    )
    np.testing.assert_allclose(found["succession"], planted["succession"], atol=0.04)
    for label in range(2):
        order = np.argsort(found["mean"][label])
        for name in ("entry", "fixations", "mean", "variance"):
            np.testing.assert_allclose(
                found[name][label][order], planted[name][label], atol=0.04, err_msg=name
            )
        moves = found["transition"][label][order][:, [*order, 2]]
        np.testing.assert_allclose(moves, planted["transition"][label], atol=0.04)


def test_without_order_nothing_comes_of_which_title_was_read_when():
    rng = np.random.default_rng(8)
    labels = np.array([rng.permutation([0, 0, 1]) for _ in range(40)])
    readings = [[visits_along([title] * 3, rng) for title in range(3)] for _ in labels]

    def in_order(orders):
        pages = zip(readings, orders, strict=True)
        return table([[visit for title in order for visit in page[title]] for page, order in pages], 3)

    chosen_last, shuffled = in_order(np.argsort(labels)), in_order(rng.permutation(3) for _ in labels)
    blind = [
        TitleHMM(sees_order=False).fit(X, labels.ravel()).predict_proba(X) for X in (chosen_last, shuffled)
    ]
    np.testing.assert_allclose(*blind, atol=1e-8)
    assert TitleHMM().fit(chosen_last, labels.ravel()).score(chosen_last, labels.ravel()) == 1


def test_it_learns_in_a_pipeline_with_named_classes_but_not_from_permuted_labels(data):
    X, y = data
    names = pl.Series(np.array(["no", "yes"])[y])
    pipeline = make_pipeline(TitleHMM(restarts=1))

    def accuracy(labels):
        return np.mean(
            cross_val_predict(pipeline, X, labels, groups=X["page"], cv=GroupKFold(2)) == labels.to_numpy()
        )

    assert accuracy(names) > 0.75
    assert accuracy(names.shuffle(seed=0)) < 0.6


def test_an_unvisited_title_gets_the_training_rate_among_unvisited_ones(data):
    X, y = data
    unvisited = (X["visit_ms"].list.len() == 0).to_numpy()
    chances = TitleHMM().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(chances[unvisited, 1], y[unvisited].mean(), atol=0.01)
    never_shown_one = TitleHMM().fit(X.filter(~unvisited), y[~unvisited])
    np.testing.assert_allclose(never_shown_one.predict_proba(X.filter(unvisited))[:, 1], y[~unvisited].mean())


def test_a_known_count_is_shared_out_within_each_page(data):
    chances = TitleHMM(relevant_count=2).fit(*data).predict_proba(data[0])
    np.testing.assert_allclose(chances[:, 1].reshape(-1, 4).sum(axis=1), 2)


def test_constant_durations_and_a_class_without_visits_give_probabilities():
    X = table([[(0, 0, 1, 200.0), (0, 1, 1, 200.0)]] * 3, 2)
    model = TitleHMM().fit(X, [1, 0] * 3)
    assert model.predict(X).tolist() == [1, 0] * 3
    assert np.isfinite(model.predict_proba(table([[(1, 3, 2, 5000.0)]], 2))).all()
    assert model.predict_proba(X.clear()).shape == (0, 2)


@pytest.mark.parametrize("sees_context", [True, False])
def test_a_stored_or_refitted_model_predicts_the_same(data, tmp_path, sees_context):
    X, y = data[0], np.array(["no", "yes"], dtype=object)[data[1]]
    model = TitleHMM(states=2, restarts=1, sees_context=sees_context).fit(X, y)
    assert isinstance(model, Storable)
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    loaded = TitleHMM(**json.loads(json.dumps(model.get_params())))
    loaded.load_arrays(dict(np.load(tmp_path / "model.npz")))
    for other in (loaded, clone(model).fit(X, y)):
        np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))
        assert other.classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.drop("visit_ms"), y), "has no visit_ms"),
        (lambda X, y: (np.zeros((len(y), 3)), y), "polars DataFrame"),
        (lambda X, y: (X.with_columns(visit_ms=200), y), "list of numbers"),
        (lambda X, y: (X.with_columns(pl.col("visit_ms").list.head(1)), y), "differ in length"),
        (lambda X, y: (X.with_columns(pl.col("visit_ms") * 0), y), "not above 0"),
        (lambda X, y: (X.with_columns(pl.col("visit_ms") * math.nan), y), "missing or infinite"),
        (lambda X, y: (X.with_columns(pl.col("visit_word") + 1), y), "Number the words from 0"),
        (lambda X, y: (X.with_columns(page=1), y), "occurs twice"),
        (lambda X, y: (X.with_columns(page=None), y), "no page"),
        (lambda X, y: (X.with_columns(pl.col("^visit_.*$").list.head(0)), y), "No title has a visit"),
        (lambda X, y: (X, y * 0), "one class only"),
        (lambda X, y: (X, y[1:]), "one for each"),
        (lambda X, y: (X, np.where(y, 1, np.nan)), "no label"),
    ],
)
def test_bad_input_names_its_cause(data, spoil, message):
    with pytest.raises(InputError, match=message):
        TitleHMM().fit(*spoil(*data))


def test_settings_that_cannot_hold_are_refused(data):
    with pytest.raises(InputError, match="states is 0"):
        TitleHMM(states=0).fit(*data)
    with pytest.raises(InputError, match="page 0 has another number"):
        TitleHMM(relevant_count=3).fit(*data)
    with pytest.raises(InputError, match="page 0 has fewer titles"):
        random_model(2, 1, np.random.default_rng(0), relevant_count=2).predict(data[0][3:])


@pytest.mark.slow
def test_on_pascal_discriminative_training_reaches_64_percent_and_beats_maximum_likelihood(real_data):
    visits = pl.read_csv(real_data / "pascal2005" / "eye_movements.csv", infer_schema_length=None)
    X = visits.group_by("titleNo", page="assgNo", maintain_order=True).agg(
        pl.col("label").first(),
        word_count=pl.col("nWordsInTitle").first(),
        visit_order="lineNo",
        visit_fixations="fixcount",
        visit_ms="totalFixDur",
        visit_word=pl.col("wordNo") - 1,
    )
    y = X["label"].to_numpy()
    likelihood, discriminative = (
        np.mean(cross_val_predict(TitleHMM(discriminative=on), X, y, groups=X["page"], cv=GroupKFold(5)) == y)
        for on in (False, True)
    )
    assert discriminative >= max(0.64, likelihood)
