"""Which experiment a run shows, and to which counterbalancing group."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gazerig.backends.backend import TrackerBackend
from gazerig.core.document import Document
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike, located
from gazerig.core.progress import notes
from gazerig.core.seeds import random_stream
from gazerig.fixtures import DEMO_CORPUS, STARTER_EXPERIMENT
from gazerig.presenter.experiment import Block, Experiment, Stimulus
from gazerig.presenter.experiment.toml_file import load_experiment
from gazerig.recorder import idle_settings
from gazerig.storage.corpus import read_corpus
from gazerig.storage.manifest import Manifest
from gazerig.storage.page_files import is_page_file
from gazerig.storage.text_files import given_encoding

_GROUP_DIGITS = 9


def choose_experiment(
    named: Experiment | str | Path | None,
    original: Manifest | None,
    backend: TrackerBackend,
    *,
    has_corpus: bool,
    collect: bool = False,
) -> Experiment:
    if collect and named is not None:
        raise InputError(
            "--collect is an experiment of its own. In a file, give a block choose_topic = true."
        )
    if named is not None:
        experiment = named if isinstance(named, Experiment) else load_experiment(named)
        if not (original and "experiment" in original.settings):
            idle_settings.check_experiment(experiment)
        return experiment
    if original and "experiment" in original.settings:
        stored = Experiment.model_validate(original.settings["experiment"])
        if not any(block.choose_topic for block in stored.blocks):
            refuse_given("with a recording of another experiment", collect=collect)
        return stored
    if collect:
        return load_experiment(STARTER_EXPERIMENT.with_name("collect.toml"))
    if backend.recorded and not has_corpus:  # gaze whose stimuli are unknown
        blanks = (Stimulus(blank=True),) * backend.recorded_trials
        return Experiment(name="Replay", steps=(Block(stimuli=blanks, cross_ms=0),))
    # The default may repeat documents, so that any corpus is large enough.
    return load_experiment(STARTER_EXPERIMENT).with_blocks_changed(repeat_documents=True)


def adjusted(experiment: Experiment, corpus: TextsLike | None) -> Experiment:
    """The experiment with this corpus, and with the text encoding that is in force."""
    changes: dict[str, Any] = {}
    if encoding := given_encoding():
        changes["encoding"] = encoding
    if corpus is not None:
        changes["corpus"] = located(corpus, "corpus")
    return experiment.model_copy(update=changes)


def corpus_of(experiment: Experiment) -> list[Document]:
    return read_corpus(experiment.corpus or DEMO_CORPUS, experiment.encoding)


def uses_corpus(experiment: Experiment) -> bool:
    """Whether documents are drawn or named, or a simulated participant takes topics from the corpus."""
    return any(
        block.documents
        or block.interest
        or block.task in ("search", "titles")
        or any(stimulus.document is not None for stimulus in block.stimuli)
        for block in experiment.blocks
    )


def may_scroll(experiment: Experiment, corpus: Sequence[Document]) -> bool:
    files = [stimulus.file for block in experiment.blocks for stimulus in block.stimuli]
    files += [document.file for document in corpus] if uses_corpus(experiment) else []
    return any(block.scroll for block in experiment.blocks) or any(map(is_page_file, filter(None, files)))


def is_counterbalanced(experiment: Experiment) -> bool:
    """Whether the group changes what a participant gets."""
    return sum(block.counterbalance for block in experiment.blocks) > 1 or any(
        len({stimulus.condition for stimulus in block.stimuli if stimulus.item is not None}) > 1
        for block in experiment.blocks
    )


def group_of(participant: str, seed: int) -> int:
    """The number in the ID. An ID with several is refused, since one may be a date that everyone shares."""
    numbers = re.findall(r"\d+", participant)
    if len(numbers) > 1:
        raise InputError(
            f"The ID {participant!r} has several numbers, so it does not say which list and order this person gets. "
            "Add --group with 1 for the first participant, 2 for the second, and so on."
        )
    if numbers:
        return int(numbers[0][-_GROUP_DIGITS:])
    notes.warning(
        f"The ID {participant!r} has no number, so its list and order are drawn at random. --group chooses them."
    )
    return int(random_stream(seed, participant, "group").integers(1_000_000))


def note_skipped(skipped: dict[str, str]) -> None:
    if skipped:
        name, reason = next(iter(skipped.items()))
        notes.warning(
            f"Passed over {len(skipped)} of the documents drawn. For example, in {name!r}, {reason}."
        )
