"""Opens one file of gaze, or a folder of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.storage.dataset import Source
from gazerig.storage.delimited import MAX_PREAMBLE_LINES
from gazerig.storage.headings import refuse_near_misses
from gazerig.storage.importers import gazepoint, plain, pygaze, smi, tobii
from gazerig.storage.importers.eyelink import is_asc, read_asc
from gazerig.storage.importers.mapped import with_vendor_marks
from gazerig.storage.importers.options import GAZE_NAMES, NotGaze, ReadOptions, agreed_unit
from gazerig.storage.importers.spool import Spool
from gazerig.storage.importers.table_format import GazeHeader, find_header
from gazerig.storage.importers.tables import read_gaze_table
from gazerig.storage.schema import TRIAL_KEY
from gazerig.storage.text_files import LongLine, text_blocks

# A new kind of table is a `TableFormat` in a module of this folder, and a line here. The first that fits is used.
TABLE_FORMATS = (
    plain.EXPORTED,
    plain.PLAIN,
    tobii.STUDIO,
    tobii.PRO_LAB,
    pygaze.PYGAZE,
    tobii.OLD_STUDIO,
    smi.SAMPLES,
    smi.RAW_DATA,
    gazepoint.GAZEPOINT,
)
_BINARY_KINDS = {
    b"SR_RESEARCH": "an EyeLink EDF file. Convert it with SR Research's edf2asc",
    b"PK\x03\x04": "a workbook or an archive. Export it as TSV or CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook. Save it as CSV",
}
_CONTROL_CODE = re.compile(rb"[\x01-\x08\x0e-\x19]")
_HEAD_BYTES = 64_000


def open_file(path: File, options: ReadOptions, spool: Spool) -> Source:
    """Raises `NotGaze` if the file is of no known kind, and `InputError` if it is but cannot be read."""
    lines = _first_lines(path)
    if isinstance(path, Path) and is_asc(lines):
        if options.columns:
            raise InputError(f"{path} is an EyeLink file, which has no headings. Leave --columns out.")
        agreed_unit("ms", options.time_unit, f"EyeLink's time in {path}", "--time-unit")
        agreed_unit("px", options.gaze_unit, f"EyeLink's gaze in {path}", "--gaze-unit")
        return read_asc(path, lines, spool).source()
    return read_gaze_table(path, _header(path, lines, options), options, spool).source()


def _header(path: File, lines: Sequence[str], options: ReadOptions) -> GazeHeader:
    is_mapped = bool(options.columns.keys() & GAZE_NAMES)
    header = find_header(path, lines, [plain.PLAIN] if is_mapped else TABLE_FORMATS, options)
    if header.format.is_hand_made:
        others = [cell for index, cell in enumerate(header.cells) if index not in header.columns.values()]
        refuse_near_misses(path, others, {name: [name] for name in TRIAL_KEY if name not in header.columns})
    if is_mapped:
        with suppress(InputError):  # it is no tracker's export
            own = find_header(path, lines[: header.line], TABLE_FORMATS, ReadOptions())
            if not own.format.is_hand_made and own.cells == header.cells:
                return with_vendor_marks(header, own)
    return header


def is_gaze_file(path: Path) -> bool:
    try:
        return is_asc(lines := _first_lines(path)) or bool(
            find_header(path, lines, TABLE_FORMATS, ReadOptions())
        )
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


def open_files(folder: Path, options: ReadOptions, spool: Spool) -> list[Source]:
    """Every gaze file in or below `folder`. One that names no participant is named after the file."""
    sources, refusals = [], {}
    for path in visible_files(folder):
        try:
            sources.append(open_file(path, options, spool))
        except NotGaze as refusal:
            refusals[path] = refusal
    if not sources:
        reason = f" {next(iter(refusals.values()))}" if refusals else ""
        raise InputError(
            f"{folder} holds no recording or data set: there is no manifest.json and no gaze file in or "
            f"below it.{reason}"
        )
    sources = list(_named_by_file(sources, folder))
    if refusals:
        names = ", ".join(path.relative_to(folder).as_posix() for path in refusals)
        sources[0].notes.append(
            f"These files in {folder} are not gaze in a form that gazerig knows, and were left out: {names}."
        )
    return sources


def visible_files(folder: Path, pattern: str = "*") -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob(pattern))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _named_by_file(sources: Sequence[Source], folder: Path) -> Iterator[Source]:
    paths = [source.path.relative_to(folder) for source in sources]
    stems = [Path(path.as_posix().removesuffix(".gz")).with_suffix("").as_posix() for path in paths]
    for source, path, stem in zip(sources, paths, stems, strict=True):
        name = stem if stems.count(stem) == 1 else path.as_posix()
        if not source.table("trials")["participant"].count():
            source.manifest.participant = name
        yield source.with_columns(pl.col("participant").fill_null(name))
