"""Gathers a file's samples block by block, and gives them back as the standard table.

Samples go to a spool as they are parsed. Only their runs stay in memory, so an importer can name trials
once it has seen the whole file.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.cadence import cadence_of
from gazerig.core.errors import InputError
from gazerig.core.inputs import File, line_of
from gazerig.core.tracker import Eyes
from gazerig.storage.importers.options import EYE_PREFIXES
from gazerig.storage.schema import SCHEMAS
from gazerig.storage.spool import Spool, SpooledArray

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


class SampleLabels(NamedTuple):
    """`rows` has some of the fields of `LabelledRun`, or no columns. Each holds from its one of the `starts`."""

    starts: NDArray[np.int64]
    rows: pl.DataFrame

    @classmethod
    def of(cls, labels: pl.DataFrame) -> "SampleLabels":
        """From a row for each sample."""
        changes = [
            column.rle().struct.unnest()["len"].to_numpy()[:-1].cumsum(dtype=np.int64) for column in labels
        ]
        starts = np.unique(np.concatenate([[0], *changes]))
        return cls(starts, pl.DataFrame([column[starts] for column in labels]))


class SampleCollector:
    def __init__(self, path: File, spool: Spool) -> None:
        self.path = path
        self.runs: list[LabelledRun] = []
        self._spool = spool
        self._blocks: list[dict[str, SpooledArray]] = []
        self._lengths: list[int] = []

    def add(self, values: Arrays, lines: NDArray[Any], labels: SampleLabels) -> None:
        """Take a block of samples.

        `values` has `t_us`, and any of `device_t_us` and `x`, `y`, `pupil` and `is_valid`, bare or for each
        eye.
        """
        if not len(lines):
            return
        stamps = values["t_us"]
        if not -MAX_TIME_US < stamps.min() <= stamps.max() < MAX_TIME_US:
            line = lines[(np.abs(stamps) < MAX_TIME_US).argmin()]
            raise InputError(f"{line_of(self.path, line)} has no usable time. Every sample needs one.")
        columns = {"t_us": _whole(stamps)} | _gaze_with_lost_as_nan(values)
        if (device := values.get("device_t_us")) is not None:
            columns["device_t_us"] = _whole(np.where(np.abs(device) < MAX_TIME_US, device, stamps))
        self._add_runs(columns["t_us"], lines, labels)
        self._blocks.append({name: self._spool.put(column) for name, column in columns.items()})
        self._lengths.append(len(lines))

    def _add_runs(self, t_us: NDArray[np.int64], lines: NDArray[Any], labels: SampleLabels) -> None:
        starts = np.union1d(labels.starts, steps_back := np.flatnonzero(t_us[1:] < t_us[:-1]) + 1)
        if len(starts) - len(labels.starts) > _MAX_STEPS_BACK:
            raise InputError(
                f"{line_of(self.path, lines[np.setdiff1d(steps_back, labels.starts)[0]])}: the clock runs "
                "backwards, and often does so after that. Sort the rows by time."
            )
        stops, labelled = np.append(starts[1:], len(t_us)), labels.starts.searchsorted(starts, "right") - 1
        spans = np.stack([starts, stops, lines[starts], t_us[starts], t_us[stops - 1]], axis=1).tolist()
        names = labels.rows.to_dicts() or [{}]
        self.runs += [
            LabelledRun(len(self._blocks), *span, **names[at])
            for span, at in zip(spans, labelled, strict=True)
        ]

    @cached_property
    def rate_hz(self) -> float:
        """From the start of the first block that shows one, or zero. To be asked once all are added."""
        for block, length in zip(self._blocks, self._lengths, strict=True):
            if rate_hz := _rate_hz(np.diff(self._spool.get(block["t_us"], 0, min(length, 20_001)))):
                return rate_hz
        return 0.0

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
        columns: dict[str, pl.Series | pl.Expr] = {name: _labelled(runs, name) for name in _PLACE}
        columns |= {"t_us": stored["t_us"], "device_t_us": stored.get("device_t_us", stored["t_us"])}
        lost = pl.lit(np.nan, pl.Float32)
        for eye in ("left_", "right_"):
            for name, unit in (("x", "_px"), ("y", "_px"), ("pupil", "")):
                columns[eye + name + unit] = stored.get(eye + name, stored.get(name, lost))
        return pl.select(column.alias(name) for name, column in columns.items())


def _labelled(runs: Sequence[LabelledRun], name: str) -> pl.Series | pl.Expr:
    """A label for each sample. If all have the same, polars stores it once."""
    labels = [getattr(run, name) for run in runs]
    if len(set(labels)) == 1:
        return pl.lit(labels[0], _PLACE[name])
    rows = np.repeat(np.arange(len(runs), dtype=np.uint32), [run.stop - run.start for run in runs])
    return pl.Series(labels, dtype=_PLACE[name])[pl.Series(rows)]


def _whole(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.rint(values, out=np.empty(len(values), np.int64), casting="unsafe")


def _gaze_with_lost_as_nan(values: Mapping[str, NDArray[Any]]) -> Arrays:
    columns = {}
    for eye in EYE_PREFIXES:
        is_valid = values.get(f"{eye}is_valid")
        if f"{eye}pupil" in values:
            pupil = values[f"{eye}pupil"]
            columns[f"{eye}pupil"] = _kept(pupil, (pupil > 0) & (pupil < _MAX_GAZE), is_valid)
        if f"{eye}x" in values:
            is_tracked = is_place(x := values[f"{eye}x"], y := values[f"{eye}y"])
            columns[f"{eye}x"], columns[f"{eye}y"] = (_kept(axis, is_tracked, is_valid) for axis in (x, y))
    return columns


def is_place(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
    """False where the numbers, as the file has them, are a code for lost gaze."""
    is_tracked = (x > _LOWEST_GAZE) & (x < _MAX_GAZE) & (y > _LOWEST_GAZE) & (y < _MAX_GAZE)
    # Tobii's -1 is often multiplied by the screen's size.
    odd = np.flatnonzero((x == y) | (y <= -480))
    x, y = x[odd], y[odd]
    is_code = ((x == y) & (x[:, None] == _LOST_CODES).any(axis=1)) | ((x <= -640) & (y <= -480))
    is_tracked[odd[is_code]] = False
    return is_tracked


def _kept(
    values: NDArray[Any], keep: NDArray[np.bool_], is_valid: NDArray[np.bool_] | None
) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # what is too large is not kept
        kept = values.astype(np.float32)
    kept[np.flatnonzero(~(keep if is_valid is None else keep & is_valid))] = np.nan
    return kept


def _rate_hz(steps_us: NDArray[np.int64]) -> float:
    """At which samples came while they came. Zero if there is no step."""
    steps_us = steps_us[steps_us >= 0]
    cadence = cadence_of(steps_us)
    usual_us = np.delete(steps_us, cadence.holes)
    return round(1e6 / float(usual_us.mean()), 2) if usual_us.any() else 0.0
