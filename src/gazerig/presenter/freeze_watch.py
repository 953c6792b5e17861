"""Notices when the stage's loop has stood still, and takes in the gaze that piled up meanwhile."""

from collections.abc import Callable

from gazerig.core.clock import Clock
from gazerig.presenter.recent_gaze import RecentGaze
from gazerig.storage.freezes import SHORTEST_FREEZE_US

# After a freeze, a driver's threads need a moment to hand over what has piled up.
_THAW_US, _CATCH_UP_STEP_US = 500_000, 10_000


class FreezeWatch:
    """`report` gets the start and end of each freeze. Until `thawed_us`, a silent tracker is not to blame."""

    def __init__(self, clock: Clock, recent: RecentGaze, report: Callable[[int, int], None]) -> None:
        self._clock, self._recent, self._report = clock, recent, report
        self._alive_us: int | None = None
        self.thawed_us = 0

    def start(self) -> int:
        """Returns the time."""
        self._alive_us = self._clock.now_us()
        return self._alive_us

    def stop(self) -> None:
        self.check()
        self._alive_us = None

    def check(self, excused_until_us: int = 0) -> None:
        """Report it if the loop has stood still since the last call, and was not meant to wait."""
        if self._alive_us is None:
            return
        since_us, self._alive_us = max(self._alive_us, excused_until_us), self._clock.now_us()
        if self._alive_us - since_us >= SHORTEST_FREEZE_US:
            self._report(since_us, self._alive_us)
            if self._recent.heard_us > since_us - _THAW_US:  # else the tracker was silent already
                self.thawed_us = self._alive_us + _THAW_US

    def catch_up(self, pump: Callable[[], None]) -> None:
        """Take in what piled up during a freeze now, or it would hold up the next screen too."""
        clock, end_us = self._clock, self.thawed_us
        while clock.now_us() < end_us:
            pump()
            if (self._recent.last.t_us > end_us - _THAW_US - SHORTEST_FREEZE_US).any():
                return
            clock.sleep_until(clock.now_us() + _CATCH_UP_STEP_US)
