"""The contract suite on a lab's own device, with someone looking at its screen: `pytest --tracker ADDRESS`."""

import pytest

import gazerig
from gazerig.testing.contract import TrackerContract


class TestNamedTracker(TrackerContract):
    delay_s = 0.25

    @pytest.fixture
    def clock(self):
        return gazerig.SystemClock()

    @pytest.fixture
    def tracker(self, request, clock):
        if not (address := request.config.getoption("--tracker")):
            pytest.skip("no device is named with --tracker")
        with gazerig.open_tracker(address, clock=clock) as tracker:
            yield tracker
