"""The options that `present`, `search`, `images` and `browse` share."""

from typing import Any

from gazerig.cli import options

SharedOptions = dict[str, Any]
"""Keyword arguments for any of those functions."""


def _shared(
    tracker: options.Tracker,
    headless: options.Headless = False,
    real_time: options.RealTime = False,
    resume: options.Resume = False,
    fullscreen: options.Fullscreen = None,
    monitor: options.Monitor = None,
    gaze_overlay: options.Overlay = None,
    operator_monitor: options.OperatorMonitor = None,
    lsl_out: options.LslOut = None,
    lsl_wait_s: options.LslWait = None,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> SharedOptions:
    return options.arguments(locals())


records = options.sharing("shared", _shared)
