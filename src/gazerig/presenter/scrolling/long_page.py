"""A page that is longer than the screen, and the view of it at any place."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gazerig.core.page import Box, Page
from gazerig.core.views import PagePicture, Pane, View
from gazerig.presenter.layout import Typesetter, Unshowable

MAX_HEIGHT_PX = 400_000
MAX_WORDS = 200_000
TILE_PX = 1024
"""The height of the strips in which a page's picture is kept."""


class Pinned(NamedTuple):
    """A part that stays on the screen while the rest scrolls, such as a header.

    Attributes
    ----------
    box : Box
        Where its words and its picture are kept on the page.
    left_px, top_px
        Where it stays on the screen.
    first_top_px, last_top_px
        A sticky part scrolls with the page until it gets there, and again from where its container ends.
    """

    box: Box
    left_px: float
    top_px: float
    first_top_px: float = -MAX_HEIGHT_PX
    last_top_px: float = 2 * MAX_HEIGHT_PX

    def pane(self, scroll_px: int) -> Pane:
        top_px = min(max(self.first_top_px - scroll_px, self.top_px), self.last_top_px - scroll_px)
        left, top, right, bottom = self.box
        shown = Box(self.left_px, top_px, self.left_px + right - left, top_px + bottom - top)
        return Pane(shown, (left - self.left_px, top - top_px))


@dataclass(frozen=True, eq=False)
class LongPage:
    """Without `pictures`, the typesetter draws its words. `pinned` parts are in order from the top one."""

    page: Page
    height_px: int
    screen_px: tuple[int, int]
    pictures: tuple[PagePicture, ...] = ()
    pinned: tuple[Pinned, ...] = ()
    title: str = ""
    area_columns: dict[str, dict[str, str | None]] = field(default_factory=dict)

    @property
    def furthest_px(self) -> int:
        return max(0, self.height_px - self.screen_px[1])

    def view(self, scroll_px: int) -> View:
        screen = Box(0, 0, *self.screen_px)
        panes = (part.pane(scroll_px) for part in self.pinned)
        seen = (Pane(box, pane.scroll_px) for pane in panes if (box := pane.box.within(screen)))
        return (*seen, Pane(screen, (0, scroll_px)))

    def screenful_px(self, scroll_px: int) -> int:
        """How far to scroll so that the last lines stay in view, between any bars across the screen."""
        width_px, height_px = self.screen_px
        bars = (box for box, _ in self.view(scroll_px)[:-1] if box.right_px - box.left_px > width_px / 2)
        free_px = height_px - sum(box.bottom_px - box.top_px for box in bars)
        return round(0.85 * max(free_px, height_px / 4))


def long_text(typesetter: Typesetter, text: str, title: str) -> LongPage:
    if not typesetter.style.plain(text).strip():
        raise Unshowable("it is empty")
    column = typesetter.column
    (page,) = typesetter.flow(typesetter.paragraphs(text, title), column._replace(bottom_px=float("inf")))
    return LongPage(page, round(page.areas[-1].box.bottom_px + column.top_px), typesetter.size_px)
