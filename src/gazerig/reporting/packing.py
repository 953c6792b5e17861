"""Packs what the viewer draws into payloads, each of which a browser opens only when it is wanted."""

import base64
import hashlib
import io
import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from gazerig.core.threads import in_threads
from gazerig.gaze.tables import boxes_of
from gazerig.reporting.findings import Findings
from gazerig.reporting.layouts import Heat, PageLayout, durations_ms
from gazerig.reporting.lines import WordsAlongLines
from gazerig.reporting.page_pictures import Cover, Tile, are_pictured
from gazerig.reporting.pages import PageView
from gazerig.reporting.pictures import StimulusPicture
from gazerig.reporting.word_values import SHADINGS, UNFIXATED, PooledText, Values, are_unseen

MAX_FIXATIONS_PER_PAGE = 20_000
MAX_PICTURE_BYTES = 30_000_000
_HEAT_LEVELS = 64
_FAR_PX = 1_000_000
_MOST_FLAT_COLOURS = 4096


class Payloads:
    """`texts` has each payload's base64 by its ID. `missing` and `over_limit` are pictures that are only outlined.

    Of pages that scroll, `missing_files` could not be read, and `tiles_over_limit` were left out.
    """

    def __init__(self, findings: Findings, views: Sequence[PageView]) -> None:
        self._findings = findings
        self.texts: dict[str, str] = {}
        self.missing: set[StimulusPicture] = set()
        self.over_limit: set[StimulusPicture] = set()
        self.ids: dict[PageLayout | PooledText | StimulusPicture, str] = {}
        self.missing_files: set[str] = set()
        self.tiles_over_limit: set[Tile] = set()
        self._tiles: dict[Tile, tuple[str | None, Cover]] = {}
        self._picture_bytes = 0
        places_px = defaultdict(list)
        for view in views:
            places_px[view.layout].append(view.fixations["corrected_x_px"].to_numpy())
        self._along = {
            layout: WordsAlongLines.of(layout.words, np.concatenate(own)) for layout, own in places_px.items()
        }
        for layout in places_px:
            self._add_layout(layout)
        for text in dict.fromkeys(view.text for view in views):
            self._add_text(text)
        # Beforehand and in order, since the limit on pictures decides which are left out.
        scrolling = {view: self._scrolling(view) for view in views}
        pages = in_threads(lambda view, _: _packed(self._page(view) | {"scrolling": scrolling[view]}), views)
        self.texts |= {f"page-{number}": text for number, text in enumerate(pages)}

    def _page(self, view: PageView) -> dict[str, Any]:
        layout, fixations = view.layout, view.fixations.head(MAX_FIXATIONS_PER_PAGE)
        start_ms, end_ms = view.span_ms
        interest = self._findings.interests[view.trial_key]
        query, verdict = interest.query, self._findings.verdicts.get(view.trial_key)
        return {
            "startMs": start_ms,
            "duration": round(end_ms - start_ms),
            "count": len(view.fixations),
            "outside": view.outside,
            "viewers": view.viewers,
            "fixations": {
                "startStepsUs": _steps(fixations["start_ms"].to_numpy() * 1000),
                "duration": _whole(durations_ms(fixations)),
                "x": _whole(fixations["x_px"]),
                "y": _whole(fixations["y_px"]),
                **self._places(view, fixations),
            },
            "startsOnCross": bool(fixations["is_on_cross"].any()),
            "excluded": view.excluded,
            "firstWord": view.first_word,
            "measures": _own_measures(view.word_values),
            "regions": [{"name": name, "first": first, "last": last} for name, first, last in view.regions],
            "boundary": view.boundary,
            "wordConfidence": view.trial["word_confidence"],
            "instruction": view.trial["task"],
            "verdict": verdict and verdict._asdict(),
            "gaze": _gaze(view.trace, start_ms),
            "unseenSteps": _steps(np.flatnonzero(are_unseen(view.word_values))),
            "heat": _heat(layout.heat(view.analysed)),
            "curves": [
                curve._asdict() | {"values": _rounded(fixations[curve.credit].to_numpy(), 2)}
                for curve in self._findings.curves_of(view)
            ],
            "facts": interest.facts,
            "marks": [
                {"box": box, "beside": layout.beside(name), **interest.marks[name]._asdict()}
                for name, box in layout.named_boxes.items()
                if name in interest.marks
            ],
            "query": query
            and {
                "terms": query.terms,
                "weights": np.round(query.weights, 4).tolist(),
                "typed": query.typed,
                "credit": query.credit,
                "trials": query.trials,
                "shares": query.shares_of(layout.words["word"]).round(2).tolist(),
            },
        }

    def _scrolling(self, view: PageView) -> dict[str, Any] | None:
        """`bareSteps` are the words that no picture shows."""
        if not (scrolling := view.scrolling):
            return None
        layout, start_ms = view.layout, view.span_ms[0]
        views, unplaced = scrolling.views, scrolling.unplaced.head(MAX_FIXATIONS_PER_PAGE)
        tiles = [found for tile in scrolling.tiles if (found := self._tile(tile))]
        is_pictured = are_pictured(boxes_of(layout.words), (cover for _, cover in tiles))
        return {
            "screen": scrolling.screen,
            "tiles": [{"id": name, "box": cover.box} for name, cover in tiles if name],
            "bareSteps": _steps(np.flatnonzero(~is_pictured)),
            "views": {
                "steps": _steps(views.t_us / 1000 - start_ms),
                "firstSteps": _steps(views.firsts),
                "boxes": _whole(scrolling.panes_px),
                "scrolls": [None if None in by_px else by_px for by_px in _rounded(views.scroll_px, 0)],
            },
            "gaze": _gaze(scrolling.trace, start_ms),
            "unplaced": {
                "count": len(scrolling.unplaced),
                "start": _whole(unplaced["start_ms"] - start_ms),
                "duration": _whole(durations_ms(unplaced)),
                "x": _whole(unplaced["x_px"]),
                "y": _whole(unplaced["y_px"]),
            },
        }

    def _tile(self, tile: Tile) -> tuple[str | None, Cover] | None:
        """Its ID is by its content, and None if it is empty."""
        if tile in self._tiles:
            return self._tiles[tile]
        if self._picture_bytes > MAX_PICTURE_BYTES:
            self.tiles_over_limit.add(tile)
            return None
        image, cover, missing = tile.drawn()
        self.missing_files |= missing
        name = None
        if image.getbbox():
            # Print in few colours is smaller without loss, and a photograph with it.
            is_flat = image.getcolors(_MOST_FLAT_COLOURS) is not None
            text = _encoded(image, "WEBP", lossless=is_flat, quality=25 if is_flat else 80, method=1)
            name = f"tile-{hashlib.sha256(text.encode()).hexdigest()[:16]}"
            self._picture_bytes += len(text) * (name not in self.texts)
            self.texts[name] = text
        found = name, cover
        if not missing:  # another recording may have the file
            self._tiles[tile] = found
        return found

    def _places(self, view: PageView, fixations: pl.DataFrame) -> dict[str, Any]:
        """What the analysis made of each fixation. What holds for only a few is given by their rows."""
        lines, sources, reasons = (fixations[name].to_list() for name in ("line", "line_source", "left_out"))
        own_lines = fixations["uncorrected_line"].to_list()
        gained_ms = np.rint(fixations["duration_ms"].to_numpy() - durations_ms(fixations))
        return {
            "gained": {row: gained_ms[row] for row in np.flatnonzero(gained_ms > 0).tolist()},
            "shiftX": _whole(fixations["corrected_x_px"].to_numpy() - fixations["x_px"].to_numpy()),
            "columnSteps": _steps(self._along[view.layout].columns_of(fixations["corrected_x_px"])),
            "line": lines,
            "wordSteps": _steps(np.nan_to_num(fixations["word_index"].to_numpy() - view.first_word, nan=-1)),
            "percent": _rounded(100 * fixations["line_probability"].to_numpy(), 0),
            "given": [row for row, source in enumerate(sources) if source == "given"],
            "uncorrected": {
                row: own_lines[row] for row, source in enumerate(sources) if source == "corrected"
            },
            "leftOut": {row: reason for row, reason in enumerate(reasons) if reason},
        }

    def _add_layout(self, layout: PageLayout) -> None:
        """The words' edges, and the insets of their letters, are in tenths of a pixel."""
        pictures = [{"id": self._picture_id(picture), "box": box} for picture, box in layout.pictures]
        drawn = {box for picture, box in layout.pictures if picture in self.ids}
        boxes_px = boxes_of(layout.words)
        self.ids[layout] = name = f"layout-{len(self.ids)}"
        self.texts[name] = _packed(
            {
                "view": layout.view,
                "font": layout.font_px,
                "family": layout.font,
                "radiusUnit": layout.radius_unit_px,
                "wordFonts": layout.word_fonts_px.round(1).tolist(),
                "texts": layout.web_words,
                "isShaped": layout.is_shaped,
                "language": layout.language,
                "isLeftward": layout.is_leftward,
                "edgeSteps": [_steps(10 * edges_px) for edges_px in boxes_px.T],
                "insets": [_whole(10 * insets_px) for insets_px in (layout.ink_px - boxes_px[:, ::2]).T],
                "lines": [np.round(line, 1).tolist() for line in layout.lines],
                "wordsAlong": self._along[layout].changes,
                "outlines": [
                    {"text": name, "box": box} for _, name, *box in layout.outlines(drawn).iter_rows()
                ],
                "pictures": [picture for picture in pictures if picture["id"]],
                "heat": _heat(layout.heat(layout.fixations)),
            }
        )

    def _add_text(self, text: PooledText) -> None:
        """The mean of a single reading is that reading, which is packed already."""
        names = [measure.name for measure in SHADINGS]
        pooled: dict[str, Any] = {}
        if len(text.readings) > 1:
            pooled["means"] = {
                measure.name: _rounded(means, 0 if measure.kind == "ms" else 2)
                for measure, means in zip(SHADINGS, text.means, strict=True)
            }
            pooled["counts"] = dict(zip(names, text.counts.tolist(), strict=True))
            pooled["unseenSteps"] = _steps(np.flatnonzero(are_unseen(text.means)))
        self.ids[text] = name = f"text-{len(self.ids)}"
        self.texts[name] = _packed({"readers": text.readers, **pooled})

    def _picture_id(self, picture: StimulusPicture) -> str | None:
        if picture in self.ids:
            pass
        elif self._picture_bytes > MAX_PICTURE_BYTES:
            self.over_limit.add(picture)
        elif (image := picture.open()) is None:
            self.missing.add(picture)
        else:
            self.ids[picture] = name = f"picture-{len(self.ids)}"
            self.texts[name] = _encoded(image, "JPEG")
            self._picture_bytes += len(self.texts[name])
        return self.ids.get(picture)


def _whole(values: ArrayLike) -> list[Any]:
    return np.rint(np.asarray(values)).astype(np.int64).tolist()


def _rounded(values: NDArray[Any], digits: int) -> list[Any]:
    """NaN becomes None."""
    known, cells = np.isfinite(values), np.full(values.shape, None)
    cells[known] = values[known].round(digits) if digits else np.rint(values[known]).astype(np.int64)
    return cells.tolist()


def _own_measures(values: Values) -> dict[str, Any]:
    """Those of the words that differ from one that was never fixated."""
    is_usual = (values == UNFIXATED[:, None]) | (np.isnan(values) & np.isnan(UNFIXATED[:, None]))
    rows = np.flatnonzero(~is_usual.all(axis=0))
    return {"rowSteps": _steps(rows)} | {
        measure.name: _rounded(own, measure.digits)
        for measure, own in zip(SHADINGS, values[:, rows], strict=True)
    }


def _steps(values: ArrayLike) -> list[int]:
    """Differences, which pack to half the size."""
    return _whole(np.diff(np.rint(np.asarray(values, float)), prepend=0))


def _gaze(trace: NDArray[np.void], start_ms: float) -> dict[str, list[int]]:
    """All as steps. `lost` are rows."""
    lost = ~np.isfinite(trace["x_px"] + trace["y_px"])
    return {
        "t": _steps(trace["t_ms"] - start_ms),
        **{axis: _steps(np.where(lost, 0, trace[f"{axis}_px"]).clip(-_FAR_PX, _FAR_PX)) for axis in "xy"},
        "lost": _steps(np.flatnonzero(lost)),
    }


def _heat(heat: Heat) -> dict[str, Any]:
    """As greys, which the page colours."""
    greys = np.rint(heat.shares * (_HEAT_LEVELS - 1)) * (255 / (_HEAT_LEVELS - 1))
    return {"png": _encoded(Image.fromarray(greys.astype(np.uint8)), "PNG"), "blur": round(heat.blur_px)}


def _encoded(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def _packed(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 4)).decode()
