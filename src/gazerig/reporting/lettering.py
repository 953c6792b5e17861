"""The outlines of words in any script, shaped and ordered as the presenter does it, in fonts that are installed."""

from functools import cache, lru_cache

import numpy as np
from matplotlib.font_manager import fontManager
from matplotlib.path import Path

from gazerig.presenter.faces import Run, ShapedFace
from gazerig.presenter.setter import Manner, Setter
from gazerig.presenter.typefaces import Typeface, Typefaces, default_font_path
from gazerig.text.markup import Emphasis
from gazerig.text.scripts import script_of

_EM_PX = 1000


class _PathPen:
    """Takes what HarfBuzz draws, which calls its methods by these names."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self.codes: list[np.uint8] = []

    def _add(self, code: np.uint8, *points: tuple[float, float]) -> None:
        self.points += points
        self.codes += [code] * len(points)

    def moveTo(self, point: tuple[float, float]) -> None:
        self._add(Path.MOVETO, point)

    def lineTo(self, point: tuple[float, float]) -> None:
        self._add(Path.LINETO, point)

    def qCurveTo(self, *points: tuple[float, float]) -> None:
        self._add(Path.CURVE3, *points)

    def curveTo(self, *points: tuple[float, float]) -> None:
        self._add(Path.CURVE4, *points)

    def closePath(self) -> None:
        self._add(Path.CLOSEPOLY, self.points[-1])


class _OutlinedFace(ShapedFace):
    def outlines(self, run: Run, left_px: float) -> list[Path]:
        """At a size of 1, with y pointing up from the baseline."""
        paths, units = [], self._font.scale[0]
        for glyph, position, advance_px in self._shaped(run):
            self._font.draw_glyph_with_pen(glyph.codepoint, pen := _PathPen())
            if pen.points:
                origin = position.x_offset / units + left_px / _EM_PX, position.y_offset / units
                paths.append(Path(np.array(pen.points) / units + origin, pen.codes))
            left_px += advance_px
        return paths


@lru_cache(50_000)
def width_ems(word: str, language: str | None) -> float:
    return _setter(False, language).whole(word).width_px / _EM_PX


@lru_cache(4096)
def shaped_outline(word: str, is_leftward: bool, language: str | None) -> tuple[Path, float]:
    """At a size of 1, and its width. `is_leftward` is of the text round it, and decides where its punctuation goes."""
    whole = _setter(is_leftward, language).whole(word)
    paths = [
        path
        for piece in whole.pieces
        if isinstance(piece.face, _OutlinedFace)
        for path in piece.face.outlines(piece.run, piece.left_px)
    ]
    return Path.make_compound_path(*paths), whole.width_px / _EM_PX


def families_for(text: str) -> list[str]:
    """The installed fonts that matplotlib needs for a title or a label, beyond its own."""
    typefaces = _typefaces()
    found = {typefaces.find(letter, script_of(letter), None) for letter in text if not letter.isascii()}
    return sorted(_family(typeface) for typeface in found - {typefaces.main} if typeface)


@cache
def _family(typeface: Typeface) -> str:
    """By matplotlib's name. Its list of fonts may be older than the font, and may have one of a file's several."""
    fontManager.addfont(typeface.path)
    names = [entry.name for entry in fontManager.ttflist if entry.fname == str(typeface.path)]
    return typeface.family if typeface.family in names else names[0]


@cache
def _typefaces() -> Typefaces:
    return Typefaces(default_font_path())


@cache
def _face(typeface: Typeface) -> _OutlinedFace:
    return _OutlinedFace(typeface, _EM_PX, False, False, is_monospace=False)


def _setter(is_leftward: bool, language: str | None) -> Setter:
    def face_for(letter: str, script: str, emphasis: Emphasis, manner: Manner) -> _OutlinedFace:
        return _face(_typefaces().choose(letter, script, language, False, False))

    return Setter(face_for, Manner(is_leftward, language, is_hinted=False))
