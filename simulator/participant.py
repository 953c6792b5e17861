"""A stand-in for a person: it is shown screens, and answers with gaze, keys and clicks."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.random import Generator

from gazerig.core.scene import Hands, InputEvent, Scene
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream, reseeded
from gazerig.simulator.eye.eye import Eye
from gazerig.simulator.eye.movements import SaccadeTiming
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.reader.behaviour import Behaviour, ScreenPlan
from gazerig.simulator.reader.gallery import GalleryBrowsing
from gazerig.simulator.reader.mind import Mind
from gazerig.simulator.reader.pages import PageReading
from gazerig.simulator.reader.scanpath import Scanpath
from gazerig.simulator.reader.scrolling import LOOK_AGAIN, ScrolledReading
from gazerig.simulator.reader.topics import Interest
from gazerig.simulator.traits import ReaderTraits

if TYPE_CHECKING:
    import polars as pl

_SCROLLING_US = 150_000


class SimulatedParticipant(Hands):
    """Reads, skims, looks and answers; a `Participant`.

    Parameters
    ----------
    screen : Screen
        What the participant sits at.
    seed, name : int, str
        With the scenes, their changes and the times of both, these settle everything that the participant does.
    traits : ReaderTraits, optional
        Drawn from `seed` and `name` unless given.
    lexicon : Lexicon, optional
        English unless given.
    interests : callable, optional
        Gives the `Interest` that a scene names, or the participant's own for "". Without it, there are none.
    gain : float
        Scales all that interest does to gaze.
    right_answers : callable, optional
        Gives the right answer to a question's scene, or None. Without it, such answers are random.

    Attributes
    ----------
    traits : ReaderTraits
    eye : Eye
        What a `Sensor` measures.
    mind : Mind
    scene : Scene
    scene_since_us : int
        What is on display, with any changes to it, and the flip since which it has been.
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
        right_answers: Callable[[Scene], str | None] | None = None,
    ) -> None:
        super().__init__()
        self.traits = traits or ReaderTraits.draw(seed, name)
        self.eye = Eye(screen, self.traits, random_stream(seed, name, "eye"))
        self.mind = Mind(self.traits, interests, gain, right_answers)
        self._seed, self._name = seed, name
        self._timing = SaccadeTiming.of(self.traits, screen)
        self._screens_seen = 0
        self._streams = {purpose: random_stream(seed) for purpose in ("scanpath", "blinks")}
        gallery = GalleryBrowsing(gain * self.traits.relevance_strength)
        self._pages = PageReading(screen, self.traits, lexicon or Lexicon(), self.mind, gallery)
        self._scrolled = ScrolledReading(screen, self._pages, self.mind)
        self._behaviours: list[Behaviour] = [gallery, self._scrolled, self._pages]  # the first that can does
        self.scene, self.scene_since_us = Scene("blank"), 0

    def see(self, scene: Scene, onset_us: int) -> None:
        """From `onset_us` the display shows `scene`. Plans for the previous one are dropped.

        Raises
        ------
        InputError
            If the task of a text is unknown.
        """
        self.scene, self.scene_since_us = scene, onset_us
        self._pages.leave(onset_us)
        self._screens_seen += 1
        self._first_pose = self.eye.interrupt(onset_us)  # before reseeding, since the old plan still draws
        path, rng = self._begin_path()
        behaviour = next(each for each in self._behaviours if each.can_work(scene))
        self._take_up(behaviour.plan(scene, onset_us, path, rng), scene, onset_us)

    def see_change(self, scene: Scene, flip_us: int) -> None:
        """From `flip_us` the current screen looks like `scene`. If the letters of words have changed, reading follows."""
        self.scene, self.scene_since_us = scene, flip_us
        if not scene.view and (acts_us := self._pages.notice(scene, flip_us)) is not None:
            self.eye.interrupt(acts_us)
            self._revise(self._pages.plan_again(*self._begin_path()), acts_us)

    def take_actions(self, until_us: int) -> list[InputEvent]:
        """The keys, clicks and turns of the wheel up to and including `until_us`, each given once."""
        due = super().take_actions(until_us)
        if not due or due[-1].kind != LOOK_AGAIN:
            return due
        if len(due) > 1:  # the page has yet to move
            self._actions = [due.pop()._replace(t_us=until_us + _SCROLLING_US)]
            return due
        now_us = until_us + 1
        self._pages.leave(now_us)
        self._screens_seen += 1
        path = Scanpath(self.eye.interrupt(now_us), self._timing, rng := self._stream("scanpath"))
        self._take_up(self._scrolled.go_on(self.scene, now_us, path, rng), self.scene, now_us)
        return []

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

    def _take_up(self, plan: ScreenPlan, scene: Scene, onset_us: int) -> None:
        self._actions, movements, sentence_ends = plan
        self.eye.follow(movements, onset_us, self._stream("blinks"), scene.brightening, sentence_ends)

    def _revise(self, plan: ScreenPlan, t_us: int) -> None:
        self._actions, movements, sentence_ends = plan
        self.eye.revise(movements, t_us, self._stream("blinks"), sentence_ends)

    def _begin_path(self) -> tuple[Scanpath, Generator]:
        """With the same random numbers each time that one screen is planned."""
        rng = self._stream("scanpath")
        path = Scanpath(self._first_pose, self._timing, rng)
        path.stay(self.traits.reaction_ms)
        return path, rng

    def _stream(self, purpose: str) -> Generator:
        return reseeded(self._streams[purpose], self._seed, self._name, self._screens_seen, purpose)
