"""Loads, lays out and checks everything that an experiment can show, before anyone sits down."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.presenter.contingent.material import made_contingent
from gazerig.presenter.experiment import Block, Experiment, Question, Stimulus
from gazerig.presenter.experiment.answer_keys import NAMED_KEYS, is_key
from gazerig.presenter.experiment.feedback import Feedback
from gazerig.presenter.frame import Frame
from gazerig.presenter.kinds import kind_of
from gazerig.presenter.kinds.protocol import Material
from gazerig.presenter.layout import Typesetter, Unshowable
from gazerig.presenter.placement import PlacedScreens, Placement, WouldWrap, too_long_for_a_line
from gazerig.presenter.regions import find_region
from gazerig.presenter.screens import Screens
from gazerig.presenter.scrolling.long_page import long_text
from gazerig.presenter.scrolling.scroller import scrolling_material
from gazerig.presenter.settings import NamedTexts
from gazerig.storage.page_files import is_page_file, is_pdf
from gazerig.storage.text_files import text_encoding
from gazerig.text.scripts import written_language


@contextmanager
def showing(what: str) -> Iterator[None]:
    try:
        yield
    except Unshowable as error:
        raise InputError(
            f"Cannot show {what}: {error}. Change the text or, if the font or its size is the cause, [style]."
            if not is_page_file(Path(what))
            else f"Cannot show {what}: {error}."
        ) from error


class _BlockLayout(NamedTuple):
    """All that a block says of how its stimuli are laid out."""

    placement: Placement | None = None
    scrolls: bool = False
    zoom: float = 1.0
    selectors: NamedTexts = ()


class Stimuli:
    """The stimuli of one experiment on one size of screen, shared by all its participants.

    `passed_over` has the documents that an earlier session could not show, by ID, with the reason.
    """

    def __init__(
        self,
        experiment: Experiment,
        corpus: Sequence[Document],
        size_px: tuple[int, int],
        *,
        passed_over: Mapping[str, str] | None = None,
    ) -> None:
        self.experiment, self.corpus = experiment, corpus
        self._passed_over = passed_over or {}
        written = experiment.model_dump_json(include={"steps", "wording"})
        language = written_language(
            written + "".join(each.text[:200] for each in corpus[:50]), experiment.language
        )
        self.screens = Screens(Typesetter(experiment.style, size_px, language), experiment.wording)
        self.topics = {document.topic for document in corpus} - {""}
        self.documents_by_id = {document.id: document for document in corpus}
        self._shares_ids = _shares_ids(experiment)
        self._manner = _BlockLayout()
        self._in_manner = {self._manner: self}
        self._start_afresh()
        self.of_question = lru_cache(5000)(self._of_question)
        self.of_feedback = lru_cache(5000)(self._of_feedback)
        self._check_all()

    def of_block(self, block: Block) -> "Stimuli":
        """The same, laid out as the block asks."""
        manner = _BlockLayout(Placement.of(block), block.scroll, block.zoom, block.selectors)
        if manner not in self._in_manner:
            own = self._in_manner[manner] = copy(self._in_manner[_BlockLayout()])
            own._manner = manner
            if manner.placement:
                own.screens = PlacedScreens(own.screens.typesetter, own.screens.wording, manner.placement)
            own._start_afresh()
        return self._in_manner[manner]

    def of_text(self, screens: Screens, text: str, title: str) -> Material:
        if not self._manner.scrolls:
            return Material(screens.text(text, title))
        return scrolling_material(long_text(screens.typesetter, text, title), screens.typesetter)

    def _of_page_file(self, path: Path, selectors: NamedTexts) -> Material:
        typesetter, zoom = self.screens.typesetter, self._manner.zoom
        if is_pdf(path):
            from gazerig.presenter.scrolling.pdf import lay_out_pdf

            return scrolling_material(lay_out_pdf(path, typesetter.size_px, zoom), typesetter)
        from gazerig.presenter.web.saved_page import lay_out_saved_page

        named = dict(self._manner.selectors) | dict(selectors)
        with text_encoding(self.experiment.encoding):
            long_page = lay_out_saved_page(path, typesetter.size_px, zoom, named)
        found = {area.name.rstrip("0123456789").rstrip() for area in long_page.page.areas}
        found |= {area.name for area in long_page.page.areas}
        if missing := [name for name in named if name not in found]:
            notes.warning(
                f"In {path.name}, nothing that can be seen fits the selector of {', '.join(missing)}."
            )
        return scrolling_material(long_page, typesetter)

    def _start_afresh(self) -> None:
        self.of_page_file = lru_cache(5000)(self._of_page_file)
        self.of_document = lru_cache(5000)(self._of_document)
        self.of_stimulus = lru_cache(5000)(self._of_stimulus)

    def _check_all(self) -> None:
        """So that a mistake in one condition does not wait for the participant who gets it."""
        too_long: dict[str, WouldWrap] = {}
        for block in self.experiment.blocks:
            placed = self.of_block(block)
            for stimulus in block.stimuli:
                try:
                    made_contingent(placed.of_stimulus(stimulus), stimulus, block)
                except InputError as error:
                    if not isinstance(wraps := error.__cause__, WouldWrap):
                        raise
                    name = f"{self._doc_id(stimulus) or ''} {wraps.start!r}".strip()
                    while name in too_long:
                        name += " again"
                    too_long[name] = wraps
            if block.draws_during_run:  # or an unusable mask would come to light only then
                made_contingent(
                    placed.of_stimulus(sample := Stimulus(text="1", id="of the corpus")), sample, block
                )
            for question in block.all_questions:
                self.of_question(question)
                self.of_feedback(block.feedback, question.correct)
        if too_long:
            raise too_long_for_a_line(too_long)

    def _doc_id(self, stimulus: Stimulus) -> str | None:
        own = _own_id(stimulus)
        is_shared = self._shares_ids and own and stimulus.experiment and stimulus.text is not None
        return f"{stimulus.experiment}-{own}" if is_shared else own

    def _of_document(self, document: Document) -> Material:
        if document.id in self._passed_over:
            raise Unshowable(self._passed_over[document.id])
        if document.file:
            material = self.of_page_file(document.file, ())
        else:
            material = self.of_text(self.screens.literal(), document.text, document.title)
        return replace(material, doc_id=document.id, title=document.title, topic=document.topic)

    def _of_stimulus(self, stimulus: Stimulus) -> Material:
        path = stimulus.file or stimulus.image
        doc_id = self._doc_id(stimulus)
        start = stimulus.title or stimulus.text or (stimulus.titles or [""])[0]
        with showing(str(path) if path else f"the stimulus {doc_id or start[:40]!r}"):
            material = kind_of(stimulus).lay_out(stimulus, self)
        pages = [frame.scene.page for frame in material.frames] if stimulus.regions else []
        words = [word.text for page in pages for word in page.words]
        return replace(
            material,
            doc_id=material.doc_id or doc_id,
            title=(stimulus.document is None and self.experiment.style.plain(stimulus.title))
            or material.title,
            regions=[find_region(*region, words, self.experiment.style) for region in stimulus.regions],
        )

    def _of_question(self, question: Question) -> Frame:
        for key in question.keys:
            if not is_key(key):
                raise InputError(
                    f"Question {question.name!r} names the key {key!r}. "
                    f"Use a single letter or digit, or one of {', '.join(NAMED_KEYS)}."
                )
        with showing(f"the question {question.name!r}"):
            return self.screens.question(question)

    def _of_feedback(self, feedback: Feedback | None, correct: str | None) -> dict[bool, Frame]:
        """What follows a right answer, under True, and a wrong one."""
        texts = feedback.texts(correct) if feedback and correct is not None else {}
        with showing("the feedback"):
            return {is_right: self.screens.notice(text, "feedback") for is_right, text in texts.items()}


def _own_id(stimulus: Stimulus) -> str | None:
    path = stimulus.file or stimulus.image
    named = stimulus.id or stimulus.document or (path.stem if path else None)
    return named or (stimulus.item and f"{stimulus.item}-{stimulus.condition}")


def _shares_ids(experiment: Experiment) -> bool:
    """Whether two sub-experiments would give one ID to different texts, as when both count their items from 1."""
    users = defaultdict(set)
    for block in experiment.blocks:
        for stimulus in block.stimuli:
            if stimulus.text is not None and (own := _own_id(stimulus)):
                users[own].add((stimulus.experiment, stimulus.text))
    return any(all(len(set(side)) > 1 for side in zip(*each, strict=True)) for each in users.values())
