import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig

WORDS = ["The", "seal", "slept", "on", "warm", "sand", "until", "the", "tide", "came", "back", "in"]


def box(index, gap_px=0):
    """Four words a line, each in a cell of 100 by 50 px."""
    line, column = divmod(index, 4)
    return 100 + 100 * column, 100 + 50 * line, 200 + 100 * column - gap_px, 150 + 50 * line


def centre(index):
    return box(index)[0] + 50, box(index)[1] + 25


def measured(folder, looks, gap_px=0, areas=None, **options):
    """`looks` are (word or (x, y), duration)."""
    rows, t_ms = [], 0
    for place, duration_ms in looks:
        rows.append(
            (
                "t",
                t_ms,
                t_ms + duration_ms,
                *(centre(place) if isinstance(place, int) else place),
                3 + len(rows),
            )
        )
        t_ms += duration_ms + 30
    edges = ["left_px", "top_px", "right_px", "bottom_px"]
    pl.DataFrame(rows, ["trial", "start_ms", "end_ms", "x_px", "y_px", "pupil"], orient="row").write_csv(
        folder / "f.csv"
    )
    words = [("t", word, *box(index, gap_px)) for index, word in enumerate(WORDS)]
    pl.DataFrame(words, ["trial", "word", *edges], orient="row").write_csv(folder / "w.csv")
    if areas:
        pl.DataFrame(areas, ["area", *edges], orient="row").write_csv(folder / "a.csv")
    data = gazerig.join(fixations=folder / "f.csv", words=folder / "w.csv", areas=areas and folder / "a.csv")
    return gazerig.measures(data, **options)


def test_a_scanpath_counted_by_hand(tmp_path):
    # A refixation, a skip, a regression to the skipped word, a second pass, and on to the next line.
    looks = [(0, 100), ((310, 125), 200), (2, 50), (1, 300), (0, 70), (2, 20), (3, 400), (4, 90)]
    words = measured(tmp_path, looks).words.head(6)
    expected = {
        "total_ms": [170, 300, 270, 400, 90, 0],
        "skipped": [False, True, False, False, False, True],
        "first_fixation_ms": [100, 300, 200, 400, 90, None],
        "single_fixation_ms": [100, 300, None, 400, 90, None],
        "gaze_ms": [100, 300, 250, 400, 90, None],
        "go_past_ms": [100, 370, 640, 400, 90, None],
        "rereading_ms": [70, 0, 20, 0, 0, 0],
        "refixated": [False, False, True, False, False, None],
        "first_pass_regression": [False, True, True, False, False, None],
        "regressions_in": [1, 1, 0, 0, 0, 0],
        "regressions_out": [0, 1, 1, 0, 0, 0],
        "visits": [2, 1, 2, 1, 1, 0],
        "landing_px": [50, 50, 10, 50, 50, None],
        "landing_letters": [1.5, 2, 0.5, 1, 2, None],
    }
    assert words.select(list(expected)).to_dict(as_series=False) == expected
    assert words["pupil"][0] == pytest.approx((3 * 100 + 7 * 70) / 170)


def brute_force(looks, word):
    on = [index for index, (place, _) in enumerate(looks) if place == word]
    if not on:
        return 0, None, None, 0, True
    left = next((index for index in range(on[0], len(looks)) if looks[index][0] != word), len(looks))
    past = next((index for index in range(on[0], len(looks)) if looks[index][0] > word), len(looks))

    def time(indexes):
        return sum(looks[index][1] for index in indexes)

    returns = sum(index > 0 and looks[index - 1][0] > word for index in on)
    passed_over = any(word < place and place // 4 == word // 4 for place, _ in looks[: on[0]])
    passed_over |= on[0] > 0 and looks[on[0] - 1][0] > word
    return time(on), time(range(on[0], left)), time(range(on[0], past)), returns, passed_over


@given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(50, 600)), min_size=1, max_size=40),
    st.sampled_from([0, 14]),
)
def test_exact_fixations_in_any_order_keep_their_words_and_equal_brute_force(tmp_path_factory, looks, gap_px):
    result = measured(tmp_path_factory.mktemp("tables"), looks, gap_px)
    assert result.fixations.select("word_index", "line").rows() == [(word, word // 4) for word, _ in looks]
    ours = result.words.select("total_ms", "gaze_ms", "go_past_ms", "regressions_in", "skipped").rows()
    assert ours == [brute_force(looks, word) for word in range(12)]


@pytest.mark.parametrize(
    ("point", "gap_px", "word"),
    [
        pytest.param((185, 125), 14, 0, id="the last letter"),
        pytest.param((187, 125), 14, 1, id="the space before a word"),
        pytest.param((200, 125), 0, 1, id="a shared edge goes to the later word"),
        pytest.param((80, 125), 14, 0, id="just before a tight box"),
        pytest.param((99, 125), 0, None, id="outside boxes that already hold their spaces"),
        pytest.param((300, 600), 0, None, id="far below"),
        pytest.param((1500, 125), 14, None, id="far to the side"),
        pytest.param((None, None), 0, None, id="lost"),
    ],
)
def test_the_edges_of_the_text(tmp_path, point, gap_px, word):
    result = measured(tmp_path, [(0, 100), (1, 100), (point, 100), (2, 100), (3, 100)], gap_px)
    assert result.fixations["word_index"].to_list() == [0, 1, word, 2, 3]


def test_the_space_before_a_word_is_its_own_without_correction_too(tmp_path):
    words = measured(tmp_path, [(0, 100), ((187, 125), 200)], gap_px=14, correct_drift=False).words
    assert words.select("total_ms", "landing_px").rows()[:2] == [(100, 50), (200, -13)]


@pytest.mark.parametrize(
    ("order", "skipped"),
    [
        pytest.param([0, 1, 2, 4, 5, 6, 3, 7], [3], id="a line's last word, reached from the next line"),
        pytest.param([0, 1, 10, 1, 2, 3, 4, 5, 6, 7], [], id="a glance further down"),
    ],
)
def test_which_words_of_two_lines_are_skipped(tmp_path, order, skipped):
    words = measured(tmp_path, [(word, 200) for word in order]).words.head(8)
    assert words.filter("skipped")["word_index"].to_list() == skipped


def test_drift_is_corrected_unless_that_is_turned_off(tmp_path):
    looks = [((centre(word)[0], centre(word)[1] + 30), 200) for word in range(12)]
    corrected = measured(tmp_path, looks)
    assert corrected.fixations["word_index"].to_list() == list(range(12))
    assert corrected.trials["drift_px"].item() == pytest.approx(30, abs=2)
    assert measured(tmp_path, looks, correct_drift=False).fixations["word_index"].to_list() == [
        *range(4, 12),
        *[None] * 4,
    ]


def test_areas_that_overlap_each_get_their_time(tmp_path):
    areas = [
        ("first", 100, 100, 500, 150),
        ("phrase", 200, 100, 400, 150),
        ("rest", 100, 150, 500, 250),
        ("logo", 800, 600, 900, 700),
    ]
    result = measured(tmp_path, [(0, 100), (1, 200), (4, 300), (2, 50), ((850, 650), 70)], areas=areas)
    assert result.areas.select("name", "total_ms", "gaze_ms", "visits").rows() == [
        ("first", 350, 300, 2),
        ("phrase", 250, 200, 2),
        ("rest", 300, 300, 1),
        ("logo", 70, 70, 1),
    ]


def test_quality_gives_back_the_planted_noise_and_loss(tmp_path):
    data = gazerig.simulate(tmp_path, readers=2, pages=2, device="tobii-tx300")
    result, traits = gazerig.measures(data), data.table("truth/readers")
    assert result.participants["precision_rms_deg"].to_list() == pytest.approx(
        (0.18 * traits["tracker_error"]).to_list(), rel=0.2
    )
    in_trials = (
        data.table("samples").drop_nulls("trial").group_by("participant", "trial", maintain_order=True)
    )
    lost = in_trials.agg((pl.col("left_x_px").is_nan() & pl.col("right_x_px").is_nan()).mean())["left_x_px"]
    assert result.trials["lost_fraction"].to_list() == pytest.approx(lost.to_list())
    on_words = result.fixations.drop_nulls("word_index")
    assert result.words["total_ms"].sum() == pytest.approx((on_words["end_ms"] - on_words["start_ms"]).sum())
    beside_words = (
        result.fixations.filter(pl.col("word_index").is_null())
        .join(data.table("areas"), on=["participant", "trial", "page"])
        .filter(
            pl.col("x_px").is_between("left_px", "right_px"), pl.col("y_px").is_between("top_px", "bottom_px")
        )
    )
    assert result.areas["total_ms"].sum() == pytest.approx(
        result.words["total_ms"].sum() + (beside_words["end_ms"] - beside_words["start_ms"]).sum()
    )


def test_words_on_pages_that_never_appeared_are_not_skipped_words(tmp_path):
    block = gazerig.Block(stimuli=[gazerig.Stimulus(text="seal " * 600)], duration_ms=2000)
    experiment = gazerig.Experiment(steps=[block], calibration={"points": 0})
    data = gazerig.present(experiment, tracker="sim", participant="p1", out=tmp_path, headless=True)
    assert data.table("trials")["pages"].item() > 1
    assert gazerig.measures(data).words["page"].unique().to_list() == [0]
