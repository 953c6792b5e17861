"""One trial's stimulus while it is on display."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from gazerig.core.live import Candidate, LiveTrial
from gazerig.core.scene import InputEvent
from gazerig.presenter.experiment import Block
from gazerig.presenter.frame import Frame
from gazerig.presenter.stage import Interaction, ScreenOutcome, Stage

BACK_KEY = "left"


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
    """

    stage: Stage
    block: Block
    frames: Sequence[Frame]
    next_screen: Frame | None
    trigger: int
    live: TrialFollower | None
    respond: Callable[[int, str, str | None, bool | None, int], None]
    shown_us: int = 0

    def hold(
        self,
        frame: Frame,
        *,
        other_keys: Collection[str] = (),
        upcoming: Frame | None = None,
        sends_trigger: bool = True,
    ) -> ScreenOutcome:
        """Show one page, with what live models and gaze events draw on it, until it is ended or time is up."""
        drawn_on = _DrawnOn(frame, other_keys, self.live) if self.live and self.live.draws else None
        limit_ms = self.block.duration_ms
        outcome = self.stage.hold(
            drawn_on.frame() if drawn_on else frame,
            duration_us=round(limit_ms * 1000) - self.shown_us if limit_ms else None,
            other_keys=other_keys,
            upcoming=upcoming,
            interaction=drawn_on,
            trigger=self.trigger if sends_trigger else 0,
        )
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


@dataclass
class _DrawnOn(Interaction):
    """A page that is drawn on, and that ends as it otherwise would."""

    plain: Frame
    other_keys: Collection[str]
    live: TrialFollower
    follows_gaze: bool = True

    def respond(self, event: InputEvent) -> bool:
        return self.plain.scene.is_ended_by(event, self.other_keys)

    def frame(self) -> Frame:
        return self.live.with_drawings(self.plain)

    def appeared(self, flip_us: int) -> None:
        self.live.appeared(flip_us)
