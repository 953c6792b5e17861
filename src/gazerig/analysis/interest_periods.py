"""Gives each trial of a file its interest period: the time in which its text was on display."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import polars as pl

from gazerig.analysis.display_timeline import UNTOLD, Boxes, NamedEdges, Shown, TrialMessage, shown_in
from gazerig.core.errors import InputError
from gazerig.storage.dataset import Source
from gazerig.storage.periods import within_periods
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, inner_join, left_join, table_from_rows

_Key = tuple[str | None, str]
# These describe the tracker or the trial, and mark no moment in it.
_NO_MARK = (
    r"^(!V\s+(IAREA|TRIAL_VAR)|!CAL|!MODE|var |REGION CHAR|DELAY \d|VALIDATE |RECCFG|ELCL|THRESHOLDS|GAZE_COORDS"
    r"|PUPIL_DATA_TYPE|CAMERA_)"
)


def with_periods(sources: Sequence[Source], start: str | None, end: str | None) -> list[Source]:
    """Files that need a period get one. If the user names a message, so does all other data."""
    is_named = start is not None or end is not None
    if any(name is not None and not name.strip(" |*") for name in (start, end)):
        raise InputError("--period-start and --period-end take the text of a message, or none.")
    result, shown, marks = [], list[Shown](), list[list[TrialMessage]]()
    for source in sources:
        if is_named or source.needs_periods:
            before = source.manifest.settings.get("period", {})
            named = {"start": start or before.get("start"), "end": end or before.get("end")}
            trials, own_marks = _timelines(source, NamedEdges(**named))
            source = _with_tables(source, trials) if own_marks or source.needs_periods else source
            if is_named:
                settings = source.manifest.settings | {"period": named}
                source = replace(source, manifest=source.manifest.model_copy(update={"settings": settings}))
            shown += trials.values()
            marks += own_marks
        result.append(source)
    for flag, name in (("--period-start", start), ("--period-end", end)):
        pattern = NamedEdges.pattern(name)
        if pattern and not any(pattern.match(mark.text) for own in marks for mark in own):
            raise InputError(f"No trial has the message {name!r}, which {flag} names. {_usual(marks)}")
    if shown:
        earlier = [note for note in result[0].notes if not note.startswith("The interest period")]
        result[0] = replace(result[0], notes=[*earlier, _note(shown, marks)])
    return result


def _timelines(source: Source, named: NamedEdges) -> tuple[dict[_Key, Shown], list[list[TrialMessage]]]:
    marks: dict[_Key, list[TrialMessage]] = defaultdict(list)
    boxes: dict[_Key, list[Boxes]] = defaultdict(list)
    events = source.as_stored("events")
    events = events.filter(
        events["trial"].is_not_null() & ~events["value"].str.contains(_NO_MARK).fill_null(False)
    )
    for *key, t_us, kind, value, detail in events[
        [*TRIAL_KEY, "t_us", "kind", "value", "detail"]
    ].iter_rows():
        if kind == "message" and value:
            marks[key[0], key[1]].append(TrialMessage(t_us, value))
        elif kind == "boxes":
            boxes[key[0], key[1]].append(Boxes(t_us, value and int(value), **json.loads(detail)))
    spans = {
        row[:2]: row[2:] for row in source.as_stored("trials")[[*TRIAL_KEY, "start_us", "end_us"]].iter_rows()
    }
    shown = {
        key: shown_in(sorted(marks.get(key, ()), key=lambda mark: mark.t_us), boxes.get(key, ()), span, named)
        for key, span in spans.items()
        if None not in span
    }
    return shown, list(marks.values())


def _with_tables(source: Source, shown: dict[_Key, Shown]) -> Source:
    changed = cache(lambda: _tables(source, shown))

    def read_parts(name: str) -> Iterator[pl.DataFrame]:
        if name == "samples" or name not in changed():
            return source.read_parts(name)
        return filter(len, [changed()[name]])

    return replace(source, read_parts=read_parts, needs_periods=False)


def _tables(source: Source, shown: dict[_Key, Shown]) -> dict[str, pl.DataFrame]:
    """Those that the periods change."""
    # A trial ends with its last sample, and the tracker's last event a sample later.
    ends_us: dict[tuple, int] = {}
    for name in ("fixations", "tracker_fixations", "tracker_blinks"):
        for participant, trial, end_us in (
            source.as_stored(name).group_by(TRIAL_KEY).agg(pl.col("end_us").max()).iter_rows()
        ):
            ends_us[participant, trial] = max(end_us, ends_us.get((participant, trial), end_us))
    rows = []
    for key, each in shown.items():
        for page, start_us, end_us in each.periods:
            rows.append(
                {"participant": key[0], "trial": key[1], "page": page, "start_us": start_us, "end_us": end_us}
            )
        if each.periods and not each.is_empty and each.end is None and key in ends_us:
            rows[-1]["end_us"] = max(each.periods[-1][2], ends_us[key])
    periods, trials = table_from_rows("periods", rows), source.as_stored("trials")
    own = [shown.get(key) for key in trials[TRIAL_KEY].iter_rows()]
    tables = {"periods": periods}
    if rows or "period_start" in trials.columns:
        pages = [
            max(page for page, *_ in each.periods) + 1 if each and each.periods else None for each in own
        ]
        tables["trials"] = trials.with_columns(
            pl.Series("pages", pages, pl.Int32).fill_null(trials["pages"]),
            pl.Series("period_start", [each and each.start for each in own], pl.String),
            pl.Series("period_end", [each and each.end for each in own], pl.String),
        )
    if len(given := source.as_stored("fixations")):
        # The whole ones are kept, so that another period can be chosen later.
        whole = source.as_stored("tracker_fixations")
        if source.needs_periods:
            whole = tables["tracker_fixations"] = given
        is_trackers = len(whole) and given.equals(within_periods(whole, source.as_stored("periods")))
        tables["fixations"] = within_periods(whole if is_trackers else given, periods)
    moved = [(*key, old, new) for key, each in shown.items() for old, new in each.pages.items() if old != new]
    return tables | (_with_pages_moved(source, moved) if moved else {})


def _with_pages_moved(source: Source, moved: list[tuple]) -> dict[str, pl.DataFrame]:
    """The boxes of screens outside the period go, or their words would count as skipped."""
    types = {"participant": pl.String, "trial": pl.String, "page": pl.Int32, "new_page": pl.Int32}
    moves = pl.DataFrame(moved, types, orient="row").with_columns(is_moved=True)
    page = pl.when("is_moved").then("new_page").otherwise("page")

    def on_new_pages(table: pl.DataFrame) -> pl.DataFrame:
        kept = (
            left_join(table, moves, PAGE_KEY).with_columns(page=page).drop_nulls("page").select(table.columns)
        )
        first_row = pl.col("index").min().over(TRIAL_KEY)
        return kept.with_row_index().sort(first_row, "page", "index").drop("index")

    words = on_new_pages(source.as_stored("words"))
    words = words.with_columns(new_index=pl.int_range(pl.len(), dtype=pl.Int32).over(TRIAL_KEY))
    regions = source.as_stored("regions")
    for edge in ("first_word", "last_word"):
        indexes = words.select(*TRIAL_KEY, pl.col("word_index").alias(edge), "new_index")
        regions = inner_join(regions, indexes, [*TRIAL_KEY, edge])
        regions = regions.with_columns(pl.col("new_index").alias(edge)).drop("new_index")
    events, is_boxes = source.as_stored("events"), pl.col("kind") == "boxes"
    paged = events.with_columns(page=pl.when(is_boxes).then(pl.col("value").cast(pl.Int32, strict=False)))
    value = pl.when(is_boxes).then(page.cast(pl.String)).otherwise("value")
    return {
        "words": words.with_columns(word_index="new_index").drop("new_index"),
        "areas": on_new_pages(source.as_stored("areas")),
        "regions": regions,
        "events": left_join(paged, moves, PAGE_KEY).with_columns(value=value).select(events.columns),
    }


def _note(shown: Sequence[Shown], marks: Sequence[Sequence[TrialMessage]]) -> str:
    def trials(count: int) -> str:
        return f"{count:,} trial{'s' * (count != 1)}"

    counts = Counter((each.start, each.end) for each in shown if not each.is_empty)
    untold, empty = counts.pop((None, None), 0), sum(each.is_empty for each in shown)
    parts = [
        f"runs from {start or UNTOLD[0]} to {end or UNTOLD[1]} in {trials(count)}"
        for (start, end), count in counts.most_common()
    ]
    parts += [f"is empty in {trials(empty)}, where the message that starts it never came"] * bool(empty)
    parts += [f"cannot be told in {trials(untold)}, where all gaze counts"] * bool(untold)
    note = f"The interest period {'; '.join(parts)}."
    if paged := sum(len({page for page, *_ in each.periods}) > 1 for each in shown):
        note += f" In {trials(paged)} it holds several screens, and each is a page."
    is_unsure = untold or any(start is None for start, _ in counts)
    return f"{note} --period-start and --period-end name other messages.{f' {_usual(marks)}' * bool(is_unsure and marks)}"


def _usual(marks: Sequence[Sequence[TrialMessage]]) -> str:
    names = Counter(name for own in marks for name in dict.fromkeys(mark.name for mark in own))
    usual = [name for name, _ in names.most_common(12) if not re.match("TRIAL|st(art|op)_trial", name)]
    return f"The commonest are: {', '.join(usual)}." if usual else "The trials have no messages of their own."
