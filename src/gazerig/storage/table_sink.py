"""A log that goes straight to tables, for simulations, which can always be run again."""

from pathlib import Path

from gazerig.core.samples import Samples
from gazerig.storage.journal import Entry
from gazerig.storage.log import Timeline
from gazerig.storage.output import write_part

_SAMPLES_PER_PART = 1_000_000


class TableSink:
    """Writes one participant's parts. Samples must come after the screen that they were taken on."""

    def __init__(self, folder: Path, part_name: str, participant: str) -> None:
        self._folder, self._part_name, self._participant = folder, part_name, participant
        self._entries: list[Entry] = []
        self._blocks: list[Samples] = []
        self._held = self._parts_written = 0

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def add_samples(self, block: Samples) -> None:
        if self._held >= _SAMPLES_PER_PART:
            self._write_samples()
        self._blocks.append(block)
        self._held += len(block)

    def close(self) -> Timeline:
        timeline = self._write_samples()
        for name, table in timeline.tables.items():
            write_part(self._folder, name, self._part_name, table)
        return timeline

    def _write_samples(self) -> Timeline:
        timeline = Timeline(self._entries, self._participant, 0, None)
        table = timeline.sample_table(Samples.concatenate(self._blocks))
        write_part(self._folder, "samples", f"{self._part_name}-{self._parts_written:04d}", table)
        self._blocks, self._held = [], 0
        self._parts_written += 1
        return timeline
