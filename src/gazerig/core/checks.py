"""The validations and calibration events of a run so far, from which the tracker's offset is estimated."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Checks:
    """One segment's rows of these two stored tables. Of the events, only those of calibration are needed."""

    validations: "pl.DataFrame"
    events: "pl.DataFrame"
