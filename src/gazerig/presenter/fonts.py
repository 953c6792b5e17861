"""One font at one size, with those that stand in for it: what it can draw, how wide text is, and the drawing.

Text that goes letter by letter in the font itself is *simple*, and SDL draws it. The rest is set by `setting`.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from pathlib import Path

import pygame
import pygame.freetype

from gazerig.core.errors import InputError
from gazerig.core.page import Box
from gazerig.presenter.faces import Face, HintedFace, Rgb, Run, ShapedFace
from gazerig.presenter.setter import UNSEEN, Manner, Placed, Setter, SetWord
from gazerig.presenter.typefaces import Typeface, Typefaces, default_font_path
from gazerig.text.breaking import BREAK, is_unspaced, letters_of, needs_dictionary
from gazerig.text.markup import Emphasis
from gazerig.text.ordering import reads_leftward
from gazerig.text.scripts import (
    ACCENTED,
    IGNORABLE,
    SOFT_DOTTED,
    needs_shaping,
    script_of,
    written_language,
)

__all__ = ["SAMPLED_LETTERS", "SAMPLED_TEXTS", "Font", "default_font_path"]

_UNKNOWN = "\ufffd"
_LONGEST_LINE = 400
_PROBE_PX, _MOST_OVERHANG_PX, _LEAST_RISE_PX = 100, 30, 10
_ABOVE, _BETWEEN_LETTERS = 230, (233, 234)  # Unicode's combining classes
SAMPLED_TEXTS, SAMPLED_LETTERS = 500, 500
_MOST_LOST_LETTERS, _MOST_GARBLED_TEXTS = 0.1, 0.02


def _accented(text: str) -> list[str]:
    return [] if text.isascii() else ACCENTED.findall(text)


class Font:
    def __init__(self, path: Path, size_px: int, typefaces: Typefaces | None = None) -> None:
        pygame.font.init()
        pygame.freetype.init()
        try:
            self._font = pygame.font.Font(path, size_px)
            # Only freetype tells a missing glyph from the box that is drawn in its place.
            self._glyphs = pygame.freetype.Font(str(path), size_px, ucs4=True)
        except (OSError, pygame.error) as error:
            raise InputError(f"Cannot load the font {path}. Name a .ttf or .otf file that exists.") from error
        self.name = path.name
        self.size_px = size_px
        self.height_px = self._font.get_height()
        self.typefaces = typefaces or Typefaces(path)
        self._path, self._hinted = path, HintedFace(self._font)
        self.width_px = lru_cache(200_000)(self.measure_px)
        self.resized = cache(lambda size_px: Font(path, size_px, self.typefaces))
        self._remembered_edges_px = lru_cache(50_000)(self._flat_edges_px)
        self._is_simple = cache(self._find_whether_simple)
        self._problem_with = cache(self._find_problem)
        self._misplaced = cache(self._find_misplaced_accent)
        self._shaped = cache(self._open_shaped)
        self._face_for = cache(self._find_face)
        self._whole = lru_cache(4096)(lambda text: self.setter(self.manner_of(text)).whole(text))

    def is_simple(self, text: str) -> bool:
        if self.typefaces.is_monospace:
            return False
        return (self._has_ascii and text.isascii() and text.isprintable()) or all(
            map(self._is_simple, set(text))
        )

    @cached_property
    def _has_ascii(self) -> bool:
        return None not in self._glyphs.get_metrics("".join(map(chr, range(33, 127))))

    def manner_of(self, paragraph: str, language: str | None = None) -> Manner:
        """`language` is that of the text around it."""
        uses_dictionary = needs_dictionary(paragraph)
        has_touching_words = uses_dictionary or (BREAK in paragraph and is_unspaced(paragraph))
        return Manner(
            reads_leftward(paragraph),
            written_language(paragraph, language or self.typefaces.language),
            not has_touching_words and self.is_simple(UNSEEN.sub("", paragraph)),
            uses_dictionary,
        )

    def setter(self, manner: Manner) -> Setter:
        return Setter(self._face_for, manner)

    def simple_lines(self, words: Sequence[str], width_px: float) -> Iterator[tuple[list[Placed], int]]:
        """As `Setter.lines`, for simple text without emphasis, which needs no more than its words' widths."""
        measure = self._hinted.width_px
        space_px = measure(" ")
        line: list[Placed] = []
        x = 0
        for word in words:
            word_px = measure(word)
            for piece in (word,) if word_px <= width_px else self._cut(word, width_px):
                piece_px = word_px if piece is word else measure(piece)
                if line and x + piece_px > width_px:
                    yield line, x - space_px
                    line, x = [], 0
                line.append((piece, x, x + piece_px))
                x += piece_px + space_px
        if line:
            yield line, x - space_px

    def _cut(self, word: str, width_px: float) -> Iterator[str]:
        """A word that is wider than the line, such as a web address."""
        start = 0
        for end in range(2, len(word) + 1):
            is_accent = unicodedata.combining(word[end - 1])
            if self._hinted.width_px(word[start:end]) > width_px and end - 1 > start and not is_accent:
                yield word[start : end - 1]
                start = end - 1
        yield word[start:]

    def measure_px(self, text: str) -> int:
        """As `width_px`, for text that is not worth remembering."""
        return (
            max(1, word.width_px) if (word := self._set(text)) is not None else self._hinted.measure_px(text)
        )

    def paint(self, surface: pygame.Surface, text: str, box: Box, colour: Rgb) -> None:
        """One line from the left of `box`, and in the middle of its height."""
        top_px = (box[1] + box[3] - self.height_px) // 2
        if (word := self._set(text)) is None:
            surface.blit(self._hinted.rendered(text, colour), (box[0], top_px))
            return
        for piece in word.pieces:
            piece.paint(surface, box[0], top_px + self._font.get_ascent(), colour)

    def picture(self, text: str, colour: Rgb) -> pygame.Surface:
        """As high as the font, which can cut the tallest marks of other scripts. `paint` cuts nothing."""
        if self._set(text) is None:
            return self._hinted.rendered(text, colour)
        picture = pygame.Surface((self.measure_px(text), self.height_px), pygame.SRCALPHA)
        self.paint(picture, text, Box(0, 0, *picture.size), colour)
        return picture

    def letter_spans_px(self, word: str) -> list[tuple[int, int]]:
        """The left and right of each letter in reading order, from the left of the word."""
        if isinstance(word, SetWord):
            return [span for piece in word.pieces for span in piece.spans_px()]
        if (whole := self._set(word)) is not None:
            return self.letter_spans_px(whole)
        return list(pairwise(self._hinted.edges_px(Run(tuple(letters_of(word))))))

    def _flat_edges_px(self, word: str) -> tuple[float, ...]:
        return tuple(chain.from_iterable(self.letter_spans_px(word)))

    def letter_edges_px(self, word: str) -> tuple[float, ...]:
        """As `Page.letter_edges_px` has them."""
        return self._flat_edges_px(word) if isinstance(word, SetWord) else self._remembered_edges_px(word)

    def _set(self, text: str) -> SetWord | None:
        if isinstance(text, SetWord):
            return text
        is_simple = not self.typefaces.is_monospace if text.isascii() else self.is_simple(text)
        return None if is_simple else self._whole(text)

    def _find_face(self, letter: str, script: str, emphasis: Emphasis, manner: Manner) -> Face:
        is_bold, is_italic, _ = emphasis
        if manner.is_hinted and not (is_bold or is_italic) and self.is_simple(letter):
            return self._hinted
        typeface = self.typefaces.choose(letter, script, manner.language, is_bold, is_italic)
        return self._shaped(typeface, is_bold, is_italic) if typeface else self._hinted

    def _open_shaped(self, typeface: Typeface, is_bold: bool, is_italic: bool) -> ShapedFace:
        return ShapedFace(
            typeface, self.size_px, is_bold, is_italic, is_monospace=self.typefaces.is_monospace
        )

    def bold_for(self, word: str) -> "Font":
        """The bold form of this font, unless that cannot draw the simple word."""
        return self._bold if self._bold.is_simple(word) and not self._bold.problem(word) else self

    @cached_property
    def _bold(self) -> "Font":
        """Only our own font is known to have a bold file beside it. Any other is thickened."""
        if self._path == default_font_path():
            return Font(self._path.with_name("DejaVuSans-Bold.ttf"), self.size_px)
        bold = Font(self._path, self.size_px)
        bold._font.set_bold(True)
        return bold

    def problem(self, text: str) -> str | None:
        """Why this text would be drawn wrongly, or None."""
        problems = chain(map(self._problem_with, sorted(set(text))), map(self._misplaced, _accented(text)))
        return next(filter(None, problems), None)

    def drawable(self, text: str) -> str:
        """For text that comes mid-run, and so cannot be refused."""
        text = unicodedata.normalize("NFC", text)
        return self._less_misplaced_accents(
            "".join("?" if self._problem_with(character) else character for character in text)
        )

    def readable(self, text: str) -> str:
        """For others' prose: what cannot be drawn becomes its unaccented form, or else one sign for each run."""
        text = unicodedata.normalize("NFC", text).replace("\N{RIGHT-TO-LEFT OVERRIDE}", "")
        missing = filter(self._problem_with, set(text))
        if plain := {ord(character): self._plain_form(character) for character in missing}:
            sign = "?" if self._problem_with(_UNKNOWN) else _UNKNOWN
            text = re.sub(f"{_UNKNOWN}+", sign, text.translate(plain))
        return self._less_misplaced_accents(text)

    def check_prose(self, texts: Sequence[str], what: str) -> None:
        """Refuse others' texts if `readable` would garble many of them, and not just a foreign name here and there.

        Their typefaces are chosen now, so that the recording can name them.
        """
        sample = [
            unicodedata.normalize("NFC", text[:SAMPLED_LETTERS])
            for text in texts[:: 1 + len(texts) // SAMPLED_TEXTS]
        ]
        letters = ["".join(filter(str.isalpha, text)) for text in sample]
        for letter in set("".join(letters)):
            if not self._is_simple(letter):
                self.typefaces.choose(letter, script_of(letter), self.typefaces.language, False, False)
        garbled = [
            each
            for each in letters
            if sum(map(bool, map(self._problem_with, each))) > _MOST_LOST_LETTERS * len(each)
        ]
        if len(garbled) > _MOST_GARBLED_TEXTS * len(sample):
            raise InputError(
                f"Cannot show {len(garbled) / len(sample):.0%} of {what}: {self.problem(garbled[0])}. "
                "Otherwise give --font, or leave those out."
            )

    def shortened(self, text: str, width_px: float) -> str:
        """`text` on one line, with an ellipsis for the words that do not fit."""
        text = " ".join(self.readable(text[:_LONGEST_LINE]).split())
        if self.measure_px(text) <= width_px:
            return text
        dots = self.readable("…")
        ends = list(accumulate(map(len, letters_of(text)), initial=0))
        end = ends[bisect(ends[1:-1], width_px, key=lambda end: self.measure_px(text[:end] + dots))]
        whole_words = text[: end + 1].rpartition(" ")[0]
        return (whole_words if len(whole_words) > end / 2 else text[:end]).rstrip(" ,.;:") + dots

    def _plain_form(self, character: str) -> str:
        if unicodedata.category(character) in ("Cc", "Cf", "Mn", "Me"):
            return ""
        parts = unicodedata.normalize("NFKD", character)
        plain = "".join(part for part in parts if not unicodedata.combining(part))
        return _UNKNOWN if self.problem(plain) else plain

    def _has_glyph(self, character: str) -> bool:
        is_character = unicodedata.category(character) not in ("Cc", "Cs")
        return is_character and self._glyphs.get_metrics(character)[0] is not None

    def _find_whether_simple(self, character: str) -> bool:
        return character.isspace() or (not needs_shaping(character) and self._has_glyph(character))

    def _find_problem(self, character: str) -> str | None:
        if self._is_simple(character) or IGNORABLE.match(character):
            return None
        named = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        if not character.isprintable():
            return f"the font {self.name} has no glyph for {named}"
        if self.typefaces.find(character, script_of(character), self.typefaces.language):
            return None
        return (
            f"the font {self.name} has no glyph for {character!r} ({named}), and no installed font can stand in. "
            + self.typefaces.advice(character)
        )

    def _less_misplaced_accents(self, text: str) -> str:
        if text.isascii():
            return text
        text = unicodedata.normalize("NFC", text)
        return ACCENTED.sub(lambda found: found[0][0] if self._misplaced(found[0]) else found[0], text)

    def _find_misplaced_accent(self, letter: str) -> str | None:
        """Many fonts put such an accent on the next letter, or sink it into a capital. Only drawing it tells."""
        if not all(map(self._is_simple, letter)):
            return None
        font = pygame.font.Font(self._path, _PROBE_PX)
        for end, accent in enumerate(letter[1:], 1):
            if not (place := unicodedata.combining(accent)):
                continue
            bare, accented = letter[:end], letter[: end + 1]
            bare_ink, ink = (
                font.render(f" {each} ", True, "black").get_bounding_rect() for each in (bare, accented)
            )
            is_beside = place not in _BETWEEN_LETTERS and ink.right - bare_ink.right > _MOST_OVERHANG_PX
            is_sunk = (
                place == _ABOVE
                and ink.height - bare_ink.height < _LEAST_RISE_PX
                and not SOFT_DOTTED.match(letter)
            )
            if is_beside or is_sunk:
                return f"the font {self.name} misplaces the accent U+{ord(accent):04X} of {letter!r}"
        return None
