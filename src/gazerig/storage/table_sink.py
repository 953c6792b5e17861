"""Logs that go straight to tables, for simulations, which can always be run again."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from gazerig.core.samples import Samples
from gazerig.storage.journal import Entry
from gazerig.storage.manifest import Checksum
from gazerig.storage.output import replacing, write_part
from gazerig.storage.parts import checksums, fault_of
from gazerig.storage.timeline import Timeline

Tables = Mapping[str, pl.DataFrame]
_SAMPLES_PER_PART = 1_000_000
_LISTS = ".shards"
_PARTS = TypeAdapter(dict[str, Checksum])


class Shard:
    """Several participants' rows, which share their Parquet parts. Samples are written as they come."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self._tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._sample_parts = 0
        self._written: list[str] = []

    def add(self, table_name: str, rows: pl.DataFrame) -> None:
        self._tables[table_name].append(rows)
        if table_name == "samples" and sum(map(len, self._tables["samples"])) >= _SAMPLES_PER_PART:
            self._write_samples()

    def close(self) -> None:
        """The list of its parts comes last, so that a shard which has one is whole."""
        if "samples" in self._tables:
            self._write_samples()
        for name in sorted(self._tables, key=lambda name: name == "trials"):
            self._write(name, self._name, pl.concat(self._tables[name], rechunk=True))
        with replacing(self._folder / _LISTS / f"{self._name}.json") as file:
            file.write(_PARTS.dump_json(checksums(self._folder, self._written)))

    @staticmethod
    def parts(folder: Path, name: str) -> dict[str, Checksum]:
        """The checksums of a shard's parts. Empty if the shard was never closed."""
        try:
            return _PARTS.validate_json((folder / _LISTS / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return {}

    @staticmethod
    def is_whole(folder: Path, name: str) -> bool:
        parts = Shard.parts(folder, name)
        return bool(parts) and not any(fault_of(folder / part, written) for part, written in parts.items())

    @staticmethod
    def remove_lists(folder: Path) -> None:
        """Delete the shards' own lists of parts, once the manifest holds them."""
        shutil.rmtree(folder / _LISTS, ignore_errors=True)

    def _write(self, table_name: str, part_name: str, table: pl.DataFrame) -> None:
        write_part(self._folder, table_name, part_name, table)
        self._written.append(f"{table_name}/{part_name}.parquet")

    def _write_samples(self) -> None:
        self._write(
            "samples",
            f"{self._name}-{self._sample_parts:04d}",
            pl.concat(self._tables.pop("samples")),
        )
        self._sample_parts += 1


class TableSink:
    """One participant's `Sink`. Samples must come after the screen that they were taken on."""

    def __init__(self, shard: Shard, participant: str) -> None:
        self._shard, self._participant = shard, participant
        self._entries: list[Entry] = []
        self._blocks: list[Samples] = []
        self._held = 0

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def add_samples(self, block: Samples) -> None:
        self._blocks.append(block)
        self._held += len(block)
        if self._held >= _SAMPLES_PER_PART:
            self._pass_samples_on()

    def close(self, amend: Callable[[Tables], Tables] = dict) -> Timeline:
        timeline = self._pass_samples_on()
        for name, table in amend(timeline.tables).items():
            self._shard.add(name, table)
        return timeline

    def _pass_samples_on(self) -> Timeline:
        timeline = Timeline(self._entries, self._participant, 0, None)
        if self._held:
            self._shard.add("samples", timeline.sample_table(Samples.concatenate(self._blocks)))
        self._blocks, self._held = [], 0
        return timeline
