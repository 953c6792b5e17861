"""What a first test will need, compiled on another core while the test's own process starts and plans a route."""

import numpy as np

from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.simulator.eye.movements import Pose, SaccadeTiming
from gazerig.simulator.reader.strategy import STEP
from gazerig.simulator.reader.styles import styles_of
from gazerig.simulator.reader.tokens import TOKEN
from gazerig.simulator.reader.word_control import Race
from gazerig.simulator.traits import ReaderTraits


def warm_up() -> None:
    """In the order of need. Each import waits its turn too, since the first kernel is the one that is waited for."""
    screen, traits = Screen(), ReaderTraits()
    tokens, route, timing = np.zeros(1, TOKEN), np.zeros(1, STEP), SaccadeTiming.of(traits, screen)
    Race.ready(tokens, route, styles_of(traits), timing, Pose(0.0, 0.0, 0), random_stream(0)).until(0)

    from gazerig.core.scene import Scene
    from gazerig.gaze.events.detector import detect_events
    from gazerig.simulator.devices import find_device
    from gazerig.simulator.participant import SimulatedParticipant
    from gazerig.simulator.sensor import Sensor

    participant = SimulatedParticipant(screen, 0, "warm-up")
    participant.see(Scene("target", target_px=screen.centre_px), 0)
    sensor = Sensor(participant.eye, find_device("tobii-tx300"), screen, 0, "warm-up")
    detect_events(sensor.measure(1_000_000), screen)
