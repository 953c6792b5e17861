"""`lsl:NAME`: any tracker's LSL stream, or traffic that was saved from one."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gazerig.backends.address_options import eyes, one_of, options_among, saved_address
from gazerig.backends.backend import Connection, Surroundings, TrackerBackend
from gazerig.core.address import Address, rate_hz
from gazerig.core.clock import SystemClock, VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.drivers.lsl.feed import Feed, LiveFeed
from gazerig.drivers.lsl.finding import NETWORK_ADVICE, WantedStream, addresses, search
from gazerig.drivers.lsl.library import Pylsl, load_pylsl
from gazerig.drivers.lsl.mapping import CHANNEL_OPTIONS, ORIGINS, UNITS
from gazerig.drivers.lsl.tracker import LslTracker
from gazerig.drivers.lsl.traffic import SavedFeed, TappedFeed
from gazerig.storage.traffic import read_traffic


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{1,4})[xX×]([1-9]\d{1,4})", text)):
        raise ValueError("write it like 1920x1080")
    return int(match[1]), int(match[2])


def _number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError("give a finite number")
    return float(text)


DRIVER_OPTIONS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(CHANNEL_OPTIONS, str),
    "unit": one_of(*UNITS),
    "origin": one_of(*ORIGINS),
    "size": _size,
    "eyes": eyes,
    "missing": _number,
    "min_valid": _number,
    "pupil_unit": str,
    "stamps": one_of("lsl", "arrival"),
}
OPTIONS = {**DRIVER_OPTIONS, "rate": rate_hz, "host": str, "source": str, "traffic": Path}


class LslBackend(TrackerBackend):
    """It has no `discover`, since a search multicasts and `trackers` must not do that unasked."""

    options_free_on_resume = ("host", "source", "rate", "eyes")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._options = address.read_options(**OPTIONS)
        if path := self._options.get("traffic"):
            if address.target:
                raise InputError("Saved traffic needs no stream. Write lsl?traffic=FILE.")
            self._traffic, self.supports_virtual_time = read_traffic(path), True
            self._options = options_among(saved_address(path), DRIVER_OPTIONS) | self._options
        elif not address.target:
            raise InputError(
                "Name the LSL stream, as in lsl:Tobii. `gazerig trackers --lsl` lists the streams."
            )
        else:
            self._pylsl = load_pylsl()

    def connect(self, surroundings: Surroundings) -> Connection:
        if "traffic" in self._options:
            return Connection(
                _open(SavedFeed(self._traffic, surroundings.clock), self._options, surroundings)
            )
        if isinstance(surroundings.clock, VirtualClock):
            raise InputError("An LSL stream needs real time. Leave out the clock, or use emulated:lsl.")
        return Connection(open_driver(self._pylsl, unquote(self.address.target), self._options, surroundings))


def open_driver(
    pylsl: Pylsl, name: str, options: Mapping[str, Any], surroundings: Surroundings
) -> LslTracker:
    wanted = WantedStream(name, options.get("host"), options.get("source"))
    feed = LiveFeed(pylsl, surroundings.clock, wanted, needs_correction=options.get("stamps") != "arrival")
    return _open(feed, options, surroundings)


def find_streams() -> list[dict[str, Any]]:
    """Each stream of numbers, as `trackers` lists a device. It searches the local network."""
    listings = [each for each in search(load_pylsl(), SystemClock()) if not each.stream.is_text]
    if not listings:
        notes.warning(f"No LSL stream was found. {NETWORK_ADVICE}")
    return [
        {"address": address, "description": text, "hardware": True} for address, text in addresses(listings)
    ]


def _open(feed: Feed, options: Mapping[str, Any], surroundings: Surroundings) -> LslTracker:
    clock, tap = surroundings.clock, surroundings.tap
    return LslTracker(TappedFeed(feed, clock, tap) if tap else feed, clock, surroundings.viewport, options)
