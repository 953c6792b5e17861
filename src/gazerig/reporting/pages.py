"""Gathers, for each page of each trial, all that is drawn of it."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.page import Box
from gazerig.core.screen import Geometry
from gazerig.reporting.gaze import TRACE
from gazerig.reporting.layouts import PageLayout
from gazerig.reporting.pictures import PICTURE_KINDS, PictureFinder, StimulusPicture
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY

_PLACES = ["start_ms", "end_ms", "x_px", "y_px"]


@dataclass(frozen=True, eq=False)
class PageView:
    """One participant's gaze on one page. `viewers` are all who saw the same page and have fixations on it."""

    trial: dict[str, Any]
    page: int
    layout: PageLayout
    fixations: pl.DataFrame
    trace: NDArray[np.void]
    viewers: int

    @property
    def trial_key(self) -> tuple[str | None, str]:
        return self.trial["participant"], self.trial["trial"]

    @property
    def subject(self) -> str | None:
        return self.trial["title"] or self.trial["doc_id"] or self.trial["item"]

    @property
    def name(self) -> str:
        trial = self.trial
        page = f", page {self.page + 1}" if self.page or (trial["pages"] or 1) > 1 else ""
        about = [self.subject, trial["kind"] != "image" and trial["task"]]
        return " · ".join(
            filter(None, [f"Trial {trial['trial']}{page}", *about, trial["practice"] and "practice"])
        )

    @cached_property
    def span_ms(self) -> tuple[float, float]:
        """From the first gaze to the last."""
        times_ms = np.concatenate([self.trace["t_ms"], *(self.fixations[name] for name in _PLACES[:2])])
        return (float(times_ms.min()), float(times_ms.max())) if len(times_ms) else (0.0, 0.0)

    @property
    def outside(self) -> int:
        """How many fixations lie beyond the view."""
        left, top, right, bottom = self.layout.view
        x_px, y_px = self.fixations["x_px"].to_numpy(), self.fixations["y_px"].to_numpy()
        return int(((x_px < left) | (x_px > right) | (y_px < top) | (y_px > bottom)).sum())


class _Seen(NamedTuple):
    screen: Geometry
    words: pl.DataFrame
    areas: pl.DataFrame
    pictures: list[tuple[StimulusPicture, Box]]


def page_views(
    data: DataSet, trials: pl.DataFrame, fixations: pl.DataFrame, traces: dict[tuple, NDArray[np.void]]
) -> list[PageView]:
    """In the order of `trials`. A trial with nothing to draw still has one page."""
    of_trial = {(row["participant"], row["trial"]): row for row in trials.iter_rows(named=True)}
    found = _by_page(fixations)
    seen, same = _seen_pages(data, of_trial, [*found, *traces])
    views = []
    for keys in same.values():
        pooled = pl.concat(found[key] for key in keys).select(_PLACES)
        gaze = [traces.get(key, np.empty(0, TRACE)) for key in keys]
        layout = PageLayout(*seen[keys[0]], pooled, _points_px(pooled, gaze))
        viewers = len({key[0] for key in keys if len(found[key])})
        views += [
            PageView(of_trial[key[:2]], key[2] or 0, layout, found[key], trace, viewers)
            for key, trace in zip(keys, gaze, strict=True)
        ]
    order = {key: row for row, key in enumerate(of_trial)}
    return sorted(views, key=lambda view: (order[view.trial_key], view.page))


def _seen_pages(
    data: DataSet, of_trial: dict[tuple, dict[str, Any]], with_gaze: list[tuple]
) -> tuple[dict[tuple, _Seen], dict[Hashable, list[tuple]]]:
    """What each page showed, and the groups of pages that showed the same."""
    pictures, seen, same = PictureFinder(), {}, defaultdict(list)
    tables = {name: data.table(name) for name in ("words", "areas")}
    words = _by_page(tables["words"].select(*PAGE_KEY, pl.col("word").fill_null(""), *BOX_COLUMNS))
    areas = _by_page(tables["areas"].select(*PAGE_KEY, pl.col("kind", "name").fill_null(""), *BOX_COLUMNS))
    numbers = defaultdict(set)
    for key in (*words, *areas, *with_gaze):
        numbers[key[:2]].add(key[2])
    for source in data.sources:
        find, screen = pictures.finder(source), source.manifest.screen
        for trial_key in source.table("trials").select("participant", "trial").iter_rows():
            doc_id = of_trial[trial_key]["doc_id"]
            for number in numbers[trial_key] or {0}:
                key = (*trial_key, number)
                rows = tuple(areas[key].iter_rows())
                shown = [
                    (find(kind, name, doc_id), Box(*box))
                    for kind, name, *box in rows
                    if kind in PICTURE_KINDS
                ]
                seen[key] = _Seen(screen, words[key], areas[key], shown)
                # Without words or pictures, only a name says that two pages were the same.
                name = doc_id or (rows and trial_key[1])
                content = tuple(words[key].iter_rows()) or tuple(shown) or ((name, number) if name else key)
                same[screen.width_px, screen.height_px, content, rows].append(key)
    return seen, same  # type: ignore[return-value]


def _by_page(table: pl.DataFrame) -> dict[tuple, pl.DataFrame]:
    return defaultdict(
        table.drop(PAGE_KEY).clear, table.partition_by(PAGE_KEY, as_dict=True, include_key=False)
    )


def _points_px(fixations: pl.DataFrame, traces: list[NDArray[np.void]]) -> NDArray[np.float64]:
    if len(fixations):
        return fixations.select("x_px", "y_px").to_numpy()
    trace = np.concatenate(traces)
    points_px = np.column_stack([trace["x_px"], trace["y_px"]]).astype(float)
    return points_px[np.isfinite(points_px).all(axis=1)]
