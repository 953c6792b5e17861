"""What a kind of stimulus must do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from gazerig.core.views import PagePicture
from gazerig.presenter.experiment import Experiment, Stimulus
from gazerig.presenter.frame import Frame
from gazerig.presenter.presentation import Presentation
from gazerig.presenter.regions import Region

if TYPE_CHECKING:
    from gazerig.presenter.stimuli import Stimuli


@dataclass(frozen=True)
class Material:
    """One stimulus, ready to be shown.

    Attributes
    ----------
    frames : sequence of Frame
        Its pages. Their scenes' kind tells the analysis and the simulated participant how to take them: as
        running "text", a list of "titles" or an "image".
    present : callable
        Takes the participant through the pages.
    doc_id, title, topic
        For the `trials` table. Without them, the stimulus's own ID and title are stored.
    area_columns : dict
        For the `areas` table, by each area's name.
    columns : dict
        More for the `trials` table.
    pictures : sequence of PagePicture
        Of its first page, to be stored with the recording.
    """

    frames: Sequence[Frame]
    present: Callable[[Presentation], None] = Presentation.turn_pages
    doc_id: str | None = None
    title: str | None = None
    topic: str = ""
    area_columns: dict[str, dict[str, str | None]] = field(default_factory=dict)
    regions: Sequence[Region] = ()
    columns: dict[str, Any] = field(default_factory=dict)
    pictures: Sequence[PagePicture] = ()


class StimulusKind(Protocol):
    def takes(self, stimulus: Stimulus) -> bool:
        """Whether `stimulus` is of this kind, by its keys or the ending of its `file`."""

    def lay_out(self, stimulus: Stimulus, stimuli: "Stimuli") -> Material:
        """Called before anyone sits down. Raises `Unshowable` or `InputError` if it cannot be shown."""

    def texts(self, stimulus: Stimulus, experiment: Experiment) -> Sequence[str]:
        """Its text, unless the corpus has that. The simulated participant's language and topics come from it."""
        return ()
