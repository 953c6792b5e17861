"""From an address to a tracker. A device that is missing never falls back to a simulation."""

from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from gazerig.backends.backend import Connection, Surroundings, TrackerBackend, imagined_screen, whole_monitor
from gazerig.core.address import Address, rate_hz
from gazerig.core.clock import Clock, SystemClock
from gazerig.core.errors import GazerigError, InputError
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import Tracker
from gazerig.core.traffic import Tap
from gazerig.core.viewport import Viewport
from gazerig.drivers.mouse import MouseTracker, Pointer

ENTRY_POINT_GROUP = "gazerig.trackers"
# By name, so that only the one asked for is imported.
_BUILT_IN = {
    "sim": "gazerig.backends.simulation:SimulatedBackend",
    "mouse": "gazerig.backends.trackers:MouseBackend",
    "replay": "gazerig.backends.replay:ReplayBackend",
    "smi": "gazerig.backends.smi:SmiBackend",
    "smi+udp": "gazerig.backends.smi:SmiBackend",
    "tobii": "gazerig.backends.tobii:TobiiBackend",
    "emulated:smi": "gazerig.backends.smi_emulation:EmulatedSmiBackend",
    "emulated:tobii": "gazerig.backends.tobii_emulation:EmulatedTobiiBackend",
}
_WITHOUT_HARDWARE = {
    "sim": "A simulated participant",
    "emulated:tobii": "The same, through the Tobii driver",
    "emulated:smi": "The same, through the SMI driver",
    "mouse": "The mouse pointer",
    "replay:PATH": "A recording or a table of gaze",
}


def open_tracker(
    address: str,
    *,
    clock: Clock | None = None,
    screen: Geometry | None = None,
    pointer: Pointer | None = None,
) -> Tracker:
    """Open a tracker for use without the presenter. Close it, or use it in a `with` block.

    Parameters
    ----------
    address : str
        Such as "sim?seed=1" or "replay:gaze.csv". Here, `sim` reads the demo corpus without end.
    clock : Clock, optional
        Real time by default. With a `VirtualClock`, samples come as you advance it.
    screen : Screen, optional
        The whole monitor, to whose pixels gaze is scaled.
    pointer : callable, optional
        For "mouse": gives the position in your own window, such as `pygame.mouse.get_pos`. Other trackers
        do not ask for it, so one program serves every address.
    """
    backend = find_backend(address)
    return connect_alone(backend, clock or SystemClock(), screen, pointer)


def connect_alone(
    backend: TrackerBackend,
    clock: Clock,
    screen: Geometry | None,
    pointer: Pointer | None = None,
    tap: Tap | None = None,
) -> Tracker:
    given = Geometry().updated(screen)
    viewport = whole_monitor(given)
    backend.warm_up()
    return backend.connect(
        Surroundings(clock, backend.geometry(given, viewport), lambda: viewport, pointer, tap=tap)
    ).tracker


def trackers() -> list[dict[str, Any]]:
    """The `address` and `description` of each tracker, and whether it is `hardware`.

    Serial ports are listed without being opened. Tobii's own discovery searches the local network.
    """
    found = []
    for scheme in ("tobii", "smi"):
        try:
            found += resolve_name(_BUILT_IN[scheme]).discover()
        except GazerigError as error:
            notes.warning(f"Could not look for {scheme} trackers. {error}")
    if not found:
        notes.warning("No tracker or serial port was found. Check the cable and the power.")
    others = _WITHOUT_HARDWARE | {
        plugin.name: f"From {plugin.module}" for plugin in entry_points(group=ENTRY_POINT_GROUP)
    }
    return [
        {"address": address, "description": description, "hardware": address not in others}
        for address, description in (*found, *others.items())
    ]


def find_backend(text: str) -> TrackerBackend:
    address = Address.parse(text)
    if address.scheme in _BUILT_IN:
        return resolve_name(_BUILT_IN[address.scheme])(address)
    plugins = {plugin.name: plugin for plugin in entry_points(group=ENTRY_POINT_GROUP)}
    if address.scheme not in plugins:
        raise InputError(
            f"There is no tracker {address.scheme!r}. Choose from {', '.join([*_BUILT_IN, *plugins])}."
        )
    return _Plugin(address, plugins[address.scheme])


class MouseBackend(TrackerBackend):
    needs_pointer = True

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        address.require_no_target()
        self._rate_hz = address.read_options(rate=rate_hz).get("rate", 120.0)

    def geometry(self, given: Geometry, viewport: Viewport) -> Screen:
        return imagined_screen(given, viewport)

    def connect(self, surroundings: Surroundings) -> Connection:
        if surroundings.pointer is None:
            raise InputError(
                "The mouse tracker needs a window. Use it with `gazerig present`, without --headless."
            )
        return Connection(MouseTracker(surroundings.pointer, surroundings.clock, self._rate_hz))


class _Plugin(TrackerBackend):
    """Another package's tracker: a callable that takes the `Address` and the `Surroundings`."""

    def __init__(self, address: Address, entry_point: EntryPoint) -> None:
        super().__init__(address)
        self._open = entry_point.load()

    def connect(self, surroundings: Surroundings) -> Connection:
        return Connection(self._open(self.address, surroundings))
