"""The options that `present`, `search` and `images` share."""

import inspect
from typing import Any

from gazerig.cli import options

SharedOptions = dict[str, Any]
"""Keyword arguments for any of the three functions."""


def _shared(
    tracker: options.Tracker,
    headless: options.Headless = False,
    real_time: options.RealTime = False,
    resume: options.Resume = False,
    fullscreen: options.Fullscreen = None,
    monitor: options.Monitor = None,
    gaze_overlay: options.Overlay = None,
    operator_monitor: options.OperatorMonitor = None,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> SharedOptions:
    given = dict(locals())
    given["screen"] = options.geometry(screen, given.pop("screen_mm"), given.pop("distance_mm"))
    return given


def records(command: options.Command) -> options.Command:
    """Gives a command those options, gathered in its argument `shared`, and `--encoding`."""
    own, common = dict(inspect.signature(command).parameters), inspect.signature(_shared).parameters
    del own["shared"]

    def run(**values: Any) -> None:
        shared = _shared(**{name: values.pop(name) for name in common})
        command(**values, shared=shared)

    tracker, *others = common.values()
    return options.reads_text(options._as_command(run, command, [tracker, *own.values(), *others]))
