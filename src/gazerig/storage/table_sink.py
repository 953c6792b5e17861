"""Logs that go straight to tables, for simulations, which can always be run again."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from gazerig.core.samples import Samples
from gazerig.storage.journal import Entry
from gazerig.storage.log import Timeline
from gazerig.storage.output import write_part

_SAMPLES_PER_PART = 1_000_000


class Shard:
    """Several participants' rows, which share their Parquet parts. Samples are written as they come."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self._tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._sample_parts = 0

    def add(self, table_name: str, rows: pl.DataFrame) -> None:
        self._tables[table_name].append(rows)
        if table_name == "samples" and sum(map(len, self._tables["samples"])) >= _SAMPLES_PER_PART:
            self._write_samples()

    def close(self) -> None:
        """`trials` comes last, so that a shard which has it is whole."""
        if "samples" in self._tables:
            self._write_samples()
        for name in sorted(self._tables, key=lambda name: name == "trials"):
            write_part(self._folder, name, self._name, pl.concat(self._tables[name], rechunk=True))

    @staticmethod
    def is_whole(folder: Path, name: str) -> bool:
        return (folder / "trials" / f"{name}.parquet").exists()

    def _write_samples(self) -> None:
        write_part(
            self._folder,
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

    def close(self) -> Timeline:
        timeline = self._pass_samples_on()
        for name, table in timeline.tables.items():
            self._shard.add(name, table)
        return timeline

    def _pass_samples_on(self) -> Timeline:
        timeline = Timeline(self._entries, self._participant, 0, None)
        if self._held:
            self._shard.add("samples", timeline.sample_table(Samples.concatenate(self._blocks)))
        self._blocks, self._held = [], 0
        return timeline
