"""One participant's way through an experiment. Only the documents of pending trials are left to the run."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.core.views import PagePicture
from gazerig.presenter.contingent.material import made_contingent
from gazerig.presenter.counterbalance import balanced_order, one_condition_per_item, order_count
from gazerig.presenter.digest import columns_text, draw_digest, scene_text
from gazerig.presenter.document_draw import DocumentDraw
from gazerig.presenter.experiment import (
    MODEL_QUESTION,
    Block,
    Break,
    Instructions,
    Question,
    Stimulus,
    topic_question,
)
from gazerig.presenter.experiment.feedback import Feedback
from gazerig.presenter.frame import Frame
from gazerig.presenter.kinds.protocol import Material
from gazerig.presenter.layout import Unshowable
from gazerig.presenter.presentation import Presentation
from gazerig.presenter.screens import Screens
from gazerig.presenter.service_screens import ServiceScreens
from gazerig.presenter.settings import Triggers
from gazerig.presenter.stimuli import Stimuli, showing
from gazerig.presenter.trial_order import limited_order

_DRAWN = Stimulus(blank=True)  # the settings of a drawn document: no label, condition or questions


@dataclass(frozen=True)
class MessageStep:
    """Pages to read. `wait` comes first, for `wait_ms`, and cannot be ended."""

    frames: Sequence[Frame]
    wait: Frame | None = None
    wait_ms: float = 0


@dataclass(frozen=True)
class QuestionStep:
    """`feedback` has what follows a right answer, under True, and a wrong one."""

    question: Question
    frame: Frame
    feedback: Mapping[bool, Frame] = field(default_factory=dict)

    @property
    def frames(self) -> list[Frame]:
        return [self.frame, *self.feedback.values()]


@dataclass(frozen=True)
class Trial:
    id: str
    block: Block
    frames: Sequence[Frame]
    columns: dict[str, Any]
    area_columns: dict[str, dict[str, str | None]]
    present: Callable[[Presentation], None]
    questions: Sequence[QuestionStep]
    instructions: MessageStep | None
    trigger: int
    pictures: Sequence[PagePicture] = ()


@dataclass(frozen=True)
class PendingTrial:
    """A trial whose document is drawn when its turn comes. `menu` asks for the topic, if that is still open.

    A replay gives it the `recorded` document.
    """

    id: str
    document_draw: DocumentDraw
    place: int
    menu: QuestionStep | None
    questions: Sequence[QuestionStep]
    instructions: MessageStep | None
    fill: Callable[[Document], Trial]
    recorded: Document | None = None


Step = MessageStep | QuestionStep | Trial | PendingTrial
Setting = Instructions | Question | Block | Break


@dataclass(frozen=True)
class Plan:
    """`skipped` holds the drawn documents that could not be shown, by ID, with the reason.

    `trials_before` counts those that a resumed run has behind it.
    """

    steps: Sequence[Step]
    screens: Screens
    paused: Frame
    finished: Frame
    triggers: Triggers
    skipped: dict[str, str] = field(default_factory=dict)
    model_menu: QuestionStep | None = None
    trials_before: int = 0

    @property
    def trials(self) -> list[Trial]:
        """Those that are fixed."""
        return [step for step in self.steps if isinstance(step, Trial)]

    @property
    def pending_trials(self) -> list[PendingTrial]:
        return [step for step in self.steps if isinstance(step, PendingTrial)]

    @property
    def trial_count(self) -> int:
        return len(self.trials) + len(self.pending_trials)

    @property
    def changes_with_gaze(self) -> bool:
        """Whether any trial has a boundary, a moving window or a moving mask."""
        drawn = (pending.document_draw.block for pending in self.pending_trials)
        return any("display" in trial.columns for trial in self.trials) or any(
            block.moving_window or block.moving_mask for block in drawn
        )

    @property
    def labels(self) -> set[str]:
        """All that its trials and their areas can have."""
        labelled = [
            columns for trial in self.trials for columns in (trial.columns, *trial.area_columns.values())
        ]
        drawn = {"0", "1"} if self.pending_trials else set()
        return {label for columns in labelled if (label := columns["label"]) is not None} | drawn

    def with_model_menu(self, names: Sequence[str]) -> "Plan":
        wording = self.screens.wording
        options = [*names, wording.all_models] if len(names) > 1 else names
        return replace(self, model_menu=_menu(self.screens, MODEL_QUESTION, wording.model, options))

    def with_documents(self, by_trial: Mapping[str, Document]) -> "Plan":
        steps = [
            replace(step, recorded=by_trial.get(step.id)) if isinstance(step, PendingTrial) else step
            for step in self.steps
        ]
        return replace(self, steps=steps)

    def digest(self) -> str:
        """Equal for two plans that show the same things, in the same places and order. Recordings hold it."""
        digest = hashlib.sha256()
        for step in [self.model_menu, *self.steps] if self.model_menu else self.steps:
            if isinstance(step, PendingTrial):
                frames, block = (
                    [frame for ask in (step.menu, *step.questions) if ask for frame in ask.frames],
                    step.document_draw.block,
                )
                drawn = "" if step.place else draw_digest(step.document_draw)
                digest.update(f"('{drawn}', {block.cross_ms}, {block.duration_ms})".encode())
            elif isinstance(step, Trial):
                frames = [*step.frames, *(frame for ask in step.questions for frame in ask.frames)]
                block = step.block
                digest.update(
                    f"({columns_text(step.columns)}, {block.cross_ms}, {block.duration_ms})".encode()
                )
            else:
                frames = list(step.frames)
            if isinstance(step, Trial | PendingTrial) and (cross := block.gaze_cross):
                digest.update(f"{cross.rest_ms, cross.radius_deg, cross.limit_ms, cross.tries}".encode())
            digest.update(f"[{', '.join(scene_text(frame.scene) for frame in frames)}]".encode())
        return digest.hexdigest()[:16]

    def remaining(self, shown_trials: Collection[str], answered: Collection[str]) -> "Plan":
        """What follows the last trial that appeared, led by its block's instructions if that goes on."""
        done = [
            index
            for index, step in enumerate(self.steps)
            if isinstance(step, Trial | PendingTrial) and step.id in shown_trials
        ]
        steps = [
            step
            for step in self.steps[done[-1] + 1 if done else 0 :]
            if not (isinstance(step, QuestionStep) and step.question.name in answered)
        ]
        upcoming = next((step for step in steps if isinstance(step, Trial | PendingTrial)), None)
        if upcoming and upcoming.instructions and not any(step is upcoming.instructions for step in steps):
            steps = [upcoming.instructions, *steps[steps.index(upcoming) :]]
        rest = replace(self, steps=steps, model_menu=None if MODEL_QUESTION in answered else self.model_menu)
        return replace(rest, trials_before=self.trials_before + self.trial_count - rest.trial_count)

    def first_trials(self, count: int) -> "Plan":
        ends = [index + 1 for index, step in enumerate(self.steps) if isinstance(step, Trial | PendingTrial)]
        return replace(self, steps=self.steps[: ends[count - 1]]) if 0 < count < len(ends) else self


def make_plan(stimuli: Stimuli, participant: str, group: int, steps: Sequence[Setting] | None = None) -> Plan:
    """Counterbalancing follows `group`; shuffles and draws follow the seed and `participant`.

    `steps` replace the experiment's own.
    """
    screens, wording = stimuli.screens, stimuli.experiment.wording
    planner = _Planner(stimuli, participant, group)
    with showing("the texts under [wording]"):
        screens.message(wording.rest)
        ServiceScreens(stimuli.experiment.style, wording, screens.typesetter.size_px).check_wording()
        paused, finished = screens.notice(wording.paused, "pause"), screens.notice(wording.finished)
    return Plan(
        list(planner.steps(steps or stimuli.experiment.steps)),
        screens,
        paused,
        finished,
        stimuli.experiment.triggers,
        planner.skipped,
    )


def _menu(screens: Screens, name: str, prompt: str, options: Sequence[str]) -> QuestionStep:
    with showing(f"the menu {prompt!r}"):
        screens.typesetter.check(" ".join(options))
        return QuestionStep(
            Question(name=name, prompt=prompt, options=tuple(options)), screens.menu(prompt, options)
        )


class _Planner:
    def __init__(self, stimuli: Stimuli, participant: str, group: int) -> None:
        self._stimuli, self._participant, self._group = stimuli, participant, group
        self._experiment = stimuli.experiment
        self._trial_count = self._topic_menus = 0
        self._used = {stimulus.document for block in self._experiment.blocks for stimulus in block.stimuli}
        self._latest_draw: DocumentDraw | None = None
        self._swaps: dict[int, Block] = {}
        self.skipped: dict[str, str] = {}

    def steps(self, steps: Sequence[Setting]) -> Iterator[Step]:
        blocks = {index: step for index, step in enumerate(steps) if isinstance(step, Block)}
        self._swaps = {index: blocks[later] for index, later in pairwise(blocks) if blocks[later].swap_topics}
        places = [index for index, block in blocks.items() if block.counterbalance]
        moved = {
            place: places[row]
            for place, row in zip(places, balanced_order(len(places), self._group), strict=True)
        }
        # Shared draws come first, so that they do not depend on what this participant has drawn.
        drawn = {
            index: self._draw(blocks[index], index)
            for index in sorted(blocks, key=lambda index: not blocks[index].same_documents)
        }
        for place in range(len(steps)):
            index = moved.get(place, place)
            step = steps[index]
            if isinstance(step, Block):
                yield from self._block(step, index, drawn[index], order_count(len(places)))
            elif isinstance(step, Question):
                yield self._ask(step)
            else:
                yield self._message(step)

    def _block(self, block: Block, index: int, drawn: list[Material], orders: int) -> Iterator[Step]:
        instructions = self._message(Instructions(text=block.instructions)) if block.instructions else None
        if instructions:
            yield instructions
        trials: Iterator[Trial | PendingTrial] = (
            self._pending_trials(block, index, instructions)
            if block.draws_during_run
            else self._fixed_trials(block, index, drawn, orders, instructions)
        )
        for number, trial in enumerate(trials):
            if number and block.break_every and number % block.break_every == 0:
                yield self._message(Break())
            yield trial

    def _fixed_trials(
        self, block: Block, index: int, drawn: list[Material], orders: int, instructions: MessageStep | None
    ) -> Iterator[Trial]:
        listed = one_condition_per_item(block.stimuli, self._group, orders)
        contents = [(stimulus, self._stimuli.of_block(block).of_stimulus(stimulus)) for stimulus in listed]
        contents += [(_DRAWN, material) for material in drawn]
        if block.shuffle:
            random = random_stream(self._experiment.seed, self._participant, "shuffle", index)
            if block.limits_order:
                order = limited_order([stimulus for stimulus, _ in contents], block, random)
                contents = [contents[place] for place in order]
            else:
                random.shuffle(contents)
        for stimulus, material in contents:
            yield self._trial(self._next_id(), block, stimulus, material, instructions)

    def _pending_trials(
        self, block: Block, index: int, instructions: MessageStep | None
    ) -> Iterator[PendingTrial]:
        purpose = ("" if block.same_documents else self._participant, "draw", index)
        document_draw = self._latest_draw = DocumentDraw(
            placed := self._stimuli.of_block(block),
            block,
            topic_question(self._topic_menus),
            purpose,
            self._used,
            swapped_in=self._swaps.get(index),
            swaps=self._latest_draw if block.swap_topics else None,
        )
        self._topic_menus += block.choose_topic
        wording = self._experiment.wording
        prompt = wording.next_topic if block.swap_topics else wording.topic
        with showing("the names of the topics"):
            self._stimuli.screens.typesetter.check(" ".join(map(wording.topic_name, document_draw.topics)))
        menu = (
            _menu(self._stimuli.screens, document_draw.name, prompt, document_draw.topics)
            if block.choose_topic
            else None
        )

        def fill(trial_id: str, document: Document) -> Trial:
            is_labelled = block.choose_topic or block.other_documents
            told = (
                block.model_copy(update={"interest": block.interest or document_draw.topic})
                if is_labelled
                else block
            )
            return self._trial(trial_id, told, _DRAWN, placed.of_document(document), instructions)

        questions = [self._ask(question, block.feedback) for question in block.questions]
        for place in range(len(document_draw.is_on_topic)):
            trial_id = self._next_id()
            yield PendingTrial(
                trial_id, document_draw, place, menu, questions, instructions, partial(fill, trial_id)
            )

    def _next_id(self) -> str:
        self._trial_count += 1
        return str(self._trial_count - 1)

    def _trial(
        self,
        trial_id: str,
        block: Block,
        stimulus: Stimulus,
        material: Material,
        instructions: MessageStep | None,
    ) -> Trial:
        material = made_contingent(material, stimulus, block)
        frames = [
            replace(frame, scene=replace(frame.scene, task=block.task, interest=block.interest))
            for frame in material.frames[: block.max_pages]
        ]
        columns: dict[str, Any] = {
            "block": block.name or None,
            "task": block.task,
            "kind": frames[0].scene.kind,
            "doc_id": material.doc_id,
            "title": material.title or None,
            "topic": material.topic or None,
            "item": stimulus.item,
            "condition": stimulus.condition,
            "label": stimulus.label or self._label_by_topic(block.interest, material),
            "practice": block.practice,
        }
        if material.regions:
            columns["regions"] = material.regions
        details = {f"item_{name}": value for name, value in stimulus.details}
        if details := details | ({"experiment": stimulus.experiment} if stimulus.experiment else {}):
            columns["details"] = details
        columns |= material.columns
        questions = [
            self._ask(question, block.feedback) for question in (*stimulus.questions, *block.questions)
        ]
        return Trial(
            trial_id,
            block,
            frames,
            columns,
            material.area_columns,
            material.present,
            questions,
            instructions,
            self._experiment.triggers.stimulus if stimulus.trigger is None else stimulus.trigger,
            material.pictures,
        )

    def _ask(self, question: Question, feedback: Feedback | None = None) -> QuestionStep:
        stimuli = self._stimuli
        return QuestionStep(
            question, stimuli.of_question(question), stimuli.of_feedback(feedback, question.correct)
        )

    def _message(self, step: Instructions | Break) -> MessageStep:
        screens = self._stimuli.screens
        text = self._experiment.wording.rest if step.text is None else step.text
        with showing(f"the text that starts {text[:40]!r}"):
            if isinstance(step, Instructions):
                return MessageStep(screens.message(text, step.title))
            return MessageStep(
                screens.message(text), screens.notice(text) if step.at_least_ms else None, step.at_least_ms
            )

    def _draw(self, block: Block, index: int) -> list[Material]:
        """Documents that this participant has not had, passing over those that cannot be shown."""
        if not block.documents or block.draws_during_run:
            return []
        pool = [document for document in self._stimuli.corpus if block.topic in (None, document.topic)]
        random = random_stream(
            self._experiment.seed, "" if block.same_documents else self._participant, "draw", index
        )
        drawn: list[Material] = []
        had_already: list[Material] = []
        for position in random.permutation(len(pool)):
            document = pool[position]
            try:
                material = self._stimuli.of_block(block).of_document(document)
            except Unshowable as error:
                self.skipped[document.id] = str(error)
                continue
            (had_already if document.id in self._used else drawn).append(material)
            self._used.add(document.id)
            if len(drawn) == block.documents:
                return drawn
        if block.repeat_documents and (every := drawn + had_already):
            return [every[number % len(every)] for number in range(block.documents)]
        on_topic = f" on the topic {block.topic!r}" if block.topic is not None else ""
        reason = f" One that cannot be shown: {next(iter(self.skipped.values()))}." if self.skipped else ""
        raise InputError(
            f"A block needs {block.documents} documents{on_topic}, but the corpus has {len(drawn)} unused "
            f"that can be shown.{reason} Add documents, ask for fewer, or set repeat_documents."
        )

    def _label_by_topic(self, interest: str, material: Material) -> str | None:
        if not material.topic or interest not in self._stimuli.topics:
            return None
        return "1" if material.topic == interest else "0"
