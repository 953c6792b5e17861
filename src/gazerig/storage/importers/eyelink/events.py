"""The fixations, saccades and blinks that an EyeLink reported."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.storage.importers.collector import is_place
from gazerig.storage.importers.eyelink.lines import AscState
from gazerig.storage.importers.eyelink.scanner import EVENT_CELLS, EVENT_KEYWORDS, ScannedBlock
from gazerig.storage.schema import SACCADE_COLUMNS, SCHEMAS

_FIXATION, _SACCADE, _BLINK = range(len(EVENT_KEYWORDS))
_NEEDED_CELLS = np.array([5, 3, 3])  # start, end and duration, and a fixation's place
_LONGEST_PERIOD_MS = 20
_EVENT = np.dtype([("kind", np.uint8), ("is_left", bool), ("state", np.int64), ("cells", float, EVENT_CELLS)])


def damaged_events(block: ScannedBlock) -> NDArray[np.int64]:
    """Their rows."""
    is_short = block.events.counts < _NEEDED_CELLS[block.event_kinds]
    return block.events.rows[is_short | ((block.event_eyes != ord("L")) & (block.event_eyes != ord("R")))]


def events_in(block: ScannedBlock, states: NDArray[np.int64]) -> NDArray[np.void]:
    """`states` has the index of each one's `AscState`."""
    events = np.empty(len(states), _EVENT)
    events["kind"], events["is_left"], events["state"] = (
        block.event_kinds,
        block.event_eyes == ord("L"),
        states,
    )
    is_there = np.arange(EVENT_CELLS) < block.events.counts[:, None]
    events["cells"] = np.where(is_there, block.events.cells.T, np.nan)
    return events


class TrackerEvents:
    """One eye's in each recording: the right's, unless it fixated for under half as long as the left."""

    def __init__(
        self,
        parts: Sequence[NDArray[np.void]],
        states: Sequence[AscState],
        trial_in: Callable[[AscState], str | None],
    ) -> None:
        events = np.concatenate([np.empty(0, _EVENT), *parts])
        kind, state, (start_ms, last_ms, duration_ms, x, y, *_) = (
            events["kind"],
            events["state"],
            events["cells"].T,
        )
        self._states, self._trials = states, [trial_in(each) for each in states]

        def of_states(value: Callable[[AscState], Any]) -> NDArray[Any]:
            return np.array([value(each) for each in states])[state]

        # An event includes its last sample, as its stated duration does.
        end_ms, period_ms = start_ms + duration_ms, of_states(lambda each: 1000 / (each.rate_hz or 1000))
        end_ms = np.where(
            (last_ms <= end_ms) & (end_ms <= last_ms + _LONGEST_PERIOD_MS), end_ms, last_ms + period_ms
        )
        is_sound = (
            (start_ms < end_ms) & (start_ms >= 0) & (end_ms < 1e12) & ((kind != _FIXATION) | is_place(x, y))
        )
        is_sound &= (kind == _BLINK) | ~of_states(lambda each: each.has_events_off_screen)
        block = of_states(lambda each: 0 if each.block is None else each.block + 1)
        fixated_ms = np.where(is_sound & (kind == _FIXATION), end_ms - start_ms, 0)
        left_ms, right_ms = (
            np.bincount(block, fixated_ms * (events["is_left"] == is_left))[block]
            for is_left in (True, False)
        )
        takes_left = (2 * right_ms < left_ms) | (
            (right_ms == 0) & of_states(lambda each: each.eyes == "left")
        )
        is_kept = is_sound & (events["is_left"] == takes_left)
        is_kept &= np.array([trial is not None for trial in self._trials])[state]
        # The tracker wraps each blink in a saccade, whose size and speed are the eyelid's.
        blinks_ms = np.sort(start_ms[is_kept & (kind == _BLINK)])
        is_kept &= (kind != _SACCADE) | (blinks_ms.searchsorted(start_ms) == blinks_ms.searchsorted(end_ms))
        self.has_both_eyes = bool((left_ms * right_ms).any())
        self._events = events[is_kept]
        self._start_us, self._end_us = (
            np.rint(1000 * each[is_kept]).astype(np.int64) for each in (start_ms, end_ms)
        )

    @cached_property
    def fixating(self) -> list[AscState]:
        """The states in which there were fixations."""
        return [
            self._states[at] for at in np.unique(self._events["state"][self._events["kind"] == _FIXATION])
        ]

    def spans_us(self) -> dict[str | None, tuple[int, int]]:
        """From each trial's first event to its last."""
        spans: dict[str | None, tuple[int, int]] = {}
        states, firsts = np.unique(self._events["state"], return_index=True)
        edges = (
            np.minimum.reduceat(self._start_us, firsts).tolist(),
            np.maximum.reduceat(self._end_us, firsts).tolist(),
        )
        for state, start_us, end_us in zip(states, *edges, strict=True):
            known = spans.get(self._trials[state], (start_us, end_us))
            spans[self._trials[state]] = min(known[0], start_us), max(known[1], end_us)
        return spans

    def fixations(self) -> pl.DataFrame:
        table = self._table(_FIXATION, "tracker_fixations", ("x_px", "y_px", "pupil"))
        return table.with_columns(pl.when(pl.col("pupil") > 0).then("pupil"))

    def saccades(self) -> pl.DataFrame:
        return self._table(_SACCADE, "tracker_saccades", SACCADE_COLUMNS)

    def blinks(self) -> pl.DataFrame:
        return self._table(_BLINK, "tracker_blinks", ())

    def _table(self, kind: int, name: str, own: Sequence[str]) -> pl.DataFrame:
        rows = np.flatnonzero(self._events["kind"] == kind)
        states, cells = self._events["state"][rows], self._events["cells"][rows, 3 : 3 + len(own)].T.copy()
        cells[np.abs(cells) > 1e6] = np.nan
        for state in np.unique(states):
            for x in range(0, 2 * (len(own) // 3), 2):
                in_state = states == state
                cells[x : x + 2, in_state] = self._states[state].from_top_left(*cells[x : x + 2, in_state])
        columns = {
            "participant": [None] * len(rows),
            "trial": pl.Series(self._trials, dtype=pl.String).gather(states),
            "page": np.zeros(len(rows), np.int32),
            "start_us": self._start_us[rows],
            "end_us": self._end_us[rows],
        }
        return pl.DataFrame(columns | dict(zip(own, cells, strict=True)), SCHEMAS[name]).fill_nan(None)
