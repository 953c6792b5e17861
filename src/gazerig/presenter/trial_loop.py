"""The trial loop: takes a participant through a plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from gazerig.core.document import Document
from gazerig.core.live import Candidate, LiveTrial
from gazerig.core.scene import InputEvent, Scene
from gazerig.presenter.contingent.cross import hold_cross
from gazerig.presenter.experiment import Question
from gazerig.presenter.experiment.feedback import Feedback
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.plan import PendingTrial, Plan, QuestionStep, Step, Trial
from gazerig.presenter.presentation import Presentation, TrialFollower
from gazerig.presenter.screens import CONFIRM_KEY, Screens
from gazerig.presenter.stage import ScreenOutcome, Stage
from gazerig.presenter.widgets import TextBox

MAX_ANSWER_LETTERS = 2000
_LAST_GAZE_US = 400_000


class TrialLoop:
    """`after_trial` is called when each trial's last question has been answered."""

    def __init__(
        self,
        plan: Plan,
        stage: Stage,
        after_trial: Callable[[], None] = lambda: None,
        live: TrialFollower | None = None,
    ) -> None:
        self._plan, self._stage, self._log = plan, stage, stage.log
        self._after_trial, self._live = after_trial, live
        self._total = plan.trials_before + plan.trial_count

    def run(self) -> str:
        """Return why the run ended: "finished", "escape" or the stage's `stop_reason`."""
        self._tell_operator(f"{self._plan.trials_before} of {self._total} trials done")
        return self._stage.perform(self._steps, self._plan.finished)

    def _steps(self) -> None:
        if self._plan.model_menu:
            chosen = self._ask(self._plan.model_menu)
            if self._live:
                self._live.keep_only(chosen)
        for step in self._plan.steps:
            self._step(step)

    def _step(self, step: Step) -> None:
        if isinstance(step, Trial):
            self._trial(step)
        elif isinstance(step, PendingTrial):
            self._pending_trial(step)
        elif isinstance(step, QuestionStep):
            self._ask(step)
        else:
            if step.wait:
                self._stage.hold(step.wait, duration_us=round(step.wait_ms * 1000))
            for frame in step.frames:
                self._stage.hold(frame)

    def _pending_trial(self, pending: PendingTrial) -> None:
        document_draw = pending.document_draw
        if pending.menu and document_draw.topic is None:
            topics = self._stage.meanwhile(document_draw.open_topics)
            screens = self._plan.screens
            menu = screens.menu(pending.menu.question.prompt, topics, screens.wording.topic_name)
            document_draw.choose_topic(self._ask(replace(pending.menu, frame=menu)))
        if document_draw.block.candidates:
            # A text's last fixation ends only when the text goes, and the model should have it before it chooses.
            self._stage.hold(Frame(Scene("blank"), self._plan.screens.typesetter), duration_us=_LAST_GAZE_US)
        if not (document := pending.recorded or self._draw(pending)):
            self._log.event(self._stage.rig.clock.now_us(), "no_document", pending.id)
            return
        document_draw.used.add(document.id)
        self._trial(pending.fill(document))

    def _draw(self, pending: PendingTrial) -> Document | None:
        choices: list[tuple[str, str]] = []

        def choose(candidates: Sequence[Candidate]) -> str | None:
            if not (self._live and (choice := self._live.next_document(candidates))):
                return None
            choices.append(choice)
            return choice[1]

        document = self._stage.meanwhile(lambda: pending.document_draw.take(pending.place, choose))
        for model, doc_id in choices:
            self._log.trial_event(
                pending.id, self._stage.rig.clock.now_us(), "model_chose", doc_id, model=model
            )
        return document

    def _trial(self, trial: Trial) -> None:
        number = int(trial.id) + 1
        self._tell_operator(f"Trial {number} of {self._total}{_described(trial)}")
        cross = self._plan.screens.cross(before=trial.frames[0])
        if trial.pictures:
            self._stage.meanwhile(partial(self._log.store_pictures, trial.pictures))
        self._stage.attend("trial", cross)
        self._log.begin_trial(
            trial.id, trial.columns, [frame.scene.page for frame in trial.frames], trial.area_columns
        )
        self._log.pictures(trial.id, 0, trial.pictures)
        if self._live:
            self._live.begin_trial(_shown(trial))
        upcoming = self._live.with_drawings(trial.frames[0]) if self._live else trial.frames[0]
        hold_cross(self._stage, trial.block, cross, upcoming, self._plan.triggers.cross)
        question = trial.questions[0].frame if trial.questions else None
        trial.present(
            Presentation(
                self._stage, trial.block, trial.frames, question, trial.trigger, self._live, self._respond
            )
        )
        self._log.end_stimulus()
        answers = [self._ask(step, trial.block.feedback) for step in trial.questions]
        if self._live and len(answers) == 1 and (alternatives := trial.questions[0].question.answers):
            self._live.answered(trial.id, answers[0], alternatives)
        self._log.end_trial()
        self._tell_operator(f"{number} of {self._total} trials done")
        self._after_trial()

    def _tell_operator(self, progress: str) -> None:
        if operator := self._stage.rig.operator:
            operator.progress = progress

    def _ask(self, step: QuestionStep, feedback: Feedback | None = None) -> str | None:
        question, trigger = step.question, self._plan.triggers.question
        reply, given, correct = ask(self._stage, self._plan.screens, question, step.frame, trigger)
        self._respond(reply.t_us, question.name, given, correct, reply.shown_us)
        if feedback and correct is not None and (frame := step.feedback.get(correct)):
            self._stage.hold(frame, duration_us=round(feedback.duration_ms * 1000))
        return given

    def _respond(self, t_us: int, name: str, answer: str | None, correct: bool | None, after_us: int) -> None:
        if answer is not None:
            self._stage.send_trigger(self._plan.triggers.response)
        self._log.response(t_us, name, answer, correct, after_us / 1000)


def ask(
    stage: Stage, screens: Screens, question: Question, frame: Frame, trigger: int = 0
) -> tuple[ScreenOutcome, str | None, bool | None]:
    """How the question's screen ended, its answer unless it was skipped, and whether that is the right one."""
    if question.answers:
        reply = stage.hold(frame, trigger=trigger)
        answer = reply.value
    else:
        typing = _Typing(screens, frame)
        reply = stage.hold(typing.frame(), interaction=typing, trigger=trigger)
        answer = typing.box.text.strip()
    if reply.kind == "skip":
        return reply, None, None
    return (
        reply,
        answer,
        None if question.correct is None else answer.casefold() == question.correct.casefold(),
    )


def _described(trial: Trial) -> str:
    """For the operator, as lines that follow another."""
    columns = trial.columns
    facts = {
        "Block": columns["block"] if not columns["practice"] else "practice",
        "Experiment": columns.get("details", {}).get("experiment"),
        "Item": columns["item"] or columns["doc_id"],
        "Condition": columns["condition"],
    }
    return "".join(f"\n{name}: {value}" for name, value in facts.items() if value)


def _shown(trial: Trial) -> LiveTrial:
    return LiveTrial(
        trial.id,
        trial.columns["doc_id"],
        [frame.scene.page for frame in trial.frames],
        trial.block.task,
        trial.columns["label"],
        {name: columns["label"] for name, columns in trial.area_columns.items()},
        trial.block.practice,
    )


class _Typing(Interaction):
    def __init__(self, screens: Screens, form: Frame) -> None:
        self.box = TextBox(most_letters=MAX_ANSWER_LETTERS)
        self._with_answer = lru_cache(1)(partial(screens.typed, form))

    def respond(self, event: InputEvent) -> bool:
        self.box = self.box.after(event)
        return event.kind == "key" and event.value == CONFIRM_KEY

    def frame(self) -> Frame:
        return self._with_answer(self.box.text)
