"""A table that is made and read in parts, so that a study need not fit in memory."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import polars as pl

from gazerig.storage.spool import Spool, SpooledArray


@dataclass(frozen=True)
class LongTable:
    """It has at least one part, and can be gone through any number of times. All parts have the same columns."""

    parts: Callable[[], Iterator[pl.DataFrame]]
    height: int

    @classmethod
    def of(cls, table: pl.DataFrame) -> "LongTable":
        return cls(lambda: iter([table]), len(table))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.parts()

    def __len__(self) -> int:
        return self.height

    def map(self, change: Callable[..., pl.DataFrame], *others: "LongTable") -> "LongTable":
        """`change` gets each part, with those of `others`, whenever it is read. It keeps the rows."""
        return LongTable(lambda: map(change, self, *others), self.height)

    def whole(self) -> pl.DataFrame:
        return pl.concat(self.parts())


def stacked(parts: Sequence[pl.DataFrame], first_added: str | None) -> pl.DataFrame:
    """Parts that have the data's own columns and then ours, from `first_added` on. The whole keeps that order."""
    whole = pl.concat(parts, how="diagonal_relaxed")
    given = (name for part in parts for name in takewhile(lambda name: name != first_added, part.columns))
    return whole[list(dict.fromkeys([*given, *whole.columns]))]


class Gathering:
    """Takes the parts of a `LongTable`. All but the last wait in a temporary file. See `stacked` for `first_added`."""

    def __init__(self, first_added: str | None = None) -> None:
        self._first_added = first_added
        self._spool = Spool(room_bytes=0)
        self._earlier: list[tuple[SpooledArray, int]] = []
        self._last: pl.DataFrame | None = None
        self._shapes: list[pl.DataFrame] = []
        self._height = 0

    def add(self, part: pl.DataFrame) -> None:
        if self._last is not None:
            packed = np.frombuffer(self._last.write_ipc(None).getbuffer(), np.uint8)
            self._earlier.append((self._spool.put(packed), len(packed)))
        self._last, self._height = part, self._height + len(part)
        self._shapes.append(part.clear())

    def table(self) -> LongTable:
        """A column that only some parts have is null in the others."""
        last, shape = self._last, stacked(self._shapes, self._first_added)
        assert last is not None

        def parts() -> Iterator[pl.DataFrame]:
            for stored, size in self._earlier:
                yield shaped(pl.read_ipc(io.BytesIO(self._spool.get(stored, 0, size).data)))
            yield shaped(last)

        def shaped(part: pl.DataFrame) -> pl.DataFrame:
            return part if part.schema == shape.schema else pl.concat([shape, part], how="diagonal_relaxed")

        return LongTable(parts, self._height)
