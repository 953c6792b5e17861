"""How a program changes a screen that the stage is holding."""

from typing import Protocol

from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent
from gazerig.presenter.frame import Frame


class Interaction(Protocol):
    """A screen that changes while it is on display, and stays one screen in the log.

    One that `follows_gaze` has the tracker read as often on virtual time as in real time. One that
    `follows_samples` hears each block as soon as it can be read, before anything else does. While it `is_urgent`,
    the operator's window waits.
    """

    follows_gaze: bool = False
    follows_samples: bool = False
    is_urgent: bool = False
    is_settled: bool = False
    """No sample can change the screen any more, so the tracker is read as on a still one."""
    began_us: int | None = None
    """When another program put the screen up, if it did."""

    def opening(self, frame: Frame) -> Frame:
        """What to show in the place of `frame`, at first and after each interruption."""
        return frame

    def interrupted(self) -> None:
        """A pause or the tracker's screens are about to take its place."""
        return

    def hear(self, block: Samples, now_us: int) -> None:
        return

    def respond(self, event: InputEvent) -> bool:
        """Take a key, character or click. True ends the screen."""

    def frame(self) -> Frame | None:
        """Asked after each read of the tracker. Return the same object unless something has changed.

        None ends the screen, as gaze may do.
        """

    def appeared(self, flip_us: int) -> None:
        """The latest frame has been on display since `flip_us`."""
        return
