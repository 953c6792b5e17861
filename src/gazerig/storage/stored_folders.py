"""Finds the folders that gazerig wrote, and opens them as sources."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, partial
from pathlib import Path

import polars as pl

from gazerig.storage.damage import DamagedData, manifest_notes, some_of, with_damage
from gazerig.storage.dataset import Source
from gazerig.storage.legacy_checks import checking_reader, read_part
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.parts import Inventory, group_of, part_names
from gazerig.storage.recording import Journals, open_journals, take_inventory
from gazerig.storage.schema import SCHEMAS

_SMALL_TABLES = ("trials", "screens", "events", "validations", "responses", "periods")


def open_folder(folder: Path) -> Source:
    """A segment that never became tables is read from its journal, which is left as it is.

    Raises
    ------
    DamagedData
        If the tables are not as they were written.
    """
    if not (folder / MANIFEST_NAME).exists():
        copies = sorted(path.name for path in folder.glob("*manifest*.json"))
        hint = f", though {copies[0]} may be it under another name" if copies else ""
        raise DamagedData({folder: [f"{MANIFEST_NAME} is missing{hint}"]})
    manifest = Manifest.read(folder)
    journals = open_journals(folder, manifest)
    found = take_inventory(folder, manifest, journals)
    if found.faults:
        raise DamagedData({folder: found.faults})
    read = (
        partial(read_part, folder) if manifest.parts is not None else checking_reader(folder, manifest, found)
    )
    return stored_source(folder, manifest, journals, found, read)


class _StoredTables:
    """The `read_parts` of a folder."""

    def __init__(
        self,
        manifest: Manifest,
        journals: Journals,
        paths: Mapping[str, Sequence[Path]],
        read: Callable[[Path], pl.DataFrame],
    ) -> None:
        self._manifest, self._journals, self._paths = manifest, journals, paths
        self._read, self._read_once = read, cache(read)

    def __call__(self, table: str) -> Iterator[pl.DataFrame]:
        for part in self._as_stored(table):
            yield with_damage(part, self._manifest.damage) if table == "trials" else part

    def _as_stored(self, table: str) -> Iterator[pl.DataFrame]:
        yield from map(self._read_once if table in _SMALL_TABLES else self._read, self._paths.get(table, ()))
        for journal, timeline in self._journals.values():
            if table == "samples":
                yield from map(timeline.sample_table, journal.sample_blocks())
            elif table in timeline.tables:
                yield timeline.tables[table]

    def shards(self) -> list["_StoredTables"]:
        """Of a simulated data set, each of which holds all of some readers. Any other folder is one."""
        groups: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for table, paths in self._paths.items():
            for path in paths:
                groups[group_of(path.name) or ""][table].append(path)
        if len(groups) < 2 or not all(group.startswith("readers") for group in groups):
            return [self]
        shards = [copy(self) for _ in groups]
        for shard, group in zip(shards, sorted(groups), strict=True):
            shard._paths = groups[group]
        return shards


def stored_source(
    folder: Path,
    manifest: Manifest,
    journals: Journals,
    found: Inventory,
    read: Callable[[Path], pl.DataFrame],
) -> Source:
    notes = [] if manifest.complete or manifest.damage else [f"{folder} is incomplete: it was cut short."]
    if journals:
        notes.append(
            "Part of it is still a journal, which only gazerig reads. Resuming or `gazerig import` makes tables."
        )
    if found.left_out:
        notes.append(
            f"{folder} holds files that are no part of its tables, and were not read: {some_of(found.left_out)}. "
            "Move them out before another program reads the tables."
        )
    manifest.complete &= not manifest.damage
    truth = sorted(table for table, paths in found.parts.items() if paths and table not in SCHEMAS)
    notes += found.notes + manifest_notes(folder, manifest)
    return Source(
        folder, manifest, _StoredTables(manifest, journals, found.parts, read), notes, truth_names=truth
    )


def find_folders(root: Path) -> list[Path]:
    """The stored folders at and below `root`, even one that lies in another or has lost its manifest."""
    return list(_folders_below(root, is_inside=False))


def _folders_below(folder: Path, *, is_inside: bool) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        children = sorted(Path(entry) for entry in entries if entry.is_dir() and entry.name[0] != ".")
    if is_stored := _is_stored(folder, is_inside=is_inside):
        yield folder
    for child in children:
        if not child.is_symlink():
            yield from _folders_below(child, is_inside=is_inside or is_stored)
        elif _is_stored(child, is_inside=is_inside or is_stored):
            yield child


def _is_stored(folder: Path, *, is_inside: bool) -> bool:
    """Inside a stored folder, a manifest alone may be any program's."""
    if (folder / MANIFEST_NAME).exists() and (not is_inside or (folder / "trials.csv").exists()):
        return True
    if is_inside and (folder.name in SCHEMAS or "truth" in folder.name):  # truth/ has a table of fixations
        return (folder / MANIFEST_NAME).exists()
    if all(
        (folder / name).is_dir() and not any(folder.glob(f"{name}/[!.]*")) for name in ("samples", "trials")
    ):
        return True  # a copy or a sync made its folders, and none of its files
    return any(folder.glob("journal/segment-*.journal")) or any(map(group_of, part_names(folder)))
