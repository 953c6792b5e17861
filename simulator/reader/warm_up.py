"""Compiles word control alone, with none of the kernels that come before it on a real page."""

import numpy as np

from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.simulator.eye.movements import Pose, SaccadeTiming
from gazerig.simulator.reader.strategy import STEP
from gazerig.simulator.reader.styles import styles_of
from gazerig.simulator.reader.tokens import TOKEN
from gazerig.simulator.reader.word_control import Race
from gazerig.simulator.traits import ReaderTraits


def compile_word_control() -> None:
    traits, tokens, route = ReaderTraits(), np.zeros(1, TOKEN), np.zeros(1, STEP)
    timing = SaccadeTiming.of(traits, Screen())
    Race.ready(tokens, route, styles_of(traits), timing, Pose(0.0, 0.0, 0), random_stream(0)).until(0)
