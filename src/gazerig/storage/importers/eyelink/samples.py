"""EyeLink ASC files: the samples. `log` reads the lines between them."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.storage.importers.collector import Arrays, SampleCollector, SampleLabels, is_place
from gazerig.storage.importers.contents import ImportedFile
from gazerig.storage.importers.eyelink.events import damaged_events, events_in
from gazerig.storage.importers.eyelink.lines import AscState
from gazerig.storage.importers.eyelink.log import AscLog
from gazerig.storage.importers.eyelink.scanner import scan
from gazerig.storage.importers.eyelink.session import contents_of
from gazerig.storage.importers.last_line import judge, split_last_line
from gazerig.storage.spool import Spool
from gazerig.storage.text_files import text_blocks

_VALUE = r"\s+(-?[\d.,]+([eE][+-]?\d+)?|(?i:nan))"
_BARE_SAMPLE = re.compile(rf"\d+([.,]\d+)?({_VALUE}){{3,}}?\s+(?P<flags>[.A-Z]{{5}}|[.A-Z]{{3}})(\s|$)")
_KEYWORD = re.compile(r"\*\* (CONVERTED FROM|TYPE: EDF)|(MSG|START)\s+\d+\s+\S|SAMPLES\s+(GAZE|HREF|PUPIL)\s")
_BLOCK_BYTES = 2_000_000  # so that its numbers stay in the cache
_PREFIXES = {"both": ("left_", "right_"), "left": ("left_",), "right": ("right_",), "cyclopean": ("",)}
_EYE_VALUES = ("x", "y", "pupil")


def is_asc(lines: Sequence[str]) -> bool:
    return any(_KEYWORD.match(line) for line in lines) or bool(lines and _BARE_SAMPLE.match(lines[0]))


def read_asc(path: Path, first_lines: Sequence[str], spool: Spool, study: Path | None = None) -> ImportedFile:
    """`study` is the folder in which the files of interest areas may lie."""
    # A file of samples alone shows the number of its eyes only by the length of its flags.
    bare = next(filter(None, map(_BARE_SAMPLE.match, first_lines)), None)
    reader = _AscReader(
        path, spool, AscLog(path, "both" if bare and len(bare["flags"]) == 5 else "cyclopean")
    )
    is_cut = False
    for block in text_blocks(path, _BLOCK_BYTES):
        if block.endswith(b"\n"):
            reader.add(block)
        else:
            ended, line, earlier = split_last_line(block)
            is_cut = bool(line) and not _is_whole(line, earlier)
            reader.add(ended if is_cut or not line else block + b"\n")
    contents = contents_of(reader.log, reader.collector, reader.events, study)
    if is_cut:
        contents.note_cut(reader.lines + 1)
    return contents


def _is_whole(line: str, earlier: Sequence[str]) -> bool:
    if not line[0].isdigit():
        # Within a recording, more must have followed.
        edges = [text for text in (*earlier, line) if text[0].isdigit() or text.startswith("END")]
        return bool(re.match(r"[A-Z]+\s+\d+\s+\S", line)) and not (edges and edges[-1][0].isdigit())
    cells, samples = line.split(), [text.split() for text in earlier if text[0].isdigit()][-20:]
    if not samples:
        return bool(_BARE_SAMPLE.match(line))
    flags = samples[-1][-1]
    if len(flags) > 1 and not re.search(r"\d", flags):
        return len(cells) == len(samples[-1]) and len(cells[-1]) == len(flags)
    return judge(cells, samples) != "cut"


class _SamplesInState(NamedTuple):
    """The samples of a block that were taken in one state."""

    state_index: int
    state: AscState
    start: int
    stop: int


class _AscReader:
    def __init__(self, path: Path, spool: Spool, log: AscLog) -> None:
        self.collector, self.log, self.lines = SampleCollector(path, spool), log, 0
        self.events: list[NDArray[np.void]] = []
        self._last_stamp_ms = np.nan

    def add(self, block: bytes) -> None:
        if not block:
            return
        scanned, first_line, first_state = scan(block), self.lines + 1, len(self.log.states) - 1

        def lines_at(rows: NDArray[np.int64]) -> dict[int, str]:
            edges = zip(
                rows.tolist(), scanned.starts[rows].tolist(), scanned.starts[rows + 1].tolist(), strict=True
            )
            return {first_line + row: block[start : end - 1].decode() for row, start, end in edges}

        changes = np.array(self.log.read(lines_at(scanned.others)), np.int64) - first_line
        states, (rows, cells, counts) = self.log.states[first_state:], scanned.samples
        if len(damaged := damaged_events(scanned)):
            raise self.log.damage_error(*lines_at(damaged[:1]).popitem())
        self.events.append(events_in(scanned, first_state + changes.searchsorted(scanned.events.rows)))
        # The samples from edges[i] to edges[i + 1] are in states[i].
        edges = np.concatenate([[0], rows.searchsorted(changes), [len(rows)]])
        needed = np.array([7 if state.eyes == "both" else 4 for state in states], np.uint8)
        strays = np.flatnonzero(counts < needed.repeat(np.diff(edges)))
        is_recording = {
            first_line + row: states[at].is_recording
            for row, at in zip(rows[strays], edges.searchsorted(strays, "right") - 1, strict=True)
        }
        for number, line in sorted((self.log.loose_lines | lines_at(rows[strays])).items()):
            if not self.log.run_on(number, line) and is_recording.get(number):
                raise InputError(
                    f"{self.collector.path}, line {number} is not a whole sample: {line[:60]!r}. "
                    "Convert the EDF file again, or remove the line."
                )
        if len(strays):
            rows, cells = np.delete(rows, strays), np.delete(cells, strays, axis=1)
            edges -= strays.searchsorted(edges)
        stretches = [
            _SamplesInState(first_state + at, states[at], edges[at], edges[at + 1])
            for at in np.flatnonzero(np.diff(edges)).tolist()
        ]
        for _, alike in groupby(stretches, lambda stretch: stretch.state.eyes):
            self._add_samples(cells, rows, list(alike))
        self.lines += len(scanned.starts) - 1

    def _add_samples(
        self, cells: NDArray[np.float64], rows: NDArray[np.int64], stretches: Sequence[_SamplesInState]
    ) -> None:
        """The stretches follow each other, and have the same eyes."""
        eyes, own = _PREFIXES[stretches[0].state.eyes], slice(stretches[0].start, stretches[-1].stop)
        for _, state, start, stop in stretches:
            for at in range(1, 3 * len(eyes), 3) if state.bounds and state.bounds[:2] != (0, 0) else ():
                x, y = gaze = cells[at : at + 2, start:stop]
                # Once moved, a code for lost gaze would be a place.
                gaze[:] = state.from_top_left(np.where(is_place(x, y), x, np.nan), y)
        stamps_ms, *values = cells[:, own]
        names = [eye + name for eye in eyes for name in _EYE_VALUES]
        columns: Arrays = {"t_us": stamps_ms * 1000, **dict(zip(names, values, strict=False))}
        # At 2000 Hz, whole milliseconds come twice, and the second sample is half a millisecond later.
        is_second = np.append(stamps_ms[0] == self._last_stamp_ms, stamps_ms[1:] == stamps_ms[:-1])
        if is_second.any():
            is_fast = np.repeat(
                [each.state.rate_hz is None or each.state.rate_hz > 1000 for each in stretches],
                [each.stop - each.start for each in stretches],
            )
            columns["device_t_us"] = columns["t_us"]
            columns["t_us"] = columns["t_us"] + 500 * (is_second & is_fast)
        self._last_stamp_ms = stamps_ms[-1]
        starts = np.array([each.start - own.start for each in stretches])
        labels = SampleLabels(starts, pl.DataFrame({"recording": [each.state_index for each in stretches]}))
        self.collector.add(columns, rows[own] + (self.lines + 1), labels)
