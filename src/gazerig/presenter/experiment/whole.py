"""The experiment itself, and its steps that have no trials."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazerig.core.inputs import DataFrame, TableInMemory
from gazerig.core.settings import Settings
from gazerig.presenter.experiment.block import DAY_MS, Block, Encoding, table_or_path
from gazerig.presenter.experiment.question import Question
from gazerig.presenter.experiment.stimulus import Stimulus
from gazerig.presenter.settings import Calibration, Display, Live, Style, Triggers, Wording
from gazerig.storage.text_files import given_encoding, text_encoding

MODEL_QUESTION, TOPIC_QUESTION = "model", "topic"


class Instructions(Settings):
    """Text to read, on as many pages as it needs.

    Parameters
    ----------
    text, title : str
        The text, and a heading above it.
    type : {"instructions"}
        Needed only in a file.
    """

    type: Literal["instructions"] = "instructions"
    text: str
    title: str = ""


class Break(Settings):
    """A rest that the participant ends.

    Parameters
    ----------
    text : str, optional
        Replaces `Wording.rest`.
    at_least_ms : float
        It cannot be ended sooner.
    type : {"break"}
        Needed only in a file.
    """

    type: Literal["break"] = "break"
    text: str | None = None
    at_least_ms: float = Field(default=0.0, ge=0, le=DAY_MS)


def topic_question(number: int) -> str:
    """The name under which a choice of topic is stored: "topic", then "topic_2" and so on."""
    return f"{TOPIC_QUESTION}_{number + 1}" if number else TOPIC_QUESTION


Step = Annotated[Instructions | Question | Block | Break, Field(discriminator="type")]


class Experiment(Settings):
    """Steps in order.

    Parameters
    ----------
    steps : sequence of Instructions, Question, Block and Break
        What the participant goes through.
    name : str
        The window's title.
    seed : int
        With the participant's ID, fixes shuffles and draws. It also seeds the simulated participant.
    language : str, optional
        Such as "fi", for the simulated reader. By default it is recognised from the text.
    corpus : path, DataFrame or sequence of str, optional
        Where blocks draw documents from; by default the demo corpus. Texts, or a polars or pandas DataFrame with
        a column `text`, are stored in each recording, so keep a large corpus in a file.
    encoding : str, optional
        Of the files that it names, where they are not Unicode.
    display, style, wording, calibration, triggers, live : Display, Style, Wording, Calibration, Triggers, Live
        Each may also be a dict of that class's arguments.

    Raises
    ------
    InputError
        If an argument is unknown, missing or unusable. So do the classes of its parts.

    Examples
    --------
    >>> experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=["The seal dived."])])
    >>> data = gazerig.present(experiment, tracker="sim", participant="p01", out="p01", headless=True)
    >>> data.table("words")["word"].to_list()
    ['The', 'seal', 'dived.']
    """

    name: str = "Experiment"
    seed: int = 0
    language: str | None = None
    corpus: Path | TableInMemory | None = None
    encoding: Encoding | None = Field(default_factory=given_encoding)
    display: Display = Display()
    style: Style = Style()
    wording: Wording = Wording()
    calibration: Calibration = Calibration()
    triggers: Triggers = Triggers()
    live: Live = Live()
    steps: tuple[Step, ...] = Field(min_length=1)

    @field_validator("corpus", mode="before")
    @classmethod
    def _from_texts(cls, corpus: Any, info: ValidationInfo) -> Any:
        if corpus is None or (isinstance(corpus, dict) and corpus.keys() == {"name", "csv"}):
            return corpus and TableInMemory(
                str(corpus["name"]), str(corpus["csv"]).encode()
            )  # as it is stored
        if not isinstance(corpus, os.PathLike | str | DataFrame | TableInMemory):
            is_list = isinstance(corpus, Iterable) and not isinstance(corpus, dict)
            corpus = list(corpus) if is_list else [None]
            if not all(isinstance(text, str) for text in corpus):
                raise ValueError("Input should be a path, a DataFrame or a list of strings")
        return table_or_path(corpus, info)

    @model_validator(mode="wrap")
    @classmethod
    def _with_tables_in_its_encoding(
        cls, values: Any, validate: Callable[[Any], "Experiment"]
    ) -> "Experiment":
        with text_encoding(values.get("encoding") if isinstance(values, dict) else None):
            return validate(values)

    @property
    def blocks(self) -> list[Block]:
        return [step for step in self.steps if isinstance(step, Block)]

    def own_texts(self) -> Iterator[str]:
        """Those of its stimuli that do not come from the corpus."""
        from gazerig.presenter.kinds import kind_of

        for block in self.blocks:
            for stimulus in block.stimuli:
                yield from map(self.style.plain, kind_of(stimulus).texts(stimulus, self))

    def with_blocks_changed(self, **changes: Any) -> "Experiment":
        steps = [step.model_copy(update=changes) if isinstance(step, Block) else step for step in self.steps]
        return self.model_copy(update={"steps": tuple(steps)})

    @model_validator(mode="after")
    def _check(self) -> "Experiment":
        groups = [[step for step in self.steps if isinstance(step, Question)]] + [
            [*stimulus.questions, *block.questions]
            for block in self.blocks
            for stimulus in block.stimuli or [Stimulus(blank=True)]
        ]
        for before, block in pairwise([None, *self.blocks]):
            if (
                block
                and block.swap_topics
                and not (before and before.can_have_rival and not before.swap_topics)
            ):
                raise ValueError(
                    "swap_topics must follow a block with choose_topic and other_documents, and no counterbalance"
                )
        choices = sum(block.choose_topic for block in self.blocks)
        menus = [MODEL_QUESTION] * self.live.menu + [topic_question(number) for number in range(choices)]
        for questions in groups:
            names = [question.name for question in questions] + (menus if questions is groups[0] else [])
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two questions that are asked together have the name {repeated[0]!r}")
        return self
