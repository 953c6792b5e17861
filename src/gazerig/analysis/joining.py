"""Joins outside gaze with its stimuli and labels, into an ordinary data set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.logged_views import LOG_ROW, from_the_top, logged_views
from gazerig.core.direction import LEFTWARD, mirrored
from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, File, TableLike, as_file
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry
from gazerig.gaze.tables import boxes_of, faced, runs, turns_of
from gazerig.gaze.words import NONE, number_lines, place_in_boxes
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
    as_trials,
    fixations_and_trials,
    is_any_simulated,
    is_in_fractions,
)
from gazerig.storage.page_names import with_numbered_pages
from gazerig.storage.reading_order import in_reading_order
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, conform, inner_join, left_join, semi_join
from gazerig.storage.scroll_logs import PAGE_Y, SCROLL_LOG_NAMES, read_scroll_log
from gazerig.storage.text_files import text_encoding

_DESIGN = ("item", "condition")
_UNITLESS = {"x": "x_px", "y": "y_px", "start": "start_ms", "end": "end_ms", "duration": "duration_ms"}
_UNITLESS |= {name.removesuffix("_px"): name for name in SCROLL_LOG_NAMES}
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
        _UNITLESS.get(ours, ours) if gaze is None or ours not in "xy" else ours: theirs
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
    _refuse_unused({name: value for name, value in given.items() if value and name not in reader.used})

    if not (files or log):
        return DataSet(sources)
    tables = {"trials": DataSet(sources).table("trials")} if gaze is not None else {}
    if fixations is not None:
        tables |= _with_fixations(
            read["fixations"], files["fixations"], tables.get("trials"), participant, _sole_trial(read)
        )
        sources[0].manifest.simulated |= gaze is None and is_any_simulated(tables["trials"])
    for name in ("words", "areas"):
        if path := files.get(name):
            rows = read[name]
            tables["trials"] = (
                _with_unseen_trials(tables["trials"], rows) if gaze is None else tables["trials"]
            )
            tables[name] = _numbered(name, _for_each_trial(rows, tables["trials"], path), path)

    if words is not None and len(regions := DataSet(sources).table("regions")):
        # Regions count words, so they hold only where those are as many as before.
        before, now = (
            table.group_by(TRIAL_KEY).len() for table in (DataSet(sources).table("words"), tables["words"])
        )
        tables["regions"] = semi_join(regions, inner_join(before, now, [*TRIAL_KEY, "len"]))

    def current(name: str) -> pl.DataFrame:
        return tables[name] if name in tables else DataSet(sources).table(name)

    if tables.keys() & {"words", "areas"} and len(current("words")) and len(current("areas")):
        tables["words"] = _in_areas(current("words"), current("areas"))
    if labels is not None:
        rows = read["labels"]
        name = "areas" if "name" in rows.columns else "trials"
        rows = _for_each_trial(rows, tables["trials"], files["labels"])
        tables[name] = _labelled(current(name), rows, files["labels"])
    if log and scrolled is not None:
        rows = _for_each_trial(scrolled.with_row_index(LOG_ROW), tables["trials"], log)
        tables["views"] = logged_views(rows, tables, reader.screen, log, in_gaze=PAGE_Y in columns)
        if y_up and PAGE_Y in columns:
            tables |= from_the_top({name: current(name) for name in ("views", "words", "areas")})
    _refuse_mixed_units(read)
    return DataSet([_overlaid(source, tables, alone=len(sources) == 1) for source in sources])


def read_word_boxes(
    words: File, screen: Geometry, columns: Mapping[str, str], y_up: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table of word boxes without gaze: its rows as they are stored, and the keys of each of their trials."""
    columns = {ours.strip().lower(): theirs for ours, theirs in columns.items()}
    reader = OutsideTables(
        {_UNITLESS.get(ours, ours): theirs for ours, theirs in columns.items()}, screen, y_up=y_up
    )
    rows = with_numbered_pages({"words": reader.words(words)}, KEYS)["words"]
    _refuse_unused({name: heading for name, heading in reader.columns.items() if name not in reader.used})
    if is_in_fractions(rows, BOX_COLUMNS):
        raise InputError(f"The boxes in {words} seem to be in fractions of the screen. Give them in pixels.")
    keys = [name for name in KEYS if name in rows.columns and rows[name].count()]
    if "doc_id" in keys and "trial" not in keys and rows["doc_id"].has_nulls():
        word = rows.filter(pl.col("doc_id").is_null())["word"][0]
        raise InputError(f"In {words}, the word {word!r} has no doc_id. Fill it in on every row.")
    # Beside an ID, these may as well describe single words.
    design = [name for name in _DESIGN if name in rows.columns]
    keys += [name for name in design if not keys or rows.n_unique([*keys, name]) == rows.n_unique(keys)]
    parts = rows.partition_by(keys) if keys else [rows]
    numbered = pl.concat(
        part.drop(*{*keys, *KEYS}, strict=False).with_columns(
            participant=pl.lit(None, pl.String), trial=pl.lit(str(number))
        )
        for number, part in enumerate(parts)
    )
    named = (
        pl.concat(part.select(keys).head(1) for part in parts) if keys else pl.DataFrame({"doc_id": ["1"]})
    )
    return _numbered("words", numbered, words), named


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


def _refuse_unused(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if not name.startswith("--"):
            raise InputError(
                f"--columns has {name}={value}, but no table that can use {name} has such a column."
            )
        raise InputError(
            f"{name} fits none of the files: their headings, numbers or form say otherwise. Leave it out."
        )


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


def _sole_trial(tables: Mapping[str, pl.DataFrame]) -> str:
    """The ID for fixations that name no trial: the other tables', if they know only one."""
    named = {trial for rows in tables.values() if "trial" in rows.columns for trial in rows["trial"].unique()}
    return (named.pop() or "0") if len(named) == 1 else "0"


def _with_fixations(
    rows: pl.DataFrame, path: File, trials: pl.DataFrame | None, participant: str | None, trial: str
) -> dict[str, pl.DataFrame]:
    if trials is not None:
        rows = rows.with_columns(page=pl.col("page").fill_null(0) if "page" in rows.columns else 0)
        return {"fixations": conform("fixations", _for_each_trial(rows, trials, path))}
    if participant is not None:
        if "participant" in rows.columns and rows["participant"].n_unique() > 1:
            raise InputError(f"--participant names one person, but {path} has several.")
        rows = rows.with_columns(participant=pl.lit(participant))
    return fixations_and_trials(rows, trial)


def _with_unseen_trials(trials: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A trial with boxes and no fixations was still a trial, in which every word was skipped."""
    if (
        "trial" not in rows.columns
        or ("participant" in rows.columns) != trials["participant"].is_not_null().any()
    ):
        return trials
    listed = as_trials(rows.select(name for name in KEYS if name in rows.columns).unique(maintain_order=True))
    unseen = listed.join(trials, on=TRIAL_KEY, how="anti", nulls_equal=True, maintain_order="left")
    is_same_study = len(unseen) < len(listed)
    known_people = pl.col("participant").is_in(trials["participant"].implode(), nulls_equal=True)
    trials = (
        pl.concat([trials, unseen.filter(known_people)], how="diagonal_relaxed") if is_same_study else trials
    )
    documents = listed.unique(TRIAL_KEY).select(*TRIAL_KEY, listed_doc="doc_id")
    joined = left_join(trials, documents)
    return joined.with_columns(pl.col("doc_id").fill_null(pl.col("listed_doc"))).drop("listed_doc")


def _for_each_trial(rows: pl.DataFrame, trials: pl.DataFrame, path: File) -> pl.DataFrame:
    """The rows under `participant` and `trial`, repeated for every trial that their keys fit."""
    keys = [
        name for name in KEYS if name in rows.columns and not (name == "doc_id" and "trial" in rows.columns)
    ]
    if (
        "participant" in keys
        and trials["participant"].is_null().all()
        and rows["participant"].n_unique() == 1
    ):
        keys.remove("participant")
    # A file's design must not pass for the trials' own.
    known = {name: f"given_{name}" for name in _DESIGN if trials[name].is_not_null().any()}
    rows = rows.rename(
        {name: given for name, given in known.items() if given not in rows.columns}, strict=False
    )
    design = {given: name for name, given in known.items() if given in rows.columns}
    if "given_item" in design and not {"trial", "doc_id"} & set(keys):
        keys += design.values()
        rows = rows.with_columns(pl.col(list(design)).cast(pl.String)).rename(design)
    values = rows.drop([name for name in KEYS if name not in keys], strict=False)
    owners = trials.select(*KEYS, *(name for name in _DESIGN if name in keys))
    joined = (
        owners.join(values, on=keys, maintain_order="left_right")
        if keys
        else owners.join(values, how="cross")
    )
    if joined.is_empty():
        raise InputError(
            f"No row of {path} fits a trial. It joins on {', '.join(keys)}, such as {rows.select(keys).row(0)}, while the "
            f"gaze has {trials.select(keys).row(0) if len(trials) else 'no trials'}. --columns and --participant may help."
        )
    if missing := len(trials) - len(runs(joined, TRIAL_KEY)[1]):
        notes.warning(f"{missing} of the {len(trials)} trials have no rows in {path}.")
    return joined.drop(owners.drop(TRIAL_KEY).columns)


def _numbered(name: str, rows: pl.DataFrame, path: File) -> pl.DataFrame:
    rows = rows.with_columns(page=pl.col("page").fill_null(0) if "page" in rows.columns else 0)
    spans = runs(rows, TRIAL_KEY)[1]
    index = np.arange(len(rows)) - np.repeat(spans[:, 0], spans[:, 1] - spans[:, 0])
    page_keys, page_spans = runs(rows, PAGE_KEY)
    if page_keys.is_duplicated().any():
        raise InputError(f"The rows of {path} are not in reading order: a page comes twice. Sort them.")
    if name == "areas":
        defaults: dict[str, pl.Series | pl.Expr] = {
            "name": pl.Series(index).cast(pl.String),
            "kind": pl.lit("area"),
        }
        missing = {column: value for column, value in defaults.items() if column not in rows.columns}
        return conform(name, rows.with_columns(area_index=index, **missing))
    if _are_stacked(rows):
        raise InputError(
            f"Words in {path} lie on top of each other, so it holds several texts or pages. Add the column that "
            "tells them apart (trial, doc_id or page), or name it, as in --columns doc_id=passage."
        )
    lines = number_lines(boxes_of(rows), page_spans)
    rows = in_reading_order(rows.with_columns(line=lines), page_spans)
    _check_order(rows, path)
    return conform(name, rows.with_columns(word_index=index))


def _check_order(words: pl.DataFrame, path: File) -> None:
    text = faced(words)
    turned, written, (firsts, ends) = text.words, text.spelling.written, text.words.spans.T
    follows = np.diff(turned.line, prepend=-1) == 0
    follows[firsts] = False
    # A run of another script, and a number beside one, may go either way.
    has_leftward, direction = text.has_leftward, turned.direction * text.turn
    is_plain = ~has_leftward | (written == direction)
    steps = np.flatnonzero(follows & is_plain & np.roll(is_plain, 1))
    goes_back = turned.direction[steps] * (turned.boxes_px[steps, 0] - turned.boxes_px[steps - 1, 0]) < 0
    is_mirrored = (direction == LEFTWARD)[steps] & ~has_leftward[steps]
    if np.count_nonzero(goes_back | is_mirrored) <= 0.2 * len(steps):
        return
    climbs = turned.boxes_px[ends - 1, 3] <= turned.boxes_px[firsts, 1]
    if goes_back.mean() > 0.2 or climbs.any():
        raise InputError(
            f"The words in {path} do not run along and down their lines. Put them in reading order."
        )
    notes.warning(
        f"The words in {path} are listed from right to left, and are taken to be read so, although their "
        "script is not. If that is wrong, put them in reading order."
    )


def _are_stacked(words: pl.DataFrame) -> bool:
    """Whether another word starts just where its page's first does, after the text has gone on from there."""
    is_at_start = pl.all_horizontal(pl.col(name) == pl.col(name).first() for name in ("left_px", "top_px"))
    comes_back = (is_at_start & ~is_at_start.shift(fill_value=True)).over(PAGE_KEY)
    return words.select(comes_back.any()).item()


def _in_areas(words: pl.DataFrame, areas: pl.DataFrame) -> pl.DataFrame:
    (pages, spans), (area_pages, area_spans) = runs(words, PAGE_KEY), runs(areas, PAGE_KEY)
    known = area_pages.with_columns(first=area_spans[:, 0], end=area_spans[:, 1])
    found = left_join(pages, known, PAGE_KEY).select("first", "end")
    text = faced(words)
    left, top, right, bottom = text.words.boxes_px.T
    rows = place_in_boxes(
        (left + right) / 2,
        (top + bottom) / 2,
        spans,
        mirrored(boxes_of(areas), turns_of(areas, words, text)),
        found.fill_null(0).to_numpy(order="c"),
        np.ones(len(areas), bool),
    )
    return words.with_columns(areas["area_index"].gather(pl.Series(rows).replace(NONE, None)))


def _labelled(target: pl.DataFrame, rows: pl.DataFrame, path: File) -> pl.DataFrame:
    key = [*TRIAL_KEY, *(["name"] if "name" in rows.columns else [])]
    rows = rows.unique(maintain_order=True)
    if len(repeated := rows.filter(pl.struct(key).is_duplicated())):
        raise InputError(
            f"{path} has two rows for {repeated.select(key).row(0)}. Keep one, or add an area column."
        )
    if rows.join(target, on=key, how="semi", nulls_equal=True).is_empty():
        raise InputError(
            f"No label in {path} fits an area. Its area column must hold the names that --areas gives."
        )
    joined = left_join(target.drop("label"), rows, key)
    return joined.select(*target.columns, pl.exclude(target.columns))


def _overlaid(source: Source, tables: Mapping[str, pl.DataFrame], *, alone: bool) -> Source:
    own = source.table("trials").select(TRIAL_KEY)
    return with_tables(
        source, {name: rows if alone else semi_join(rows, own) for name, rows in tables.items()}
    )
