"""A block of trials: where its stimuli come from, their order, and how they are shown."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from gazerig.core.inputs import DataFrame, TableInMemory, as_file
from gazerig.core.progress import notes
from gazerig.core.settings import Settings
from gazerig.presenter.contingent.settings import Boundary, GazeCrossSetting, WindowSetting
from gazerig.presenter.experiment.feedback import FeedbackSetting
from gazerig.presenter.experiment.picture_areas import PictureAreas, areas_of
from gazerig.presenter.experiment.question import Key, Question
from gazerig.presenter.experiment.stimulus import Stimulus
from gazerig.presenter.settings import NamedTexts, beside_the_file
from gazerig.storage.text_files import checked_encoding, text_encoding

MAX_TRIALS = 100_000
MAX_ORDERED_TRIALS = 10_000
MAX_TOPICS = 26
DAY_MS = 86_400_000


def table_or_path(given: Any, info: ValidationInfo) -> Path | TableInMemory:
    file = as_file(given, str(info.field_name))
    return beside_the_file(file, info) if isinstance(file, Path) else file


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


Duration = Annotated[float, Field(gt=0, le=DAY_MS)]
Encoding = Annotated[str, AfterValidator(checked_encoding)]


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
    selectors: NamedTexts = ()

    cross_ms: float = Field(default=600.0, ge=0, le=DAY_MS)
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
        from gazerig.presenter.experiment.stimulus_table import read_stimuli

        with text_encoding(info.data.get("encoding")):
            return read_stimuli(table_or_path(stimuli, info))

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
