"""Loads, lays out and checks everything that an experiment can show, before anyone sits down."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import zip_longest

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.presenter.experiment import Experiment, Question, Stimulus
from gazerig.presenter.frame import Frame
from gazerig.presenter.layout import Typesetter, Unshowable
from gazerig.presenter.regions import Region, find_region
from gazerig.presenter.screens import Screens

_NAMED_KEYS = {"space", "return", "tab", "backspace", "left", "right", "up", "down", "home", "end"}


@dataclass(frozen=True)
class Material:
    """The frames of one stimulus, and what the trials table says of it."""

    frames: Sequence[Frame]
    doc_id: str | None
    title: str = ""
    topic: str = ""
    area_columns: dict[str, dict[str, str | None]] = field(default_factory=dict)
    regions: Sequence[Region] = ()


@contextmanager
def showing(what: str) -> Iterator[None]:
    try:
        yield
    except Unshowable as error:
        raise InputError(
            f"Cannot show {what}: {error}. Change the text, or the font under [style]."
        ) from error


class Stimuli:
    """The stimuli of one experiment on one size of screen, shared by all its participants."""

    def __init__(self, experiment: Experiment, corpus: Sequence[Document], size_px: tuple[int, int]) -> None:
        self.experiment, self.corpus = experiment, corpus
        self.screens = Screens(Typesetter(experiment.style, size_px), experiment.wording)
        self.topics = {document.topic for document in corpus} - {""}
        self._by_id = {document.id: document for document in corpus}
        self.of_document = lru_cache(5000)(self._of_document)
        self.of_stimulus = lru_cache(5000)(self._of_stimulus)
        self.of_question = lru_cache(5000)(self._of_question)
        # All of them, so that a mistake in one condition does not wait for the participant who gets it.
        for block in experiment.blocks:
            for stimulus in block.stimuli:
                self.of_stimulus(stimulus)
            for question in (
                *block.questions,
                *(asked for stimulus in block.stimuli for asked in stimulus.questions),
            ):
                self.of_question(question)

    def _of_document(self, document: Document) -> Material:
        return Material(
            self.screens.text(document.text, document.title), document.id, document.title, document.topic
        )

    def _of_stimulus(self, stimulus: Stimulus) -> Material:
        material = self._laid_out(stimulus)
        if not stimulus.regions:
            return material
        words = [word.text for frame in material.frames for word in frame.scene.page.words]
        return replace(material, regions=[find_region(*region, words) for region in stimulus.regions])

    def _laid_out(self, stimulus: Stimulus) -> Material:
        path = stimulus.file or stimulus.image
        doc_id = stimulus.id or stimulus.document or (path.stem if path else None)
        doc_id = doc_id or (stimulus.item and f"{stimulus.item}-{stimulus.condition}")
        start = stimulus.title or stimulus.text or (stimulus.titles or [""])[0]
        with showing(str(path) if path else f"the stimulus {doc_id or start[:40]!r}"):
            if stimulus.titles:
                frame = self.screens.titles(stimulus.titles, stimulus.title, selectable=stimulus.choose > 0)
                known = enumerate(zip_longest(stimulus.title_labels, stimulus.title_ids), 1)
                columns = {
                    str(number): {"label": label, "doc_id": title_id} for number, (label, title_id) in known
                }
                return Material([frame], doc_id, stimulus.title, area_columns=columns)
            if stimulus.image or stimulus.blank:
                return Material([self.screens.image(stimulus.image)], doc_id, stimulus.title)
            if stimulus.document is not None:
                if stimulus.document not in self._by_id:
                    raise InputError(f"The corpus has no document with the id {stimulus.document!r}.")
                return self.of_document(self._by_id[stimulus.document])
            text = self.experiment.text_of(stimulus)
            return Material(self.screens.text(text, stimulus.title), doc_id, stimulus.title)

    def _of_question(self, question: Question) -> Frame:
        for key in question.keys:
            if len(key.strip()) != 1 and key not in _NAMED_KEYS:
                raise InputError(
                    f"Question {question.name!r} names the key {key!r}. "
                    f"Use a single letter or digit, or one of {', '.join(sorted(_NAMED_KEYS))}."
                )
        with showing(f"the question {question.name!r}"):
            return self.screens.question(question)
