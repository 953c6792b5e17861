"""Lays a PDF out as one long page: its sheets, one below another."""

import io
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from ctypes import byref, c_int, create_string_buffer
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gazerig.core.page import Box, Page
from gazerig.core.views import PagePicture
from gazerig.presenter.layout import Unshowable, around
from gazerig.presenter.scrolling.blocks import LaidBlock, PageBuilder
from gazerig.presenter.scrolling.long_page import TILE_PX, LongPage
from gazerig.presenter.scrolling.pdf_order import Line, paragraphs_of
from gazerig.presenter.scrolling.scroller import check_length
from gazerig.storage.page_files import open_pdf, stored_address
from gazerig.text.breaking import word_spans

_WIDTH_IN_HEIGHTS = 1.25  # ten-point type is then about as large as the presenter's own
_GAP_PX, _DESK = 16, (82, 86, 89)
_FINE = 1000  # PDFium gives places on a bitmap in whole pixels, so it is asked about a larger one
_LEAST_CONTRAST, _LEAST_PICTURE_PX = 24, 32
# In heights of a letter's box.
_WORD_GAP, _COLUMN_GAP = 0.2, 0.9
_HYPHENS = {2: "-", 0xFFFE: "-"}  # as PDFium marks one at the end of a line

_ToPixels = Callable[[float, float, float, float], Box]


def lay_out_pdf(path: Path, screen_px: tuple[int, int], zoom: float) -> LongPage:
    with open_pdf(path) as pdf, ThreadPoolExecutor(2) as encoders:
        sizes = [pdf.get_page_size(number) for number in range(len(pdf))]
        width_px = min(screen_px[0] - 2 * _GAP_PX, zoom * _WIDTH_IN_HEIGHTS * screen_px[1])
        scale = width_px / max(width for width, _ in sizes)
        check_length(sum(scale * height + _GAP_PX for _, height in sizes), Page())
        blocks: list[LaidBlock] = []
        strips, top_px = [], 0
        for number in range(len(pdf)):
            with closing(pdf[number]) as sheet:
                picture = sheet.render(scale).to_pil().convert("RGB")
                left_px, own = (screen_px[0] - picture.width) // 2, _blocks(pdf, sheet, picture)
            blocks += [block.moved(left_px, top_px + _GAP_PX) for block in own]
            height_px = picture.height + _GAP_PX * (1 + (number + 1 == len(pdf)))
            desk = Image.new("RGB", (screen_px[0], height_px), _DESK)
            desk.paste(picture, (left_px, _GAP_PX))
            strips.append(encoders.submit(_strips, desk, top_px))
            top_px += height_px
            if len(strips) > 4:
                strips[-5].result()  # or every sheet's pixels could wait in memory
        title = pdf.get_metadata_value("Title")
    (builder := PageBuilder()).add(blocks)
    if not builder.page.words:
        raise Unshowable("it has no text, as a scan has none. Run OCR on it first")
    pictures = tuple(strip for each in strips for strip in each.result())
    return LongPage(builder.page, top_px, screen_px, pictures, (), title, builder.area_columns)


def _strips(picture: Image.Image, top_px: int) -> list[PagePicture]:
    strips = []
    for start_px in range(0, picture.height, TILE_PX):
        box = Box(0, start_px, picture.width, min(picture.height, start_px + TILE_PX))
        picture.crop(box).save(file := io.BytesIO(), "PNG", compress_level=1)
        strips.append(PagePicture(box.moved_down(top_px), file.getvalue()))
    return strips


def _blocks(pdf: Any, sheet: Any, picture: Image.Image) -> list[LaidBlock]:
    import pypdfium2.raw as pdfium

    to_pixels, greys = _converter(sheet, picture.size), np.asarray(picture.convert("L"))
    with closing(sheet.get_textpage()) as text:
        lines = [line for each in _letter_runs(sheet, text, to_pixels) if (line := _line(each, greys))]
    links = list(_links(pdf, sheet, to_pixels))
    blocks = [
        LaidBlock(kind, around([box for _, box in words]), words, _linked(words, links))
        for kind, words in paragraphs_of(lines)
    ]
    # An object inside another has its place in that one's own coordinates.
    kinds = [pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_FORM]
    for each in sheet.get_objects(kinds, max_depth=1):
        box = to_pixels(*each.get_bounds()).within(Box(0, 0, *picture.size))
        if box and min(box.right_px - box.left_px, box.bottom_px - box.top_px) >= _LEAST_PICTURE_PX:
            is_whole = (box.right_px - box.left_px) * (box.bottom_px - box.top_px) > 0.6 * greys.size
            blocks += [LaidBlock("picture", box)] * (not is_whole)
    return blocks


def _converter(sheet: Any, size_px: tuple[int, int]) -> _ToPixels:
    """From left, bottom, right and top in a sheet's points, which may be turned and cropped."""
    import pypdfium2.raw as pdfium

    def place(x: float, y: float) -> np.ndarray:
        across, down = c_int(), c_int()
        fine = (side * _FINE for side in size_px)
        pdfium.FPDF_PageToDevice(sheet, 0, 0, *fine, 0, x, y, byref(across), byref(down))
        return np.array([across.value, down.value]) / _FINE

    origin = place(0, 0)
    (a, b), (c, d), (e, f) = np.array(
        [(place(500, 0) - origin) / 500, (place(0, 500) - origin) / 500, origin]
    ).tolist()

    def to_pixels(left: float, bottom: float, right: float, top: float) -> Box:
        xs = a * left + c * bottom + e, a * right + c * top + e
        ys = b * left + d * bottom + f, b * right + d * top + f
        return Box(min(xs), min(ys), max(xs), max(ys))

    return to_pixels


def _letter_runs(sheet: Any, text: Any, to_pixels: _ToPixels) -> Iterator[list[tuple[str, Box]]]:
    """Upright letters that follow each other along a line, with the spaces between them."""
    import pypdfium2.raw as pdfium

    run: list[tuple[str, Box]] = []
    rect, turn_deg, has_space = pdfium.FS_RECTF(), sheet.get_rotation(), False
    for index in range(text.count_chars()):
        code = pdfium.FPDFText_GetUnicode(text, index)
        letter = _HYPHENS.get(code) or chr(min(code, 0x10FFFF))
        if letter.isspace() or unicodedata.category(letter) == "Cc":
            has_space = True
            continue
        angle_deg = np.rad2deg(pdfium.FPDFText_GetCharAngle(text, index)) + turn_deg
        pdfium.FPDFText_GetLooseCharBox(text, index, rect)
        box = to_pixels(rect.left, rect.bottom, rect.right, rect.top)
        if 30 < angle_deg % 360 < 330 or box.bottom_px <= box.top_px:
            continue
        if run:
            last = run[-1][1]
            height_px = max(box.bottom_px - box.top_px, last.bottom_px - last.top_px)
            gap_px = max(box.left_px - last.right_px, last.left_px - box.right_px)
            if abs(box.centre_px[1] - last.centre_px[1]) > height_px / 2 or gap_px > _COLUMN_GAP * height_px:
                yield run
                run = []
            elif has_space or gap_px > _WORD_GAP * height_px:
                run.append((" ", box))
        run.append((letter, box))
        has_space = False
    yield run


def _line(letters: list[tuple[str, Box]], greys: np.ndarray) -> Line:
    """A word that left no ink on the picture is hidden."""
    text, words = "".join(letter for letter, _ in letters), []
    for start, end in word_spans(text):
        box = around([box for _, box in letters[start:end]])
        left, top, right, bottom = (max(0, round(edge)) for edge in box)
        ink = greys[top:bottom, left:right]
        if ink.size and np.ptp(ink) >= _LEAST_CONTRAST:
            whole = text[start:end].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            words.append((unicodedata.normalize("NFKC", whole), box))
    return words


def _links(pdf: Any, sheet: Any, to_pixels: _ToPixels) -> Iterator[tuple[Box, str]]:
    import pypdfium2.raw as pdfium

    place, link, rect = c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(sheet, byref(place), byref(link)):
        address = create_string_buffer(4096)
        if action := pdfium.FPDFLink_GetAction(link):
            pdfium.FPDFAction_GetURIPath(pdf, action, address, len(address))
        if pdfium.FPDFLink_GetAnnotRect(link, rect):
            box = to_pixels(rect.left, rect.bottom, rect.right, rect.top)
            yield box, stored_address(address.value.decode(errors="replace"))


def _linked(words: Line, links: list[tuple[Box, str]]) -> list[tuple[int, int, str]]:
    found = []
    for box, address in links:
        if rows := [row for row, (_, word) in enumerate(words) if box.contains(*word.centre_px)]:
            found.append((rows[0], rows[-1] + 1, address))
    return sorted(found)
