"""The size of the stimulus area, and how far the eyes are from it."""

import math
from dataclasses import asdict, dataclass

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
    """As much as is known about a stimulus area. Pixels count from its top left corner."""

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

    def updated(self, other: "Geometry | None") -> "Geometry":
        """This geometry, with every value that `other` knows taken from there."""
        known = {name: value for name, value in asdict(other or self).items() if value is not None}
        return Geometry(**asdict(self) | known)

    def missing_flags(self) -> list[str]:
        """The command-line flags that would complete this geometry, with example values."""
        needs = {
            "--screen 1920x1080": (self.width_px, self.height_px),
            "--screen-mm 509x286": (self.width_mm, self.height_mm),
            "--distance-mm 650": (self.distance_mm,),
        }
        return [flag for flag, values in needs.items() if None in values]

    def complete(self, purpose: str) -> "Screen":
        """The `Screen`, or an `InputError` that asks for what `purpose` lacks."""
        if missing := self.missing_flags():
            raise InputError(
                f"{purpose} needs the screen's geometry. Give your own values for {' '.join(missing)} "
                "(in Python, screen=gazerig.Screen(...))."
            )
        return Screen(**asdict(self))


@dataclass(frozen=True)
class Screen(Geometry):
    """A fully known geometry. The default is a 23-inch monitor at 65 cm."""

    width_px: int = 1920
    height_px: int = 1080
    width_mm: float = 509.0
    height_mm: float = 286.0
    distance_mm: float = 650.0

    @property
    def centre_px(self) -> tuple[float, float]:
        return self.width_px / 2, self.height_px / 2

    @property
    def px_per_deg(self) -> tuple[float, float]:
        """Pixels in one degree of visual angle at the centre, across and down."""
        mm_per_deg = 2 * self.distance_mm * math.tan(math.radians(0.5))
        return mm_per_deg * self.width_px / self.width_mm, mm_per_deg * self.height_px / self.height_mm
