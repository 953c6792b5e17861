"""Joins outside gaze with its stimuli and labels, into an ordinary data set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.joining.boxes import in_areas, numbered_boxes
from gazerig.analysis.joining.logged_views import LOG_ROW, from_the_top, logged_views
from gazerig.analysis.joining.options import UNITLESS, refuse_unused
from gazerig.analysis.joining.trial_rows import (
    for_each_trial,
    labelled,
    sole_trial,
    with_fixations,
    with_unseen_trials,
)
from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, File, TableLike, as_file
from gazerig.core.screen import Geometry
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.importers import plain
from gazerig.storage.importers.files import known_header
from gazerig.storage.importers.options import FIXATION_TIMES, ReadOptions
from gazerig.storage.importers.table_format import FixationFormat
from gazerig.storage.importers.unscaled import takes_y_up, with_tables, with_y_up
from gazerig.storage.manifest import Manifest
from gazerig.storage.outside_tables import (
    COLUMN_NAMES,
    KEYS,
    OutsideTables,
    is_any_simulated,
    is_in_fractions,
)
from gazerig.storage.page_names import with_numbered_pages
from gazerig.storage.schema import BOX_COLUMNS, TRIAL_KEY, inner_join, semi_join
from gazerig.storage.scroll_logs import PAGE_Y, SCROLL_LOG_NAMES, read_scroll_log
from gazerig.storage.text_files import text_encoding

_NAMES = (*COLUMN_NAMES, *SCROLL_LOG_NAMES)
_ONLY_IN_TABLES = set(_NAMES) - {*TRIAL_KEY, "x_px", "y_px", "pupil"}


def join(
    gaze: Data | None = None,
    *,
    fixations: TableLike | None = None,
    words: TableLike | None = None,
    areas: TableLike | None = None,
    labels: TableLike | None = None,
    scroll: TableLike | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    gaze_unit: str | None = None,
    participant: str | None = None,
    y_up: bool = False,
    screen: Geometry | None = None,
    encoding: str | None = None,
    period_start: str | None = None,
    period_end: str | None = None,
) -> DataSet:
    """Join samples or fixations with word boxes, areas and labels, as one data set in memory.

    Each table joins on whichever of `participant`, `trial` and `doc_id` it has, or on `item` and `condition`.

    Parameters
    ----------
    gaze : path, DataFrame, DataSet or a list of those, optional
        Samples: a recording or data set, a tracker's export, a table of gaze, or a folder of them.
    fixations, words, areas, labels : path or DataFrame, optional
        Tables with the columns that docs/how-to/importing.md lists. Given fixations replace detection.
    scroll : path or DataFrame, optional
        A log of how far the page had scrolled: `t_ms` on the gaze's clock, and `scroll_y_px`. Words and areas are
        then in the page's pixels. Gaze that has its height on the page too needs only `columns={"page_y": ...}`.
    columns : dict, optional
        Our column names to the tables' headings, such as `{"doc_id": "passage"}`.
    time_unit, gaze_unit : str, optional
        "s", "ms", "us" or "ns", and "px" or "fraction": of the columns whose headings state no unit.
    participant : str, optional
        The ID of gaze that has none, or in place of its one ID.
    y_up : bool
        In these tables, and in a plain table of samples, y points up from the bottom of the screen.
    screen : Screen, optional
        Replaces or completes the geometry that the data holds.
    encoding : str, optional
        Of files that are not Unicode, such as "cp1250". By default it is recognised.
    period_start, period_end : str, optional
        The messages between which a trial's gaze counts, or "none" for the trial's own edge. In an EyeLink
        file they are by default the usual ones, such as SYNCTIME and DISPLAY OFF.

    Returns
    -------
    DataSet

    Examples
    --------
    >>> import polars as pl
    >>> fixations = pl.DataFrame({"start_ms": [0], "end_ms": [240], "x_px": [130], "y_px": [110]})
    >>> words = pl.DataFrame({"word": ["Hello"], "left": [100], "top": [90], "right": [180], "bottom": [130]})
    >>> gazerig.measures(gazerig.join(fixations=fixations, words=words)).words["total_ms"].to_list()
    [240.0]
    """
    columns = {ours.strip().lower(): theirs for ours, theirs in (columns or {}).items()}
    with text_encoding(encoding):
        gaze, fixations = _by_kind(gaze, fixations, columns, screen)
    columns = {
        UNITLESS.get(ours, ours) if gaze is None or ours not in "xy" else ours: theirs
        for ours, theirs in columns.items()
    }
    units = ReadOptions.parse(None, time_unit, gaze_unit)
    given = {"--time-unit": time_unit, "--gaze-unit": gaze_unit, "--y-up": y_up} | columns
    listed = {"fixations": fixations, "words": words, "areas": areas, "labels": labels}
    files = {name: as_file(table, name) for name, table in listed.items() if table is not None}
    log = _scroll_log(scroll, files.get("fixations", gaze), columns)
    period: dict[str, Any] = {"period_start": period_start, "period_end": period_end}
    if fixations is not None and any(period.values()):
        raise InputError("--fixations are taken as they are. Leave out --period-start and --period-end.")
    if gaze is None:
        if fixations is None:
            raise InputError("There is no gaze. Give a file of samples, or --fixations.")
        if unknown := columns.keys() - set(_NAMES):
            raise InputError(f"--columns names {min(unknown)!r}. Choose from {', '.join(_NAMES)}.")
        manifest = Manifest(simulated=False, complete=True, screen=Geometry().updated(screen))
        sources = [Source.of(files["fixations"], manifest, lambda name: iter(()), [])]
        used: set[str] = set()
    elif isinstance(gaze, DataSet):  # it has its columns and units already
        sources, used = open_data(gaze, screen, **period).sources, set()
    else:
        gaze = as_file(gaze, "gaze") if isinstance(gaze, DataFrame) else gaze
        # Without a table of fixations, their times can only be those of a folder of such tables.
        in_tables = _ONLY_IN_TABLES - {f"{name}_ms" for name in FIXATION_TIMES if fixations is None}
        gaze_columns = {ours: theirs for ours, theirs in columns.items() if ours not in in_tables}
        as_given = {
            ours.removesuffix("_ms") if ours in _ONLY_IN_TABLES else ours: theirs
            for ours, theirs in gaze_columns.items()
        }
        sources = open_data(
            gaze,
            screen,
            columns=as_given,
            time_unit=time_unit,
            gaze_unit=gaze_unit,
            encoding=encoding,
            **period,
        ).sources
        used = {"--time-unit", "--gaze-unit", *gaze_columns}
        if y_up and any(map(takes_y_up, sources)):
            sources, used = [with_y_up(source) for source in sources], used | {"--y-up"}
    if participant is not None:
        sources = [_named(sources, participant)]
    reader = OutsideTables(
        columns, sources[0].manifest.screen, units.time_unit, units.gaze_unit, y_up, "--y-up" in used, used
    )
    with text_encoding(encoding):
        read = {name: getattr(reader, name)(file) for name, file in files.items()}
        scrolled = read_scroll_log(log, reader) if log else None
    read = with_numbered_pages(read, KEYS)
    refuse_unused({name: value for name, value in given.items() if value and name not in reader.used})

    if not (files or log):
        return DataSet(sources)
    tables = {"trials": DataSet(sources).table("trials")} if gaze is not None else {}
    if fixations is not None:
        tables |= with_fixations(
            read["fixations"], files["fixations"], tables.get("trials"), participant, sole_trial(read)
        )
        sources[0].manifest.simulated |= gaze is None and is_any_simulated(tables["trials"])
    for name in ("words", "areas"):
        if path := files.get(name):
            rows = read[name]
            tables["trials"] = (
                with_unseen_trials(tables["trials"], rows) if gaze is None else tables["trials"]
            )
            tables[name] = numbered_boxes(name, for_each_trial(rows, tables["trials"], path), path)

    if words is not None and len(regions := DataSet(sources).table("regions")):
        # Regions count words, so they hold only where those are as many as before.
        before, now = (
            table.group_by(TRIAL_KEY).len() for table in (DataSet(sources).table("words"), tables["words"])
        )
        tables["regions"] = semi_join(regions, inner_join(before, now, [*TRIAL_KEY, "len"]))

    def current(name: str) -> pl.DataFrame:
        return tables[name] if name in tables else DataSet(sources).table(name)

    if tables.keys() & {"words", "areas"} and len(current("words")) and len(current("areas")):
        tables["words"] = in_areas(current("words"), current("areas"))
    if labels is not None:
        rows = read["labels"]
        name = "areas" if "name" in rows.columns else "trials"
        rows = for_each_trial(rows, tables["trials"], files["labels"])
        tables[name] = labelled(current(name), rows, files["labels"])
    if log and scrolled is not None:
        rows = for_each_trial(scrolled.with_row_index(LOG_ROW), tables["trials"], log)
        tables["views"] = logged_views(rows, tables, reader.screen, log, in_gaze=PAGE_Y in columns)
        if y_up and PAGE_Y in columns:
            tables |= from_the_top({name: current(name) for name in ("views", "words", "areas")})
    _refuse_mixed_units(read)
    return DataSet([_overlaid(source, tables, alone=len(sources) == 1) for source in sources])


def _by_kind(
    gaze: Data | None, fixations: TableLike | None, columns: Mapping[str, str], screen: Geometry | None
) -> tuple[Data | None, TableLike | None]:
    """A plain table of fixations as `fixations` and a tracker's as `gaze`, whichever it was given as."""
    if fixations is None and isinstance(gaze, str | Path | DataFrame):
        gaze = as_file(gaze, "gaze")
        if isinstance(gaze, Path) and not gaze.is_file():
            return gaze, None
        is_mapped = any(name.removesuffix("_ms") in FIXATION_TIMES for name in columns)
        if is_mapped or ((header := known_header(gaze)) and header.format is plain.FIXATIONS):
            return None, gaze
    elif fixations is not None and columns.keys() <= set(TRIAL_KEY):
        header = known_header(fixations := as_file(fixations, "fixations"))
        if header and isinstance(header.format, FixationFormat) and header.format is not plain.FIXATIONS:
            if gaze is None:
                return fixations, None
            rows = open_data(fixations, screen).table("fixations")
            times = {f"{edge}_ms": pl.col(f"{edge}_us") / 1000 for edge in ("start", "end")}
            unnamed = [] if rows["participant"].count() else ["participant"]
            return gaze, rows.with_columns(**times).drop("start_us", "end_us", *unnamed)
    return gaze, fixations


def _scroll_log(scroll: TableLike | None, gaze: Data | None, columns: Mapping[str, str]) -> File | None:
    """Gaze that has a column for its height on the page is its own log."""
    if scroll is not None:
        return as_file(scroll, "scroll")
    if PAGE_Y not in columns or gaze is None:
        return None
    if isinstance(gaze, DataSet | list | tuple) or (isinstance(gaze, str | Path) and Path(gaze).is_dir()):
        raise InputError(
            "--columns can name page_y only for gaze that is in one table. Join the files first."
        )
    return as_file(gaze, "gaze")  # type: ignore[arg-type]


def _refuse_mixed_units(tables: Mapping[str, pl.DataFrame]) -> None:
    places = {"fixations": ("x_px", "y_px"), "words": BOX_COLUMNS, "areas": BOX_COLUMNS}
    small = {name: is_in_fractions(rows, places[name]) for name, rows in tables.items() if name in places}
    if len(set(small.values())) > 1:
        raise InputError(
            f"The {max(small, key=small.__getitem__)} seem to be in fractions of the screen, and the "
            f"{min(small, key=small.__getitem__)} in pixels. Give --gaze-unit fraction and --screen."
        )


def _named(sources: list[Source], participant: str) -> Source:
    source = sources[0]
    if len(sources) > 1 or source.table("trials")["participant"].n_unique() > 1:
        raise InputError("--participant names one person, but the gaze is of several.")
    manifest = source.manifest.model_copy(update={"participant": participant})
    return replace(
        source.with_columns(pl.lit(participant).alias("participant")), renamed={}, manifest=manifest
    )


def _overlaid(source: Source, tables: Mapping[str, pl.DataFrame], *, alone: bool) -> Source:
    own = source.table("trials").select(TRIAL_KEY)
    return with_tables(
        source, {name: rows if alone else semi_join(rows, own) for name, rows in tables.items()}
    )
