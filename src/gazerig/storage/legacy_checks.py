"""What can be checked in a folder whose manifest lists no parts, as those of 0.1.0 and 0.2.0.

Names tell which parts there must be, and the tables must agree with each other. A changed value goes unnoticed.
"""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from gazerig.storage import rescaled
from gazerig.storage.damage import DamagedData
from gazerig.storage.manifest import Damage, Manifest
from gazerig.storage.parts import PART_NAME, Inventory, group_of, table_of
from gazerig.storage.schema import SCHEMAS, TRIAL_KEY

_IMPORT_TABLES = {"trials", "words", "areas", "events"}
_RECORDING_TABLES = {*_IMPORT_TABLES, "screens", "responses", "validations"}
_TRUTH_TABLES = {
    f"truth/{name}"
    for name in ("fixations", "saccades", "microsaccades", "blinks", "judgements", "interests", "readers")
}
_COPY_NAME = re.compile(r"segment-\d{3}|readers-\d{7}|part-\d{5}")
_FULL_PART_BYTES = 40_000_000
_FEWEST_ROWS_IN_A_FULL_BLOCK = 5_000
_ADDED_SINCE = ("target_x_px", "target_y_px")
_MARGIN_US = 1_000_000


def read_part(folder: Path, path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, columns=columns, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DamagedData({folder: [f"{path.relative_to(folder).as_posix()} cannot be read"]}) from error


def check_unlisted(folder: Path, manifest: Manifest, names: Sequence[str]) -> Inventory:
    """`names` are the parts that are there, except those of segments that are still read from a journal."""
    found, groups = Inventory(), defaultdict[str | None, list[str]](list)
    for name in names:
        if group_of(name) is None and _is_copy(folder, name, [*groups[None], *filter(group_of, names)]):
            found.left_out.append(name)
        else:
            groups[group_of(name)].append(name)
    is_import, is_cohort = "imported_from" in manifest.settings, "inputs_digest" in manifest.settings
    ended = {f"segment-{index:03d}" for index, segment in enumerate(manifest.segments) if segment.ended}
    expected = {"part"} if is_import else ended
    for group in sorted(filter(None, groups.keys() | expected)):
        if group.startswith("segment") and group not in ended:
            found.faults.append(f"its manifest is older than {groups[group][0]}")
        elif is_cohort and not (is_import or manifest.complete or f"trials/{group}.parquet" in groups[group]):
            del groups[group]  # a shard that was interrupted
        else:
            found.faults += _missing(manifest, group, groups[group])
            truth = {table_of(name) for name in groups[group] if name.startswith("truth/")}
            if not is_import and (truth or is_cohort) and (lacking := _TRUTH_TABLES - truth):
                found.notes.append(
                    f"{folder} lacks the ground truth {', '.join(sorted(lacking))} of {group}."
                )
    for name in sorted(name for members in groups.values() for name in members):
        if _ends_whole(folder / name):
            found.parts[table_of(name)].append(folder / name)
        else:
            found.faults.append(f"{name} is cut short")
    if not found.faults:
        found.faults += _disagreements(folder, manifest, found)
    return found


def _is_copy(folder: Path, name: str, others: Sequence[str]) -> bool:
    """A file of any other name and content is the user's own addition to its table."""
    return bool(_COPY_NAME.search(name)) or any(
        table_of(other) == table_of(name) and filecmp.cmp(folder / name, folder / other, shallow=False)
        for other in others
    )


def _missing(manifest: Manifest, group: str, names: Sequence[str]) -> Iterator[str]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for name in names:
        match = PART_NAME.search(name)
        assert match
        numbers[table_of(name)] += [int(match["number"])] if match["number"] else []
    has_samples = manifest.tracker is not None or "samples" in numbers
    needed = {"samples" if has_samples else "fixations"}
    if group != "part":
        needed |= _RECORDING_TABLES | (
            {"regions", "scores"} if manifest.versions.get("gazerig") != "0.1.0" else set()
        )
    else:
        needed = _IMPORT_TABLES | (set() if numbers.keys() & {"samples", "fixations"} else needed)
        if manifest.segments and all(segment.ended == "crash" for segment in manifest.segments):
            needed -= {"samples"}  # the run may have died before its first sample
    for table in sorted(needed - numbers.keys()):
        yield f"{table}/{group}*.parquet is missing"
    first, digits = (1, 5) if group == "part" else (0, 4)
    for table, present in numbers.items():
        for number in sorted(set(range(first, min(max(present, default=0), 100_000))) - set(present)):
            yield f"{table}/{group}-{number:0{digits}d}.parquet is missing"


def _ends_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
        return file.read() == b"PAR1"


def _disagreements(folder: Path, manifest: Manifest, found: Inventory) -> Iterator[str]:
    if not found.parts["trials"]:
        if manifest.complete and "inputs_digest" in manifest.settings:
            yield "its tables are missing"
        return
    by_part = {path: read_part(folder, path) for path in found.parts["trials"]}
    if faults := [fault for path, part in by_part.items() if (fault := content_fault(folder, path, part))]:
        yield from faults
        return
    trials = pl.concat(by_part.values(), how="diagonal_relaxed")
    if trials.select(TRIAL_KEY).is_duplicated().any():
        yield "a trial is in its tables twice"
    readers = manifest.settings.get("readers", 0) if "imported_from" not in manifest.settings else 0
    if manifest.complete and trials["participant"].n_unique() < readers:
        yield f"it has {trials['participant'].n_unique():,} of its {readers:,} readers"
    last_parts = {group_of(path.name): path for path in found.parts["samples"]}
    for group, path in last_parts.items():
        own = [part for trials_path, part in by_part.items() if group_of(trials_path.name) == group]
        if group and own and _lacks_its_end(folder, path, pl.concat(own, how="diagonal_relaxed"), found):
            yield f"the samples after samples/{path.name} are missing"


def _lacks_its_end(folder: Path, last_part: Path, trials: pl.DataFrame, found: Inventory) -> bool:
    """Whether the trials go on after the last part of samples, which is as long as a part that has a successor."""
    is_run = group_of(last_part.name) != "part" or any(
        "end" in read_part(folder, path, ["kind"])["kind"] for path in found.parts["events"]
    )
    if trials.is_empty() or (is_run and last_part.stat().st_size < _FULL_PART_BYTES / 20):
        return False
    places = read_part(folder, last_part, [*TRIAL_KEY, "t_us"])
    if places.is_empty():
        return False
    participant, trial, t_us = places.row(-1)
    if not is_run:  # a trial of an imported file ends with its last sample
        own = trials.filter(pl.col("participant").eq_missing(participant), pl.col("trial").eq_missing(trial))
        ends_us = own["end_us"].drop_nulls()
        return len(places) >= _FEWEST_ROWS_IN_A_FULL_BLOCK and (ends_us > t_us + _MARGIN_US).any()
    # A row of the journal has two times of 8 bytes, 4 bytes for each measurement, and no place.
    row_bytes = 4 * len(pl.scan_parquet(last_part, glob=False).collect_schema()) - 8
    last_participant, end_us = trials.select("participant", "end_us").row(-1)
    goes_on = last_participant != participant or end_us > t_us + _MARGIN_US
    return goes_on and len(places) * row_bytes >= _FULL_PART_BYTES


def checking_reader(folder: Path, manifest: Manifest, found: Inventory) -> Callable[[Path], pl.DataFrame]:
    """Reads parts, and checks the content of each the first time. Gaze that 0.1.0 scaled twice is put right."""
    is_import, screen = "imported_from" in manifest.settings, manifest.screen
    if any("is damaged in places" in note for note in manifest.settings.get("import_notes", ())):
        what = "it was imported from a damaged journal, so every trial is marked as incomplete. Import that again."
        manifest.damage.append(Damage(what=what, trials=None))
    scalings = 0
    if is_import and manifest.versions.get("gazerig") == "0.1.0":
        scalings = rescaled.scalings_of((read_part(folder, path) for path in found.parts["samples"]), screen)
    if scalings and not rescaled.can_undo(manifest):
        raise DamagedData({folder: [rescaled.FAULT]})
    if scalings:
        found.notes.append(
            f"gazerig 0.1.0 scaled the gaze of {folder} more than once on import. That is undone on reading, "
            "and `gazerig import` stores it so for other programs."
        )
    unchecked = {path for paths in found.parts.values() for path in paths}

    @cache
    def trials() -> pl.DataFrame | None:
        """None if rows of unlisted trials are no sign of harm: their trial's record may have been lost."""
        if manifest.damage or not found.parts["trials"]:
            return None
        return pl.concat(read_part(folder, path, TRIAL_KEY) for path in found.parts["trials"])

    def read(path: Path) -> pl.DataFrame:
        part, is_samples = read_part(folder, path), path.parent.name == "samples"
        if path in unchecked and (fault := content_fault(folder, path, part, trials())):
            raise DamagedData({folder: [fault]})
        part = rescaled.undone(part, screen, scalings) if is_samples and scalings else part
        if path in unchecked and is_samples and is_import and any(rescaled.extra_scalings(part, screen)):
            raise DamagedData({folder: [rescaled.FAULT]})
        unchecked.discard(path)
        return part

    return read


def content_fault(
    folder: Path, path: Path, part: pl.DataFrame, trials: pl.DataFrame | None = None
) -> str | None:
    """A column that the table must have is gone, or rows are of none of the `trials`."""
    name = path.relative_to(folder).as_posix()
    if group_of(name) is None or (table := table_of(name)) not in SCHEMAS:
        return None
    if lacking := [column for column in SCHEMAS[table] if column not in (*part.columns, *_ADDED_SINCE)]:
        return f"{name} lacks the column {lacking[0]}"
    if trials is not None and table in ("samples", "fixations", "words", "areas", "regions"):
        keys = part.select(TRIAL_KEY)
        changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
        named = keys.filter(changes).drop_nulls("trial")
        if len(named.join(trials, on=TRIAL_KEY, how="anti", nulls_equal=True)):
            return f"{name} has rows of a trial that the table of trials lacks"
    return None
