"""`eyelink` and `eyelink:ADDRESS`: a real EyeLink, or traffic that was saved from one."""

import sys
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from gazerig.backends.address_options import eyes, one_of
from gazerig.backends.backend import Connection, Surroundings, TrackerBackend
from gazerig.core.address import Address, rate_hz
from gazerig.core.errors import InputError, TrackerError
from gazerig.drivers.eyelink import wording
from gazerig.drivers.eyelink.driver import USUAL_ADDRESS, EyeLinkTracker, helper_program
from gazerig.drivers.eyelink.edf import unused_name
from gazerig.drivers.eyelink.rows import ROW
from gazerig.drivers.helper_process.link import HelperLink, ProcessLink
from gazerig.drivers.helper_process.playback import PlaybackLink
from gazerig.storage.traffic import read_traffic

DRIVER_OPTIONS: dict[str, Callable[[str], Any]] = {
    "eyes": eyes,
    "pupil": one_of("area", "diameter"),
    "save": Path,
}


class EyeLinkBackend(TrackerBackend):
    """`host` is the Host's address, which only `connect` opens."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._options = options = address.read_options(
            **DRIVER_OPTIONS, rate=rate_hz, python=str, traffic=Path
        )
        if "traffic" in options and (address.target or options.keys() - {"traffic"}):
            raise InputError("Saved traffic has its own Host and settings. Write eyelink?traffic=FILE.")
        try:
            self.host = str(IPv4Address(address.target or USUAL_ADDRESS))
        except ValueError:
            raise InputError(
                f"{address.target!r} is no address of an EyeLink Host. Write eyelink, or eyelink:{USUAL_ADDRESS}."
            ) from None
        self._traffic = read_traffic(options["traffic"]) if "traffic" in options else None
        self.supports_virtual_time = "traffic" in options

    @classmethod
    def discover(cls) -> list[tuple[str, str]]:
        """Opening a Host would end whatever it is recording, so this looks only at this computer's own cards."""
        import psutil

        network = USUAL_ADDRESS.rpartition(".")[0] + "."
        up = {card for card, state in psutil.net_if_stats().items() if state.isup}
        for card, addresses in psutil.net_if_addrs().items():
            if card in up and any(each.address.startswith(network) for each in addresses):
                return [
                    ("eyelink", f"The network card {card} is on an EyeLink's network. The Host was not asked")
                ]
        return []

    def connect(self, surroundings: Surroundings) -> Connection:
        link: HelperLink
        if self._traffic is not None:
            link = PlaybackLink(self._traffic, surroundings.clock, "an EyeLink's", ROW, ["write"])
            if "measure" not in link.requests and "subscribe" in link.requests:
                raise InputError("This traffic is not an EyeLink's. Play it with the kind that saved it.")
            settings = link.requests.get("write", {}).get("settings", {})
            pupil = "diameter" if settings.get("pupil_size_diameter") == "YES" else "area"
            return Connection(
                EyeLinkTracker(link, surroundings.clock, surroundings.viewport, "recorded", pupil=pupil)
            )
        if "python" not in self._options and not find_spec("pylink"):
            raise TrackerError(f"An EyeLink needs pylink. {wording.INSTALL} emulated:eyelink does not.")
        link = ProcessLink(helper_program(self._options.get("python", sys.executable)), surroundings.clock)
        return Connection(open_driver(link, self.host, self._options, surroundings))


def open_driver(
    link: HelperLink,
    host: str,
    options: Mapping[str, Any],
    surroundings: Surroundings,
    new_name: Callable[[], str] = unused_name,
) -> EyeLinkTracker:
    tracker = EyeLinkTracker(
        link,
        surroundings.clock,
        surroundings.viewport,
        host,
        geometry=surroundings.geometry,
        rate_hz=options.get("rate"),
        eyes=options.get("eyes"),
        pupil=options.get("pupil", "area"),
        new_name=new_name,
        tap=surroundings.tap,
    )
    if folder := options.get("save", surroundings.folder):
        tracker.begin_file(folder.expanduser(), surroundings.participant)
    return tracker
