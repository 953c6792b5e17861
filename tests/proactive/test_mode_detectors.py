import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig import InputError
from gazerig.core.page import Box, Page, Word
from gazerig.core.samples import Samples
from gazerig.proactive.mode.learned import CELLS, LearnedDetector
from gazerig.proactive.mode.published import BuscherDetector, CampbellDetector, Verdict, buscher_in_hindsight
from gazerig.proactive.mode.scale import TextScale
from gazerig.proactive.mode.stage import POINT, GazeAverager, Moves

NEITHER, READING, SKIMMING = Verdict
SCALE = TextScale(letter_px=8, line_px=32)
TINY = 1 / 64
DETECTORS = {
    "buscher": lambda: BuscherDetector(SCALE),
    "campbell": lambda: CampbellDetector(SCALE),
    "learned": lambda: LearnedDetector(SCALE, np.random.default_rng(0).normal(0, 0.3, CELLS), 0.02),
}


def path(*steps):
    """Fixations from steps: letters, or (letters, lines)."""
    letters, lines = np.cumsum(
        [(0, 0), *(step if isinstance(step, tuple) else (step, 0) for step in steps)], 0
    ).T
    block = np.zeros(len(letters), POINT)
    block["start_us"] = 400_000 * np.arange(len(block))
    block["end_us"] = block["start_us"] + 90_000 + 70_000 * (np.arange(len(block)) % 5)
    block["x_px"], block["y_px"] = letters * SCALE.letter_px, lines * SCALE.line_px
    return block


@pytest.mark.parametrize(
    ("steps", "scores", "verdict"),
    [
        pytest.param([8] * 4, (40, 20), READING, id="four steps of 8 are reading"),
        pytest.param([15] * 3, (15, 30), SKIMMING, id="three steps of 15 are skimming"),
        pytest.param([8] * 3, (30, 15), NEITHER, id="30 is not enough for reading"),
        pytest.param([15] * 2, (10, 20), NEITHER, id="20 is not enough for skimming"),
        pytest.param([8, 15] * 3, (45, 45), READING, id="a tie is reading"),
        pytest.param([8, 15] * 3 + [15], (50, 55), SKIMMING, id="the larger sum wins"),
        pytest.param([8] * 3 + [(-24, 1)], (0, 0), READING, id="the closing reset jump counts"),
    ],
)
def test_buscher_worked_by_hand(steps, scores, verdict):
    detector = BuscherDetector(SCALE)
    assert detector.feed(path(*steps))[-1] == verdict
    assert detector.scores == scores


@pytest.mark.parametrize(
    ("step", "points"),
    [
        *[(step, (10, 5)) for step in (TINY, 11, (8, 0.5), (8, -0.5))],
        *[(step, (5, 10)) for step in (11 + TINY, 21)],
        *[(step, (-5, 8)) for step in (21 + TINY, 30)],
        *[(step, (-8, -8)) for step in (-TINY, -6)],
        *[(step, (-5, -3)) for step in (-6 - TINY, -16)],
        *[(step, "reset") for step in ((-16 - TINY, 1), (-60, 0.5 + TINY), (-60, 1.5))],
        *[(step, "unrelated") for step in (0, 30 + TINY, -16 - TINY, (8, 0.5 + TINY), (8, -0.5 - TINY))],
        *[(step, "unrelated") for step in ((-16, 1), (-60, 1.5 + TINY), (-60, -1))],
    ],
)
def test_buscher_at_each_boundary(step, points):
    detector = BuscherDetector(SCALE)
    verdict = detector.feed(path(8, 8, 8, step))[-1]
    if isinstance(points, str):
        assert (detector.scores, verdict) == ((0, 0), READING if points == "reset" else NEITHER)
    else:
        assert detector.scores == (30 + points[0], 15 + points[1])


def test_in_hindsight_a_whole_sequence_gets_its_last_verdict_but_not_the_next_pages():
    dx = np.array([np.nan, 8, 8, 8, -24, 15, 15, 15, np.nan, 8])
    verdicts = buscher_in_hindsight(Moves(dx, np.where(dx == -24, 1, 0 * dx), np.ones(10)))
    assert verdicts.tolist() == [READING] * 5 + [SKIMMING] * 3 + [NEITHER] * 2


def test_campbell_reads_after_three_short_moves_and_until_a_scan_jump():
    verdicts = CampbellDetector(SCALE).feed(path(5, 5, 5, -3, -3, -3, -3, 25, 5, 5, 5))
    assert verdicts.tolist() == [NEITHER] * 3 + [READING] * 5 + [NEITHER] * 3 + [READING]


def test_campbells_pool_does_not_go_below_zero():
    assert CampbellDetector(SCALE).feed(path(-3, -3, 5, 5, 5))[-1] == READING


@pytest.mark.parametrize(
    ("step", "pool"),
    [
        *[(step, 20) for step in (1 - TINY, TINY - 1, (0, TINY - 0.5), (0, 0.5), (0, 1.5))],
        *[(step, 30) for step in (1, 11, (5, 1))],
        *[(step, 25) for step in (11 + TINY, 21, (5, -1), (-6 - TINY, 0.5), (-60, 1.5))],
        *[(step, 10) for step in (-1, -6, (-6, 1), (-10, 2))],
        *[(step, 15) for step in (-6 - TINY, -16, (0, -0.5), (0, -1.5), (0, 1.5 + TINY), (0, 3))],
        *[(step, 0) for step in (21 + TINY, -16 - TINY, (0, -1.5 - TINY), (0, 3 + TINY), (-60, 2))],
    ],
)
def test_campbell_at_each_boundary(step, pool):
    detector = CampbellDetector(SCALE)
    detector.feed(path(5, 5, step))
    assert detector.pool == pool


STEPS = st.lists(st.sampled_from([8, 8, 8, 4, 15, 25, -4, -10, (-60, 1), (3, 4)]), max_size=60)
CUTS = st.lists(st.integers(0, 60), max_size=20).map(sorted)


@pytest.mark.parametrize("name", DETECTORS)
@given(STEPS, CUTS)
def test_any_chunking_gives_the_same_answers_at_once(name, steps, cuts):
    """Each chunk is answered before the next is seen, so no answer depends on a later fixation."""
    block, detector = path(*steps), DETECTORS[name]()
    chunks = np.split(block, cuts)
    answers = [detector.feed(chunk) for chunk in chunks]
    assert list(map(len, answers)) == list(map(len, chunks))
    assert np.array_equal(np.concatenate([*answers, detector.flush()]), DETECTORS[name]().feed(block))


@pytest.mark.parametrize("name", DETECTORS)
@given(STEPS, STEPS)
def test_after_a_flush_the_last_page_is_forgotten(name, first, second):
    detector = DETECTORS[name]()
    detector.feed(path(*first))
    detector.flush()
    assert np.array_equal(detector.feed(path(*second)), DETECTORS[name]().feed(path(*second)))


def test_the_learned_filter_equals_the_sum_over_all_histories():
    evidence, switch, count = 0.4, 0.1, 6
    histories = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
    weights = np.where(np.diff(histories), switch, 1 - switch).prod(1) * np.exp(evidence * histories.sum(1))
    detector = LearnedDetector(SCALE, np.full(CELLS, evidence / 4), switch)
    assert detector.feed(path(*[8] * (count - 1)))[-1] == pytest.approx(
        weights @ histories[:, -1] / weights.sum()
    )


@given(st.lists(st.integers(0, 300), max_size=20).map(sorted))
def test_averages_of_100_ms_skip_what_is_lost_in_any_chunking(cuts):
    random = np.random.default_rng(1)
    t_us, x_px = 777 + np.cumsum(random.integers(1000, 9000, 300)), random.integers(0, 900, 300).astype(float)
    x_px[40:90] = x_px[::7] = np.nan
    samples, averager = Samples.from_gaze(t_us, x_px, 2 * x_px), GazeAverager()
    blocks = [averager.feed(samples[first:end]) for first, end in zip([0, *cuts], [*cuts, 300], strict=True)]
    expected = []
    for start_us in range(t_us[0], t_us[-1] + 1, 100_000):
        inside = x_px[(start_us <= t_us) & (t_us < start_us + 100_000) & ~np.isnan(x_px)]
        expected += [(start_us, start_us + 100_000, inside.mean(), 2 * inside.mean())] if len(inside) else []
    assert np.concatenate([*blocks, averager.flush()]).tolist() == expected


def test_a_pages_scale_counts_spaces_and_ignores_gaps_between_paragraphs():
    words = [
        Word(text, Box(left, top, left + 10 * len(text), top + 12), line, 0)
        for line, top in enumerate([0, 40, 120, 160])
        for text, left in (("seals", 0), ("go", 60))
    ]
    assert TextScale.of_page(Page(tuple(words))) == TextScale(10, 40)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: TextScale(0, 30), "larger than 0"),
        (lambda: TextScale.of_page(Page()), "no words"),
        (lambda: BuscherDetector(SCALE).feed(np.zeros((3, 2))), "no field 'end_us'"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()
