"""Tells the kind of a file of gaze, and opens it."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.storage.dataset import Source
from gazerig.storage.delimited import MAX_PREAMBLE_LINES, has_column
from gazerig.storage.headings import refuse_near_misses
from gazerig.storage.importers import data_viewer, gazepoint, plain, pupil, pygaze, smi, tobii, tobii_sdk
from gazerig.storage.importers.companions import with_companions
from gazerig.storage.importers.eyelink import is_asc, read_asc
from gazerig.storage.importers.fixation_tables import read_fixation_table, read_plain_fixations
from gazerig.storage.importers.jspsych import is_jspsych, read_jspsych
from gazerig.storage.importers.mapped import with_vendor_marks
from gazerig.storage.importers.options import FIXATION_TIMES, GAZE_NAMES, NotGaze, ReadOptions, agreed_unit
from gazerig.storage.importers.table_format import FixationFormat, GazeHeader, find_header
from gazerig.storage.importers.tables import read_gaze_table
from gazerig.storage.importers.unscaled import UnscaledSource
from gazerig.storage.schema import TRIAL_KEY
from gazerig.storage.spool import Spool
from gazerig.storage.text_files import LongLine, text_blocks, text_start
from gazerig.storage.workbooks import from_sheet

# A new kind of table is a `TableFormat` in a module of this folder, and a line here. The first that fits is used.
TABLE_FORMATS = (
    plain.EXPORTED,
    plain.PLAIN,
    tobii.STUDIO,
    tobii.PRO_LAB,
    pygaze.TOBII,
    pygaze.EYETRIBE,
    tobii.OLD_STUDIO,
    tobii_sdk.TITTA,
    tobii_sdk.DUMP,
    smi.SAMPLES,
    smi.RAW_DATA,
    smi.EVENTS,
    smi.EVENT_STATISTICS,
    gazepoint.SAMPLES,
    gazepoint.FIXATIONS,
    data_viewer.SAMPLES,
    data_viewer.FIXATIONS,
    *pupil.FORMATS,
    plain.FIXATIONS,
)
_BINARY_KINDS = {
    b"SR_RESEARCH": "an EyeLink EDF file. Convert it with SR Research's edf2asc",
    b"PK\x03\x04": "an archive. Unpack it",
    b"\x89HDF": "an HDF5 file, such as Titta saves. Save its table of gaze as CSV",
}
_IN_SCENE = (
    "Some of this gaze lies in the picture of a scene camera, which moves with the head. It is not gaze on a screen, "
    "and fits a screen's words only if the head was fixed. Export gaze on a surface for that. Here, --screen is the "
    "size of the camera's picture."
)
_CONTROL_CODE = re.compile(rb"[\x01-\x08\x0e-\x19]")
_HEAD_BYTES = 64_000


def open_file(path: File, options: ReadOptions, spool: Spool) -> Source:
    """Raises `NotGaze` if the file is of no known kind, and `InputError` if it is but cannot be read."""
    return open_with_header(path, options, spool)[0]


def open_with_header(path: File, options: ReadOptions, spool: Spool) -> tuple[Source, GazeHeader | None]:
    """As `open_file`. The header is None for a file that has no row for each sample or fixation."""
    return from_sheet(path, lambda file: _open(file, options, spool), NotGaze)


def _open(path: File, options: ReadOptions, spool: Spool) -> tuple[Source, GazeHeader | None]:
    if is_jspsych(start := text_start(path, _HEAD_BYTES)):
        return read_jspsych(path, start, options, spool), None
    lines = _first_lines(path)
    if isinstance(path, Path) and is_asc(lines):
        if options.columns:
            raise InputError(f"{path} is an EyeLink file, which has no headings. Leave --columns out.")
        agreed_unit("ms", options.time_unit, f"EyeLink's time in {path}", "--time-unit")
        agreed_unit("px", options.gaze_unit, f"EyeLink's gaze in {path}", "--gaze-unit")
        return read_asc(path, lines, spool, options.study).source(), None
    if options.columns.keys() & FIXATION_TIMES:
        if not has_column(path, options.columns[min(options.columns.keys() & FIXATION_TIMES)]):
            raise NotGaze(f"{path} lacks a column of times that --columns names.")
        return read_plain_fixations(path, options), None
    header = _header(path, lines, options)
    if (kind := header.format) is plain.FIXATIONS:
        source = read_plain_fixations(path, options)
    elif isinstance(kind, FixationFormat):
        source = read_fixation_table(header, kind, options)
    else:
        source = read_gaze_table(path, header, options, spool).source()
    if kind.y_up and isinstance(source, UnscaledSource):
        source = replace(source, y_up=True)
    source.notes += [_IN_SCENE] * kind.in_scene
    return with_companions(source, header.companions) if header.companions else source, header


def _header(path: File, lines: Sequence[str], options: ReadOptions) -> GazeHeader:
    is_mapped = bool(options.columns.keys() & GAZE_NAMES)
    header = find_header(path, lines, [plain.PLAIN] if is_mapped else TABLE_FORMATS, options)
    if header.format.is_hand_made:
        others = [cell for index, cell in enumerate(header.cells) if index not in header.columns.values()]
        refuse_near_misses(path, others, {name: [name] for name in TRIAL_KEY if name not in header.columns})
    if is_mapped:
        with suppress(InputError):  # it is no tracker's export
            own = find_header(path, lines[: header.line], TABLE_FORMATS, ReadOptions())
            if (
                not (own.format.is_hand_made or isinstance(own.format, FixationFormat))
                and own.cells == header.cells
            ):
                return with_vendor_marks(header, own)
    return header


def known_header(path: File) -> GazeHeader | None:
    """That of a table whose kind is known without any options."""
    try:
        return from_sheet(
            path,
            lambda file: find_header(file, _first_lines(file), TABLE_FORMATS, ReadOptions()),
            rows=MAX_PREAMBLE_LINES + 1,
        )
    except InputError:
        return None


def is_gaze_file(path: Path) -> bool:
    """Plain fixations do not count, since gazerig's own results are such tables."""
    if header := known_header(path):
        return header.format is not plain.FIXATIONS
    try:
        return is_jspsych(text_start(path, _HEAD_BYTES)) or is_asc(_first_lines(path))
    except InputError:
        return False


def _first_lines(path: File) -> list[str]:
    head, refusal = b"", f"{path} is not text that gazerig can read. Export it as text, in UTF-8."
    try:
        with closing(text_blocks(path, _HEAD_BYTES)) as blocks:
            while head.count(b"\n") <= MAX_PREAMBLE_LINES and (block := next(blocks, None)):
                head += block
    except LongLine as error:
        head, refusal = b"\1", str(error)
    if len(_CONTROL_CODE.findall(head[:4096])) <= len(head[:4096]) // 100 and not head.startswith(
        tuple(_BINARY_KINDS)
    ):
        return head.decode().split("\n", MAX_PREAMBLE_LINES + 1)[: MAX_PREAMBLE_LINES + 1]
    with path.open("rb") as file:
        start = file.read(16)
    kind = next((kind for magic, kind in _BINARY_KINDS.items() if start.startswith(magic)), None)
    raise NotGaze(f"{path} is {kind}." if kind else refusal)


def visible_files(folder: Path, pattern: str = "*") -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob(pattern))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
