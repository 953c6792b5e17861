"""What is connected, and how well it works."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.backends.backend import agreed_screen
from gazerig.backends.change_speed import change_speed
from gazerig.backends.trackers import TrackerLike, connect_alone, find_backend
from gazerig.core.clock import Clock
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.core.tracker import Notice, Tracker
from gazerig.core.traffic import Traffic
from gazerig.gaze.quality import SampleRun, tally_within
from gazerig.presenter.monitors import refresh_rate_hz
from gazerig.storage.output import require_unused
from gazerig.storage.traffic import write_traffic

MAX_SECONDS, MAX_REFRESH_HZ = 3600, 2000
_JUMP_US = 100_000
_POLL_US = 997  # shares no factor with a tracker's period, so some read always comes just after an arrival


def check(
    address: TrackerLike,
    *,
    seconds: float = 5,
    save_traffic: str | Path | None = None,
    screen: Geometry | None = None,
    monitor: int | None = None,
    refresh_hz: float | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Listen to a tracker, and say how it does. Simulations, emulations and replays run on virtual time.

    Parameters
    ----------
    address : str, Tracker or TrackerBackend
        An address such as "smi:COM3", or an open tracker, which stays open.
    seconds : float
        How long to listen.
    save_traffic : path, optional
        A new file for all that passes between driver and device, written even if the tracker fails.
    screen : Screen, optional
        The whole monitor.
    monitor, refresh_hz : int and float, optional
        Which monitor will show the stimuli, from 0; or the refresh rate to reckon with in place of its own.
        By default it is the first monitor, and for a simulation one of 60 Hz.
    progress : callable
        Is called with the seconds done and their total.

    Returns
    -------
    dict
        `samples`, `rate_hz`, `lost_fraction` (no eye valid, or never arrived), `dropped` (by the
        driver's count), `jitter_ms` (the SD of the step between the
        device's stamps), `longest_gap_ms`, `delay_ms` (the median, from stamp to arrival), `drift_ppm`
        (of the device's clock against ours), `drift_margin_ppm` (95%) and `advice`. For display changes
        at a boundary: `refresh_hz`, the mean `change_delay_ms` from the eye's crossing to the flip, the estimated
        `changes_in_time_fraction`, and the verdict `display_changes`.
        What cannot be told is None.

    Examples
    --------
    >>> gazerig.check("sim?device=ideal&rate=250", seconds=1)["rate_hz"]
    250.0
    """
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"--seconds must be above 0 and at most {MAX_SECONDS}.")
    if refresh_hz is not None and monitor is not None:
        raise InputError("Give --monitor or --refresh-hz, not both.")
    if refresh_hz is not None and not 10 <= refresh_hz <= MAX_REFRESH_HZ:
        raise InputError(f"--refresh-hz must be from 10 to {MAX_REFRESH_HZ}.")
    if save_traffic is not None:
        if isinstance(address, Tracker):
            raise InputError("--save-traffic must see the tracker being opened. Give its address instead.")
        require_unused(Path(save_traffic))
    backend = find_backend(address)
    screen = agreed_screen(backend, screen)
    if monitor is not None or not (refresh_hz or backend.supports_virtual_time):
        refresh_hz = refresh_rate_hz(monitor or 0)
    clock = backend.open_clock(0, virtual=backend.supports_virtual_time)
    traffic: list[Traffic] = []
    try:
        with connect_alone(
            backend, clock, screen, tap=None if save_traffic is None else traffic.append
        ) as tracker:
            return _measure(tracker, clock, seconds, refresh_hz, progress)
    finally:
        if save_traffic is not None:
            write_traffic(Path(save_traffic), {"address": str(backend.address)}, traffic)


def _measure(
    tracker: Tracker, clock: Clock, seconds: float, refresh_hz: float | None, progress: Progress
) -> dict[str, Any]:
    tracker.start()
    start_us = clock.now_us()
    blocks, arrivals_us, notices = [], [], list[Notice]()
    while (elapsed_us := clock.now_us() - start_us) < seconds * 1e6:
        clock.sleep_until(start_us + min(round(seconds * 1e6), elapsed_us + _POLL_US))
        if len(block := tracker.read()):
            blocks.append(block)
            arrivals_us.append(clock.now_us())
            progress(elapsed_us // 1_000_000, round(seconds))
        notices += tracker.take_notices()
    samples = Samples.concatenate(blocks)
    arrived_us = np.repeat(np.array(arrivals_us, np.int64), [len(block) for block in blocks])
    delay_us = int(np.median(arrived_us - samples.t_us)) if len(samples) else 0
    runs = [SampleRun.of(samples.t_us, int(samples.lost.sum()))] if len(samples) else []
    # The last samples are still on their way.
    due = (start_us, max([clock.now_us() - delay_us, *samples.t_us[-1:].tolist()]))
    tally = tally_within([due], runs, tracker.info.rate_hz, tracker.info.rate_hz if tracker.dropped else None)
    steps_us = np.diff(samples.device_t_us)
    steady_us = steps_us[(steps_us >= 0) & (steps_us < 1.5e6 / (tally.rate_hz or 1))]
    figures: dict[str, Any] = {
        "tracker": tracker.info.name,
        "simulated": tracker.info.simulated,
        "samples": len(samples),
        "rate_hz": tally.rate_hz and round(tally.rate_hz, 2),
        "stated_rate_hz": tracker.info.rate_hz,
        "lost_fraction": tally.lost_fraction,
        "dropped": tracker.dropped,
        "jitter_ms": float(steady_us.std()) / 1000 if len(steady_us) else None,
        "longest_gap_ms": tally.longest_gap_us / 1000,
        "delay_ms": delay_us / 1000 if len(samples) else None,
        **_drift(arrived_us, samples.device_t_us),
    }
    figures |= change_speed(figures["rate_hz"], figures["delay_ms"], refresh_hz)
    return figures | {"advice": _advice(figures, tracker, samples, notices)}


def _drift(arrived_us: NDArray[np.int64], device_t_us: NDArray[np.int64]) -> dict[str, float | None]:
    """The clock drift, from each half second's quickest arrival. It does not use the driver's own clock fit."""
    from scipy.stats import theilslopes

    if not len(arrived_us) or arrived_us[-1] - arrived_us[0] < 1_500_000:
        return {"drift_ppm": None, "drift_margin_ppm": None}
    span_us = max(500_000, (arrived_us[-1] - arrived_us[0]) // 200)
    starts = np.unique((arrived_us - arrived_us[0]) // span_us, return_index=True)[1]
    lead_us = np.maximum.reduceat(device_t_us - arrived_us, starts)
    between_jumps = np.split(np.arange(len(starts)), np.flatnonzero(np.abs(np.diff(lead_us)) > _JUMP_US) + 1)
    if len(steady := max(between_jumps, key=len)) < 3:
        return {"drift_ppm": None, "drift_margin_ppm": None}
    fit = theilslopes(lead_us[steady] - lead_us[steady[0]], arrived_us[starts][steady])
    margin = np.nan_to_num(max(fit.high_slope - fit.slope, fit.slope - fit.low_slope))
    return {"drift_ppm": round(float(fit.slope) * 1e6, 1), "drift_margin_ppm": round(float(margin) * 1e6, 1)}


def _advice(figures: dict[str, Any], tracker: Tracker, samples: Samples, notices: list[Notice]) -> list[str]:
    counts = Counter(notice.kind for notice in notices)
    latest = {notice.kind: notice.message for notice in notices}
    advice = [
        message + f" (The last of {counts[kind]} like it.)" * (counts[kind] > 1)
        for kind, message in latest.items()
    ]
    advice += [tracker.trouble] if tracker.trouble and tracker.trouble not in advice else []
    if len(samples) < 2 or not figures["rate_hz"]:
        return [*advice, "No stream of samples came. Check that the tracker is on, and is set to send them."]
    left_lost, right_lost = (float(np.isnan(x_px).mean()) for x_px in (samples.left_x_px, samples.right_x_px))
    worse_eye = "left" if left_lost > right_lost else "right"
    period_ms = 1000 / figures["rate_hz"]
    findings = {
        "The rate is not the stated one. Check the tracker's own settings, and that the link can carry it.": (
            abs(figures["rate_hz"] - tracker.info.rate_hz) > 0.05 * tracker.info.rate_hz
        ),
        "Much gaze is lost. Is someone looking at the screen? Check their distance, glasses and sunlight.": (
            samples.lost.mean() > 0.25
        ),
        f"The {worse_eye} eye is often lost. Centre the head, and look for glare.": (
            tracker.info.eyes == "both" and abs(left_lost - right_lost) > 0.15
        ),
        "The stream has gaps. Check the cable, use no USB hub, and turn off power saving.": (
            figures["longest_gap_ms"] > max(50, 3 * period_ms)
        ),
        "The stamps are uneven. The tracker's computer may be overloaded.": (
            (figures["jitter_ms"] or 0) > max(0.6, 0.2 * period_ms)
        ),
        "Samples come late. That harms no recording, but gaze-contingent screens will lag.": (
            figures["delay_ms"] > 50
        ),
        "The tracker's clock drifts far from this computer's. Measure again with --seconds 60 to be sure.": (
            abs(figures["drift_ppm"] or 0) > 500 + (figures["drift_margin_ppm"] or 0)
        ),
    }
    return advice + [text for text, applies in findings.items() if applies]
