"""EyeLink ASC files: recordings, trials, messages and the tracker's own fixations."""

import json
import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.core.tracker import Eyes
from gazerig.storage.importers.collector import SampleCollector, is_place
from gazerig.storage.importers.contents import ImportedFile, Row, TrialNames, stated_geometry, variable_column
from gazerig.storage.importers.options import NotGaze

# A whole number before the text is how many milliseconds after the event the message was sent.
_MESSAGE = re.compile(r"MSG\s+(?P<t>\d+(?:[.,]\d+)?)\s*(?:(?P<offset>-?\d{1,5})\s+(?=\S))?(?P<text>.*)")
_PICTURE = re.compile(r"!V IMGLOAD\s+\w+\s+(?:.*[/\\])?(.+?\.\w{3,4})(?:\s|$)")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class AscState:
    """What holds for the lines that follow. `trial` and `block` count from 0."""

    eyes: Eyes
    rate_hz: float | None = None
    bounds: Bounds | None = None
    is_recording: bool = True
    trial: int | None = None
    block: int | None = None

    def from_top_left(self, x: Any, y: Any) -> tuple[Any, Any]:
        if self.bounds is None or self.bounds[:2] == (0, 0):
            return x, y
        return x - self.bounds.left, (y - self.bounds.top) * math.copysign(
            1, self.bounds.bottom - self.bounds.top
        )


@dataclass
class _Span:
    """A trial, or a recording from START to END."""

    name: str | None
    start_us: int
    end_us: int
    columns: Row = field(default_factory=dict)


class AscEvents:
    """Reads the lines that are not samples, in order."""

    def __init__(self, path: Path, eyes: Eyes) -> None:
        self.states = [AscState(eyes)]
        self._path = path
        self._trials: list[_Span] = []
        self._blocks: list[_Span] = []
        self._messages: list[tuple[AscState, Row]] = []
        self._fixations: list[tuple[AscState, str, Row]] = []
        self._pupil_unit: str | None = None
        self._has_gaze_coords = False
        self._state = self.states[0]

    def read(self, lines: pl.Series, numbers: NDArray[np.int64], *, has_samples: bool) -> list[int]:
        """Take lines and their numbers. Returns the numbers of those that added to `states`."""
        keywords = "MSG|START|END|SAMPLES|PUPIL" + ("" if has_samples else "|EVENTS|EFIX")
        is_wanted = lines.str.contains(rf"^({keywords})\s")
        changes = []
        for number, line in zip(
            numbers[is_wanted.to_numpy()].tolist(), lines.filter(is_wanted).to_list(), strict=True
        ):
            try:
                if line.startswith("MSG"):
                    self._message(line)
                else:
                    self._record(*line.split())
            except InputError:
                raise
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{self._path}, line {number} is damaged: {line[:60]!r}. Convert the EDF file again."
                ) from error
            if self._state is not self.states[-1]:
                self.states.append(self._state)
                changes.append(number)
        return changes

    def _set(self, **values: Any) -> None:
        self._state = replace(self._state, **values)

    def _record(self, keyword: str, *words: str) -> None:
        if keyword == "START":
            self._blocks.append(_Span(None, _us(words[0]), _us(words[0])))
            self._set(is_recording=True, block=len(self._blocks) - 1, eyes=_eyes(words) or self._state.eyes)
        elif keyword == "END":
            if self._blocks:
                self._blocks[-1].end_us = _us(words[0])
            self._set(is_recording=False, block=None)
        elif keyword == "PUPIL":
            self._pupil_unit = f"EyeLink {words[0].lower()}"
        elif keyword == "EFIX":
            self._fixation(*words)
        elif "HREF" in words or "PUPIL" in words:
            raise InputError(
                f"{self._path} holds {words[0]} positions, which are not places on the screen. "
                "Convert the EDF file again with gaze positions (edf2asc -sg)."
            )
        else:
            rate_hz = _float(words[words.index("RATE") + 1]) if "RATE" in words else None
            self._set(eyes=_eyes(words) or self._state.eyes, rate_hz=rate_hz)

    def _fixation(self, *words: str) -> None:
        eye, start, end, _, x, y, pupil = words[:7]
        if x != "." and is_place(np.array([_float(x)]), np.array([_float(y)]))[0]:
            x_px, y_px = self._state.from_top_left(_float(x), _float(y))
            row = {"start_us": _us(start), "end_us": _us(end), "x_px": x_px, "y_px": y_px, "page": 0}
            self._fixations.append((self._state, eye, row | {"pupil": _float(pupil) or None}))

    def _message(self, line: str) -> None:
        if not (match := _MESSAGE.match(line)):
            return
        text, offset_ms = match["text"].rstrip(), int(match["offset"] or 0)
        t_us = _us(match["t"]) - 1000 * offset_ms
        word, *rest = text.split(None, 1) or [""]
        if word == "TRIALID":
            self._trials.append(_Span(rest[0] if rest else None, t_us, t_us))
            self._set(trial=len(self._trials) - 1)
        elif word == "!V":
            self._describe_trial(text)
        elif word == "GAZE_COORDS" or (word == "DISPLAY_COORDS" and not self._has_gaze_coords):
            self._take_bounds(word, _NUMBER.findall(text))
        detail = json.dumps({"offset_ms": offset_ms}) if offset_ms else None
        row = {"segment": 0, "t_us": t_us, "kind": "message", "value": text, "detail": detail}
        self._messages.append((self._state, row))
        if self._state.trial is not None:
            self._trials[-1].end_us = max(self._trials[-1].end_us, t_us)
            if word == "TRIAL_RESULT":
                self._set(trial=None)

    def _take_bounds(self, word: str, numbers: list[str]) -> None:
        if len(numbers) == len(Bounds._fields):
            self._has_gaze_coords = word == "GAZE_COORDS"
            self._set(bounds=Bounds(*map(_float, numbers)))

    def _describe_trial(self, text: str) -> None:
        """Variables are mostly sent after the recording, and sometimes after the trial's result."""
        columns = {}
        if len(words := text.split(None, 3)) > 2 and words[1] == "TRIAL_VAR":
            columns = {variable_column(words[2]): words[3] if len(words) > 3 and words[3] != "." else None}
        elif picture := _PICTURE.match(text):
            columns = {"doc_id": picture[1]}
        for spans in (self._trials, self._blocks):
            if spans and not ("doc_id" in columns and "doc_id" in spans[-1].columns):
                spans[-1].columns |= columns

    def contents(self, collector: SampleCollector) -> ImportedFile:
        """Trials run from TRIALID to TRIAL_RESULT. Without these, each recording is one."""
        if not collector.runs and not self._fixations:
            raise NotGaze(f"{self._path} has no samples and no fixations. Convert the EDF file with samples.")
        spans, namer = self._trials or self._blocks, TrialNames()
        names = [namer.next(span.name) for span in spans]

        def trial_in(state: AscState) -> str | None:
            index = state.trial if self._trials else state.block
            return "0" if not spans else None if index is None else names[index]

        contents = ImportedFile(collector, "EyeLink", pupil_unit=self._pupil_unit)
        for name, span in zip(names, spans, strict=True):
            contents.trials[None, name] = {"start_us": span.start_us, "end_us": span.end_us} | span.columns
        contents.events = [row | {"trial": trial_in(state)} for state, row in self._messages]
        for run in collector.runs:
            run.trial = trial_in(self.states[run.recording])
        used = [self.states[run.recording] for run in collector.runs] or [
            state for state, *_ in self._fixations
        ]
        if not collector.runs:
            rows = [row | {"trial": trial_in(state)} for state, row in self._fixations_of_one_eye(contents)]
            contents.fixations = [row for row in rows if row["trial"] is not None]
            contents.eyes = used[0].eyes
            if not spans:
                contents.trials[None, "0"] = {"start_us": rows[0]["start_us"], "end_us": rows[-1]["end_us"]}
        self._describe_tracker(contents, used)
        if self._state.block is not None:
            contents.complete = False
            contents.notes.append(
                f"{self._path} is incomplete: it stops within a recording, with no END line."
            )
            if (last := trial_in(self._state)) is not None:
                contents.trials[None, last]["complete"] = False
        contents.split_where_clock_goes_back()
        return contents

    def _describe_tracker(self, contents: ImportedFile, used: list[AscState]) -> None:
        contents.rate_hz = used[0].rate_hz
        sizes = {
            # The last pixel is 1919, though many scripts send 1920.
            tuple(
                2 * math.ceil(abs(side) / 2)
                for side in (bounds.right - bounds.left, bounds.bottom - bounds.top)
            )
            for state in used
            if (bounds := state.bounds or self._state.bounds)
        }
        if len(sizes) == 1:
            width_px, height_px = sizes.pop()
            contents.screen = stated_geometry(width_px=width_px, height_px=height_px)
        elif sizes:
            contents.notes.append(
                f"The screen's size changes within {self._path}, so none was taken from it."
            )

    def _fixations_of_one_eye(self, contents: ImportedFile) -> list[tuple[AscState, Row]]:
        with_right = {state.block for state, eye, _ in self._fixations if eye == "R"}
        kept = [
            (state, row) for state, eye, row in self._fixations if eye == "R" or state.block not in with_right
        ]
        which = " (the right eye's, where it has both)" if len(kept) < len(self._fixations) else ""
        contents.notes.append(f"{self._path} has no samples, so the tracker's own fixations{which} are used.")
        return kept


def _eyes(words: tuple[str, ...]) -> Eyes | None:
    if "LEFT" in words:
        return "both" if "RIGHT" in words else "left"
    return "right" if "RIGHT" in words else None


def _float(text: str) -> float:
    return float(text.replace(",", "."))


def _us(milliseconds: str) -> int:
    return round(_float(milliseconds) * 1000)
