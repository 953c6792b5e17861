import io
from types import SimpleNamespace

import gazerig
import numpy as np
import pytest
import serial
from gazerig.testing import TrackerContract
from hypothesis import given, settings
from hypothesis import strategies as st

from my_tracker import RATE_HZ, USB_VENDOR, AcmeBackend, Parser

pytestmark = pytest.mark.gazerig(device="ideal", rate_hz=RATE_HZ)


class FakeAcme(io.RawIOBase):
    """The device's end of the cable, with a simulated reader in front of it."""

    BOOTED_MS = 123_456

    def __init__(self, camera):
        self.camera, self.is_streaming, self.waiting = camera, False, b""

    @property
    def in_waiting(self):
        samples, screen = self.camera.read(), self.camera.screen
        if self.is_streaming:
            for t_us, x_px, y_px in zip(samples.t_us, *samples.gaze_px(), strict=True):
                x, y = x_px / screen.width_px, y_px / screen.height_px
                self.waiting += f"{self.BOOTED_MS + t_us // 1000} {x:.5f} {y:.5f}\n".encode()
        return len(self.waiting)

    def read(self, size):
        data, self.waiting = self.waiting[:size], self.waiting[size:]
        return data

    def reset_input_buffer(self):
        self.read(self.in_waiting)

    def write(self, command):
        self.waiting = self.read(self.in_waiting)  # what was sampled before the command
        self.is_streaming = command == b"GO\n"
        if command == b"TIME\n":
            self.waiting += b"TIME %d\n" % (self.BOOTED_MS + self.camera.clock.now_us() // 1000)


@pytest.fixture
def clock(simulated_tracker):
    return simulated_tracker.clock


@pytest.fixture
def tracker(simulated_tracker, clock, monkeypatch):
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: FakeAcme(simulated_tracker))
    with gazerig.open_tracker("acme:COM3", clock=clock) as tracker:
        yield tracker


class TestContract(TrackerContract):
    pass


def test_gaze_arrives_where_the_participant_looks(tracker, simulated_tracker):
    tracker.start()
    simulated_tracker.look_at(1500, 300)
    simulated_tracker.advance(2)
    assert np.nanmedian(tracker.read().gaze_px(), axis=1) == pytest.approx([1500, 300], abs=20)


def test_only_its_own_ports_are_discovered(monkeypatch):
    ports = [SimpleNamespace(device="COM1", vid=None), SimpleNamespace(device="COM3", vid=USB_VENDOR)]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    assert [address for address, _ in AcmeBackend.discover()] == ["acme:COM3"]


@settings(max_examples=25)
@given(cut=st.integers(0, 40))
def test_the_parser_takes_bytes_cut_anywhere(cut):
    data, parser = b"10 0.5 0.25\njunk\n20 nan nan\n30 1 0\n", Parser()
    rows = np.vstack([parser.feed(data[:cut]), parser.feed(data[cut:])])
    np.testing.assert_equal(rows, [[10, 0.5, 0.25], [20, np.nan, np.nan], [30, 1, 0]])
