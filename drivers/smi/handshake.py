"""Finds out what a tracker streams, and whether the line can carry it."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean, median_low

from gazerig.core.errors import TrackerError
from gazerig.core.tracker import Eyes
from gazerig.drivers.clock_fit import delays_agree
from gazerig.drivers.smi.codec import Format, ReplyLine, command
from gazerig.drivers.smi.line import Line
from gazerig.drivers.smi.sequence import SampleLine

STANDARD_BAUDS = (9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600, 3_000_000, 12_000_000)
_EYES: dict[int, Eyes] = {ord("b"): "both", ord("l"): "left", ord("r"): "right"}
_LISTEN_US, _SECOND_PING_US = 3_000_000, 250_000
_FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class RequestedSettings:
    """None leaves the choice to the tracker; for `pupil`, it means "if the line has room"."""

    rate_hz: float | None = None
    eyes: Eyes | None = None
    pupil: bool | None = None
    head: bool = False


@dataclass(frozen=True)
class AgreedSettings:
    """`remarks` say where it is less than the tracker could give, and `readings` are those heard so far."""

    device: str
    rate_hz: float
    eyes: Eyes
    streamed_eyes: Eyes
    format: Format
    start_command: bytes
    remarks: list[str]
    readings: list[SampleLine]


def shake_hands(line: Line, requested: RequestedSettings) -> AgreedSettings:
    """Stream for a moment, since only samples tell the eyes, the true rate and the clock's offset.

    Raises
    ------
    TrackerError
        If no samples come, or they cannot be as requested.
    """
    device, own_hz = _ask_who(line)
    if requested.rate_hz and own_hz and requested.rate_hz > own_hz * 1.01:
        raise TrackerError(
            f"The tracker runs at {own_hz:g} Hz, so it cannot give {requested.rate_hz:g}. "
            "Raise its rate in iView X, or leave out the option rate."
        )
    is_lowered = requested.rate_hz not in (None, own_hz)
    start_command = command("STR", f"{requested.rate_hz:g}") if is_lowered else command("STR")
    expected_hz = requested.rate_hz or own_hz
    line.ask_for(Format())
    line.send(start_command)
    try:
        readings, eyes = _sample(line, requested, expected_hz, own_hz)
    finally:
        line.send(command("EST"))
    for _ in line.drain():
        pass

    rate_hz, remarks = _rate_of(readings, expected_hz), []
    if requested.rate_hz and rate_hz != requested.rate_hz:
        raise TrackerError(
            f"Asked for {requested.rate_hz:g} Hz, the tracker streams at {rate_hz:g}. "
            "Choose a rate that divides its own, or leave out the option rate."
        )
    if expected_hz and rate_hz != expected_hz:
        remarks.append(f"The tracker runs at {expected_hz:g} Hz, but iView X streams at {rate_hz:g}.")
    if requested.eyes and eyes not in ("both", requested.eyes):
        raise TrackerError(
            f"The tracker follows only the {eyes} eye. Change that in iView X, or leave out the option eyes."
        )
    format = _format_that_fits(line.link.baud, requested, rate_hz, own_hz, eyes)
    if requested.pupil is None and not format.pupil:
        remarks.append(
            f"At {rate_hz:g} Hz, {line.link.baud} baud has no room for the pupil, so it is not recorded. "
            "For that, raise the baud, lower the rate or use UDP."
        )
    return AgreedSettings(
        device, rate_hz, requested.eyes or eyes, eyes, format, start_command, remarks, readings
    )


def lowest_baud(format: Format, rate_hz: float, eyes: Eyes) -> int:
    """The slowest standard line that carries this stream."""
    enough = (baud for baud in STANDARD_BAUDS if format.highest_rate_hz(baud, _count(eyes)) >= rate_hz)
    return next(enough, STANDARD_BAUDS[-1])


def _count(eyes: Eyes) -> int:
    return 2 if eyes == "both" else 1


def _ask_who(line: Line) -> tuple[str, float | None]:
    """Not every version answers these, so neither answer is needed."""
    replies = _greet(line)
    if not replies and line.link.baud and _answers_only_after_a_tab(line):
        replies = _greet(line)
    device, rate_hz = "", None
    for reply in replies:
        if reply.name == "INF" and reply.words != ("dev",):
            device = "".join(filter(str.isprintable, " ".join(reply.words)))[:80]
        elif reply.name == "SRT":
            rate_hz = next((number for number in reply.numbers() if 1 <= number <= 10_000), rate_hz)
    return device, rate_hz


def _greet(line: Line) -> list[ReplyLine]:
    line.send(command("EST"), command("INF", "dev"), command("SRT"))
    return [reply for heard in line.drain() for reply in heard.replies]


def _answers_only_after_a_tab(line: Line) -> bool:
    """libsmi ends serial commands with TAB LF, which some systems may insist on. If so, the line keeps to it."""
    usual, line.ending = line.ending, b"\t\n"
    line.send(command("EST"), command("PNG"))
    if any(heard.replies for heard in line.listen(_SECOND_PING_US)):
        return True
    line.ending = usual
    return False


def _sample(
    line: Line, requested: RequestedSettings, expected_hz: float | None, own_hz: float | None
) -> tuple[list[SampleLine], Eyes]:
    """Listen until the quickest arrivals agree, so that the first stamps of the run are already right."""
    readings: list[SampleLine] = []
    letters: Counter[int] = Counter()
    for heard in line.listen(_LISTEN_US):
        if not heard.readings:
            continue
        readings += heard.readings
        letters.update(line.eye_letters)
        eyes = _EYES[letters.most_common(1)[0][0]]
        if expected_hz:  # Refuse before the line is flooded.
            _format_that_fits(line.link.baud, requested, expected_hz, own_hz, eyes)
        delays_us = [reading.arrival_us - reading.device_t_us for reading in readings]
        if delays_agree(delays_us) and len(_steps_us(readings)) >= _FEWEST_SAMPLES:
            break
    if len(_steps_us(readings)) < _FEWEST_SAMPLES:
        raise line.why_no_samples()
    return readings, eyes


def _steps_us(readings: list[SampleLine]) -> list[int]:
    steps_us = (later.device_t_us - earlier.device_t_us for earlier, later in pairwise(readings))
    return [step_us for step_us in steps_us if 0 < step_us < 1_000_000]


def _rate_of(readings: list[SampleLine], expected_hz: float | None) -> float:
    """`expected_hz` if the stamps bear it out, and otherwise what they show."""
    steps_us = _steps_us(readings)
    usual_us = median_low(steps_us)
    measured_hz = 1e6 / fmean(step_us for step_us in steps_us if 0.6 < step_us / usual_us < 1.6)
    if expected_hz:
        agreeing = sum(abs(step_us * expected_hz / 1e6 - 1) < 0.1 for step_us in steps_us)
        if agreeing >= len(steps_us) / 4 or abs(measured_hz / expected_hz - 1) < 0.1:
            return expected_hz
    return float(f"{measured_hz:.3g}")


def _format_that_fits(
    baud: int | None, requested: RequestedSettings, rate_hz: float, own_hz: float | None, eyes: Eyes
) -> Format:
    full = Format(pupil=requested.pupil is not False, head=requested.head)
    least = replace(full, pupil=bool(requested.pupil))
    for format in (full, least):
        if baud is None or format.highest_rate_hz(baud, _count(eyes)) >= rate_hz:
            return format
    assert baud is not None
    highest_hz = least.highest_rate_hz(baud, _count(eyes))
    source_hz = round(own_hz or rate_hz)
    lower_hz = max((hz for hz in range(10, int(highest_hz) + 1) if source_hz % hz == 0), default=None)
    raise TrackerError(
        f"{baud} baud carries at most {int(highest_hz)} of these samples a second, not {rate_hz:g}. "
        f"Set {lowest_baud(least, rate_hz, eyes)} baud in iView X and in the option baud, "
        + (f"ask for less with the option rate={lower_hz}, " if lower_hz else "")
        + "or use UDP (smi+udp://HOST:4444)."
    )
