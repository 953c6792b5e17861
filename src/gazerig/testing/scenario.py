"""What all the fixtures share: their options, and the simulated participant in front of them."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle

import polars as pl

from gazerig.backends.backend import Connection, Surroundings
from gazerig.backends.borrowed import BorrowedBackend, set_backend_for_runs
from gazerig.backends.simulation import USUAL_DEVICE
from gazerig.core.arguments import guarded
from gazerig.core.clock import Clock, VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent, Scene
from gazerig.core.screen import Screen
from gazerig.core.tracker import AnyTracker, Tracker
from gazerig.presenter.layout import Typesetter, paragraphs
from gazerig.presenter.screens import CONTINUE_KEY
from gazerig.presenter.settings import Style
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.emulators.faults import Faults
from gazerig.simulator.lexicon import Lexicon
from gazerig.simulator.script.participant import ScriptedParticipant
from gazerig.simulator.script.performance import ScriptedKey, find_word
from gazerig.simulator.script.steps import Step
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.tasks import READING_MODES
from gazerig.simulator.traits import ReaderTraits
from gazerig.simulator.truth import rests_and_movements, truth_tables
from gazerig.testing.steps import flattened
from gazerig.testing.waiting import diverted
from gazerig.text.languages import guess_language

DEFAULT_TEXT = (
    "The keeper climbed the tower at dusk and lit the great lamp. From the gallery she could see the fishing boats "
    "turn for home, and beyond them a bank of fog that had been waiting on the horizon since noon. She wound the "
    "clockwork that turned the lens, wrote the hour in her book, and went down to put the kettle on.\n\n"
    "By midnight the fog had reached the rocks. The horn sounded twice in every minute, and between its blasts she "
    "listened for engines. Nothing came but the tide. When the sky grew pale she put out the light, drew the "
    "curtains round the glass, and slept until the gulls woke her."
)
USUAL_SCREEN = Screen()
_NAME = "reader"
_LONGEST_ADVANCE_S = 86_400


@dataclass(kw_only=True, eq=False, repr=False)
class Scenario:
    """The options of the `gazerig` marker. docs/reference/test-kit.md describes each."""

    seed: int = 0
    device: str | Device | None = None
    rate_hz: float | None = None
    text: str | Page = DEFAULT_TEXT
    task: str = "reading"
    reader: ReaderTraits | None = None
    screen: Screen = USUAL_SCREEN
    faults: str = ""
    virtual_time: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.screen, Screen):
            raise InputError(
                f"The screen cannot be {self.screen!r}. Give one such as gazerig.Screen(1280, 720)."
            )
        if self.task not in READING_MODES:
            raise InputError(f"The task cannot be {self.task!r}. Choose from {', '.join(READING_MODES)}.")
        self._has_screen = self.screen is not USUAL_SCREEN
        self.screen = Screen(**vars(self.screen))  # a simulated screen's defaults are its true size

    @property
    def sensor(self) -> Device:
        """The device that was asked for, or else the one that `sim` uses."""
        named = find_device(self.device) if isinstance(self.device, str) else self.device
        device = named or USUAL_DEVICE
        return device if self.rate_hz is None else replace(device, rate_hz=self.rate_hz)

    @property
    def schedule(self) -> Faults:
        return Faults.parse(self.faults, self.seed)

    def pages(self, text: str | Page) -> list[Page]:
        if isinstance(text, Page):
            return [text]
        if not text.strip():
            raise InputError("The text is empty. Give the simulated participant something to read.")
        return _typesetter(self.screen.width_px, self.screen.height_px).flow(paragraphs(text))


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


class SimulatedSetup(Scenario):
    """What every simulated or emulated tracker of the kit offers. Times are on `clock`, which starts at 0."""

    _waits_virtually_by_default = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.clock: Clock = VirtualClock()
        self._gaze = FixtureReader(self)
        self._hosting: ExitStack | None = None

    @property
    def page(self) -> Page:
        """The page that is being read, with the box of each word."""
        return self._gaze.page(self.clock.now_us())

    @guarded
    def advance(self, seconds: float) -> None:
        """Let time pass: up to a day at once."""
        if not 0 <= seconds <= _LONGEST_ADVANCE_S:
            raise InputError(f"Cannot advance by {seconds}. Give seconds, from 0 to {_LONGEST_ADVANCE_S:,}.")
        self._pass(round(seconds * 1e6))
        self._gaze.check_script()

    @guarded
    def show(self, text: str | Page) -> Page:
        """Have the participant read this from now on, and return its first page."""
        pages = self.pages(text)
        self._gaze.read(pages, self.clock.now_us())
        return pages[0]

    @guarded
    def look_at(self, x_px: float, y_px: float) -> None:
        """Have the participant look here until told otherwise. Like a person, they take about 0.3 s to react."""
        if not math.isfinite(x_px + y_px):
            raise InputError(f"Cannot look at ({x_px}, {y_px}). Give a place in pixels.")
        self._gaze.stare((x_px, y_px), self.clock.now_us())

    def script(self, *steps: Step | Iterable[Step]) -> float:
        """Have the participant do these steps, and then look away from the screen until told otherwise.

        They start at once, or when a saccade or blink that is under way has ended. In a run they start when its first
        stimulus appears. The script replaces any earlier one, and `show` and `look_at` end it.

        Parameters
        ----------
        *steps : Step, or lists of them
            From `fixate`, `blink`, `pursue`, `look_away`, `read_on` and `press`.

        Returns
        -------
        float
            The seconds until the last step ends, for `advance`. Steps that wait for another page are left out.
        """
        now_us = self.clock.now_us()
        return (self._gaze.perform(flattened(steps), now_us) - now_us) / 1e6

    @contextmanager
    def hosting_program(self) -> Iterator[None]:
        """During the block, pygame gets the scripted keys, and waits follow the option `virtual_time`."""
        if self._hosting is not None:
            yield
            return
        try:
            with ExitStack() as self._hosting:
                self._divert()
                yield
        finally:
            self._hosting = None

    def _divert(self) -> None:
        if self._hosting is not None:
            self._hosting.close()
            waits = self._waits_virtually_by_default if self.virtual_time is None else self.virtual_time
            self._hosting.enter_context(diverted(self, waits=waits, wall_clocks=bool(self.virtual_time)))

    @guarded
    def truth(self, table: str = "fixations") -> pl.DataFrame:
        """The "fixations", "blinks", "microsaccades" or "pursuits" that have ended by now, or the scripted "keys".

        Keys have `t_us` and `key`, and the others `start_us` and `end_us`. Fixations also have `x_px`, `y_px`, `mode`,
        the `onset_us` of their page, and `word`, `word_index` and `line`, which are null off the text.
        """
        return self._gaze.truth(table, self.clock.now_us())

    def _pass(self, duration_us: int) -> None:
        self.clock.sleep_until(self.clock.now_us() + duration_us)

    def _usable_in_runs(self, tracker: AnyTracker) -> AnyTracker:
        if isinstance(self.clock, VirtualClock) and not self._waits_virtually_by_default:
            # Otherwise a program that waits for this tracker would wait for ever.
            self._waits_virtually_by_default = True
            self._divert()
        set_backend_for_runs(tracker, partial(_FixtureBackend, tracker, self))
        return tracker


class _FixtureBackend(BorrowedBackend):
    """The fixture's participant takes part in the run, unless `look_at` has told them to keep still."""

    def __init__(self, tracker: Tracker, setup: SimulatedSetup) -> None:
        super().__init__(Connection(tracker), setup.clock, setup.screen)
        self._reader, self.simulates_participant = setup._gaze, not setup._gaze.is_staring

    def connect(self, surroundings: Surroundings) -> Connection:
        connection = super().connect(surroundings)
        if not self.simulates_participant:
            return connection
        participant = self.undo.enter_context(self._reader.in_run(surroundings.clock))
        return replace(connection, stand_in=participant, truth=partial(truth_tables, participant, None))


@cache
def _typesetter(width_px: int, height_px: int) -> Typesetter:
    return Typesetter(Style(), (width_px, height_px))


_lexicon = cache(Lexicon)
