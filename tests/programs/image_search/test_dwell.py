"""Opening and closing by gaze, on samples that can be counted by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig.core.page import Box
from gazerig.core.samples import Samples
from gazerig.programs.image_search.dwell import Dwell, Glances

BOXES, POPUP = [Box(0, 0, 100, 100), Box(100, 0, 200, 100)], Box(150, 0, 300, 100)
X_PX = {"a": 50, "b": 120, "popup": 170, "off": 500, "lost": np.nan}


def gaze(*looks):
    """At 1000 Hz. Each look is a place and its milliseconds, and the last includes its end."""
    x_px = np.repeat([X_PX[place] for place in looks[::2]], looks[1::2])
    x_px = np.append(x_px, x_px[-1])
    return Samples.from_gaze(1000 * np.arange(len(x_px)), x_px, x_px * 0 + 50)


@pytest.mark.parametrize(
    ("looks", "spent", "chosen"),
    [
        pytest.param(("b", 799), None, None, id="799 ms does not open"),
        pytest.param(("b", 800), None, 1, id="800 ms does"),
        pytest.param(("a", 400, "lost", 100, "a", 300), None, 0, id="100 ms lost is bridged"),
        pytest.param(("a", 400, "b", 100, "a", 300), None, 0, id="so is 100 ms elsewhere"),
        pytest.param(("a", 400, "off", 101, "a", 799), None, None, id="a longer gap starts anew"),
        pytest.param(("off", 900, "lost", 900), None, None, id="no thumbnail opens nothing"),
        pytest.param(("a", 900, "lost", 300, "a", 900), 0, None, id="the last one does not fire again"),
        pytest.param(("a", 900, "off", 50, "a", 800), 0, 0, id="until gaze has left it"),
    ],
)
def test_opening(looks, spent, chosen):
    dwell = Dwell(BOXES, 1000, spent)
    dwell.feed(gaze(*looks))
    assert dwell.chosen == chosen


@pytest.mark.parametrize(
    ("looks", "has_left"),
    [
        pytest.param(("popup", 500, "a", 149), False, id="149 ms outside does not close"),
        pytest.param(("popup", 500, "a", 100, "off", 50), True, id="150 ms does"),
        pytest.param(("a", 100, "popup", 10, "a", 100), False, id="a return starts anew"),
        pytest.param(("popup", 500, "lost", 400, "popup", 10), False, id="a blink does not close"),
        pytest.param(("popup", 500, "lost", 1000), True, id="looking away from the screen does"),
    ],
)
def test_closing(looks, has_left):
    glances = Glances(POPUP, BOXES, 1000)
    glances.feed(gaze(*looks))
    assert glances.has_left == has_left


@given(st.lists(st.integers(0, 2200), max_size=6))
def test_any_chunking_gives_the_same_and_a_covered_part_gets_no_glance(cuts):
    samples = gaze("popup", 700, "b", 400, "lost", 200, "a", 899)
    dwell, glances = Dwell(BOXES[:1], 1000), Glances(POPUP, BOXES, 1000)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        dwell.feed(samples[start:end])
        glances.feed(samples[start:end])
    assert (dwell.chosen, dict(glances.seconds)) == (0, pytest.approx({0: 0.9, 1: 0.4}))
