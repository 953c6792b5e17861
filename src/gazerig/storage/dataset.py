"""A data set and its sources, whether they were recorded, simulated or brought as files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File, Sheet, TableInMemory
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.storage.crosses import with_cross_places
from gazerig.storage.manifest import Manifest
from gazerig.storage.origin import with_origin
from gazerig.storage.periods import periods_by_trial, split_samples
from gazerig.storage.schema import PAGE_KEY, SCHEMAS, TRIAL_KEY, table_from_rows
from gazerig.storage.skips import with_skipped_incomplete

_MOST_CLASHES_NAMED = 3
_PLACE_COLUMNS = [*PAGE_KEY, "segment"]


class Place(NamedTuple):
    """Whose samples these are, and what was on display. `trial` is None between stimuli."""

    participant: str | None
    trial: str | None
    page: int | None
    segment: int


@runtime_checkable
class _HasShards(Protocol):
    """A `read_parts` that can be split into several, each of whole participants."""

    def shards(self) -> Sequence[Callable[[str], Iterator[pl.DataFrame]]]: ...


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
        stored = cache(self.as_stored)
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

    def as_stored(self, name: str) -> pl.DataFrame:
        """The table as `read_parts` has it: with nothing filled in, and nobody renamed."""
        return _joined(name, list(self.read_parts(name)))

    def shards(self) -> list["Source"]:
        if not isinstance(self.read_parts, _HasShards):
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
    clashes = []
    for source, participants in zip(sources, used, strict=True):
        path = source.path.absolute()
        prefix = source.argument or "/".join(path.parts[depth:]) or path.name
        source.renamed = {
            name: prefix if name is None else f"{prefix}/{name}" for name in participants if counts[name] > 1
        }
        if source.renamed:
            clashes.append((source, prefix))
    for source, prefix in clashes[:_MOST_CLASHES_NAMED]:
        source.notes.append(
            f"{source.path} shares participant IDs with other data, so they start with {prefix}/."
        )
    if rest := clashes[_MOST_CLASHES_NAMED:]:
        rest[0][0].notes.append(
            f"Participant IDs start with their path in {len(rest):,} more, for the same reason."
        )


def answers_outside_trials(stored: Source) -> dict[str, str | None]:
    responses = stored.table("responses")
    return dict(responses.filter(responses["trial"].is_null()).select("question", "answer").iter_rows())
