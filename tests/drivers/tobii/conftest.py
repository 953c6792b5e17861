import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import gazerig
from gazerig.core.abilities import CalibrationOutcome
from gazerig.drivers.tobii.helper import EMULATED_ONLY


@pytest.fixture(autouse=True)
def no_real_tobii(monkeypatch):
    """Even in a run that names a real device, these tests can neither search for one nor open it."""
    monkeypatch.setenv(EMULATED_ONLY, "1")


@pytest.fixture(scope="session")
def python_310():
    on_path = shutil.which("python3.10")
    found = [
        *([sys.executable] if sys.version_info[:2] == (3, 10) else []),
        *Path.home().glob(".pyenv/versions/3.10*/bin/python"),
        *([on_path] if on_path and "shims" not in on_path else []),
    ]
    return str(found[0]) if found else pytest.skip("needs a Python 3.10")


@pytest.fixture
def clock():
    return gazerig.VirtualClock()


@pytest.fixture
def emulated(tobii_sdks, clock):
    """Opens `emulated:tobii` with these options, and starts it."""

    def open_it(options="", start=True):
        tracker = stack.enter_context(gazerig.open_tracker(f"emulated:tobii?{options}", clock=clock))
        if start:
            tracker.start()
        return tracker

    with ExitStack() as stack:
        yield open_it


@pytest.fixture
def calibrate(clock):
    """Gives an attempt's outcome, and the numbers of the points that were shown."""

    def run(tracker, points=((192, 108), (960, 540), (1728, 972)), redo=None):
        tracker.begin_calibration(points, redo)
        shown = {}
        for _ in range(300):
            step = tracker.calibration_step()
            if isinstance(step, CalibrationOutcome):
                return step, list(shown)
            if step:
                shown[step.number] = None
                tracker.collect_point()
            clock.advance(0.2)
            tracker.read()
        pytest.fail("the calibration never ended")

    return run
