"""Gaze that is not yet in pixels. A missing unit or screen size is an error only once pixels are needed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn, cast

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.samples import Samples
from gazerig.storage.dataset import Place, Source

_X, _Y = (pl.col(f"^(left_|right_)?{axis}_px$") for axis in "xy")


@dataclass
class UnscaledSource(Source):
    gaze_unit: str | None = None
    """ "fraction", or None if nothing says."""
    y_up: bool = False
    unscaled: frozenset[str] = frozenset({"samples", "fixations", "tracker_fixations"})
    """The tables that are in `gaze_unit`."""

    def parts(self, table: str) -> Iterator[pl.DataFrame]:
        parts = super().parts(table)
        return map(self._scaled, parts) if table in self.unscaled else parts

    def _scaled(self, part: pl.DataFrame) -> pl.DataFrame:
        if refusal := self._refusal():
            raise InputError(refusal)
        screen, down = self.manifest.screen, 1 - _Y if self.y_up else _Y
        return part.with_columns(_X * screen.width_px, (down * screen.height_px).name.keep())

    def stretches(self) -> Iterator[tuple[Place, Samples]]:
        if not (refusal := self._refusal()):
            return super().stretches()
        unscaled = Source(self.path, self.manifest, self.read_parts, renamed=self.renamed)
        return (
            (place, cast(Samples, _Unplaced(samples, refusal))) for place, samples in unscaled.stretches()
        )

    def _refusal(self) -> str | None:
        if self.gaze_unit is None:
            return (
                f"{self.path} does not say whether its gaze is in pixels or in fractions of the screen. "
                "Give --gaze-unit px or --gaze-unit fraction."
            )
        if None in (self.manifest.screen.width_px, self.manifest.screen.height_px):
            return (
                f"{self.path} has gaze in fractions of the screen, and not the screen's size. "
                "Give your own values for --screen 1920x1080."
            )
        return None


def takes_y_up(source: Source) -> bool:
    """Whether y may point up in this file: in a plain table it is for the user to say."""
    tracker = source.manifest.tracker
    if isinstance(source, UnscaledSource) and source.y_up:
        return True
    return tracker is not None and tracker.name == "table" and bool(source.argument or source.path.is_file())


def with_y_up(source: Source) -> Source:
    """Turn a plain table's y, which counts from the bottom, to count from the top. Other sources stay as they are."""
    if not takes_y_up(source):
        return source
    if isinstance(source, UnscaledSource):
        return replace(source, y_up=True)
    if (height := source.manifest.screen.height_px) is None:
        raise InputError("--y-up needs the screen's height. Give your own values for --screen 1920x1080.")
    return source.with_columns((height - _Y).name.keep())


def with_tables(source: Source, tables: Mapping[str, pl.DataFrame], *, are_scaled: bool = True) -> Source:
    """With these tables in place of its own. They are in pixels, or else in the source's unit."""

    def read_parts(name: str) -> Iterator[pl.DataFrame]:
        return iter([tables[name]]) if name in tables else source.read_parts(name)

    return with_reader(source, read_parts, tables if are_scaled else ())


def with_reader(
    source: Source, read_parts: Callable[[str], Iterator[pl.DataFrame]], scaled: Collection[str]
) -> Source:
    """`read_parts` gives the tables named in `scaled` in pixels."""
    if isinstance(source, UnscaledSource):
        return replace(source, read_parts=read_parts, unscaled=source.unscaled.difference(scaled))
    return replace(source, read_parts=read_parts)


class _Unplaced:
    """Samples that can be counted and timed. Any other use raises `refusal`."""

    def __init__(self, samples: Samples, refusal: str) -> None:
        self.t_us, self.lost, self._refusal = samples.t_us, samples.lost, refusal

    def __len__(self) -> int:
        return len(self.t_us)

    def __getattr__(self, name: object) -> NoReturn:
        raise InputError(self._refusal)

    __getitem__ = __getattr__
