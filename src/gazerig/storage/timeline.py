"""How the entries of a run's log become the tables of a data set.

Samples arrive later than their stamps, so they are given to trials here, by time, and never on arrival.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.scene import NEVER_US, STIMULUS_KINDS
from gazerig.storage.journal import Entry
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, SCHEMAS, conform, table_from_rows
from gazerig.storage.skips import with_skipped_incomplete
from gazerig.storage.views import view_table


class Timeline:
    """The entries of one participant's clock segment, as tables."""

    def __init__(
        self, entries: Iterable[Entry], participant: str | None, segment: int, last_sample_us: int | None
    ) -> None:
        self.participant = participant
        self._constants = {"participant": participant, "segment": segment}
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        times_us = [last_sample_us or 0]
        for entry in entries:
            self._entries[entry["entry"]].append(entry | self._constants)
            times_us.append(entry.get("t_us", 0))
        self.end_us: int = max(times_us)
        screens = self._entries["screen"]
        ends_us = [screen["t_us"] for screen in screens[1:]] + [self.end_us]
        self._screens = [
            screen | {"start_us": screen["t_us"], "end_us": end_us}
            for screen, end_us in zip(screens, ends_us, strict=False)
        ]

    @property
    def ended(self) -> str:
        """Why the segment ended. A journal without an `end` event was cut short by a crash."""
        reasons = [event["value"] for event in self._entries["event"] if event["kind"] == "end"]
        return reasons[-1] if reasons else "crash"

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table but the samples."""
        trials = self._shown_trials()
        accepted = {
            event["value"] for event in self._entries["event"] if event["kind"] == "calibration_accepted"
        }
        validations = (
            row | {"accepted": str(row["check"]) in accepted} for row in self._entries["validation"]
        )
        last_answers = {(row["trial"], row["question"]): row for row in self._entries["revisable_response"]}
        screens = table_from_rows("screens", self._screens)
        events = table_from_rows("events", self._entries["event"]).sort("t_us", maintain_order=True)
        shown = {trial["trial"] for trial in trials}
        views, pictures = (
            [entry for entry in self._entries[kind] if entry["trial"] in shown]
            for kind in ("view", "picture")
        )
        scrolling = {"views": view_table(views), "pictures": table_from_rows("pictures", pictures)}
        return {
            "trials": with_skipped_incomplete(_trial_table(trials), screens, events),
            "screens": screens,
            "words": _word_table(trials),
            "areas": _area_table(trials),
            "regions": _region_table(trials),
            "responses": table_from_rows("responses", [*self._entries["response"], *last_answers.values()]),
            "validations": table_from_rows("validations", validations),
            "events": events,
            "scores": score_table(self._entries["score"], self._entries["score_target"]),
        } | {name: table for name, table in scrolling.items() if len(table)}

    def sample_table(self, block: Samples) -> pl.DataFrame:
        table = self.place(pl.DataFrame(block.columns()), "t_us")
        return conform("samples", table.with_columns(segment=self._constants["segment"]))

    def place(self, table: pl.DataFrame, time_column: str) -> pl.DataFrame:
        """Put `participant`, and the `trial` and `page` whose stimulus was on display, before each row."""
        shown = [self._constants] + [
            screen if screen["kind"] in STIMULUS_KINDS else self._constants for screen in self._screens
        ]
        onsets_us = np.array([screen["start_us"] for screen in self._screens] + [NEVER_US])
        rows = np.searchsorted(onsets_us, table[time_column].to_numpy(), side="right")
        return table_from_rows("screens", shown).select(PAGE_KEY)[rows].hstack(table)

    def _shown_trials(self) -> list[Entry]:
        """A trial whose stimulus never appeared did not take place, and is run again on resuming."""
        spans: dict[str, dict[str, int]] = {}
        pages_shown: dict[str, int] = defaultdict(int)
        for screen in self._screens:
            if screen["kind"] in STIMULUS_KINDS and screen["trial"] is not None:  # 0.2.0's lists had none
                span = spans.setdefault(screen["trial"], {"start_us": screen["start_us"]})
                span["end_us"] = screen["end_us"]
                pages_shown[screen["trial"]] = max(pages_shown[screen["trial"]], screen["page"] + 1)
        ended = {entry["trial"] for entry in self._entries["stimulus_end"]}
        added: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._entries["page"]:
            added[entry["trial"]].append(entry["layout"])
        amended = {entry["trial"]: entry["columns"] for entry in self._entries["amendment"]}
        more: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._entries["more"]:
            more[entry["trial"]].append(entry)
        trials = [
            {"pages": len(trial["layout"])}
            | trial
            | amended.get(trial["trial"], {})
            | spans[trial["trial"]]
            | {"complete": trial["trial"] in ended}
            # Words that never appeared must not pass for skipped ones.
            | {"layout": [*trial["layout"], *added[trial["trial"]]][: pages_shown[trial["trial"]]]}
            for trial in self._entries["trial"]
            if trial["trial"] in spans
        ]
        return [_extended(trial, more[trial["trial"]]) for trial in trials]


def _extended(trial: Entry, additions: Sequence[Entry]) -> Entry:
    if not additions:
        return trial
    pages = [{name: list(layout[name]) for name in ("words", "areas")} for layout in trial["layout"]]
    columns = dict(trial["area_columns"])
    for more in additions:
        for page in pages[more["page"] : more["page"] + 1]:
            page["words"] += more["words"]
            page["areas"] += more["areas"]
            columns |= more["area_columns"]
    return trial | {"layout": pages, "area_columns": columns}


def score_table(scores: Iterable[Entry], late_targets: Iterable[Entry]) -> pl.DataFrame:
    """In an order that does not depend on which model was quicker."""
    late = {(row["trial"], row["model"]): row["target"] for row in late_targets}
    rows = (
        row | {"target": late.get((row["trial"], row["model"]))} if row["target"] is None else row
        for row in scores
    )
    return table_from_rows("scores", sorted(rows, key=lambda row: (row["start_us"], row["model"])))


def layout_tables(participant: str | None, trial: str, pages: Sequence[Page]) -> dict[str, pl.DataFrame]:
    """The rows that these pages will have in the stored `words` and `areas`."""
    trials: list[Entry] = [
        {
            "participant": participant,
            "trial": trial,
            "layout": list(map(layout_of, pages)),
            "area_columns": {},
        }
    ]
    return {"words": _word_table(trials), "areas": _area_table(trials)}


def layout_of(page: Page) -> Entry:
    edges = list(page.letter_edges_px)
    return {"words": page.words, "areas": page.areas} | ({"letter_edges": edges} if any(edges) else {})


def _word_table(trials: Sequence[Entry]) -> pl.DataFrame:
    rows, edges = [], list[Sequence[float]]()
    for trial in trials:
        key, word_index, first_area = (trial["participant"], trial["trial"]), 0, 0
        for page, layout in enumerate(trial["layout"]):
            for text, box, line, area in layout["words"]:
                rows.append((*key, page, word_index, text, line, first_area + area, *box))
                word_index += 1
            first_area += len(layout["areas"])
            edges += layout.get("letter_edges") or [()] * len(layout["words"])
    table = pl.DataFrame(list(zip(*rows, strict=True)) or None, SCHEMAS["words"], orient="col", strict=False)
    if not any(edges):
        return table
    texts = {each: " ".join(f"{edge:g}" for edge in each) or None for each in set(map(tuple, edges))}
    return table.with_columns(pl.Series("letter_edges", [texts[tuple(each)] for each in edges], pl.String))


def _trial_table(trials: Sequence[Entry]) -> pl.DataFrame:
    details = [trial.get("details", {}) for trial in trials]
    displays = [trial.get("display", {}) for trial in trials]
    return table_from_rows("trials", trials).with_columns(
        *(pl.Series(name, [own.get(name) for own in displays]) for name in sorted(set().union(*displays))),
        *(
            pl.Series(name, [own.get(name) for own in details], pl.String)
            for name in sorted(set().union(*details))
        ),
    )


def _region_table(trials: Sequence[Entry]) -> pl.DataFrame:
    """The regions whose words all appeared."""
    rows = (
        trial | {"region": name, "first_word": first, "last_word": last}
        for trial in trials
        for name, first, last in trial.get("regions", ())
        if last < sum(len(layout["words"]) for layout in trial["layout"])
    )
    return table_from_rows("regions", rows)


def _area_table(trials: Sequence[Entry]) -> pl.DataFrame:
    rows = []
    for trial in trials:
        areas = [(page, area) for page, layout in enumerate(trial["layout"]) for area in layout["areas"]]
        for area_index, (page, (kind, name, box)) in enumerate(areas):
            values = {"page": page, "area_index": area_index, "kind": kind, "name": name}
            edges = dict(zip(BOX_COLUMNS, map(float, box), strict=True))
            rows.append(
                trial | values | edges | {"label": None, "doc_id": None} | trial["area_columns"].get(name, {})
            )
    return table_from_rows("areas", rows)
