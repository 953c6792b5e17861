"""Gaze that is not yet in pixels. A missing unit or screen size is an error only once pixels are needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn, cast

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.samples import Samples
from gazerig.storage.dataset import Place, Source


@dataclass
class UnscaledSource(Source):
    gaze_unit: str | None = None
    """ "fraction", or None if nothing says."""

    def parts(self, table: str) -> Iterator[pl.DataFrame]:
        if table != "samples":
            return super().parts(table)
        if refusal := self._refusal():
            raise InputError(refusal)
        screen = self.manifest.screen
        x_px = pl.col("left_x_px", "right_x_px") * screen.width_px
        y_px = pl.col("left_y_px", "right_y_px") * screen.height_px
        return (part.with_columns(x_px, y_px) for part in super().parts(table))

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


def is_plain_table(source: Source) -> bool:
    """Whether these are samples whose file does not say which way y points."""
    tracker = source.manifest.tracker
    return tracker is not None and tracker.name == "table" and bool(source.argument or source.path.is_file())


def with_y_up(source: Source) -> Source:
    """Turn a plain table's y, which counts from the bottom, to count from the top. Other sources stay as they are."""
    if not is_plain_table(source):
        return source
    height = 1 if isinstance(source, UnscaledSource) else source.manifest.screen.height_px
    if height is None:
        raise InputError("--y-up needs the screen's height. Give your own values for --screen 1920x1080.")
    return source.with_columns((height - pl.col("left_y_px", "right_y_px")).name.keep(), only="samples")


class _Unplaced:
    """Samples that can be counted and timed. Any other use raises `refusal`."""

    def __init__(self, samples: Samples, refusal: str) -> None:
        self.t_us, self.lost, self._refusal = samples.t_us, samples.lost, refusal

    def __len__(self) -> int:
        return len(self.t_us)

    def __getattr__(self, name: object) -> NoReturn:
        raise InputError(self._refusal)

    __getitem__ = __getattr__
