"""A saved web page or a PDF, as a browser or a viewer would show it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gazerig.core.errors import InputError
from gazerig.presenter.experiment import Experiment, Stimulus
from gazerig.presenter.kinds.protocol import Material, StimulusKind
from gazerig.storage.page_files import is_page_file, read_page_text

if TYPE_CHECKING:
    from gazerig.presenter.stimuli import Stimuli


class PageFile(StimulusKind):
    def takes(self, stimulus: Stimulus) -> bool:
        return stimulus.file is not None and is_page_file(stimulus.file)

    def lay_out(self, stimulus: Stimulus, stimuli: "Stimuli") -> Material:
        assert stimulus.file
        if not stimulus.file.is_file():
            raise InputError(f"{stimulus.file} does not exist. Check the path.")
        return stimuli.of_page_file(stimulus.file, stimulus.selectors)

    def texts(self, stimulus: Stimulus, experiment: Experiment) -> Sequence[str]:
        assert stimulus.file
        return [read_page_text(stimulus.file)[1]]
