"""The folder of one live run: a journal for each segment, which becomes tables when the segment ends.

A journal is removed only after its tables and the manifest are on disk. While it exists it is the
authority for its segment, so a crash at any step leaves a folder that opens.
"""

from pathlib import Path

from filelock import FileLock, Timeout

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.storage.journal import JournalReader, JournalWriter
from gazerig.storage.log import FINISHED, Timeline
from gazerig.storage.manifest import MANIFEST_NAME, Manifest, Segment
from gazerig.storage.output import storage_errors, write_part
from gazerig.storage.schema import table_from_rows

_LOCK_NAME = ".lock"


def segment_name(index: int) -> str:
    return f"segment-{index:03d}"


def journal_path(folder: Path, index: int) -> Path:
    return folder / "journal" / f"{segment_name(index)}.journal"


def open_journals(folder: Path, manifest: Manifest) -> dict[int, tuple[JournalReader, Timeline]]:
    """The segments that have not become tables, by index."""
    journals = {}
    for index, segment in enumerate(manifest.segments):
        if segment.ended is None and (path := journal_path(folder, index)).exists():
            journal = JournalReader(path)
            journals[index] = (
                journal,
                Timeline(journal.entries, manifest.participant, index, journal.last_sample_us),
            )
    return journals


class Recording:
    """Holds a recording's folder, so that no second run can write to it. A context manager."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / _LOCK_NAME)
        self._journal: JournalWriter | None = None
        self.manifest: Manifest | None = None

    def __enter__(self) -> "Recording":
        with storage_errors(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise InputError(f"Another run is recording to {self.folder}. Stop it first.") from None
        if (self.folder / MANIFEST_NAME).exists():
            self.manifest = Manifest.read(self.folder)
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def begin_segment(self, manifest: Manifest, segment: Segment) -> JournalWriter:
        """Start the next journal. `manifest` describes a new recording, and is ignored on resuming."""
        self.manifest = self.manifest or manifest
        self.manifest.segments.append(segment)
        self.manifest.write(self.folder)
        return JournalWriter(journal_path(self.folder, len(self.manifest.segments) - 1))

    def store_geometry(self, geometry: Geometry) -> None:
        assert self.manifest
        self.manifest.screen = geometry
        self.manifest.write(self.folder)

    def settle(self) -> dict[int, Timeline]:
        """Turn every journal, closed or left by a crash, into tables."""
        if self.manifest is None:
            return {}
        journals = open_journals(self.folder, self.manifest)
        for index, (journal, timeline) in journals.items():
            self._write_tables(index, journal, timeline)
            self.manifest.segments[index].ended = timeline.ended
            self.manifest.segments[index].end_us = timeline.end_us
            self.manifest.complete = timeline.ended == FINISHED and not journal.damaged
            self.manifest.write(self.folder)
            if not journal.damaged:  # otherwise its unreadable bytes are kept for whoever can use them
                journal_path(self.folder, index).unlink()
        if journals and not any((journal_folder := journal_path(self.folder, 0).parent).iterdir()):
            journal_folder.rmdir()
        return {index: timeline for index, (_, timeline) in journals.items()}

    def _write_tables(self, index: int, journal: JournalReader, timeline: Timeline) -> None:
        name = segment_name(index)
        for table_name, table in timeline.tables.items():
            write_part(self.folder, table_name, name, table)
        for number, block in enumerate(journal.sample_blocks()):
            write_part(self.folder, "samples", f"{name}-{number:04d}", timeline.sample_table(block))
        if journal.last_sample_us is None:
            write_part(self.folder, "samples", f"{name}-0000", table_from_rows("samples", []))
