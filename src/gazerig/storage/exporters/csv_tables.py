"""One CSV file for each table."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from gazerig.core.screen import Geometry
from gazerig.storage.dataset import DataSet
from gazerig.storage.manifest import Checksum, Damage, Manifest
from gazerig.storage.origin import real_participants, with_origin_of_rows
from gazerig.storage.output import write_csv_parts
from gazerig.storage.parts import checksums
from gazerig.storage.views import copy_pictures

Advance = Callable[[int], None]
"""Called with the number of samples just written."""


def write_csv_export(data: DataSet, folder: Path, advance: Advance) -> None:
    parts = write_tables(data, folder, table_names(data), advance)
    first, *others = data.sources
    (joint_manifest(data) if others else first.manifest).model_copy(update={"parts": parts}).write(folder)


def table_names(data: DataSet) -> list[str]:
    return list(dict.fromkeys(name for source in data.sources for name in source.table_names))


def write_tables(data: DataSet, folder: Path, names: Iterable[str], advance: Advance) -> dict[str, Checksum]:
    """Each row says whether it is `simulated`. Tables without rows are left out, except `trials`."""
    written, real = [], [real_participants(source.table("trials")) for source in data.sources]

    def marked(name: str) -> Iterator[pl.DataFrame]:
        for source, people in zip(data.sources, real, strict=True):
            for part in source.parts(name):
                yield part if name == "trials" else with_origin_of_rows(part, source.manifest, people)

    def shaped(name: str, empty: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for part in marked(name):
            yield pl.concat([empty, part], how="diagonal_relaxed").select(empty.columns)
            advance(len(part) if name == "samples" else 0)

    for name in names:
        # Devices and experiments add columns, so parts may differ in theirs.
        shapes = [part.clear() for part in marked(name) if len(part)]
        if not shapes and name != "trials":
            continue
        empty = pl.concat(shapes or [data.table(name)], how="diagonal_relaxed")
        empty = empty.select(pl.exclude("simulated"), "simulated")
        write_csv_parts(folder / f"{name}.csv", chain([empty], shaped(name, empty)))
        written.append(f"{name}.csv")
    for source in data.sources:
        copy_pictures(source.table("pictures"), source.picture_root, folder)
    return checksums(folder, written)


def joint_manifest(data: DataSet) -> Manifest:
    """What all sources share, with each one's own manifest and `participants` under `settings`."""
    first, *others = (source.manifest for source in data.sources)
    own = [
        source.manifest.model_dump(mode="json", exclude={"parts"})
        | {"participants": source.table("trials")["participant"].unique(maintain_order=True).to_list()}
        for source in data.sources
    ]
    stated = [source.manifest.settings.get("px_per_deg", []) for source in data.sources]
    return Manifest(
        simulated=data.simulated,
        complete=data.complete,
        screen=first.screen if all(other.screen == first.screen for other in others) else Geometry(),
        tracker=first.tracker if all(other.tracker == first.tracker for other in others) else None,
        settings={"sources": own}
        | ({"px_per_deg": np.median(stated, axis=0).tolist()} if all(stated) else {}),
        damage=[
            Damage(what=f"in {source.path.name}, {damage.what}")
            for source in data.sources
            for damage in source.manifest.damage
        ],
    )
