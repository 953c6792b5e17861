"""`replay:PATH`.

A recording that is replayed into the experiment it came from repeats in full: samples, onsets, keys and
clicks. Any other gaze is played trial by trial, each from the onset of a stimulus.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, get_args, get_type_hints

import polars as pl

from gazerig.analysis.data import open_data
from gazerig.backends.backend import Connection, Surroundings, TrackerBackend
from gazerig.backends.key_pressers import KeyPresser, bystander
from gazerig.core.address import Address
from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.core.samples import Samples
from gazerig.core.scene import NEVER_US, SERVICE_KINDS, STIMULUS_KINDS, InputEvent, Scene, SceneKind
from gazerig.core.screen import Geometry
from gazerig.core.tracker import TrackerInfo
from gazerig.core.viewport import Viewport
from gazerig.core.views import View
from gazerig.drivers.replay import ReplayTracker
from gazerig.gaze.known_points import TARGET
from gazerig.gaze.quality import Tally
from gazerig.presenter.contingent.cross import CROSS_EVENT, WaitingCross
from gazerig.presenter.frame import Frame
from gazerig.presenter.plan import Plan
from gazerig.presenter.rig import DisplayLost
from gazerig.presenter.stage import RecordedEvent, Stage
from gazerig.storage.dataset import Place, answers_outside_trials
from gazerig.storage.log import CALIBRATION_CHANGES
from gazerig.storage.manifest import Manifest
from gazerig.storage.views import views_by_page

_INPUT_KINDS = get_args(get_type_hints(InputEvent)["kind"])


class ReplayBackend(TrackerBackend):
    supports_virtual_time = True
    recorded: Manifest

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        wanted = address.read_options(participant=str).get("participant")
        if not address.target:
            raise InputError("Say what to replay, as in replay:data/p01 or replay:gaze.csv.")
        stretches = [
            (source, place, samples)
            for source in open_data(address.target).sources
            for place, samples in source.stretches()
            if wanted in (None, place.participant)
        ]
        participants = list(dict.fromkeys(place.participant for _, place, _ in stretches))
        if not participants:
            raise InputError(
                f"{address.target} has no samples{f' of {wanted!r}' if wanted else ''} to replay."
            )
        if len(participants) > 1:
            raise InputError(
                f"{address.target} holds {len(participants)} participants. "
                f"Choose one, as in replay:{address.target}?participant={participants[0]}"
            )
        self._source = stretches[0][0]
        self._stretches: list[tuple[Place, Samples]] = [
            (place, Samples.concatenate([samples for _, _, samples in pieces]))
            for place, pieces in groupby(stretches, key=lambda stretch: stretch[1])
        ]
        self.recorded = self._source.manifest
        self._events = self._source.table("events").filter(pl.col("participant").eq_missing(participants[0]))
        self._views_by_page = views_by_page(self._source.table("views"))
        self.start_us = self.recorded.segments[0].start_us if self.recorded.segments else 0
        self.recorded_trials = len({place.trial for place, _ in self._stretches} - {None})

    def adjust_plan(self, plan: Plan, corpus: Sequence[Document]) -> Plan:
        """The gaze belongs to the documents that were read, whatever a model would choose now."""
        if not plan.pending_trials or plan.digest() != self.recorded.settings.get("plan_digest"):
            return plan
        answers, by_id = answers_outside_trials(self._source), {document.id: document for document in corpus}
        for pending in plan.pending_trials:
            pending.document_draw.recorded_topic = answers.get(pending.document_draw.name)
        shown = self._source.table("trials").select("trial", "doc_id").iter_rows()
        return plan.with_documents({trial: by_id[doc_id] for trial, doc_id in shown if doc_id in by_id})

    def geometry(self, given: Geometry, viewport: Viewport) -> Geometry:
        """That of the screen on which the gaze was recorded, however it is shown now."""
        return self.recorded.screen.updated(given)

    def connect(self, surroundings: Surroundings) -> Connection:
        if surroundings.plan_digest is None:
            return Connection(ReplayTracker(self._end_to_end(), self._info(), surroundings.clock))
        if surroundings.segment:
            raise InputError("A replay cannot be resumed. Run it again with another --out.")
        if (
            surroundings.plan_digest == self.recorded.settings.get("plan_digest")
            and len(self.recorded.segments) == 1
        ):
            return self._in_full(surroundings)
        if self._source.has_words:
            notes.warning("The replay is not of one session of this experiment, so only its gaze is played.")
        return self._trial_by_trial(surroundings)

    def _info(self) -> TrackerInfo:
        tally = Tally()
        for _, samples in self._stretches:
            tally.add(samples)
        unknown = TrackerInfo(
            "a file", round(tally.rate_hz or 0, 2), "cyclopean", None, self.recorded.simulated
        )
        info = self.recorded.tracker or unknown
        return replace(info, name=f"replay of {info.name}")

    def _end_to_end(self) -> Samples:
        """Where the clock restarts between trials, the next one follows a tenth of a second later."""
        blocks: list[Samples] = []
        shift_us = 0
        for _, samples in self._stretches:
            if blocks and samples.t_us[0] + shift_us < blocks[-1].t_us[-1]:
                shift_us = int(blocks[-1].t_us[-1] - samples.t_us[0]) + 100_000
            blocks.append(replace(samples, t_us=samples.t_us + shift_us))
        return Samples.concatenate(blocks)

    def _in_full(self, surroundings: Surroundings) -> Connection:
        tracker = ReplayTracker(self._end_to_end(), self._info(), surroundings.clock, self.start_us)
        screens = deque(
            self._source.table("screens").select("start_us", "end_us", "kind", *TARGET).iter_rows()
        )
        actions = deque(
            map(_input_event, self._events.filter(pl.col("kind").is_in(_INPUT_KINDS)).iter_rows(named=True))
        )
        cut_short = not self.recorded.complete

        def respond(scene: Scene, onset_us: int) -> list[InputEvent]:
            if not screens:
                return [InputEvent(onset_us, "quit")]
            end_us = screens.popleft()[1]
            due = []
            while actions and (actions[0].t_us < end_us or not screens):
                due.append(actions.popleft())
            if cut_short and not screens:
                due.append(InputEvent(end_us, "quit"))
            return [action._replace(t_us=action.t_us + tracker.shift_us) for action in due]

        pauses_us = frozenset(self._events.filter(kind="display_awaited")["t_us"])
        failed_flips_us = set(pauses_us)

        def next_flip_us() -> int:
            if screens and screens[0][0] in failed_flips_us:
                failed_flips_us.remove(screens[0][0])
                raise DisplayLost
            return screens[0][0] + tracker.shift_us if screens else 0

        def views_of(trial: str | None) -> list[tuple[int, View]]:
            return self._views(trial, tracker.shift_us)

        frame_us = self.recorded.segments[0].display.get("frame_us")
        return Connection(
            tracker,
            KeyPresser(respond),
            next_flip_us,
            frame_us,
            maintenance=_RecordedMaintenance(
                tracker, screens, self._checks(), pauses_us, self._events, views_of
            ),
        )

    def _views(self, trial: str | None, shift_us: int) -> list[tuple[int, View]]:
        """Of a trial's first page."""
        views = self._views_by_page.get((self._stretches[0][0].participant, trial, 0))
        return [(t_us + shift_us, view) for t_us, view in views.listed()] if views else []

    def _checks(self) -> deque[dict[str, Any]]:
        """The dots of validations and drift checks, and the events that say which calibration was kept."""
        changes = self._events.filter(pl.col("kind").is_in(CALIBRATION_CHANGES))
        rows = [*self._source.table("validations").to_dicts(), *changes.to_dicts()]
        return deque(sorted(rows, key=lambda row: row["t_us"]))

    def _trial_by_trial(self, surroundings: Surroundings) -> Connection:
        tracker = ReplayTracker(Samples.empty(), self._info(), surroundings.clock)
        pages_by_trial: dict[str, dict[int | None, list[Samples]]] = defaultdict(lambda: defaultdict(list))
        for place, samples in self._stretches:
            if place.trial is not None:
                pages_by_trial[place.trial][place.page].append(samples)
        unplayed = deque(pages_by_trial.items())
        pages: dict[int | None, list[Samples]] = {}
        views: list[tuple[int, View]] = []

        def play(scene: Scene, onset_us: int) -> int:
            nonlocal pages
            trial = None
            if scene.page_number == 0:
                trial, pages = unplayed.popleft() if unplayed else (None, {})
            if not (take := Samples.concatenate(pages.get(scene.page_number, []))):
                return 0
            views[:] = self._views(trial, onset_us - int(take.t_us[0]))
            tracker.cue(take, onset_us)
            return int(take.t_us[-1] - take.t_us[0])

        return Connection(
            tracker,
            bystander(play),
            trial_limit=len(unplayed),
            maintenance=_RecordedMaintenance(tracker, deque(), deque(), recorded_views=lambda trial: views),
        )


@dataclass(frozen=True)
class _RecordedMaintenance:
    """Waits as long as the recording spent on calibrations and drift checks, and logs their results again."""

    tracker: ReplayTracker
    screens: deque[tuple[int, int, SceneKind, float | None, float | None]]
    checks: deque[dict[str, Any]]
    display_pauses_us: frozenset[int] = frozenset()
    """When pauses for a lost display began. The stage shows those by itself."""
    events: pl.DataFrame | None = None
    recorded_views: Callable[[str | None], list[tuple[int, View]]] = lambda trial: []

    def attend(self, stage: Stage, occasion: str, upcoming: Frame | None = None) -> None:
        if occasion == "start" and self.screens:  # or the wait for the first screen would pass for a freeze
            stage.idle_until(self.screens[0][0] + self.tracker.shift_us - stage.rig.display.frame_us)
        while (screen := self._next_screen()) and screen[2] in SERVICE_KINDS:
            _, end_us, kind, x_px, y_px = screen
            target_px = None if x_px is None or y_px is None else (x_px, y_px)
            stage.show(Frame(Scene(kind, target_px=target_px), stage.frame.typesetter))
            while stage.wait(end_us + self.tracker.shift_us):
                pass
            while self.checks and self.checks[0]["t_us"] <= end_us:
                row = self.checks.popleft()
                t_us, what = row.pop("t_us") + self.tracker.shift_us, row.pop("kind")
                if what in CALIBRATION_CHANGES:
                    stage.log.event(t_us, what, row["value"], **json.loads(row["detail"] or "{}"))
                else:
                    stage.log.validation(t_us, what, row["check"], row)

    def _next_screen(self) -> tuple[int, int, SceneKind, float | None, float | None] | None:
        return next((screen for screen in self.screens if screen[0] not in self.display_pauses_us), None)

    def is_silent(self, stage: Stage) -> bool:
        return False

    def hold_cross(self, cross: WaitingCross) -> None:
        """As it was, since replayed samples arrive sooner than they did. Trial by trial, there is no gaze to await."""
        stage = cross.stage
        if (attempts := self.recorded_events(stage.log.trial, [CROSS_EVENT])) is None:
            cross.until(
                stage.rig.clock.now_us() + round(1000 * cross.settings.rest_ms) + stage.rig.display.frame_us
            )
            return
        for t_us, kind, result, detail in attempts:
            cross.until(None if result == "skipped" else t_us)
            stage.log.event(t_us, kind, result, **detail)
            self.attend(stage, "trial")
        if (screen := self._next_screen()) and screen[2] == "target":  # the run was stopped at this cross
            onset_us = next((each[0] for each in self.screens if each[2] in STIMULUS_KINDS), NEVER_US)
            cross.until(onset_us + self.tracker.shift_us)

    def recorded_events(self, trial: str | None, kinds: Collection[str]) -> list[RecordedEvent] | None:
        if self.events is None:
            return None
        rows = self.events.filter(pl.col("kind").is_in(list(kinds)), trial=trial)
        return [
            RecordedEvent(t_us + self.tracker.shift_us, kind, value, json.loads(detail or "{}"))
            for t_us, kind, value, detail in rows.select(RecordedEvent._fields).iter_rows()
        ]


def _input_event(row: dict) -> InputEvent:
    detail = json.loads(row["detail"] or "{}")
    return InputEvent(
        row["t_us"], row["kind"], row["value"] or "", (detail["x_px"], detail["y_px"]) if detail else None
    )
