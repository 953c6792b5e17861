"""Lays out a list of results. Each word is drawn by itself, in the box that is stored for it."""

from collections.abc import Mapping
from itertools import accumulate, compress, islice
from typing import NamedTuple

from gazerig.core.document import Document
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.scene import Choice
from gazerig.presenter.fonts import Font
from gazerig.presenter.frame import Caption
from gazerig.presenter.layout import around, measured_page, mirrored_in
from gazerig.presenter.screens import NUMBER_KEYS
from gazerig.presenter.setter import Placed
from gazerig.presenter.widgets import LINE_HEIGHT, Drawn, Widgets
from gazerig.programs.text_search.snippets import TypedTerms, address_of, snippet_of, title_of
from gazerig.text.breaking import needs_dictionary, word_spans
from gazerig.text.markup import PLAIN, Emphasis
from gazerig.text.ordering import reads_leftward

RESULT_HEIGHT = 4.9
_TITLE_HEIGHT, _ADDRESS_HEIGHT, _INDENT = 1.25, 0.95, 1.6
_ADDRESS_COLOUR = "#1d6b3c"
_LETTERS_A_LINE = 300


class _Part(NamedTuple):
    """One of a result's three areas. `terms` are set in bold."""

    kind: str
    text: str
    font: Font
    colour: str
    rows: list[Box]
    terms: TypedTerms | None


def result_list(
    widgets: Widgets, title_font: Font, column: Box, ranked: Mapping[int, Document], terms: TypedTerms
) -> tuple[Page, Drawn]:
    """A result's areas and its choice are named by its rank. Its key is its place on the screen."""
    words: list[Word] = []
    areas: list[Area] = []
    fonts: list[Font] = []
    is_leftward = reads_leftward(" ".join(map(title_of, ranked.values())))
    drawn = []
    for place, (rank, document) in enumerate(ranked.items()):
        box, key = widgets.row(column, place * RESULT_HEIGHT, RESULT_HEIGHT - 0.4), NUMBER_KEYS[place]
        within = box._replace(left_px=box.left_px + widgets.px(_INDENT))
        within = mirrored_in(box, within) if is_leftward else within
        edges_px = accumulate(
            map(widgets.px, (_TITLE_HEIGHT, _ADDRESS_HEIGHT, LINE_HEIGHT, LINE_HEIGHT)), initial=box.top_px
        )
        top, *bottoms = edges_px
        rows = [
            within._replace(top_px=a, bottom_px=b) for a, b in zip([top, *bottoms], bottoms, strict=False)
        ]
        captions = [
            widgets.label(key, widgets.row(box, 0, _TITLE_HEIGHT), widgets.faint, from_right=is_leftward)
        ]
        for part in (
            _Part("title", title_of(document), title_font, widgets.accent, rows[:1], terms),
            _Part("address", address_of(document), widgets.small_font, _ADDRESS_COLOUR, rows[1:2], None),
            _Part("snippet", snippet_of(document.text, terms), widgets.font, widgets.ink, rows[2:], terms),
        ):
            lines = _lines(part, from_right=is_leftward)
            for number, line in enumerate(lines, words[-1].line + 1 if words else 0):
                words += [Word(word.text, word.box, number, len(areas)) for word in line]
                fonts += [word.font for word in line]
                captions += line
            boxes = [word.box for line in lines for word in line]
            areas.append(Area(part.kind, str(rank), around(boxes or part.rows)))
        drawn.append(Drawn(tuple(captions), (Choice(str(rank), box, key),)))
    return measured_page(words, areas, fonts.__getitem__), Drawn.together(drawn)


def _lines(part: _Part, *, from_right: bool) -> list[list[Caption]]:
    """As many words as fit, and an ellipsis on the last of them if there are more."""
    text = " ".join(part.font.readable(part.text[: _LETTERS_A_LINE * len(part.rows)]).split())
    is_simple = part.font.is_simple(text) and not needs_dictionary(text)
    lines = _simple_lines(part, text.split()) if is_simple else _set_lines(part, text)
    return [_flush_right(line, part.rows[0]) for line in lines] if from_right else lines


def _flush_right(line: list[Caption], row: Box) -> list[Caption]:
    by_px = row.right_px - max(word.box.right_px for word in line)
    return [
        word._replace(
            box=word.box._replace(left_px=word.box.left_px + by_px, right_px=word.box.right_px + by_px)
        )
        for word in line
    ]


def _set_lines(part: _Part, text: str) -> list[list[Caption]]:
    font, manner, spans = part.font, part.font.manner_of(text), word_spans(text)
    emphases = [PLAIN] * len(text)
    found = part.terms.found_in([text[start:end] for start, end in spans]) if part.terms else []
    for start, end in compress(spans, found):
        emphases[start:end] = [Emphasis(is_bold=True)] * (end - start)
    width_px = part.rows[0].right_px - part.rows[0].left_px

    def lines_to(end: int) -> list[list[Placed]]:
        shown = text[:end].rstrip(",.;:、，。") + "…" if end < len(text) else text
        lines = font.setter(manner).lines(shown, [*emphases[:end], PLAIN], width_px)
        return [line for line, _ in islice(lines, len(part.rows) + 1)]

    ends = [end for _, end in spans]
    lines = lines_to(len(text))
    # A word can become two, so the count of those set is only a bound.
    count = min(len(ends) - 1, sum(map(len, lines[:-1])))
    while len(lines) > len(part.rows) and count > 0:
        lines, count = lines_to(ends[count - 1]), count - 1
    return [
        [
            Caption(
                word,
                row._replace(left_px=row.left_px + left, right_px=row.left_px + right),
                font,
                part.colour,
            )
            for word, left, right in line
        ]
        for line, row in zip(lines, part.rows, strict=False)
    ]


def _simple_lines(part: _Part, texts: list[str]) -> list[list[Caption]]:
    font, space_px = part.font, part.font.width_px(" ")
    found = part.terms.found_in(texts) if part.terms else [set[str]()] * len(texts)
    waiting = [(text, font.bold_for(text) if held else font) for text, held in zip(texts, found, strict=True)]
    dots, lines = font.readable("…"), []
    for row in part.rows:
        line: list[Caption] = []
        left_px, is_last = row.left_px, row is part.rows[-1]
        while waiting:
            text, own = waiting[0]
            spare_px = 2 * own.width_px(dots) * (is_last and len(waiting) > 1)
            if left_px + own.width_px(text) + spare_px > row.right_px:
                if line:
                    break
                text = own.shortened(text, row.right_px - left_px - spare_px)
            line.append(_caption(text, own, part.colour, row._replace(left_px=left_px)))
            left_px = line[-1].box.right_px + space_px
            del waiting[0]
        if is_last and waiting and not line[-1].text.endswith(dots):
            last = line.pop()
            line.append(_caption(last.text.rstrip(",.;:") + dots, last.font, last.colour, last.box))
        lines += [line] * bool(line)
    return lines


def _caption(text: str, font: Font, colour: str, start: Box) -> Caption:
    return Caption(text, start._replace(right_px=start.left_px + font.width_px(text)), font, colour)
