"""Merges short fixations into their neighbours, and cuts at durations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gazerig.analysis.cleaning.gaps import among_fixations
from gazerig.analysis.cleaning.rules import Cleaning, Merge
from gazerig.core.progress import notes
from gazerig.gaze.course import Course
from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.scanpaths import Scanpaths
from gazerig.gaze.words import NONE
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY, left_join


class FixationStep(NamedTuple):
    """The fixations, as given, that a step acted on. `rule` ends a sentence that starts with their number."""

    name: str
    rule: str
    rows: Ints


def merges_for(data: DataSet, rules: Cleaning) -> list[Merge]:
    """Those of `rules.merges` that can be applied."""
    merges = []
    for name, under_ms, distance, unit in rules.merges:
        if unit == "letters" and not any(source.has_words for source in data.sources):
            notes.warning(
                f"The data has no letters to measure by, so {name}_ms is not applied. Give {name}_deg."
            )
        else:
            merges.append((name, under_ms, distance, unit))
    return merges


def merge_short(
    scanpaths: Scanpaths, merges: Sequence[Merge], gaps: pl.DataFrame, data: DataSet
) -> list[FixationStep]:
    """Nothing is merged across one of the `gaps`, which are blinks and losses."""
    steps = []
    for name, under_ms, distance, unit in merges:
        px_per_deg = _px_per_deg(scanpaths.trials, data) if unit == "deg" else None
        merged = [np.empty(0, np.int64)]
        while True:  # a merge gives the next short fixation a new neighbour
            course = scanpaths.course()
            may_join = _distances(course, px_per_deg) <= distance + 1e-9
            round_gaps = among_fixations(gaps, course, scanpaths.trials).filter(pl.col("before") != NONE)
            for before, after in round_gaps.select("before", "after").iter_rows():
                may_join[before:after] &= after == NONE
            short, hosts = _hosts(course.duration_ms.round(3), may_join, under_ms)
            if not len(short):
                break
            scanpaths.merge(course.row[short], course.row[hosts])
            merged.append(course.row[short])
        near = f"{distance:g}°" if unit == "deg" else f"{distance:g} letter{'s' * (distance != 1)}"
        rule = f"were shorter than {under_ms:g} ms and were merged into a longer neighbour within {near}"
        steps.append(FixationStep(name, rule, np.concatenate(merged)))
    return steps


def cut_at_durations(scanpaths: Scanpaths, rules: Cleaning) -> list[FixationStep]:
    steps = []
    for name, limit_ms, sign in (("short", rules.min_ms, -1), ("long", rules.max_ms, 1)):
        if limit_ms:
            course = scanpaths.course()
            rows = course.row[sign * (course.duration_ms.round(3) - limit_ms) > 0]
            scanpaths.leave_out(rows, name)
            steps.append(FixationStep(name, f"were removed as {name}er than {limit_ms:g} ms", rows))
    return steps


def _distances(course: Course, px_per_deg: Floats | None) -> Floats:
    """From each fixation to the next: along their line, or in degrees between two that have none. Else NaN."""
    across_px, down_px = np.abs(np.diff(course.x_px)), np.diff(course.y_px)
    if px_per_deg is None:
        distances = across_px / course.letter_px[1:]
    else:
        across, down = px_per_deg[course.trial[1:]].T
        distances = np.hypot(across_px / across, np.where(course.line[1:] == NONE, down_px / down, 0))
    return np.where((np.diff(course.showing) == 0) & (np.diff(course.line) == 0), distances, np.nan)


def _hosts(duration_ms: Floats, may_join: np.ndarray, under_ms: float) -> tuple[Ints, Ints]:
    """The short fixations that have a neighbour to join, and that neighbour: the longer, or else the earlier."""
    earlier_ms, later_ms = np.zeros((2, len(duration_ms)))
    earlier_ms[1:], later_ms[:-1] = duration_ms[:-1] * may_join, duration_ms[1:] * may_join
    short = np.flatnonzero((duration_ms < under_ms) & (np.maximum(earlier_ms, later_ms) >= under_ms))
    return short, short + np.where(later_ms > earlier_ms, 1, -1)[short]


def _px_per_deg(trials: pl.DataFrame, data: DataSet) -> Floats:
    """Of shape (trials, 2)."""
    scales = []
    for source in data.sources:
        across, down = source.manifest.screen_for_degrees.complete("Merging by degrees").px_per_deg
        scales.append(source.table("trials").select(*TRIAL_KEY, across=across, down=down))
    return left_join(trials, pl.concat(scales)).select("across", "down").to_numpy()
