"""Microsaccades, curvature, the pupil, the timing of blinks, and the two eyes."""

from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from gazerig.core.scene import Scene
from gazerig.simulator.devices import find_device
from gazerig.simulator.eye.eye import Eye
from gazerig.simulator.eye.movements import MOVEMENT, Stretch
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.traits import ReaderTraits

IDEAL = find_device("ideal")
STILL = ReaderTraits(blinks_per_minute=0, microsaccades_per_s=0, drift_arcmin2_s=0)
SECOND_US = 1_000_000
MS = np.arange(0, 12 * SECOND_US, 1000)


def eye_following(lab, launches_us, x_px, y_px=540, traits=STILL, sentence_ends=(), **columns):
    """An eye that makes these saccades, each of 40 ms, and then rests."""
    movements = np.zeros(len(launches_us), MOVEMENT)
    columns |= {
        "launch_us": launches_us,
        "landing_us": np.add(launches_us, 40_000),
        "x_px": x_px,
        "y_px": y_px,
    }
    for name, values in columns.items():
        movements[name] = values
    for axis, centre_px in zip("xy", lab.screen.centre_px, strict=True):
        movements[f"from_{axis}_px"] = [centre_px, *movements[f"{axis}_px"][:-1]]
    eye = Eye(lab.screen, traits, np.random.default_rng(1))
    plan = iter([Stretch(movements, launches_us[-1] + 20 * SECOND_US)])
    eye.follow(plan, 0, np.random.default_rng(2), sentence_ends=sentence_ends)
    return eye


def holding_a_target(lab, traits):
    participant = lab.participant(traits=traits)
    participant.see(Scene("target", target_px=(900, 500)), 0)
    return participant


@pytest.mark.parametrize("per_s", [0.5, 2])
def test_microsaccades_come_at_their_rate_and_do_not_split_the_fixation(lab, per_s):
    participant = holding_a_target(lab, replace(STILL, microsaccades_per_s=per_s))
    truth = participant.take_truth(2000 * SECOND_US, final=True)

    assert len(truth["fixations"]) == 1
    assert len(truth["microsaccades"]) == pytest.approx(2000 * per_s, rel=0.1)
    assert truth["microsaccades"]["amplitude_deg"].median() == pytest.approx(0.3, rel=0.05)


def test_the_true_microsaccades_are_in_the_trace_and_on_the_main_sequence(lab):
    participant = holding_a_target(lab, replace(STILL, microsaccades_per_s=2))
    true = participant.eye.trace(MS)
    position = np.column_stack([true.x_px, true.y_px]).astype(float) / lab.screen.px_per_deg
    speed = 1000 * np.hypot(*np.diff(position, axis=0).T)
    rows = participant.take_truth(11 * SECOND_US)["microsaccades"].rows()

    assert len(rows) > 10
    for start_us, end_us, size_deg in rows:
        start, end = start_us // 1000, end_us // 1000 + 40
        assert np.hypot(*(position[end] - position[start])) == pytest.approx(size_deg, abs=1e-3)
        assert speed[start:end].max() == pytest.approx(600 * (1 - np.exp(-size_deg / 6)), rel=0.25)


def test_in_reading_microsaccades_are_rare_and_lie_within_fixations(lab):
    participant = lab.participant(traits=ReaderTraits())
    until_us = lab.show(participant, lab.page(), times=10)
    truth = participant.take_truth(until_us, final=True)
    small, fixations = truth["microsaccades"], truth["fixations"]
    around = fixations[fixations["start_us"].search_sorted(small["start_us"]) - 1]

    assert 0.1 < len(small) / until_us * SECOND_US < 0.5
    assert (around["start_us"] < small["start_us"]).all() and (small["end_us"] <= around["end_us"]).all()


def test_the_truth_needs_no_sensor(lab):
    measured, unseen = lab.participant(), lab.participant()
    for participant in (measured, unseen):
        until_us = lab.show(participant, lab.page(), times=3)
    Sensor(measured.eye, find_device("webcam"), lab.screen, 1, "p01").measure(until_us)

    for ours, theirs in zip(*(p.take_truth(until_us).values() for p in (measured, unseen)), strict=True):
        assert len(ours)
        assert_frame_equal(ours, theirs)


def test_saccades_bow_to_either_side_by_two_to_five_per_cent(lab):
    eye = eye_following(lab, np.arange(1, 100) * 100_000, np.resize([1360, 960], 99))
    aside = (eye.trace(MS).y_px[100:10_000].reshape(99, 100) - 540) / 400
    bows = np.abs(aside).max(axis=1)

    assert 0.019 < bows.min() < 0.025 and 0.045 < bows.max() < 0.051
    assert aside[::2].min() < -0.02 and aside[::2].max() > 0.02


def test_pupil_responses_follow_hoeks_and_levelt_and_add(lab):
    launches_us, peaks_mm = [SECOND_US, 1_400_000, 6 * SECOND_US], [0.2, 0.1, 0.02]
    calm, roused = (
        eye_following(
            lab, launches_us, 1000, traits=replace(STILL, pupil_response=gain), dilation_mm=peaks_mm
        )
        for gain in (0, 1.5)
    )
    since = np.maximum(MS[:, None] - launches_us, 0) / 930_000
    expected = 1.5 * (since**10.1 * np.exp(10.1 * (1 - since))) @ peaks_mm
    pieces = []
    for t_us in np.split(MS, 24):
        pieces.append(roused.trace(t_us).pupil_mm)
        roused.take_truth(t_us[-1])

    assert np.concatenate(pieces) - calm.trace(MS).pupil_mm == pytest.approx(expected, abs=0.003)


def test_the_pupil_shrinks_quickly_in_light_and_recovers_slowly(lab):
    usual, lit = lab.participant(traits=STILL), lab.participant(traits=STILL)
    for participant, brightening in ((usual, 0), (lit, 0.8)):
        participant.see(Scene("blank", brightening=brightening), SECOND_US)
        participant.see(Scene("blank"), 4 * SECOND_US)
    change_mm = lit.eye.trace(MS).pupil_mm - usual.eye.trace(MS).pupil_mm

    assert not change_mm[:1200].any()
    assert change_mm[2250] < -0.7 and change_mm[4250] == pytest.approx(-0.78, abs=0.02)
    assert change_mm[5250] < -0.3 and change_mm[-1] > -0.01
    assert np.abs(np.diff(change_mm)).max() < 0.003


def test_the_pupil_looks_smaller_as_gaze_turns_from_the_camera(lab):
    eye = eye_following(lab, [SECOND_US, 2 * SECOND_US], [0, 960], [0, 1080])
    seen, true = (
        Sensor(eye, replace(IDEAL, pupil_foreshortening=share), lab.screen, 1, "p01").measure(3 * SECOND_US)
        for share in (1, 0)
    )
    centre, top_corner, by_the_camera = (seen.left_pupil / true.left_pupil)[[500, 1500, 2500]]

    assert centre == pytest.approx(1) and 0.9 < top_corner < 0.95 and by_the_camera > 1


def test_the_eyes_differ_a_little_about_the_true_gaze(lab):
    eye = lab.participant(traits=STILL).eye
    samples = Sensor(eye, replace(IDEAL, rate_hz=10), lab.screen, 1, "p01").measure(600 * SECOND_US)

    assert samples.gaze_px()[0] == pytest.approx(960)
    assert 0.05 < np.std(samples.right_x_px - samples.left_x_px) / lab.screen.px_per_deg[0] < 0.15


@pytest.mark.parametrize(
    ("x_px", "sentence_ends"),
    [pytest.param(np.arange(20) * 40, False, id="sweeps"), pytest.param(900, True, id="sentence ends")],
)
def test_blinks_are_about_three_times_as_likely_at_breaks(lab, x_px, sentence_ends):
    count = 100_000
    eye = eye_following(
        lab,
        250_000 * np.arange(count),
        np.resize(x_px, count),
        traits=replace(STILL, blinks_per_minute=10),
        sentence_ends=set(range(19, count, 20)) if sentence_ends else (),
        word_index=np.arange(count),
    )
    places = eye.take_truth(250_000 * count)["blinks"]["start_us"].to_numpy() // 250_000 % 20

    assert np.mean(places == 0) / np.mean(places == 10) == pytest.approx(3, rel=0.25)


def test_blinks_are_likelier_just_after_the_screen_changes(lab):
    participant = lab.participant(traits=replace(STILL, blinks_per_minute=20))
    for number in range(1500):
        participant.see(Scene("target", target_px=(960, 540)), 2 * SECOND_US * number)
    since_us = participant.take_truth(3000 * SECOND_US)["blinks"]["start_us"].to_numpy() % (2 * SECOND_US)
    early, late = (
        np.mean((first < since_us) & (since_us < first + 300_000)) for first in (45_000, 1_500_000)
    )

    assert 2 < early / late < 4
