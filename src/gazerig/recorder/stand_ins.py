"""Puts a stand-in for the participant into a rig, unknown to the presenter."""

from dataclasses import dataclass, replace

from gazerig.core.clock import Clock
from gazerig.core.errors import TrackerError
from gazerig.core.scene import NEVER_US, STIMULUS_KINDS, InputEvent, Participant, Scene, SeesChanges
from gazerig.core.tracker import Tracker
from gazerig.presenter.frame import Frame
from gazerig.presenter.rig import Input, Monitor, Rig

_MOST_FAILURES = 5
_PATIENCE_US = 60_000_000


def with_stand_in(rig: Rig, stand_in: Participant) -> Rig:
    return replace(
        rig, display=_Watched(rig.display, stand_in), input=_Acting(rig.input, stand_in, rig.clock)
    )


class _Watched:
    """A `Monitor` that tells the stand-in of each flip."""

    def __init__(self, display: Monitor, viewer: Participant) -> None:
        self._display, self._viewer = display, viewer
        self.frame_us, self.prepare, self.mark_gaze = display.frame_us, display.prepare, display.mark_gaze

    def show(self, frame: Frame) -> int:
        onset_us = self._display.show(frame)
        self._viewer.see(frame.scene, onset_us)
        return onset_us

    def update(self, frame: Frame) -> int:
        flip_us = self._display.update(frame)
        if isinstance(self._viewer, SeesChanges):
            self._viewer.see_change(frame.scene, flip_us)
        return flip_us


@dataclass(frozen=True)
class _Acting:
    """Whoever watches at the window can still press keys."""

    onlooker: Input
    actor: Participant
    clock: Clock

    def wait(self, until_us: int) -> list[InputEvent]:
        events = self.onlooker.wait(min(until_us, self.actor.next_action_us()))
        return self.actor.take_actions(self.clock.now_us()) + events

    def discard(self) -> list[InputEvent]:
        return self.onlooker.discard()


class Unattended:
    """A stand-in that gives up on a broken tracker, where an operator would have to mend it."""

    def __init__(self, stand_in: Participant, tracker: Tracker) -> None:
        self._stand_in, self._tracker = stand_in, tracker
        self._failures = 0
        self._give_up_us = NEVER_US

    def see(self, scene: Scene, onset_us: int) -> None:
        self._failures = (
            0 if scene.kind in STIMULUS_KINDS else self._failures + (scene.kind == "calibration_failed")
        )
        self._give_up_us = onset_us + _PATIENCE_US if scene.kind in ("trouble", "positioning") else NEVER_US
        self._stand_in.see(scene, onset_us)

    def see_change(self, scene: Scene, flip_us: int) -> None:
        if isinstance(self._stand_in, SeesChanges):
            self._stand_in.see_change(scene, flip_us)

    def next_action_us(self) -> int:
        return self._stand_in.next_action_us()

    def take_actions(self, until_us: int) -> list[InputEvent]:
        if self._failures < _MOST_FAILURES and until_us < self._give_up_us:
            return self._stand_in.take_actions(until_us)
        fault = f"has been silent for {_PATIENCE_US // 10**6} s"
        if self._failures >= _MOST_FAILURES:
            fault = f"has failed {_MOST_FAILURES} calibrations"
        raise TrackerError(
            f"The tracker {fault}, and there is no operator. {self._tracker.trouble or 'Check it.'}"
        )
