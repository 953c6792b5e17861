"""Draws prepared numbers on matplotlib axes, in the stimulus's pixels."""

from collections.abc import Container
from functools import lru_cache
from itertools import cycle, product
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.textpath import TextPath, text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from gazerig.analysis import flags
from gazerig.core.page import Box
from gazerig.core.viewport import fitted
from gazerig.gaze.tables import boxes_of
from gazerig.reporting import quality, style
from gazerig.reporting.interest import TrialRelevance
from gazerig.reporting.layouts import Heat, PageLayout
from gazerig.reporting.lettering import shaped_outline
from gazerig.reporting.page_pictures import are_pictured
from gazerig.reporting.pages import PageView

VALUES = LinearSegmentedColormap.from_list("values", style.VALUE_COLOURS)
SHADES = LinearSegmentedColormap.from_list("shades", (style.PAPER, style.SHADE))
_HEAT = LinearSegmentedColormap.from_list("heat", style.HEAT_COLOURS)
_PICTURES, _UNDER_WORDS, _WORDS, _OVER_WORDS = range(4)
_MOST_TINT = 0.7  # of a colour over a picture's words
_BASELINE_EMS = 0.35  # below the middle of a line


def stimulus(ax: Axes, view: PageView, part: Box) -> list[str]:
    """Sets the axes to this part of the page, beyond which little is drawn. Gives what a caption should say."""
    layout = view.layout
    _frame(ax, part)
    covers, missing = [], set()
    for tile in view.scrolling.tiles if view.scrolling else ():
        if tile.box.within(part):
            tile_image, cover, lacking = tile.drawn()
            ax.imshow(tile_image, extent=_extent(tile.box), zorder=_PICTURES)
            covers.append(cover)
            missing |= lacking
    drawn = set()
    for picture, box in layout.pictures:
        if image := picture.open():
            ax.imshow(image, extent=_extent(fitted(image.size, box)), zorder=_PICTURES)
            drawn.add(box)
    for _, name, *edges in layout.outlines(drawn).iter_rows():
        line, ink = (style.INK, style.INK) if drawn else (style.FAINT, style.QUIET)
        halo = [withStroke(linewidth=2.5, foreground="white")] if drawn else []
        _rectangle(ax, box := Box(*edges), fill=False, edgecolor=line, linestyle="--", path_effects=halo)
        _label(ax, name, (box.left_px, box.bottom_px), (3, 3), color=ink, path_effects=halo)
    # Outlines, since these scale with the axes and so always fill their boxes.
    boxes_px, texts = boxes_of(layout.words), layout.words["word"].str.strip_chars().to_list()
    is_pictured = are_pictured(boxes_px, covers)
    words = [
        _word(texts[row], box, layout, layout.word_fonts_px[row], bool(layout.is_amid_leftward[row]))
        for row in layout.words_in(part)
        if texts[row] and not is_pictured[row]
        for box in [Box(layout.ink_px[row, 0], boxes_px[row, 1], layout.ink_px[row, 1], boxes_px[row, 3])]
    ]
    ax.add_artist(PathPatch(Path.make_compound_path(*words), color=style.INK, linewidth=0, zorder=_WORDS))
    return ["The page's picture is missing or damaged, so its words are drawn."] if missing else []


def scanpath(
    ax: Axes, layout: PageLayout, fixations: pl.DataFrame, values: NDArray[Any] | None = None
) -> None:
    points_px = fixations.select("x_px", "y_px").to_numpy()
    colours = to_rgba_array([style.BLUE] * len(points_px), 0.6 if layout.pictures else 0.35)
    colours[:1] = to_rgba_array(style.GREEN, 0.75)
    ax.plot(*points_px.T, color=style.BLUE, alpha=0.45, linewidth=0.7, zorder=_OVER_WORDS)
    circles = _circles(ax, layout, fixations, points_px)
    circles.set(facecolor=colours if values is None else VALUES(values, 0.55))
    circles.set(edgecolor="white" if layout.pictures else "none")


def lines(ax: Axes, view: PageView) -> None:
    """Each fixation on its line, joined to where it was measured; and a legend of why any was left out."""
    layout, fixations = view.layout, view.fixations
    boxes_px = boxes_of(layout.words)
    for number, line in enumerate(layout.lines):
        if not _is_shown(ax, line.y_px - layout.font_px, line.y_px + layout.font_px):
            continue
        colour = style.LINE_COLOURS[number % len(style.LINE_COLOURS)]
        for row, box in enumerate(boxes_px[line.first : line.last + 1], line.first):
            hatch = "////" * (row in view.excluded)
            _rectangle(
                ax, Box(*box), facecolor=(colour, 0.05), edgecolor=(colour, 0.3), linewidth=0.5, hatch=hatch
            )
        own = fixations.filter(pl.col("line") == number, pl.col("left_out").is_null())
        x_px, y_px = own["corrected_x_px"], [line.y_px] * len(own)
        ax.plot(
            np.array([own["x_px"], x_px]),
            np.array([own["y_px"], y_px]),
            color=colour,
            alpha=0.45,
            linewidth=0.6,
        )
        ax.scatter(own["x_px"], own["y_px"], 4, colour, linewidth=0, zorder=_OVER_WORDS)
        _circles(ax, layout, own, np.column_stack([x_px, y_px])).set(facecolor=(colour, 0.38))
    why = pl.coalesce("left_out", pl.when(pl.col("line").is_null()).then(pl.lit("off the text")))
    apart = fixations.with_columns(why=why).drop_nulls("why").sort("why").partition_by("why")
    for own, marker in zip(apart, cycle("x+1234")):
        label = f"{len(own):,} {own['why'][0]}"
        ax.scatter(
            own["x_px"],
            own["y_px"],
            30,
            style.INK,
            marker=marker,
            linewidth=1,
            label=label,
            zorder=_OVER_WORDS,
        )
    if apart:
        ax.legend(loc="upper right", bbox_to_anchor=(1, 0), ncols=len(apart), fontsize=8, frameon=False)
    _regions(ax, view)


def shades(
    ax: Axes,
    view: PageView,
    values: NDArray[Any],
    scale: ScalarMappable,
    hatched: Container[int],
    is_unseen: NDArray[np.bool_],
) -> None:
    em_px, is_on_picture = view.layout.font_px, bool(ax.images and view.scrolling)
    for row, ((left, top, right, bottom), value) in enumerate(
        zip(boxes_of(view.layout.words), values, strict=True)
    ):
        around = Box(left, (top + bottom) / 2 - 0.7 * em_px, right, (top + bottom) / 2 + 0.7 * em_px)
        if is_unseen[row]:
            _rectangle(ax, around, facecolor=(style.GREY, 0.45), linewidth=0)
        elif np.isnan(value):
            hatch = "////" * (row in hatched)
            _rectangle(ax, around, fill=False, edgecolor=style.FAINT, linestyle=":", hatch=hatch)
        else:
            colour = (
                (style.SHADE, _MOST_TINT * np.asarray(scale.norm(value)).item())
                if is_on_picture
                else scale.to_rgba(value)
            )
            _rectangle(ax, around, facecolor=colour, edgecolor="white", linewidth=0.5)
    _regions(ax, view)


def _regions(ax: Axes, view: PageView) -> None:
    layout = view.layout
    if view.boundary:
        y_px = layout.lines[view.boundary.line].y_px + layout.font_px * np.array([-1, 1.2])
        ax.plot([view.boundary.x_px] * 2, y_px, "--", color=style.ORANGE, linewidth=1, zorder=_OVER_WORDS)
    for (name, first, last), line in product(view.regions, layout.lines):
        if (start := max(first, line.first)) <= (end := min(last, line.last)):
            left_px, right_px, reach_px = (
                layout.ink_px[start : end + 1].min(),
                layout.ink_px[start : end + 1].max(),
                0.75 * layout.font_px,
            )
            around = Box(left_px, line.y_px - reach_px, right_px, line.y_px + reach_px)
            _rectangle(ax, around, fill=False, edgecolor=style.DARK_GREEN)
            backing = {"facecolor": style.PAPER, "linewidth": 0, "pad": 0}
            _label(ax, name, (left_px, around.top_px), (2, -1), color=style.DARK_GREEN, bbox=backing)


def _circles(ax: Axes, layout: PageLayout, fixations: pl.DataFrame, at_px: NDArray[Any]) -> EllipseCollection:
    sizes_px = 2 * layout.radii_px(fixations)
    circles = EllipseCollection(
        sizes_px, sizes_px, 0, units="xy", offsets=at_px, offset_transform=ax.transData, zorder=_OVER_WORDS
    )
    ax.add_collection(circles, autolim=False)
    return circles


def heat(ax: Axes, layout: PageLayout, heat: Heat) -> None:
    for picture in ax.images:
        picture.set_alpha(0.9 if layout.scrolls else 0.55)
    ax.imshow(
        heat.shares,
        _HEAT,
        vmin=0,
        vmax=1,
        origin="upper",
        extent=_extent(layout.view),
        interpolation="bicubic",
        interpolation_stage="data",
        zorder=_UNDER_WORDS,
    )


def values_over_time(ax: Axes, view: PageView, values: NDArray[Any]) -> None:
    """A bar for each fixation, from the middle to its value."""
    first_ms, last_ms = view.span_ms
    starts_s, ends_s = (
        (view.fixations[name].to_numpy() - first_ms) / 1000 for name in ("start_ms", "end_ms")
    )
    ax.axhline(0.5, color=style.FAINT, linewidth=0.8)
    ax.bar(starts_s, values - 0.5, ends_s - starts_s, 0.5, align="edge", color=VALUES(values))
    ax.set(xlim=(0, max(1, last_ms - first_ms) / 1000), ylim=(0, 1), xlabel="Seconds")


def interest(ax: Axes, layout: PageLayout, interest: TrialRelevance) -> None:
    for name, box in layout.named_boxes.items():
        if mark := interest.marks.get(name):
            _rectangle(ax, box, facecolor=style.GREEN, alpha=0.45 * (mark.value or 0))
            offset_pt = (0, 1 if layout.scrolls else -5) if len(layout.words) else (3, -9)
            backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            beside = layout.beside(name)
            at_px, offset_pt = (beside[:2], (0, -2)) if beside else (box[:2], offset_pt)
            side = "right" if beside and beside.ends_there else "left"
            _label(ax, mark.text, at_px, offset_pt, ha=side, color=style.DARK_GREEN, bbox=backing)
    if interest.query:
        shares, em_px = interest.query.shares_of(layout.words["word"]), layout.font_px
        most = _MOST_TINT if ax.images else 1
        for (left, top, right, bottom), share in zip(boxes_of(layout.words), shares, strict=True):
            middle = (top + bottom) / 2
            if share > 0:
                around = Box(left - em_px / 8, middle - 0.7 * em_px, right + em_px / 8, middle + 0.7 * em_px)
                _rectangle(ax, around, facecolor=style.YELLOW, alpha=most * (0.2 + 0.8 * share))


def dots(ax: Axes, dots: list[dict[str, Any]]) -> None:
    for dot in dots:
        target_px, error_deg = (dot["target_x_px"], dot["target_y_px"]), dot["accuracy_deg"]
        ax.plot(*target_px, "o", color=style.QUIET, fillstyle="none")
        if error_deg is not None:
            colour = style.ORANGE if error_deg > flags.MAX_ERROR_DEG else style.BLUE
            ax.plot(
                [target_px[0], dot["gaze_x_px"]],
                [target_px[1], dot["gaze_y_px"]],
                color=colour,
                linewidth=2.5,
            )
        _label(
            ax, "lost" if error_deg is None else f"{error_deg:.1f}°", target_px, (-7, -18), color=style.QUIET
        )
    _frame(ax, quality.dots_view(dots))


@lru_cache(4096)
def _outline(word: str, family: str) -> tuple[Path, float]:
    """At a size of 1, and its width."""
    font = FontProperties(family=[family], style="normal", weight="normal", size=1)
    width = text_to_path.get_text_width_height_descent(word, font, ismath=False)[0]
    return TextPath((0, 0), word.replace("$", r"\$"), prop=font), width


def _word(word: str, box: Box, layout: PageLayout, font_px: float, is_leftward: bool) -> Path:
    if layout.is_shaped:
        outline, width = shaped_outline(word, is_leftward, layout.language)
    else:
        outline, width = _outline(word, layout.font)
    placing = Affine2D().scale((box.right_px - box.left_px) / (width or 1), -font_px)
    return outline.transformed(placing.translate(box.left_px, box.centre_px[1] + _BASELINE_EMS * font_px))


def _frame(ax: Axes, view: Box) -> None:
    left, right, bottom, top = _extent(view)
    ax.set(
        xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[], facecolor=style.PAPER
    )
    ax.spines[:].set_color(style.FAINT)


def _extent(box: Box) -> tuple[float, float, float, float]:
    return box.left_px, box.right_px, box.bottom_px, box.top_px


def _rectangle(ax: Axes, box: Box, **look: Any) -> None:
    left, top, right, bottom = box
    if _is_shown(ax, top, bottom):
        ax.add_artist(Rectangle((left, top), right - left, bottom - top, zorder=_UNDER_WORDS, **look))


def _is_shown(ax: Axes, top_px: float, bottom_px: float) -> bool:
    lowest_px, highest_px = ax.get_ylim()
    return top_px <= lowest_px and bottom_px >= highest_px


def _label(
    ax: Axes, text: str, at_px: tuple[float, float], offset_pt: tuple[float, float], **look: Any
) -> None:
    ax.annotate(text, at_px, offset_pt, textcoords="offset points", fontsize=7, parse_math=False, **look)
