"""Gaze samples as a block of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError

TIME_COLUMNS = ("t_us", "device_t_us")
EYE_COLUMNS = ("left_x_px", "left_y_px", "left_pupil", "right_x_px", "right_y_px", "right_pupil")
COLUMNS = TIME_COLUMNS + EYE_COLUMNS
_columns_of = attrgetter(*COLUMNS)


@dataclass(frozen=True, eq=False, slots=True)
class Samples:
    """Equally long columns, one row a sample. Lost values are NaN, never (0, 0).

    Parameters
    ----------
    t_us, device_t_us : int64
        When the sample was taken, on the run's clock and on the device's own.
    left_x_px, left_y_px, right_x_px, right_y_px : float32
        Pixels of the stimulus area, from its top left corner. They may lie outside it.
    left_pupil, right_pupil : float32
        In the unit that `TrackerInfo.pupil_unit` names.
    extra : mapping of name to float32 column
        What only some devices measure, such as head position.
    """

    t_us: NDArray[np.int64]
    device_t_us: NDArray[np.int64]
    left_x_px: NDArray[np.float32]
    left_y_px: NDArray[np.float32]
    left_pupil: NDArray[np.float32]
    right_x_px: NDArray[np.float32]
    right_y_px: NDArray[np.float32]
    right_pupil: NDArray[np.float32]
    extra: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len({*map(len, _columns_of(self)), *map(len, self.extra.values())}) > 1:
            lengths = ", ".join(f"{name} {len(column)}" for name, column in self.columns().items())
            raise InputError(f"Sample columns must be equally long, and their lengths are {lengths}.")

    def __repr__(self) -> str:
        span = f", t_us {self.t_us[0]:,} to {self.t_us[-1]:,}, {self.lost.sum():,} lost" if len(self) else ""
        return f"Samples({len(self):,} rows{span})"

    @classmethod
    def from_columns(cls, columns: Mapping[str, ArrayLike]) -> "Samples":
        """Cast named columns. Only `t_us` is required: the device's stamp defaults to it, the rest to NaN."""
        if "t_us" not in columns:
            raise InputError("Samples need the column t_us, in microseconds.")
        t_us = np.ascontiguousarray(columns["t_us"], np.int64)
        device_t_us = np.ascontiguousarray(columns.get("device_t_us", t_us), np.int64)
        values = {
            name: np.ascontiguousarray(column, np.float32)
            for name, column in columns.items()
            if name not in TIME_COLUMNS
        }
        if any(column.shape != t_us.shape for column in values.values()) or len(device_t_us) != len(t_us):
            raise InputError("Sample columns must be equally long.")
        eyes = {name: values.pop(name) if name in values else _lost(len(t_us)) for name in EYE_COLUMNS}
        return cls(t_us, device_t_us, **eyes, extra=values)

    @classmethod
    def from_gaze(cls, t_us: ArrayLike, x_px: ArrayLike, y_px: ArrayLike) -> "Samples":
        """Samples of a single gaze point, which stands for both eyes."""
        x_px, y_px = np.ascontiguousarray(x_px, np.float32), np.ascontiguousarray(y_px, np.float32)
        return cls.from_columns(
            {"t_us": t_us, "left_x_px": x_px, "left_y_px": y_px, "right_x_px": x_px, "right_y_px": y_px}
        )

    @classmethod
    def empty(cls) -> "Samples":
        return _EMPTY

    @classmethod
    def concatenate(cls, blocks: Sequence["Samples"]) -> "Samples":
        """Join blocks in order. An extra column that a block lacks is NaN there."""
        blocks = [block for block in blocks if len(block)]
        if len(blocks) < 2:
            return blocks[0] if blocks else _EMPTY
        extra = {
            name: np.concatenate([block.extra.get(name, _lost(len(block))) for block in blocks])
            for name in dict.fromkeys(name for block in blocks for name in block.extra)
        }
        columns = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in COLUMNS}
        return cls(**columns, extra=extra)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Every column by name, ready for `pandas.DataFrame` or `polars.DataFrame`."""
        return {name: getattr(self, name) for name in COLUMNS} | dict(self.extra)

    @property
    def lost(self) -> NDArray[np.bool_]:
        """True where neither eye has a gaze point."""
        return np.isnan(self.left_x_px + self.left_y_px) & np.isnan(self.right_x_px + self.right_y_px)

    def gaze_px(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """x and y: the mean of the eyes that were tracked."""
        x_px = _mean_of_valid(self.left_x_px, self.right_x_px)
        return x_px, _mean_of_valid(self.left_y_px, self.right_y_px)

    def __len__(self) -> int:
        return len(self.t_us)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Samples":
        extra = {name: column[rows] for name, column in self.extra.items()}
        return Samples(**{name: getattr(self, name)[rows] for name in COLUMNS}, extra=extra)

    def __eq__(self, other: object) -> bool:
        """Equal values, with lost equal to lost."""
        if not isinstance(other, Samples):
            return NotImplemented
        ours, theirs = self.columns(), other.columns()
        return ours.keys() == theirs.keys() and all(
            np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ours
        )


def _lost(count: int) -> NDArray[np.float32]:
    return np.full(count, np.nan, np.float32)


def _mean_of_valid(left: NDArray[np.float32], right: NDArray[np.float32]) -> NDArray[np.float32]:
    # fmin and fmax both return the other value where one is NaN.
    return (np.fmin(left, right) + np.fmax(left, right)) * np.float32(0.5)


_EMPTY = Samples.from_columns({"t_us": []})
