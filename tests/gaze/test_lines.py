import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig
from gazerig.gaze.line_moves import Lines
from gazerig.gaze.lines import LineModel, assign_lines

LINES = Lines(4.0 * np.arange(12), np.zeros(12), np.full(12, 70.0), np.ones(12, int))  # in letters


def on_still_page(x, y):
    return assign_lines(x, y, np.zeros(len(x)), LINES, LineModel())


def read(lines_read, seed, step=8):
    """Fixations along the given lines, under drift that reaches most of a line's pitch."""
    random = np.random.default_rng(seed)
    x = np.concatenate([np.arange(4, 68, step) for _ in lines_read])
    true = np.repeat(lines_read, len(x) // len(lines_read))
    drift = random.normal(0, 0.7) + random.choice([-1, 1]) * 0.03 * x + random.normal(0, 0.02) * LINES.y[true]
    return x + random.normal(0, 1.5, len(x)), LINES.y[true] + drift + random.normal(0, 0.3, len(x)), true


@pytest.mark.parametrize(
    ("lines_read", "step"),
    [
        pytest.param(range(12), 8, id="careful reading"),
        pytest.param([0, 1, 3, 4, 7, 9, 11], 15, id="skimming"),
        pytest.param([0, 1, 2, 2, 3, 4, 5, 1, 2, 6, 7], 8, id="rereading"),
        pytest.param(range(5), 8, id="half a page"),
    ],
)
def test_planted_lines_come_back_where_the_nearest_line_is_wrong(lines_read, step):
    ours, nearest = [], []
    for seed in range(30):
        x, y, true = read(list(lines_read), seed, step)
        ours.append((on_still_page(x, y).line == true).mean())
        nearest.append((np.abs(y[:, None] - LINES.y).argmin(axis=1) == true).mean())
    assert np.mean(nearest) < 0.9
    assert np.mean(ours) > 0.98


def test_an_error_that_grows_down_the_screen_is_followed_down_a_page_that_scrolls():
    lines = Lines(4.0 * np.arange(64), np.zeros(64), np.full(64, 70.0), np.ones(64, int))
    true = np.repeat(np.arange(64), 8)
    scroll = 64.0 * (true // 16)
    shares = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = np.tile(np.arange(4, 68, 8), 64) + random.normal(0, 1.5, len(true))
        y = lines.y[true] + random.choice([-0.07, 0.07]) * (lines.y[true] - scroll - 30)
        y += random.normal(0, 0.3, len(true))
        shares.append(
            [(assign_lines(x, y, told * scroll, lines, LineModel()).line == true).mean() for told in (0, 1)]
        )
    by_page, by_screen = np.mean(shares, axis=0)
    assert by_page < 0.9
    assert by_screen > 0.98


@given(
    st.integers(0, 10**6), st.lists(st.tuples(st.integers(1, 95), st.floats(-12, 12)), min_size=1, max_size=3)
)
def test_stray_glances_leave_a_well_calibrated_page_on_its_lines(seed, glances):
    random, true = np.random.default_rng(seed), np.repeat(np.arange(12), 8)
    x = np.tile(np.arange(4, 68, 8), 12) + random.normal(0, 1.5, 96)
    y = LINES.y[true] + random.normal(0, 0.35, 96)
    for at, down in sorted(glances, reverse=True):  # each is a look away, and one on the way back
        x, y = np.insert(x, at, [x[at - 1], x[at]]), np.insert(y, at, y[at - 1] + np.array([down, down / 3]))
        true = np.insert(true, at, [-1, -1])
    assert (on_still_page(x, y).line == true)[true >= 0].mean() >= 0.97


def test_confidence_is_lower_for_gaze_that_is_not_reading():
    x, y, _ = read(list(range(12)), 0)
    wandering = np.random.default_rng(0).uniform(0, (70, 44), (len(x), 2)).T.copy()
    assert on_still_page(x, y).probability.mean() > 0.98
    assert on_still_page(*wandering).probability.mean() < 0.8


@given(st.lists(st.tuples(st.floats(-15, 85), st.floats(-10, 54)), min_size=1, max_size=60))
def test_any_fixations_get_a_line_and_a_probability(points):
    found = on_still_page(*np.array(points).T.copy())
    assert ((found.line >= 0) & (found.line < 12)).all()
    assert ((found.probability > 0) & (found.probability <= 1 + 1e-9)).all()
    assert np.isfinite(found.drift).all()


def test_simulated_skimming_on_a_drifting_tracker(tmp_path):
    data = gazerig.simulate(tmp_path, task="skimming", device="tobii-1750", readers=8, pages=2, seed=11)
    found = gazerig.fixations(data).with_columns(
        t_us=((pl.col("start_ms") + pl.col("end_ms")) * 500).cast(int)
    )
    true = data.table("truth/fixations").select("participant", "start_us", true="line")
    pairs = found.join_asof(
        true, left_on="t_us", right_on="start_us", by="participant", check_sortedness=False
    )
    assert pairs.drop_nulls("true").select(pl.col("line").eq_missing(pl.col("true")).mean()).item() >= 0.95


def test_real_readers_lines_agree_with_the_authors(real_data):
    folder = real_data / "carr2022"
    data = gazerig.join(
        fixations=folder / "fixations.csv", words=folder / "words.csv", columns={"doc_id": "passage"}
    )
    coded = gazerig.fixations(data).filter(pl.col("line_gold") > 0)
    shares = coded.group_by("trial").agg(right=(pl.col("line") + 1).eq_missing(pl.col("line_gold")).mean())[
        "right"
    ]
    assert len(shares) == 24
    assert shares.mean() >= 0.99
    assert shares.min() >= 0.95


@pytest.mark.slow
def test_rereaders_get_their_lines_and_the_confidence_finds_the_failures(real_data, tmp_path):
    folder = real_data / "potec"
    pl.read_csv(folder / "fixations.csv.gz").with_columns(trial="text").write_csv(tmp_path / "f.csv")
    data = gazerig.join(
        fixations=tmp_path / "f.csv", words=folder / "words.csv.gz", columns={"doc_id": "text"}
    )
    result = gazerig.measures(data)
    trials = (
        result.fixations.filter(pl.col("line_recovered") > 0)
        .group_by("participant", "trial")
        .agg(right=(pl.col("line") + 1).eq_missing(pl.col("line_recovered")).mean())
        .join(result.trials, on=["participant", "trial"])
        .with_columns(doubted=pl.col("line_confidence") < 0.9)
    )
    assert len(trials) == 450
    assert trials["right"].mean() >= 0.993
    assert trials["doubted"].mean() <= 0.05
    assert trials.filter(pl.col("right") < 0.9)["doubted"].mean() >= 0.8
