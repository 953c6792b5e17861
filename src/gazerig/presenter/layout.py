"""The one layout: the boxes that are stored with a recording are the boxes that words are drawn in."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import pygame
from pygame.colordict import THECOLORS

from gazerig.core.errors import InputError
from gazerig.core.page import Area, Box, Page, Word
from gazerig.presenter.fonts import Font
from gazerig.presenter.setter import Placed, SetWord
from gazerig.presenter.settings import Style
from gazerig.presenter.typefaces import Typefaces, default_font_path
from gazerig.text.breaking import BREAK, CUT, JOIN, joined, letters_of, needs_dictionary, without_marks
from gazerig.text.markup import PLAIN, Emphasis, MarkupError, MarkupReader
from gazerig.text.ordering import reads_leftward
from gazerig.text.scripts import written_language

MAX_TEXT_LETTERS = 2_000_000
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u2060\ufeff]")
_AS_MARKS = {0x200B: CUT, 0x2060: JOIN} | dict.fromkeys(
    map(ord, "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\u2028\u2029"), " "
)
_SENTENCE_ENDS = '.!?:"”)。！？：」』）؟।'
_TYPICAL_TEXT = "the quick brown fox and her sister ran into an old stone house at the end of it "
_HEADING_SCALE = 1.2


class Unshowable(InputError):
    """A text that cannot be drawn faithfully."""


class Passage(NamedTuple):
    """Text that starts on a new line and becomes an area."""

    kind: str
    name: str
    text: str


def paragraphs(text: str, heading: str = "", plain: Callable[[str], str] = str) -> list[Passage]:
    """Every line break ends a paragraph, except those of text that an editor has wrapped.

    `plain` gives a line without its markup.
    """
    texts: list[str] = []
    for chunk in re.split(r"\n\s*\n", text.strip()):
        lines = [line.strip() for line in chunk.split("\n")]
        seen = list(map(plain, lines))
        breaks_mid_sentence = any(len(line) >= 40 and line[-1] not in _SENTENCE_ENDS for line in seen[:-1])
        if breaks_mid_sentence and max(map(len, seen)) <= 120:
            lines = [joined(lines) if needs_dictionary(chunk) else " ".join(lines)]
        texts += lines
    body = [Passage("paragraph", str(number), text) for number, text in enumerate(filter(None, texts), 1)]
    return [Passage("heading", "heading", heading), *body] if heading else body


class Typesetter:
    """Sets text in one style on one size of screen. `column` is where running text goes.

    `language` chooses the forms of Han characters where a text itself does not tell.
    """

    def __init__(self, style: Style, size_px: tuple[int, int], language: str | None = None) -> None:
        self.style, self.size_px = style, size_px
        width_px, height_px = size_px
        font_px = style.font_px or max(6, round(28 * height_px / 1080))
        path = style.font or default_font_path(is_monospace=style.monospace)
        self.body = Font(path, font_px, Typefaces(path, is_monospace=style.monospace, language=language))
        self._heading = self.body.resized(round(font_px * _HEADING_SCALE))
        if style.monospace and self.body.width_px("i") != self.body.width_px("m"):
            raise InputError(f"The font {path.name} is not monospaced. Leave out font or monospace.")
        self.line_px = max(round(font_px * style.line_spacing), self.body.height_px)
        letter_px = self.body.width_px(_TYPICAL_TEXT) / len(_TYPICAL_TEXT)
        margin_px = round(max(0.05 * width_px, (width_px - style.line_letters * letter_px) / 2))
        self.column = Box(margin_px, round(0.08 * height_px), width_px - margin_px, round(0.92 * height_px))
        if self.column.bottom_px - self.column.top_px < 3 * self.line_px or width_px < 8 * font_px:
            raise InputError(
                f"Text of {font_px} px does not fit a screen of {width_px}x{height_px}. "
                "Lower font_px or line_spacing."
            )

    def font_for(self, area_kind: str) -> Font:
        return self._heading if area_kind == "heading" else self.body

    def literal(self, *, keeps_separator: bool = True) -> "Typesetter":
        """The same, for others' texts, in which a tag is text."""
        literal = copy(self)
        separator = self.style.word_separator if keeps_separator else None
        literal.style = self.style.model_copy(update={"markup": False, "word_separator": separator})
        return literal

    def restyled(self, style: Style) -> "Typesetter":
        """In another style, but with the same language and the same record of the fonts that were found."""
        other = Typesetter(style, self.size_px, self.body.typefaces.language)
        other.body.typefaces.used = self.body.typefaces.used
        return other

    def paragraphs(self, text: str, heading: str = "") -> list[Passage]:
        return paragraphs(text, heading, self.style.plain)

    def reads_leftward(self, *texts: str) -> bool:
        """Whether these texts, taken together, start at the right margin."""
        return reads_leftward(self.style.plain(" ".join(texts)))

    def flow(
        self,
        passages: Sequence[Passage],
        within: Box | None = None,
        *,
        centred: bool = False,
        gap_lines: float = 0.5,
        from_right: bool | None = None,
    ) -> list[Page]:
        """Wrap passages into `within` (by default the column), on as many pages as they need.

        Each starts at the margin from which it is read, unless `from_right` gives all the same one.

        Raises
        ------
        Unshowable
            If no font has one of the glyphs, or the text is too long or wrongly marked up.
        """
        if sum(len(passage.text) for passage in passages) > MAX_TEXT_LETTERS:
            raise Unshowable(f"it is longer than the limit of {MAX_TEXT_LETTERS:,} letters")
        left, top, right, bottom = within or self.column
        pages: list[list[tuple[Passage, list[tuple[str, Box]]]]] = [[]]
        y = top
        for passage, is_leftward, lines in self._set(passages, right - left):
            height = max(self.line_px, self.font_for(passage.kind).height_px)
            for line, line_px in lines:
                if y + height > bottom and pages[-1]:
                    pages.append([])
                    y = top
                spare_px = right - left - line_px
                is_flush_right = is_leftward if from_right is None else from_right
                x = left + (spare_px // 2 if centred else spare_px if is_flush_right else 0)
                pages[-1].append(
                    (passage, [(text, Box(x + start, y, x + end, y + height)) for text, start, end in line])
                )
                y += height
            y += round(gap_lines * self.line_px)
        return [self._page(lines) for lines in pages]

    def width_px(self, text: str) -> int:
        """Of `text` on one line, with its markup obeyed."""
        if self.style.plain(text) == text:
            return self.body.width_px(text)
        ((_, _, lines),) = self._set([Passage("label", "", text)], float("inf"))
        return max((line_px for _, line_px in lines), default=1)

    def paint(self, surface: pygame.Surface, page: Page, colour: pygame.Color) -> None:
        """Draw each word of `page` in its box."""
        painters = [self.font_for(area.kind).paint for area in page.areas]
        rgb = (colour.r, colour.g, colour.b)
        for text, box, _, area in page.words:
            painters[area](surface, text, box, rgb)

    def paint_instead(
        self, surface: pygame.Surface, page: Page, index: int, text: str, box: Box, colour: pygame.Color
    ) -> None:
        """Draw `text` in `box`, as word `index` of `page` is drawn: same font, emphasis, baseline and direction.

        In the box of one of the word's `letters`, it has the emphasis of that letter.
        """
        font, word = self._font_of(page, index), page.words[index].text
        if isinstance(word, SetWord):
            boxes = [letter_box for _, letter_box in self.letters(page, index)]
            is_letter = box in boxes and box != page.words[index].box
            text = font.setter(word.manner).instead(word, text, boxes.index(box) if is_letter else None)
            if word.is_leftward:
                box = box._replace(left_px=box.right_px - text.width_px)
        font.paint(surface, text, box, (colour.r, colour.g, colour.b))

    def width_instead_px(self, page: Page, index: int, text: str) -> int:
        """How wide `paint_instead` draws `text`."""
        font, word = self._font_of(page, index), page.words[index].text
        if isinstance(word, SetWord):
            return font.setter(word.manner).instead(word, text).width_px
        return font.width_px(text)

    def letters(self, page: Page, index: int) -> list[tuple[str, Box]]:
        """The letters of word `index` in reading order, each with its part of the word's box."""
        text, box, *_ = page.words[index]
        spans_px = self._font_of(page, index).letter_spans_px(text)
        return [
            (letter, box._replace(left_px=box.left_px + left_px, right_px=box.left_px + right_px))
            for letter, (left_px, right_px) in zip(letters_of(text), spans_px, strict=True)
        ]

    def check(self, text: str) -> None:
        """Raise `Unshowable` if `text` would be drawn wrongly."""
        if problem := self.body.problem(
            _INVISIBLE.sub("", without_marks(unicodedata.normalize("NFC", text)))
        ):
            raise Unshowable(problem)

    def _font_of(self, page: Page, index: int) -> Font:
        return self.font_for(page.areas[page.words[index].area].kind)

    def _set(
        self, passages: Sequence[Passage], width_px: float
    ) -> Iterator[tuple[Passage, bool, Iterator[tuple[list[Placed], int]]]]:
        """Each passage, whether it is read leftward, and its lines."""
        language = written_language("".join(each.text for each in passages), self.body.typefaces.language)
        for passage, stretches in zip(passages, self._stretches(passages), strict=True):
            font, text = self.font_for(passage.kind), "".join(part for part, _ in stretches)
            seen = _INVISIBLE.sub("", text)
            uses_dictionary = self.style.word_separator != " " and needs_dictionary(text)
            is_simple = font.is_simple(seen)
            if not (is_simple and seen.isascii()):
                self.check(seen)
            if is_simple and not uses_dictionary and all(emphasis == PLAIN for _, emphasis in stretches):
                yield passage, False, font.simple_lines(seen.split(), width_px)
                continue
            manner = font.manner_of(text, language)._replace(uses_dictionary=uses_dictionary)
            emphases = [emphasis for part, emphasis in stretches for _ in part]
            yield (
                passage,
                manner.is_leftward,
                font.setter(manner).lines(text.translate(_AS_MARKS), emphases, width_px),
            )

    def _stretches(self, passages: Sequence[Passage]) -> list[list[tuple[str, Emphasis]]]:
        """The parts of each passage that have one emphasis, in NFC and with the writer's boundaries marked."""
        separator = (self.style.word_separator or "").strip(" ")
        texts = [each.text.replace(separator, BREAK) if separator else each.text for each in passages]
        read = _emphasised(texts) if self.style.markup else [[(text, PLAIN)] for text in texts]
        return [[(unicodedata.normalize("NFC", part), emphasis) for part, emphasis in each] for each in read]

    def _page(self, lines: Sequence[tuple[Passage, list[tuple[str, Box]]]]) -> Page:
        words: list[Word] = []
        boxes_by_passage: dict[Passage, list[Box]] = {}
        for number, (passage, line) in enumerate(lines):
            outermost = line if isinstance(line[0][0], SetWord) else (line[0], line[-1])
            boxes_by_passage.setdefault(passage, []).extend([box for _, box in outermost])
            area = len(boxes_by_passage) - 1
            words += [Word(text, box, number, area) for text, box in line]
        areas = [
            Area(passage.kind, passage.name, around(boxes)) for passage, boxes in boxes_by_passage.items()
        ]
        return measured_page(words, areas, lambda index: self.font_for(areas[words[index].area].kind))


def _emphasised(texts: Sequence[str]) -> list[list[tuple[str, Emphasis]]]:
    reader = MarkupReader()
    try:
        read = [list(reader.stretches(text)) for text in texts]
        reader.finish()
    except MarkupError as error:
        raise Unshowable(str(error)) from error
    for colour in {emphasis.colour for stretches in read for _, emphasis in stretches if emphasis.colour}:
        if colour not in THECOLORS and not re.fullmatch("#[0-9a-f]{6}", colour):
            raise Unshowable(f"{colour!r} is no colour, such as red or #c00000")
    return read


class _LetterEdges(Sequence[tuple[float, ...]]):
    """Measured when they are asked for, since most pages that are laid out are never shown."""

    def __init__(self, count: int, of_word: Callable[[int], tuple[float, ...]]) -> None:
        self._indices, self._of_word = range(count), of_word

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return tuple(map(self._of_word, chosen)) if isinstance(chosen, range) else self._of_word(chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def measured_page(words: Sequence[Word], areas: Sequence[Area], font_of: Callable[[int], Font]) -> Page:
    """A page that knows where its letters are. `font_of` takes the index of a word."""
    edges = _LetterEdges(len(words), lambda index: font_of(index).letter_edges_px(words[index].text))
    return Page(tuple(words), tuple(areas), edges)


def around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def mirrored_in(whole: Box, part: Box) -> Box:
    """Where `part` lies if `whole` is read from the right."""
    sum_px = whole.left_px + whole.right_px
    return part._replace(left_px=sum_px - part.right_px, right_px=sum_px - part.left_px)


def stacked(pages: Sequence[Page], down_px: float = 0) -> Page:
    """Several pages' words and areas as one page, moved down."""
    tops = sorted({word.box.top_px for page in pages for word in page.words})
    words: list[Word] = []
    areas: list[Area] = []
    for page in pages:
        words += [
            Word(text, box.moved_down(down_px), tops.index(box.top_px), len(areas) + area)
            for text, box, _, area in page.words
        ]
        areas += [area._replace(box=area.box.moved_down(down_px)) for area in page.areas]
    sources = [(page.letter_edges_px, index) for page in pages for index in range(len(page.words))]

    def edges_of(index: int) -> tuple[float, ...]:
        edges_px, own_index = sources[index]
        return edges_px[own_index] if edges_px else ()

    return Page(tuple(words), tuple(areas), _LetterEdges(len(words), edges_of))
