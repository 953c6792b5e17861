"""What a test can do with any simulated or emulated tracker, and how a run borrows one."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import polars as pl

from gazerig.backends.backend import Connection, Surroundings
from gazerig.backends.borrowed import BorrowedBackend, set_backend_for_runs
from gazerig.core.arguments import guarded
from gazerig.core.clock import Clock, VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.page import Page
from gazerig.core.tracker import AnyTracker, Tracker
from gazerig.simulator.script.steps import Step
from gazerig.simulator.truth import truth_tables
from gazerig.testing.reader import FixtureReader
from gazerig.testing.scenario import Scenario
from gazerig.testing.steps import flattened
from gazerig.testing.waiting import diverted

_LONGEST_ADVANCE_S = 86_400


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
