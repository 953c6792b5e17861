"""The options that all the fixtures share."""

from dataclasses import dataclass, replace
from functools import cache

from gazerig.backends.simulation import USUAL_DEVICE
from gazerig.core.errors import InputError
from gazerig.core.page import Page
from gazerig.core.screen import Screen
from gazerig.presenter.layout import Typesetter, paragraphs
from gazerig.presenter.settings import Style
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.tasks import READING_MODES
from gazerig.simulator.traits import ReaderTraits

DEFAULT_TEXT = (
    "The keeper climbed the tower at dusk and lit the great lamp. From the gallery she could see the fishing boats "
    "turn for home, and beyond them a bank of fog that had been waiting on the horizon since noon. She wound the "
    "clockwork that turned the lens, wrote the hour in her book, and went down to put the kettle on.\n\n"
    "By midnight the fog had reached the rocks. The horn sounded twice in every minute, and between its blasts she "
    "listened for engines. Nothing came but the tide. When the sky grew pale she put out the light, drew the "
    "curtains round the glass, and slept until the gulls woke her."
)
USUAL_SCREEN = Screen()


@dataclass(kw_only=True, eq=False, repr=False)
class Scenario:
    """The options of the `gazerig` marker. docs/reference/test-kit.md describes each."""

    seed: int = 0
    device: str | Device | None = None
    rate_hz: float | None = None
    text: str | Page = DEFAULT_TEXT
    task: str = "reading"
    reader: ReaderTraits | None = None
    screen: Screen = USUAL_SCREEN
    faults: str = ""
    virtual_time: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.screen, Screen):
            raise InputError(
                f"The screen cannot be {self.screen!r}. Give one such as gazerig.Screen(1280, 720)."
            )
        if self.task not in READING_MODES:
            raise InputError(f"The task cannot be {self.task!r}. Choose from {', '.join(READING_MODES)}.")
        self._has_screen = self.screen is not USUAL_SCREEN
        self.screen = Screen(**vars(self.screen))  # a simulated screen's defaults are its true size

    @property
    def sensor(self) -> Device:
        """The device that was asked for, or else the one that `sim` uses."""
        named = find_device(self.device) if isinstance(self.device, str) else self.device
        device = named or USUAL_DEVICE
        return device if self.rate_hz is None else replace(device, rate_hz=self.rate_hz)

    @property
    def schedule(self) -> Faults:
        return Faults.parse(self.faults, self.seed)

    def pages(self, text: str | Page) -> list[Page]:
        if isinstance(text, Page):
            return [text]
        if not text.strip():
            raise InputError("The text is empty. Give the simulated participant something to read.")
        return _typesetter(self.screen.width_px, self.screen.height_px).flow(paragraphs(text))


@cache
def _typesetter(width_px: int, height_px: int) -> Typesetter:
    return Typesetter(Style(), (width_px, height_px))
