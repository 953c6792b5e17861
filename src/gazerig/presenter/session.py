"""The trial loop: takes a participant through a plan."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

from gazerig.core.scene import InputEvent
from gazerig.presenter.frame import Frame
from gazerig.presenter.plan import Ask, Message, Plan, Trial
from gazerig.presenter.screens import CONFIRM_KEY, Screens
from gazerig.presenter.stage import Reply, Stage
from gazerig.presenter.widgets import TextBox

BACK_KEY = "left"
MAX_ANSWER_LETTERS = 2000


class Session:
    """`after_trial` is called when each trial's last question has been answered."""

    def __init__(self, plan: Plan, stage: Stage, after_trial: Callable[[], None] = lambda: None) -> None:
        self._plan, self._stage, self._log = plan, stage, stage.log
        self._after_trial = after_trial

    def run(self) -> str:
        """Return why the run ended: "finished", "escape" or the stage's `stop_reason`."""
        return self._stage.perform(self._steps, self._plan.finished)

    def _steps(self) -> None:
        for step in self._plan.steps:
            self._step(step)

    def _step(self, step: Message | Ask | Trial) -> None:
        if isinstance(step, Trial):
            self._trial(step)
        elif isinstance(step, Ask):
            self._ask(step)
        else:
            if step.wait:
                self._stage.hold(step.wait, duration_us=round(step.wait_ms * 1000))
            for frame in step.frames:
                self._stage.hold(frame)

    def _trial(self, trial: Trial) -> None:
        cross = self._plan.screens.cross(before=trial.frames[0])
        self._stage.attend("trial", cross)
        self._log.begin_trial(
            trial.id, trial.columns, [frame.scene.page for frame in trial.frames], trial.area_columns
        )
        if trial.block.cross_ms:
            cross_us = round(trial.block.cross_ms * 1000)
            self._stage.hold(
                cross, duration_us=cross_us, upcoming=trial.frames[0], trigger=self._plan.triggers.cross
            )
        limit_us = round(trial.block.duration_ms * 1000) if trial.block.duration_ms else None
        if trial.choose:
            self._choose_titles(trial, limit_us)
        else:
            self._turn_pages(trial, limit_us)
        self._log.end_stimulus()
        for ask in trial.asks:
            self._ask(ask)
        self._log.end_trial()
        self._after_trial()

    def _turn_pages(self, trial: Trial, limit_us: int | None) -> None:
        """The time limit is for the whole stimulus. A picture with one cannot be ended sooner."""
        frames, page, shown_us = trial.frames, 0, 0
        if limit_us and frames[0].scene.kind == "image":
            frames = [replace(frames[0], scene=replace(frames[0].scene, continue_key=None))]
        after = [*frames[1:], trial.asks[0].frame if trial.asks else None]
        while page < len(frames):
            reply = self._stage.hold(
                frames[page],
                duration_us=limit_us and limit_us - shown_us,
                other_keys=(BACK_KEY,) if trial.block.page_back and page else (),
                upcoming=after[page],
                trigger=trial.trigger,
            )
            if reply.kind == "timeout":
                return
            shown_us += reply.shown_us
            page += -1 if reply.value == BACK_KEY else 1

    def _choose_titles(self, trial: Trial, limit_us: int | None) -> None:
        frame, shown_us = trial.frames[0], 0
        for chosen_count in range(trial.choose):
            trigger = 0 if chosen_count else trial.trigger
            reply = self._stage.hold(frame, duration_us=limit_us and limit_us - shown_us, trigger=trigger)
            shown_us += reply.shown_us
            answer = reply.value if reply.kind == "choice" else None
            self._respond(reply, "choice", answer, None, shown_us)
            if answer is None:
                return
            chosen = next(choice for choice in frame.scene.choices if choice.value == answer)
            others = tuple(choice for choice in frame.scene.choices if choice is not chosen)
            frame = replace(
                frame, scene=replace(frame.scene, choices=others), highlights=(*frame.highlights, chosen.box)
            )

    def _ask(self, ask: Ask) -> None:
        question = ask.question
        if question.answers:
            reply = self._stage.hold(ask.frame, trigger=self._plan.triggers.question)
            answer = reply.value
        else:
            reply, answer = self._take_typing(ask.frame)
        given = None if reply.kind == "skip" else answer
        correct = (
            None
            if question.correct is None or given is None
            else given.casefold() == question.correct.casefold()
        )
        self._respond(reply, question.name, given, correct, reply.shown_us)

    def _respond(
        self, reply: Reply, name: str, answer: str | None, correct: bool | None, after_us: int
    ) -> None:
        if answer is not None:
            self._stage.send_trigger(self._plan.triggers.response)
        self._log.response(reply.t_us, name, answer, correct, after_us / 1000)

    def _take_typing(self, form: Frame) -> tuple[Reply, str]:
        typing = _Typing(self._plan.screens, form)
        reply = self._stage.hold(typing.frame(), interaction=typing, trigger=self._plan.triggers.question)
        return reply, typing.box.text.strip()


class _Typing:
    """An `Interaction` with a form."""

    def __init__(self, screens: Screens, form: Frame) -> None:
        self.box = TextBox(most_letters=MAX_ANSWER_LETTERS)
        self._with_answer = lru_cache(1)(partial(screens.typed, form))

    def respond(self, event: InputEvent) -> bool:
        self.box = self.box.after(event)
        return event.kind == "key" and event.value == CONFIRM_KEY

    def frame(self) -> Frame:
        return self._with_answer(self.box.text)
