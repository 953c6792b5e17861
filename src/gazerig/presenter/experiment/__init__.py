"""An experiment, as a TOML file or Python describes it. docs/reference/experiment-files.md lists every key."""

from gazerig.presenter.experiment.block import MAX_TRIALS, Block
from gazerig.presenter.experiment.question import Question
from gazerig.presenter.experiment.stimulus import Stimulus
from gazerig.presenter.experiment.whole import MODEL_QUESTION, Break, Experiment, Instructions, topic_question

__all__ = [
    "MAX_TRIALS",
    "MODEL_QUESTION",
    "Block",
    "Break",
    "Experiment",
    "Instructions",
    "Question",
    "Stimulus",
    "topic_question",
]
