"""Saved traffic, played through the driver with no SDK."""

from pathlib import Path

import numpy as np
import pytest

import gazerig
import gazerig.fixtures
from gazerig.backends.trackers import connect_alone, find_backend
from gazerig.drivers.tobii.sdk import HOME_VARIABLE
from gazerig.storage.traffic import write_traffic
from gazerig.testing.contract import TrackerContract, collect

TRANSCRIPT = Path(gazerig.fixtures.__file__).with_name("tobii-unplugged.jsonl")


@pytest.fixture
def no_sdk(monkeypatch, tmp_path):
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path))


class TestContract(TrackerContract):
    @pytest.fixture
    def tracker(self, clock, no_sdk):
        with gazerig.open_tracker(f"tobii?traffic={TRANSCRIPT}", clock=clock) as tracker:
            yield tracker


def run(address, seconds, start_us=0, step_s=0.2, tap=None):
    clock = gazerig.VirtualClock(start_us)
    with connect_alone(find_backend(address), clock, None, tap=tap) as tracker:
        tracker.start()
        return collect(tracker, clock, seconds, step_s), tracker


def test_the_shipped_transcript_gives_the_gaze_and_the_gap_that_it_was_made_with(no_sdk):
    assert find_backend(f"tobii?traffic={TRANSCRIPT}").supports_virtual_time
    samples, tracker = run(f"tobii?traffic={TRANSCRIPT}", 3, start_us=7_000_000, step_s=0.05)
    assert tracker.info.rate_hz == 60
    assert len(samples) + tracker.dropped == pytest.approx(180, abs=1)
    assert np.diff(samples.t_us).max() == pytest.approx(500_000, abs=40_000)
    assert 7_000_000 <= samples.t_us[0] < 7_020_000
    assert [notice.kind for notice in tracker.take_notices()] == ["trouble", "restored", "dropped"]


@pytest.mark.parametrize("faults", ["drift,jitter,split@1,garbage@1", "crash@1", "hang@1", "unplug@1+2"])
def test_playback_gives_the_samples_of_the_original(tobii_sdks, tmp_path, faults):
    traffic = []
    original, first = run(f"emulated:tobii?faults={faults}", 6, tap=traffic.append)
    write_traffic(tmp_path / "traffic.jsonl", {}, traffic)
    again, second = run(f"tobii?traffic={tmp_path / 'traffic.jsonl'}", 6)
    np.testing.assert_array_equal(again.t_us, original.t_us)
    np.testing.assert_array_equal(again.left_x_px, original.left_x_px)
    assert second.dropped == first.dropped


def test_the_end_of_the_traffic_is_trouble():
    assert "goes no further" in run(f"tobii?traffic={TRANSCRIPT}", 9)[1].trouble


@pytest.mark.parametrize(
    "piece",
    ['[0, "sent", "ET_PNG\\n"]', '[0, "received", "ET_SPL 1\\n"]', '[0, "received", "{\\"gaze\\": 1}\\n"]'],
)
def test_other_traffic_is_refused(tmp_path, piece):
    (tmp_path / "other.jsonl").write_text('{"gazerig_traffic": 1}\n' + piece)
    with pytest.raises(gazerig.InputError, match="not a Tobii tracker's"):
        gazerig.open_tracker(f"tobii?traffic={tmp_path / 'other.jsonl'}")
