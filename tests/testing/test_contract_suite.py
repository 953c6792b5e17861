"""The contract must fail the drivers that people get wrong."""

import inspect
from dataclasses import replace

import numpy as np
import pytest

import gazerig
from gazerig.drivers.mouse import MouseTracker
from gazerig.testing import TrackerContract


def changing(**columns):
    return lambda block, clock: replace(block, **{name: new(block, clock) for name, new in columns.items()})


def scaled(block, factor):
    gaze = {name: column * np.float32(factor) for name, column in block.columns().items() if "px" in name}
    return replace(block, **gaze)


def waiting(block, clock):
    clock.advance(0.008)
    return block


def sharing_a_buffer(block, clock):
    BUFFER[: len(block)] = block.t_us
    return replace(block, t_us=BUFFER[: len(block)])


BUFFER = np.zeros(1000, np.int64)
MISTAKES = {
    "fractions of the screen": lambda block, clock: scaled(block, 1 / 1920),
    "lost as zero": lambda block, clock: scaled(block, 0),
    "a pupil in metres": changing(left_pupil=lambda block, _: np.full(len(block), 0.004, np.float32)),
    "milliseconds": changing(device_t_us=lambda block, _: block.t_us // 1000),
    "stamped when read": changing(t_us=lambda block, clock: np.full(len(block), clock.now_us())),
    "stamped ahead": changing(t_us=lambda block, _: block.t_us + 5000),
    "one eye of a single point": changing(right_x_px=lambda block, _: block.left_x_px + 1),
    "a short queue": lambda block, clock: block[-20:],
    "a read that waits": waiting,
    "a shared buffer": sharing_a_buffer,
}


class Flawed(MouseTracker):
    def __init__(self, clock, mistake):
        super().__init__(lambda: (640, 360), clock)
        self.info, self._mistake = replace(self.info, pupil_unit="mm"), mistake

    def _read(self):
        return self._mistake(super()._read(), self._clock)


def run_contract(mistake):
    for name, test in inspect.getmembers(TrackerContract(), inspect.ismethod):
        if name.startswith("test_"):
            clock = gazerig.VirtualClock()
            test(*(Flawed(clock, mistake), clock)[: len(inspect.signature(test).parameters)])


def test_a_sound_driver_passes():
    run_contract(lambda block, clock: block)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_fails(mistake):
    with pytest.raises(AssertionError):
        run_contract(MISTAKES[mistake])
