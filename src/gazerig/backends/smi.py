"""`smi:PORT` and `smi+udp://HOST:PORT`: a real iView X, or traffic that was saved from one."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.backends.address_options import eyes, options_among, saved_address
from gazerig.backends.backend import Connection, Surroundings, TrackerBackend
from gazerig.core.address import Address, rate_hz
from gazerig.core.clock import Clock, VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.traffic import Traffic
from gazerig.drivers.links import Link, SavedLink, host_and_port
from gazerig.drivers.smi.codec import Format, Parser
from gazerig.drivers.smi.handshake import RequestedSettings
from gazerig.drivers.smi.line import Line
from gazerig.drivers.smi.links import SerialLink, UdpLink
from gazerig.drivers.smi.tracker import DeviceFile, SmiTracker
from gazerig.storage.delimited import yes_or_no
from gazerig.storage.traffic import read_traffic

USUAL_BAUD = 115_200
_USUAL_UDP_PORT = 4444


def baud(text: str) -> int:
    if not 300 <= int(text) <= 12_000_000:
        raise ValueError("a baud is from 300 to 12000000, such as 115200")
    return int(text)


def _switch(text: str) -> bool:
    if (meaning := yes_or_no(pl.Series([text]))[0]) is None:
        raise ValueError("write 1 or 0")
    return meaning


def _port(text: str) -> int:
    if not 0 <= int(text) <= 65_535:
        raise ValueError("a port is at most 65535")
    return int(text)


def _device_path(text: str) -> str:
    if not re.fullmatch(r"[ !#-~\xa0-\xff]{1,180}", text):
        raise ValueError("iView X takes a path of up to 180 Latin-1 characters, with no quotes")
    return text


DRIVER_OPTIONS: dict[str, Callable[[str], Any]] = {
    "eyes": eyes,
    "pupil": _switch,
    "head": _switch,
    "save": _device_path,
}


class SmiBackend(TrackerBackend):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._is_udp = address.scheme == "smi+udp"
        of_link = {"listen": _port} if self._is_udp else {"baud": baud}
        self._options = address.read_options(**of_link, rate=rate_hz, **DRIVER_OPTIONS, traffic=Path)
        self._traffic: list[Traffic] | None = None
        if "traffic" in self._options:
            if address.target:
                raise InputError("Saved traffic needs no port. Write smi:?traffic=FILE.")
            self._traffic, self.supports_virtual_time = read_traffic(self._options["traffic"]), True
            self._options = _options_behind(self._options["traffic"], self._traffic) | self._options
        elif self._is_udp:
            self._peer = host_and_port(address.target, _USUAL_UDP_PORT, "smi+udp://192.168.1.1:4444")
        elif not address.target:
            raise InputError(
                "Say where the SMI tracker is, as in smi:COM3, smi:/dev/ttyUSB0 or "
                "smi+udp://192.168.1.1:4444. `gazerig trackers` lists the serial ports."
            )

    @classmethod
    def discover(cls) -> list[tuple[str, str]]:
        """Every serial port. None is opened, since other equipment may be listening there."""
        from serial.tools.list_ports import comports

        return [
            (f"smi:{port.device}", f"Serial port ({port.description}), where an SMI tracker may be")
            for port in sorted(comports())
        ]

    def warm_up(self) -> None:
        compile_parser()

    def connect(self, surroundings: Surroundings) -> Connection:
        return Connection(open_driver(self._link(surroundings.clock), self._options, surroundings))

    def _link(self, clock: Clock) -> Link:
        options = self._options
        if self._traffic is not None:
            return SavedLink(options["traffic"].name, self._traffic, options.get("baud"), clock)
        if isinstance(clock, VirtualClock):
            raise InputError("A real tracker needs real time. Leave out the clock, or use emulated:smi.")
        if self._is_udp:
            return UdpLink(*self._peer, options.get("listen"), clock)
        return SerialLink(self.address.target, options.get("baud", USUAL_BAUD), clock)


def compile_parser() -> None:
    """Compile now, or it would happen during the handshake, which would then time out."""
    Parser(Format()).feed([])


def open_driver(link: Link, options: Mapping[str, Any], surroundings: Surroundings) -> SmiTracker:
    requested = RequestedSettings(
        options.get("rate"), options.get("eyes"), options.get("pupil"), options.get("head", False)
    )
    file = None
    if "save" in options:
        file = DeviceFile(_file_name(options["save"], surroundings), clear_first=not surroundings.segment)
    return SmiTracker(
        Line(link, surroundings.clock, surroundings.tap), surroundings.viewport, requested, file
    )


def _file_name(path: str, surroundings: Surroundings) -> str:
    """iView X silently saves nothing under a name that exists, so no name is used twice."""
    stem = re.sub(r"(?i)\.idf$", "", path)
    participant = re.sub(r"[^A-Za-z0-9-]", "_", surroundings.participant)[:40]
    joint = "" if stem.endswith(("\\", "/")) else "_"
    return f"{stem}{joint}{participant}_{surroundings.segment}_{datetime.now():%Y%m%d-%H%M%S}.idf"


def _options_behind(path: Path, traffic: Sequence[Traffic]) -> dict[str, Any]:
    """The options that the driver had when this traffic was saved."""
    sent = b"".join(data for _, direction, data in traffic if direction == "sent")
    options: dict[str, Any] = {"pupil": b"%DX" in sent, "head": b"%EZ" in sent}
    if lowered := re.search(rb"^ET_STR ([0-9]{1,5}(?:\.[0-9]+)?)$", sent, re.MULTILINE):
        options["rate"] = float(lowered[1])
    address = saved_address(path)
    if address.scheme == "smi":
        options["baud"] = USUAL_BAUD
    return options | options_among(address, {"baud": baud, "eyes": eyes})
