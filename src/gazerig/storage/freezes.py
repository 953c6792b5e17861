"""How long the presenter stood still in each trial, from a recording's events."""

import json
from collections import defaultdict

import polars as pl

from gazerig.core.scene import SERVICE_KINDS
from gazerig.storage.schema import TRIAL_KEY

SHORTEST_FREEZE_US = 100_000


def frozen_ms_by_trial(screens: pl.DataFrame, events: pl.DataFrame) -> dict[tuple, float]:
    """On the trial's cross, stimulus and questions. Trials of which it cannot be told are left out.

    A segment with a `start` event logs every freeze. In an older one, a freeze shows only where it kept a
    screen up beyond its time, and then belongs to that screen and not to the late one.
    """
    session = ["participant", "segment"]
    watched = set(events.filter(kind="start").select(session).iter_rows())
    screens = screens.drop_nulls("trial").filter(~pl.col("kind").is_in([*SERVICE_KINDS, "pause"]))
    frozen_ms: dict[tuple, float] = defaultdict(float)
    for participant, trial, segment in screens.select(*TRIAL_KEY, "segment").unique().iter_rows():
        if (participant, segment) in watched:
            frozen_ms[participant, trial] = 0.0
    signs = events.filter(pl.col("kind").is_in(["frozen", "late_frame"]))
    for participant, segment, t_us, kind, detail in signs.select(
        *session, "t_us", "kind", "detail"
    ).iter_rows():
        if kind == "frozen":
            start_us, end_us = t_us, json.loads(detail)["end_us"]
        elif (participant, segment) not in watched:
            start_us, end_us = t_us - round(1000 * json.loads(detail)["late_ms"]), t_us
        else:
            continue
        if end_us - start_us < SHORTEST_FREEZE_US:
            continue
        overlap_us = pl.col("end_us").clip(upper_bound=end_us) - pl.col("start_us").clip(lower_bound=start_us)
        own = screens.filter(pl.col("participant").eq_missing(participant), overlap_us > 0, segment=segment)
        for trial, length_us in own.select("trial", overlap_us).iter_rows():
            frozen_ms[participant, trial] += length_us / 1000
    return dict(frozen_ms)
