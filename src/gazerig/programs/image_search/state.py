"""All that is on the screen during one search task."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import pygame

from gazerig.core.page import Box
from gazerig.presenter.widgets import TextBox
from gazerig.programs.image_search.bars import Bars

Mode = Literal["baseline", "gaze", "megaze"]
MODES: tuple[Mode, ...] = get_args(Mode)
TASK = "image-search"
FREE = "free"


class SearchTask(NamedTuple):
    """One search task, ready to be shown.

    Attributes
    ----------
    kind : {"free", "practice", "known-item", "designer"}
    sought : tuple of str
        The contents that a wanted picture shows.
    example : (row, picture) or None
        The known item.
    """

    name: str
    kind: str
    brief: str = ""
    sought: tuple[str, ...] = ()
    example: tuple[int, pygame.Surface] | None = None
    minutes: float | None = None


class Enlarged(NamedTuple):
    place: Literal["popup", "preview"]
    row: int
    box: Box


@dataclass
class SearchState:
    """`query` is None until one has been given, and `box` is None unless the text box has the focus."""

    search_task: SearchTask
    bars: Bars
    query: str | None = None
    box: TextBox | None = None
    first: int = 0
    rows: list[int] = field(default_factory=list)
    match_count: int = 0
    has_next: bool = False
    tags: list[tuple[str, float]] = field(default_factory=list)
    ranked_by: str | None = None
    enlarged: Enlarged | None = None
    opened: set[int] = field(default_factory=set)
    favourites: set[int] = field(default_factory=set)
    news: str = ""

    @property
    def is_typing(self) -> bool:
        return self.box is not None and not self.box.is_selected
