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
from gazerig.programs.image_search.state import MODES, Mode, SearchTask
from gazerig.programs.study import PRACTICE, Briefing, StudyDesign, StudySequence, check_distinct, ratings

# These stand beside the ratings in the results.
_MEASURES = ("participant", "mode", "popups", "favourites_added", "simulated")
_TWO_BY_TWO = ([0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0])
_TUTORIAL = """Type a word and press Enter to search for pictures.

{how_to_open}

The results are then put in a new order, which follows what you have opened, and the picture goes to the history.

Point at a picture in the history to see it again. Drag it to the favourites to keep it."""
QUESTIONS = ratings(
    {
        "collecting_easy": "Was it easy to collect pictures?",
        "satisfaction": "Are you satisfied with this search?",
        "collected_enough": "Did you collect enough pictures?",
    }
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


class ImageStudy(StudyDesign):
    """docs/how-to/images.md describes the keys."""

    COMMAND_OPTIONS = (*StudyDesign.COMMAND_OPTIONS, "collection", "mode", "favourites")

    tasks: tuple[ImageTask, ...] = Field(min_length=1, max_length=100)
    questions: tuple[Question, ...] = QUESTIONS

    @model_validator(mode="after")
    def _check(self) -> "ImageStudy":
        check_distinct([PRACTICE, *(task.name for task in self.tasks)])
        check_distinct([*_MEASURES, *(question.name for question in self.questions)])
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


class StudyScreens:
    """The study's sequence, with the picture of each known-item task after its brief."""

    def __init__(self, study: ImageStudy, search_tasks: Sequence[SearchTask], screens: ImageScreens) -> None:
        notices, self._search_tasks = Screens(screens.typesetter, Wording()), search_tasks
        briefings = [
            Briefing(task.name, task.brief, task.minutes or 0, _example(task, notices))
            for task in search_tasks
        ]
        tutorial = _TUTORIAL.format(how_to_open=HOW_TO_OPEN[screens.mode])
        self._sequence = StudySequence(notices, study, tutorial, briefings)

    def run(self, stage: Stage, program: ImageProgram, done: Collection[str] = ()) -> None:
        self._sequence.run(stage, lambda place: program.search(self._search_tasks[place]), done)


def _example(search_task: SearchTask, screens: Screens) -> list[Frame]:
    if not search_task.example:
        return []
    (frame,) = screens.message("")
    left, top, right, bottom = screens.typesetter.column
    room = Box(left, top, right, bottom - screens.typesetter.line_px)
    return [replace(frame, marks=(Photo(search_task.example[1], room),))]
