"""Finds out which tracker this is, how fast it samples, and how fast its ticks run."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from gazerig.core.errors import TrackerError
from gazerig.drivers.clock_fit import delays_agree
from gazerig.drivers.gazepoint.channel import OpenGazeChannel
from gazerig.drivers.gazepoint.codec import Answer, GazeRecord, get

_LISTEN_US = 3_000_000
_FEWEST_RECORDS = 20
_SLOWEST_TICKS_HZ, _FASTEST_TICKS_HZ = 5e5, 1e11
_RATES_HZ = (60.0, 150.0)


@dataclass(frozen=True)
class Introduction:
    """`remarks` say where the tracker does not do as it states, and `records` are those heard so far."""

    product: str
    rate_hz: float
    ticks_hz: int
    remarks: list[str]
    records: list[GazeRecord]


def shake_hands(channel: OpenGazeChannel) -> Introduction:
    """Stream until the quickest arrivals agree, so that the first stamps of the run are already right.

    Raises
    ------
    TrackerError
        If no samples come, or their time cannot be told.
    """
    channel.send(get("PRODUCT_ID"), get("TIME_TICK_FREQUENCY"))
    channel.ask_for_records()
    answers = {name: Answer(0, "NACK", name, {}) for name in ("PRODUCT_ID", "TIME_TICK_FREQUENCY")}
    records: list[GazeRecord] = []
    ticks_hz = None
    try:
        for heard in channel.listen(_LISTEN_US):
            answers |= {each.name: each for each in heard if isinstance(each, Answer)}
            records += (fresh := [each for each in heard if isinstance(each, GazeRecord)])
            if fresh and len(_steps(records)) >= _FEWEST_RECORDS:
                ticks_hz = _ticks_hz(answers["TIME_TICK_FREQUENCY"].number("FREQ"), records)
                if delays_agree([each.arrival_us - each.tick * 1e6 / ticks_hz for each in records]):
                    break
    finally:
        channel.end_records()
    if ticks_hz is None:
        raise channel.why_no_samples()

    product = answers["PRODUCT_ID"]
    stated_hz, remarks = product.number("RATE"), []
    ticks = [
        (later.tick - earlier.tick) / (later.counter - earlier.counter) for earlier, later in _steps(records)
    ]
    rate_hz = _rate_hz(stated_hz, [ticks_hz / median(ticks), ticks_hz * len(ticks) / sum(ticks)])
    if stated_hz > 0 and rate_hz != stated_hz:
        remarks.append(
            f"Gazepoint Control states {stated_hz:g} Hz, but streams at {rate_hz:g}. Its computer may be overloaded."
        )
    name = "".join(filter(str.isprintable, product.attributes.get("VALUE", "")))[:80].strip()
    return Introduction("" if name == "NONE" else name, rate_hz, ticks_hz, remarks, records)


def _steps(records: list[GazeRecord]) -> list[tuple[GazeRecord, GazeRecord]]:
    return [
        (earlier, later)
        for earlier, later in pairwise(records)
        if later.counter > earlier.counter and later.tick > earlier.tick and later.breaks == earlier.breaks
    ]


def _ticks_hz(stated_hz: float, records: list[GazeRecord]) -> int:
    """The manual's own example of FREQ is no frequency. TIME is in seconds, and so can tell it too."""
    if _SLOWEST_TICKS_HZ <= stated_hz <= _FASTEST_TICKS_HZ:
        return round(stated_hz)
    steps = [(earlier, later) for earlier, later in _steps(records) if later.time_s > earlier.time_s]
    seconds = sum(later.time_s - earlier.time_s for earlier, later in steps)
    measured_hz = seconds and sum(later.tick - earlier.tick for earlier, later in steps) / seconds
    if _SLOWEST_TICKS_HZ <= measured_hz <= _FASTEST_TICKS_HZ:
        return round(measured_hz)
    raise TrackerError("Gazepoint Control does not tell how fast its clock ticks. Update it.")


def _rate_hz(stated_hz: float, measured_hz: list[float]) -> float:
    """Uneven stamps mislead the median step, and a pause the mean. So either may bear out a known rate."""
    known = (hz for hz in (stated_hz, *_RATES_HZ) if any(abs(hz / each - 1) < 0.1 for each in measured_hz))
    return next(known, float(f"{measured_hz[-1]:.3g}"))
