"""The kinds of stimulus. To add one, write a `StimulusKind` in this folder and list it in `KINDS`."""

from gazerig.presenter.experiment import Stimulus
from gazerig.presenter.kinds.picture import Blank, PictureStimulus
from gazerig.presenter.kinds.protocol import StimulusKind
from gazerig.presenter.kinds.text import CorpusDocument, RunningText
from gazerig.presenter.kinds.titles import TitleList
from gazerig.presenter.kinds.web_page import PageFile

KINDS: list[StimulusKind] = [
    TitleList(),
    PictureStimulus(),
    Blank(),
    CorpusDocument(),
    PageFile(),
    RunningText(),
]
"""The first that takes a stimulus shows it. `RunningText` is last, because it takes a `file` of any ending."""


def kind_of(stimulus: Stimulus) -> StimulusKind:
    return next(kind for kind in KINDS if kind.takes(stimulus))
