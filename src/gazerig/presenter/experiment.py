"""An experiment, as a TOML file or Python describes it. docs/reference/experiment-files.md lists every key."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gazerig.core.inputs import DataFrame, TableInMemory, as_file
from gazerig.core.progress import notes
from gazerig.core.settings import Settings
from gazerig.presenter.answer_keys import key_name
from gazerig.presenter.contingent.settings import Boundary, GazeCrossSetting, WindowSetting
from gazerig.presenter.feedback import FeedbackSetting
from gazerig.presenter.picture_areas import PictureAreas, areas_of
from gazerig.presenter.settings import (
    Byte,
    Calibration,
    Display,
    FilePath,
    Live,
    Style,
    Triggers,
    Wording,
    beside_the_file,
)
from gazerig.storage.page_files import is_page_file, is_pdf
from gazerig.storage.text_files import checked_encoding, given_encoding, text_encoding

MAX_TRIALS = 100_000
MAX_ORDERED_TRIALS = 10_000
MAX_TOPICS = 26
MODEL_QUESTION, TOPIC_QUESTION = "model", "topic"
_DAY_MS = 86_400_000


def _table_or_path(given: Any, info: ValidationInfo) -> Path | TableInMemory:
    file = as_file(given, str(info.field_name))
    return beside_the_file(file, info) if isinstance(file, Path) else file


def is_filler_name(name: str) -> bool:
    return name.casefold().startswith("filler")


def _place(*names: str) -> BeforeValidator:
    def checked(given: Any) -> Any:
        if isinstance(given, str):
            given = given.lower().replace("center", "centre")
            given = names[1] if given in ("centre", "middle") else given
        is_pixels = isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < 1e6
        if not (is_pixels or given in (None, *names)):
            raise ValueError(f'Input should be "{names[0]}", "{names[1]}" or a number of pixels')
        return round(given) if is_pixels else given

    return BeforeValidator(checked)


Duration = Annotated[float, Field(gt=0, le=_DAY_MS)]
Encoding = Annotated[str, AfterValidator(checked_encoding)]
Selectors = Annotated[
    tuple[tuple[str, str], ...],
    BeforeValidator(lambda given: tuple(given.items()) if isinstance(given, dict) else given),
]
Key = Annotated[str, AfterValidator(key_name)]


class Question(Settings):
    """Answered from `options`, on a `scale` from 1, or, with neither, by typing.

    Parameters
    ----------
    name, prompt : str
        What the `responses` table calls it, and what the participant reads.
    options : sequence of str
        Answers in a list.
    scale, low, high : int, str, str
        A rating from 1 to `scale`, which is at most 9, and the words at its ends.
    keys : sequence of str
        One for each answer, such as "f", "left" or "left shift". By default the block's, or else the number keys.
    correct : str, optional
        The right answer.
    type : {"question"}
        Needed only in a file.
    """

    type: Literal["question"] = "question"
    name: str
    prompt: str
    options: tuple[str, ...] = ()
    scale: int | None = Field(default=None, ge=2, le=9)
    low: str = ""
    high: str = ""
    keys: tuple[Key, ...] = ()
    correct: str | None = None

    @field_validator("options", "keys", mode="before")
    @classmethod
    def _is_no_string(cls, given: Any, info: ValidationInfo) -> Any:
        """One answer is no choice, and a table's "Yes|No" would pass for one, so a string is never a list here."""
        if isinstance(given, str):
            example = '["Yes", "No"]' if info.field_name == "options" else '["f", "j"]'
            raise ValueError(f"Input should be a list with one for each answer, such as {example}")
        return given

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
    at_least_ms: float = Field(default=0.0, ge=0, le=_DAY_MS)


class Stimulus(Settings):
    """One trial: exactly one of `text`, `file`, `document`, `titles`, `image` or `blank`.

    Parameters
    ----------
    text, file, document : str, path, str
        Text; a text file, a saved web page or a PDF; or an ID in the corpus.
    titles, choose : sequence of str, int
        A list on one screen, and how many of them the participant must pick.
    image, blank : path, True
        A picture, or an empty screen.
    areas : dict, path or DataFrame
        A picture's areas of interest: from each one's name to its left, top, right and bottom edges in the picture's
        own pixels, or a table of them.
    selectors : dict
        More areas of a web page: from each one's name to a CSS selector.
    id, title : str
        The trial's `doc_id`, and a heading.
    label, title_labels, title_ids : str, and sequences of str
        Your own label for the trial, and a label and a `doc_id` for each title. They are stored, never shown.
    item, condition : str
        Stimuli that share an item are its versions, of which each participant sees one.
    experiment : str, optional
        Its sub-experiment. Each has its own items and conditions, and its own Latin square.
    trigger : int, optional
        Replaces `Triggers.stimulus`.
    questions : sequence of Question
        Asked after this trial, before the block's.
    regions : dict
        From each region's name to its words, which are measured as one.
    details : dict
        Your own facts. Each is stored with the trial, as a column `item_NAME`.
    preview : str, optional
        Stands in the place of the region "target" until the eye crosses the boundary.
    moving_window, moving_mask : MovingWindow, optional
        Replace the block's.
    """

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
    experiment: str | None = Field(default=None, min_length=1)
    areas: PictureAreas = ()
    selectors: Selectors = ()
    trigger: Byte | None = None
    questions: tuple[Question, ...] = ()
    regions: tuple[tuple[str, str], ...] = ()
    details: tuple[tuple[str, str], ...] = ()
    preview: str | None = None
    moving_window: WindowSetting = None
    moving_mask: WindowSetting = None

    @field_validator("regions", "details", mode="before")
    @classmethod
    def _as_pairs(cls, named: Any) -> Any:
        return tuple(named.items()) if isinstance(named, dict) else named

    @field_validator("areas")
    @classmethod
    def _of_its_picture(cls, areas: PictureAreas, info: ValidationInfo) -> PictureAreas:
        if not (areas and (image := info.data.get("image"))):
            return areas
        if not (own := areas_of(image, areas)):
            raise ValueError(f"none of the areas is for {image.name}")
        return own

    @property
    def is_filler(self) -> bool:
        """Whether it stands outside the design, when trials are put in order."""
        return is_filler_name(self.experiment or "") or is_filler_name(self.condition or "filler")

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
        if self.areas and not self.image:
            raise ValueError("areas are for an image. For words, give regions, and for a web page, selectors")
        if self.selectors and not (self.file and is_page_file(self.file) and not is_pdf(self.file)):
            raise ValueError("selectors are for a file that is a web page")
        return self


def _text_as_stimulus(given: Any) -> Any:
    return {"text": given} if isinstance(given, str) else given


class Block(Settings):
    """Trials with one task: the listed `stimuli`, and a number of `documents` drawn from the corpus.

    Parameters
    ----------
    name, instructions : str
        The name that is stored with each trial, and text to read before the first.
    task, interest : str
        What the participant is asked to do, such as "skimming", and what a simulated one looks for.
    practice : bool
        Its trials are marked, and left out of models.
    counterbalance : bool
        It changes places with other such blocks from one participant to the next.
    stimuli : sequence of Stimulus or str, DataFrame or path
        A string in a list is a text. A polars or pandas DataFrame, or a file, has a row for each stimulus and
        a column `text`; docs/reference/experiment-files.md lists the others.
    encoding : str, optional
        Of that file. By default, the experiment's.
    documents, topic, other_documents : int, str, int
        How many to draw from the corpus, on which topic, and how many on other topics to shuffle in.
    choose_topic, topics : bool, sequence of str
        The participant picks the topic, from `topics` or else from the corpus's 26 largest.
    swap_topics : bool
        For the second of two blocks with `choose_topic` and `other_documents`. The first one's others are then all on
        one rival topic, and this block is about the rival, against the first one's topic. So only gaze tells the labels.
    candidates : int
        A live model may choose each document from this many.
    same_documents, repeat_documents : bool
        Everyone gets the same draw; documents are shown again if the corpus runs out.
    shuffle : bool
        Each participant gets the trials in another order.
    max_run, max_experiment_run : int, optional
        The most trials in a row of one condition, and of one sub-experiment. A filler ends a run.
    fillers_first : int
        The shuffled block begins with this many fillers.
    one_line : bool
        Each text must fit on one line, which may be as wide as the screen and is by default in its middle.
    text_x : {"start", "centre"} or int, optional
        Where lines start, in pixels from the side of the screen at which reading begins.
    text_y : {"top", "middle"} or int, optional
        Where the text lies; in pixels, the middle of its first line.
    scroll : bool
        Each text is one long page that scrolls, as web pages and PDFs always are.
    zoom, selectors : float, dict
        How much to enlarge web pages and PDFs, and more areas of web pages: from each one's name to a CSS selector.
    areas : dict, path or DataFrame
        Areas of interest for the pictures that have none of their own. A table may name each one's `image`.
    cross_ms, duration_ms : float
        How long the fixation cross stays (0 for none), and a time limit for each whole stimulus.
    gaze_cross : GazeCross or bool, optional
        The cross stays until the eye has rested on it.
    boundary : Boundary
        Where a stimulus's `preview` turns into its target.
    moving_window, moving_mask : MovingWindow, optional
        Only the text around the gaze is shown, or only that is hidden.
    max_pages, page_back : int, bool
        Cut long texts; let the left arrow key turn back.
    questions : sequence of Question
        Asked after every trial.
    keys : sequence of str
        For the questions that have that many answers, and no keys of their own.
    feedback : Feedback, bool or "errors", optional
        Says whether each answer was right, or only that one was wrong.
    break_every : int, optional
        Trials between breaks.
    type : {"block"}
        Needed only in a file.

    Examples
    --------
    >>> block = gazerig.Block(stimuli=["The seal dived.", "The seal cracked."], shuffle=True)
    >>> block.stimuli[1].text
    'The seal cracked.'
    """

    type: Literal["block"] = "block"
    name: str = ""
    task: str = "reading"
    interest: str = ""
    instructions: str = ""
    practice: bool = False
    counterbalance: bool = False

    encoding: Encoding | None = None
    # These two are handed to the stimuli and questions, and are stored with those.
    areas: PictureAreas = Field(default=(), exclude=True)
    keys: tuple[Key, ...] = Field(default=(), exclude=True)
    stimuli: tuple[Annotated[Stimulus, BeforeValidator(_text_as_stimulus)], ...] = Field(
        default=(), max_length=MAX_TRIALS
    )
    documents: int = Field(default=0, ge=0, le=MAX_TRIALS)
    topic: str | None = None
    choose_topic: bool = False
    topics: tuple[str, ...] = Field(default=(), max_length=MAX_TOPICS)
    other_documents: int = Field(default=0, ge=0, le=MAX_TRIALS)
    swap_topics: bool = False
    candidates: int = Field(default=0, ge=0, le=200)
    same_documents: bool = False
    repeat_documents: bool = False
    shuffle: bool = False
    max_run: int | None = Field(default=None, ge=1)
    max_experiment_run: int | None = Field(default=None, ge=1)
    fillers_first: int = Field(default=0, ge=0)

    one_line: bool = False
    text_x: Annotated[int | str | None, _place("start", "centre")] = None
    text_y: Annotated[int | str | None, _place("top", "middle")] = None
    scroll: bool = False
    zoom: float = Field(default=1.0, ge=0.25, le=5)
    selectors: Selectors = ()

    cross_ms: float = Field(default=600.0, ge=0, le=_DAY_MS)
    duration_ms: Duration | None = None
    gaze_cross: GazeCrossSetting = None
    boundary: Boundary = Boundary()
    moving_window: WindowSetting = None
    moving_mask: WindowSetting = None
    max_pages: int | None = Field(default=None, ge=1)
    page_back: bool = False
    questions: tuple[Question, ...] = ()
    feedback: FeedbackSetting = None
    break_every: int | None = Field(default=None, ge=1)

    @field_validator("stimuli", mode="before")
    @classmethod
    def _from_a_table(cls, stimuli: Any, info: ValidationInfo) -> Any:
        if not isinstance(stimuli, str | Path | DataFrame):
            return stimuli
        from gazerig.presenter.stimulus_table import read_stimuli

        with text_encoding(info.data.get("encoding")):
            return read_stimuli(_table_or_path(stimuli, info))

    @field_validator("stimuli")
    @classmethod
    def _with_areas(cls, stimuli: tuple[Stimulus, ...], info: ValidationInfo) -> tuple[Stimulus, ...]:
        if not (areas := info.data.get("areas")):
            return stimuli
        found = {each.image: areas_of(each.image, areas) for each in stimuli if each.image and not each.areas}
        if found and not any(found.values()):
            raise ValueError(f"the block's areas are for other pictures, such as {areas[0].image}")
        if bare := [image.name for image, own in found.items() if not own]:
            notes.warning(f"The block's areas include none for {', '.join(bare)}.")
        return tuple(
            each.model_copy(update={"areas": found[each.image]}) if each.image and not each.areas else each
            for each in stimuli
        )

    @field_validator("stimuli", "questions")
    @classmethod
    def _with_keys(cls, parts: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        if not (keys := info.data.get("keys")):
            return parts

        def keyed(part: Stimulus | Question) -> Stimulus | Question:
            if isinstance(part, Stimulus):
                return part.model_copy(update={"questions": tuple(map(keyed, part.questions))})
            takes_them = not part.keys and len(part.answers) == len(keys)
            return part.model_copy(update={"keys": keys}) if takes_them else part

        return tuple(map(keyed, parts))

    @property
    def all_questions(self) -> list[Question]:
        """Its own, and those of its stimuli."""
        return [*self.questions, *(question for stimulus in self.stimuli for question in stimulus.questions)]

    @cached_property
    def previewed_items(self) -> frozenset[tuple[str | None, str | None]]:
        """The sub-experiment and item of each stimulus that has a preview."""
        return frozenset((each.experiment, each.item) for each in self.stimuli if each.preview)

    @property
    def limits_order(self) -> bool:
        return bool(self.max_run or self.max_experiment_run or self.fillers_first)

    @property
    def draws_during_run(self) -> bool:
        return bool(self.choose_topic or self.other_documents or self.candidates)

    @property
    def can_have_rival(self) -> bool:
        return self.choose_topic and bool(self.other_documents) and not self.counterbalance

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
        if self.swap_topics and not (self.can_have_rival and not self.topics):
            raise ValueError(
                "swap_topics needs choose_topic and other_documents, and no topics or counterbalance"
            )
        if not self.stimuli and not self.documents:
            raise ValueError("a block needs stimuli, or a number of documents")
        if self.limits_order and not (self.shuffle and self.stimuli):
            raise ValueError("max_run, max_experiment_run and fillers_first need stimuli, and shuffle = true")
        if self.limits_order and len(self.stimuli) + self.documents > MAX_ORDERED_TRIALS:
            raise ValueError(f"a block that limits its order can have {MAX_ORDERED_TRIALS:,} stimuli")
        is_placed = self.one_line or self.text_x is not None or self.text_y is not None
        if self.scroll and (is_placed or self.max_pages or self.page_back):
            raise ValueError("with scroll, leave out one_line, text_x, text_y, max_pages and page_back")
        if len(set(self.keys)) < len(self.keys):
            raise ValueError("two of the keys are the same")
        return self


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
        return _table_or_path(corpus, info)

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
