"""Simulated people who read documents with a topic in mind, recorded by a noisy tracker."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gazerig.core.document import Document
from gazerig.core.inputs import TextsLike, located
from gazerig.core.labels import IRRELEVANT, RELEVANT
from gazerig.core.progress import Progress
from gazerig.core.screen import Screen
from gazerig.generation.cohort import Cohort, SettingsLike, SimulationSpec, simulation_options
from gazerig.generation.designs import JUDGEMENT
from gazerig.presenter.experiment import Block, Stimulus
from gazerig.storage.dataset import DataSet
from gazerig.storage.stored_folders import open_folder

DEVICE = "tobii-1750"
CAUTION = "Our gaze is simulated: the scores test the methods, and are no evidence about people."
_OPENING = re.compile(r"(?:\s*\S+){0,132}")  # the papers showed 11 lines of about 12 words


class SimulatedSearch(NamedTuple):
    """One reader's search: the documents, in order, and whether each is on the topic."""

    name: str
    topic: str
    documents: Sequence[Document]
    relevant: Sequence[bool]


def shortened(document: Document) -> Document:
    return replace(document, text=_OPENING.findall(document.text)[0])


class Searchers:
    """`topics` holds the rows of `documents` on each topic; a corpus without any is clustered."""

    def __init__(
        self,
        corpus: TextsLike | None,
        device: str | None,
        settings: SettingsLike | None,
        gain: float,
        seed: int,
    ) -> None:
        self._cohort = Cohort(
            SimulationSpec(
                corpus=located(corpus, "corpus"),
                task="reading",
                readers=1,
                pages=1,
                seed=seed,
                language=None,
                options=simulation_options(device or (None if settings else DEVICE), gain, settings),
                screen=Screen(),
                fixations_only=False,
            )
        )
        self.documents, self.topics = self._cohort.documents, self._cohort.topics.members
        self.can_show = self._cohort.can_show
        self.language: str = self._cohort.manifest().settings["language"]

    def record(
        self, searches: Sequence[Sequence[SimulatedSearch]], folder: Path, progress: Progress
    ) -> DataSet:
        """Each reader runs their own searches, as blocks, and says of each document whether it was relevant."""
        self._cohort.blocks_of = lambda reader: list(map(_block, searches[reader]))
        for reader in range(len(searches)):
            self._cohort.write(folder, range(reader, reader + 1))
            progress(reader + 1, len(searches))
        self._cohort.manifest().model_copy(update={"complete": True}).write(folder)
        return DataSet([open_folder(folder)])


def _block(search: SimulatedSearch) -> Block:
    stimuli = tuple(
        Stimulus(
            id=document.id, title=document.title, text=document.text, label=RELEVANT if on else IRRELEVANT
        )
        for document, on in zip(search.documents, search.relevant, strict=True)
    )
    return Block(
        name=search.name,
        task="search",
        interest=search.topic,
        stimuli=stimuli,
        questions=(JUDGEMENT,),
    )
