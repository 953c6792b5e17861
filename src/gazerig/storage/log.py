"""What a run reports as it goes."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from gazerig.core.checks import Checks
from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.views import PagePicture, View, Views
from gazerig.storage.journal import Entry
from gazerig.storage.schema import BOX_COLUMNS
from gazerig.storage.timeline import Timeline, layout_of
from gazerig.storage.views import picture_name, store_picture

FINISHED = "finished"
CALIBRATION_CHANGES = ("calibration_accepted", "calibration_skipped")


class Sink(Protocol):
    """Where a log goes: a journal, or straight to tables."""

    def add(self, entry: Entry) -> None: ...

    def add_samples(self, block: Samples) -> None: ...


class Log:
    """Writes the entries of a run, which `Timeline` turns into tables.

    Each of `followers` is given every entry, as it is written. Pictures are kept in `folder`, if there is one.
    `views` has those of each page that scrolls, by its trial and number.
    """

    def __init__(self, sink: Sink, folder: Path | None = None) -> None:
        self._sink, self._folder = sink, folder
        self.views: dict[tuple[str | None, int], Views] = {}
        self.followers: list[Callable[[Entry], None]] = []
        self.samples = sink.add_samples
        self.trial: str | None = None
        self.trial_columns: Mapping[str, Any] = {}
        self._check_entries: list[Entry] = []
        self._check_tables: Checks | None = None

    @property
    def checks(self) -> Checks:
        """What is known so far of the tracker's error: the same object until there is more."""
        if self._check_tables is None:
            tables = Timeline(self._check_entries, None, 0, None).tables
            self._check_tables = Checks(tables["validations"], tables["events"])
        return self._check_tables

    def _add(self, entry: Entry) -> None:
        self._sink.add(entry)
        for follow in self.followers:
            follow(entry)

    def _add_check(self, entry: Entry) -> None:
        self._add(entry)
        self._check_entries.append(entry)
        self._check_tables = None

    def begin_trial(
        self, trial: str, columns: Mapping[str, Any], pages: Sequence[Page], area_columns: Mapping[str, Any]
    ) -> None:
        self.trial, self.trial_columns = trial, columns
        layout = list(map(layout_of, pages))
        self._add(
            {"entry": "trial", "trial": trial, **columns, "layout": layout, "area_columns": area_columns}
        )

    def add_page(self, page: Page) -> None:
        """For a stimulus too long to log at once. Its trial's columns then give the number of `pages`."""
        self._add({"entry": "page", "trial": self.trial, "layout": layout_of(page)})

    def extend_page(self, page: int, more: Page, area_columns: Mapping[str, Any]) -> None:
        """Words and areas that have appeared on the trial's last page. They count on from its earlier ones."""
        layout = layout_of(more)
        self._add(
            {"entry": "more", "trial": self.trial, "page": page, **layout, "area_columns": area_columns}
        )

    def view(self, t_us: int, page: int, view: View) -> None:
        self.views.setdefault((self.trial, page), Views()).add(t_us, view)
        self._add({"entry": "view", "trial": self.trial, "page": page, "t_us": t_us, "panes": view})

    def store_pictures(self, pictures: Iterable[PagePicture]) -> None:
        """It waits for the disk, and may be called from another thread."""
        for picture in pictures if self._folder else ():
            store_picture(self._folder or Path(), picture.png)

    def pictures(self, trial: str | None, page: int, stored: Iterable[PagePicture]) -> None:
        for box, png in stored if self._folder else ():
            edges = dict(zip(BOX_COLUMNS, map(float, box), strict=True))
            self._add({"entry": "picture", "trial": trial, "page": page, "file": picture_name(png), **edges})

    def amend_trial(self, trial: str, **columns: Any) -> None:
        """For what is known of a trial only after it has begun."""
        self._add({"entry": "amendment", "trial": trial, "columns": columns})

    def end_stimulus(self) -> None:
        """The trial's gaze is complete, whatever becomes of its questions."""
        self._add({"entry": "stimulus_end", "trial": self.trial})

    def end_trial(self) -> None:
        self.trial = None

    def screen(
        self, onset_us: int, kind: str, page: int | None, target_px: tuple[float, float] | None = None
    ) -> None:
        target = {"target_x_px": float(target_px[0]), "target_y_px": float(target_px[1])} if target_px else {}
        self._add(
            {"entry": "screen", "trial": self.trial, "t_us": onset_us, "kind": kind, "page": page} | target
        )

    def response(
        self, t_us: int, question: str, answer: str | None, correct: bool | None, response_ms: float
    ) -> None:
        values = {"question": question, "answer": answer, "correct": correct, "response_ms": response_ms}
        self._add({"entry": "response", "trial": self.trial, "t_us": t_us, **values})

    def revisable_response(
        self, trial: str, t_us: int, question: str, answer: str, response_ms: float | None
    ) -> None:
        """Of a trial's answers to such a question, the table holds only the last."""
        values = {"question": question, "answer": answer, "response_ms": response_ms}
        self._add({"entry": "revisable_response", "trial": trial, "t_us": t_us, **values})

    def validation(self, t_us: int, kind: str, check: int, point: Mapping[str, Any]) -> None:
        self._add_check({"entry": "validation", "t_us": t_us, "kind": kind, "check": check, **point})

    def accept_validation(self, t_us: int, check: int, *, good: bool) -> None:
        self.event(t_us, "calibration_accepted", str(check), good=good)

    def event(self, t_us: int, kind: str, value: str | None = None, **detail: Any) -> None:
        self.trial_event(self.trial, t_us, kind, value, **detail)

    def trial_event(
        self, trial: str | None, t_us: int, kind: str, value: str | None, /, **detail: Any
    ) -> None:
        """For what follows from gaze, which may arrive after its trial has ended."""
        values = {"kind": kind, "value": value, "detail": json.dumps(detail) if detail else None}
        add = self._add_check if kind in CALIBRATION_CHANGES else self._add
        add({"entry": "event", "trial": trial, "t_us": t_us, **values})

    def score(self, row: Mapping[str, Any]) -> None:
        self._add({"entry": "score", **row})

    def score_target(self, trial: str, model: str, target: int) -> None:
        """Set the target of this model's scores in this trial that were logged without one."""
        self._add({"entry": "score_target", "trial": trial, "model": model, "target": target})

    def end(self, t_us: int, reason: str) -> None:
        self.event(t_us, "end", reason)
