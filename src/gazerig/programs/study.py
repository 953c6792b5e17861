"""What the studies of both search programs share: their files, their order of screens, and resuming them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

import polars as pl
import tomli
from pydantic import Field, ValidationError

from gazerig.core.errors import InputError
from gazerig.core.settings import Settings, mistakes_in_file
from gazerig.presenter.experiment import Question
from gazerig.presenter.frame import Frame
from gazerig.presenter.screens import Screens
from gazerig.presenter.stage import Stage
from gazerig.presenter.trial_loop import ask
from gazerig.storage.dataset import Source
from gazerig.storage.output import write_csv
from gazerig.storage.text_files import read_text

PRACTICE = "practice"
_MAX_BYTES = 1_000_000


class StudyDesign(Settings):
    """The keys of every study's file. `questions` follow each task."""

    COMMAND_OPTIONS: ClassVar[tuple[str, ...]] = ("seed", "model", "font", "tracker")
    """Those that somebody may well try as keys."""

    tutorial: str = ""
    practice_minutes: float = Field(default=10, ge=0, le=600)
    questions: tuple[Question, ...] = ()


_Design = TypeVar("_Design", bound=StudyDesign)


class Briefing(NamedTuple):
    """What is shown before a task: its `text`, and then any `pictures`."""

    name: str
    text: str
    minutes: float
    pictures: Sequence[Frame] = ()


def read_design(path: Path, kind: type[_Design], page: str) -> _Design:
    """`page` is where the docs describe the file."""
    try:
        values = tomli.loads(read_text(path, _MAX_BYTES))
        if option := next((key for key in values if key in kind.COMMAND_OPTIONS), None):
            raise InputError(f"{path}: {option} is no key of a tasks file. Take it out, and give --{option}.")
        return kind.model_validate(values)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {page} has an example.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {mistakes_in_file(error).rstrip('.')}. {page} lists the keys.") from error


def check_distinct(names: Iterable[str]) -> None:
    """For a validator."""
    taken: set[str] = set()
    for name in names:
        if name in taken:
            raise ValueError(f"the name {name!r} is taken")
        taken.add(name)


def ratings(prompts: dict[str, str]) -> tuple[Question, ...]:
    return tuple(
        Question(name=name, prompt=prompt, scale=5, low="Not at all", high="Very much")
        for name, prompt in prompts.items()
    )


def question_name(task: str, question: str) -> str:
    return f"{task}: {question}"


class StudySequence:
    """Everything is laid out at once, so that a text that cannot be shown is refused before the run.

    `usual_tutorial` serves if the design has none. `before` and `after` are asked once.
    """

    def __init__(
        self,
        screens: Screens,
        design: StudyDesign,
        usual_tutorial: str,
        briefings: Sequence[Briefing],
        before: Sequence[Question] = (),
        after: Sequence[Question] = (),
    ) -> None:
        self._screens = screens
        self._tutorial = screens.message(
            design.tutorial or usual_tutorial, "" if design.tutorial else "How it works"
        )
        names = [briefing.name for briefing in briefings if briefing.name != PRACTICE]
        titles = {name: f"Task {number} of {len(names)}" for number, name in enumerate(names, 1)}
        self._briefs = {each.name: self._brief(each, titles.get(each.name, "Practice")) for each in briefings}
        self._before, self._questions, self._after = (
            [(question, screens.question(question)) for question in questions]
            for questions in (before, design.questions, after)
        )

    def run(self, stage: Stage, search: Callable[[int], object], done: Collection[str] = ()) -> None:
        """`search` runs the task at that place. `done` names the tasks and questions that an earlier session finished."""

        def put(questions: Sequence[tuple[Question, Frame]], task: str | None = None) -> None:
            for question, frame in questions:
                if (name := question_name(task, question.name) if task else question.name) not in done:
                    reply, answer, correct = ask(stage, self._screens, question, frame)
                    stage.log.response(reply.t_us, name, answer, correct, reply.shown_us / 1000)

        put(self._before)
        for frame in () if self._briefs.keys() & done else self._tutorial:
            stage.hold(frame)
        for place, (name, brief) in enumerate(self._briefs.items()):
            if name not in done:
                for frame in brief:
                    stage.hold(frame)
                search(place)
            put(self._questions * (name != PRACTICE), name)
        put(self._after)

    def _brief(self, briefing: Briefing, title: str) -> list[Frame]:
        limit = (
            f"You have up to {briefing.minutes:g} minute{'s' * (briefing.minutes != 1)}, and may end sooner."
        )
        return [*self._screens.message(f"{briefing.text}\n\n{limit}", title), *briefing.pictures]


def done_in(stored: Source) -> set[str]:
    """The tasks and questions that a recording has finished."""
    return {*stored.table("events").filter(kind="task_end")["value"], *stored.table("responses")["question"]}


def check_people_differ(participant: str | None, out: object, group: int | None, what: str) -> None:
    if out is not None and participant is None and group is None:
        raise InputError(
            f"Everybody would be p01, and so get the same {what}. Name the person with --participant, or leave out --out."
        )


def check_comparable(sources: Sequence[Source], program: str, same: dict[str, str]) -> None:
    """Recordings are pooled only if they are of different people, and agree in the settings that `same` describes."""
    first, ours = sources[0], sources[0].manifest.settings[program]
    paths: dict[str | None, Source] = {}
    for source in sources:
        for name, what in same.items():
            if ours.get(name) != source.manifest.settings[program].get(name):
                raise InputError(
                    f"{first.path} and {source.path} are of {what}. Keep each study in its own folder."
                )
    for source in sources:
        if (earlier := paths.setdefault(source.manifest.participant, source)) is not source:
            raise InputError(
                f"{earlier.path} and {source.path} are both of {source.manifest.participant}, who would count as "
                "two people. Move one away, and give each person their own --participant."
            )


def write_rows(out: str | Path | None, rows: pl.DataFrame, origin: str) -> list[str]:
    """For a lab's own statistics, if there is an `out`. Returns the remark on that."""
    if out is None:
        return []
    write_csv(Path(out), rows.with_columns(simulated=pl.lit(origin == "simulated")))
    return [f"Wrote the rows behind these figures to {out}."]
