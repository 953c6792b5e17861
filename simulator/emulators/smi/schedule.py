"""A fault schedule as the emulator asks it: for every sample, and on the run's clock."""

from gazerig.core.errors import InputError
from gazerig.simulator.emulators.faults import Fault, Faults

_WINDOW_US = 10_000_000
_TOBII_FAULTS = {"licence", "busy", "hang", "crash"}


class Schedule:
    def __init__(self, faults: Faults, origin_us: int) -> None:
        self.seed = faults.seed
        self._faults, self._origin_us = faults, origin_us
        if foreign := self._faults.kinds & _TOBII_FAULTS:
            raise InputError(f"Only an emulated Tobii has the fault {min(foreign)}. Leave it out for an SMI.")
        self._windows: dict[str, tuple[int, list[Fault]]] = {}

    def during(self, kind: str, from_us: int, until_us: int) -> list[Fault]:
        origin_us = self._origin_us
        found = self._faults.during(kind, from_us - origin_us, until_us - origin_us)
        return [Fault(kind, f.start_us + origin_us, f.end_us + origin_us, f.size) for f in found]

    def at(self, kind: str, t_us: int) -> Fault | None:
        if kind not in self._faults.kinds:
            return None
        start_us = t_us - t_us % _WINDOW_US
        if kind not in self._windows or self._windows[kind][0] != start_us:
            self._windows[kind] = start_us, self.during(kind, start_us, start_us + _WINDOW_US)
        return next((f for f in self._windows[kind][1] if f.start_us <= t_us < f.end_us), None)
