"""The study of Garkavijs et al. (2014): a tutorial, practice, and tasks that each end in a questionnaire."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field, model_validator

from gazerig.core.page import Box
from gazerig.core.settings import Settings
from gazerig.presenter.counterbalance import balanced_order, order_count
from gazerig.presenter.experiment import Question
from gazerig.presenter.frame import Frame, Photo
from gazerig.presenter.screens import Screens
from gazerig.presenter.settings import Wording
from gazerig.presenter.stage import Stage
from gazerig.programs.image_search.program import ImageProgram
from gazerig.programs.image_search.screens import HOW_TO_OPEN, ImageScreens
from gazerig.programs.image_search.state import MODES, PRACTICE, Mode, SearchTask

_MEASURES = ("participant", "mode", "popups", "favourites_added")  # stand beside the ratings in the results
_TWO_BY_TWO = ([0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0])
_TUTORIAL = """Type a word and press Enter to search for pictures.

{how_to_open}

The results are then put in a new order, which follows what you have opened, and the picture goes to the history.

Point at a picture in the history to see it again. Drag it to the favourites to keep it."""
QUESTIONS = tuple(
    Question(name=name, prompt=prompt, scale=5, low="Not at all", high="Very much")
    for name, prompt in {
        "collecting_easy": "Was it easy to collect pictures?",
        "satisfaction": "Are you satisfied with this search?",
        "collected_enough": "Did you collect enough pictures?",
    }.items()
)


class ImageTask(Settings):
    """A known-item task names the `picture` to find. `wanted` are the labels of a picture that suits the brief."""

    name: str = Field(pattern=r"^[\w -]{1,40}$")
    brief: str = Field(min_length=1, max_length=300)
    picture: str | None = None
    wanted: tuple[str, ...] = ()
    minutes: float = Field(default=10, gt=0, le=600)

    @property
    def kind(self) -> Literal["known-item", "designer"]:
        return "designer" if self.picture is None else "known-item"


class ImageStudy(Settings):
    """docs/images.md describes the keys."""

    tutorial: str = ""
    practice_minutes: float = Field(default=10, ge=0, le=600)
    tasks: tuple[ImageTask, ...] = Field(min_length=1, max_length=100)
    questions: tuple[Question, ...] = QUESTIONS

    @model_validator(mode="after")
    def _check(self) -> "ImageStudy":
        for names in (
            [PRACTICE, *(task.name for task in self.tasks)],
            [*_MEASURES, *(each.name for each in self.questions)],
        ):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {repeated[0]!r} is taken")
        if unanswerable := [question.name for question in self.questions if not question.answers]:
            raise ValueError(f"the question {unanswerable[0]!r} needs a scale or options")
        return self

    def tasks_for(self, group: int) -> list[ImageTask]:
        """Two tasks of each kind go by 2x2 Latin squares, and any others by a Williams square. Groups count from 1."""
        tasks = sorted(self.tasks, key=lambda task: task.picture is None)
        if [task.picture is None for task in tasks] == [False, False, True, True]:
            return [tasks[index] for index in _TWO_BY_TWO[(group - 1) % 4]]
        return [tasks[index] for index in balanced_order(len(tasks), group - 1)]

    def mode_for(self, group: int) -> Mode:
        """In turn, so that every mode meets every order."""
        return MODES[sum(divmod(group - 1, order_count(len(self.tasks)))) % len(MODES)]


def question_name(task: str, question: str) -> str:
    return f"{task}: {question}"


class StudyScreens:
    """Everything is laid out at once, so that a text that cannot be shown is refused before the run."""

    def __init__(self, study: ImageStudy, search_tasks: Sequence[SearchTask], screens: ImageScreens) -> None:
        self._screens, self._search_tasks = Screens(screens.typesetter, Wording()), search_tasks
        tutorial = study.tutorial or _TUTORIAL.format(how_to_open=HOW_TO_OPEN[screens.mode])
        self._tutorial = self._screens.message(tutorial, "" if study.tutorial else "How it works")
        tasks = [search_task.name for search_task in search_tasks if search_task.kind != PRACTICE]
        titles = {name: f"Task {number} of {len(tasks)}" for number, name in enumerate(tasks, 1)}
        self._briefs = [
            self._brief(search_task, titles.get(search_task.name, "Practice")) for search_task in search_tasks
        ]
        self._questions = [(question, self._screens.question(question)) for question in study.questions]

    def run(self, stage: Stage, program: ImageProgram, done: Collection[str] = ()) -> None:
        """`done` names the tasks and questions that an earlier session finished."""
        for frame in () if done else self._tutorial:
            stage.hold(frame)
        for search_task, brief in zip(self._search_tasks, self._briefs, strict=True):
            if search_task.name not in done:
                for frame in brief:
                    stage.hold(frame)
                program.search(search_task)
            for question, frame in self._questions * (search_task.kind != PRACTICE):
                if (name := question_name(search_task.name, question.name)) not in done:
                    reply = stage.hold(frame)
                    answer = None if reply.kind == "skip" else reply.value
                    correct = None if None in (answer, question.correct) else answer == question.correct
                    stage.log.response(reply.t_us, name, answer, correct, reply.shown_us / 1000)

    def _brief(self, search_task: SearchTask, title: str) -> list[Frame]:
        limit = f"You have up to {search_task.minutes:g} minute{'s' * (search_task.minutes != 1)}, and may end sooner."
        frames = self._screens.message(f"{search_task.brief}\n\n{limit}", title)
        if search_task.example:
            (frame,) = self._screens.message("")
            left, top, right, bottom = self._screens.typesetter.column
            room = Box(left, top, right, bottom - self._screens.typesetter.line_px)
            frames.append(replace(frame, marks=(Photo(search_task.example[1], room),)))
        return frames
