"""An experiment, as a TOML file or Python describes it. docs/experiment-files.md lists every key."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gazerig.core.screen import MAX_SIDE_PX
from gazerig.storage.text_files import checked_encoding, given_encoding, text_encoding

MAX_TRIALS = 100_000
MAX_MODELS = 8
MAX_TOPICS = 26
MAX_TIMEOUT_MS = 600_000
MODEL_QUESTION, TOPIC_QUESTION = "model", "topic"
_DAY_MS = 86_400_000


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / path.expanduser()).absolute()


FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Side = Annotated[int, Field(ge=200, le=MAX_SIDE_PX)]
Duration = Annotated[float, Field(gt=0, le=_DAY_MS)]
Byte = Annotated[int, Field(ge=0, le=255)]
Key = Annotated[str, AfterValidator(str.lower)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Display(_Settings):
    """`size_mm` is the whole monitor's picture, even when the stimulus takes only a part of it."""

    fullscreen: bool = True
    monitor: int = Field(default=0, ge=0)
    size_px: tuple[Side, Side] | None = None
    size_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    gaze_overlay: bool = False
    operator_monitor: int | None = Field(default=None, ge=0)

    @property
    def operator_would_cover_stimulus(self) -> bool:
        return self.fullscreen and self.operator_monitor == self.monitor


class Calibration(_Settings):
    """`points = 0` leaves the tracker as it is: no calibration unless asked for, and no drift checks."""

    points: Literal[0, 5, 9, 13] = 9
    max_error_deg: float = Field(default=1.0, gt=0)
    drift_check_every: int = Field(default=5, ge=0)
    max_drift_deg: float = Field(default=2.0, gt=0)


class Triggers(_Settings):
    """The bytes that go out when a run is given a trigger port. 0 sends nothing."""

    cross: Byte = 1
    stimulus: Byte = 2
    question: Byte = 3
    response: Byte = 4
    baud: int = Field(default=115_200, gt=0)
    pulse_ms: float = Field(default=10.0, ge=0, le=1000)


class Style(_Settings):
    """How text looks. The default size is 28 px on a screen 1080 px high, and in proportion on others."""

    font: FilePath | None = None
    font_px: int | None = Field(default=None, ge=6, le=500)
    line_spacing: float = Field(default=2.0, ge=1.2, le=10)
    line_letters: int = Field(default=80, ge=10, le=1000)
    background: Colour = "#e6e6e6"
    foreground: Colour = "#1a1a1a"


class Wording(_Settings):
    """What gazerig itself says to the participant."""

    go_on: str = "Press the space bar to go on."
    confirm: str = "Type your answer, then press Enter."
    rest: str = "Take a short break."
    paused: str = "Paused. Please wait."
    sit: str = "Sit comfortably, so that your eyes show green in the box."
    follow: str = "Keep your head still, and look at the centre of each dot."
    finished: str = "That was all. Thank you."
    topic: str = "Which topic would you like to read about?"
    model: str = "Which model shall follow your reading?"
    all_models: str = "All, side by side"


class Live(_Settings):
    """Models that score each fixation. Their files count from `folder`, and their programs run in it."""

    models: tuple[str, ...] = Field(default=(), max_length=MAX_MODELS)
    menu: bool = False
    show: Literal["meter", "note", "both", "hidden"] = "meter"
    timeout_ms: float = Field(default=200.0, ge=1, le=MAX_TIMEOUT_MS)
    folder: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_the_files_folder(cls, values: Any) -> Any:
        return {"folder": "."} | values if isinstance(values, dict) and values.get("models") else values


class Question(_Settings):
    """Answered from `options`, on a `scale` from 1, or, with neither, by typing."""

    type: Literal["question"] = "question"
    name: str
    prompt: str
    options: tuple[str, ...] = ()
    scale: int | None = Field(default=None, ge=2, le=9)
    low: str = ""
    high: str = ""
    keys: tuple[Key, ...] = ()
    correct: str | None = None

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(str(point + 1) for point in range(self.scale)) if self.scale else self.options

    @model_validator(mode="after")
    def _check(self) -> "Question":
        if self.options and self.scale:
            raise ValueError("give options or a scale, not both")
        if len(set(self.answers)) < len(self.answers):
            raise ValueError("two options are the same")
        if self.keys and not len(self.keys) == len(set(self.keys)) == len(self.answers):
            raise ValueError("give one key for each answer, all different")
        if self.answers and self.correct not in (None, *self.answers):
            raise ValueError(f"correct is {self.correct!r}, which is not one of the answers")
        return self


class Instructions(_Settings):
    """Text to read, on as many pages as it needs."""

    type: Literal["instructions"] = "instructions"
    text: str
    title: str = ""


class Break(_Settings):
    """A rest that the participant ends, though not before `at_least_ms`."""

    type: Literal["break"] = "break"
    text: str | None = None
    at_least_ms: float = Field(default=0.0, ge=0, le=_DAY_MS)


class Stimulus(_Settings):
    """One trial: exactly one of `text`, `file`, `document`, `titles`, `image` or `blank`."""

    text: str | None = None
    file: FilePath | None = None
    document: str | None = None
    titles: tuple[str, ...] | None = Field(default=None, min_length=1)
    image: FilePath | None = None
    blank: Literal[True] | None = None

    id: str | None = None
    title: str = ""
    choose: int = Field(default=0, ge=0)
    label: str | None = None
    title_ids: tuple[str, ...] = ()
    title_labels: tuple[str, ...] = ()
    item: str | None = None
    condition: str | None = None
    trigger: Byte | None = None
    questions: tuple[Question, ...] = ()
    regions: tuple[tuple[str, str], ...] = ()
    """Given as a mapping, from each region's name to its words."""
    details: tuple[tuple[str, str], ...] = ()
    """Given as a mapping too. Each is stored with the trial, as a column `item_NAME`."""

    @field_validator("regions", "details", mode="before")
    @classmethod
    def _as_pairs(cls, named: Any) -> Any:
        return tuple(named.items()) if isinstance(named, dict) else named

    @model_validator(mode="after")
    def _check(self) -> "Stimulus":
        contents = (self.text, self.file, self.document, self.titles, self.image, self.blank)
        if sum(content is not None for content in contents) != 1:
            raise ValueError("give exactly one of text, file, document, titles, image or blank")
        if self.choose > len(self.titles or ()):
            raise ValueError("choose is more than the number of titles")
        if not {len(self.title_labels), len(self.title_ids)} <= {0, len(self.titles or ())}:
            raise ValueError("give one of title_labels, and of title_ids, for each title")
        if self.item is not None and self.condition is None:
            raise ValueError("an item needs its condition. For a filler, give an id and no item")
        if self.regions and (self.titles or self.image or self.blank):
            raise ValueError("regions are for text")
        return self


class Block(_Settings):
    """Trials with one task: the listed `stimuli`, and a number of `documents` drawn from the corpus.

    `stimuli` may also be the path of a table of them, and `encoding` is then that table's.
    """

    type: Literal["block"] = "block"
    name: str = ""
    task: str = "reading"
    interest: str = ""
    instructions: str = ""
    practice: bool = False
    counterbalance: bool = False

    encoding: Annotated[str, AfterValidator(checked_encoding)] | None = None
    stimuli: tuple[Stimulus, ...] = Field(default=(), max_length=MAX_TRIALS)
    documents: int = Field(default=0, ge=0, le=MAX_TRIALS)
    topic: str | None = None
    choose_topic: bool = False
    topics: tuple[str, ...] = Field(default=(), max_length=MAX_TOPICS)
    other_documents: int = Field(default=0, ge=0, le=MAX_TRIALS)
    candidates: int = Field(default=0, ge=0, le=200)
    same_documents: bool = False
    repeat_documents: bool = False
    shuffle: bool = False

    cross_ms: float = Field(default=600.0, ge=0, le=_DAY_MS)
    duration_ms: Duration | None = None
    max_pages: int | None = Field(default=None, ge=1)
    page_back: bool = False
    questions: tuple[Question, ...] = ()
    break_every: int | None = Field(default=None, ge=1)

    @field_validator("stimuli", mode="before")
    @classmethod
    def _from_a_table(cls, stimuli: Any, info: ValidationInfo) -> Any:
        if not isinstance(stimuli, str | Path):
            return stimuli
        from gazerig.presenter.stimulus_table import read_stimuli

        with text_encoding(info.data.get("encoding")):
            return read_stimuli(_beside_the_file(Path(stimuli), info))

    @property
    def draws_during_run(self) -> bool:
        return bool(self.choose_topic or self.other_documents or self.candidates)

    @model_validator(mode="after")
    def _check(self) -> "Block":
        if self.draws_during_run and (self.stimuli or not self.documents):
            raise ValueError("choose_topic, other_documents and candidates need documents, and no stimuli")
        if self.choose_topic and (self.topic is not None or self.interest):
            raise ValueError("with choose_topic, the choice is both topic and interest, so leave those out")
        if self.topics and not (self.choose_topic and len(set(self.topics)) == len(self.topics)):
            raise ValueError("topics are the menu of choose_topic = true, and must all differ")
        if self.other_documents and not self.choose_topic and self.topic is None:
            raise ValueError("other_documents needs a topic, or choose_topic")
        if not self.stimuli and not self.documents:
            raise ValueError("a block needs stimuli, or a number of documents")
        return self


def topic_question(number: int) -> str:
    """The name under which a choice of topic is stored: "topic", then "topic_2" and so on."""
    return f"{TOPIC_QUESTION}_{number + 1}" if number else TOPIC_QUESTION


Step = Annotated[Instructions | Question | Block | Break, Field(discriminator="type")]


class Experiment(_Settings):
    """Steps in order. Blocks marked `counterbalance` change places from one participant to the next."""

    name: str = "Experiment"
    seed: int = 0
    language: str | None = None
    corpus: FilePath | None = None
    encoding: Annotated[str, AfterValidator(checked_encoding)] | None = Field(default_factory=given_encoding)
    display: Display = Display()
    style: Style = Style()
    wording: Wording = Wording()
    calibration: Calibration = Calibration()
    triggers: Triggers = Triggers()
    live: Live = Live()
    steps: tuple[Step, ...] = Field(min_length=1)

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
                yield from kind_of(stimulus).texts(stimulus, self)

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
        choices = sum(block.choose_topic for block in self.blocks)
        menus = [MODEL_QUESTION] * self.live.menu + [topic_question(number) for number in range(choices)]
        for questions in groups:
            names = [question.name for question in questions] + (menus if questions is groups[0] else [])
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two questions that are asked together have the name {repeated[0]!r}")
        return self
