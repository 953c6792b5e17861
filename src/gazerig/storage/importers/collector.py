"""Gathers a file's samples block by block, and gives them back as the standard table.

Samples go to a spool as they are parsed. Only their runs stay in memory, so an importer can name trials
once it has seen the whole file.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.cadence import cadence_of
from gazerig.core.errors import InputError
from gazerig.core.inputs import File, line_of
from gazerig.core.tracker import Eyes
from gazerig.storage.importers.options import EYE_PREFIXES
from gazerig.storage.importers.spool import Spool, SpooledArray
from gazerig.storage.schema import SCHEMAS

Arrays = dict[str, NDArray[Any]]

_LOST_CODES = (0, -1, -999, 9999, 32767, 65535)  # as both x and y
_LOWEST_GAZE = -9998  # below it lie the codes -9999 and -32768
_MAX_GAZE = 1e7  # EyeLink's own code for lost is 1e8
MAX_TIME_US = 4e18  # what fits in 64 bits, with room for differences
_MAX_STEPS_BACK = 1000
_PLACE = {name: SCHEMAS["samples"][name] for name in ("participant", "trial", "page", "segment")}


@dataclass(slots=True)
class LabelledRun:
    """Samples that follow each other under the same labels, on a clock that does not go back."""

    block: int
    start: int
    stop: int
    line: int
    first_us: int
    last_us: int
    participant: str | None = None
    recording: Any = None
    trial: Any = None
    stimulus: str | None = None
    page: Any = None
    segment: Any = 0


class SampleCollector:
    def __init__(self, path: File, spool: Spool) -> None:
        self.path = path
        self.runs: list[LabelledRun] = []
        self.rate_hz = 0.0
        self._spool = spool
        self._blocks: list[dict[str, SpooledArray]] = []

    def add(self, values: Arrays, lines: NDArray[Any], labels: pl.DataFrame) -> None:
        """Take a block of samples.

        `values` has `t_us`, and any of `device_t_us` and `x`, `y`, `pupil` and `is_valid`, bare or for each
        eye. `labels` has some of the fields of `LabelledRun`, or no columns.
        """
        if not len(lines):
            return
        stamps = values["t_us"]
        if not (is_usable := np.abs(stamps) < MAX_TIME_US).all():
            raise InputError(
                f"{line_of(self.path, lines[is_usable.argmin()])} has no usable time. Every sample needs one."
            )
        columns = {"t_us": np.rint(stamps).astype(np.int64)} | _gaze_with_lost_as_nan(values)
        if (device := values.get("device_t_us")) is not None:
            columns["device_t_us"] = np.rint(np.where(np.abs(device) < MAX_TIME_US, device, stamps)).astype(
                np.int64
            )
        self._add_runs(columns["t_us"], lines, labels)
        self._blocks.append({name: self._spool.put(column) for name, column in columns.items()})

    def _add_runs(self, t_us: NDArray[np.int64], lines: NDArray[Any], labels: pl.DataFrame) -> None:
        steps_us, relabelled = np.diff(t_us), label_changes(labels)
        steps_back = np.setdiff1d(np.flatnonzero(steps_us < 0) + 1, relabelled)
        if len(steps_back) > _MAX_STEPS_BACK:
            raise InputError(
                f"{line_of(self.path, lines[steps_back[0]])}: the clock runs backwards, and often does so "
                "after that. Sort the rows by time."
            )
        self.rate_hz = self.rate_hz or _rate_hz(steps_us[:20_000])
        starts = np.unique(np.concatenate([[0], relabelled, steps_back]))
        stops = np.append(starts[1:], len(t_us))
        spans = np.stack([starts, stops, lines[starts], t_us[starts], t_us[stops - 1]], axis=1).tolist()
        names = labels[starts].to_dicts() if labels.width else [{}] * len(spans)
        self.runs += [
            LabelledRun(len(self._blocks), *span, **name) for span, name in zip(spans, names, strict=True)
        ]

    @property
    def eyes(self) -> Eyes:
        names = {name for block in self._blocks for name in block}
        if "x" in names or not names:
            return "cyclopean"
        return "both" if {"left_x", "right_x"} <= names else "left" if "left_x" in names else "right"

    def samples(self) -> Iterator[pl.DataFrame]:
        """The samples table in pieces, in the order of `runs` and under their present labels."""
        adjoining: list[LabelledRun] = []
        for run in self.runs:
            if adjoining and (run.block, run.start) != (adjoining[-1].block, adjoining[-1].stop):
                yield self._table(adjoining)
                adjoining = []
            adjoining.append(run)
        if adjoining:
            yield self._table(adjoining)

    def _table(self, runs: Sequence[LabelledRun]) -> pl.DataFrame:
        start, stop = runs[0].start, runs[-1].stop
        stored = {
            name: pl.Series(self._spool.get(column, start, stop))
            for name, column in self._blocks[runs[0].block].items()
        }
        lost = pl.Series(np.full(stop - start, np.nan, np.float32))
        columns = {"t_us": stored["t_us"], "device_t_us": stored.get("device_t_us", stored["t_us"])}
        for eye in ("left_", "right_"):
            for name, unit in (("x", "_px"), ("y", "_px"), ("pupil", "")):
                columns[eye + name + unit] = stored.get(eye + name, stored.get(name, lost))
        places = pl.DataFrame({name: [getattr(run, name) for run in runs] for name in _PLACE}, _PLACE)
        rows = np.repeat(np.arange(len(runs), dtype=np.uint32), [run.stop - run.start for run in runs])
        return places[pl.Series(rows)].with_columns(**columns)


def label_changes(labels: pl.DataFrame) -> NDArray[np.int64]:
    """The rows whose labels differ from those of the row before."""
    if not labels.width:
        return np.empty(0, np.int64)
    differs = pl.any_horizontal(pl.all().slice(1).ne_missing(pl.all().head(len(labels) - 1)))
    return labels.select(differs.arg_true()).to_series().to_numpy().astype(np.int64) + 1


def _gaze_with_lost_as_nan(values: Mapping[str, NDArray[Any]]) -> Arrays:
    columns = {}
    for eye in EYE_PREFIXES:
        is_valid = values.get(f"{eye}is_valid", np.True_)
        if f"{eye}pupil" in values:
            pupil = values[f"{eye}pupil"]
            columns[f"{eye}pupil"] = _kept(pupil, is_valid & (pupil > 0) & (pupil < _MAX_GAZE))
        if f"{eye}x" in values:
            x, y = values[f"{eye}x"], values[f"{eye}y"]
            is_tracked = is_valid & is_place(x, y)
            columns[f"{eye}x"], columns[f"{eye}y"] = _kept(x, is_tracked), _kept(y, is_tracked)
    return columns


def is_place(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
    """False where the numbers, as the file has them, are a code for lost gaze."""
    lowest, highest = np.minimum(x, y), np.maximum(x, y)
    is_tracked = (lowest > _LOWEST_GAZE) & (highest < _MAX_GAZE)
    # Tobii's -1 is often multiplied by the screen's size.
    odd = np.flatnonzero((lowest == highest) | (highest <= -480))
    x, y = x[odd], y[odd]
    is_tracked[odd[((x == y) & np.isin(x, _LOST_CODES)) | ((x <= -640) & (y <= -480))]] = False
    return is_tracked


def _kept(values: NDArray[Any], keep: NDArray[np.bool_]) -> NDArray[np.float32]:
    kept = np.full(len(values), np.nan, np.float32)
    np.copyto(kept, values, where=keep)
    return kept


def _rate_hz(steps_us: NDArray[np.int64]) -> float:
    """At which samples came while they came. Zero if there is no step."""
    steps_us = steps_us[steps_us >= 0]
    cadence = cadence_of(steps_us)
    usual_us = np.delete(steps_us, cadence.holes)
    return round(1e6 / float(usual_us.mean()), 2) if usual_us.any() else 0.0
