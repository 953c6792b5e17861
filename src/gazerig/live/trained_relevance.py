"""Trained relevance models, judging the trial so far at every fixation."""

from collections import deque
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.direction import mirrored
from gazerig.core.live import Fixation, ShownPage
from gazerig.core.page import Area, Box, Page
from gazerig.live.trained_classifier import LiveClassifier
from gazerig.proactive.relevance.collaborative import UserRatingProfile
from gazerig.proactive.relevance.context import Context
from gazerig.proactive.relevance.features import LIST_KINDS, own_names
from gazerig.proactive.relevance.mixtures import Combined
from gazerig.proactive.relevance.of_areas import IN_AREA, AreaFeatures
from gazerig.proactive.relevance.of_visits import VisitFeatures
from gazerig.proactive.rows import TitleVisits, TrialRows
from gazerig.proactive.running import Floats, Ints
from gazerig.proactive.saved import Model
from gazerig.proactive.tasks.word_features import pupil_of
from gazerig.proactive.word_features import LAG_US, ON_WORD, WORD, WordVisits, raise_to_largest

_WHOLE = 0
_PARTS_OF_A_RESULT = ("address", "snippet")
_Boxes = dict[str | None, tuple[int, Box]]
"""The unit and box that each name of an area stands for. None is the whole text."""


class LiveRelevance(LiveClassifier):
    """Of the document, or of the title, paragraph or picture that is being looked at, as the model was trained."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._families = model.header.features["features"].split("+")
        self._by_area = model.header.features["level"] == "area"
        self._sees_order = any(
            getattr(self._estimator, name, False) for name in ("order_features", "sees_order")
        )

    def _reset(self, participant: str) -> None:
        self._participant, self._position = participant, -1
        self._trial: _TrialSoFar | None = None
        self._contexts = [Context(own_names(family)) for family in self._families]
        names = ["layout_rank", "layout_words", *(name for each in self._contexts for name in each.names)]
        self._columns = {name: place for place, name in enumerate(names)}

    def page(self, page: ShownPage) -> None:
        if not self._trial or page.trial != self._trial.name:
            if self._trial and len(self._trial.units.listed):
                self._values(self._trial, is_final=True)
            self._trial, self._position = _TrialSoFar(page, self._families, self._by_area), self._position + 1
        self._trial.show(page)

    def fixation(self, fixation: Fixation) -> float | None:
        trial = self._trial
        assert trial
        unit, units = trial.feed(fixation), trial.units
        rows = self._judged(units)
        judged = units.listed[rows]
        if unit is None or unit not in judged:
            return None
        visits = trial.title_visits(judged, None if self._sees_order else unit)
        table = TrialRows(self._values(trial, is_final=False)[rows], self._columns, visits)
        needs_identifiers = isinstance(self._estimator, Combined | UserRatingProfile)
        shares = self._estimator.predict_proba(
            self._identified(table, trial, judged) if needs_identifiers else table
        )
        return self._value(shares[judged.searchsorted(unit)])

    def _judged(self, units: "_Units") -> Ints:
        """Beside titles, any paragraph looks well read. So a model keeps to the kinds that it was trained on."""
        if self._by_area:
            is_known = [units.areas[unit].kind in self._kinds for unit in units.listed]
        else:
            is_known = [any((kind in LIST_KINDS) == units.is_list for kind in self._kinds)] * len(
                units.listed
            )
        return np.flatnonzero(np.array(is_known, bool) | (not self._kinds))

    def _values(self, trial: "_TrialSoFar", *, is_final: bool) -> Floats:
        """Each feature is set against this reader's earlier trials only."""
        listed = trial.units.listed
        one_trial, reader = 0 * listed, 0 * listed + trial.units.is_list
        parts = (
            context.feed(np.array(list(own.values())).T[listed], one_trial, reader, is_final=is_final)
            for context, own in zip(self._contexts, trial.features(), strict=True)
        )
        return np.column_stack([np.arange(len(listed)), np.log1p(trial.units.word_counts[listed]), *parts])

    def _identified(self, rows: TrialRows, trial: "_TrialSoFar", judged: Ints) -> pl.DataFrame:
        """For the models that ask who read what."""
        texts = [" ".join(trial.units.words[unit]) for unit in judged]
        parts = [f"#{trial.units.areas[unit].name}" * self._by_area for unit in judged]
        return rows.table().with_columns(
            pl.Series("text", texts),
            pl.Series("item", [trial.doc_id + part for part in parts] if trial.doc_id else texts),
            participant=pl.lit(self._participant),
            position=self._position,
            clicked=pl.lit(None, pl.Boolean),
            word_count=trial.units.word_counts[judged],
        )


class _Units:
    """Those of the pages so far. Unit 0 is the whole text, or with `by_area` whatever is in no area.

    Attributes
    ----------
    listed : array
        Those that `relevance_table` would give a row.
    """

    def __init__(self, by_area: bool) -> None:
        self._by_area, self.is_list = by_area, False
        self.areas: list[Area] = [Area("", "", Box(0, 0, 0, 0))]
        self.words: list[list[str]] = [[]]

    def add(self, layout: Page) -> tuple[_Boxes, Ints, Ints]:
        """Returns the page's units; and each word's unit, and its place in that."""
        self.is_list |= any(area.kind in LIST_KINDS for area in layout.areas)
        by_name, unit_of_area = self._add_areas(layout) if self._by_area else (_as_whole(layout), {})
        is_listed = [not self.is_list or area.kind in LIST_KINDS for area in self.areas[1:]]
        self.listed = 1 + np.flatnonzero(is_listed) if self._by_area else np.array([_WHOLE])
        units, places = [unit_of_area.get(word.area, _WHOLE) for word in layout.words], []
        for unit, word in zip(units, layout.words, strict=True):
            places.append(len(self.words[unit]))
            self.words[unit].append(word.text)
        self.word_counts = np.array(list(map(len, self.words)), float)
        return by_name, np.array(units, np.int64), np.array(places, np.int64)

    def _add_areas(self, layout: Page) -> tuple[_Boxes, dict[int, int]]:
        """A result's address and snippet count for its title, which has the same name."""
        by_name: _Boxes = {}
        unit_of_area = {}
        for index, area in enumerate(layout.areas):
            unit = len(self.areas)
            self.areas.append(area)
            self.words.append([])
            first, box = by_name.setdefault(area.name, (unit, area.box))
            if area.kind in _PARTS_OF_A_RESULT:
                unit, by_name[area.name] = first, (first, _around([box, area.box]))
            unit_of_area[index] = unit
        return by_name, unit_of_area


def _as_whole(layout: Page) -> _Boxes:
    boxes = layout.word_boxes_px if layout.words else [area.box for area in layout.areas]
    return {None: (_WHOLE, _around(boxes))} if len(boxes) else {}


def _around(boxes: Any) -> Box:
    return Box(*np.min(boxes, axis=0)[:2], *np.max(boxes, axis=0)[2:])


class _TrialSoFar:
    """Feeds one trial's pages and fixations to the families of features."""

    def __init__(self, page: ShownPage, families: list[str], by_area: bool) -> None:
        self.name, self.doc_id, self.units = page.trial, page.doc_id, _Units(by_area)
        self._families, self._by_area = families, by_area
        self._on_words = _OnWords() if "visits" in families else None
        self._in_areas = AreaFeatures() if "areas" in families else None
        self._pages: dict[int, tuple[_Boxes, int, int]] = {}
        self._sizes: dict[int, tuple[int, int]] = {}
        self._latest_unit: int | None = None
        if self._in_areas:
            self._in_areas.feed(np.zeros(0, IN_AREA))

    def show(self, page: ShownPage) -> None:
        """A page that is known adds only what it has gained since."""
        whole, (word_count, area_count) = page.layout, self._sizes.get(page.page, (0, 0))
        if page.page in self._pages and (word_count, area_count) == (len(whole.words), len(whole.areas)):
            return
        self._sizes[page.page] = len(whole.words), len(whole.areas)
        layout = whole
        if page.page in self._pages:
            gained = tuple(word._replace(area=word.area - area_count) for word in whole.words[word_count:])
            layout = Page(gained, whole.areas[area_count:])
        first_row = int(sum(map(len, self.units.words)))
        by_name, units, places = self.units.add(layout)
        known, _, turn = self._pages.setdefault(page.page, ({}, first_row - page.first_word, whole.direction))
        known |= by_name if self._by_area else _as_whole(whole)
        if self._on_words:
            words = np.zeros(len(units), WORD)
            left_px, top_px, _, bottom_px = mirrored(layout.word_boxes_px, turn).T
            words["unit"], words["place"], words["word_in_unit"] = units, units, places
            words["left_px"], words["middle_px"] = left_px, (top_px + bottom_px) / 2
            self._on_words.running.add_words(words)

    def feed(self, fixation: Fixation) -> int | None:
        """Returns the fixation's unit, if there is anything to judge it by."""
        by_name, to_row, turn = self._pages[fixation.page]
        x_px = turn * fixation.x_px
        unit, box = by_name.get(fixation.area if self._by_area else None, (None, None))
        if self._on_words:
            self._on_words.feed(
                fixation, x_px, None if fixation.word_index is None else fixation.word_index + to_row
            )
        if self._in_areas and box:
            place = x_px, fixation.y_px, fixation.duration_ms, *mirrored(np.array([box]), turn)[0]
            self._in_areas.feed(np.array([(0, unit, unit, *place)], IN_AREA))
        elif self._in_areas and self._latest_unit is not None:
            self._in_areas.leave(np.array([self._latest_unit]))
        self._latest_unit = unit
        return unit if self._in_areas or (self._on_words and len(self._on_words.running.visits)) else None

    def features(self) -> list[dict[str, Floats]]:
        of_family = {
            "visits": self._on_words and self._on_words.features(self.units.word_counts),
            "areas": self._in_areas and self._in_areas.features(len(self.units.areas)),
        }
        return [features for family in self._families if (features := of_family[family])]

    def title_visits(self, judged: Ints, only_for: int | None) -> TitleVisits | None:
        """Without order, the HMM needs only the unit's own visits, and each that ends a pass through it."""
        if not self._on_words:
            return None
        title_of_unit = np.full(len(self.units.areas), -1)
        title_of_unit[judged] = np.arange(len(judged))
        visits = self._on_words.running.visits
        kept = np.flatnonzero((title_of_unit[visits["unit"]] >= 0) & (visits["totalFixDur"] > 0))
        if only_for is not None:
            is_own = visits["unit"][kept] == only_for
            kept = kept[is_own | np.append(False, is_own)[:-1]]
        unit, count, ms, word = (
            visits[name][kept] for name in ("unit", "fixCount", "totalFixDur", "word_in_unit")
        )
        return TitleVisits(title_of_unit[unit], count, ms, word, self.units.word_counts[unit], 0 * judged)


class _OnWords:
    """A visit is settled once the next has begun and the pupil after it is known. The others go to a copy."""

    def __init__(self) -> None:
        self.running = WordVisits()
        self._settled, self._settled_count = VisitFeatures(), 0
        self._awaited: deque[tuple[int, int]] = deque()  # a visit, and the start of one of its fixations
        self._pupil_sum, self._pupil_count = 0.0, 0

    def feed(self, fixation: Fixation, x_px: float, row: int | None) -> None:
        if len(fixation.samples):
            t_us, pupil = np.array(fixation.samples.t_us), pupil_of(fixation.samples)
        else:
            t_us, pupil = np.array([fixation.start_us]), np.array([fixation.pupil], float)
        known = pupil[~np.isnan(pupil)]
        self._pupil_sum, self._pupil_count = self._pupil_sum + known.sum(), self._pupil_count + len(known)
        if row is not None:
            during = _largest(t_us, pupil, [fixation.start_us], [fixation.end_us]).item()
            y_px = fixation.y_px if fixation.corrected_y_px is None else fixation.corrected_y_px
            self.running.feed(np.array([(row, x_px, y_px, fixation.duration_ms, during, np.nan)], ON_WORD))
            self._awaited.append((len(self.running.visits) - 1, fixation.start_us))
        visits = self.running.visits
        if self._awaited:
            awaited, starts_us = np.array(self._awaited).T
            after = _largest(t_us, pupil, starts_us + LAG_US[0], starts_us + LAG_US[1])
            np.fmax.at(visits["pupilDiamLag"], awaited, after)
        while self._awaited and self._awaited[0][1] + LAG_US[1] <= fixation.end_us:
            self._awaited.popleft()
        if (count := self._awaited[0][0] if self._awaited else len(visits) - 1) > self._settled_count:
            self._settled.feed(visits[self._settled_count : count])
            self._settled_count = count

    def features(self, word_counts: Floats) -> dict[str, Floats]:
        so_far = self._settled.copy()
        so_far.feed(self.running.visits[self._settled_count :])
        return so_far.features(word_counts, self._pupil_sum / max(1, self._pupil_count))


def _largest(t_us: Ints, values: Floats, starts_us: Any, ends_us: Any) -> Floats:
    largest = np.full(len(starts_us), np.nan)
    raise_to_largest(largest, np.array(starts_us), np.array(ends_us), t_us, values)
    return largest
