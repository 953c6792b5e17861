"""Designs each kind of screen."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace

from gazerig.core.page import Box, Page
from gazerig.core.scene import Choice, Scene, SceneKind
from gazerig.presenter.experiment import Question
from gazerig.presenter.frame import Frame, Mark, Patch
from gazerig.presenter.layout import Passage, Typesetter, Unshowable, around, mirrored_in, stacked
from gazerig.presenter.setter import starts_at_right
from gazerig.presenter.settings import Wording
from gazerig.presenter.widgets import Widgets
from gazerig.text.breaking import letters_of

CONTINUE_KEY = "space"
CONFIRM_KEY = "return"
NUMBER_KEYS = "1234567890"
MENU_KEYS = "abcdefghijklmnopqrstuvwxyz"
_MENU_ROWS = 9


class Screens:
    """Every method raises `Unshowable` if its text cannot be drawn or does not fit."""

    def __init__(self, typesetter: Typesetter, wording: Wording) -> None:
        self.typesetter, self.wording = typesetter, wording
        self._column, self._line_px = typesetter.column, typesetter.line_px

    def literal(self) -> "Screens":
        """The same, for others' texts, in which a tag is text."""
        literal = copy(self)
        literal.typesetter = self.typesetter.literal()
        return literal

    def message(self, text: str, title: str = "") -> list[Frame]:
        """As many pages as the text needs, each ended by the space bar."""
        pages = self._centred_pages(self.typesetter.paragraphs(text, title))
        hints = (self._footer(self.wording.go_on),)
        return [
            Frame(Scene("message", page, continue_key=CONTINUE_KEY), self.typesetter, hints) for page in pages
        ]

    def notice(self, text: str, kind: SceneKind = "message") -> Frame:
        """One page that the participant cannot end."""
        page = only_page(self._centred_pages(self.typesetter.paragraphs(text)))
        return Frame(Scene(kind, page), self.typesetter)

    def cross(self, before: Frame) -> Frame:
        """A cross four letters before the text, which keeps the wait off the first word; for a picture, in the centre."""
        words, (width_px, height_px) = before.scene.page.words, self.typesetter.size_px
        target_px = (width_px / 2, height_px / 2)
        if words and Box(0, 0, width_px, height_px).contains(*words[0].box.centre_px):
            font_px, line = (
                self.typesetter.body.size_px,
                around([word.box for word in words if word.line == words[0].line]),
            )
            x = max(font_px / 2, line.left_px - 2.25 * font_px)
            if starts_at_right(words[0].text):
                x = min(width_px - font_px / 2, line.right_px + 2.25 * font_px)
            target_px = (x, words[0].box.centre_px[1])
        return Frame(Scene("target", target_px=target_px), self.typesetter)

    def text(self, text: str, title: str) -> list[Frame]:
        if not self.typesetter.style.plain(text).strip():
            raise Unshowable("it is empty")
        pages = self.typesetter.flow(self.typesetter.paragraphs(text, title))
        return [
            Frame(Scene("text", page, page_number=number, continue_key=CONTINUE_KEY), self.typesetter)
            for number, page in enumerate(pages)
        ]

    def question(self, question: Question) -> Frame:
        """The prompt above a row of numbers, a list of options, or a field to type in."""
        prompt = only_page(self.typesetter.flow(self.typesetter.paragraphs(question.prompt), centred=True))
        top_px = (
            prompt.words[-1].box.bottom_px if prompt.words else self._column.top_px
        ) + self._line_px // 2
        if not question.answers:
            field = self._column._replace(top_px=top_px, bottom_px=top_px + self._line_px)
            frame = self._centred(
                Frame(
                    Scene("form", prompt, continue_key=CONFIRM_KEY, takes_typing=True),
                    self.typesetter,
                    (),
                    (field,),
                )
            )
            return replace(frame, hints=(self._footer(self.wording.confirm),))
        keys = [*(question.keys or NUMBER_KEYS), *[""] * len(question.answers)]
        is_leftward = self.typesetter.reads_leftward(question.prompt, *question.options)
        lay_out = self._scale if question.scale else self._options
        boxes, labels, hints = lay_out(question, keys, top_px, is_leftward)
        choices = [
            Choice(answer, box, key or None)
            for answer, box, key in zip(question.answers, boxes, keys, strict=False)
        ]
        scene = Scene("question", stacked([prompt, *labels]), choices=tuple(choices))
        return self._centred(Frame(scene, self.typesetter, tuple(hints), tuple(boxes)))

    def menu(self, prompt: str, options: Sequence[str], name_of: Callable[[str], str] = str) -> Frame:
        """Up to 26 options in columns, each shown by its name and chosen by a click or key. A long one is cut short."""
        widgets, (left, top, right, bottom) = Widgets(self.typesetter), self._column
        heading = only_page(self.typesetter.flow(self.typesetter.paragraphs(prompt), centred=True))
        top_px = (heading.words[-1].box.bottom_px if heading.words else top) + self._line_px // 2
        columns = -(-len(options) // _MENU_ROWS)
        rows, unit_px = -(-len(options) // columns), widgets.unit_px
        pitch_px = min(round(2.4 * unit_px), (bottom - top_px) // rows)
        if pitch_px < widgets.font.height_px:
            raise Unshowable(_DOES_NOT_FIT)
        # No narrower than the options themselves, so that old recordings' clicks stay on them.
        texts = (*options, *map(name_of, options))
        needed_px = max(widgets.font.width_px(widgets.font.readable(text)) for text in texts) + 4 * unit_px
        width_px = min(max(needed_px, 12 * unit_px), round(0.9 * self.typesetter.size_px[0]) // columns)
        down_px, gap_px = (bottom - top_px - rows * pitch_px) // 2, pitch_px // 5
        is_leftward, plain = self.typesetter.reads_leftward(prompt), self.typesetter.style.plain
        marks: list[Mark] = []
        choices = []
        for place, (option, key) in enumerate(
            zip(options, MENU_KEYS if columns > 1 else NUMBER_KEYS, strict=False)
        ):
            x = (left + right - columns * width_px + gap_px) // 2 + place // rows * width_px
            y = top_px + down_px + place % rows * pitch_px
            whole = Box(x, y, x + width_px - gap_px, y + pitch_px - gap_px)
            key_box, name_box = (
                whole._replace(left_px=x + inset_px) for inset_px in (unit_px // 2, 2 * unit_px)
            )
            box = self._turned(whole, is_leftward)
            marks += [
                Patch(box, widgets.raised, unit_px // 4),
                Patch(box, widgets.rule, unit_px // 4, 1),
                widgets.label(
                    key.upper(), self._turned(key_box, is_leftward), widgets.faint, from_right=is_leftward
                ),
                widgets.label(
                    plain(name_of(option)), self._turned(name_box, is_leftward), from_right=is_leftward
                ),
            ]
            choices.append(Choice(option, box, key))
        scene = Scene("question", stacked([heading], down_px), choices=tuple(choices))
        return Frame(scene, self.typesetter, marks=tuple(marks))

    def typed(self, form: Frame, answer: str) -> Frame:
        """The form with the end of `answer` in its field."""
        body, field = self.typesetter.body, form.outlines[0]
        within = field._replace(
            left_px=field.left_px + body.size_px // 2, right_px=field.right_px - body.size_px // 2
        )
        shown = body.drawable(answer[-200:]) + "_"
        typesetter = self.typesetter.literal(keeps_separator=False)
        is_unsure = not any(map(str.isalpha, answer))
        from_right = any(starts_at_right(word.text) for word in form.scene.page.words) if is_unsure else None
        while len(pages := typesetter.flow([Passage("label", "", shown)], within, from_right=from_right)) > 1:
            shown = shown[len(letters_of(shown)[0]) :]
        return replace(form, scene=replace(form.scene, page=stacked([form.scene.page, pages[0]])))

    def _scale(
        self, question: Question, keys: list[str], top_px: float, is_leftward: bool
    ) -> tuple[list[Box], list[Page], list[Page]]:
        left, _, right, bottom = self._column
        count = len(question.answers)
        pitch_px = min(round(2.2 * self._line_px), (right - left) // count)
        start_px, pad_px = (left + right - pitch_px * count) // 2, self._line_px // 8
        row_bottom_px = top_px + self._line_px + 2 * pad_px
        boxes = [
            Box(
                start_px + point * pitch_px + pad_px,
                top_px,
                start_px + (point + 1) * pitch_px - pad_px,
                row_bottom_px,
            )
            for point in range(count)
        ][:: -1 if is_leftward else 1]
        labels = [
            self.label(answer, box._replace(top_px=top_px + pad_px), centred=True)
            for answer, box in zip(question.answers, boxes, strict=True)
        ]
        hints = []
        if question.keys:
            below = [box._replace(top_px=row_bottom_px, bottom_px=bottom) for box in boxes]
            hints = [self.label(key, box, centred=True) for key, box in zip(keys, below, strict=False)]
            row_bottom_px += self._line_px
        for text, box in ((question.low, boxes[0]), (question.high, boxes[-1])):
            x = round(box.centre_px[0])
            half_px = min(x, self.typesetter.size_px[0] - x, abs(x - (left + right) // 2) - pad_px)
            hints.append(self.label(text, Box(x - half_px, row_bottom_px, x + half_px, bottom), centred=True))
        return boxes, labels, hints

    def _options(
        self, question: Question, keys: list[str], top_px: float, is_leftward: bool
    ) -> tuple[list[Box], list[Page], list[Page]]:
        body, (left, _, right, bottom) = self.typesetter.body, self._column
        gutter_px = max(body.width_px(key or " ") for key in keys) + round(1.5 * body.size_px)
        needed_px = gutter_px + max(map(self.typesetter.width_px, question.options)) + 2 * body.size_px
        margin_px = max(0, (right - left - max(needed_px, 10 * body.size_px)) // 2)
        left, right = left + margin_px, right - margin_px
        boxes, labels, hints = [], [], []
        for option, key in zip(question.options, keys, strict=False):
            within = self._turned(
                Box(left + gutter_px, top_px, right - body.size_px // 2, bottom), is_leftward
            )
            labels.append(self.label(option, within, from_right=is_leftward))
            if not labels[-1].words:
                raise Unshowable("one of the options is empty")
            boxes.append(Box(left, top_px, right, labels[-1].words[-1].box.bottom_px))
            gutter = self._turned(boxes[-1]._replace(right_px=left + gutter_px), is_leftward)
            hints.append(self.label(key, gutter, centred=True))
            top_px = boxes[-1].bottom_px + self._line_px // 4
        return boxes, labels, hints

    def label(self, text: str, within: Box, *, centred: bool = False, from_right: bool | None = None) -> Page:
        passage = Passage("label", self.typesetter.style.plain(text), text)
        return only_page(self.typesetter.flow([passage], within, centred=centred, from_right=from_right))

    def _turned(self, box: Box, is_leftward: bool) -> Box:
        return mirrored_in(self._column, box) if is_leftward else box

    def _footer(self, text: str) -> Page:
        width_px, height_px = self.typesetter.size_px
        return self.label(
            text, Box(0, height_px - round(1.25 * self._line_px), width_px, height_px), centred=True
        )

    def _centred_pages(self, passages: Sequence[Passage]) -> list[Page]:
        """Short lines are centred; text that wraps is easier to read from a straight margin."""
        above_footer_px = self.typesetter.size_px[1] - round(1.5 * self._line_px)
        within = self._column._replace(bottom_px=min(self._column.bottom_px, above_footer_px))
        pages = self.typesetter.flow(passages, within)
        if len(pages) > 1 or not pages[0].words:
            return pages
        if pages[0].words[-1].line < len(passages):
            pages = self.typesetter.flow(passages, within, centred=True)
        return [stacked(pages, (within.bottom_px - pages[0].words[-1].box.bottom_px) // 2)]

    def _centred(self, frame: Frame) -> Frame:
        """Move a frame that starts at the top of the column to its middle."""
        used = around([*frame.outlines, *(area.box for hint in frame.hints for area in hint.areas)])
        down_px = (self._column.bottom_px - used.bottom_px) // 2
        if down_px < 0:
            raise Unshowable(_DOES_NOT_FIT)
        outlines = tuple(box.moved_down(down_px) for box in frame.outlines)
        choices = tuple(choice._replace(box=choice.box.moved_down(down_px)) for choice in frame.scene.choices)
        scene = replace(frame.scene, page=stacked([frame.scene.page], down_px), choices=choices)
        return Frame(
            scene, self.typesetter, tuple(stacked([hint], down_px) for hint in frame.hints), outlines
        )


_DOES_NOT_FIT = "it does not fit on one screen"


def only_page(pages: Sequence[Page]) -> Page:
    if len(pages) > 1:
        raise Unshowable(_DOES_NOT_FIT)
    return pages[0]
