"""The emulated tracker: bytes in and bytes out, each with its time. It has no port, thread or clock."""

import math
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.core.tracker import Eyes, GazeSource
from gazerig.core.viewport import Viewport
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.emulators.schedule import Schedule
from gazerig.simulator.emulators.smi.calibration import (
    DEFAULT_PLACES,
    CalibrationAttempt,
    EmulatedCalibration,
    Place,
)
from gazerig.simulator.emulators.smi.sample_text import Scale, sample_lines
from gazerig.simulator.emulators.smi.wire import Wire

_QUEUE_US = 5_000
_LONGEST_STEP_US = 10_000_000
_LONGEST_COMMAND, _REMEMBERED = 2048, 10_000
_CLOCK_AT_BOOT_US, _CLOCK_RANGE_US = 20_000_000, 10**13
_ECHOED = ("ET_REC", "ET_CLR")
_RANDOM_ORDER, _AUTO_ACCEPT = 1, 2


@dataclass
class IdfRecording:
    """What an IDF file would hold, as far as a test needs it."""

    samples: int = 0
    markers: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))


@dataclass
class DeviceSettings:
    """All that a tracker forgets when it is switched off. `places` are in pixels of `area_px`."""

    area_px: tuple[int, int]
    format: str = "%TS %SX %SY"
    every_nth: int | None = None
    """None while it is not streaming."""
    places: dict[int, Place] = field(default_factory=dict)
    parameters: list[int] = field(default_factory=lambda: [1, 0, 1, 0])
    check_level: int = 2
    point_count: int = 5
    is_recording: bool = False
    buffer: IdfRecording = field(default_factory=IdfRecording)


class _Command(NamedTuple):
    due_us: int
    text: str


class IViewX:
    """Runs from `start_us`, on a `source` that has been started.

    Parameters
    ----------
    baud : int or None
        None for a network.
    viewport : callable, optional
        Where `screen` lies on the monitor, if it does not fill it.
    show : callable, optional
        Is told each calibration target in pixels of `screen` (None after the last), and from when.

    Attributes
    ----------
    commands : deque of str
        The latest that were heard.
    files : dict
        What has been saved, by path.
    """

    def __init__(
        self,
        source: GazeSource,
        screen: Screen,
        start_us: int = 0,
        *,
        baud: int | None = 115_200,
        eyes: Eyes = "both",
        faults: Faults | None = None,
        viewport: Callable[[], Viewport] | None = None,
        show: Callable[[Place | None, int], None] = lambda place, t_us: None,
    ) -> None:
        self.commands: deque[str] = deque(maxlen=_REMEMBERED)
        self.files: dict[str, IdfRecording] = {}
        self.settings = DeviceSettings((screen.width_px, screen.height_px))
        self._source, self._screen, self._show = source, screen, show
        self._viewport = viewport or (lambda: Viewport(screen.width_px, screen.height_px))
        self._sides = ("left", "right") if eyes == "both" else (eyes,)
        self._schedule = Schedule(faults or Faults(), start_us)
        self._wire = Wire(baud, self._schedule)
        self._rng = random_stream(self._schedule.seed, "smi", "order")
        self._now_us = start_us - 1
        self._unfinished, self._heard_us = b"", start_us
        self._queue: deque[_Command] = deque()
        self._latest_calibration: EmulatedCalibration | None = None
        self._sample_count = 0
        self._clock_shift_us: int | None = 0

    def is_plugged_in(self, t_us: int) -> bool:
        return not self._schedule.at("unplug", t_us)

    def write(self, data: bytes, t_us: int) -> None:
        """A client began to send these bytes at `t_us`, which may lie ahead of the last `read`."""
        self._heard_us = max(self._heard_us, t_us) + round(len(data) * self._wire.byte_us)
        if not self.is_plugged_in(self._heard_us):
            self._unfinished = b""
            return
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[:_LONGEST_COMMAND]
        for line in lines:
            text = line[:_LONGEST_COMMAND].decode("latin-1").strip("\0 \t\r")
            wait_us = 0 if text.startswith(("ET_REM", "ET_INC")) else _QUEUE_US
            if text and len(self._queue) < _REMEMBERED:
                self._queue.append(_Command(self._heard_us + wait_us, text))

    def read(self, until_us: int) -> list[tuple[int, bytes]]:
        """Run until then, and give what has reached the client, each piece with the time of its last byte."""
        while self._now_us < until_us:
            self._step(min(until_us, self._now_us + _LONGEST_STEP_US))
        return self._wire.arrivals(until_us)

    def _step(self, until_us: int) -> None:
        """Up to the next thing that happens."""
        from_us = self._now_us + 1
        upsets = [
            fault
            for kind in ("jump", "unplug")
            for fault in self._schedule.during(kind, from_us, until_us)
            if fault.start_us >= from_us
        ]
        due_us = [until_us, *(fault.start_us for fault in upsets)]
        due_us += [self._queue[0].due_us] if self._queue else []
        due_us += [self._calibration.tick_us] if self._calibration else []
        self._now_us = now_us = max(min(due_us), from_us)
        self._take_samples(self._source.measure(now_us))

        for fault in (fault for fault in upsets if fault.start_us == now_us):
            if fault.kind == "unplug":
                self._switch_off()
            elif self._clock_shift_us is not None:
                self._clock_shift_us += round(1000 * fault.size)
        while self._queue and self._queue[0].due_us <= now_us:
            self._obey(self._queue.popleft().text)
        if self._calibration and self._calibration.tick_us <= now_us:
            self._calibration.tick(now_us)

    @property
    def _calibration(self) -> EmulatedCalibration | None:
        """The one that is going on."""
        latest = self._latest_calibration
        return None if latest is None or latest.is_over else latest

    def _switch_off(self) -> None:
        self._end_calibration()
        self.settings = DeviceSettings((self._screen.width_px, self._screen.height_px))
        self._clock_shift_us = None

    def _take_samples(self, samples: Samples) -> None:
        if not len(samples):
            return
        samples, settings = self._on_own_clock(self._schedule.as_the_camera_has(samples)), self.settings
        if self._calibration:
            self._calibration.watch(samples)
        settings.buffer.samples += len(samples) * settings.is_recording
        if settings.every_nth:
            sent = samples[-self._sample_count % settings.every_nth :: settings.every_nth]
            scale = Scale(settings.area_px, self._viewport(), self._screen.distance_mm)
            lines = sample_lines(settings.format, sent, self._sides, scale)
            for t_us, line in zip(sent.t_us.tolist(), lines, strict=True):
                self._wire.send_sample(t_us, line)
        self._sample_count += len(samples)

    def _on_own_clock(self, samples: Samples) -> Samples:
        if self._clock_shift_us is None:
            self._clock_shift_us = _CLOCK_AT_BOOT_US - int(samples.device_t_us[0])
        return replace(samples, device_t_us=(samples.device_t_us + self._clock_shift_us) % _CLOCK_RANGE_US)

    def _say(self, *words: object) -> None:
        self._wire.send_reply(self._now_us, " ".join(map(str, words)))

    def _obey(self, text: str) -> None:
        """What is not understood gets no answer."""
        self.commands.append(text)
        name, *words = [
            inside or bare for inside, bare in re.findall(r'"([^"]*)"?|([^\s"]+)', text) or [("", "")]
        ]
        numbers = [int(word) for word in words if re.fullmatch(r"-?[0-9]{1,6}", word)]
        if name in _ECHOED:
            self._say(name)
        self._obey_streaming(name, words)
        self._obey_recording(name, words)
        self._obey_calibration(name, numbers)

    def _obey_streaming(self, name: str, words: list[str]) -> None:
        rate_hz = self._source.info.rate_hz
        match name, words:
            case "ET_PNG", _:
                self._say(name)
            case "ET_SRT", _:
                self._say(name, f"{rate_hz:g}")
            case "ET_INF", ["dev" | "ver"]:
                self._say(name, "gazerig emulator")
            case "ET_FRM", [_, *_]:
                self.settings.format = " ".join(words)
            case "ET_STR", [asked] if re.fullmatch(r"[1-9][0-9]{0,5}(\.[0-9]+)?", asked):
                self.settings.every_nth = max(1, math.ceil(rate_hz / float(asked) - 0.01))
            case "ET_STR", _:
                self.settings.every_nth = 1
            case "ET_EST", _:
                self.settings.every_nth = None

    def _obey_recording(self, name: str, words: list[str]) -> None:
        settings = self.settings
        match name, words:
            case "ET_REC" | "ET_CNT" | "ET_STP" | "ET_PSE", _:
                settings.is_recording = name in ("ET_REC", "ET_CNT")
            case "ET_CLR", _:
                settings.buffer = IdfRecording()
            case "ET_REM", _ if settings.is_recording:
                settings.buffer.markers.append(" ".join(words))
            case "ET_SAV", [path, *rest] if path not in self.files or "OVR" in rest:
                self.files[path] = replace(settings.buffer, markers=settings.buffer.markers.copy())

    def _obey_calibration(self, name: str, numbers: list[int]) -> None:
        settings = self.settings
        match name, numbers:
            case "ET_CSZ", [width_px, height_px] if min(numbers) > 0:
                settings.area_px = width_px, height_px
                self._say(name, *numbers)
            case "ET_CPA", [0 | 1 | 2 | 3 as index, *value]:
                settings.parameters[index] = value[0] if value else settings.parameters[index]
                self._say(name, index, settings.parameters[index])
            case "ET_LEV", [] | [0 | 1 | 2 | 3]:
                settings.check_level = numbers[0] if numbers else settings.check_level
                self._say(name, settings.check_level)
            case "ET_DEF", _:
                settings.places.clear()
            case "ET_PNT", [number, x_px, y_px] if 1 <= number <= len(DEFAULT_PLACES):
                settings.places[number] = x_px, y_px
            case "ET_CAL", [2 | 5 | 9 | 13 as count, *_]:
                settings.point_count = count
                self._say(name, count)
                self._begin_calibration(is_validation=False)
            case "ET_VLS", _:
                self._begin_calibration(is_validation=True)
            case "ET_ACC", _ if self._calibration:
                self._calibration.ask_to_accept(self._now_us)
            case "ET_BRK", _:
                self._say(name)
                self._end_calibration()

    def _begin_calibration(self, is_validation: bool) -> None:
        settings, screen = self.settings, self._screen
        width_px, height_px = settings.area_px
        self._say("ET_CSZ", width_px, height_px)
        targets = []
        for number, (x, y) in enumerate(DEFAULT_PLACES[: settings.point_count], 1):
            x_px, y_px = settings.places.get(number, (round(x * width_px), round(y * height_px)))
            self._say("ET_PNT", number, x_px, y_px)
            targets.append((number, self._viewport().to_pixels(x_px / width_px, y_px / height_px)))
        if settings.parameters[_RANDOM_ORDER]:
            targets[1:] = [targets[1 + index] for index in self._rng.permutation(len(targets) - 1)]
        attempt = CalibrationAttempt(
            targets,
            is_validation,
            accepts_by_itself=bool(settings.parameters[_AUTO_ACCEPT]),
            blind_number=int(self._rng.integers(len(targets))) + 1
            if self._schedule.spoils_attempt("failed-point", self._now_us)
            else None,
            comes_to_nothing=self._schedule.spoils_attempt("empty-calibration", self._now_us),
        )
        self._latest_calibration = EmulatedCalibration(
            attempt,
            self._sides,
            screen,
            self._say,
            lambda place: self._show(place, self._now_us),
            self._now_us,
        )

    def _end_calibration(self) -> None:
        if self._calibration:
            self._calibration.end()
