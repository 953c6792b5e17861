"""Whether a tracker and a monitor can change the display before a saccade in reading has ended."""

from typing import Any

import numpy as np

from gazerig.core.progress import notes
from gazerig.presenter.stage import CHANGE_WORK_US

USUAL_REFRESH_HZ = 60.0
_LEAST_RATE_HZ = 250
# From crossing a boundary to the next fixation, as the adaptive detector finds it: the mean and SD over all places
# along 63 forward saccades of one real reader at 1000 Hz (Al Madi and Khan, 2018).
_LEFT_MS, _LEFT_SD_MS = 16.4, 7.0
_VERDICTS = ((0.8, "fast enough"), (0.5, "marginal"), (0.0, "too slow"))


def change_speed(rate_hz: float | None, delay_ms: float | None, refresh_hz: float | None) -> dict[str, Any]:
    """A crossing waits for the next sample, its arrival, our own work and the next refresh."""
    from scipy.special import ndtr

    figures = {"refresh_hz": refresh_hz, "change_delay_ms": None, "changes_in_time_fraction": None}
    if not rate_hz or delay_ms is None:
        return figures | {"display_changes": None}
    phases = (np.arange(50) + 0.5) / 50
    waits_ms = 1000 * np.add.outer(phases / rate_hz, phases / (refresh_hz or USUAL_REFRESH_HZ))
    delays_ms = waits_ms + max(0, delay_ms) + CHANGE_WORK_US / 1000
    in_time = float(ndtr((_LEFT_MS - delays_ms) / _LEFT_SD_MS).mean())
    verdict = next(words for least, words in _VERDICTS if in_time >= least)
    assumed = "" if refresh_hz else f", if the monitor runs at {USUAL_REFRESH_HZ:g} Hz"
    return figures | {
        "change_delay_ms": round(float(delays_ms.mean()), 1),
        "changes_in_time_fraction": round(in_time, 2),
        "display_changes": verdict + assumed,
    }


def note_slow_tracker(rate_hz: float) -> None:
    """Before a run whose display changes with gaze. The tracker's delay is not known then, so only its rate counts."""
    if 0 < round(rate_hz, -1) < _LEAST_RATE_HZ:  # it may have been measured
        notes.warning(
            f"The tracker runs at {rate_hz:.0f} Hz, which is too slow for a boundary, moving window or mask: "
            f"many changes will be seen. Use {_LEAST_RATE_HZ} Hz or more, and test the rig with `gazerig check`."
        )
