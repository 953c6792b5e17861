"""The design of a study in the text search: its tasks, and who gets which of them in which condition."""

import math
from typing import Literal, get_args

from pydantic import Field, model_validator

from gazerig.core.settings import Settings
from gazerig.presenter.counterbalance import balanced_order, order_count
from gazerig.presenter.experiment import Question
from gazerig.presenter.widgets import TextBox
from gazerig.programs.study import PRACTICE, StudyDesign, check_distinct, ratings

Condition = Literal["gaze", "control"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
PAGE = "docs/how-to/search-studies.md"
MEASURES = (
    "queries",
    "lists",
    "opened",
    "relevant_opened",
    "precision",
    "list_precision",
    "marked",
    "seconds",
)
_MOST_TASKS, _USUAL_TASKS_EACH = 100_000, 8
_QUESTIONS = ratings(
    {
        "results_useful": "Were the results useful?",
        "search_easy": "Was it easy to find what you wanted?",
        "satisfaction": "Are you satisfied with this search?",
    }
)


class TextTask(Settings):
    """What is left out comes from its `topic`, which is one of a topics file or of the corpus."""

    name: str = Field(min_length=1, max_length=100)
    topic: str = ""
    brief: str = Field(default="", max_length=5000)
    narrative: str = Field(default="", max_length=20_000)
    query: str = Field(default="", max_length=TextBox.most_letters)
    minutes: float | None = Field(default=None, gt=0, le=600)


class SearchStudy(StudyDesign):
    """docs/how-to/search-studies.md describes the keys."""

    COMMAND_OPTIONS = (*StudyDesign.COMMAND_OPTIONS, "corpus", "topics", "qrels", "retriever", "language")

    practice_minutes: float = Field(default=3, ge=0, le=600)
    questions: tuple[Question, ...] = _QUESTIONS
    before: tuple[Question, ...] = ()
    after: tuple[Question, ...] = ()
    tasks: tuple[TextTask, ...] = Field(default=(), max_length=_MOST_TASKS)
    tasks_each: int = Field(default=_USUAL_TASKS_EACH, ge=1, le=100)
    minutes: float = Field(default=10, gt=0, le=600)
    conditions: tuple[Condition, ...] = Field(default=CONDITIONS, min_length=1)
    gives_query: bool = True
    hide_query: bool = False
    marks_rerank: bool = False

    @model_validator(mode="after")
    def _check(self) -> "SearchStudy":
        names = [PRACTICE, *(task.name for task in self.tasks)]
        check_distinct([*names, *(question.name for question in (*self.before, *self.after))])
        columns = ("participant", "task", "topic", "condition", "position", "ended", "failures", "simulated")
        check_distinct([*columns, *MEASURES, *(question.name for question in self.questions)])
        check_distinct(self.conditions)
        return self

    def order_for(self, group: int, only: Condition | None = None) -> list[tuple[TextTask, Condition]]:
        """The tasks of a group, which counts from 1, in their order and each with its condition.

        Conditions alternate. Two groups in a row share a row of a Williams square, with the conditions swapped, so
        every two balance them over tasks and positions. Where there are more tasks than one person gets, each such
        pair takes the next ones.
        """
        conditions = (only,) if only else self.conditions
        turn, shift = divmod(group - 1, len(conditions))
        total = len(self.tasks)
        count = min(total, self.tasks_each)
        sets, orders = total // math.gcd(total, count), order_count(count)
        # An extra step when both cycles come round, or each set would meet only some of the orders.
        row = turn + turn // math.lcm(sets, orders) % math.gcd(sets, orders)
        return [
            (self.tasks[(turn * count + index) % total], conditions[(place + shift) % len(conditions)])
            for place, index in enumerate(balanced_order(count, row))
        ]
