"""One font at one size: what it can draw, how wide words are, and their pictures."""

import re
import unicodedata
from bisect import bisect
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import pygame
import pygame.freetype

from gazerig.core.errors import InputError

_RIGHT_TO_LEFT = ("R", "AL", "RLE", "RLO", "RLI")
_UNKNOWN = "\ufffd"
_LONGEST_LINE = 400


def default_font_path() -> Path:
    """matplotlib's DejaVu Sans, so that layout is the same everywhere. Found without the slow import."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


class Font:
    def __init__(self, path: Path, size_px: int) -> None:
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
        self.width_px = lru_cache(200_000)(self.measure_px)
        self.picture = lru_cache(4096)(self._picture)
        self._problem_with = cache(self._find_problem)

    def problem(self, text: str) -> str | None:
        """Why this text would be drawn wrongly, or None."""
        return next(filter(None, map(self._problem_with, sorted(set(text)))), None)

    def drawable(self, text: str) -> str:
        """For text that comes mid-run, and so cannot be refused."""
        return "".join("?" if self._problem_with(character) else character for character in text)

    def readable(self, text: str) -> str:
        """For others' prose: what cannot be drawn becomes its unaccented form, or else one sign for each run."""
        text = unicodedata.normalize("NFC", text)
        missing = filter(self._problem_with, set(text))
        if not (plain := {ord(character): self._plain_form(character) for character in missing}):
            return text
        sign = "?" if self._problem_with(_UNKNOWN) else _UNKNOWN
        return re.sub(f"{_UNKNOWN}+", sign, text.translate(plain))

    def shortened(self, text: str, width_px: float) -> str:
        """`text` on one line, with an ellipsis for the words that do not fit."""
        text = " ".join(self.readable(text[:_LONGEST_LINE]).split())
        if self.measure_px(text) <= width_px:
            return text
        dots = self.readable("…")
        end = bisect(range(1, len(text)), width_px, key=lambda end: self.measure_px(text[:end] + dots))
        whole_words = text[: end + 1].rpartition(" ")[0]
        return (whole_words if len(whole_words) > end / 2 else text[:end]).rstrip(" ,.;:") + dots

    def _plain_form(self, character: str) -> str:
        if unicodedata.category(character) in ("Cc", "Cf", "Mn", "Me"):
            return ""
        parts = unicodedata.normalize("NFKD", character)
        plain = "".join(part for part in parts if not unicodedata.combining(part))
        return _UNKNOWN if self.problem(plain) else plain

    def _find_problem(self, character: str) -> str | None:
        if character.isspace():
            return None
        named = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        if character.isprintable():
            named = f"{character!r} ({named})"
        if unicodedata.bidirectional(character) in _RIGHT_TO_LEFT:
            return f"{named} is written from right to left, which gazerig cannot lay out"
        if unicodedata.category(character) in ("Cc", "Cs") or self._glyphs.get_metrics(character)[0] is None:
            return f"the font {self.name} has no glyph for {named}"
        return None

    def measure_px(self, text: str) -> int:
        """As `width_px`, for text that is not worth remembering."""
        return max(1, self._font.size(text)[0])

    def _picture(self, text: str, colour: tuple[int, int, int]) -> pygame.Surface:
        return self._font.render(text, True, colour) if self._font.size(text)[0] else pygame.Surface((0, 0))
