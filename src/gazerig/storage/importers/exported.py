"""The tables that gazerig's own exports hold as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage import rescaled
from gazerig.storage.damage import manifest_notes, some_of, with_damage
from gazerig.storage.dataset import Source, without_participants
from gazerig.storage.importers.files import open_file
from gazerig.storage.importers.options import ReadOptions
from gazerig.storage.manifest import MANIFEST_NAME, Damage, Manifest
from gazerig.storage.origin import with_origin
from gazerig.storage.parts import fault_of
from gazerig.storage.schema import SCHEMAS, TRIAL_KEY
from gazerig.storage.spool import Spool

SAMPLES_NAME = "samples.csv"
SOURCES_NAME = "sources.json"
"""The manifest of the tables in a BIDS export."""
_REMEDY = "Export it again, or restore it from a backup."
_ESCAPED_FORMULA = r"^'([\t\r ]*[=+\-@])"


def is_csv_export(folder: Path) -> bool:
    return (
        (folder / MANIFEST_NAME).exists()
        and any((folder / f"{name}.csv").exists() for name in ("trials", "samples", "fixations"))
        and not any((folder / name).is_dir() for name in ("trials", "words", "journal"))
    )


def open_csv_export(folder: Path, spool: Spool) -> list[Source]:
    manifest = Manifest.read(folder)
    notes = _check_files(folder, manifest) + manifest_notes(folder, manifest)
    gaze = (
        open_file(folder / SAMPLES_NAME, ReadOptions(), spool) if (folder / SAMPLES_NAME).exists() else None
    )

    def read_parts(table: str) -> Iterator[pl.DataFrame]:
        if table != "samples":
            yield from _csv_parts(folder, table)
        elif gaze:
            for part in gaze.read_parts(table):
                yield part.with_columns(pl.col(TRIAL_KEY).str.replace(_ESCAPED_FORMULA, "$1"))

    manifest.complete &= gaze is None or gaze.manifest.complete
    source = Source(
        folder, manifest, read_parts, notes + (gaze.notes if gaze else []), truth_names=_truth(folder)
    )
    if not (folder / "trials.csv").exists():
        raise InputError(f"{folder} is damaged: trials.csv is missing. {_REMEDY}")
    if manifest.parts is None:
        if not (gaze or (folder / "fixations.csv").exists()) and len(source.table("trials")):
            raise InputError(f"{folder} is damaged: {SAMPLES_NAME} or fixations.csv is missing. {_REMEDY}")
        _refuse_rescaled(folder, source)
    return _apart_by_fixations(source) if gaze and "sources" in manifest.settings else [source]


def _apart_by_fixations(joint: Source) -> list[Source]:
    """A source's given fixations stand for all of it, so those who came without any must be another."""
    everyone, given = (set(joint.table(name)["participant"]) for name in ("trials", "fixations"))
    if not given or given >= everyone:
        return [joint]
    parts = (without_participants(joint, left_out) for left_out in (given, everyone - given))
    return [
        replace(part, manifest=part.manifest.model_copy(deep=True), notes=part.notes * (number == 0))
        for number, part in enumerate(filter(None, parts))
    ]


def with_csv_tables(sources: Sequence[Source], folder: Path) -> list[Source]:
    """Each participant of a BIDS export with their rows of the tables in `folder`, even one who has only fixations."""
    joint = Manifest.read(folder, SOURCES_NAME) if (folder / SOURCES_NAME).exists() else None
    notes = _check_files(folder, joint) if joint else []
    originals = {
        participant: original
        for values in (joint.settings["sources"] if joint else ())
        for original in [Manifest.model_validate(values)]
        for participant in values["participants"]
    }

    @cache
    def by_participant(table: str) -> dict[tuple[Any, ...], pl.DataFrame]:
        return next(
            (rows.partition_by("participant", as_dict=True) for rows in _csv_parts(folder, table)), {}
        )

    def read_parts(source: Source, table: str) -> Iterator[pl.DataFrame]:
        if not (folder / f"{table}.csv").exists():
            yield from source.read_parts(table)
        elif (rows := by_participant(table).get((source.manifest.participant,))) is not None:
            yield with_damage(rows, source.manifest.damage) if table == "trials" else rows

    def trials_in(table: str, participant: str | None) -> set[str]:
        rows = by_participant(table).get((participant,))
        return set() if rows is None else set(rows["trial"])

    with_samples, sources = {source.manifest.participant for source in sources}, list(sources)
    for (participant,), trials in by_participant("trials").items():
        if participant not in with_samples and trials_in("fixations", participant):
            original = originals.get(participant) or Manifest(simulated=True, complete=True)
            own = {"participant": participant, "simulated": with_origin(trials, original)["simulated"].any()}
            manifest = original.model_copy(update=own | {"settings": {}, "segments": []})
            sources.append(Source(folder / f"fixations-{len(sources)}", manifest, lambda table: iter(())))
        elif participant not in with_samples:
            notes.append(f"{folder} has trials of {participant}, who has no gaze here and was left out.")
    for source in sources:
        manifest, participant = source.manifest, source.manifest.participant
        if participant in originals:
            manifest.seed, manifest.damage = originals[participant].seed, list(originals[participant].damage)
        elif not joint:
            _refuse_rescaled(folder.parent.parent, source)
        with_gaze = set(source.table("trials")["trial"]).union(
            *(trials_in(table, participant) for table in ("fixations", "tracker_fixations", "periods"))
        )
        if lost := sorted(trials_in("trials", participant) - with_gaze):
            what = f"the trials {some_of(lost)} of {participant} have no gaze, and are marked as incomplete."
            manifest.damage.append(Damage(what=what, trials=lost))
        manifest.complete &= not manifest.damage
        notes += manifest_notes(folder.parent.parent, manifest)
    sources[0].notes += dict.fromkeys(notes)
    truth = _truth(folder)
    return [
        replace(source, read_parts=partial(read_parts, source), truth_names=truth, tables_folder=folder)
        for source in sources
    ]


def _truth(folder: Path) -> list[str]:
    return sorted(f"truth/{path.stem}" for path in folder.glob("truth/*.csv") if path.stem.isidentifier())


def _check_files(folder: Path, manifest: Manifest) -> list[str]:
    """A file that has grown was edited, which gets a note. Any other change may be damage."""
    faults, notes = [], []
    for name, written in (manifest.parts or {}).items():
        if fault := fault_of(folder / name, written):
            if (folder / name).is_file() and (folder / name).stat().st_size > written.size:
                notes.append(f"{folder / name} was edited after the export, and is taken at its word.")
            else:
                faults.append(f"{name} {fault}")
    if faults:
        raise InputError(
            f"{folder} is damaged: {some_of(faults, '; ')}. {_REMEDY} If you changed a file on purpose, "
            'delete its entry under "parts" in the JSON file beside it.'
        )
    return notes


def _refuse_rescaled(folder: Path, source: Source) -> None:
    if any(
        any(rescaled.extra_scalings(part, source.manifest.screen)) for part in source.read_parts("samples")
    ):
        raise InputError(f"{folder} is damaged: {rescaled.FAULT}, or export its first import again.")


def _csv_parts(folder: Path, table: str) -> Iterator[pl.DataFrame]:
    if not (path := folder / f"{table}.csv").exists():
        return
    known = SCHEMAS.get(table, dict.fromkeys(TRIAL_KEY, pl.String))
    try:
        columns = pl.read_csv(path, n_rows=0, infer_schema=False, glob=False).columns
        types = {name: known[name] for name in columns if name in known}
        # An experiment's own variables are text.
        rows = pl.read_csv(
            path, schema_overrides=types, infer_schema_length=0 if table == "trials" else None, glob=False
        )
        if "simulated" in columns:
            stated = rows["simulated"].cast(pl.String).str.to_lowercase()
            if set(stated.unique()) <= {"true", "false"}:  # the trials say it for every table
                rows = rows.with_columns(stated == "true") if table == "trials" else rows.drop("simulated")
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} is not as gazerig exported it ({str(error).splitlines()[0][:120]}). Export it again."
        ) from error
    yield rows.with_columns(pl.col(pl.String).str.replace(_ESCAPED_FORMULA, "$1"))
