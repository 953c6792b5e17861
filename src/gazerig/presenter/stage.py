"""Holds one screen at a time, while keeping gaze flowing to the log and obeying the operator."""

import math
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal

from gazerig.core.scene import NEVER_US, STIMULUS_KINDS, InputEvent
from gazerig.presenter.frame import Frame
from gazerig.presenter.rig import Rig
from gazerig.storage.log import Log

_PARTICIPANT_KINDS = ("key", "text", "click")


class Stopped(Exception):
    """The run ends early, on purpose. The argument is the reason that is stored."""


@dataclass(frozen=True)
class Reply:
    """How a screen ended. `shown_us` is how long it had been visible, pauses aside."""

    kind: Literal["key", "choice", "timeout", "skip"]
    value: str
    t_us: int
    shown_us: int


class Stage:
    """Set `stop_reason`, from a signal handler if need be, to stop between two reads of the tracker."""

    def __init__(self, rig: Rig, log: Log, pause_frame: Frame, *, gaze_overlay: bool = False) -> None:
        self.rig, self.log = rig, log
        self.stop_reason: str | None = None
        self._pause_frame = pause_frame
        self._overlay = gaze_overlay
        self._next_overlay_us = 0
        self._gaze_px: tuple[float, float] | None = None
        self._due_us: int | None = None
        self._operator_requests: list[InputEvent] = []

    def hold(
        self,
        frame: Frame,
        *,
        duration_us: int | None = None,
        other_keys: Collection[str] = (),
        upcoming: Frame | None = None,
        edit: Callable[[InputEvent], Frame] | None = None,
    ) -> Reply:
        """Show `frame` until it is answered, skipped or out of time.

        `upcoming` is drawn meanwhile, to be ready for its flip. `edit` gets every other key and
        character, and returns the frame to show from then on.
        """
        shown_before_us = 0
        while True:
            onset_us = self._show(frame)
            if upcoming:
                self._prepare(upcoming)
            end_us = NEVER_US if duration_us is None else onset_us + duration_us - shown_before_us
            event, frame = self._await_ending(frame, end_us, other_keys, edit)
            if event is None:
                self._due_us = end_us
                return Reply("timeout", "", end_us, shown_before_us + end_us - onset_us)
            # The first refresh after a key, or the one after it, is as soon as a screen can change.
            self._due_us = event.t_us + self.rig.display.frame_us * 3 // 2
            shown_before_us += max(0, event.t_us - onset_us)
            if event.kind == "skip":
                return Reply("skip", "", event.t_us, shown_before_us)
            if event.kind != "pause":
                choice = _chosen(frame, event)
                return Reply(
                    "key" if choice is None else "choice", choice or event.value, event.t_us, shown_before_us
                )
            self._pause()

    def pump(self) -> None:
        """Move gaze from the tracker to the log."""
        block = self.rig.tracker.read()
        self.log.samples(block)
        if self._overlay and len(block):
            x_px, y_px = (float(axis[0]) for axis in block[-1:].gaze_px())
            self._gaze_px = (x_px, y_px) if math.isfinite(x_px + y_px) else None

    def _show(self, frame: Frame) -> int:
        self._prepare(frame)
        onset_us = self.rig.display.show(frame)
        scene = frame.scene
        self.log.screen(onset_us, scene.kind, scene.page_number if scene.kind in STIMULUS_KINDS else None)
        if self._due_us is not None and onset_us - self._due_us > self.rig.display.frame_us // 2:
            self.log.event(onset_us, "late_frame", scene.kind, late_ms=(onset_us - self._due_us) / 1000)
        self._set_aside(self.rig.input.discard())
        return onset_us

    def _set_aside(self, events: list[InputEvent]) -> None:
        """What the participant did before a screen appeared cannot answer it. The operator still counts."""
        for event in events:
            if event.kind in _PARTICIPANT_KINDS:
                self.log.event(event.t_us, "ignored_input", event.value or event.kind)
            else:
                self._operator_requests.append(event)

    def _prepare(self, frame: Frame) -> None:
        if frame.image is None:
            self.rig.display.prepare(frame)
            return
        # Decoding a photograph can take longer than gaze may wait unrecorded.
        with ThreadPoolExecutor(1) as pool:
            drawing = pool.submit(self.rig.display.prepare, frame)
            while wait([drawing], timeout=0.02).not_done:
                self.pump()
        drawing.result()

    def _await_ending(
        self,
        frame: Frame,
        end_us: int,
        other_keys: Collection[str],
        edit: Callable[[InputEvent], Frame] | None,
    ) -> tuple[InputEvent | None, Frame]:
        # Asking half a frame early makes the flip land on the refresh nearest to the end.
        deadline_us = end_us - self.rig.display.frame_us // 2
        while self.rig.clock.now_us() < deadline_us:
            events = self._next_events(frame, deadline_us)
            while events:
                event = events.pop(0)
                self._obey(event, frame)
                is_key = event.kind == "key" and (
                    event.value == frame.scene.continue_key or event.value in other_keys
                )
                if is_key or event.kind in ("pause", "skip") or _chosen(frame, event) is not None:
                    self._set_aside(events)
                    return event, frame
                if edit and event.kind in ("key", "text"):
                    frame = edit(event)
                    self.rig.display.update(frame)
        return None, frame

    def _next_events(self, frame: Frame, deadline_us: int) -> list[InputEvent]:
        self.pump()
        if self.stop_reason:
            raise Stopped(self.stop_reason)
        if self._operator_requests:
            events, self._operator_requests = self._operator_requests, []
            return events
        now_us = self.rig.clock.now_us()
        # An update can wait for the refresh, so none is started just before a flip is due.
        if self._overlay and self._next_overlay_us <= now_us < deadline_us - self.rig.display.frame_us:
            self._next_overlay_us = now_us + self.rig.display.frame_us
            self.rig.display.update(frame, self._gaze_px)
        return self.rig.input.wait(min(deadline_us, now_us + self.rig.poll_us))

    def _obey(self, event: InputEvent, frame: Frame) -> None:
        position = dict(zip(("x_px", "y_px"), event.position_px or (), strict=False))
        self.log.event(event.t_us, event.kind, event.value or None, **position)
        if event.kind == "quit":
            raise Stopped("escape")
        if event.kind == "overlay":
            self._overlay = not self._overlay
            self.rig.display.update(frame)

    def _pause(self) -> None:
        self._show(self._pause_frame)
        while (
            event := self._await_ending(self._pause_frame, NEVER_US, (), None)[0]
        ) and event.kind != "pause":
            pass
        self._due_us = None


def _chosen(frame: Frame, event: InputEvent) -> str | None:
    for choice in frame.scene.choices:
        if event.kind == "key" and event.value == choice.key:
            return choice.value
        if event.position_px and choice.box.contains(*event.position_px):
            return choice.value
    return None
