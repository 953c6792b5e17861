from contextlib import ExitStack

import pytest

import gazerig
from gazerig.core.abilities import CalibrationOutcome
from gazerig.drivers.eyelink.helper import EMULATED_ONLY
from gazerig.presenter.validation import calibration_points


@pytest.fixture(autouse=True)
def no_real_eyelink(monkeypatch):
    """Even in a run that names a real device, these tests cannot open a Host."""
    monkeypatch.setenv(EMULATED_ONLY, "1")


@pytest.fixture
def clock():
    return gazerig.VirtualClock()


@pytest.fixture
def emulated(clock):
    """Opens `emulated:eyelink` with these options, and starts it. Unless they name a device, it is that of `sim`."""

    def open_it(options=""):
        if "device=" not in options:
            options += "&device=tobii-tx300" + "&rate=120" * ("rate=" not in options)
        tracker = stack.enter_context(gazerig.open_tracker(f"emulated:eyelink?{options}", clock=clock))
        tracker.start()
        return tracker

    with ExitStack() as stack:
        yield open_it


@pytest.fixture
def calibrate():
    """Gives an attempt's outcome, the places that were shown by their numbers, and the samples meanwhile."""

    def run(tracker, clock, count=9):
        tracker.begin_calibration(calibration_points(count, (1920, 1080)))
        shown, blocks = {}, []
        for _ in range(300):
            step = tracker.calibration_step()
            if isinstance(step, CalibrationOutcome):
                return step, shown, gazerig.Samples.concatenate(blocks)
            if step:
                shown[step.number] = step.position_px
                tracker.collect_point()
            clock.advance(0.2)
            blocks.append(tracker.read())
        pytest.fail("the calibration never ended")

    return run
