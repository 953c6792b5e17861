"""The simulated participant in front of a fixture's tracker."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import cycle

import polars as pl

from gazerig.core.clock import Clock
from gazerig.core.errors import InputError
from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent, Scene
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.script.participant import ScriptedParticipant
from gazerig.simulator.script.performance import ScriptedKey, find_word
from gazerig.simulator.script.steps import Step
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.truth import rests_and_movements
from gazerig.testing.scenario import Scenario
from gazerig.text.languages import guess_language

_NAME = "reader"
_lexicon = cache(Lexicon)


class FixtureReader:
    """Reads a text again and again, looks where told, or follows a script; a `GazeSource` that keeps the truth.

    Any thread may call it.
    """

    def __init__(self, scenario: Scenario) -> None:
        screen, seed, pages = scenario.screen, scenario.seed, scenario.pages(scenario.text)
        lexicon = _lexicon(guess_language(" ".join(word.text for word in pages[0].words)))
        self._participant = ScriptedParticipant(screen, seed, _NAME, scenario.reader, lexicon)
        self._participant.is_in_run = False
        self._sensor = Sensor(self._participant.eye, scenario.sensor, screen, seed, _NAME)
        self.info, self._task = self._sensor.info, scenario.task
        self._lock = threading.RLock()
        self._now_us, self._measured = -1, Samples.empty()
        self.staring_at_px: tuple[float, float] | None = None
        self._is_page_read = False
        self._keys: list[InputEvent] = []
        self._shown: dict[int, Page] = {}
        self._truth: list[dict[str, pl.DataFrame]] = []
        self.read(pages, 0)

    def start(self, t_us: int) -> None:
        self.measure(t_us - 1)

    def measure(self, until_us: int) -> Samples:
        with self._lock:
            self._run(until_us)
            count = self._measured.t_us.searchsorted(until_us, "right")
            due, self._measured = self._measured[:count], self._measured[count:]
            return due

    @property
    def is_staring(self) -> bool:
        return self.staring_at_px is not None

    def read(self, pages: list[Page], t_us: int) -> None:
        with self._lock:
            self._run(t_us)
            self._participant.drop_script()
            self._all_pages, self._pages, self.staring_at_px = pages, cycle(pages), None
            self._turn_page()

    def look(self, place_px: tuple[float, float] | None, t_us: int) -> None:
        """At a calibration target, while any script waits. With None, go back to the script or the top of the page."""
        with self._lock:
            self._run(t_us)
            if not self._participant.is_in_run:  # there the participant sees every target on the display
                self._see(self._text if place_px is None else Scene("target", target_px=place_px))

    def stare(self, place_px: tuple[float, float], t_us: int) -> None:
        with self._lock:
            self._run(t_us)
            self._participant.drop_script()
            self.look(place_px, t_us)
            self.staring_at_px = place_px

    def perform(self, steps: Sequence[Step], t_us: int) -> int:
        """Returns when the steps will be over, as far as this page goes."""
        with self._lock:
            self._run(t_us)
            participant, self.staring_at_px = self._participant, None
            if self._is_page_read or participant.scene is not self._text:
                participant.drop_script()
                self._turn_page() if self._is_page_read else self._see(self._text)
            self._shown[self._now_us + 1] = self._text.page
            return participant.perform(steps, self._now_us + 1)

    def steps_left(self, t_us: int) -> list[Step]:
        with self._lock:
            self._run(t_us)
            return self._participant.steps_left(self._now_us)

    def check_script(self) -> None:
        """Raise if it waits for a word that will never come."""
        word = None if self._participant.is_in_run else self._participant.missing_word
        if word is not None and not any(find_word(page, word) for page in self._all_pages):
            raise InputError(f"The script looks at the word {word!r}, which is not in the text.")

    def keys(self, t_us: int) -> list[InputEvent]:
        """All that a script has pressed, outside runs."""
        with self._lock:
            self._run(t_us)
            return self._keys

    @contextmanager
    def in_run(self, clock: Clock) -> Iterator[ScriptedParticipant]:
        """During the block, a run shows the participant its own screens, and takes their keys and their truth."""
        self.truth("blinks", clock.now_us())  # keeps the earlier events out of the recording
        if self.steps_left(clock.now_us()):
            self._see(Scene("blank"))  # the script waits for the first stimulus
        self._participant.is_in_run = True
        try:
            yield self._participant
        finally:
            self._run(clock.now_us())
            self._participant.is_in_run = False
            self._participant.drop_script()
            self._see(self._text)

    def page(self, t_us: int) -> Page:
        with self._lock:
            self._run(t_us)
            return self._text.page

    def next_key_us(self, t_us: int) -> int:
        with self._lock:
            self._run(t_us)
            return self._now_us if self._is_page_read else self._participant.next_action_us()

    def truth(self, table: str, until_us: int) -> pl.DataFrame:
        with self._lock:
            self._run(until_us)
            self._truth.append(self._participant.take_truth(self._now_us))
            tables = {name: pl.concat(part[name] for part in self._truth) for name in self._truth[0]}
            self._truth = [dict(tables)]
            tables["fixations"], _, tables["pursuits"] = rests_and_movements(tables["fixations"])
            keys = [(key.t_us, key.value) for key in self._keys]
            tables["keys"] = pl.DataFrame(keys, {"t_us": pl.Int64, "key": pl.String}, orient="row")
            if table not in tables:
                raise InputError(f"The truth has no table {table!r}. It has {', '.join(tables)}.")
            return self._with_words(tables[table]) if table == "fixations" else tables[table]

    def _with_words(self, fixations: pl.DataFrame) -> pl.DataFrame:
        words = [
            None if index is None or onset_us not in self._shown else self._shown[onset_us].words[index].text
            for onset_us, index in fixations.select("onset_us", "word_index").iter_rows()
        ]
        return fixations.with_columns(word=pl.Series(words, dtype=pl.String))

    def _run(self, until_us: int) -> None:
        # Samples are taken at once, even if nobody wants them yet, since the eye forgets its past.
        participant = self._participant
        while self._now_us < until_us:
            if participant.is_in_run:
                self._measure(until_us)
                return
            if self._is_page_read:
                self._turn_page()
            self._measure(min(until_us, participant.next_action_us()))
            for key in participant.take_actions(self._now_us):
                if isinstance(key, ScriptedKey):
                    self._keys.append(key)
                else:
                    self._is_page_read = True

    def _measure(self, until_us: int) -> None:
        self._now_us = until_us
        self._measured = Samples.concatenate([self._measured, self._sensor.measure(until_us)])

    def _turn_page(self) -> None:
        self._text = Scene("text", next(self._pages), self._task, continue_key=CONTINUE_KEY)
        self._see(self._text)

    def _see(self, scene: Scene) -> None:
        self._shown[self._now_us + 1], self._is_page_read = scene.page, False
        self._participant.see(scene, self._now_us + 1)
