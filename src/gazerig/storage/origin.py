"""Which trials are simulated, where one folder holds both simulated and real people."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import left_join


def with_origin(trials: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """With `simulated`, which is the manifest's where the rows do not say."""
    if trials.schema.get("simulated", pl.Boolean) != pl.Boolean:  # an experiment's own variable
        trials = trials.rename({"simulated": "var_simulated"})
    stored = pl.col("simulated") if "simulated" in trials.columns else pl.lit(None, pl.Boolean)
    if manifest.simulated and "sources" in manifest.settings and "simulated" not in trials.columns:
        sources = list(_originals(manifest.settings["sources"]))
        real = [name for name in trials["participant"].drop_nulls().unique() if _is_real(name, sources)]
        stored = ~pl.col("participant").is_in(real)
    return trials.with_columns(simulated=stored.fill_null(manifest.simulated))


def with_origin_if_mixed(rows: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """`rows` with their participant's `simulated`, if `trials` are of both simulated and real people."""
    if trials["simulated"].n_unique() < 2:
        return rows
    return left_join(rows, trials.group_by("participant").agg(pl.col("simulated").any()), "participant")


def real_participants(trials: pl.DataFrame) -> list[str | None]:
    return trials.filter(~pl.col("simulated"))["participant"].unique().to_list()


def with_origin_of_rows(rows: pl.DataFrame, manifest: Manifest, real: list[str | None]) -> pl.DataFrame:
    """Any table but the trials, with `simulated`. `real` are the source's real participants."""
    is_real = pl.col("participant").is_in(pl.Series(real, dtype=pl.String).implode(), nulls_equal=True)
    simulated = ~is_real if manifest.simulated and real else pl.lit(manifest.simulated)
    return rows.rename({"simulated": "var_simulated"}, strict=False).with_columns(simulated=simulated)


def _originals(sources: list[dict[str, Any]]) -> Iterator[Mapping[str, Any]]:
    for source in sources:
        yield from _originals(source["settings"]["sources"]) if "sources" in source["settings"] else [source]


def _is_real(name: str, sources: list[Mapping[str, Any]]) -> bool:
    """In an export of 0.2.0, which has only its sources' manifests. In doubt, nobody passes for real."""

    def is_named(source: Mapping[str, Any]) -> bool:
        if "readers" in source["settings"]:
            return bool(re.search(r"(^|/)sim\d+$", name))
        return f"/{name}".endswith(f"/{source['participant']}")

    owners = [source for source in sources if is_named(source)] or [
        source for source in sources if source["participant"] is None and "readers" not in source["settings"]
    ]
    return bool(owners) and not any(source["simulated"] for source in owners)
