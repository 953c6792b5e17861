"""`mouse`: the pointer in the place of gaze."""

from gazerig.backends.backend import Connection, Surroundings, TrackerBackend, imagined_screen
from gazerig.core.address import Address, rate_hz
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry, Screen
from gazerig.core.viewport import Viewport
from gazerig.drivers.mouse import MouseTracker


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
