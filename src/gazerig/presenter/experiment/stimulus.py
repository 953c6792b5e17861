"""What one trial shows."""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazerig.core.settings import Settings
from gazerig.presenter.contingent.settings import WindowSetting
from gazerig.presenter.experiment.picture_areas import PictureAreas, areas_of
from gazerig.presenter.experiment.question import Question
from gazerig.presenter.settings import Byte, FilePath, NamedTexts
from gazerig.storage.page_files import is_page_file, is_pdf


def is_filler_name(name: str) -> bool:
    return name.casefold().startswith("filler")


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
    selectors: NamedTexts = ()
    trigger: Byte | None = None
    questions: tuple[Question, ...] = ()
    regions: NamedTexts = ()
    details: NamedTexts = ()
    preview: str | None = None
    moving_window: WindowSetting = None
    moving_mask: WindowSetting = None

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
