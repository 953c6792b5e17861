"""Puts a block's texts where it asks for them, and keeps them to one line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gazerig.core.errors import InputError
from gazerig.core.page import Box, Page
from gazerig.core.scene import Scene
from gazerig.presenter.experiment import Block
from gazerig.presenter.frame import Frame
from gazerig.presenter.layout import Passage, Typesetter, Unshowable, around
from gazerig.presenter.screens import CONTINUE_KEY, Screens
from gazerig.presenter.setter import starts_at_right
from gazerig.presenter.settings import Wording
from gazerig.text.breaking import joined, letters_of, needs_dictionary, without_marks

_END_MARGIN, _CROSS_MARGIN = 0.05, 0.1  # of the screen's width
_CROSS_FONTS = 2.25
_ENDLESS_PX = 10**8
_SMALLEST_FONT_PX = 6


class Placement(NamedTuple):
    x: str | int
    y: str | int
    one_line: bool

    @classmethod
    def of(cls, block: Block) -> "Placement | None":
        if block.text_x is None and block.text_y is None and not block.one_line:
            return None
        return cls(
            "start" if block.text_x is None else block.text_x,
            ("middle" if block.one_line else "top") if block.text_y is None else block.text_y,
            block.one_line,
        )


class WouldWrap(Unshowable):
    """A text that is too long for its one line."""

    def __init__(self, screens: "PlacedScreens", passage: Passage) -> None:
        self.screens, self.passage = screens, passage
        self.width_px = screens.unbroken_width_px(passage)
        plain = without_marks(screens.typesetter.style.plain(passage.text))
        self.start, self.letters = plain[:30] + "..." * (len(plain) > 30), len(letters_of(plain))
        super().__init__(f"it needs {self.width_px:.0f} px, and its one line has {screens.line_width_px}")


class PlacedScreens(Screens):
    """Its running text is placed. Every other screen is as usual."""

    def __init__(self, typesetter: Typesetter, wording: Wording, placement: Placement) -> None:
        super().__init__(typesetter, wording)
        self._placement = placement
        (width_px, height_px), column = typesetter.size_px, typesetter.column
        font_px, margin_px = typesetter.body.size_px, round(_END_MARGIN * width_px)
        # One line may take the whole screen. Its cross is no further out than the calibration's dots.
        after_cross_px = round(_CROSS_MARGIN * width_px + _CROSS_FONTS * font_px)
        start_px = after_cross_px if placement.one_line else int(column.left_px)
        self._start_px = placement.x if isinstance(placement.x, int) else start_px
        end_px = start_px if placement.x == "centre" else margin_px
        self.line_width_px = width_px - self._start_px - end_px
        if not placement.one_line:
            self.line_width_px = min(self.line_width_px, int(column.right_px - column.left_px))
        if self.line_width_px < 4 * font_px:
            raise InputError(
                f"text_x = {placement.x} leaves no room on a screen {width_px} px wide. Lower it."
            )
        half_px = typesetter.line_px // 2
        if isinstance(placement.y, int) and not half_px <= placement.y <= height_px - half_px:
            raise InputError(
                f"text_y = {placement.y} puts the line off the screen. Give {half_px} to {height_px - half_px}."
            )

    def text(self, text: str, title: str) -> list[Frame]:
        if not self.typesetter.style.plain(text).strip():
            raise Unshowable("it is empty")
        passages = self.typesetter.paragraphs(text, title)
        if self._placement.one_line:  # a line break in a cell is a space
            body = (joined if needs_dictionary(text) else " ".join)(
                each.text for each in passages[bool(title) :]
            )
            passages = [*passages[: bool(title)], passages[-1]._replace(text=body)]
            if not self.fits(passages[-1]):
                raise WouldWrap(self, passages[-1])
        return [
            Frame(Scene("text", page, page_number=number, continue_key=CONTINUE_KEY), self.typesetter)
            for number, page in enumerate(self._placed(passages))
        ]

    def fits(self, passage: Passage) -> bool:
        (page,) = self.typesetter.flow([passage], Box(0, 0, self.line_width_px, _ENDLESS_PX))
        return all(word.line == 0 for word in page.words)

    def unbroken_width_px(self, passage: Passage) -> float:
        (page,) = self.typesetter.flow([passage], Box(0, 0, _ENDLESS_PX, _ENDLESS_PX))
        return page.areas[0].box.right_px - page.areas[0].box.left_px

    def with_font_px(self, font_px: int) -> "PlacedScreens":
        style = self.typesetter.style.model_copy(update={"font_px": font_px})
        return PlacedScreens(self.typesetter.restyled(style), self.wording, self._placement)

    def _placed(self, passages: Sequence[Passage]) -> list[Page]:
        typesetter, (x, y, one_line) = self.typesetter, self._placement
        (width_px, height_px), (_, top_px, _, bottom_px) = typesetter.size_px, typesetter.column
        pages = typesetter.flow(passages, Box(0, top_px, self.line_width_px, bottom_px))
        if not (words := pages[0].words):
            raise Unshowable("it is empty")
        if isinstance(y, int) or (y == "middle" and len(pages) == 1):
            lines = [words[-1]] if one_line else [words[0]] if isinstance(y, int) else words
            middle_px = around([word.box for word in lines]).centre_px[1]
            down_px = round((y if isinstance(y, int) else height_px / 2) - middle_px)
            top_px += down_px
            if one_line or y == "middle":
                bottom_px = height_px
            if top_px < 0:
                raise Unshowable("its title would be above the screen")
        is_leftward = starts_at_right(words[-1 if one_line else 0].text)
        left_px = width_px - self._start_px - self.line_width_px if is_leftward else self._start_px
        within = Box(left_px, top_px, left_px + self.line_width_px, bottom_px)
        return typesetter.flow(passages, within, centred=x == "centre")


def too_long_for_a_line(texts: Mapping[str, WouldWrap]) -> InputError:
    """One error for them all, by their names."""
    worst = max(texts.values(), key=lambda text: text.width_px / text.screens.line_width_px)
    screens = worst.screens
    listed = "".join(
        f"\n  {name}: {text.letters} letters, of which about "
        f"{int(text.letters * text.screens.line_width_px / text.width_px)} fit"
        for name, text in texts.items()
    )
    # Glyphs do not shrink in exact proportion, and the margin shrinks with them, so each size is tried.
    font_px = screens.typesetter.body.size_px
    largest_px = min(font_px - 1, int(font_px * screens.line_width_px / worst.width_px) + 2)
    advice = ""
    for size_px in range(largest_px, _SMALLEST_FONT_PX - 1, -1):
        smaller = {each: each.with_font_px(size_px) for each in {text.screens for text in texts.values()}}
        if all(smaller[text.screens].fits(text.passage) for text in texts.values()):
            advice = f" set font_px = {size_px} under [style] (it is {font_px}), at which all fit,"
            break
    return InputError(
        f"{len(texts)} of the texts would not fit on one line, on a screen "
        f"{screens.typesetter.size_px[0]} px wide:{listed}\nShorten them,{advice} or leave out one_line."
    )
