"""What a live model is told. docs/reference/live-models.md gives the same messages as JSON.

A model is never told a label, a task or a topic, since those are what it may be asked to find. A document's ID is
passed on as the corpus has it, and may well name the topic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gazerig.core.errors import GazerigError
from gazerig.core.page import Page
from gazerig.core.samples import Samples

DEFAULT_LABELS = ("0", "1")


class ModelFailure(GazerigError):
    """A live model cannot go on. The message completes a sentence that starts with "it"."""


@dataclass(frozen=True)
class ShownPage:
    """A page on which gaze has begun, as a live model is told of it.

    Parameters
    ----------
    trial, doc_id : str
    page : int
        Within its trial, from 0.
    first_word : int
        The `word_index` of the page's first word.
    layout : Page
        Its words and areas. In `browse`, a page that gains more is told again, with those at the end.
    tags : dict
        In `images`, the tags of each picture, by the name of its area, which is its ID.
    """

    trial: str
    doc_id: str | None
    page: int
    first_word: int
    layout: Page
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fixation:
    """A fixation that has ended.

    Parameters
    ----------
    trial : str
    page, number : int
        Within its trial, from 0.
    x_px, y_px : float
        On a page that scrolls, these and all other places are in the page's own pixels.
    start_us, end_us : int
        Its first and last sample.
    pupil : float or None
        The mean.
    word_index, word, line, area
        Judged from this fixation and earlier ones, and None off the text. `word_index` counts through the
        document, and `area` is the name of a paragraph, title or picture.
    samples : Samples
        Those on this page since the previous fixation, up to `end_us`.
    corrected_x_px, corrected_y_px : float or None
        The place less the tracker's offset and drift, as far as those are known by now.
    """

    trial: str
    page: int
    number: int
    start_us: int
    end_us: int
    x_px: float
    y_px: float
    pupil: float | None = None
    word_index: int | None = None
    word: str | None = None
    line: int | None = None
    area: str | None = None
    samples: Samples = field(default_factory=Samples.empty, repr=False, compare=False)
    corrected_x_px: float | None = None
    corrected_y_px: float | None = None

    @property
    def duration_ms(self) -> float:
        return (self.end_us - self.start_us) / 1000


@dataclass(frozen=True)
class Candidate:
    """A document that a live model may choose to be shown next, or a picture that it may rank.

    Parameters
    ----------
    id, title, text : str
        A picture has only the first.
    tags : tuple of str
        Of a picture.
    """

    id: str
    title: str
    text: str
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class LiveTrial:
    """The trial that live models are shown. Its labels are for judging the models, and never reach them.

    In `images`, a new `search` begins with each task, and when the participant clicks Forget.
    """

    trial: str
    doc_id: str | None
    pages: Sequence[Page]
    task: str | None = None
    label: str | None = None
    area_labels: Mapping[str, str | None] = field(default_factory=dict)
    is_practice: bool = False
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    search: int = 0
