"""The Tobii tracker.

Whatever breaks the stream (a lost connection, silence, a crash or a hang of the SDK) is mended in one way:
open the tracker again, give it back its rate and calibration, and subscribe. All of it moves on in `read`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.abilities import CalibrationOutcome, HeadPosition, Point, ShowPoint
from gazerig.core.clock import Clock
from gazerig.core.errors import InputError, TrackerError
from gazerig.core.samples import Samples
from gazerig.core.tracker import Notice, Tracker, TrackerInfo
from gazerig.core.traffic import Tap
from gazerig.core.viewport import Viewport
from gazerig.drivers.tobii import wording
from gazerig.drivers.tobii.calibration import TobiiCalibration
from gazerig.drivers.tobii.conversation import ABSENCE_US, Conversation, Exchange, Refusal, ask_new_helper
from gazerig.drivers.tobii.head import DisplayArea, head_position
from gazerig.drivers.tobii.link import HelperLink
from gazerig.drivers.tobii.stream import Stream, decode_rows, to_samples
from gazerig.drivers.tobii.timing import FIRST_READINGS, ClockMap

_CLOCK_READING_US, _SILENCE_US, _RETRY_US = 200_000, 2_000_000, 500_000
_FIRST_SAMPLE_S, _IN_FLIGHT_S, _STOP_S = 5, 0.5, 2
_TRIES_PER_HELPER = 20


def find_trackers(link: HelperLink, clock: Clock) -> list[tuple[str, str]]:
    """The SDK's address and a description of each tracker. The real SDK searches the network for them."""
    try:
        (found,) = ask_new_helper(link, clock, {"do": "find"})
    except Refusal as refusal:
        raise TrackerError(wording.refused(refusal)) from refusal
    return [(tracker["address"], wording.describe(tracker)) for tracker in found]


class TobiiTracker(Tracker):
    """A `Tracker` that `Calibrates` and `SeesHead`.

    `Samples.extra` has `left_origin_x_mm` to `right_origin_z_mm`: each eye's position from the tracker.

    Parameters
    ----------
    address : str, optional
        The SDK's own. Without one, exactly one tracker must be found.
    rate_hz : float, optional
        By default, the rate that the tracker is set to.

    Attributes
    ----------
    monitor_mm : (width, height) or None
        The display area that the tracker was set up with.
    """

    can_redo_point = True

    def __init__(
        self,
        link: HelperLink,
        clock: Clock,
        viewport: Callable[[], Viewport],
        *,
        address: str | None = None,
        rate_hz: float | None = None,
        licence: Path | None = None,
        tap: Tap | None = None,
    ) -> None:
        self._clock, self._viewport = clock, viewport
        self._address, self._licence = address, str(licence) if licence else None
        self._conversation = Conversation(link, clock, self._hear, tap)
        self._calibration = TobiiCalibration(self._conversation)
        self._clock_map = ClockMap()
        self._stream: Stream | None = None
        self._rows: list[NDArray[np.void]] = []
        self._blocks: list[Samples] = []
        self._newest = Samples.empty()
        self._guide: dict[str, Any] | None = None
        self._is_streaming = self._is_broken = self._lags = False
        self._heard_us = self._clock_read_us = self._retry_us = self._looked_us = clock.now_us()
        self._arrivals = self._tries = 0
        self._rate_hz, self._why_silent = 0.0, wording.SILENT
        try:
            self._run(self._open(rate_hz))
        except BaseException:
            self._conversation.close()
            raise

    def begin_calibration(self, points_px: Sequence[Point], redo: int | None = None) -> None:
        self._calibration.begin(points_px, redo, self._viewport())
        if self._is_broken or not self._is_streaming:
            self._calibration.interrupt("the tracker is not running")
        self._conversation.pump()

    def calibration_step(self) -> ShowPoint | CalibrationOutcome | None:
        return self._calibration.step()

    def collect_point(self) -> None:
        self._calibration.collect()
        self._conversation.pump()

    def end_calibration(self) -> None:
        self._calibration.end()
        self._conversation.pump()

    def head_position(self) -> HeadPosition | None:
        head = head_position(self._guide, self._newest, self._area)
        return HeadPosition(None, None) if head and self.trouble else head

    def _start(self) -> None:
        self._run(self._read_clock())  # finds out whether the SDK has failed since the last stop
        self._stream = stream = Stream(self._rate_hz, self._clock.now_us(), self._stream)
        self._is_streaming, self._arrivals, self.trouble = True, 0, None
        try:
            self._run(self._reconnect() if self._is_broken else self._subscribe())
            self._conversation.wait(lambda: bool(self._arrivals) or self._is_broken, _FIRST_SAMPLE_S)
            if not self._arrivals:
                raise TrackerError(self.trouble or self._why_silent)
        except BaseException:
            self._is_streaming, self._is_broken = False, True
            self._rows.clear()
            raise
        stream.owed_from_us = self._heard_us = self._clock.now_us()

    def _read(self) -> Samples:
        if self._is_streaming:
            self._conversation.pump()
            self._keep_stream_alive()
            self._convert()
            self._lags |= bool(self._stream and self._stream.missing_until(self._clock.now_us()))
        blocks, self._blocks = self._blocks, []
        return Samples.concatenate(blocks)

    def _stop(self) -> None:
        stream, stop_us = self._stream, self._clock.now_us()
        assert stream
        stream.until_us = stop_us

        def has_drained() -> bool:
            self._convert()
            # Where samples are known to lag, only one from after the stop shows that none is on its way.
            return self._is_broken or stream.is_over or not (self._lags or stream.missing_until(stop_us))

        self._conversation.wait(has_drained, _IN_FLIGHT_S)
        self._calibration.interrupt("the tracker was stopped")
        self._conversation.add(self._unsubscribe())
        self._conversation.wait(lambda: self._conversation.is_idle, _STOP_S)
        self._convert()
        self._is_streaming = False
        self._rows.clear()
        self._count(stream.missing_until(stop_us), stop_us)

    def _close(self) -> None:
        self._conversation.close()

    def _run(self, exchange: Exchange) -> None:
        try:
            self._conversation.run(exchange)
        except Refusal as refusal:
            raise TrackerError(wording.refused(refusal)) from refusal

    def _open(self, rate_hz: float | None) -> Exchange:
        yield from self._conversation.begin()
        if not self._address:
            found = yield {"do": "find"}
            if len(found) != 1:
                raise TrackerError(wording.several_found(found) if found else wording.NONE_FOUND)
            self._address = found[0]["address"]
        device = yield {"do": "open", "address": self._address, "licence": self._licence}
        self._rate_hz = _offered_rate(rate_hz, device["rates_hz"]) if rate_hz else float(device["rate_hz"])
        if device["rate_hz"] != self._rate_hz:
            yield {"do": "set_rate", "rate_hz": self._rate_hz}
        is_emulated = device["firmware_version"] == "emulated"
        self.info = TrackerInfo(wording.describe(device), self._rate_hz, "both", "mm", is_emulated)
        self._area = DisplayArea.if_set(device["corners_mm"])
        self.monitor_mm = self._area.size_mm if self._area else None
        yield from self._calibration.keep()

    def _reconnect(self) -> Exchange:
        self._tries += 1
        if not self._conversation.has_helper or self._tries % _TRIES_PER_HELPER == 0:
            self._convert()
            self._rows.clear()
            self._clock_map = ClockMap()  # nothing says that another process has the same clock
            yield from self._conversation.begin()
        device = yield {"do": "open", "address": self._address, "licence": self._licence}
        self._is_broken = False
        yield from self._calibration.leave_mode()
        if device["rate_hz"] != self._rate_hz:
            yield {"do": "set_rate", "rate_hz": self._rate_hz}
        if self._calibration.data:
            yield {"do": "apply_calibration", "data": self._calibration.data}
        yield from self._subscribe()

    def _subscribe(self) -> Exchange:
        yield {"do": "subscribe"}
        for _ in range(FIRST_READINGS):
            yield {"do": "time"}

    def _unsubscribe(self) -> Exchange:
        yield from self._calibration.leave_mode()
        with suppress(Refusal):
            yield {"do": "unsubscribe"}

    def _recover(self) -> Exchange:
        try:
            yield from self._reconnect()
        except Refusal as refusal:
            self._is_broken = True
            if refusal.kind != "EyeTrackerConnectionFailedError":  # which is no news
                self._break(wording.refused(refusal))
        self._heard_us, self._arrivals = self._clock.now_us(), 0
        self._retry_us = self._heard_us + _RETRY_US

    def _read_clock(self) -> Exchange:
        """It also shows that the SDK still answers."""
        with suppress(Refusal):
            yield {"do": "time"}

    def _keep_stream_alive(self) -> None:
        now_us = self._clock.now_us()
        if self._calibration.is_working:
            self._heard_us = now_us
        if now_us - self._looked_us > ABSENCE_US and 0 <= self._looked_us - self._heard_us < ABSENCE_US:
            # The silence may be our own, so the samples get a moment to come through.
            self._heard_us = max(self._heard_us, now_us - ABSENCE_US)
        self._looked_us = now_us
        if not self._is_broken and now_us - self._heard_us > _SILENCE_US and not self.trouble:
            self._break(self._why_silent)
        if not self._conversation.is_idle:
            return
        self._is_broken |= now_us - self._heard_us > _SILENCE_US
        if self.trouble and self._arrivals and not self._is_broken:
            self.trouble, self._tries, self._why_silent = None, 0, wording.SILENT
            self._notify(Notice(now_us, "restored", "The Tobii tracker sends samples again."))
        if self._is_broken and now_us >= self._retry_us:
            self._conversation.add(self._recover())
            self._conversation.pump()
        elif now_us - self._clock_read_us >= _CLOCK_READING_US:
            self._clock_read_us = now_us
            self._conversation.add(self._read_clock())
            self._conversation.pump()

    def _convert(self) -> None:
        if self._rows and self._stream and self._clock_map.is_ready:
            rows, self._rows = np.concatenate(self._rows), []
            arrived = to_samples(rows, self._clock_map.to_run_us(rows["sdk_us"]), self._viewport())
            samples, missing = self._stream.admit(arrived, self._clock.now_us())
            self._newest = arrived[-1:]
            if len(samples):
                self._blocks.append(samples)
                self._count(missing, int(samples.t_us[-1]))

    def _count(self, missing: int, t_us: int) -> None:
        if missing:
            message = f"{missing:,} of the Tobii tracker's samples did not arrive."
            self._notify(Notice(t_us, "dropped", message, dropped=missing))

    def _break(self, trouble: str) -> None:
        self._is_broken, self._arrivals = True, 0
        self._calibration.interrupt(trouble[0].lower() + trouble[1:].rstrip("."))
        if trouble != self.trouble:
            self.trouble = trouble
            self._say("trouble", trouble)

    def _say(self, kind: str, message: str) -> None:
        self._notify(Notice(self._clock.now_us(), kind, message))

    def _hear(self, kind: str, content: Any) -> None:
        if kind == "gaze" and self._is_streaming:
            self._rows.append(decode_rows(content))
            self._heard_us, self._arrivals = self._clock.now_us(), self._arrivals + 1
        elif kind == "clock":
            self._clock_map.add(*content)
        elif kind == "head":
            self._guide = content
        elif kind == "unsent":  # they are counted by the gap that they leave
            message = "{malformed} samples were malformed, and {overflow} found the queue full."
            self._say("unsent", message.format(**content))
        elif kind == "ended":
            self._break(f"{content[0].upper()}{content[1:]}. It is being started again.")
        elif kind == "event" and isinstance(content, dict):
            self._hear_event(content)

    def _hear_event(self, event: dict[str, Any]) -> None:
        name = str(event.get("notification_type")).removeprefix("eyetracker_notification_")
        if "error" in event:
            self._hear_error(wording.stream_error(event), str(event.get("source")))
        elif name == "connection_lost":
            self._break(wording.CONNECTION_LOST)
        elif name == "connection_restored":
            self._retry_us = self._clock.now_us()
        elif name == "gaze_output_frequency_changed":
            if event.get("gaze_output_frequency") != self._rate_hz:
                self._break("Another program changed the Tobii tracker's rate. It is being set back.")
        else:
            detail = event.get("faults") or event.get("warnings") or ""
            self._say("device", f"The Tobii tracker reports: {name.replace('_', ' ')} {detail}".strip() + ".")

    def _hear_error(self, message: str, source: str) -> None:
        if "gaze" in source or message == wording.CONNECTION_LOST:
            self._break(message)
        elif "position_guide" not in source:  # which older trackers lack
            self._why_silent = message  # if it does stop the gaze
            self._say("device", message)


def _offered_rate(wanted_hz: float, offered_hz: list[float]) -> float:
    for rate_hz in offered_hz:
        if abs(rate_hz - wanted_hz) < 0.5:
            return rate_hz
    choices = ", ".join(f"{rate_hz:g}" for rate_hz in sorted(offered_hz))
    raise InputError(f"This Tobii tracker cannot sample at {wanted_hz:g} Hz. Choose from {choices}.")
