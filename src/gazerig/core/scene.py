"""What passes between a display and the person in front of it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, get_args, runtime_checkable

from gazerig.core.page import Area, Box, Page
from gazerig.core.views import View

ServiceKind = Literal[
    "positioning",
    "calibration",
    "validation",
    "calibration_result",
    "calibration_failed",
    "drift_check",
    "drift_result",
    "cross_failed",
    "trouble",
]
SceneKind = (
    Literal["message", "form", "target", "text", "titles", "image", "question", "results", "pause", "blank"]
    | Literal["waiting", "feedback"]
    | ServiceKind
)
SERVICE_KINDS = get_args(ServiceKind)
"""The screens on which the tracker is looked after."""
STIMULUS_KINDS = ("text", "titles", "image", "results")
NEVER_US = 2**62


class Control:
    """What the buttons of a search program say, as the values of their choices."""

    QUERY = "query"
    NEXT, PREVIOUS = "next", "previous"
    RESULTS, FINISH = "results", "finish"
    RELEVANT, NOT_RELEVANT = "relevant", "not relevant"
    UNDERLINE = "underline"
    SEARCH, CLOSE, FORGET = "search", "close", "forget"


class Picture(NamedTuple):
    """A picture in an image search. `shows` is what anyone would see in it, never its tags."""

    place: Literal["grid", "popup", "preview", "history", "favourites", "example"]
    name: str
    box: Box
    shows: frozenset[str] = frozenset()


class Gallery(NamedTuple):
    """The pictures of an image search, and the bar that favourites are dragged to.

    `sought` is what the task asks to see in a picture. It is empty if the task names nothing.
    """

    pictures: tuple[Picture, ...]
    favourites_bar: Box
    sought: tuple[str, ...] = ()

    def at(self, place: str) -> list[Picture]:
        return [picture for picture in self.pictures if picture.place == place]


class Choice(NamedTuple):
    """An answer that is given by pressing `key` or by clicking in `box`.

    Parameters
    ----------
    value, box, key : str, Box, str or None
        The answer as it is stored, where it is drawn, and the name of its key.
    """

    value: str
    box: Box
    key: str | None = None


@dataclass(frozen=True)
class Scene:
    """One screen as a person would see it: no labels, topics or right answers.

    Parameters
    ----------
    kind : str
        What the `screens` table calls it, such as "text", "titles", "image", "target" or "question".
    page : Page
        Its words and areas.
    task : str
        What the person was asked to do with a stimulus, such as "reading" or "skimming".
    page_number : int
        Which page of its stimulus this is, from 0.
    target_px : (x, y) or None
        The cross or dot to look at.
    choices : tuple of Choice
        The answers on offer. In an experiment, any of them ends the screen.
    continue_key : str or None
        The key that ends the screen. With neither this nor choices, the screen goes by itself.
        On a list of results, it is there while the text box waits for a query.
    interest : str
        What the person was asked to look for, if anything.
    brightening : float
        How much lighter this screen is than the usual background, from -1 to 1.
    gallery : Gallery or None
        The pictures of an image search.
    drawings : tuple of Area
        What gaze events and the meter have drawn on the page: each a "text", named by its words, or a "shape".
    filled_spaces : frozenset of int
        The words after which a mask fills the space. Under a mask or a preview, `page` has the letters as they are drawn.
    view : tuple of Pane
        If the page scrolls: which parts of it are where on the screen. Its boxes are then the page's own.
    takes_typing : bool
        Whether typed characters reach it, and not only keys.
    takes_any_click : bool
        Whether a click anywhere ends it.
    takes_drags : bool
        Whether the pointer's moves and releases reach it.
    takes_earlier_input : bool
        Whether it gets what was done just before it appeared, as it must if it can appear in the middle of a
        drag or a word.
    """

    kind: SceneKind
    page: Page = field(default_factory=Page)
    task: str = "reading"
    page_number: int = 0
    target_px: tuple[float, float] | None = None
    choices: tuple[Choice, ...] = ()
    continue_key: str | None = None
    interest: str = ""
    brightening: float = 0.0
    gallery: Gallery | None = None
    drawings: tuple[Area, ...] = ()
    filled_spaces: frozenset[int] = frozenset()
    takes_typing: bool = False
    takes_any_click: bool = False
    takes_drags: bool = False
    takes_earlier_input: bool = False
    view: View = ()

    def choice_of(self, value: str) -> Choice | None:
        """The button or answer with that value, if it is on offer."""
        return next((choice for choice in self.choices if choice.value == value), None)

    def choice_made_by(self, event: "InputEvent") -> str | None:
        for choice in self.choices:
            is_clicked = event.kind == "click" and event.is_in(choice.box)
            if is_clicked or (event.kind == "key" and event.value == choice.key):
                return choice.value
        return None

    def is_ended_by(self, event: "InputEvent", other_keys: Collection[str] = ()) -> bool:
        is_key = event.kind == "key" and event.value in (self.continue_key, *other_keys)
        return is_key or (event.kind == "click" and self.takes_any_click) or bool(self.choice_made_by(event))


class InputEvent(NamedTuple):
    """Something that the participant did (key to wheel), or that interrupts them or ends their screen.

    A click is the button going down, so a drag is a click, moves and a release.
    """

    t_us: int
    kind: Literal[
        "key",
        "text",
        "click",
        "move",
        "release",
        "wheel",
        "pause",
        "skip",
        "overlay",
        "calibrate",
        "silence",
        "display_lost",
        "display_restored",
        "quit",
        "over",
    ]
    value: str = ""
    """A key's name, such as "space" or "3"; the text typed; or the pixels by which the wheel scrolls down."""
    position_px: tuple[float, float] | None = None

    def is_in(self, box: Box) -> bool:
        return self.position_px is not None and box.contains(*self.position_px)


class Participant(Protocol):
    """A stand-in for a person, who is told what is on the display and answers with keys and clicks."""

    def see(self, scene: Scene, onset_us: int) -> None:
        """From `onset_us` the display shows `scene`. Plans for the previous one are dropped."""

    def next_action_us(self) -> int:
        """When the next key or click comes, or `NEVER_US`."""

    def take_actions(self, until_us: int) -> list[InputEvent]:
        """The keys and clicks up to and including `until_us`, each given once."""


class Hands:
    """The half of a `Participant` that hands out the keys and clicks which its `see` has put in `_actions`."""

    def __init__(self) -> None:
        self._actions: list[InputEvent] = []

    def next_action_us(self) -> int:
        """When the next key or click comes, or `NEVER_US`."""
        return self._actions[0].t_us if self._actions else NEVER_US

    def take_actions(self, until_us: int) -> list[InputEvent]:
        """The keys and clicks up to and including `until_us`, each given once."""
        due = [action for action in self._actions if action.t_us <= until_us]
        del self._actions[: len(due)]
        return due


@runtime_checkable
class SeesChanges(Protocol):
    """A `Participant` who is also told when the screen on display is redrawn."""

    def see_change(self, scene: Scene, flip_us: int) -> None:
        """From `flip_us` the current screen looks like `scene`. Plans for it still hold."""
