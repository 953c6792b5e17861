"""One CSV file for each table."""

from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from gazerig.core.screen import Geometry
from gazerig.storage.dataset import DataSet
from gazerig.storage.manifest import Manifest
from gazerig.storage.output import replacing, safe_heading, spreadsheet_safe

Advance = Callable[[int], None]
"""Called with the number of samples just written."""


def write_csv_export(data: DataSet, folder: Path, advance: Advance) -> None:
    write_tables(data, folder, table_names(data), advance)
    _joint_manifest(data).write(folder)


def table_names(data: DataSet) -> list[str]:
    return list(dict.fromkeys(name for source in data.sources for name in source.table_names))


def write_tables(data: DataSet, folder: Path, names: Iterable[str], advance: Advance) -> None:
    """Tables without rows are left out, except `trials`."""
    for name in names:
        # Devices and experiments add columns, so parts may differ in theirs.
        shapes = [part.clear() for source in data.sources for part in source.parts(name) if len(part)]
        if not shapes and name != "trials":
            continue
        empty = pl.concat(shapes or [data.table(name)], how="diagonal_relaxed")
        with replacing(folder / f"{name}.csv") as file:
            file.write(empty.rename(safe_heading).write_csv().encode())
            for source in data.sources:
                for part in source.parts(name):
                    whole = pl.concat([empty, part], how="diagonal_relaxed").select(empty.columns)
                    spreadsheet_safe(whole).write_csv(file, include_header=False)
                    advance(len(part) if name == "samples" else 0)


def _joint_manifest(data: DataSet) -> Manifest:
    """What all sources share, with each one's own manifest under `settings`."""
    first, *others = manifests = [source.manifest for source in data.sources]
    if not others:
        return first
    return Manifest(
        simulated=data.simulated,
        complete=data.complete,
        screen=first.screen if all(other.screen == first.screen for other in others) else Geometry(),
        tracker=first.tracker if all(other.tracker == first.tracker for other in others) else None,
        settings={"sources": [manifest.model_dump(mode="json") for manifest in manifests]},
    )
