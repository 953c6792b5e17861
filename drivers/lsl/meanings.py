"""What each channel holds, as far as the stream's metadata or a known app's labels tell.

The apps' facts are from their published source, which docs/how-to/lsl.md names.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gazerig.drivers.lsl.description import Channel

SIDES = ("left", "right")
Role = Literal["x", "y", "pupil", "valid", "pupil_valid"]
_GAZE_UNITS = {
    **dict.fromkeys(("pixels", "pixel", "px"), "px"),
    **dict.fromkeys(("normalized", "normalised", "fraction"), "fraction"),
}
_PUPIL_UNITS = {"millimeters": "mm", "millimetres": "mm", "pixels": "px", "pixel": "px"}
_HEAD_MOUNTED = ("world", "camera-space")


class Meaning(NamedTuple):
    """`eye` is "left", "right" or "both". Whatever is not known is None."""

    role: Role | None = None
    eye: str = "both"
    unit: str | None = None
    origin: str | None = None


def _gaze(x_label: str, y_label: str, eye: str, unit: str) -> dict[str, Meaning]:
    return {x_label: Meaning("x", eye, unit, "top-left"), y_label: Meaning("y", eye, unit, "top-left")}


def _tobii_app(eye: str) -> dict[str, Meaning]:
    return _gaze(f"{eye}_x", f"{eye}_y", eye, "fraction") | {f"{eye}_pupil": Meaning("pupil", eye, "mm")}


def _tobii_sdk(eye: str) -> dict[str, Meaning]:
    point = f"{eye}_gaze_point_on_display_area"
    return _gaze(f"{point}_0", f"{point}_1", eye, "fraction") | {
        f"{eye}_gaze_point_validity": Meaning("valid", eye),
        f"{eye}_pupil_diameter": Meaning("pupil", eye, "mm"),
        f"{eye}_pupil_validity": Meaning("pupil_valid", eye),
    }


def _gazepoint(eye: str) -> dict[str, Meaning]:
    """Its metadata says percent, and its values are fractions. FPOG is filtered, so it is never chosen."""
    side = eye[0].upper()
    return {
        **_gaze(f"{side}POGX", f"{side}POGY", eye, "fraction"),
        **_gaze("BPOGX", "BPOGY", "both", "fraction"),
        **dict.fromkeys(("FPOGX", "FPOGY"), Meaning(None, "both", "fraction", "top-left")),
        f"{side}POGV": Meaning("valid", eye),
        "BPOGV": Meaning("valid"),
        f"{side}PD": Meaning("pupil", eye, "px"),
        f"{side}PV": Meaning("pupil_valid", eye),
    }


def _eyelink(eye: str) -> dict[str, Meaning]:
    """The label says area, but the Host decides."""
    return _gaze(f"{eye}EyeX", f"{eye}EyeY", eye, "px") | {f"{eye}PupilArea": Meaning("pupil", eye)}


def meanings(channels: Sequence[Channel]) -> list[Meaning]:
    """One for each channel."""
    apps = [_tobii_sdk, _gazepoint]
    # These two use labels that anyone might, so something else must give them away.
    apps += [_tobii_app] * any(channel.unit == "screencoords" for channel in channels)
    apps += [_eyelink] * any(channel.label == "eyelink_timestamp" for channel in channels)
    known = {label: meaning for app in apps for eye in SIDES for label, meaning in app(eye).items()}
    return [known.get(channel.label) or _from_xdf(channel) for channel in channels]


def is_head_mounted(channel: Channel) -> bool:
    return channel.type in ("screenx", "screeny") and channel.coordinate_system in _HEAD_MOUNTED


def _from_xdf(channel: Channel) -> Meaning:
    eye = channel.eye if channel.eye in SIDES else "both"
    if channel.type in ("screenx", "screeny") and not is_head_mounted(channel):
        unit = _GAZE_UNITS.get(channel.unit)
        # A screen's pixels count from its top. Fractions do for Tobii, and from the bottom for Pupil.
        return Meaning(
            "x" if channel.type == "screenx" else "y", eye, unit, "top-left" if unit == "px" else None
        )
    if channel.type == "diameter":
        return Meaning("pupil", eye, _PUPIL_UNITS.get(channel.unit, channel.unit or None))
    if channel.type == "confidence":
        return Meaning("valid", eye)
    return Meaning(unit=None if is_head_mounted(channel) else _GAZE_UNITS.get(channel.unit))
