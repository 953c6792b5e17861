"""A stand-in for a person: it is shown screens, and answers with gaze, keys and clicks."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.random import Generator

from gazerig.core.page import Box
from gazerig.core.scene import NEVER_US, Choice, Control, InputEvent, Scene
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream, reseeded
from gazerig.simulator.eye.eye import Eye
from gazerig.simulator.eye.movements import SaccadeTiming
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.reader.browsing import Browsing, is_search_screen
from gazerig.simulator.reader.gallery import GalleryBrowsing
from gazerig.simulator.reader.mind import Mind
from gazerig.simulator.reader.scanpath import Scanpath
from gazerig.simulator.reader.styles import styles_of
from gazerig.simulator.reader.topics import Interest
from gazerig.simulator.traits import ReaderTraits

if TYPE_CHECKING:
    import polars as pl

_PICTURE_MS = 3000.0
_SETTLE_MS = 200.0
_MOUSE_MS = 300.0
_KEYSTROKE_MS = 180.0
_DECISION_MM = (0.1, 0.3)
_PATIENCE_MS = 1000.0


class SimulatedParticipant:
    """Reads, skims, looks and answers; a `Participant`.

    Parameters
    ----------
    seed, name
        With the scenes and their onsets, these settle everything that the participant does.
    traits : ReaderTraits, optional
        Drawn from `seed` and `name` unless given.
    lexicon : Lexicon, optional
        English unless given.
    interests, gain
        See `Mind`. The gain scales all that interest does to gaze.

    Attributes
    ----------
    traits : ReaderTraits
    eye : Eye
        What a `Sensor` measures.
    mind : Mind
    """

    def __init__(
        self,
        screen: Screen,
        seed: int,
        name: str,
        traits: ReaderTraits | None = None,
        lexicon: Lexicon | None = None,
        interests: Callable[[str], Interest] | None = None,
        gain: float = 1.0,
    ) -> None:
        self._lexicon = lexicon or Lexicon()
        self.traits = traits or ReaderTraits.draw(seed, name)
        self.eye = Eye(screen, self.traits, random_stream(seed, name, "eye"))
        self.mind = Mind(self.traits, interests, gain)
        self._seed, self._name = seed, name
        self._styles = styles_of(self.traits)
        self._timing = SaccadeTiming.of(self.traits, screen)
        width, height = screen.width_px, screen.height_px
        self._middle = Box(0.2 * width, 0.2 * height, 0.8 * width, 0.8 * height)
        self._screens_seen = 0
        self._streams = {purpose: random_stream(seed) for purpose in ("scanpath", "blinks")}
        self._browsing = Browsing(self.mind)
        self._gallery = GalleryBrowsing(gain * self.traits.relevance_strength)
        self._actions: list[InputEvent] = []

    def see(self, scene: Scene, onset_us: int) -> None:
        """From `onset_us` the display shows `scene`. Plans for the previous one are dropped.

        Raises
        ------
        InputError
            If the task of a text is unknown.
        """
        tokens = self._lexicon.tokens_of(scene.page)
        pictures = [area.box for area in scene.page.areas if area.kind == "image"]
        self._screens_seen += 1
        pose = self.eye.interrupt(onset_us)  # before reseeding, since the old plan still draws
        rng = self._stream("scanpath")

        path = Scanpath(pose, self._timing, rng)
        path.stay(self.traits.reaction_ms)
        if scene.gallery:
            self._actions = self._gallery.plan(scene, path, rng)
            self.eye.follow(path.carry_on((), "choosing"), onset_us, self._stream("blinks"))
            return
        if scene.kind == "message":
            self._gallery.begin_task()
        query = self._browsing.query_for(scene)
        if (
            query is None
            and len(tokens)
            and (route := self.mind.route(scene, tokens, onset_us, rng)) is not None
        ):
            path.read(tokens, route, self._styles)
            path.stay(_SETTLE_MS / 2)
        if pictures:
            path.explore(pictures, _PICTURE_MS * rng.lognormal(0, 0.4), "viewing")
        if scene.target_px is not None:
            path.look_at(*scene.target_px, "target")
            path.stay(_SETTLE_MS)
        self._actions = self._answer(scene, path, rng) if query is None else self._type(query, scene, path)
        if self._actions:
            path.stay(_PATIENCE_MS)  # The eye waits for the screen to change before it wanders.

        if scene.target_px is not None:
            plan = path.carry_on((), "target")
        else:
            plan = path.carry_on(pictures or [self._middle], "viewing" if pictures else "idle")
        sentence_ends = set(tokens["word_index"][tokens["ends_sentence"]].tolist())
        self.eye.follow(plan, onset_us, self._stream("blinks"), scene.brightening, sentence_ends)

    def next_action_us(self) -> int:
        """When the next key or click comes, or `NEVER_US`."""
        return self._actions[0].t_us if self._actions else NEVER_US

    def take_actions(self, until_us: int) -> list[InputEvent]:
        """The keys and clicks up to and including `until_us`, each given once."""
        due = [action for action in self._actions if action.t_us <= until_us]
        del self._actions[: len(due)]
        return due

    def take_truth(self, until_us: int, final: bool = False) -> dict[str, "pl.DataFrame"]:
        """The events that have ended by `until_us`, each given once. Measure up to that time first.

        Parameters
        ----------
        final : bool
            Also give a fixation or blink that is still going on, cut at `until_us`.

        Returns
        -------
        dict of polars.DataFrame
            "fixations" has `start_us`, `end_us` (from landing to the next launch), `x_px`, `y_px`,
            `word_index` and `line` (null unless reading or skimming), `mode`, and the `onset_us` of the
            scene that planned it. "blinks" has `start_us` and `end_us`, while the pupil is hidden,
            and "microsaccades" has `amplitude_deg` as well.
        """
        return self.eye.take_truth(until_us, final)

    def _stream(self, purpose: str) -> Generator:
        return reseeded(self._streams[purpose], self._seed, self._name, self._screens_seen, purpose)

    def _answer(self, scene: Scene, path: Scanpath, rng: Generator) -> list[InputEvent]:
        if not scene.choices:
            return [] if scene.continue_key is None else [self._press(scene.continue_key, path)]
        if (
            scene.kind == "question" and self._gallery.has_browsed
        ):  # it has no opinion of an image search, and invents none
            return [InputEvent(path.pose.t_us, "skip")]
        choices = (
            self._browsing.choose(scene, rng) if is_search_screen(scene) else [self.mind.choose(scene, rng)]
        )
        return [self._pick(choice, scene, path, rng) for choice in choices]

    def _pick(self, choice: Choice, scene: Scene, path: Scanpath, rng: Generator) -> InputEvent:
        path.dilate(rng.uniform(*_DECISION_MM))
        written = [area.box for area in scene.page.areas if choice.box.contains(*area.box.centre_px)]
        path.look_at(*(written or [choice.box])[0].centre_px, "choosing")
        path.stay(_MOUSE_MS if choice.key is None else _SETTLE_MS)
        if choice.key is not None:
            return self._press(choice.key, path)
        path.stay(self.traits.reaction_ms)
        return InputEvent(path.pose.t_us, "click", position_px=choice.box.centre_px)

    def _press(self, key: str, path: Scanpath) -> InputEvent:
        path.stay(self.traits.reaction_ms)
        return InputEvent(path.pose.t_us, "key", key)

    def _type(self, query: str, scene: Scene, path: Scanpath) -> list[InputEvent]:
        box = next(choice.box for choice in scene.choices if choice.value == Control.QUERY)
        path.look_at(box.left_px + 2 * (box.bottom_px - box.top_px), box.centre_px[1], "choosing")
        letters = []
        for letter in query:
            path.stay(_KEYSTROKE_MS)
            letters.append(InputEvent(path.pose.t_us, "text", letter))
        return [*letters, self._press(scene.continue_key or "", path)]
