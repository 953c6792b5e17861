"""What the browser's thread tells the run. Times are on the run's clock, and places in the stimulus's pixels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gazerig.core.page import Page
from gazerig.core.scene import Choice
from gazerig.core.views import PagePicture, View


class LayoutNews(NamedTuple):
    """`whole` is the page so far, of which `gained` is new. With an `address`, it begins a visit."""

    whole: Page
    gained: Page
    area_columns: Mapping[str, Any]
    links: tuple[Choice, ...]
    is_fresh: bool
    address: str | None
    title: str


class ViewNews(NamedTuple):
    t_us: int
    view: View
    layout: LayoutNews | None = None


class ClickNews(NamedTuple):
    t_us: int
    place_px: tuple[float, float]
    address: str | None


class PictureNews(NamedTuple):
    """Of the page that was the `number`th to begin."""

    number: int
    pictures: Sequence[PagePicture]


class LeavingNews(NamedTuple):
    """`how` is "left" or "crashed" for a page, and "quit" or "died" for the whole browser."""

    t_us: int
    how: str


News = ViewNews | ClickNews | PictureNews | LeavingNews
