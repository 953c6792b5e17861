import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig
from gazerig.gaze.lines import LineModel, Lines, assign_lines

LINES = Lines(4.0 * np.arange(12), np.zeros(12), np.full(12, 70.0))  # in letters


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
        ours.append((assign_lines(x, y, LINES, LineModel()).line == true).mean())
        nearest.append((np.abs(y[:, None] - LINES.y).argmin(axis=1) == true).mean())
    assert np.mean(nearest) < 0.9
    assert np.mean(ours) > 0.98


def test_confidence_is_lower_for_gaze_that_is_not_reading():
    x, y, _ = read(list(range(12)), 0)
    wandering = np.random.default_rng(0).uniform(0, (70, 44), (len(x), 2)).T.copy()
    assert assign_lines(x, y, LINES, LineModel()).probability.mean() > 0.98
    assert assign_lines(*wandering, LINES, LineModel()).probability.mean() < 0.8


@given(st.lists(st.tuples(st.floats(-15, 85), st.floats(-10, 54)), min_size=1, max_size=60))
def test_any_fixations_get_a_line_and_a_probability(points):
    found = assign_lines(*np.array(points).T.copy(), LINES, LineModel())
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
    assert shares.mean() >= 0.98
    assert shares.min() >= 0.85
