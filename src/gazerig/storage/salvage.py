"""What can still be read of a damaged folder, for a user who has no backup. The folder is left as it is."""

import re
from contextlib import suppress
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.tracker import TrackerInfo
from gazerig.storage import rescaled
from gazerig.storage.damage import DamagedData, some_of
from gazerig.storage.dataset import Source
from gazerig.storage.legacy_checks import content_fault, read_part
from gazerig.storage.manifest import Damage, Manifest, Segment
from gazerig.storage.parts import Inventory, group_of, part_names, table_of
from gazerig.storage.recording import journal_path, open_journals, outgrown, segment_name, take_inventory
from gazerig.storage.schema import TRIAL_KEY, conform
from gazerig.storage.stored_folders import open_folder, stored_source

_UNKNOWN = "unknown"


def salvage_folder(folder: Path) -> Source:
    """Every part that opens. The trials of a segment or shard that has a fault are marked as incomplete."""
    try:
        source = open_folder(folder)
        for name in source.table_names:
            for _ in source.parts(name):  # older data shows some damage only when it is read
                pass
    except InputError as error:
        faults = list(error.faults[folder]) if isinstance(error, DamagedData) else []
    else:
        return source
    names = list(filter(group_of, part_names(folder)))
    manifest = _manifest(folder, names, faults)
    journals = open_journals(folder, manifest)
    for index in outgrown(folder, journals):
        del journals[index]
        manifest.segments[index].ended = _UNKNOWN
    found, superseded = Inventory(), set(map(segment_name, journals))
    faults += take_inventory(folder, manifest, journals).faults if manifest.parts else []
    for name in names:
        if group_of(name) not in superseded:
            try:
                fault = content_fault(folder, folder / name, read_part(folder, folder / name))
            except DamagedData:
                fault = f"{name} cannot be read"
            if fault:
                faults.append(fault)
            else:
                found.parts[table_of(name)].append(folder / name)
    if not (journals or any(found.parts.values())):
        raise InputError(
            f"{folder} cannot be salvaged, since none of its tables can be read. Restore it from a backup."
        )
    faults = list(dict.fromkeys(faults))
    scalings = _scalings(folder, manifest, found) if rescaled.FAULT in faults else 0
    doubted = _doubted_groups(faults)

    def read(path: Path) -> pl.DataFrame:
        part = read_part(folder, path)
        if path.parent.name == "trials" and (doubted is None or group_of(path.name) in doubted):
            return part.with_columns(complete=False)
        is_scaled = scalings and path.parent.name == "samples"
        return rescaled.undone(part, manifest.screen, scalings) if is_scaled else part

    what = f"it was salvaged from {folder.absolute().name} ({some_of(faults, '; ')})."
    manifest.damage.append(Damage(what=f"{what} Trials in doubt are marked as incomplete."))
    return _with_every_trial(stored_source(folder, manifest, journals, found, read))


def _scalings(folder: Path, manifest: Manifest, found: Inventory) -> int:
    parts = (read_part(folder, path) for path in found.parts["samples"])
    scalings = {times for part in parts for times in rescaled.extra_scalings(part, manifest.screen)}
    if len(scalings) != 1 or None in (manifest.screen.width_px, manifest.screen.height_px):
        raise InputError(
            f"{folder} cannot be salvaged, since it is unknown how each part was scaled: {rescaled.FAULT}."
        )
    return scalings.pop()


def _doubted_groups(faults: list[str]) -> set[str] | None:
    """None if a fault may touch any. The ground truth and a stale manifest say nothing against the gaze."""
    harms = [fault for fault in faults if not fault.startswith(("truth/", "its manifest is older"))]
    groups = [re.search(r"segment-\d+|readers-\d+", fault) for fault in harms]
    return {group[0] for group in groups if group} if all(groups) else None


def _manifest(folder: Path, names: list[str], faults: list[str]) -> Manifest:
    """The folder's own or a bare one, with a segment for every one that left a file."""
    try:
        manifest = Manifest.read(folder)
    except InputError:
        faults.append("its manifest was unreadable, so the screen and the tracker are unknown")
        manifest = Manifest(simulated=any(name.startswith("truth/") for name in names))
        manifest.participant = folder.absolute().name if (folder / "journal").exists() else None
        for name in names:
            if table_of(name) == "trials" and name.startswith("trials/segment"):
                with suppress(InputError):
                    manifest.participant = next(iter(read_part(folder, folder / name)["participant"]), None)
    files = [*names, *(path.name for path in folder.glob("journal/*.journal"))]
    indices = [int(match[1]) for name in files if (match := re.search(r"segment-(\d{3})", name))]
    tracker = manifest.tracker or TrackerInfo(_UNKNOWN, 0, "both", None, manifest.simulated)
    for _ in range(len(manifest.segments), max(indices, default=-1) + 1):
        manifest.segments.append(Segment(start_us=0, tracker=tracker))
    for index, segment in enumerate(manifest.segments):
        if journal_path(folder, index).exists():
            segment.ended = None
        elif index in indices:
            segment.ended = segment.ended or _UNKNOWN
    return manifest


def _with_every_trial(source: Source) -> Source:
    """Gaze whose row in `trials` is lost gets a bare one."""
    trials, read_parts = source.table("trials"), source.read_parts
    spans = [
        part.drop_nulls("trial")
        .group_by(TRIAL_KEY, maintain_order=True)
        .agg(
            pl.col("^segment$").first(), start_us=pl.min(first), end_us=pl.max(last), pages=pl.max("page") + 1
        )
        for table, first, last in (("samples", "t_us", "t_us"), ("fixations", "start_us", "end_us"))
        for part in read_parts(table)
    ]
    if spans:
        seen = pl.concat(spans, how="diagonal_relaxed").group_by(TRIAL_KEY, maintain_order=True)
        bare = seen.agg(pl.col("^segment$").first(), pl.min("start_us"), pl.max("end_us", "pages"))
        lost = bare.join(trials, on=TRIAL_KEY, how="anti", nulls_equal=True, maintain_order="left")
        trials = pl.concat(
            [trials, conform("trials", lost.with_columns(complete=False))], how="diagonal_relaxed"
        )
    source.read_parts = lambda table: iter([trials]) if table == "trials" else read_parts(table)
    return source
