"""What a report draws for each page: the stimulus, the raw gaze and the fixations."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.page import Box
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.storage.dataset import Source
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY
from gazerig.workflows.report.findings import Findings

MAX_TRIALS = 96
_MAX_PAGES_PER_TRIAL = 4
_MAX_FIXATIONS = 1500
_MAX_TRACE_POINTS = 1200
_LETTER_EMS = 0.55


@dataclass(frozen=True)
class Scanpath:
    """`view` is the part of the screen that is drawn, and `trace` an SVG path of the raw gaze."""

    trial: dict[str, Any]
    page: int
    view: Box
    font_px: float
    words: pl.DataFrame
    pictures: pl.DataFrame
    fixations: pl.DataFrame
    fixation_count: int
    trace: str


def scanpaths(findings: Findings) -> list[Scanpath]:
    """At most `MAX_TRIALS`, shared evenly among participants and their tasks."""
    trials = findings.data.table("trials").with_row_index("row")
    turn = pl.int_range(pl.len()).over("participant", "task")
    chosen = trials.sort(turn, "row").head(MAX_TRIALS).sort("row")
    by_key = {(trial["participant"], trial["trial"]): trial for trial in chosen.iter_rows(named=True)}
    fixations = _by_page(findings.fixations, chosen)
    paths = []
    for source in findings.data.sources:
        words, areas = (_by_page(source.table(name), chosen) for name in ("words", "areas"))
        samples_by_page = _samples_by_page(source, by_key)
        for key in samples_by_page | _by_page(source.table("fixations"), chosen):
            samples = samples_by_page.get(key, Samples.empty())
            page_words, page_fixations = (
                words[key],
                fixations[key].drop_nans(["x_px", "y_px"]).drop_nulls(["x_px", "y_px"]),
            )
            x_px, y_px = samples[:: 1 + len(samples) // _MAX_TRACE_POINTS].gaze_px()
            letter_px = (page_words["right_px"] - page_words["left_px"]) / page_words[
                "word"
            ].str.len_chars().clip(1)
            paths.append(
                Scanpath(
                    by_key[key[:2]],
                    key[2],
                    _view(source.manifest.screen, page_words, areas[key], page_fixations, x_px, y_px),
                    float(np.median(letter_px)) / _LETTER_EMS if len(letter_px) else 0,
                    page_words,
                    areas[key].filter(kind="image") if len(page_words) else areas[key],
                    page_fixations.head(_MAX_FIXATIONS),
                    len(page_fixations),
                    _trace(x_px, y_px),
                )
            )
    return paths


def _by_page(table: pl.DataFrame, trials: pl.DataFrame) -> dict[Any, pl.DataFrame]:
    wanted = table.join(trials, on=TRIAL_KEY, how="semi", nulls_equal=True, maintain_order="left")
    return defaultdict(table.clear, wanted.partition_by(PAGE_KEY, as_dict=True))


def _samples_by_page(source: Source, trials: dict[Any, Any]) -> dict[Any, Samples]:
    pieces = defaultdict(list)
    for place, samples in source.stretches():
        if place[:2] in trials and (place.page or 0) < _MAX_PAGES_PER_TRIAL:
            pieces[place[:3]].append(
                samples[np.arange(len(samples))]
            )  # a copy, which lets go of the whole part
    return {key: Samples.concatenate(blocks) for key, blocks in pieces.items()}


def _view(
    screen: Geometry,
    words: pl.DataFrame,
    areas: pl.DataFrame,
    fixations: pl.DataFrame,
    x_px: np.ndarray,
    y_px: np.ndarray,
) -> Box:
    """The text and the fixations round it; with no text, the screen and areas; with no screen, the gaze."""
    if len(words):
        boxes = words.select(BOX_COLUMNS).to_numpy()
        line_px = float(np.median(boxes[:, 3] - boxes[:, 1]))
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        points = np.clip(fixations.select("x_px", "y_px").to_numpy(), low - 3 * line_px, high + 3 * line_px)
        low, high = (
            np.vstack([low, points]).min(axis=0) - line_px / 2,
            np.vstack([high, points]).max(axis=0) + line_px / 2,
        )
        return Box(low[0], low[1], max(high[0], low[0] + 16 * line_px), high[1])
    corners = [
        (0, 0),
        (screen.width_px or 640, screen.height_px or 360),
        *areas.select(BOX_COLUMNS).to_numpy().reshape(-1, 2),
    ]
    points = np.vstack([np.column_stack([x_px, y_px]), fixations.select("x_px", "y_px").to_numpy()])
    if screen.width_px is None and len(points := points[np.isfinite(points).all(axis=1)]):
        corners.append(np.quantile(points, 0.99, axis=0) * 1.1)
    return Box(*np.min(corners, axis=0), *np.max(corners, axis=0))


def _trace(x_px: np.ndarray, y_px: np.ndarray) -> str:
    """The pen lifts where gaze is lost."""
    valid = np.isfinite(x_px + y_px)
    starts_line = ~np.concatenate([[False], valid[:-1]])
    points = zip(starts_line[valid], x_px[valid].tolist(), y_px[valid].tolist(), strict=True)
    return "".join(f"{'M' if start else ' '}{x:.0f},{y:.0f}" for start, x, y in points)
