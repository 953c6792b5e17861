"""Assembles a rig round a tracker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gazerig.core.clock import Clock, VirtualClock
from gazerig.core.screen import Geometry, Screen
from gazerig.core.viewport import Viewport
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.rig import HeadlessMonitor, NoInput, Rig
from gazerig.presenter.window import Window
from gazerig.workflows.hookup import Connection
from gazerig.workflows.progress import notes
from gazerig.workflows.stand_ins import bystander, with_stand_in

_REAL_POLL_US = 8_000
_VIRTUAL_POLL_US = 200_000
_USUAL_FRAME_US = 16_667


@dataclass(frozen=True)
class Room:
    """A clock and a window, or the size of the one that is imagined."""

    clock: Clock
    size_px: tuple[int, int]
    window: Window | None = None

    def viewport(self) -> Viewport:
        return self.window.viewport if self.window else Viewport(*self.size_px)

    def rig(self, connection: Connection) -> Rig:
        clock, tracker, stand_in = self.clock, connection.tracker, connection.stand_in
        if self.window:
            rig = Rig(clock, tracker, self.window, self.window, _REAL_POLL_US)
        else:
            display = HeadlessMonitor(
                clock, self.size_px, connection.frame_us or _USUAL_FRAME_US, connection.next_flip_us
            )
            poll_us = _VIRTUAL_POLL_US if isinstance(clock, VirtualClock) else _REAL_POLL_US
            rig, stand_in = Rig(clock, tracker, display, NoInput(clock), poll_us), stand_in or bystander()
        return with_stand_in(rig, stand_in) if stand_in else rig

    def description(self, rig: Rig) -> dict[str, Any]:
        """What is stored of the display."""
        vsync = self.window.vsync if self.window else None
        return {"headless": not self.window, "frame_us": rig.display.frame_us, "vsync": vsync}


@contextmanager
def open_room(experiment: Experiment, size: Geometry, clock: Clock, *, headless: bool) -> Iterator[Room]:
    size_px = (size.width_px, size.height_px) if size.width_px and size.height_px else None
    if headless:
        yield Room(clock, size_px or (Screen.width_px, Screen.height_px))
        return
    settings = experiment.display.model_copy(update={"size_px": size_px})
    with Window(settings, experiment.name, experiment.style.background, clock) as window:
        if not window.vsync:
            notes.warning(
                "This display does not wait for its refresh, so onsets may be off by up to a frame."
            )
        yield Room(clock, window.size_px, window)
