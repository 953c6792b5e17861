"""Puts the waits of a program under test on a fixture's clock, and gives it the scripted keys.

Only the program's own calls are diverted. The standard library, pytest and gazerig wait for real things, such as
processes, and other threads must not move the test's time.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any
from unittest import mock

import pygame

from gazerig.core.clock import VirtualClock
from gazerig.core.errors import InputError
from gazerig.core.scene import NEVER_US
from gazerig.testing.steps import key_code

if TYPE_CHECKING:
    from gazerig.testing.simulated_setup import SimulatedSetup

_NOT_THE_PROGRAM = {*sys.stdlib_module_names, "gazerig", "_pytest", "hypothesis", "joblib", "numba", "serial"}
_KEY_HELD_US = 80_000
_BUSY_POLLS, _SHORTEST_FRAME_US = 100, 1000
_EVENT_POLL_US, _LONGEST_WAIT_S = 10_000, 60


@contextmanager
def diverted(setup: "SimulatedSetup", *, waits: bool, wall_clocks: bool) -> Iterator[None]:
    """Scripted keys become pygame events. With `waits`, waiting moves the fixture's clock.

    The clocks of `time` then gain what `time.sleep` skips, so that a loop which sleeps until a deadline ends after as
    many samples. With `wall_clocks` they gain all virtual time.
    """
    program, owner = _ProgramTime(setup, waits), threading.current_thread()

    swaps: list[tuple[Any, Any]] = []

    def divert(module: Any, name: str, ours: Callable[..., Any], *, any_thread: bool = False) -> None:
        real = getattr(module, name)

        def either(*arguments: Any, **keywords: Any) -> Any:
            package = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            is_ours = (any_thread or threading.current_thread() is owner) and package not in _NOT_THE_PROGRAM
            return (ours if is_ours and program.is_open else real)(*arguments, **keywords)

        replace(
            module, name, partial(either)
        )  # like a built-in, a partial does not become a method in a class

    def replace(module: Any, name: str, ours: Any) -> None:
        swaps.append((getattr(module, name), ours))
        stack.enter_context(mock.patch.object(module, name, ours))

    def ahead(read: Callable[[], Any], per_us: float) -> Any:
        is_virtual = wall_clocks and isinstance(setup.clock, VirtualClock)
        return read() + per_us * (setup.clock.now_us() if is_virtual else program.slept_us)

    with ExitStack() as stack:
        stack.callback(setattr, program, "is_open", False)  # for a name that `from time import` has kept
        for name in ("get", "poll", "peek", "pump", "clear"):
            divert(pygame.event, name, partial(program.with_events, getattr(pygame.event, name)))
        divert(pygame.event, "wait", program.wait_for_event)
        divert(pygame.key, "get_pressed", partial(program.keys_down, pygame.key.get_pressed))
        if waits:
            replace(pygame.time, "Clock", _frame_clock(program))
            replace(pygame, "Clock", pygame.time.Clock)
            divert(pygame.time, "wait", program.wait_ms)
            divert(pygame.time, "delay", program.wait_ms)
            divert(pygame.time, "get_ticks", program.ticks_ms, any_thread=True)
            divert(pygame.time, "set_timer", program.set_timer)
            divert(time, "sleep", program.sleep)
            for name in ("time", "monotonic", "perf_counter"):
                for unit, per_us in (("", 1e-6), ("_ns", 1000)):
                    read = partial(ahead, getattr(time, name + unit), per_us)
                    divert(time, name + unit, read, any_thread=True)
        _rebind(swaps)
        stack.callback(_rebind, [(ours, real) for real, ours in swaps])
        yield


def _rebind(swaps: list[tuple[Any, Any]]) -> None:
    """Swap what the program's modules have kept, as by `from time import sleep` or `clock = pygame.time.Clock()`."""
    others = {id(old): new for old, new in swaps}
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] in _NOT_THE_PROGRAM or type(module) is not ModuleType:
            continue
        names = vars(module)
        if "-packages" not in (names.get("__file__") or "-packages"):  # not an installed library
            for name, value in list(names.items()):
                if id(value) in others:
                    names[name] = others[id(value)]
                elif id(type(value)) in others:
                    names[name] = others[id(type(value))]()


@dataclass
class _EventTimer:
    event: pygame.event.Event
    due_us: int
    period_us: int
    left: float


class _ProgramTime:
    def __init__(self, setup: "SimulatedSetup", is_virtual: bool) -> None:
        self._setup, self._is_virtual, self._owner = setup, is_virtual, threading.current_thread()
        self.is_open, self.slept_us = True, 0
        self._timers: dict[int, _EventTimer] = {}
        self._releases_us: dict[str, int] = {}
        self._keys_posted = self._polls = self._polled_us = 0

    def now_us(self) -> int:
        return self._setup.clock.now_us()

    def wait_until(self, t_us: int) -> None:
        wait = self._setup.advance if self._is_virtual else time.sleep
        wait(max(0, t_us - self.now_us()) / 1e6)

    def wait_ms(self, milliseconds: int) -> int:
        self.wait_until(self.now_us() + round(1000 * milliseconds))
        return max(0, milliseconds)

    def sleep(self, seconds: float) -> None:
        self._setup.advance(seconds)
        self.slept_us += round(1e6 * seconds) * isinstance(self._setup.clock, VirtualClock)

    def ticks_ms(self) -> int:
        if threading.current_thread() is self._owner:
            self._note_poll()
        return self.now_us() // 1000

    def set_timer(self, event: int | pygame.event.Event, millis: int, loops: int = 0) -> None:
        event = pygame.event.Event(event) if isinstance(event, int) else event
        self._timers.pop(event.type, None)
        if millis > 0:
            due_us = self.now_us() + 1000 * millis
            self._timers[event.type] = _EventTimer(event, due_us, 1000 * millis, loops or float("inf"))

    def with_events(self, real: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        self._note_poll()
        self._post_due()
        return real(*arguments, **keywords)

    def wait_for_event(self, timeout: int = 0) -> pygame.event.Event:
        end_us, idle_since_us = self.now_us() + 1000 * timeout if timeout > 0 else NEVER_US, self.now_us()
        while True:
            self._post_due()
            if (event := pygame.event.poll()).type != pygame.NOEVENT or self.now_us() >= end_us:
                return event
            if timeout > 0 or self._timers or self._setup._gaze.steps_left(self.now_us()):
                idle_since_us = self.now_us()
            elif self._is_virtual and self.now_us() - idle_since_us >= 1e6 * _LONGEST_WAIT_S:
                raise InputError(
                    f"pygame.event.wait() has waited for {_LONGEST_WAIT_S} s, and no key is coming. "
                    "Add press(...) to the script."
                )
            due_us = [*(timer.due_us for timer in self._timers.values()), *self._releases_us.values()]
            key_us = self._setup._gaze.next_key_us(now_us := self.now_us())
            self.wait_until(min(end_us, now_us + _EVENT_POLL_US, max(key_us, now_us + 1), *due_us))

    def keys_down(self, real: Callable[[], Any]) -> Any:
        held = {key_code(name) for name in self._releases_us}
        return _KeysDown(real(), held) if held else real()

    def _note_poll(self) -> None:
        """A loop that never waits would never end, so time passes for one that keeps asking."""
        self._polls = self._polls + 1 if self.now_us() == self._polled_us else 0
        if self._is_virtual and self._polls > _BUSY_POLLS:
            self._polls = 0
            self.wait_until(self.now_us() + _SHORTEST_FRAME_US)
        self._polled_us = self.now_us()

    def _post_due(self) -> None:
        now_us, due = self.now_us(), list[tuple[int, pygame.event.Event]]()

        def release(name: str, by_us: int) -> None:
            due.append((min(self._releases_us.pop(name), by_us), _key_event(pygame.KEYUP, name)))

        for t_us, _, name, _ in self._setup._gaze.keys(now_us)[self._keys_posted :]:
            if name in self._releases_us:
                release(name, t_us)
            due.append((t_us, down := _key_event(pygame.KEYDOWN, name)))
            if down.unicode and down.unicode.isprintable():
                due.append((t_us, pygame.event.Event(pygame.TEXTINPUT, text=down.unicode, window=None)))
            self._releases_us[name] = t_us + _KEY_HELD_US
            self._keys_posted += 1
        for name in [name for name, t_us in self._releases_us.items() if t_us <= now_us]:
            release(name, now_us)
        for timer in self._timers.values():
            while timer.left and timer.due_us <= now_us:
                due.append((timer.due_us, timer.event))
                timer.due_us, timer.left = timer.due_us + timer.period_us, timer.left - 1
        self._timers = {kind: timer for kind, timer in self._timers.items() if timer.left}
        for _, event in sorted(due, key=lambda timed: timed[0]):
            pygame.event.post(event)


@dataclass(frozen=True)
class _KeysDown:
    real: Any
    held: set[int]

    def __getitem__(self, code: int) -> bool:
        return code in self.held or self.real[code]


def _key_event(kind: int, name: str) -> pygame.event.Event:
    code = key_code(name)
    scancode = getattr(pygame, "KSCAN_" + name.upper(), 0)
    text = chr(code) if code <= sys.maxunicode else ""  # the codes of keys that type nothing lie beyond
    return pygame.event.Event(kind, key=code, scancode=scancode, mod=0, unicode=text, window=None)


def _frame_clock(program: _ProgramTime) -> type:
    class FrameClock:
        """`pygame.time.Clock` on the fixture's time. Drawing takes none, and a frame at least a millisecond."""

        def __init__(self) -> None:
            self._ticks_us = deque([program.now_us()], maxlen=11)
            self._frame_ms = self._busy_ms = 0

        def tick(self, framerate: float = 0) -> int:
            last_us = self._ticks_us[-1]
            self._busy_ms = (program.now_us() - last_us) // 1000
            program.wait_until(last_us + (round(1e6 / framerate) if framerate > 0 else _SHORTEST_FRAME_US))
            self._ticks_us.append(now_us := program.now_us())
            self._frame_ms = now_us // 1000 - last_us // 1000
            return self._frame_ms

        tick_busy_loop = tick

        def get_time(self) -> int:
            return self._frame_ms

        def get_rawtime(self) -> int:
            return self._busy_ms

        def get_fps(self) -> float:
            return 1e6 * (len(self._ticks_us) - 1) / max(1, self._ticks_us[-1] - self._ticks_us[0])

    return FrameClock
