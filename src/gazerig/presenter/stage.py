"""Holds one screen at a time, while keeping gaze flowing to the log and obeying the operator."""

from collections.abc import Callable, Collection
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from gazerig.core.abilities import TakesMarkers
from gazerig.core.samples import Samples
from gazerig.core.scene import NEVER_US, SERVICE_KINDS, STIMULUS_KINDS, InputEvent
from gazerig.core.views import View
from gazerig.presenter.frame import Frame
from gazerig.presenter.freeze_watch import FreezeWatch
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.recent_gaze import RecentGaze
from gazerig.presenter.rig import DisplayLost, Rig
from gazerig.presenter.workers import Outcome
from gazerig.storage.log import FINISHED, Log

if TYPE_CHECKING:
    from gazerig.presenter.contingent.cross import WaitingCross

_PARTICIPANT_KINDS = ("key", "text", "click", "move", "release", "wheel")
_INTERRUPTIONS = ("pause", "calibrate", "silence")
_DISPLAY_NEWS = ("display_lost", "display_restored")
_FAREWELL_US = 1_500_000
CHANGE_WORK_US = 1000
"""What is allowed for reading a sample and handing over the change that it causes."""


class Stopped(Exception):
    """The run ends early, on purpose. The argument is the reason that is stored."""


@dataclass(frozen=True)
class ScreenOutcome:
    """How a screen ended. `shown_us` is how long it had been visible, pauses aside."""

    kind: Literal["key", "choice", "timeout", "skip"]
    value: str
    t_us: int
    shown_us: int


class RecordedEvent(NamedTuple):
    t_us: int
    kind: str
    value: str | None
    detail: dict[str, Any]


class TrackerMaintenance(Protocol):
    """Looks after the tracker, on screens of its own."""

    def attend(self, stage: "Stage", occasion: str, upcoming: Frame | None = None) -> None:
        """The occasion is "start", "trial" (before `upcoming`), "calibrate" or "silence"."""

    def is_silent(self, stage: "Stage") -> bool: ...

    def hold_cross(self, cross: "WaitingCross") -> None:
        """Return when the trial may begin."""

    def recorded_events(self, trial: str | None, kinds: Collection[str]) -> list[RecordedEvent] | None:
        """Those of a recording that is being repeated in full, on this run's clock. Otherwise None."""

    def recorded_views(self, trial: str | None) -> list[tuple[int, View]] | None:
        """Those of the page whose gaze is being replayed, each with its time on this run's clock. Otherwise None."""


class Watcher(Protocol):
    """Follows a run live. It is called from the loop, so it leaves slow work to a `Worker`."""

    def see(self, onset_us: int, trial: str | None, page: int | None) -> None:
        """A new screen has appeared. `page` is None unless it is a stimulus."""

    def hear(self, block: Samples, now_us: int) -> None:
        """The tracker has been read. The block may be empty, or from the time of an earlier screen."""

    def finish(self) -> None:
        """The last sample has been heard, and the log is still open. It is not called after an error."""


class Stage:
    """Set `stop_reason`, from a signal handler if need be, to stop between two reads of the tracker.

    `frame` is what is on display. A program adds its own to `watchers`. They are kept `news_lag_us` behind,
    where it takes that long to hear what another program shows. Unless it `names_keys`, the log says only when
    a key was pressed.
    """

    def __init__(
        self,
        rig: Rig,
        log: Log,
        pause_frame: Frame,
        maintenance: TrackerMaintenance,
        *,
        gaze_overlay: bool = False,
    ) -> None:
        self.rig, self.log = rig, log
        self.recent = RecentGaze(rig.clock.now_us())
        self.stop_reason: str | None = None
        self._pause_frame, self.maintenance = pause_frame, maintenance
        self._markers = rig.tracker if isinstance(rig.tracker, TakesMarkers) else None
        self._overlay = gaze_overlay
        self._next_overlay_us = 0
        self._awaits_display = False
        self._due_us: int | None = None
        self._waiting: list[InputEvent] = []
        self._freezes = FreezeWatch(rig.clock, self.recent, self._log_freeze)
        self._onset_us = 0
        self._trial_on_display: str | None = None
        self.frame = pause_frame
        self.watchers: list[Watcher] = []
        self.news_lag_us = 0
        self.names_keys = True

    def perform(self, program: Callable[[], object], farewell: Frame) -> str:
        """Start and calibrate the tracker, run `program`, and end the log whatever happens.

        Returns why the run ended: "finished", "escape" or the `stop_reason`.
        """
        reason = "error"
        try:
            self.rig.tracker.start()
            self.log.event(self._freezes.start(), "start")
            self.attend("start")
            program()
            reason = FINISHED
            self.hold(farewell, duration_us=_FAREWELL_US)
        except Stopped as stop:
            reason = FINISHED if reason == FINISHED else str(stop)
        finally:
            try:
                self._freezes.stop()  # a tracker may take its time to stop
                self.rig.tracker.stop()
                self.pump()
                for watcher in self.watchers if reason != "error" else ():
                    watcher.finish()
            finally:
                self.log.end(self.rig.clock.now_us(), reason)
        return reason

    def hold(
        self,
        frame: Frame,
        *,
        duration_us: int | None = None,
        other_keys: Collection[str] = (),
        upcoming: Frame | None = None,
        interaction: Interaction | None = None,
        trigger: int = 0,
    ) -> ScreenOutcome:
        """Show `frame` until it is answered, skipped or out of time; again after each interruption.

        `upcoming` is drawn meanwhile, to be ready for its flip. An `interaction` gets all that the
        participant does, and decides what ends the screen. `trigger` goes out at the onset.
        """
        shown_us, began_us = 0, interaction.began_us if interaction else None
        while True:
            onset_us = self.show(interaction.opening(frame) if interaction else frame, trigger, began_us)
            if interaction:
                interaction.appeared(onset_us)
            if upcoming:
                self._prepare(upcoming)
            end_us = NEVER_US if duration_us is None else onset_us + duration_us - shown_us
            event = self.wait(end_us, other_keys, interaction)
            if event is None:
                self._due_us = end_us
                return ScreenOutcome("timeout", "", end_us, shown_us + end_us - onset_us)
            shown_us += max(0, event.t_us - onset_us)
            frame, began_us = self.frame, None
            if interaction and event.kind in (*_INTERRUPTIONS, "display_lost"):
                interaction.interrupted()
            if event.kind == "pause":
                self._pause()
            elif event.kind in _INTERRUPTIONS:
                self.attend(event.kind)
            elif event.kind != "display_lost":  # `show` waits for the display
                # The first refresh after a key, or the one after it, is as soon as a screen can change.
                # What follows an interaction is not late, unless it was known beforehand.
                is_timed = upcoming or not interaction
                self._due_us = event.t_us + self.rig.display.frame_us * 3 // 2 if is_timed else None
                if choice := frame.scene.choice_made_by(event):
                    return ScreenOutcome("choice", choice, event.t_us, shown_us)
                return ScreenOutcome(
                    "skip" if event.kind == "skip" else "key", event.value, event.t_us, shown_us
                )

    def attend(self, occasion: str, upcoming: Frame | None = None) -> None:
        self.maintenance.attend(self, occasion, upcoming)

    def show(self, frame: Frame, trigger: int = 0, appeared_us: int | None = None) -> int:
        """Flip to `frame`, and return its onset. Without a display, the run is paused until there is one.

        A screen that another program has put up already has its onset at `appeared_us`.
        """
        onset_us, self.frame = self._flip_to(frame), frame
        if appeared_us is not None:
            onset_us = max(min(appeared_us, onset_us), self._onset_us)
        self.send_trigger(trigger)
        self._freezes.check()
        # A late flip belongs to the screen that stayed too long.
        overstayed, self._trial_on_display, self._onset_us = self._trial_on_display, self.log.trial, onset_us
        kind = frame.scene.kind
        page = frame.scene.page_number if kind in STIMULUS_KINDS else None
        self.log.screen(onset_us, kind, page, frame.scene.target_px)
        for watcher in self.watchers:
            watcher.see(onset_us, self.log.trial, page)
        if self._markers and self.log.trial is not None:
            self._markers.mark(f"trial {self.log.trial} {kind}" + ("" if page is None else f" page {page}"))
        if self._due_us is not None and onset_us - self._due_us > self.rig.display.frame_us // 2:
            self.log.trial_event(
                overstayed, onset_us, "late_frame", kind, late_ms=(onset_us - self._due_us) / 1000
            )
        self._due_us = None
        waiting, self._waiting = self._waiting, []
        self._set_aside(waiting + self.rig.input.discard())
        return onset_us

    def redraw(self, frame: Frame) -> int:
        """Flip to `frame`, which counts as the same screen in the log, and return when it appeared."""
        self.frame = frame
        return self.rig.display.update(frame)

    def wait(
        self, end_us: int, other_keys: Collection[str] = (), interaction: Interaction | None = None
    ) -> InputEvent | None:
        """The answer, skip or interruption that ends this screen; None in time for a flip at `end_us`."""
        # Asking half a frame early makes the flip land on the refresh nearest to the end.
        deadline_us = end_us - self.rig.display.frame_us // 2
        poll_us = self.rig.gaze_poll_us if interaction and interaction.follows_gaze else self.rig.poll_us
        listener = interaction if interaction and interaction.follows_samples else None
        react = partial(self._react, listener, deadline_us) if listener else None
        while self.rig.clock.now_us() < deadline_us:
            self.pump(react)
            if self.stop_reason:
                raise Stopped(self.stop_reason)
            if interaction and not self._waiting and (frame := interaction.frame()) is not self.frame:
                if frame is None:
                    return InputEvent(self.rig.clock.now_us(), "over")
                if self._has_time_to_draw(deadline_us):
                    interaction.appeared(self.redraw(frame))
            if listener and listener.is_settled:
                poll_us = self.rig.poll_us
            elif listener:
                poll_us = self.rig.sample_poll_us or self._time_to_last_read_us()
            events = self._next_events(deadline_us, poll_us, is_urgent=bool(listener and listener.is_urgent))
            while events:
                event = events.pop(0)
                self._obey(event)
                if self._ends_screen(event, other_keys, interaction):
                    self._set_aside(events)
                    return event
        return None

    def meanwhile(self, job: Callable[[], Outcome]) -> Outcome:
        """Do a job that can take longer than gaze may wait unrecorded. Nothing else is drawn during it."""
        with futures.ThreadPoolExecutor(1) as pool:
            working = pool.submit(job)
            while futures.wait([working], timeout=0.02).not_done:
                self.pump()
        return working.result()

    def idle_until(self, t_us: int) -> None:
        """Keep recording, and put off whatever the operator asks for."""
        while (now_us := self.rig.clock.now_us()) < t_us and not self.stop_reason:
            self.pump()
            self._set_aside(self._await_input(min(t_us, now_us + self.rig.poll_us)))

    def pump(self, first: Callable[[Samples], None] | None = None) -> None:
        """Move gaze, and the tracker's news, to the log. `first` gets the gaze before that."""
        block = self.rig.tracker.read()
        try:
            if first:
                first(block)
        finally:
            self.log.samples(block)
        now_us = self.rig.clock.now_us()
        self.recent.add(block, now_us)
        for watcher in self.watchers:
            watcher.hear(block, now_us - self.news_lag_us)
        for t_us, kind, message, dropped in self.rig.tracker.take_notices():
            self.log.event(t_us, "tracker", kind, message=message, dropped=dropped)
        if self.rig.triggers:
            self.rig.triggers.tick()
        self._freezes.check()

    def send_trigger(self, code: int) -> None:
        if code and self.rig.triggers:
            failure = self.rig.triggers.send(code)
            detail = {"failure": failure} if failure else {}
            self.log.event(
                self.rig.clock.now_us(), "trigger_failed" if failure else "trigger", str(code), **detail
            )

    def _react(self, interaction: Interaction, deadline_us: int, block: Samples) -> None:
        interaction.hear(block, self.rig.clock.now_us())
        frame = interaction.frame()
        if frame and frame is not self.frame and not self._waiting and self._has_time_to_draw(deadline_us):
            interaction.appeared(self.redraw(frame))

    def _time_to_last_read_us(self) -> int:
        """Until the last read that can change the next refresh."""
        frame_us = self.rig.display.frame_us
        return frame_us - (self.rig.clock.now_us() + CHANGE_WORK_US - self._onset_us) % frame_us

    def _ends_screen(
        self, event: InputEvent, other_keys: Collection[str], interaction: Interaction | None
    ) -> bool:
        if event.kind == "display_lost":
            # A screen that measures nothing can stay, and is drawn again with the display.
            scene = self.frame.scene
            return scene.kind not in (*SERVICE_KINDS, "pause") or scene.target_px is not None
        if event.kind == "display_restored":
            return self._awaits_display
        if event.kind not in _PARTICIPANT_KINDS:
            return event.kind in (*_INTERRUPTIONS, "skip")
        return interaction.respond(event) if interaction else self.frame.scene.is_ended_by(event, other_keys)

    def _set_aside(self, events: list[InputEvent]) -> None:
        """What the participant did before a screen appeared cannot answer it. The operator still counts."""
        for event in events:
            if event.kind in _DISPLAY_NEWS and event.t_us < self._onset_us:
                self._obey(event)
            elif event.kind not in _PARTICIPANT_KINDS or self.frame.scene.takes_earlier_input:
                self._waiting.append(event)
            elif event.kind not in ("move", "wheel"):
                self.log.event(event.t_us, "ignored_input", self._logged_value(event) or event.kind)

    def _flip_to(self, frame: Frame) -> int:
        while True:
            self._freezes.catch_up(self.pump)
            self._prepare(frame)
            with suppress(DisplayLost):
                return self.rig.display.show(frame)
            self._await_display()

    def _await_display(self) -> None:
        """A pause, during which the operator can only stop the run."""
        self.log.event(self.show(self._pause_frame), "display_awaited")
        self._awaits_display = True
        while (event := self.wait(NEVER_US)) and event.kind != "display_restored":
            pass
        self._awaits_display = False

    def _prepare(self, frame: Frame) -> None:
        if frame.is_slow_to_paint:
            self.meanwhile(lambda: self.rig.display.prepare(frame))
        else:
            self.rig.display.prepare(frame)

    def _has_time_to_draw(self, deadline_us: int) -> bool:
        """Drawing can wait for the refresh, so none is started just before a flip is due."""
        return self.rig.clock.now_us() < deadline_us - self.rig.display.frame_us

    def _next_events(self, deadline_us: int, poll_us: int, *, is_urgent: bool) -> list[InputEvent]:
        if self._waiting:
            events, self._waiting = self._waiting, []
            return events
        now_us = self.rig.clock.now_us()
        needs_gaze = self.frame.scene.kind not in SERVICE_KINDS and now_us >= self._freezes.thawed_us
        if needs_gaze and not self._awaits_display and self.maintenance.is_silent(self):
            return [InputEvent(now_us, "silence")]
        if self._has_time_to_draw(deadline_us):
            self._draw_live_gaze(now_us, is_urgent=is_urgent)
        return self._await_input(min(deadline_us, now_us + poll_us))

    def _await_input(self, until_us: int) -> list[InputEvent]:
        self._freezes.check()
        events = self.rig.input.wait(until_us)
        self._freezes.check(excused_until_us=until_us)
        return events

    def _log_freeze(self, start_us: int, end_us: int) -> None:
        self.log.trial_event(self._trial_on_display, start_us, "frozen", None, end_us=end_us)

    def _draw_live_gaze(self, now_us: int, *, is_urgent: bool) -> None:
        if self.rig.operator and not is_urgent:
            self.rig.operator.refresh(self.recent, self.log.trial)
        if self._overlay and self._next_overlay_us <= now_us:
            self._next_overlay_us = now_us + self.rig.display.frame_us
            self.rig.display.mark_gaze(self.recent.latest_px())

    def _obey(self, event: InputEvent) -> None:
        position = dict(zip(("x_px", "y_px"), event.position_px or (), strict=False))
        if event.kind != "move":
            # A skip that had to wait is logged with the screen that it ends.
            t_us = max(event.t_us, self._onset_us) if event.kind == "skip" else event.t_us
            self.log.event(t_us, event.kind, self._logged_value(event), **position)
        if event.kind == "quit":
            raise Stopped("escape")
        if event.kind == "overlay":
            self._overlay = not self._overlay
            self.rig.display.mark_gaze(None)

    def _logged_value(self, event: InputEvent) -> str | None:
        return (event.value or None) if self.names_keys or event.kind not in ("key", "text") else None

    def _pause(self) -> None:
        self.show(self._pause_frame)
        while (event := self.wait(NEVER_US)) and event.kind != "pause":
            if event.kind in _INTERRUPTIONS:
                self.attend(event.kind)
                self.show(self._pause_frame)
