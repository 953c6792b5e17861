"""Reading stored gaze, whether it was recorded, simulated or brought as a file."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File, Sheet, TableInMemory
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.storage.crosses import with_cross_places
from gazerig.storage.damage import DamagedData, manifest_notes, some_of, with_damage
from gazerig.storage.legacy_checks import checking_reader, read_part
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.origin import with_origin
from gazerig.storage.parts import Inventory, group_of, part_names
from gazerig.storage.periods import periods_by_trial, split_samples
from gazerig.storage.recording import Journals, open_journals, take_inventory
from gazerig.storage.schema import PAGE_KEY, SCHEMAS, TRIAL_KEY, table_from_rows
from gazerig.storage.skips import with_skipped_incomplete

_PLACE_COLUMNS = [*PAGE_KEY, "segment"]
_SMALL_TABLES = ("trials", "screens", "events", "validations", "responses", "periods")


class Place(NamedTuple):
    """Whose samples these are, and what was on display. `trial` is None between stimuli."""

    participant: str | None
    trial: str | None
    page: int | None
    segment: int


@dataclass
class Source:
    """One folder or file. `read_parts` gives a table piece by piece, so that large ones fit in memory."""

    path: Path
    manifest: Manifest
    read_parts: Callable[[str], Iterator[pl.DataFrame]]
    notes: list[str] = field(default_factory=list)
    renamed: dict[str | None, str] = field(default_factory=dict)
    truth_names: Sequence[str] = ()
    argument: str | None = None
    """The name under which it was given as a DataFrame. `path` is then only what messages call it."""
    needs_periods: bool = False
    """Its trials hold more than their stimulus, and opening it has yet to find their interest periods."""
    tables_folder: Path | None = None
    """Where its other tables lie, if that is not `path`, as in a BIDS export."""

    @staticmethod
    def of(
        file: File, manifest: Manifest, read_parts: Callable[[str], Iterator[pl.DataFrame]], notes: list[str]
    ) -> "Source":
        file = file.workbook if isinstance(file, Sheet) else file
        argument = file.name if isinstance(file, TableInMemory) else None
        return Source(Path(str(file)), manifest, read_parts, notes, argument=argument)

    @property
    def name(self) -> str:
        return self.argument or self.path.name

    @property
    def picture_root(self) -> Path:
        """The folder that holds the folder of its pages' pictures."""
        return self.tables_folder or self.path

    def parts(self, table: str) -> Iterator[pl.DataFrame]:
        """With what older versions did not store filled in."""

        @cache
        def stored(name: str) -> pl.DataFrame:
            return _joined(name, list(self.read_parts(name)))

        for part in self.read_parts(table):
            if table == "trials":
                part = with_origin(part, self.manifest)
                if self.manifest.segments:
                    part = with_skipped_incomplete(part, stored("screens"), stored("events"))
            elif table == "screens":
                part = with_cross_places(part, partial(stored, "words"), self.manifest)
            yield part.with_columns(pl.col("participant").replace(self.renamed)) if self.renamed else part

    def with_columns(self, change: pl.Expr, only: str | None = None) -> "Source":
        """This source with `change` made to each table as it is read, or `only` to the one named."""

        def read_parts(table: str) -> Iterator[pl.DataFrame]:
            parts = self.read_parts(table)
            return (part.with_columns(change) for part in parts) if only in (None, table) else parts

        return replace(self, read_parts=read_parts)

    def table(self, name: str) -> pl.DataFrame:
        return _joined(name, list(self.parts(name)))

    def shards(self) -> list["Source"]:
        if not isinstance(self.read_parts, _StoredTables):
            return [self]
        return [replace(self, read_parts=shard) for shard in self.read_parts.shards()]

    def trials_in(self, table: str) -> set[tuple[str | None, ...]]:
        """Each participant and trial that has rows. That is known even of gaze that cannot yet be put in pixels."""
        return {
            key for part in Source.parts(self, table) for key in part.select(TRIAL_KEY).unique().iter_rows()
        }

    @property
    def table_names(self) -> list[str]:
        """The standard ones, then those of any ground truth."""
        return [*SCHEMAS, *self.truth_names]

    @property
    def has_words(self) -> bool:
        return any(len(part) for part in self.parts("words"))

    def stretches(self) -> Iterator[tuple[Place, Samples]]:
        """Runs of samples with one `Place`, in order. A long run may come in several pieces.

        Samples outside their trial's interest period come with no trial.
        """
        periods = periods_by_trial(self.table("periods"))
        starts_run = pl.any_horizontal(
            pl.int_range(pl.len()) == 0,
            *(pl.col(name).ne_missing(pl.col(name).shift()) for name in _PLACE_COLUMNS),
        )
        for part in self.parts("samples"):
            starts = part.select(starts_run.arg_true()).to_series().to_list()
            samples = samples_of(part)
            places = part.select(_PLACE_COLUMNS)[starts].iter_rows()
            for place, start, end in zip(places, starts, [*starts[1:], len(part)], strict=False):
                if (shown := periods.get(place[:2])) is None:
                    yield Place(*place), samples[start:end]
                    continue
                participant, trial, _, segment = place
                for page, piece in split_samples(samples[start:end], shown):
                    yield Place(participant, None if page is None else trial, page, segment), piece


def without_participants(source: Source, participants: set[str | None]) -> Source | None:
    if not participants:
        return source
    if participants >= set(source.table("trials")["participant"]):
        return None
    is_left_out = pl.col("participant").is_in(list(participants), nulls_equal=True)

    def read_parts(table: str) -> Iterator[pl.DataFrame]:
        return (rest for part in source.read_parts(table) if len(rest := part.filter(~is_left_out)))

    return replace(source, read_parts=read_parts)


def samples_of(table: pl.DataFrame) -> Samples:
    return Samples.from_columns({column.name: column.to_numpy() for column in table.drop(_PLACE_COLUMNS)})


class DataSet:
    """One or more recordings, simulations or files, read as one. `open_data`, `join` and `simulate` give one.

    Parameters
    ----------
    sources : sequence
        The folders and files, as gazerig has opened them.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)

    def __repr__(self) -> str:
        trials = self.table("trials")
        others = f" and {len(self.sources) - 1:,} more" * (len(self.sources) > 1)
        return (
            f"<DataSet {self.sources[0].path if self.sources else 'of nothing'}{others}: "
            f"{'simulated' if self.simulated else 'real'}{'' if self.complete else ', incomplete'}; "
            f"participants: {trials['participant'].n_unique():,}; trials: {len(trials):,}\n"
            f" .table(name) gives: {', '.join(self.table_names)}>"
        )

    @property
    def table_names(self) -> list[str]:
        """The tables that have rows."""
        names = dict.fromkeys(name for source in self.sources for name in source.table_names)
        return [
            name
            for name in names
            if any(len(part) for source in self.sources for part in source.read_parts(name))
        ]

    def table(self, name: str) -> pl.DataFrame:
        """The whole table `name`, such as "samples", "trials", "words" or "truth/fixations"."""
        parts = [part for source in self.sources for part in source.parts(name)]
        if not parts and name not in SCHEMAS:
            raise InputError(f"This data has no table {name!r}. It has {', '.join(self.table_names)}.")
        return _joined(name, parts)

    @property
    def complete(self) -> bool:
        return all(source.manifest.complete for source in self.sources)

    @property
    def simulated(self) -> bool:
        """True if any of it is, so that no mixture passes for real."""
        return any(source.manifest.simulated for source in self.sources)

    @property
    def notes(self) -> list[str]:
        """What a user of the data should know, such as that a recording was cut short."""
        return list(dict.fromkeys(note for source in self.sources for note in source.notes))

    def twins(self) -> dict[str, str]:
        """The IDs that may be one person, each with the first of them. Folds must hold them out together.

        They had one ID in different folders, and one seed if they are simulated.
        """
        people: dict[tuple[int | None, str], set[str]] = defaultdict(set)
        for source in self.sources:
            originals = {new: old for old, new in source.renamed.items() if old is not None}
            for name in source.table("trials")["participant"].drop_nulls().unique():
                if source.manifest.simulated:  # an export or import keeps the folder in the ID
                    people[source.manifest.seed, name.rpartition("/")[2]].add(name)
                else:
                    people[None, originals.get(name, name)].add(name)
        if len(people) == 1 and not self.simulated:  # an ID that everyone has says nothing
            return {}
        return {name: min(names) for names in people.values() if len(names) > 1 for name in names}

    def in_shards(self) -> "DataSet":
        """The same rows in the same order, as more sources where that costs no reading."""
        return DataSet([shard for source in self.sources for shard in source.shards()])

    def with_geometry(self, given: Geometry | None) -> "DataSet":
        def updated(manifest: Manifest) -> Manifest:
            return manifest.model_copy(update={"screen": manifest.screen.updated(given)})

        return DataSet([replace(source, manifest=updated(source.manifest)) for source in self.sources])


def _joined(name: str, parts: list[pl.DataFrame]) -> pl.DataFrame:
    if parts:
        return pl.concat(parts, how="diagonal_relaxed")
    empty = table_from_rows(name, [])
    return empty.with_columns(simulated=False) if name == "trials" else empty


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


def keep_participants_apart(sources: Sequence[Source], root: Path | None = None) -> None:
    """Where two sources use one ID, lead it with the source's path, or their trials would be merged.

    The path starts below `root`, by default the deepest folder that holds them all.
    """
    if len(sources) < 2:
        return
    used = [
        set(source.table("trials")["participant"]) | ({source.manifest.participant} - {None})
        for source in sources
    ]
    folders = zip(
        *(source.path.absolute().parent.parts for source in sources if not source.argument), strict=False
    )
    shared = takewhile(lambda names: len(set(names)) == 1, folders)
    depth = len(root.absolute().parts if root else list(shared))
    counts = Counter(participant for participants in used for participant in participants)
    for source, participants in zip(sources, used, strict=True):
        path = source.path.absolute()
        prefix = source.argument or "/".join(path.parts[depth:]) or path.name
        source.renamed = {
            name: prefix if name is None else f"{prefix}/{name}" for name in participants if counts[name] > 1
        }
        if source.renamed:
            source.notes.append(
                f"{source.path} shares participant IDs with other data, so they start with {prefix}/."
            )


def answers_outside_trials(stored: Source) -> dict[str, str | None]:
    responses = stored.table("responses")
    return dict(responses.filter(responses["trial"].is_null()).select("question", "answer").iter_rows())
