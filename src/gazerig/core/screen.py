"""The size of the stimulus area, and how far the eyes are from it."""

import math
from dataclasses import asdict, astuple, dataclass
from typing import Any

from gazerig.core.errors import InputError

MAX_SIDE_PX = 16_384
# Wide enough for a phone and a cinema, narrow enough to catch centimetres and metres.
_RANGES = {
    "width_px": (16, MAX_SIDE_PX),
    "height_px": (16, MAX_SIDE_PX),
    "width_mm": (20, 30_000),
    "height_mm": (20, 30_000),
    "distance_mm": (150, 30_000),
}


@dataclass(frozen=True)
class Geometry:
    """As much as is known about a stimulus area, with None for the rest. Pixels count from its top left corner.

    Parameters
    ----------
    width_px, height_px : int, optional
    width_mm, height_mm : float, optional
    distance_mm : float, optional
        From the eyes to the screen.
    """

    width_px: int | None = None
    height_px: int | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    distance_mm: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(
                    f"The screen's {name} is {value:g}, but must be from {low} to {high}. Check its unit."
                )

    def stated(self) -> "Geometry":
        """The values that somebody gave or measured, without any default."""
        return self

    def updated(self, other: "Geometry | None") -> "Geometry":
        """This geometry, with every value that `other` states taken from there.

        A bare `Screen()` states nothing. It asks for the usual monitor's values where none is known.
        """
        other = other or Geometry()
        stated = _known(other.stated())
        return Geometry(**(_known(self) | stated if stated else _known(other) | _known(self)))

    def missing_flags(self) -> list[str]:
        """The command-line flags that would complete this geometry, with example values."""
        known = Geometry().updated(self)
        needs = {
            "--screen 1920x1080": (known.width_px, known.height_px),
            "--screen-mm 509x286": (known.width_mm, known.height_mm),
            "--distance-mm 650": (known.distance_mm,),
        }
        return [flag for flag, values in needs.items() if None in values]

    def complete(self, purpose: str) -> "Screen":
        """The `Screen`, or an `InputError` that asks for what `purpose` lacks."""
        if missing := self.missing_flags():
            raise InputError(
                f"{purpose} needs the screen's geometry. Give your own values for {' '.join(missing)}."
            )
        return Screen(**asdict(self))


def _known(geometry: Geometry) -> dict[str, Any]:
    return {name: value for name, value in vars(geometry).items() if value is not None}


@dataclass(frozen=True, init=False)
class Screen(Geometry):
    """The stimulus area: its pixels, its millimetres, and its distance from the eyes.

    Only the values that you give replace those of a recording, a file, an experiment or a tracker. If one
    that is needed is then still unknown, that is an error. A bare `Screen()` replaces nothing, and stands
    for a 23-inch monitor at 65 cm wherever a value is unknown. An attribute that was not given reads as
    that monitor's.

    Parameters
    ----------
    width_px, height_px : int, optional
    width_mm, height_mm : float, optional
    distance_mm : float, optional
        From the eyes to the screen.

    Examples
    --------
    >>> round(gazerig.Screen(1920, 1080, 509, 286, distance_mm=650).px_per_deg[0])
    43
    """

    __slots__ = ("_stated",)  # beside the fields, so that it is neither compared nor stored

    width_px: int = 1920
    height_px: int = 1080
    width_mm: float = 509.0
    height_mm: float = 286.0
    distance_mm: float = 650.0

    def __init__(
        self,
        width_px: int | None = None,
        height_px: int | None = None,
        width_mm: float | None = None,
        height_mm: float | None = None,
        distance_mm: float | None = None,
    ) -> None:
        stated = Geometry(width_px, height_px, width_mm, height_mm, distance_mm)
        object.__setattr__(self, "_stated", stated)
        vars(self).update({name: getattr(Screen, name) for name in _RANGES} | _known(stated))

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, astuple(self.stated())

    def stated(self) -> Geometry:
        return self._stated  # type: ignore[attr-defined]

    @property
    def centre_px(self) -> tuple[float, float]:
        return self.width_px / 2, self.height_px / 2

    @property
    def px_per_deg(self) -> tuple[float, float]:
        """Pixels in one degree of visual angle at the centre, across and down."""
        mm_per_deg = 2 * self.distance_mm * math.tan(math.radians(0.5))
        return mm_per_deg * self.width_px / self.width_mm, mm_per_deg * self.height_px / self.height_mm
