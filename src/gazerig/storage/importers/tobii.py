"""Data exports of Tobii Pro Lab and Tobii Studio, with any choice of columns."""

import re
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from gazerig.storage.headings import squashed
from gazerig.storage.importers.options import GAZE_NAMES
from gazerig.storage.importers.table_format import (
    GazeHeader,
    Step,
    TableFormat,
    eye_patterns,
    matches,
    point_patterns,
)

_NO_STIMULUS = [
    name.replace(" ", space)
    for name in ("No media", "No Media", "Eyetracker Calibration")
    for space in " \xa0"
]
_OTHER_SENSORS = ["Mouse", "Gyroscope", "Accelerometer", "Magnetometer", "IMU", "GSR"]
_STIMULUS_EVENT = r"^(\w+Stimulus|Image|Movie|Instruction|PDF|URL|Question)(Start|End)$"
_EVENT_COLUMNS = ("event", "key_event", "mouse_event", "external_event")


def is_from_psychopy(header: GazeHeader) -> bool:
    """PsychoPy's Tobii controllers borrow these headings, for gaze in a window's own units from its centre."""
    return "sessionstart" in map(squashed, header.preamble)


class _TobiiFormat(TableFormat):
    def recognises(self, header: GazeHeader, rows: Iterable[Sequence[str]]) -> bool:
        return not is_from_psychopy(header)

    def is_sample(self, names: Collection[str]) -> pl.Expr:
        # Lost samples too have a validity code and a stamp of the tracker's. Events and other sensors do not.
        marks = [name for name in ("left_code", "right_code", "device_t") if name in names]
        has_gaze = pl.any_horizontal(
            pl.col(*marks, *(name for name in GAZE_NAMES if name in names)).is_not_null()
        )
        others = [name for name in (*_EVENT_COLUMNS, "other_sensor", "accelerometer") if name in names]
        is_nothing_else = pl.all_horizontal(pl.lit(True), *(pl.col(name).is_null() for name in others))
        if "sensor" in names:
            sensor = pl.col("sensor")
            is_other = sensor.is_in(_OTHER_SENSORS).fill_null(False)
            return sensor.eq_missing("Eye Tracker") | (has_gaze & is_nothing_else & ~is_other)
        return has_gaze if marks else has_gaze | is_nothing_else

    def messages(self, names: Collection[str]) -> Sequence[pl.Expr]:
        def with_value(event: str) -> pl.Expr:
            parts = [name for name in (event, f"{event}_value") if name in names]
            return pl.when(pl.col(event).is_not_null()).then(
                pl.concat_str(parts, separator=" ", ignore_nulls=True)
            )

        return [with_value(event) for event in _EVENT_COLUMNS if event in names]

    def prepare(self, header: GazeHeader) -> Step:
        on_display = ""

        def with_stimulus(rows: pl.DataFrame) -> pl.DataFrame:
            nonlocal on_display
            if "stimulus" not in rows.columns and {"event", "event_value"} <= set(rows.columns):
                edge = pl.col("event").str.extract(_STIMULUS_EVENT, 2)
                shown = pl.when(edge == "Start").then("event_value").when(edge == "End").then(pl.lit(""))
                rows = rows.with_columns(stimulus=shown.forward_fill().fill_null(on_display))
                on_display = rows["stimulus"][-1]
            if "stimulus" not in rows.columns:
                return rows
            return rows.with_columns(
                stimulus=pl.when(~pl.col("stimulus").is_in(["", *_NO_STIMULUS])).then("stimulus")
            )

        return with_stimulus

    def is_valid(self, eye: str, names: Collection[str]) -> pl.Expr | None:
        codes = [name for name in ("left_code", "right_code") if name in names and name.startswith(eye)]
        if codes:
            # Studio's 0 and 1 are an eye that was found. From 2 up, it is unsure which eye it saw, or saw none.
            return pl.any_horizontal(matches(name, r"(?i)^(valid|[01]([.,]0+)?)$") for name in codes)
        return None

    def gaze_unit(self, header: GazeHeader) -> str:
        return "fraction" if squashed(header.gaze_heading).endswith("norm") else "px"

    def pupil_unit(self, heading: str) -> str:
        return "mm"

    def facts(self, header: GazeHeader, first_rows: pl.DataFrame) -> dict[str, str | None]:
        def first(name: str) -> str:
            return (first_rows[name].drop_nulls().to_list() or [""])[0] if name in first_rows.columns else ""

        facts: dict[str, str | None] = {"participant": next(iter(header.stated("participant")), None)}
        if "mcs" in squashed(header.gaze_heading):
            note = (
                "has gaze only relative to the stimulus (MCS), so give the stimulus's size as the screen's."
            )
            return facts | {"note": note}
        size = first("resolution") or " ".join(header.stated("recordingresolution"))
        sides = re.findall(r"\d+", size) or [
            re.sub(r"\D(?=\d{3})", "", first(side)) for side in ("width", "height")
        ]
        return facts | dict(zip(("width_px", "height_px"), sides, strict=False))


def _gaze(*templates: str) -> list[dict[str, str]]:
    return [
        patterns
        for template in templates
        for patterns in (eye_patterns(template, "left", "right"), point_patterns(template))
    ]


_EYES = {
    "left_code": "validityleft",
    "right_code": "validityright",
    "left_pupil": "pupil(diameter)?left(mm)?",
    "right_pupil": "pupil(diameter)?right(mm)?",
}

PRO_LAB = _TobiiFormat(
    name="Tobii Pro Lab",
    columns={
        "t": "recordingtimestamp(ms|u?s)? or eyetrackertimestamp(u?s)? or computertimestamp(ms|u?s)?",
        "device_t": "eyetrackertimestamp(u?s)?",
        "sensor": "sensor",
        "participant": "participantname",
        "recording": "recordingname",
        "stimulus": "presentedstimulusname or presentedmedianame",
        "event": "event",
        "event_value": "eventvalue",
        "other_sensor": "mousepositionx.* or gyrox.*",
        "accelerometer": "accelerometerx.*",
        "width": "recordingresolutionwidth(px)?",
        "height": "recordingresolutionheight(px)?",
        **_EYES,
    },
    gaze=_gaze(
        "gazepoint{eye}{axis}(dacspx|px)?",
        "gazepoint{eye}{axis}(dacs|adcs)norm",
        "gazepoint{eye}{axis}mcsnorm",
    ),
    time_units=("ms", "us"),
)

STUDIO = _TobiiFormat(
    name="Tobii Studio",
    columns={
        "t": "recordingtimestamp",
        "device_t": "eyetrackertimestamp",
        "participant": "participantname",
        "recording": "recordingname",
        "stimulus": "medianame",
        "event": "studioevent",
        "event_value": "studioeventdata",
        "key_event": "keypressevent",
        "mouse_event": "mouseevent",
        "external_event": "externalevent",
        "external_event_value": "externaleventvalue",
        "resolution": "recordingresolution",
        **_EYES,
    },
    gaze=_gaze("gazepoint{eye}{axis}adcspx", "gazepoint{eye}{axis}mcspx"),
    time_units=("ms",),
)

OLD_STUDIO = _TobiiFormat(
    name="Tobii Studio",
    columns={
        "t": "timestamp",
        "device_t": "absolutemicrosecondtimestamp or microsecondtimestamp",
        "stimulus": "stimuliname",
        "event": "event",
        "event_value": "descriptor",
        **_EYES,
    },
    gaze=[
        eye_patterns("gazepoint{axis}{eye}", "left", "right"),
        point_patterns("gazepoint{axis}"),
    ],
    time_units=("ms",),
    # "Timestamp, GazePointX, GazePointY" alone could be anyone's table, on any clock.
    marks="validity(left|right)|gazepointx(left|right)|stimuliname|datetimestamp|mappedfixationpointx",
)
