"""The folder of one live run: a journal for each segment, which becomes tables when the segment ends.

A journal is removed only after its tables and the manifest are on disk. Until then it is the
authority for its segment, so a crash at any step leaves a folder that opens. One that cannot be removed
is never read again, since the manifest says that its segment has ended.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.storage.damage import DamagedData, with_damage
from gazerig.storage.held_files import remove
from gazerig.storage.journal import JournalReader, JournalWriter
from gazerig.storage.journal_damage import damage_of, with_lost_trials
from gazerig.storage.legacy_checks import check_unlisted, read_part
from gazerig.storage.log import FINISHED
from gazerig.storage.manifest import MANIFEST_NAME, Damage, Manifest, Segment, latest_manifest
from gazerig.storage.output import storage_errors, write_part
from gazerig.storage.parts import Inventory, check_listed, checksums, group_of, part_names
from gazerig.storage.schema import table_from_rows
from gazerig.storage.timeline import Timeline

_LOCK_NAME = ".lock"
Journals = Mapping[int, tuple[JournalReader, Timeline]]


def segment_name(index: int) -> str:
    return f"segment-{index:03d}"


def journal_path(folder: Path, index: int) -> Path:
    return folder / "journal" / f"{segment_name(index)}.journal"


def open_journals(folder: Path, manifest: Manifest) -> dict[int, tuple[JournalReader, Timeline]]:
    """The segments that have not become tables, by index. Their damage is added to `manifest`."""
    journals, known = {}, {damage.segment for damage in manifest.damage}
    for index, segment in enumerate(manifest.segments):
        path, damage = journal_path(folder, index), None
        # 0.2.0 kept a damaged journal, and no other sign of the damage.
        if path.exists() and (segment.ended is None or manifest.parts is None):
            journal = JournalReader(path)
            entries = with_lost_trials(journal.entries) if journal.damaged else journal.entries
            timeline = Timeline(entries, manifest.participant, index, journal.last_sample_us)
            damage = damage_of(journal, timeline, index) if journal.damaged else None
            if segment.ended is None:
                journals[index] = journal, timeline
        elif segment.ended is None:
            what = f"the journal of segment {index} is missing. It was deleted, or the run died as it began."
            damage = Damage(what=what, segment=index)
        if damage and index not in known:
            manifest.damage.append(damage)
    return journals


def take_inventory(folder: Path, manifest: Manifest, unsettled: Journals) -> Inventory:
    """The parts to read beside the journals of the `unsettled` segments, and what is wrong with the folder."""
    superseded = set(map(segment_name, unsettled))
    names = [name for name in part_names(folder) if group_of(name) not in superseded]
    found = (check_unlisted if manifest.parts is None else check_listed)(folder, manifest, names)
    found.faults += (
        f"its manifest is older than its tables, and journal/{segment_name(index)}.journal holds less than they do"
        for index in outgrown(folder, unsettled)
    )
    own = {journal_path(folder, index): segment for index, segment in enumerate(manifest.segments)}
    for path in sorted(set(folder.glob("journal/[!.]*.journal")) - own.keys()):
        original = next((other for other in own if other.stem in path.name), None)
        if original is None:
            found.faults.append(f"its manifest is older than journal/{path.name}")
        elif own[original].ended is None and path.stat().st_size > (
            original.exists() and original.stat().st_size
        ):
            found.faults.append(
                f"journal/{path.name} holds more than {original.name}, whose name it should have"
            )
    return found


def outgrown(folder: Path, journals: Journals) -> list[int]:
    """The segments whose tables were made from more of the journal than is there now."""
    found = []
    for index, (_, timeline) in journals.items():
        with suppress(DamagedData):  # there is no such part, as a rule
            screens = read_part(folder, folder / "screens" / f"{segment_name(index)}.parquet")
            found += [index] * bool((screens["end_us"] > timeline.end_us).any())
    return found


class Recording:
    """Holds a recording's folder, so that no second run can write to it. A context manager."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / _LOCK_NAME)
        self._settled: list[int] = []
        self._is_reopened = False
        self.manifest: Manifest | None = None

    def __enter__(self) -> "Recording":
        with storage_errors(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise InputError(f"Another run is recording to {self.folder}. Stop it first.") from None
        if (self.folder / MANIFEST_NAME).exists():
            self.manifest, self._is_reopened = Manifest.read(self.folder), True
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            # The ground truth is written after the tables, so its parts are listed only now.
            is_behind = self._settled and latest_manifest(self.folder).name != MANIFEST_NAME
            if self.manifest and (self._list_parts(self._settled) or is_behind):
                self.manifest.write(self.folder)
        finally:
            self._lock.release()

    def begin_segment(self, manifest: Manifest, segment: Segment) -> JournalWriter:
        """Start the next journal. `manifest` describes a new recording, and is ignored on resuming."""
        self.manifest = self.manifest or manifest.model_copy(
            update={"parts": {}, "segments": [], "damage": []}
        )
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
        if self._is_reopened:
            self._check(journals)
        for index, (journal, timeline) in journals.items():
            self._write_tables(index, journal, timeline)
            self._list_parts([index])
            self.manifest.segments[index].ended = timeline.ended
            self.manifest.segments[index].end_us = timeline.end_us
            self.manifest.complete = timeline.ended == FINISHED and not journal.damaged
            self.manifest.write(self.folder)
            self._settled.append(index)
            if not journal.damaged:  # otherwise its unreadable bytes are kept for whoever can use them
                remove(journal_path(self.folder, index))
        if journals and not any((journal_folder := journal_path(self.folder, 0).parent).iterdir()):
            remove(journal_folder)
        return {index: timeline for index, (_, timeline) in journals.items()}

    def _check(self, unsettled: Journals) -> None:
        """What earlier runs left, so that no damage is built on, or gets a checksum as if it were whole."""
        assert self.manifest
        found = take_inventory(self.folder, self.manifest, unsettled)
        if found.faults:
            raise DamagedData({self.folder: found.faults})
        if self.manifest.parts is None:
            paths = (path for paths in found.parts.values() for path in paths)
            self.manifest.parts = checksums(
                self.folder, (path.relative_to(self.folder).as_posix() for path in paths)
            )
        self._is_reopened = False

    def _list_parts(self, segments: Collection[int]) -> bool:
        """Add these segments' new parts to the manifest, and say whether there were any."""
        if not segments:
            return False
        assert self.manifest
        assert self.manifest.parts is not None
        groups = set(map(segment_name, segments))
        names = {
            name for name in part_names(self.folder) if group_of(name) in groups
        } - self.manifest.parts.keys()
        self.manifest.parts |= checksums(self.folder, names)
        return bool(names)

    def _write_tables(self, index: int, journal: JournalReader, timeline: Timeline) -> None:
        assert self.manifest
        name, trials = segment_name(index), with_damage(timeline.tables["trials"], self.manifest.damage)
        for table_name, table in (timeline.tables | {"trials": trials}).items():
            write_part(self.folder, table_name, name, table)
        for number, block in enumerate(journal.sample_blocks()):
            write_part(self.folder, "samples", f"{name}-{number:04d}", timeline.sample_table(block))
        if journal.last_sample_us is None:
            write_part(self.folder, "samples", f"{name}-0000", table_from_rows("samples", []))
