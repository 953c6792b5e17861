"""The process that holds the Tobii SDK. It is run as a script, by a Python that may have nothing else.

It reads lines of `SENT_US {"do": NAME, ...}`, one request at a time, and answers each with a line of JSON
that has `reply` or `error`. Between the answers come `gaze`, `head`, `event`, `clock` and `unsent`.

Its rules follow from how the SDK behaves:
- A callback only enqueues. It runs under the SDK's lock, and an exception in it is never reported.
- Any call may wait for ever, so the main thread makes none, and stays free to see its parent go.
- No SDK call is left to an exit handler or a destructor, where it would hang.
"""

import base64
import faulthandler
import importlib.util
import json
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

EMULATED_ONLY = "GAZERIG_TOBII_EMULATED_ONLY"
FED = b"\0"
"""Tells an emulator that all which its feed caused has been written. JSON never holds this byte."""

_SAMPLE = struct.Struct("<qq" + "2f?f?3f?" * 2)
_MOST_WAITING = 120_000
_FLUSH_S, _EXIT_S, _FROZEN_S = 0.004, 2, 60
_NOTIFICATIONS = (
    *("CONNECTION_LOST", "CONNECTION_RESTORED", "GAZE_OUTPUT_FREQUENCY_CHANGED", "DISPLAY_AREA_CHANGED"),
    *("DEVICE_FAULTS", "DEVICE_WARNINGS", "STREAM_BUFFER_OVERFLOW"),
)


class Outbox:
    """What waits to be written, in order. A parent that stops reading costs samples, never an answer."""

    def __init__(self, pipe: BinaryIO, most_waiting: int = _MOST_WAITING) -> None:
        self.writing = threading.RLock()
        self._pipe, self._most_waiting = pipe, most_waiting
        self._waiting: deque[tuple[str, Any]] = deque()
        self._overflow = self._overflow_told = 0

    def offer(self, kind: str, data: Any) -> None:
        """The whole of a callback."""
        if len(self._waiting) < self._most_waiting:
            self._waiting.append((kind, data))
        elif kind == "gaze":
            self._overflow += 1

    def put(self, kind: str, data: Any) -> None:
        self._waiting.append((kind, data))

    def flush(self, ending: bytes = b"") -> None:
        with self.writing:
            items = [self._waiting.popleft() for _ in range(len(self._waiting))]
            overflow, self._overflow_told = self._overflow - self._overflow_told, self._overflow
            lines = (json.dumps(message, default=str) + "\n" for message in _messages(items, overflow))
            self._pipe.write("".join(lines).encode() + ending)
            self._pipe.flush()

    def keep_flushing(self) -> None:
        with suppress(OSError):
            while True:
                time.sleep(_FLUSH_S)
                if self._waiting:
                    self.flush()


def _messages(items: list[tuple[str, Any]], overflow: int) -> list[dict[str, Any]]:
    rows, malformed, head, others = [], 0, [], []
    for kind, data in items:
        if kind == "gaze":
            try:
                stamps = data["device_time_stamp"], data["system_time_stamp"]
                rows.append(_SAMPLE.pack(*stamps, *_eye(data, "left"), *_eye(data, "right")))
            except (KeyError, TypeError, OverflowError, struct.error):
                malformed += 1
        elif kind == "head":
            head = [{kind: data}]
        else:
            others.append({kind: data})
    gaze = [{"gaze": base64.b64encode(b"".join(rows)).decode()}] if rows else []
    unsent = [{"unsent": {"malformed": malformed, "overflow": overflow}}] if malformed or overflow else []
    return [*unsent, *gaze, *head, *others]


def _eye(sample: dict[str, Any], eye: str) -> tuple[Any, ...]:
    return (
        *sample[eye + "_gaze_point_on_display_area"],
        sample[eye + "_gaze_point_validity"],
        sample[eye + "_pupil_diameter"],
        sample[eye + "_pupil_validity"],
        *sample[eye + "_gaze_origin_in_user_coordinate_system"],
        sample[eye + "_gaze_origin_validity"],
    )


class Requests:
    """Each public method is a request."""

    def __init__(self, outbox: Outbox, may_touch_devices: bool) -> None:
        self._outbox, self._may_touch_devices = outbox, may_touch_devices
        self._sdk: Any = None
        self._tracker: Any = None
        self._calibration: Any = None
        self._subscribed: set[str] = set()

    def load(self) -> str:
        self._sdk = importlib.import_module("tobii_research")
        return self._sdk.__version__

    def time(self, sent_us: int) -> None:
        self._outbox.put("clock", [sent_us, self._sdk.get_system_time_stamp()])

    def find(self) -> list[dict[str, str]]:
        self._require_permission()
        return sorted(map(_identity, self._sdk.find_all_eyetrackers()), key=lambda found: found["address"])

    def open(self, address: str, licence: str | None) -> dict[str, Any]:
        self._require_permission()
        tracker = self._sdk.EyeTracker(address)
        self.release()
        self._tracker = tracker
        if licence and (failures := tracker.apply_licenses(Path(licence).read_bytes())):
            raise PermissionError(f"it refused the licence file ({failures[0].validation_result})")
        # Errors come first: a refused subscription can look successful, and say so only there.
        self._subscribe("STREAM_ERRORS", "event")
        for name in _NOTIFICATIONS:
            if hasattr(self._sdk, "EYETRACKER_NOTIFICATION_" + name):
                self._subscribe("NOTIFICATION_" + name, "event")
        corners = None
        with suppress(Exception):  # a tracker that has not been set up for a screen
            area = tracker.get_display_area()
            corners = [area.top_left, area.top_right, area.bottom_left]
        return _identity(tracker) | {
            "rates_hz": tracker.get_all_gaze_output_frequencies(),
            "rate_hz": tracker.get_gaze_output_frequency(),
            "corners_mm": corners,
        }

    def set_rate(self, rate_hz: float) -> None:
        self._tracker.set_gaze_output_frequency(rate_hz)

    def subscribe(self) -> None:
        self._subscribe("GAZE_DATA", "gaze")
        with suppress(Exception):  # not every tracker has it
            self._subscribe("USER_POSITION_GUIDE", "head")

    def unsubscribe(self) -> None:
        self._unsubscribe("USER_POSITION_GUIDE")
        self._unsubscribe("GAZE_DATA")

    def retrieve_calibration(self) -> str:
        return base64.b64encode(self._tracker.retrieve_calibration_data() or b"").decode()

    def apply_calibration(self, data: str) -> None:
        self._tracker.apply_calibration_data(base64.b64decode(data))

    def enter_calibration(self) -> None:
        self._calibration = self._sdk.ScreenBasedCalibration(self._tracker)
        self._calibration.enter_calibration_mode()

    def leave_calibration(self) -> None:
        self._calibration = None
        with suppress(Exception):  # it may not be in that mode
            self._sdk.ScreenBasedCalibration(self._tracker).leave_calibration_mode()

    def discard(self, x: float, y: float) -> None:
        with suppress(self._sdk.EyeTrackerOperationFailedError):  # the point may have no data
            self._calibration.discard_data(x, y)

    def collect(self, x: float, y: float) -> None:
        """Its status is no guide: a collection that timed out reports success."""
        self._calibration.collect_data(x, y)

    def compute(self) -> list[dict[str, Any]]:
        try:
            points = self._calibration.compute_and_apply().calibration_points
        except ValueError:  # how the SDK meets a success that has no points
            return []
        return [
            {
                "position": point.position_on_display_area,
                "left_used": self._used([sample.left_eye for sample in point.calibration_samples]),
                "right_used": self._used([sample.right_eye for sample in point.calibration_samples]),
            }
            for point in points
        ]

    def release(self) -> None:
        if self._calibration:
            self.leave_calibration()
        for stream in sorted(self._subscribed):
            self._unsubscribe(stream)

    def _used(self, eyes: list[Any]) -> int:
        return sum(eye.validity == self._sdk.VALIDITY_VALID_AND_USED for eye in eyes)

    def _subscribe(self, stream: str, kind: str) -> None:
        self._unsubscribe(stream)  # one that failed stays registered, and would swallow this one
        self._subscribed.add(stream)
        callback = partial(self._outbox.offer, kind)
        self._tracker.subscribe_to(getattr(self._sdk, "EYETRACKER_" + stream), callback, as_dictionary=True)

    def _unsubscribe(self, stream: str) -> None:
        if stream in self._subscribed:
            self._subscribed.remove(stream)
            with suppress(Exception):  # the SDK forgets it even if the tracker is gone
                self._tracker.unsubscribe_from(getattr(self._sdk, "EYETRACKER_" + stream))

    def _require_permission(self) -> None:
        if not self._may_touch_devices:
            raise PermissionError(f"real trackers are switched off by {EMULATED_ONLY}")


def _identity(tracker: Any) -> dict[str, str]:
    names = ("address", "device_name", "model", "serial_number", "firmware_version")
    return {name: getattr(tracker, name) for name in names}


def _serve(
    requests: Requests, inbox: "queue.SimpleQueue[Any]", outbox: Outbox, at_rest: threading.Event
) -> None:
    while request := inbox.get():
        try:
            outbox.put("reply", getattr(requests, request.pop("do"))(**request))
        except Exception as error:  # the SDK's errors share no base class
            outbox.put("error", {"type": type(error).__name__, "message": str(error)})
        with suppress(OSError):
            outbox.flush()
        at_rest.set()
    requests.release()


def _die_if_frozen() -> None:
    """Native code that hangs with the interpreter's lock stops every thread but this timer's."""
    while True:
        faulthandler.dump_traceback_later(_FROZEN_S, exit=True)
        time.sleep(_FROZEN_S / 4)


def _load_stand_in(path: str, settings: dict[str, Any], at_rest: threading.Event) -> Any:
    spec: Any = importlib.util.spec_from_file_location("tobii_stand_in", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.install(settings, at_rest)


def _in_background(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def main(sdk_folder: str | None, stand_in: tuple[str, dict[str, Any]] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    outbox = Outbox(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # whatever the vendor's code prints stays out of the conversation
    outbox.flush(b"\n")
    sys.path[0:1] = [sdk_folder] if sdk_folder else []
    at_rest = threading.Event()
    at_rest.set()
    emulator = _load_stand_in(*stand_in, at_rest) if stand_in else None
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    requests = Requests(outbox, bool(emulator) or not os.environ.get(EMULATED_ONLY))
    server = _in_background(_serve, requests, inbox, outbox, at_rest)
    _in_background(outbox.keep_flushing)
    _in_background(_die_if_frozen)
    with suppress(OSError, ValueError):  # a parent that is killed may leave half a line
        for line in sys.stdin.buffer:
            sent_us, text = line.split(b" ", 1)
            message = json.loads(text)
            if emulator and "feed" in message:
                at_rest.wait()
                with outbox.writing:  # so that the same feed always gives the same lines
                    emulator.feed(message["feed"])
                at_rest.wait()
                outbox.flush(FED)
            else:
                at_rest.clear()
                inbox.put(message | {"sent_us": int(sent_us)} if message["do"] == "time" else message)
    faulthandler.dump_traceback_later(_EXIT_S, exit=True)
    inbox.put(None)
    server.join()


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
