"""The functions that make the steps of a script."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import pygame

from gazerig.core.errors import ArgumentError, InputError
from gazerig.core.page import Area, Box, Word
from gazerig.simulator.script.steps import Blink, Fixate, LookAway, Point, Press, Pursue, ReadOn, Step

Place = tuple[float, float] | Box | Word | Area | pygame.Rect
_LONGEST_MS, _FURTHEST_PX = 3_600_000, 100_000


def fixate(x_px: float | str | Place, y_px: float | None = None, *, ms: float) -> Step:
    """Look at a place, for exactly this long from the landing of the saccade that goes there.

    Parameters
    ----------
    x_px, y_px : float
        The place. Or give one thing in place of both: a `Word`, `Box`, `Area` or `pygame.Rect`, to look at its centre; a
        pair; or the text of a word, to look at the first such word on the page.
    ms : float
        From 1 ms to an hour.

    Returns
    -------
    Step

    Examples
    --------
    >>> from gazerig.testing import SimulatedTracker, fixate
    >>> with SimulatedTracker() as tracker:
    ...     tracker.advance(tracker.script(fixate("lamp", ms=600), fixate(200, 900, ms=250)))
    ...     [(look["word"], look["end_us"] - look["start_us"]) for look in tracker.truth().to_dicts()]
    [('lamp.', 600000), (None, 250000)]
    """
    if isinstance(x_px, int | float):
        if y_px is not None:
            return Fixate(_point((x_px, y_px)), _duration_us(ms))
    elif y_px is None:
        return Fixate(x_px if isinstance(x_px, str) else _point(x_px), _duration_us(ms))
    raise ArgumentError(
        "`fixate` takes x and y, or one word or box: fixate(300, 200, ms=600) or fixate(box, ms=600)."
    )


def blink(*, ms: float = 150) -> Step:
    """Close the eyes. The saccade to the next place is made meanwhile.

    Parameters
    ----------
    ms : float
        How long the pupils are hidden. The lid disturbs a real device for 45 ms before and after that.

    Returns
    -------
    Step
    """
    return Blink(_duration_us(ms))


def pursue(path: Sequence[Place], *, ms: float) -> Step:
    """Follow a moving target smoothly, at constant speed and with no lag, after a saccade to its start.

    Parameters
    ----------
    path : list of (x_px, y_px), Box, Word or Area
        Two or more places, which are joined by straight lines.
    ms : float
        How long the whole path takes.

    Returns
    -------
    Step
    """
    path_px = tuple(map(_point, path))
    if len(set(path_px)) < 2:
        raise InputError(
            "A path needs two different places, as in pursue([(100, 500), (900, 500)], ms=2000)."
        )
    return Pursue(path_px, _duration_us(ms))


def look_away(*, ms: float) -> Step:
    """Look 10 degrees below the screen, as at the keyboard. The tracker still follows the eyes.

    Parameters
    ----------
    ms : float
        How long the look lasts.

    Returns
    -------
    Step
    """
    return LookAway(_duration_us(ms))


def read_on(*, ms: float | None = None) -> Step:
    """Read as usual, from where the reading was left off, and turn the page at its end.

    Parameters
    ----------
    ms : float, optional
        For how long. By default to the end of the page, so that any further steps start on the next.

    Returns
    -------
    Step
    """
    return ReadOn(None if ms is None else _duration_us(ms))


def press(key: str | int) -> Step:
    """Press a key. It takes no time, and leaves the eyes where they are.

    Parameters
    ----------
    key : str or int
        pygame's name for it, such as "space", "return", "left", "a" or "3"; or its code, such as `pygame.K_a`.

    Returns
    -------
    Step
    """
    name = pygame.key.name(key) if isinstance(key, int) else key.lower()
    name = {"enter": "return", " ": "space"}.get(name, name)
    if len(name) != 1 and name not in _key_codes():
        raise InputError(f"There is no key {key!r}. Use pygame's names, such as 'space', 'return' or 'a'.")
    return Press(name)


def key_code(name: str) -> int:
    return _key_codes().get(name) or ord(name)


def flattened(steps: Iterable[object]) -> list[Step]:
    """The steps in order, from any mixture of steps and lists of them."""
    found: list[Step] = []
    for item in steps:
        if isinstance(item, Step):
            found.append(item)
        elif isinstance(item, Iterable) and not isinstance(item, str):
            found += flattened(item)
        else:
            raise ArgumentError(
                f"`script` takes steps from gazerig.testing, such as fixate(300, 200, ms=600), but holds {item!r}."
            )
    return found


@cache
def _key_codes() -> dict[str, int]:
    codes = (code for name, code in vars(pygame).items() if name.startswith("K_") and code)
    return {name: code for code in codes if (name := pygame.key.name(code))}


def _point(place: Place) -> Point:
    box = place.box if isinstance(place, Word | Area) else place
    box = box.center if isinstance(box, pygame.Rect) else box
    x_px, y_px = box.centre_px if isinstance(box, Box) else box
    if not math.hypot(x_px, y_px) <= _FURTHEST_PX:
        raise InputError(f"Cannot look at ({x_px}, {y_px}). Give a place in pixels.")
    return float(x_px), float(y_px)


def _duration_us(ms: float) -> int:
    if not 1 <= ms <= _LONGEST_MS:
        raise InputError(f"A step cannot last {ms} ms. Give milliseconds, from 1 to {_LONGEST_MS:,}.")
    return round(1000 * ms)
