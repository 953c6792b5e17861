"""Looks after a live tracker: head position, calibration, drift checks, and waiting out its silences."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from gazerig.core.abilities import Calibrates, KeepsOwnFile, ShowsCamera
from gazerig.core.scene import NEVER_US
from gazerig.core.screen import Geometry, Screen
from gazerig.presenter.calibration import STEP_US, CalibrationRound, Cancelled, Targets
from gazerig.presenter.contingent.cross import Decision, WaitingCross
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.frame import Frame
from gazerig.presenter.head import current_head, eyes_expected
from gazerig.presenter.service_screens import ServiceScreens
from gazerig.presenter.stage import RecordedEvent, Stage

_LEAD_IN_US = 3_000_000
_SILENCE_US = 1_000_000
_EXPLAINED_SILENCE_US = 250_000
_UNEXPLAINED = "The tracker has stopped sending samples. Check its cable, its power and its software."


class LiveMaintenance:
    """A `TrackerMaintenance` for a tracker that is in use, as against replayed.

    Parameters
    ----------
    geometry : Geometry
        If it lacks the distance, that is measured while the head is positioned, and given to `on_measured`.
    start_us : int
        When the clock started. The first screen comes a fixed time later, however a device opens.
    """

    def __init__(
        self,
        experiment: Experiment,
        size_px: tuple[int, int],
        geometry: Geometry,
        start_us: int,
        on_measured: Callable[[Geometry], None] = lambda geometry: None,
    ) -> None:
        self._settings = experiment.calibration
        self._screens = ServiceScreens(experiment.style, experiment.wording, size_px)
        self._targets = Targets(self._screens)
        self._geometry, self._on_measured = geometry, on_measured
        self._first_screen_us = start_us + _LEAD_IN_US
        self._trials_since_check = self._calibrated_us = 0

    def is_silent(self, stage: Stage) -> bool:
        limit_us = _EXPLAINED_SILENCE_US if stage.rig.tracker.trouble else _SILENCE_US
        # Some trackers send nothing while they are set up or calibrated.
        return stage.rig.clock.now_us() - max(stage.recent.heard_us, self._calibrated_us) > limit_us

    def attend(self, stage: Stage, occasion: str, upcoming: Frame | None = None) -> None:
        tracker = stage.rig.tracker
        if occasion == "start" and isinstance(tracker, KeepsOwnFile):
            stage.log.followers.append(tracker.follow_log)
        if occasion == "silence":
            self._wait_for_samples(stage)
        elif not isinstance(tracker, Calibrates):
            return
        elif occasion == "start":
            stage.idle_until(self._first_screen_us)
            if self._settings.points:
                self._calibrate(stage, tracker)
        elif occasion == "calibrate":
            self._calibrate(stage, tracker)
        elif upcoming and self._settings.points and self._settings.drift_check_every:
            if self._trials_since_check >= self._settings.drift_check_every:
                self._check_drift(stage, tracker, upcoming)
            self._trials_since_check += 1

    def hold_cross(self, cross: WaitingCross) -> None:
        # What is unknown of the geometry is taken to be usual, since a radius need not be exact.
        width_px, height_px = self._screens.size_px
        usual = Screen(width_px, height_px, height_mm=Screen.width_mm * height_px / width_px)
        screen = Screen(**asdict(Geometry(**asdict(usual)).updated(self._geometry)))
        cross.until_rested(screen.px_per_deg, partial(self._offer_calibration, cross.stage))

    def recorded_events(self, trial: str | None, kinds: Collection[str]) -> list[RecordedEvent] | None:
        return None

    def recorded_views(self, trial: str | None) -> None:
        return None

    def _offer_calibration(self, stage: Stage, error_deg: float | None, is_last_try: bool) -> Decision:
        tracker = stage.rig.tracker
        stage.show(self._screens.cross_failed(error_deg, isinstance(tracker, Calibrates), is_last_try))
        while event := stage.wait(NEVER_US):
            if event.kind == "calibrate" and isinstance(tracker, Calibrates):
                self._calibrate(stage, tracker)
                return "calibrated"
            if event.kind in ("key", "skip"):
                break
        return "begin" if event and event.kind == "skip" else "again"

    @property
    def _screen(self) -> Screen:
        return self._geometry.complete("Validating a calibration")

    def _calibrate(self, stage: Stage, tracker: Calibrates) -> None:
        is_accepted = False
        while not is_accepted:
            if isinstance(tracker, ShowsCamera):
                self._aim_camera(stage, tracker)
            else:
                self._position_head(stage)
            is_accepted = CalibrationRound(stage, tracker, self._targets, self._settings, self._screen).run()
        self._trials_since_check, self._calibrated_us = 0, stage.rig.clock.now_us()

    def _aim_camera(self, stage: Stage, camera: ShowsCamera) -> None:
        tracker, clock = stage.rig.tracker, stage.rig.clock
        camera.begin_camera()
        try:
            shown, wants_to_go_on = (camera.camera_view(), tracker.trouble), False
            stage.show(self._screens.camera(shown[0], camera.camera_hint, shown[1]))
            while not wants_to_go_on or tracker.trouble:
                event = stage.wait(clock.now_us() + STEP_US, camera.camera_keys)
                if event and event.kind == "skip":
                    return
                if event and event.kind == "key" and event.value in camera.camera_keys:
                    camera.press_camera_key(event.value)
                elif event and event.kind == "key":
                    wants_to_go_on = True
                if shown != (latest := (camera.camera_view(), tracker.trouble)):
                    shown = latest
                    stage.redraw(self._screens.camera(shown[0], camera.camera_hint, shown[1]))
        finally:
            camera.end_camera()

    def _position_head(self, stage: Stage) -> None:
        tracker, clock = stage.rig.tracker, stage.rig.clock
        head = current_head(tracker, stage.recent, clock.now_us())
        stage.show(self._screens.positioning(head, eyes_expected(tracker), None))
        distance_mm, wants_to_go_on = head.distance_mm, False
        while True:
            event = stage.wait(clock.now_us() + STEP_US)
            head, is_silent = current_head(tracker, stage.recent, clock.now_us()), self.is_silent(stage)
            distance_mm = head.distance_mm or distance_mm
            wants_to_go_on |= event is not None and event.kind == "key"
            is_ready = not is_silent and bool(distance_mm or self._geometry.distance_mm)
            if (wants_to_go_on and is_ready) or (event and event.kind == "skip"):
                break
            trouble = (tracker.trouble or _UNEXPLAINED) if is_silent else None
            stage.redraw(self._screens.positioning(head, eyes_expected(tracker), trouble))
        stage.log.event(clock.now_us(), "head_position", **head._asdict())
        if self._geometry.distance_mm is None and distance_mm:
            self._geometry = self._geometry.updated(Geometry(distance_mm=round(distance_mm)))
            self._on_measured(self._geometry)

    def _check_drift(self, stage: Stage, tracker: Calibrates, upcoming: Frame) -> None:
        """It only measures. Shifting all gaze by one look's error can add more error than it removes."""
        self._trials_since_check = 0
        target_px = upcoming.scene.target_px or self._screen.centre_px
        with suppress(Cancelled):
            while True:
                (point,) = self._targets.check(stage, self._screen, "drift_check", [(None, target_px)]).points
                if self.is_silent(stage):
                    self._wait_for_samples(stage)
                    continue
                if point.is_within(self._settings.max_drift_deg):
                    return
                stage.show(self._screens.drifted(point))
                event = stage.wait(NEVER_US, ("v",))
                if event and event.kind == "calibrate":
                    self._calibrate(stage, tracker)
                if not event or event.value != "v":
                    return

    def _wait_for_samples(self, stage: Stage) -> None:
        tracker, clock, heard_us = stage.rig.tracker, stage.rig.clock, stage.recent.heard_us
        last_us = next(iter(stage.recent.last.t_us.tolist()), heard_us)
        reason = tracker.trouble or _UNEXPLAINED
        stage.show(self._screens.trouble(reason))
        try:
            while stage.recent.heard_us == heard_us:
                stage.wait(clock.now_us() + STEP_US)
                if tracker.trouble not in (None, reason):
                    reason = tracker.trouble or reason
                    stage.redraw(self._screens.trouble(reason))
        finally:
            back_us = stage.recent.between(last_us + 1, NEVER_US).t_us.tolist()
            stage.log.event(last_us, "gap", reason, end_us=back_us[0] if back_us else None)
