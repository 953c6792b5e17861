"""One trial's stimulus while it is on display."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from gazerig.core.live import Candidate, LiveTrial
from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent
from gazerig.presenter.experiment import Block
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.stage import ScreenOutcome, Stage

BACK_KEY = "left"
_FRESH_US = 300_000

Note = Callable[..., None]
"""Logs an event of the trial: its time, kind and value, and its detail by name."""


class PageFollower(Protocol):
    """Changes a page as samples or keys come. It `is_urgent` while a change may be due at any moment.

    It `is_settled` once no more can come.
    """

    is_urgent: bool = False
    is_settled: bool = False

    def opening(self, gaze: Samples, now_us: int) -> None:
        """The page is about to appear, or to come back. `gaze` is that of the last moments."""

    def hear(self, block: Samples, now_us: int) -> None: ...

    def respond(self, event: InputEvent) -> bool:
        """Take a key, a click or a turn of the wheel. True ends the page."""
        return False

    def frame(self) -> Frame:
        """The same object until something has changed."""

    def appeared(self, flip_us: int) -> None:
        """The latest frame has been on display since `flip_us`."""

    def close(self) -> None:
        """The page has gone, but may be turned back to."""


class TrialFollower(Protocol):
    """Live models and gaze events, as the trial loop sees them."""

    @property
    def draws(self) -> bool:
        """Whether it may draw on a stimulus."""

    def keep_only(self, name: str | None) -> None:
        """Take the participant's choice from the menu of models."""

    def begin_trial(self, shown: LiveTrial) -> None: ...

    def answered(self, trial: str, answer: str | None, alternatives: Collection[str]) -> None: ...

    def next_document(self, candidates: Sequence[Candidate]) -> tuple[str, str] | None:
        """The model that has a choice, and the ID that it chose."""

    def hooked(self, frame: Frame, under: PageFollower | None) -> PageFollower | None:
        """What follows gaze on a page that is about to appear: `under`, with any hooks for samples."""

    def with_drawings(self, frame: Frame) -> Frame:
        """The page with whatever is drawn on it now."""

    def appeared(self, flip_us: int) -> None:
        """What `with_drawings` last gave has been on display since `flip_us`."""


@dataclass
class Presentation:
    """What a kind of stimulus shows its `frames` through.

    Attributes
    ----------
    next_screen : Frame or None
        The question that follows, if any.
    respond : callable
        Logs a response: its time, name, answer, whether it is correct, and the microseconds that it took.
    shown_us : int
        How long the stimulus has been visible. The block's time limit is for all its pages together.
    followers : dict
        For the pages that change with gaze, by their numbers.
    """

    stage: Stage
    block: Block
    frames: Sequence[Frame]
    next_screen: Frame | None
    trigger: int
    live: TrialFollower | None
    respond: Callable[[int, str, str | None, bool | None, int], None]
    shown_us: int = 0
    followers: dict[int, PageFollower] = field(default_factory=dict)

    def hold(
        self,
        frame: Frame,
        *,
        other_keys: Collection[str] = (),
        upcoming: Frame | None = None,
        sends_trigger: bool = True,
    ) -> ScreenOutcome:
        """Show one page, with what live models and gaze events draw on it, until it is ended or time is up."""
        live = self.live if self.live and self.live.draws else None
        follower = self.followers.get(frame.scene.page_number)
        if self.live:
            follower = self.live.hooked(frame, follower)
        drawn_on = _DrawnOn(self.stage, frame, other_keys, live, follower) if live or follower else None
        if follower and upcoming and upcoming.sheets:
            upcoming = None  # drawing its versions would hold up this page's changes
        limit_ms = self.block.duration_ms
        outcome = self.stage.hold(
            frame,
            duration_us=round(limit_ms * 1000) - self.shown_us if limit_ms else None,
            other_keys=other_keys,
            upcoming=upcoming,
            interaction=drawn_on,
            trigger=self.trigger if sends_trigger else 0,
        )
        if follower:
            follower.close()
        self.shown_us += outcome.shown_us
        return outcome

    def turn_pages(self) -> None:
        page, after = 0, [*self.frames[1:], self.next_screen]
        while page < len(self.frames):
            other_keys = (BACK_KEY,) if self.block.page_back and page else ()
            outcome = self.hold(self.frames[page], other_keys=other_keys, upcoming=after[page])
            if outcome.kind == "timeout":
                return
            page += -1 if outcome.value == BACK_KEY else 1


class _DrawnOn(Interaction):
    """A page that follows gaze or is drawn on, and that ends as it otherwise would."""

    follows_gaze = True

    def __init__(
        self,
        stage: Stage,
        plain: Frame,
        other_keys: Collection[str],
        live: TrialFollower | None,
        follower: PageFollower | None,
    ) -> None:
        self._stage, self._plain, self._other_keys = stage, plain, other_keys
        self._live, self._follower = live, follower
        self.follows_samples = follower is not None

    def respond(self, event: InputEvent) -> bool:
        is_ended = self._plain.scene.is_ended_by(event, self._other_keys)
        return is_ended or bool(self._follower and self._follower.respond(event))

    def opening(self, frame: Frame) -> Frame:
        if self._follower:
            self._stage.pump()
            now_us = self._stage.rig.clock.now_us()
            self._follower.opening(self._stage.recent.between(now_us - _FRESH_US, now_us + 1), now_us)
        return self.frame()

    def hear(self, block: Samples, now_us: int) -> None:
        if self._follower:
            self._follower.hear(block, now_us)
            self.is_urgent = self._follower.is_urgent
            self.is_settled = self._follower.is_settled and not self._live

    def frame(self) -> Frame:
        frame = self._follower.frame() if self._follower else self._plain
        return self._live.with_drawings(frame) if self._live else frame

    def appeared(self, flip_us: int) -> None:
        for each in (self._follower, self._live):
            if each:
                each.appeared(flip_us)
