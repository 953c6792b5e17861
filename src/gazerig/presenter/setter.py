"""Sets a paragraph of any script and emphasis in lines.

Words stay in reading order, and each has one box. A word that Unicode's ordering tears apart, such as a Hebrew prefix
on "New York", becomes two. Punctuation that it tears off stays with its word, but outside the word's box.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import pygame
import regex  # type: ignore[import-untyped]

from gazerig.presenter.faces import Face, Rgb, Run
from gazerig.text.breaking import BOUNDARY_MARKS, letters_of, word_spans
from gazerig.text.markup import PLAIN, Emphasis
from gazerig.text.ordering import embedding_levels, visual_order
from gazerig.text.scripts import COMMON, main_script, script_of

UNSEEN = regex.compile(rf"[\p{{Bidi_Control}}\u00ad\u200b\u2060\ufeff{BOUNDARY_MARKS}]")
"""These steer the setting, and are no part of a word."""
_FAR_PX = 10_000


class Manner(NamedTuple):
    """How a paragraph is set. It is `is_hinted` if, but for its emphasis, SDL could draw it."""

    is_leftward: bool
    language: str | None
    is_hinted: bool
    uses_dictionary: bool = False


FaceFinder = Callable[[str, str, Emphasis, Manner], Face]
"""From a letter and its script."""


class _OrderedLetter(NamedTuple):
    text: str
    level: int
    script: str
    face: Face
    emphasis: Emphasis


class ShapedRun(NamedTuple):
    """A run of a word, `left_px` from the left of the word's box."""

    face: Face
    run: Run
    level: int
    emphases: tuple[Emphasis, ...]
    width_px: int
    left_px: int = 0

    def spans_px(self) -> list[tuple[int, int]]:
        """The left and right of each letter."""
        spans, right_px = pairwise(self.face.edges_px(self.run)), self.left_px + self.width_px
        if self.run.is_leftward:
            return [(right_px - end, right_px - start) for start, end in spans]
        return [(self.left_px + start, self.left_px + end) for start, end in spans]

    def paint(self, surface: pygame.Surface, left_px: float, baseline_px: float, ink: Rgb) -> None:
        """Each colour draws its strip of the whole run, so that colouring a letter moves and unjoins nothing."""
        colours = [emphasis.colour for emphasis in self.emphases]
        if len(set(colours)) == 1:
            strips = [(-_FAR_PX, colours[0])]
        else:
            strips = [(span[0], colour) for span, colour in zip(self.spans_px(), colours, strict=True)]
            strips = strips[:: -1 if self.run.is_leftward else 1]
            strips[0] = (-_FAR_PX, strips[0][1])
        for (start_px, colour), (end_px, _) in pairwise([*strips, (_FAR_PX, None)]):
            picture, x, y = self.face.picture(self.run, _rgb(colour) if colour else ink)
            x += self.left_px
            strip = picture.get_rect().clip((start_px - x, 0, end_px - start_px, picture.height))
            surface.blit(picture, (left_px + x + strip.left, baseline_px + y), strip)


class SetWord(str):
    """A word's text that also knows how it is drawn, so that a `Page` holds nothing but text and boxes."""

    pieces: tuple[ShapedRun, ...]
    width_px: int
    manner: Manner

    def __new__(cls, pieces: Sequence[ShapedRun], width_px: int, manner: Manner) -> "SetWord":
        word = super().__new__(cls, "".join(letter for piece in pieces for letter in piece.run.letters))
        word.pieces, word.width_px, word.manner = tuple(pieces), width_px, manner
        return word

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    @property
    def is_leftward(self) -> bool:
        """Whether its parts follow each other from right to left."""
        return bool(min(piece.level for piece in self.pieces if self.holds(piece)) % 2)

    def holds(self, piece: ShapedRun) -> bool:
        return 0 <= piece.left_px <= self.width_px - piece.width_px


def starts_at_right(word: str) -> bool:
    """Whether the paragraph of a word that has been set is read from right to left."""
    return isinstance(word, SetWord) and word.manner.is_leftward


Placed = tuple[str, int, int]
"""A word, with its left and right edge from the left of its line."""


class _Token(NamedTuple):
    """A word's pieces, and the space before it."""

    pieces: list[ShapedRun]
    width_px: int
    space_px: int
    space_level: int


class Setter:
    def __init__(self, face_for: FaceFinder, manner: Manner) -> None:
        self._face_for, self._manner = face_for, manner

    def lines(
        self, text: str, emphases: Sequence[Emphasis] | None, width_px: float
    ) -> Iterator[tuple[list[Placed], int]]:
        """Each with its width. `text` has no line breaks, and `emphases` has one for each of its characters."""
        line: list[_Token] = []
        used_px = 0
        for token in self._tokens(text, emphases or [PLAIN] * len(text), width_px):
            if line and used_px + token.space_px + token.width_px > width_px:
                yield self._placed(line), used_px
                line, used_px = [], 0
            line.append(token if line else token._replace(space_px=0))
            used_px += line[-1].space_px + token.width_px
        if line:
            yield self._placed(line), used_px

    def whole(self, text: str, emphases: Sequence[Emphasis] | None = None) -> SetWord:
        """All of `text` on one line, as if it were one word."""
        words, width_px = next(self.lines(text, emphases, float("inf")), ([], 0))
        trailing_px = (len(text) - len(text.rstrip(" "))) * self._space_px(
            " ", COMMON
        )  # for a caret to follow
        pieces = [
            piece._replace(left_px=left_px + piece.left_px + trailing_px * self._manner.is_leftward)
            for word, left_px, _ in words
            if isinstance(word, SetWord)
            for piece in word.pieces
        ]
        return SetWord(pieces, width_px + trailing_px, self._manner)

    def instead(self, word: SetWord, text: str, letter: int | None = None) -> SetWord:
        """`text` in the direction of `word`, and letter by letter in its emphasis; or in that of one `letter`."""
        if letter is None and text == word:
            return word
        inside = [piece for piece in word.pieces if word.holds(piece)]
        first = word.pieces.index(inside[0])
        before, after = word.pieces[:first], word.pieces[first + len(inside) :]
        prefix, suffix = (SetWord(pieces, 0, self._manner) for pieces in (before, after))
        if letter is None and text.startswith(prefix) and text.endswith(suffix):
            text = text.removeprefix(prefix).removesuffix(suffix)
        else:
            before, inside, after = (), list(word.pieces), ()
        own = [emphasis for piece in inside for emphasis in piece.emphases][letter:]
        emphases = [
            own[min(index, len(own) - 1)] for index, each in enumerate(letters_of(text)) for _ in each
        ]
        manner = self._manner._replace(is_leftward=word.is_leftward, uses_dictionary=False)
        other = Setter(self._face_for, manner).whole(text, emphases)
        return SetWord([*before, *other.pieces, *after], other.width_px, manner)

    def _tokens(self, text: str, emphases: Sequence[Emphasis], width_px: float) -> Iterator[_Token]:
        levels = embedding_levels(text, is_leftward=self._manner.is_leftward)
        usual_script, last_end = main_script(text), 0
        unseen = {found.start() for found in UNSEEN.finditer(text)}
        for start, end in word_spans(text, uses_dictionary=self._manner.uses_dictionary):
            places = [place for place in range(start, end) if place not in unseen]
            texts, letters = letters_of("".join(text[place] for place in places)), []
            for letter, offset in zip(texts, accumulate(map(len, texts), initial=0), strict=False):
                script, place = script_of(letter[0]), places[offset]
                drawn_as = usual_script if script == COMMON else script
                face = self._face_for(letter, drawn_as, emphases[place], self._manner)
                letters.append(_OrderedLetter(letter, levels[place], script, face, emphases[place]))
            if not letters:
                continue
            space = "\u3000" if "\u3000" in text[last_end:start] else " " * (start > last_end)
            space_px = self._space_px(space, usual_script) if space else 0
            around = (UNSEEN.sub("", each) for each in (text[max(0, start - 4) : start], text[end : end + 4]))
            for pieces in self._fitting(letters, width_px, *around):
                yield _Token(pieces, _width_px(pieces), space_px, levels[start - 1])
                space_px = 0
            last_end = end

    def _space_px(self, space: str, script: str) -> int:
        return self._face_for(space, script, PLAIN, self._manner).edges_px(Run((space,)))[-1]

    def _fitting(
        self, letters: list[_OrderedLetter], width_px: float, before: str, after: str
    ) -> Iterator[list[ShapedRun]]:
        """Cuts a word that is wider than the line, such as a web address."""
        if _width_px(whole := self._pieces(letters, before, after)) <= width_px:
            yield whole
            return
        start = 0
        for end in range(2, len(letters) + 1):
            if end - 1 > start and _width_px(self._pieces(letters[start:end])) > width_px:
                yield self._pieces(letters[start : end - 1])
                start = end - 1
        yield self._pieces(letters[start:])

    def _pieces(self, letters: list[_OrderedLetter], before: str = "", after: str = "") -> list[ShapedRun]:
        scripts = [letter.script for letter in letters]
        known = next((script for script in scripts if script != COMMON), COMMON)
        # Punctuation is shaped with the letters before it, and SDL needs no script.
        runs = accumulate(scripts, lambda last, own: last if own == COMMON else own, initial=known)
        keys = [
            (letter.level, letter.face, self._manner.is_hinted or script)
            for letter, script in zip(letters, list(runs)[1:], strict=True)
        ]
        texts = [before.rpartition(" ")[2], *(letter.text for letter in letters), after.partition(" ")[0]]
        pieces, start = [], 0
        for (level, face, _), group in groupby(keys):
            end = start + len(list(group))
            run = Run(tuple(texts[start + 1 : end + 1]), bool(level % 2), self._manner.language)
            if run.is_leftward:
                run = run._replace(before=texts[start], after=texts[end + 1])
            emphases = tuple(letter.emphasis for letter in letters[start:end])
            pieces.append(ShapedRun(face, run, level, emphases, face.edges_px(run)[-1]))
            start = end
        return pieces

    def _placed(self, line: Sequence[_Token]) -> list[Placed]:
        levels, widths_px, firsts = [], [], []
        for token in line:
            if token.space_px:
                levels.append(token.space_level)
                widths_px.append(token.space_px)
            firsts.append(len(levels))
            levels += [piece.level for piece in token.pieces]
            widths_px += [piece.width_px for piece in token.pieces]
        order = visual_order(levels)
        lefts_px = dict(
            zip(order, accumulate((widths_px[index] for index in order), initial=0), strict=False)
        )
        return [
            placed
            for token, first in zip(line, firsts, strict=True)
            for placed in self._words(token.pieces, [lefts_px[first + n] for n in range(len(token.pieces))])
        ]

    def _words(self, pieces: list[ShapedRun], lefts_px: list[int]) -> Iterator[Placed]:
        """One for each unbroken stretch of a word's pieces that has a letter or digit."""
        stretches: list[tuple[int, int, int]] = []  # its first piece, its left and its right
        for index, (piece, left_px) in enumerate(zip(pieces, lefts_px, strict=True)):
            first, right_px = index, left_px + piece.width_px
            while stretches and (stretches[-1][1] == right_px or stretches[-1][2] == left_px):
                first, left, right = stretches.pop()
                left_px, right_px = min(left, left_px), max(right, right_px)
            stretches.append((first, left_px, right_px))
        if len(stretches) > 1:
            ends = [*(first for first, *_ in stretches[1:]), len(pieces)]
            stretches = [
                stretch
                for stretch, end in zip(stretches, ends, strict=True)
                if any(
                    letter[0].isalnum() for piece in pieces[stretch[0] : end] for letter in piece.run.letters
                )
            ] or stretches[:1]
        firsts = [0, *(first for first, *_ in stretches[1:]), len(pieces)]
        for (first, end), (_, left_px, right_px) in zip(pairwise(firsts), stretches, strict=True):
            own = [pieces[index]._replace(left_px=lefts_px[index] - left_px) for index in range(first, end)]
            yield SetWord(own, right_px - left_px, self._manner), left_px, max(right_px, left_px + 1)


def _width_px(pieces: Sequence[ShapedRun]) -> int:
    return sum(piece.width_px for piece in pieces)


def _rgb(colour: str) -> Rgb:
    red, green, blue, _ = pygame.Color(colour)
    return red, green, blue
