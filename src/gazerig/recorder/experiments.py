"""Which experiment a run shows, and to which counterbalancing group."""

import re
from pathlib import Path
from typing import Any

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.core.seeds import random_stream
from gazerig.fixtures import DEMO_CORPUS, STARTER_EXPERIMENT
from gazerig.presenter.experiment import Block, Experiment, Stimulus
from gazerig.presenter.experiment_file import load_experiment
from gazerig.storage.corpus import read_corpus
from gazerig.storage.output import write_text
from gazerig.storage.text_files import given_encoding

_GROUP_DIGITS = 9


def init(path: str | Path) -> None:
    """Write a commented experiment file that runs as it is.

    Parameters
    ----------
    path : path
        A new file, such as "study.toml".
    """
    write_text(Path(path), STARTER_EXPERIMENT.read_text(encoding="utf-8"))


def starter_experiment() -> Experiment:
    """The default experiment. It may repeat documents, so that any corpus is large enough."""
    return load_experiment(STARTER_EXPERIMENT).with_blocks_changed(repeat_documents=True)


def collecting_experiment() -> Experiment:
    return load_experiment(STARTER_EXPERIMENT.with_name("collect.toml"))


def blank_experiment(trial_count: int) -> Experiment:
    """For gaze whose stimuli are unknown."""
    return Experiment(
        name="Replay", steps=(Block(stimuli=(Stimulus(blank=True),) * trial_count, cross_ms=0),)
    )


def adjusted(experiment: Experiment, corpus: str | Path | None) -> Experiment:
    """The experiment with this corpus, and with the text encoding that is in force."""
    changes: dict[str, Any] = {}
    if encoding := given_encoding():
        changes["encoding"] = encoding
    if corpus is not None:
        changes["corpus"] = Path(corpus).absolute()
    return experiment.model_copy(update=changes)


def corpus_of(experiment: Experiment) -> list[Document]:
    return read_corpus(experiment.corpus or DEMO_CORPUS, experiment.encoding)


def uses_corpus(experiment: Experiment) -> bool:
    """A simulated participant who looks for something takes their topics from it too."""
    return any(
        block.documents
        or block.interest
        or block.task in ("search", "titles")
        or any(stimulus.document is not None for stimulus in block.stimuli)
        for block in experiment.blocks
    )


def is_counterbalanced(experiment: Experiment) -> bool:
    """Whether the group changes what a participant gets."""
    return sum(block.counterbalance for block in experiment.blocks) > 1 or any(
        len({stimulus.condition for stimulus in block.stimuli if stimulus.item is not None}) > 1
        for block in experiment.blocks
    )


def group_of(participant: str, seed: int) -> int:
    """The number in the ID. Of several, any could be the session or the date, which everyone may share."""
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
