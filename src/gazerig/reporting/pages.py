"""Gathers, for each page of each trial, all that is drawn of it."""

from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.measuring import Measured
from gazerig.core.page import Box
from gazerig.core.screen import Geometry
from gazerig.proactive.mode import MODES
from gazerig.reporting.contingent import BoundaryPlace, boundary_places
from gazerig.reporting.gaze import TRACE
from gazerig.reporting.layouts import PageLayout
from gazerig.reporting.pictures import PICTURE_KINDS, PictureFinder, StimulusPicture
from gazerig.reporting.scrolling import Scrolling
from gazerig.reporting.word_values import SHADINGS, PooledText, Values, values_by_page
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, left_join

_PLACES = ["start_ms", "end_ms", "x_px", "y_px"]
_LINE = [*PAGE_KEY, "line"]
_REASON = pl.col("excluded").str.replace("_", " ")


@dataclass(frozen=True, eq=False)
class PageView:
    """One participant's gaze on one page. `viewers` are all who saw the same page and have fixations on it.

    `fixations` are all that were found. `analysed` are those that the measures count, where they take them to be.
    `regions` has each one's name, and the rows of its first and last word on this page.
    `excluded` says, by their rows, why cleaning took the measures of some words.
    All places are the page's, also where it has `scrolling`.
    """

    trial: dict[str, Any]
    page: int
    layout: PageLayout
    fixations: pl.DataFrame
    trace: NDArray[np.void]
    viewers: int
    analysed: pl.DataFrame
    word_values: Values
    text: PooledText
    first_word: int
    regions: list[tuple[str, int, int]]
    excluded: dict[int, str]
    boundary: BoundaryPlace | None
    scrolling: Scrolling | None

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
        task = f"instruction: {trial['task']}" if trial["task"] in MODES else trial["task"]
        about = [self.subject != trial["trial"] and self.subject, trial["kind"] != "image" and task]
        about += [trial.get("item_task"), trial["condition"]]
        return " · ".join(
            filter(None, [f"Trial {trial['trial']}{page}", *about, trial["practice"] and "practice"])
        )

    @cached_property
    def span_ms(self) -> tuple[float, float]:
        """From the first gaze to the last."""
        tables = [self.fixations, self.scrolling.unplaced] if self.scrolling else [self.fixations]
        times_ms = np.concatenate(
            [self.trace["t_ms"], *(each[name] for each in tables for name in _PLACES[:2])]
        )
        return (float(times_ms.min()), float(times_ms.max())) if len(times_ms) else (0.0, 0.0)

    @property
    def has_lines(self) -> bool:
        return bool(len(self.fixations) and len(self.layout.words))

    @property
    def line_confidence(self) -> float | None:
        """As the trial's, for this page alone."""
        chances = self.fixations["line_probability"].filter(self.fixations["left_out"].is_null()).drop_nulls()
        return round(float(chances.to_numpy().mean()), 4) if len(chances) else None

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


_Alike = tuple[_Seen, dict[tuple, int]]
"""What some pages showed, and the index of the first word on each."""


def page_views(
    data: DataSet,
    trials: pl.DataFrame,
    fixations: pl.DataFrame,
    measured: Measured,
    traces: dict[tuple, NDArray[np.void]],
    scrolling: dict[tuple, Scrolling],
) -> list[PageView]:
    """In the order of `trials`. A trial with nothing to draw still has one page."""
    traces = traces | {key: each.page_trace for key, each in scrolling.items()}
    of_trial = {(row["participant"], row["trial"]): row for row in trials.iter_rows(named=True)}
    values, excluded, middles = dict[tuple, Values](), dict[tuple, list[tuple[int, str]]](), []
    for words in measured.words:
        values |= values_by_page(words)
        excluded |= _excluded(words)
        middles.append(
            words.group_by(_LINE).agg(middle_px=(pl.col("top_px") + pl.col("bottom_px")).mean() / 2)
        )
    found, analysed = _by_page(fixations), _by_page(_as_analysed(fixations, pl.concat(middles)))
    same = _seen_pages(data, of_trial, [*found, *traces], scrolling)
    texts = _pooled_texts(same, values, {key for key, table in analysed.items() if len(table)})
    regions = _regions(data, measured.regions)
    boundaries = boundary_places(data.table("events"))
    views = []
    for seen, first_words in same:
        keys = list(first_words)
        gaze = [traces.get(key, np.empty(0, TRACE)) for key in keys]
        points_px = _points_px(pl.concat(found[key] for key in keys), gaze)
        shown_px = np.vstack([scrolling[key].shown_px for key in keys]) if keys[0] in scrolling else None
        layout = PageLayout(*seen, pl.concat(analysed[key] for key in keys), points_px, shown_px)
        viewers = len({key[0] for key in keys if len(found[key])})
        for key, trace in zip(keys, gaze, strict=True):
            first_word = first_words[key]
            views.append(
                PageView(
                    trial=of_trial[key[:2]],
                    page=key[2] or 0,
                    layout=layout,
                    fixations=found[key],
                    trace=trace,
                    viewers=viewers,
                    analysed=analysed[key],
                    word_values=values.get(key, np.full((len(SHADINGS), len(layout.words)), np.nan)),
                    text=texts[key],
                    first_word=first_word,
                    excluded={index - first_word: why for index, why in excluded.get(key, [])},
                    regions=[
                        (name, first - first_word, last - first_word)
                        for name, first, last in regions.get(key[:2], [])
                    ],
                    boundary=boundaries.get(key),
                    scrolling=scrolling.get(key),
                )
            )
    order = {key: row for row, key in enumerate(of_trial)}
    return sorted(views, key=lambda view: (order[view.trial_key], view.page))


def _as_analysed(fixations: pl.DataFrame, middles: pl.DataFrame) -> pl.DataFrame:
    """Each reader drifts in their own way, so gaze as measured would pile up between lines and on the wrong ones."""
    kept = left_join(fixations.filter(pl.col("left_out").is_null()), middles, _LINE)
    return kept.select(
        *PAGE_KEY,
        "start_ms",
        end_ms=pl.col("start_ms") + pl.col("duration_ms"),
        x_px="corrected_x_px",
        y_px=pl.coalesce("middle_px", "corrected_y_px"),
    )


def _regions(data: DataSet, measured: pl.DataFrame) -> dict[tuple, list[tuple[str, int, int]]]:
    """By trial. The name of one that cleaning excluded says why."""
    regions = data.table("regions")
    if "excluded" in measured.columns:
        key = [*TRIAL_KEY, "region"]
        why = pl.format("{} (excluded: {})", "region", _REASON).fill_null(pl.col("region"))
        regions = left_join(regions, measured.select(*key, "excluded"), key).with_columns(region=why)
    return regions.select(*TRIAL_KEY, "region", "first_word", "last_word").rows_by_key(TRIAL_KEY)


def _excluded(words: pl.DataFrame) -> dict[tuple, list[tuple[int, str]]]:
    if "excluded" not in words.columns:
        return {}
    return words.drop_nulls("excluded").select(*PAGE_KEY, "word_index", _REASON).rows_by_key(PAGE_KEY)


def _pooled_texts(
    same: list[_Alike], values: dict[tuple, Values], read: set[tuple]
) -> dict[tuple, PooledText]:
    """By page. Pages without words go together if they showed the same."""
    groups: dict[tuple[tuple[str, ...], int | None], list[tuple]] = defaultdict(list)
    texts: dict[tuple, PooledText] = {}
    for number, (seen, keys) in enumerate(same):
        groups[tuple(seen.words["word"]), None if len(seen.words) else number] += keys
    for (words, _), alike in groups.items():
        readings = [key for key in alike if key in read and key in values]
        text = PooledText([values[key] for key in readings], len({key[0] for key in readings}), len(words))
        texts |= dict.fromkeys(alike, text)
    return texts


def _seen_pages(
    data: DataSet, of_trial: dict[tuple, dict[str, Any]], with_gaze: list[tuple], scrolling: Container[tuple]
) -> list[_Alike]:
    """The groups of pages that showed the same."""
    pictures, same, numbers = PictureFinder(), dict[Hashable, _Alike](), defaultdict(set)
    for key in with_gaze:
        numbers[key[:2]].add(key[2])
    for source in data.in_shards().sources:
        find, screen = pictures.finder(source), source.manifest.screen
        words = _by_page(
            source.table("words").select(
                *PAGE_KEY, pl.col("word").fill_null(""), *BOX_COLUMNS, "line", "word_index"
            )
        )
        areas = _by_page(
            source.table("areas").select(*PAGE_KEY, pl.col("kind", "name").fill_null(""), *BOX_COLUMNS)
        )
        for key in (*words, *areas):
            numbers[key[:2]].add(key[2])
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
                # Without words or pictures, only a name says that two pages were the same.
                name = doc_id or (rows and trial_key[1])
                content = (
                    tuple(words[key].drop("word_index").iter_rows())
                    or tuple(shown)
                    or ((name, number) if name else key)
                )
                _, first_words = same.setdefault(
                    (screen.width_px, screen.height_px, content, rows, key in scrolling),
                    (_Seen(screen, words[key], areas[key], shown), {}),
                )
                first_words[key] = words[key]["word_index"][0] if len(words[key]) else 0
    return list(same.values())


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
