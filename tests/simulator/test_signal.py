"""The eye's movements, and what a sensor makes of them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from gazerig.core.errors import InputError
from gazerig.core.page import Area, Box, Page
from gazerig.core.samples import Samples
from gazerig.core.scene import Scene
from gazerig.gaze.events import detect_events
from gazerig.simulator.devices import DEVICES, find_device
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.traits import ReaderTraits

IDEAL = find_device("ideal")
REAL_DEVICES = [name for name in DEVICES if name != "ideal"]
STEADY = ReaderTraits(blinks_per_minute=0, microsaccades_per_s=0)
SECOND_US = 1_000_000
END_US = 8 * SECOND_US

times = st.integers(0, END_US)
devices = st.builds(
    replace, st.sampled_from(list(DEVICES.values())), rate_hz=st.sampled_from([10, 60, 333.3, 1200, 10_000])
)


def scenes(lab):
    picture = Page(areas=(Area("image", "cat", Box(100, 100, 1800, 1000)),))
    return [
        Scene("text", lab.page(), continue_key="space"),
        Scene("target", target_px=(1700, 900), brightening=0.8),
        Scene("image", picture, brightening=-0.5),
        Scene("text", lab.page(), "skimming"),
    ]


def record(lab, device, onsets_us=(0,), polls_us=(), seed=1):
    """Samples and truth of a run. Each poll measures, and takes the truth too."""
    participant = lab.participant(seed=seed, traits=ReaderTraits(blinks_per_minute=40, microsaccades_per_s=4))
    sensor = Sensor(participant.eye, device, lab.screen, seed, "p01")
    shown = list(zip(sorted(onsets_us), scenes(lab), strict=False))
    blocks = []
    for t_us, scene in sorted(
        shown + [(t_us, None) for t_us in (*polls_us, END_US)], key=lambda event: event[0]
    ):
        if scene:
            participant.see(scene, t_us)
        else:
            blocks.append(sensor.measure(t_us))
            truth = participant.take_truth(t_us)
    return Samples.concatenate(blocks), truth


def degrees(lab, x_px, y_px):
    return np.column_stack([x_px, y_px]).astype(float) / lab.screen.px_per_deg


@given(device=devices, onsets_us=st.lists(times, max_size=4), polls_us=st.lists(times, max_size=15))
def test_chunking_changes_no_sample(lab, device, onsets_us, polls_us):
    whole, _ = record(lab, device, onsets_us)

    assert record(lab, device, onsets_us, polls_us + onsets_us)[0] == whole
    assert all(np.diff(whole.t_us) > 0) and all(np.diff(whole.device_t_us) > 0)
    assert len(whole) == pytest.approx(device.rate_hz * END_US / SECOND_US, abs=1.5)


@given(seed=st.integers(0, 2**63))
def test_a_seed_repeats_and_another_does_not(lab, seed):
    first, again, other = (record(lab, DEVICES["smi-red"], seed=n)[0] for n in (seed, seed, seed + 1))
    assert first == again != other


@given(device=devices, onsets_us=st.lists(times, min_size=1, max_size=4))
def test_the_device_leaves_the_scanpath_alone(lab, device, onsets_us):
    ours, ideal = (record(lab, each, onsets_us)[1] for each in (device, IDEAL))
    for name in ("fixations", "microsaccades", "blinks"):
        assert_frame_equal(ours[name], ideal[name])


def test_the_eye_is_the_same_at_any_sampling_rate(lab):
    fast, slow = (record(lab, replace(IDEAL, rate_hz=rate_hz))[0] for rate_hz in (1000, 10))
    assert fast[::100] == slow


@given(onsets_us=st.lists(times, min_size=4, max_size=4), seed=st.integers(0, 1000))
def test_gaze_never_jumps_even_when_the_screen_changes_in_mid_saccade(lab, onsets_us, seed):
    samples, _ = record(lab, replace(IDEAL, rate_hz=10_000), onsets_us, seed=seed)
    velocity = np.diff(degrees(lab, *samples.gaze_px()), axis=0) * 10_000

    assert np.nanmax(np.hypot(*velocity.T)) < 1000
    # A jump of a hundredth of a degree would show.
    assert np.nanmax(np.hypot(*np.diff(velocity, axis=0).T)) < 100


@pytest.fixture(scope="module")
def saccades(lab):
    """Positions and speeds at 1000 Hz, and the rows where each true saccade starts and ends."""
    participant = lab.participant(traits=STEADY)
    until_us = lab.show(participant, lab.page(), times=12)
    participant.see(scenes(lab)[2], until_us)
    samples = Sensor(participant.eye, IDEAL, lab.screen, 1, "p01").measure(
        until_us := until_us + 200 * SECOND_US
    )
    fixations = participant.take_truth(until_us)["fixations"]
    position = degrees(lab, *samples.gaze_px())
    starts, ends = (
        fixations["end_us"][:-1].to_numpy() // 1000,
        fixations["start_us"][1:].to_numpy() // 1000 + 1,
    )
    return position, np.hypot(*np.diff(position, axis=0).T) * 1000, starts, ends


@pytest.mark.parametrize(("low_deg", "high_deg"), [(0.5, 1.5), (1.5, 3), (3, 7), (7, 14), (14, 30)])
def test_saccades_follow_the_main_sequence(saccades, low_deg, high_deg):
    position, speed, starts, ends = saccades
    amplitude = np.hypot(*(position[ends] - position[starts]).T)
    peak = np.array([speed[start:end].max() for start, end in zip(starts, ends, strict=True)])
    band = (low_deg <= amplitude) & (amplitude < high_deg)

    assert np.median((peak / (600 * (1 - np.exp(-amplitude / 6))))[band]) == pytest.approx(1, abs=0.1)


def test_true_fixations_lie_between_saccades_and_a_speed_threshold_finds_them(saccades):
    _, speed, starts, ends = saccades
    still = [
        speed[landing + 25 : launch].max() < 30 for landing, launch in zip(ends, starts[1:], strict=False)
    ]
    parted = [speed[start:end].max() > 30 for start, end in zip(starts, ends, strict=True)]

    assert all(still) and np.mean(parted) > 0.95


@pytest.mark.parametrize("task", ["reading", "skimming"])
def test_on_the_ideal_device_detection_recovers_the_true_fixations(lab, task):
    found, lost = [], []
    for number in range(6):
        participant = lab.participant(f"p{number}")
        until_us = lab.show(participant, lab.page(), task, times=3)
        samples = Sensor(participant.eye, IDEAL, lab.screen, 1, "p01").measure(until_us)
        ours = detect_events(samples, lab.screen).fixations
        true = participant.take_truth(until_us)["fixations"]
        starts, ends = (true[name].to_numpy()[:, None] for name in ("start_us", "end_us"))
        shared = np.minimum(ends, ours["end_us"]) - np.maximum(starts, ours["start_us"])
        joint = np.maximum(ends, ours["end_us"]) - np.minimum(starts, ours["start_us"])
        best = shared.argmax(axis=1)
        is_mutual = shared.argmax(axis=0)[best] == np.arange(len(true))
        found += list(is_mutual & ((shared / joint)[np.arange(len(true)), best] > 0.3))
        lost.append(samples.lost.mean())

    assert np.mean(found) > 0.95
    assert 0 < np.mean(lost) < 0.03


def test_a_sensor_that_lags_behind_the_truth_gives_the_same_samples(lab):
    prompt, late = (lab.participant(traits=ReaderTraits(blinks_per_minute=60)) for _ in range(2))
    for participant in (prompt, late):
        participant.see(scenes(lab)[0], 0)
    sensor, blocks = Sensor(late.eye, IDEAL, lab.screen, 1, "p01"), []
    for second in range(1, 20):
        late.take_truth(second * SECOND_US)
        blocks.append(sensor.measure(second * SECOND_US - 1))

    assert Samples.concatenate(blocks) == Sensor(prompt.eye, IDEAL, lab.screen, 1, "p01").measure(
        19 * SECOND_US - 1
    )


def test_drift_spreads_like_a_random_walk(lab):
    participant = lab.participant(traits=ReaderTraits(drift_arcmin2_s=60))
    true = participant.eye.trace(np.arange(0, 2000 * SECOND_US, 250_000))
    steps_arcmin = 60 * np.diff(degrees(lab, true.x_px, true.y_px), axis=0)

    assert steps_arcmin.var(axis=0) == pytest.approx(2 * 60 * 0.25, rel=0.15)


@pytest.mark.parametrize("name", REAL_DEVICES)
def test_noise_loss_and_jitter_match_the_preset(lab, name):
    device, steady = DEVICES[name], lab.participant(traits=replace(STEADY, drift_arcmin2_s=0))
    samples = Sensor(steady.eye, device, lab.screen, 1, "p01").measure(
        int(200 / device.loss_fraction) * SECOND_US // 2
    )
    size = round(0.2 * device.rate_hz)
    windows = degrees(lab, *samples[: 2000 * size].gaze_px()).reshape(2000, size, 2)
    both_eyes = np.isfinite(samples.left_x_px + samples.right_x_px)[: 2000 * size].reshape(2000, size)
    windows = windows[both_eyes.all(axis=1)]
    rms = np.sqrt((np.diff(windows, axis=1) ** 2).sum(axis=2).mean())

    assert rms == pytest.approx(device.rms_s2s_deg, rel=0.1)
    assert rms / np.sqrt(windows.var(axis=1).sum(axis=1).mean()) == pytest.approx(device.noise_ratio, rel=0.1)
    assert samples.lost.mean() == pytest.approx(device.loss_fraction, rel=0.1)
    assert (np.isnan(samples.left_x_px).mean() > samples.lost.mean()) == device.separates_eyes
    assert np.array_equal(samples.left_x_px, samples.right_x_px, equal_nan=True) != device.separates_eyes
    assert np.array_equal(
        np.isnan(samples.left_x_px) | (not device.measures_pupil), np.isnan(samples.left_pupil)
    )
    assert np.diff(samples.t_us).std() * device.rate_hz / 1e6 == pytest.approx(
        device.jitter_fraction * np.sqrt(2), rel=0.1
    )


@pytest.mark.parametrize("name", REAL_DEVICES)
def test_the_offset_over_a_grid_of_targets_matches_the_preset(lab, name):
    participant, errors = lab.participant(traits=STEADY), []
    sensor = Sensor(participant.eye, replace(DEVICES[name], wander_deg=0), lab.screen, 1, name)
    for n, (across, down) in enumerate(np.ndindex(5, 5)):
        participant.see(Scene("target", target_px=(192 + 384 * across, 108 + 216 * down)), 3 * n * SECOND_US)
        samples = sensor.measure(3 * (n + 1) * SECOND_US)
        true = participant.eye.trace(samples.t_us)
        error = degrees(lab, *samples.gaze_px()) - degrees(lab, true.x_px, true.y_px)
        errors.append(np.hypot(*np.nanmean(error, axis=0)))

    assert np.mean(errors) == pytest.approx(DEVICES[name].offset_deg, rel=0.1)


def test_the_offset_wanders_slowly(lab):
    eye = lab.participant(traits=replace(STEADY, drift_arcmin2_s=0)).eye
    samples = Sensor(eye, replace(IDEAL, rate_hz=10, wander_deg=0.1), lab.screen, 1, "p01").measure(
        36_000 * SECOND_US
    )
    assert np.diff(degrees(lab, *samples[::600].gaze_px()), axis=0).std() == pytest.approx(0.1, rel=0.1)


def test_an_ideal_device_loses_blinks_and_nothing_else(lab):
    samples, truth = record(lab, IDEAL)
    blinks = truth["blinks"].rows()
    samples = samples[samples.t_us <= blinks[-1][1] + 40_000]

    hidden = np.any([(start <= samples.t_us) & (samples.t_us <= end) for start, end in blinks], axis=0)
    assert np.array_equal(samples.lost, hidden)


def test_gaze_dips_and_the_pupil_shrinks_at_the_edges_of_a_blink(lab):
    (clean, truth), (marred, _) = (record(lab, replace(IDEAL, blink_artefact=size)) for size in (0, 1))
    start_us, end_us = truth["blinks"].row(0)
    edges = [start_us // 1000 - 5, end_us // 1000 + 5]

    assert all((marred.left_y_px - clean.left_y_px)[edges] > lab.screen.px_per_deg[1])
    assert all((marred.left_pupil / clean.left_pupil)[edges] < 0.8)


@given(device=devices, stop_us=st.integers(0, SECOND_US), gap_us=st.integers(-1000, 10**10))
def test_a_restart_leaves_out_the_gap_and_repeats_nothing(lab, device, stop_us, gap_us):
    sensor = Sensor(lab.participant().eye, device, lab.screen, 1, "p01")
    before = sensor.measure(stop_us)
    sensor.start(stop_us + gap_us)
    after = sensor.measure(stop_us + gap_us + SECOND_US)

    slack = 2 * np.sqrt(3) * device.jitter_fraction + 0.02
    assert 0 <= after.t_us[0] - (stop_us + gap_us) < 1000 + (1 + slack) * 1e6 / device.rate_hz
    assert all(np.diff(Samples.concatenate([before, after]).t_us) > (1 - slack) * 1e6 / device.rate_hz)


def test_unknown_devices_and_impossible_rates_are_refused():
    with pytest.raises(InputError, match="ideal, tobii-1750"):
        find_device("tobii")
    for rate_hz in (9, 10_001, float("nan")):
        with pytest.raises(InputError, match="from 10 to 10,000"):
            replace(IDEAL, rate_hz=rate_hz)
