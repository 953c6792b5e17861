"""The live part of one recording session: hears the tracker, and changes what is on the screen."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from gazerig.core.live import Candidate, Fixation, LiveTrial
from gazerig.core.page import Area
from gazerig.core.samples import Samples
from gazerig.core.scene import Scene
from gazerig.core.screen import Screen
from gazerig.gaze.events import Events
from gazerig.gaze.known_points import ChecksSoFar
from gazerig.live.meter import Meter
from gazerig.live.scoring import Scoring
from gazerig.live.supervised import SupervisedModel
from gazerig.presenter.contingent.hook import HookFollower, LivePage, SampleHook
from gazerig.presenter.frame import Caption, Frame, Mark
from gazerig.presenter.gaze_event_dispatch import GazeEventDispatcher
from gazerig.presenter.gaze_events import GazeEvents
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.live_fixations import LiveFixations, Showing
from gazerig.presenter.presentation import PageFollower
from gazerig.presenter.scrolling.painting import scrolled_marks
from gazerig.presenter.stage import Stage

_STEP_US, _LONGEST_WAIT_FOR_GAZE_US = 4000, 300_000


@dataclass(frozen=True)
class LiveSetup:
    """Who follows a run, and how.

    Attributes
    ----------
    models : sequence of SupervisedModel
        Already started.
    play : callable or None
        Sounds the value of the first model that has not been dropped.
    is_virtual : bool
        Virtual time stands still until the models have answered, so that the run repeats exactly.
    """

    models: Sequence[SupervisedModel]
    handlers: Sequence[GazeEvents | SampleHook]
    detector_name: str
    shows_meter: bool
    play: Callable[[float], None] | None
    is_virtual: bool
    warn: Callable[[str], None]
    shows_accuracy: bool = False


class LiveRun:
    """A `Watcher`, which adds itself to the stage. `labels` are all that the plan's stimuli can have."""

    def __init__(
        self,
        live_setup: LiveSetup,
        stage: Stage,
        typesetter: Typesetter,
        screen: Callable[[], Screen],
        labels: Collection[str],
    ) -> None:
        self._live_setup, self._stage, self._log = live_setup, stage, stage.log
        self._scoring = Scoring(live_setup.models, labels, self._record, self._report)
        self._dispatchers = [
            GazeEventDispatcher(handler, stage, typesetter, self._report)
            for handler in live_setup.handlers
            if isinstance(handler, GazeEvents)
        ]
        self._hooks = [handler for handler in live_setup.handlers if isinstance(handler, SampleHook)]
        self._fixations = LiveFixations(
            screen, live_setup.detector_name if live_setup.models else None, self._take_gaze, self._log.views
        )
        self._meter = (
            Meter(typesetter, shows_accuracy=live_setup.shows_accuracy)
            if live_setup.shows_meter and live_setup.models
            else None
        )
        self._meter_marks: tuple[Mark, ...] | None = None
        self._trials: dict[str, LiveTrial] = {}
        self._corrections = lru_cache(1)(lambda checks: ChecksSoFar(checks, screen()))
        self._latest_drawn_on: tuple[object, Frame] | None = None
        stage.watchers.append(self)

    @property
    def draws(self) -> bool:
        return bool(self._meter or self._dispatchers)

    @property
    def first_model(self) -> str | None:
        """The name of the first that has not been dropped."""
        return next((each.model.name for each in self._scoring.scorecards if not each.is_dropped), None)

    def listen(self, listener: Callable[[Fixation, float], None]) -> None:
        """To every value, as it is recorded."""
        self._scoring.listener = listener

    def catch_up(self) -> None:
        """After a trial, keep its picture up until the models have answered all of its gaze.

        Its last fixation ends only with the first sample on another screen, so the same picture counts as one.
        """
        stage, clock = self._stage, self._stage.rig.clock
        shown = stage.frame.scene
        waiting = Scene(
            "waiting", takes_typing=shown.takes_typing, takes_earlier_input=shown.takes_earlier_input
        )
        stage.show(replace(stage.frame, scene=waiting))
        deadline_us = clock.now_us() + _LONGEST_WAIT_FOR_GAZE_US
        while not (self._fixations.has_caught_up or stage.stop_reason) and clock.now_us() < deadline_us:
            stage.idle_until(clock.now_us() + _STEP_US)
        for model in self._live_setup.models:
            stage.meanwhile(model.wait)
        self._scoring.collect(wait=False)

    def rank(self, candidates: Sequence[Candidate]) -> list[float] | None:
        """The first model's scores, if it gives any. The recording goes on meanwhile."""
        scores = self._stage.meanwhile(lambda: self._live_setup.models[0].rank(candidates))
        self._scoring.collect(wait=False)
        return scores

    def keep_only(self, name: str | None) -> None:
        """The choice from the menu. One that names no model keeps them all."""
        scorecards = self._scoring.scorecards
        self._scoring.scorecards = [each for each in scorecards if each.model.name == name] or scorecards

    def begin_trial(self, shown: LiveTrial) -> None:
        self._trials[shown.trial] = shown
        self._scoring.begin_trial(shown)
        self._meter_marks = None

    def extend_trial(self, shown: LiveTrial) -> None:
        """The current trial has gained words, areas or pages."""
        self._trials[shown.trial] = shown
        self._scoring.extend_trial(shown)

    def answered(self, trial: str, answer: str | None, alternatives: Collection[str]) -> None:
        for model, target in self._scoring.answered(trial, answer, alternatives).items():
            self._log.score_target(trial, model, target)

    def next_document(self, candidates: Sequence[Candidate]) -> tuple[str, str] | None:
        """As `Scoring.next_document`. It may be called from another thread."""
        return self._scoring.next_document(candidates)

    def hooked(self, frame: Frame, under: PageFollower | None) -> PageFollower | None:
        trial, log = str(self._log.trial), self._log
        for hook in () if frame.scene.view else [*self._hooks]:
            earlier = self._trials[trial].pages[: frame.scene.page_number]
            view = LivePage(frame, trial, log.trial_columns, sum(len(page.words) for page in earlier))
            under = HookFollower(hook, view, frame, under, log.event, partial(self._drop_hook, hook))
        return under

    def with_drawings(self, frame: Frame) -> Frame:
        """A page of the current trial as it looks now: the same object until something changes."""
        if self._meter and self._meter_marks is None:
            self._meter_marks = self._meter.marks(self._scoring.scorecards)
        canvases = [each.canvas for each in self._dispatchers if each.showing == self._showing(frame)]
        meter = self._meter_marks if self._meter_marks and frame.has_free_margin else ()
        under = (*meter, *(mark for canvas in canvases for mark in canvas.under))
        over = tuple(mark for canvas in canvases for mark in canvas.over)
        if not (under or over):
            return frame
        key = frame, [*map(id, under)], [*map(id, over)]  # by identity, since a user's marks may not compare
        if not self._latest_drawn_on or self._latest_drawn_on[0] != key:
            self._latest_drawn_on = key, _drawn_on(frame, under, over)
        return self._latest_drawn_on[1]

    def appeared(self, flip_us: int) -> None:
        for dispatcher in self._dispatchers:
            if dispatcher.showing and dispatcher.showing == self._showing(self._stage.frame):
                dispatcher.log_drawings(dispatcher.showing, flip_us)

    def see(self, onset_us: int, trial: str | None, page: int | None) -> None:
        self._fixations.see(onset_us, trial, page)

    def hear(self, block: Samples, now_us: int) -> None:
        self._fixations.hear(block, now_us)
        if self._scoring.collect(wait=self._live_setup.is_virtual):
            self._meter_marks = None
            if operator := self._stage.rig.operator:
                operator.note = ";   ".join(each.progress for each in self._scoring.scorecards)

    def finish(self) -> None:
        self._fixations.finish()
        self._scoring.collect(wait=True)

    def _showing(self, frame: Frame) -> tuple[str | None, int]:
        return self._log.trial, frame.scene.page_number

    def _take_gaze(self, showing: Showing, samples: Samples, events: Events) -> None:
        views = self._log.views.get(showing)
        samples = views.on_page(samples) if views else samples
        if self._scoring.scorecards:
            checks = self._corrections(self._log.checks)
            self._scoring.feed(*showing, samples, events.fixations, checks, views)
        for dispatcher in self._dispatchers:
            dispatcher.feed(showing, self._trials[showing.trial].pages[showing.page], samples)

    def _record(self, row: dict[str, Any]) -> None:
        self._log.score(row | {"latency_ms": None} if self._live_setup.is_virtual else row)
        if self._live_setup.play and row["model"] == self.first_model and row["value"] is not None:
            self._live_setup.play(row["value"])

    def _drop_hook(self, hook: SampleHook, reason: str) -> None:
        self._hooks = [other for other in self._hooks if other is not hook]
        self._report(type(hook).__name__, reason)

    def _report(self, name: str, reason: str) -> None:
        self._log.event(self._stage.rig.clock.now_us(), "dropped", name, reason=reason)
        self._live_setup.warn(f"{name} is dropped, and the recording goes on: it {reason}.")


def _drawn_on(frame: Frame, under: Sequence[Mark], over: Sequence[Mark]) -> Frame:
    if view := frame.scene.view:
        under = [*scrolled_marks(under, view, are_behind=True)]
        over = [*scrolled_marks(over, view, are_behind=False)]
    drawings = tuple(
        Area("text", mark.text, box) if isinstance(mark, Caption) else Area("shape", "", box)
        for mark in (*under, *over)
        if (box := getattr(mark, "box", None))
    )
    scene = replace(frame.scene, drawings=(*frame.scene.drawings, *drawings))
    return replace(frame, scene=scene, marks=(*frame.marks, *under), over=(*frame.over, *over))
