"""Which experiment a run shows, and to which counterbalancing group."""

import re
from pathlib import Path
from typing import Any

from gazerig.core.document import Document
from gazerig.core.seeds import random_stream
from gazerig.fixtures import DEMO_CORPUS, STARTER_EXPERIMENT
from gazerig.presenter.experiment import Block, Experiment, Stimulus
from gazerig.presenter.experiment_file import load_experiment
from gazerig.storage.corpus import corpus_path, read_corpus
from gazerig.storage.output import write_text
from gazerig.workflows.progress import notes


def init(path: str | Path) -> None:
    """Write a commented experiment file that runs as it is."""
    write_text(Path(path), STARTER_EXPERIMENT.read_text(encoding="utf-8"))


def starter_experiment() -> Experiment:
    """For a first try, so it makes do with however small a corpus."""
    return load_experiment(STARTER_EXPERIMENT).with_blocks_changed(repeat_documents=True)


def collecting_experiment() -> Experiment:
    return load_experiment(STARTER_EXPERIMENT.with_name("collect.toml"))


def blank_experiment(trial_count: int) -> Experiment:
    """For gaze whose stimuli are unknown."""
    return Experiment(
        name="Replay", steps=(Block(stimuli=(Stimulus(blank=True),) * trial_count, cross_ms=0),)
    )


def adjusted(experiment: Experiment, corpus: str | Path | None, **display: Any) -> Experiment:
    """The experiment with those of the command line's settings that were given."""
    given = {name: value for name, value in display.items() if value is not None}
    changes: dict[str, Any] = {
        "display": experiment.display.model_validate(experiment.display.model_dump() | given)
    }
    if corpus is not None:
        changes["corpus"] = corpus_path(corpus).absolute()
    return experiment.model_copy(update=changes)


def corpus_of(experiment: Experiment) -> list[Document]:
    return read_corpus(experiment.corpus or DEMO_CORPUS)


def group_of(participant: str, experiment: Experiment) -> int:
    """The last number in the ID."""
    if numbers := re.findall(r"[0-9]{1,9}", participant):
        return int(numbers[-1])
    if any(
        block.counterbalance or any(stimulus.item for stimulus in block.stimuli)
        for block in experiment.blocks
    ):
        notes.warning(
            f"The ID {participant!r} has no number, so its order is drawn at random. --group chooses one."
        )
    return int(random_stream(experiment.seed, participant, "group").integers(1_000_000))


def note_skipped(skipped: dict[str, str]) -> None:
    if skipped:
        name, reason = next(iter(skipped.items()))
        notes.warning(
            f"Passed over {len(skipped)} of the documents drawn. For example, in {name!r}, {reason}."
        )
