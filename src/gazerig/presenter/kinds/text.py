"""Running text, on as many pages as it needs, or on one that scrolls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gazerig.core.errors import InputError
from gazerig.presenter.experiment import Experiment, Stimulus
from gazerig.presenter.kinds.protocol import Material, StimulusKind
from gazerig.presenter.regions import with_region_edges
from gazerig.storage.text_files import read_text, text_encoding

if TYPE_CHECKING:
    from gazerig.presenter.stimuli import Stimuli


class RunningText(StimulusKind):
    def takes(self, stimulus: Stimulus) -> bool:
        return stimulus.text is not None or stimulus.file is not None

    def lay_out(self, stimulus: Stimulus, stimuli: "Stimuli") -> Material:
        (text,) = self.texts(stimulus, stimuli.experiment)
        title, text = with_region_edges([stimulus.title, text], stimulus.regions, stimuli.experiment.style)
        return stimuli.of_text(stimuli.screens, text, title)

    def texts(self, stimulus: Stimulus, experiment: Experiment) -> Sequence[str]:
        with text_encoding(experiment.encoding):
            return [read_text(stimulus.file) if stimulus.file else stimulus.text or ""]


class CorpusDocument(StimulusKind):
    def takes(self, stimulus: Stimulus) -> bool:
        return stimulus.document is not None

    def lay_out(self, stimulus: Stimulus, stimuli: "Stimuli") -> Material:
        if stimulus.document not in stimuli.documents_by_id:
            raise InputError(f"The corpus has no document with the id {stimulus.document!r}.")
        return stimuli.of_document(stimuli.documents_by_id[stimulus.document])
