"""A table of the user's own: `t_ms,x_px,y_px`, or any columns that `--columns` names."""

import re

from gazerig.storage.headings import squashed
from gazerig.storage.importers.table_format import GazeHeader, TableFormat, eye_patterns, point_patterns


class _Plain(TableFormat):
    def gaze_unit(self, header: GazeHeader) -> str | None:
        return "px" if re.search("(px|pixels?)$", squashed(header.gaze_heading)) else None


PLAIN = _Plain(
    name="table",
    columns={
        "t": "tms or (t|time|timestamp)(ms|us|ns)",
        "participant": "participant",
        "trial": "trial",
        "simulated": "simulated",
        "pupil": "pupil(mm)?",
        "left_pupil": "leftpupil(mm)?",
        "right_pupil": "rightpupil(mm)?",
    },
    gaze=[point_patterns("{axis}px"), eye_patterns("{eye}{axis}px", "left", "right")],
    is_hand_made=True,
)

# The samples of gazerig's own CSV export. Elsewhere, "page" and "segment" could mean anything.
EXPORTED = _Plain(
    name="table",
    columns={**PLAIN.columns, "t": "tus"},
    gaze=[
        eye_patterns("{eye}{axis}px", "left", "right")
        | {"device_t": "devicetus", "page": "page", "segment": "segment"}
    ],
    is_hand_made=True,
    marks="devicetus",
)
