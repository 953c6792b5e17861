"""Made-up eyes on pages that scroll."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazerig
from gazerig.core.page import Box
from gazerig.core.samples import Samples
from gazerig.core.views import Pane, Views
from gazerig.gaze.events import Events
from gazerig.gaze.events.scrolling import ScrollingDetector

SCREEN = gazerig.Screen()
WHOLE, HEADER = Box(0, 0, SCREEN.width_px, SCREEN.height_px), Box(0, 0, SCREEN.width_px, 200)
RATES_HZ = [60, 250, 1200]
DETECTORS = ["adaptive", "ivt", "idt"]


def eye(rate_hz, path, noise_px=0.2):
    """`path` has rows of ms, x and y, between which the eye moves evenly."""
    times_ms, *places = np.transpose(path)
    t_us = np.arange(0, 1000 * times_ms[-1], 1e6 / rate_hz).astype(np.int64)
    noise = np.random.default_rng(0).normal(0, noise_px, (2, len(t_us)))
    x_px, y_px = (np.array([np.interp(t_us / 1000, times_ms, along) for along in places]) + noise).astype(
        "f4"
    )
    one = {"x_px": x_px, "y_px": y_px, "pupil": np.full(len(t_us), 3, "f4")}
    both = {f"{side}_{name}": column for side in ("left", "right") for name, column in one.items()}
    return Samples.from_columns({"t_us": t_us, "device_t_us": t_us, **both})


def scrolling(steps, above=()):
    views = Views()
    for t_ms, down_px in steps:
        views.add(round(1000 * t_ms), [*above, Pane(WHOLE, (0, down_px))])
    return views


def detected(samples, views, name="adaptive", cuts=()):
    detector = ScrollingDetector(SCREEN, name)
    detector.views = views
    parts = [detector.feed(samples[start:end]) for start, end in pairwise([0, *sorted(cuts), len(samples)])]
    return Events.concatenate([*parts, detector.flush()])


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("step_px", [2, 10])
def test_an_eye_that_follows_its_word_makes_one_fixation_on_it(rate_hz, name, step_px):
    views = scrolling([(0, 0), *((300 + step * 1000 / 60, step_px * (step + 1)) for step in range(30))])
    end_px = 800 - 30 * step_px
    found = detected(
        eye(rate_hz, [(0, 700, 800), (300, 700, 800), (800, 700, end_px), (1100, 700, end_px)]), views, name
    )
    (fixation,) = found.fixations
    middle_us = (fixation["start_us"] + fixation["end_us"]) // 2
    down_px = views.scroll_at([middle_us], [fixation["x_px"]], [fixation["y_px"]])[1, 0]
    assert fixation["end_us"] - fixation["start_us"] > 1_000_000
    assert fixation["y_px"] + down_px == pytest.approx(800, abs=step_px + 0.5)
    assert not len(found.saccades)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("jump_px", [120, 900, 30_000])
def test_a_still_eye_under_a_jump_makes_two_fixations_and_no_saccade(rate_hz, name, jump_px):
    found = detected(
        eye(rate_hz, [(0, 700, 500), (800, 700, 500)]), scrolling([(0, 0), (400, jump_px)]), name
    )
    assert found.fixations["y_px"] == pytest.approx([500, 500], abs=2)
    assert found.fixations["end_us"][0] == pytest.approx(400_000, abs=20_000)
    assert not len(found.saccades)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize(
    "starts_in_header", [True, False], ids=["scrolled unwatched", "scrolled under the eye"]
)
def test_a_look_from_a_fixed_header_far_down_the_page_is_as_long_as_on_the_screen(rate_hz, starts_in_header):
    first_px = 100 if starts_in_header else 600
    path = [(0, first_px), (500, first_px), (550, 100), (900, 100), (950, 600), (1300, 600)]
    samples = eye(rate_hz, [(t_ms, 960, y_px) for t_ms, y_px in path])
    found = detected(samples, scrolling([(0, 0), (200, 30_000)], [Pane(HEADER, (0, 0))]))
    on_still_page = gazerig.detect_events(samples, SCREEN).saccades[-1]
    for name in ("amplitude_deg", "start_y_px", "end_y_px"):
        assert found.saccades[-1][name] == pytest.approx(on_still_page[name], rel=0.02)
    assert found.saccades[-1]["peak_velocity_deg_s"] == pytest.approx(
        on_still_page["peak_velocity_deg_s"], rel=0.05
    )


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_reading_far_down_a_page_gives_the_fixations_of_a_still_one(rate_hz, name):
    path = [(300 * word + t_ms, 400 + 90 * word, 500) for word in range(12) for t_ms in (0, 270)]
    samples = eye(rate_hz, path)
    found = detected(samples, scrolling([(0, 0), (20, 30_000)]), name).fixations[-10:]
    still = gazerig.detect_events(samples, SCREEN, name).fixations[-10:]
    assert found["x_px"] == pytest.approx(still["x_px"], abs=2)
    assert found["start_us"] == pytest.approx(still["start_us"], abs=1.1e6 / min(rate_hz, 250))


def test_a_cover_that_comes_over_the_word_ends_its_fixation():
    views = scrolling([(0, 0)])
    views.add(400_000, [Pane(HEADER, None), Pane(WHOLE, (0, 0))])
    found = detected(eye(250, [(0, 700, 100), (800, 700, 100)]), views)
    assert found.fixations["x_px"] == pytest.approx([700, 700], abs=2)
    assert not len(found.saccades)


@given(
    st.lists(st.tuples(st.integers(50, 1800), st.integers(50, 1000)), min_size=5, max_size=5),
    st.dictionaries(st.integers(1, 1500), st.integers(0, 5000), max_size=12),
    st.lists(st.integers(0, 370), max_size=30),
    st.integers(0, 370),
    st.sampled_from(DETECTORS),
)
def test_any_chunking_gives_the_same_events(places, steps, cuts, blink, name):
    samples = eye(
        250, [(300 * look + t_ms, *place) for look, place in enumerate(places) for t_ms in (0, 270)]
    )
    samples.left_x_px[blink : blink + 30] = samples.left_y_px[blink : blink + 30] = np.nan
    views = scrolling(
        [(0, 0), *sorted(steps.items())], [Pane(HEADER, (0, 0)), Pane(Box(0, 900, 900, 1080), None)]
    )
    whole, cut = detected(samples, views, name), detected(samples, views, name, cuts)
    for kind in ("fixations", "saccades", "blinks"):
        assert getattr(whole, kind).tobytes() == getattr(cut, kind).tobytes()
