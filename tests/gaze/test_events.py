import json
import tracemalloc
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig.core.errors import InputError
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events import DETECTORS, Events, detect_events, make_detector

SCREEN = Screen(1920, 1080, 480, 270, 650)
PX_PER_DEG = SCREEN.px_per_deg[0]
LOST = np.nan
RATES_HZ = (30, 60, 120, 300, 1000, 2000)


def steps(*stays, rate_hz=500):
    """Gaze that jumps from one (x_px, duration_ms) to the next, along the middle of the screen."""
    x_px = np.concatenate([np.full(round(ms * rate_hz / 1000), float(x)) for x, ms in stays])
    t_us = np.rint(np.arange(len(x_px)) * 1e6 / rate_hz)
    return Samples.from_gaze(t_us, x_px, np.full(len(x_px), 540))


def changed(samples, **columns):
    return Samples.from_columns(samples.columns() | columns)


def times_ms(table):
    return [(start / 1000, end / 1000) for start, end in table[["start_us", "end_us"]].tolist()]


def in_blocks(detector, samples, cuts):
    parts = [detector.feed(samples[start:stop]) for start, stop in pairwise([0, *cuts, len(samples)])]
    return Events.concatenate([*parts, detector.flush()])


def reading(rate_hz, noise_deg, *, memory_ms=0, lines=8, seed=0):
    """Samples and their true (start_us, end_us, x_px): saccades of 1 to 3 degrees, and undersweeps."""
    rng = np.random.default_rng(seed)
    truth, knots_ms, knots_deg, now_ms = [], [], [], 0.0
    places = np.concatenate([[-8.5, *(-10 + np.cumsum([0, *rng.uniform(1, 3, 9)]))] for _ in range(lines)])
    phase = np.linspace(0, 1, 20)
    for place, following in pairwise(places):
        stay_ms = rng.uniform(80, 130) if place == -8.5 else rng.uniform(140, 400)
        truth.append((1000 * now_ms, 1000 * (now_ms + stay_ms), 960 + place * PX_PER_DEG))
        flight_ms = 21 + 2.2 * abs(following - place)
        knots_ms.extend(now_ms + stay_ms + phase * flight_ms)
        knots_deg.extend(place + (following - place) * (1 - np.cos(np.pi * phase)) / 2)
        now_ms += stay_ms + flight_ms
    t_us = np.rint(np.arange(0, truth[-1][1], 1e6 / rate_hz))
    kernel = np.exp(-np.arange(0, 5 * memory_ms, 1000 / rate_hz) / memory_ms) if memory_ms else np.ones(1)
    across, down = (
        (noise_deg(t_us) if callable(noise_deg) else noise_deg)
        * np.convolve(rng.normal(size=len(t_us)), kernel / np.linalg.norm(kernel), "same")
        for _ in "xy"
    )
    x_px = 960 + PX_PER_DEG * (np.interp(t_us / 1000, knots_ms, knots_deg) + across)
    return Samples.from_gaze(t_us, x_px, 540 + PX_PER_DEG * down), np.array(truth)


def recovery(samples, truth):
    """Right fixations over the number of true or of found ones, whichever is larger."""
    found = detect_events(samples, SCREEN).fixations
    start, end, x_px = truth.T[:, :, None]
    shared = np.minimum(end, found["end_us"]) - np.maximum(start, found["start_us"])
    union = np.maximum(end, found["end_us"]) - np.minimum(start, found["start_us"])
    right = (shared > 0.4 * union) & (abs(found["x_px"] - x_px) < 0.4 * PX_PER_DEG)
    return right.any(axis=1).sum() / max(right.shape)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_worked_case_gives_its_events_exactly(name):
    samples = steps((960, 200), (1360, 300), (LOST, 150), (500, 250))
    samples = changed(samples, left_pupil=np.where(samples.t_us < 200_000, 4, LOST))
    events = detect_events(samples, SCREEN, name)

    assert times_ms(events.fixations) == [(0, 198), (200, 498), (650, 898)]
    assert events.fixations[["x_px", "y_px"]].tolist() == [(960, 540), (1360, 540), (500, 540)]
    np.testing.assert_array_equal(events.fixations["pupil"], [4, LOST, LOST])
    assert times_ms(events.blinks) == [(498, 650)]
    degrees = np.degrees(np.arctan(100 / 650))  # 400 px are 100 mm
    (saccade,) = events.saccades.tolist()
    assert saccade == pytest.approx((198_000, 200_000, 960, 540, 1360, 540, degrees, degrees / 0.002))


def test_peak_velocity_is_that_of_the_movement():
    t_ms = np.arange(640)
    x_px = 960 + 2.5 * PX_PER_DEG * -np.cos(np.pi * np.clip((t_ms - 300) / 40, 0, 1))
    (saccade,) = detect_events(Samples.from_gaze(1000 * t_ms, x_px, 540 + 0 * t_ms), SCREEN).saccades
    assert saccade["amplitude_deg"] == pytest.approx(5, rel=0.02)
    assert saccade["peak_velocity_deg_s"] == pytest.approx(2.5 * np.pi / 0.04, rel=0.02)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize(
    ("noise_deg", "memory_ms", "least"),
    [
        pytest.param(0, 0, 0.96, id="no noise"),
        pytest.param(0.1, 0, 0.96, id="white noise"),
        pytest.param(0.12, 60, 0.93, id="filtered noise"),
        pytest.param(0.25, 0, 0.85, id="a remote tracker"),
        pytest.param(lambda t_us: np.where(t_us // 3e6 % 2, 0.2, 0.02), 0, 0.85, id="noise that changes"),
    ],
)
def test_planted_fixations_are_recovered(rate_hz, noise_deg, memory_ms, least):
    assert recovery(*reading(rate_hz, noise_deg, memory_ms=memory_ms)) >= least


@pytest.mark.parametrize("flaw", ["whole pixels", "repeated stamps", "uneven stamps", "flicker", "spikes"])
def test_flawed_data_keeps_its_fixations(flaw):
    samples, truth = reading(2000 if flaw == "repeated stamps" else 250, 0.01)
    rng = np.random.default_rng(1)
    t_us, (x_px, y_px) = samples.t_us, samples.gaze_px()
    chance = rng.random(len(samples))
    flawed = {
        "whole pixels": (t_us, x_px.round(), y_px.round()),
        "repeated stamps": (t_us // 1000 * 1000, x_px, y_px),
        "uneven stamps": (t_us + 3900 * chance, x_px, y_px),
        "flicker": (t_us, np.where(chance < 0.15, LOST, x_px), np.where(chance > 0.85, np.inf, y_px)),
        "spikes": (t_us, x_px + 300 * (chance < 0.02), y_px),
    }
    assert recovery(Samples.from_gaze(*flawed[flaw]), truth) >= 0.96


@pytest.mark.parametrize("rate_hz", [60, 500])
def test_short_stretches_start_as_well_as_long_ones(rate_hz):
    stretches = [reading(rate_hz, 0.15, lines=1, seed=seed) for seed in range(30)]
    scores = [recovery(samples[samples.t_us <= truth[3, 1]], truth[:4]) for samples, truth in stretches]
    assert np.mean(scores) >= 0.96


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("noise_deg", [0, 0.05, 0.3])
def test_a_long_fixation_stays_whole(rate_hz, noise_deg):
    x_px, y_px = np.random.default_rng(0).normal(500, noise_deg * PX_PER_DEG, (2, 4 * rate_hz))
    samples = Samples.from_gaze(np.arange(4 * rate_hz) * 1e6 / rate_hz, x_px, y_px)
    ((start_ms, end_ms),) = times_ms(detect_events(samples, SCREEN).fixations)
    assert end_ms - start_ms > 3900


def test_half_a_degree_is_a_saccade_unless_the_setting_says_otherwise():
    samples = steps((900, 200), (900 + PX_PER_DEG / 2, 200))
    assert len(detect_events(samples, SCREEN).fixations) == 2
    assert len(detect_events(samples, SCREEN, min_saccade_deg=0.8).fixations) == 1


@pytest.mark.parametrize(
    "lost_ms", [(300, 500), (0, 400), (600, 1000)], ids=["midway", "at first", "at last"]
)
@pytest.mark.parametrize("eye", ["left", "right"])
def test_one_eye_dropping_out_is_no_saccade(eye, lost_ms):
    samples = steps((900, 1000))
    columns = {"left_x_px": samples.left_x_px - 50, "right_x_px": samples.right_x_px + 50}
    columns[f"{eye}_x_px"][slice(*np.searchsorted(samples.t_us / 1000, lost_ms))] = LOST
    fixations = detect_events(changed(samples, **columns), SCREEN).fixations
    assert times_ms(fixations) == [(0, 998)]
    assert fixations["x_px"] == pytest.approx(900, abs=50 if lost_ms[0] == 0 else 0.01)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize(("gap_ms", "fixations", "blinks"), [(40, 1, 0), (120, 2, 1), (2000, 2, 0)])
def test_only_short_gaps_are_bridged_whether_rows_are_lost_or_missing(name, gap_ms, fixations, blinks):
    samples = steps((900, 300), (LOST, gap_ms), (900, 300))
    events = detect_events(samples, SCREEN, name)
    assert (len(events.fixations), len(events.saccades), len(events.blinks)) == (fixations, 0, blinks)
    assert detect_events(samples[~samples.lost], SCREEN, name) == events


@pytest.mark.parametrize(("lost", "blinks"), [(1, 0), (6, 1)])
def test_the_pause_between_bursts_of_stamps_makes_no_blink(lost, blinks):
    rows = np.arange(120)
    x_px = np.where((rows < 60) & (rows >= 60 - lost), LOST, 500.0)
    samples = Samples.from_gaze(rows // 4 * 133_333 + rows % 4 * 100, x_px, np.full(120, 540))
    assert len(detect_events(samples, SCREEN).blinks) == blinks


def test_stray_samples_do_not_split_a_blink():
    events = detect_events(steps((900, 300), (LOST, 100), (700, 10), (LOST, 100), (900, 300)), SCREEN)
    assert times_ms(events.blinks) == [(298, 510)]


@pytest.mark.parametrize("rate_hz", [60, 500])
@pytest.mark.parametrize("shape", ["ramp", "plateau"])
def test_the_edges_of_a_blink_neither_count_nor_pull(rate_hz, shape):
    samples = steps((900, 400), (LOST, 200), (900, 400), rate_hz=rate_hz)
    closed = np.clip(1 - (abs(samples.t_us / 1000 - 500) - 100) / 55, 0, 1)
    y_px = 540 + 3 * PX_PER_DEG * (closed if shape == "ramp" else closed > 0)
    fixations = detect_events(changed(samples, left_y_px=y_px, right_y_px=y_px), SCREEN).fixations
    assert fixations["y_px"].tolist() == pytest.approx([540, 540], abs=1)


def test_fast_pursuit_is_no_fixation():
    t_s = np.arange(1000) / 500
    samples = Samples.from_gaze(1e6 * t_s, 200 + 15 * PX_PER_DEG * t_s, 540 + 0 * t_s)
    assert not detect_events(samples, SCREEN)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("samples", [Samples.empty(), steps((LOST, 500)), steps((1e30, 500)), steps((9, 2))])
def test_no_gaze_gives_no_events(name, samples):
    assert detect_events(samples, SCREEN, name) == Events.empty()


@pytest.mark.parametrize("after", [1200, LOST], ids=["a saccade", "a loss"])
@pytest.mark.parametrize("rate_hz", [30, 120, 1000])
def test_a_live_fixation_is_reported_within_400_ms(rate_hz, after):
    samples = steps((900, 800), (after, 400), rate_hz=rate_hz)
    assert make_detector(SCREEN).feed(samples).fixations["x_px"].tolist() == [900]


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("x_px", [900, LOST], ids=["fixation", "loss"])
def test_an_endless_stream_takes_no_more_memory(name, x_px):
    block, detector = steps((x_px, 20_000)), make_detector(SCREEN, name)
    detector.feed(block)
    tracemalloc.start()
    for turn in range(1, 40):
        detector.feed(changed(block, t_us=block.t_us + turn * 20_000_000))
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < 50_000
    assert times_ms(detector.flush().fixations) == ([(0, 799_998)] if x_px == 900 else [])


@pytest.mark.parametrize("cuts", [[], [2]], ids=["within a block", "between blocks"])
def test_a_backward_clock_is_refused_with_both_times(cuts):
    samples = Samples.from_gaze([1000, 7000, 5000], [1, 1, 1], [1, 1, 1])
    with pytest.raises(InputError, match=r"from 7\.000 ms to 5\.000 ms"):
        in_blocks(make_detector(SCREEN), samples, cuts)


@pytest.mark.parametrize("name", DETECTORS)
def test_settings_survive_json(name):
    settings = make_detector(SCREEN, name, max_gap_ms=np.int64(50)).settings
    assert settings == {"name": name, **DETECTORS[name], "max_gap_ms": 50}
    assert make_detector(SCREEN, **json.loads(json.dumps(settings))).settings == settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "i2mc"}, "adaptive, ivt, idt"),
        ({"velocity_deg_s": 30}, "no setting 'velocity_deg_s'"),
        ({"max_gap_ms": -1}, "from 1 to 500"),
        ({"max_gap_ms": np.nan}, "from 1 to 500"),
        ({"max_gap_ms": "70"}, "must be a number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        make_detector(SCREEN, **settings)


def brute_ivt(t_us, xy_deg):
    slow = np.linalg.norm(np.diff(xy_deg, axis=0), axis=1) / np.diff(t_us / 1e6) < 30
    runs = np.flatnonzero(np.diff([0, *slow, 0])).reshape(-1, 2)
    return [(first, last) for first, last in runs if t_us[last] - t_us[first] >= 60_000]


def brute_idt(t_us, xy_deg):
    def compact(first, last):
        return last < len(t_us) and np.ptp(xy_deg[first : last + 1], axis=0).sum() <= 1

    runs, first = [], 0
    while first < len(t_us):
        last = np.searchsorted(t_us, t_us[first] + 100_000)
        if compact(first, last):
            while compact(first, last + 1):
                last += 1
            runs.append((first, last))
            first = last
        first += 1
    return runs


@pytest.mark.parametrize(("name", "brute_force"), [("ivt", brute_ivt), ("idt", brute_idt)])
@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(60, 0.13), (120, 0.07), (500, 0.01)])
def test_the_classics_equal_their_definitions(name, brute_force, rate_hz, noise_deg):
    samples, _ = reading(rate_hz, noise_deg, lines=3)
    xy_px = np.stack(samples.gaze_px(), axis=1).astype(float)
    runs = brute_force(samples.t_us, xy_px / PX_PER_DEG)
    found = detect_events(samples, SCREEN, name).fixations
    assert len(runs) > 15
    assert found[["start_us", "end_us"]].tolist() == [tuple(samples.t_us[list(run)]) for run in runs]
    centroids = [xy_px[first : last + 1].mean(axis=0) for first, last in runs]
    np.testing.assert_allclose(found[["x_px", "y_px"]].tolist(), centroids, atol=1e-3)


@st.composite
def messy_samples(draw):
    """Episodes that differ in rate, noise and loss, with jumps in time and place, and absurd values."""
    episode = st.tuples(
        st.sampled_from([1, 2, 5, 20, 60, 300, 5000]),
        st.sampled_from([0, 100, 500, 2000, 8333, 33_333, 90_000]),
        st.sampled_from([0, 0, 0, 60_000, 200_000, 10**10]),
        st.sampled_from([0, 0.5, 5, 100]),
        st.sampled_from([0, 0, 0.2, 0.9, 1]),
    )
    episodes = draw(st.lists(episode, min_size=1, max_size=12))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    intervals, eyes = [], []
    for count, period_us, pause_us, noise_px, loss in episodes:
        intervals.extend([pause_us, *(period_us * rng.uniform(0.7, 1.3, count - 1))])
        place = rng.uniform(500, 700) + np.cumsum((rng.random(count) < 0.02) * rng.normal(0, 80, count))
        values = rng.normal(place, noise_px, (6, count))
        values[np.repeat(rng.random((2, count)) < loss, 3, axis=0)] = LOST
        values[rng.random(values.shape) < 0.003] = rng.choice([np.inf, -np.inf, 3e38, 0])
        eyes.append(values)
    t_us = draw(st.sampled_from([0, -(10**6), 2 * 10**15])) + np.cumsum(intervals).astype(np.int64)
    return Samples(t_us, t_us, *np.concatenate(eyes, axis=1).astype(np.float32))


@pytest.mark.parametrize("name", DETECTORS)
@given(samples=messy_samples(), data=st.data())
def test_neither_chunking_nor_an_earlier_stretch_changes_an_event(name, samples, data):
    cuts = data.draw(st.lists(st.integers(0, len(samples)), max_size=8))
    one_by_one = range(start := data.draw(st.integers(0, len(samples))), min(start + 150, len(samples)))
    detector = make_detector(SCREEN, name)
    in_blocks(detector, steps((300, 500), (LOST, 100), (800, 90)), [])
    assert in_blocks(detector, samples, sorted([*cuts, *one_by_one])) == detect_events(samples, SCREEN, name)


@pytest.mark.parametrize("name", DETECTORS)
@given(samples=messy_samples())
def test_events_are_ordered_disjoint_and_never_cross_a_long_gap(name, samples):
    events = detect_events(samples, SCREEN, name)
    with np.errstate(all="ignore"):
        tracked_us = samples.t_us[~samples.lost]
    tables = events.fixations, events.saccades, events.blinks
    for table in tables:
        assert (table["start_us"] < table["end_us"]).all()
        assert (table["end_us"][:-1] <= table["start_us"][1:]).all()
        assert np.isin([table["start_us"], table["end_us"]], tracked_us).all()
        assert all(np.isfinite(table[field]).all() for field in table.dtype.names if field != "pupil")
    everything = sorted(span for table in tables for span in table[["start_us", "end_us"]].tolist())
    assert all(end <= start for (_, end), (start, _) in pairwise(everything))
    # The longest bridged interval is 70 ms of loss beyond a sampling period of at most 100 ms.
    gaps_us = tracked_us[:-1][np.diff(tracked_us) > 170_000, None]
    for table in events.fixations, events.saccades:
        assert not ((table["start_us"] <= gaps_us) & (gaps_us < table["end_us"])).any()
    assert np.isin(events.saccades["start_us"], events.fixations["end_us"]).all()
    assert np.isin(events.saccades["end_us"], events.fixations["start_us"]).all()


@pytest.mark.parametrize(("damage", "least"), [("none", 0.83), ("60 Hz", 0.7), ("noise and loss", 0.7)])
def test_agreement_with_the_lund_coders(real_data, damage, least):
    table = pl.read_csv(real_data / "lund2013/samples.csv.gz", infer_schema_length=None)
    rng, found, coded = np.random.default_rng(0), [], []
    for rows in table.filter(stimulus="img").partition_by("recording"):
        if damage == "60 Hz":
            rows = rows.filter((pl.col("t_ms") * 0.06).floor().is_first_distinct())
        t_us, xy_px = (1000 * rows["t_ms"]).round().to_numpy(), rows.select("x", "y").to_numpy(writable=True)
        xy_px[~xy_px.any(axis=1)] = LOST
        screen = Screen(1024, 768, 380, 300, 670)
        if damage == "noise and loss":
            xy_px += 0.3 * rng.normal(0, screen.px_per_deg, xy_px.shape)
            xy_px[rng.random(len(t_us)) < 0.2] = LOST
        fixations = detect_events(Samples.from_gaze(t_us, *xy_px.T), screen).fixations
        found.extend(
            fixations["start_us"].searchsorted(t_us, "right") > fixations["end_us"].searchsorted(t_us)
        )
        coded.extend(rows.select("label_RA", "label_MN").to_numpy() == 1)
    ours, theirs = np.array(found)[:, None], np.array(coded)
    chance = ours.mean() * theirs.mean(axis=0) + (1 - ours.mean()) * (1 - theirs.mean(axis=0))
    assert (((ours == theirs).mean(axis=0) - chance) / (1 - chance)).mean() >= least


@pytest.mark.parametrize("name", DETECTORS)
def test_places_are_right_where_pixels_are_not_square(name):
    samples = steps((300, 200), (700, 200))
    samples = changed(samples, left_y_px=np.full(200, 100), right_y_px=np.full(200, 100))
    events = detect_events(samples, Screen(1280, 1024, 509, 286, 650), name)
    np.testing.assert_allclose(
        events.fixations[["x_px", "y_px"]].tolist(), [(300, 100), (700, 100)], atol=0.01
    )
    assert events.saccades["end_y_px"] == pytest.approx([100], abs=0.01)


def test_a_fixations_pupil_is_the_mean_of_the_samples_that_have_one():
    samples = changed(steps((960, 200)), left_pupil=np.tile([3, LOST, 5, LOST], 25))
    assert detect_events(samples, SCREEN).fixations["pupil"] == pytest.approx([4])
