"""The tables that gazerig's own exports hold as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage.dataset import Source
from gazerig.storage.importers.files import open_file
from gazerig.storage.importers.options import Options
from gazerig.storage.importers.spool import Spool
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.storage.schema import SCHEMAS, TRIAL_KEY

SAMPLES_NAME = "samples.csv"
_ESCAPED_FORMULA = r"^'([\t\r ]*[=+\-@])"


def is_csv_export(folder: Path) -> bool:
    return (
        (folder / MANIFEST_NAME).exists()
        and (folder / "trials.csv").exists()
        and not (folder / "trials").exists()
    )


def open_csv_export(folder: Path, spool: Spool) -> Source:
    manifest = Manifest.read(folder)
    gaze = open_file(folder / SAMPLES_NAME, Options(), spool) if (folder / SAMPLES_NAME).exists() else None

    def read_parts(table: str) -> Iterator[pl.DataFrame]:
        if table != "samples":
            yield from _csv_parts(folder, table)
        elif gaze:
            for part in gaze.read_parts(table):
                yield part.with_columns(pl.col(TRIAL_KEY).str.replace(_ESCAPED_FORMULA, "$1"))

    manifest.complete &= gaze is None or gaze.manifest.complete
    return Source(folder, manifest, read_parts, gaze.notes if gaze else [])


def with_csv_tables(sources: Sequence[Source], folder: Path) -> list[Source]:
    """Each source with its participant's rows of the tables in `folder`."""

    @cache
    def by_participant(table: str) -> dict[tuple[Any, ...], pl.DataFrame]:
        return next(_csv_parts(folder, table)).partition_by("participant", as_dict=True)

    def read_parts(source: Source, table: str) -> Iterator[pl.DataFrame]:
        if not (folder / f"{table}.csv").exists():
            yield from source.read_parts(table)
        elif (rows := by_participant(table).get((source.manifest.participant,))) is not None:
            yield rows

    return [replace(source, read_parts=partial(read_parts, source)) for source in sources]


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
        if table == "trials" and set(rows.get_column("simulated", default=[None])) <= {"true", "false"}:
            rows = rows.with_columns(pl.col("simulated") == "true")
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} is not as gazerig exported it ({str(error).splitlines()[0][:120]}). Export it again."
        ) from error
    yield rows.with_columns(pl.col(pl.String).str.replace(_ESCAPED_FORMULA, "$1"))
