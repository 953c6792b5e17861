"""What a first test will need, compiled on another core while the test's own process starts and plans a route."""

from gazerig.core.scene import Scene
from gazerig.core.screen import Screen
from gazerig.simulator.reader.warm_up import compile_word_control


def warm_up() -> None:
    """In the order of need. The other imports wait too, since the first kernel is needed soon."""
    compile_word_control()

    from gazerig.gaze.events.detector import detect_events
    from gazerig.simulator.devices import find_device
    from gazerig.simulator.participant import SimulatedParticipant
    from gazerig.simulator.sensor import Sensor

    screen = Screen()
    participant = SimulatedParticipant(screen, 0, "warm-up")
    participant.see(Scene("target", target_px=screen.centre_px), 0)
    sensor = Sensor(participant.eye, find_device("tobii-tx300"), screen, 0, "warm-up")
    detect_events(sensor.measure(1_000_000), screen)
