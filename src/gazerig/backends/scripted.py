"""Stand-ins for the participant that only press keys."""

from collections.abc import Callable, Sequence

from gazerig.core.scene import NEVER_US, STIMULUS_KINDS, InputEvent, Scene
from gazerig.storage.skips import UNATTENDED


class Scripted:
    """A `Participant` who does what `script` says for each scene and its onset."""

    def __init__(self, script: Callable[[Scene, int], Sequence[InputEvent]]) -> None:
        self._script = script
        self._actions: list[InputEvent] = []

    def see(self, scene: Scene, onset_us: int) -> None:
        self._actions = list(self._script(scene, onset_us))

    def next_action_us(self) -> int:
        return self._actions[0].t_us if self._actions else NEVER_US

    def take_actions(self, until_us: int) -> list[InputEvent]:
        due = [action for action in self._actions if action.t_us <= until_us]
        del self._actions[: len(due)]
        return due


def bystander(stimulus_us: Callable[[Scene, int], int] = lambda scene, onset_us: 2_000_000) -> Scripted:
    """Moves a run along where nobody can answer: it skips screens, and so invents no responses."""

    def script(scene: Scene, onset_us: int) -> list[InputEvent]:
        if scene.kind in STIMULUS_KINDS:
            return [InputEvent(onset_us + stimulus_us(scene, onset_us), "skip", UNATTENDED)]
        return [InputEvent(onset_us, "skip")] if scene.continue_key or scene.choices else []

    return Scripted(script)
