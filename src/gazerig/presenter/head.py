"""Where the participant's eyes are, as the positioning screen and the operator's window draw it."""

import math

from gazerig.core.abilities import HeadPosition, SeesHead
from gazerig.core.page import Box
from gazerig.core.tracker import Tracker
from gazerig.presenter.frame import BAD, GOOD, POOR, Mark, Spot
from gazerig.presenter.recent_gaze import RecentGaze

_STALE_US = 500_000
_GOOD_REACH = 0.2
_UNMEASURED_EYES = {"left": (0.4, 0.5, 0.5), "right": (0.6, 0.5, 0.5)}


def current_head(tracker: Tracker, recent: RecentGaze, now_us: int) -> HeadPosition:
    """A tracker that does not measure the head has each eye that it sees put in the ideal place."""
    if now_us - recent.heard_us > _STALE_US or not len(recent.last):
        return HeadPosition(None, None)
    if isinstance(tracker, SeesHead) and (head := tracker.head_position()):
        return head
    columns = recent.last.columns()
    left, right = (
        None if math.isnan(columns[f"{eye}_x_px"][0]) else place for eye, place in _UNMEASURED_EYES.items()
    )
    return HeadPosition(left, right)


def head_advice(head: HeadPosition, eyes_expected: int) -> str:
    """Empty when all is well."""
    eyes = [eye for eye in (head.left, head.right) if eye]
    if len(eyes) < eyes_expected:
        return "Only one eye is seen." if eyes else "No eyes are seen."
    x, y, z = (sum(axis) / len(eyes) - 0.5 for axis in zip(*eyes, strict=True))
    moves = [(z, "closer", "back"), (x, "left", "right"), (y, "up", "down")]
    advice = [
        if_over if offset > 0 else if_under
        for offset, if_over, if_under in moves
        if abs(offset) > _GOOD_REACH
    ]
    return f"Move {' and '.join(advice)}." if advice else ""


def head_marks(head: HeadPosition, box: Box, eyes_expected: int) -> tuple[Mark, ...]:
    """The eyes in a mirror: larger when nearer, and green when well placed."""
    width_px, height_px = box.right_px - box.left_px, box.bottom_px - box.top_px
    eyes = [eye for eye in (head.left, head.right) if eye]
    colour = GOOD if not head_advice(head, eyes_expected) else POOR if len(eyes) >= eyes_expected else BAD
    clipped = ([min(1.0, max(0.0, value)) for value in eye] for eye in eyes)
    return tuple(
        Spot((box.left_px + x * width_px, box.top_px + y * height_px), height_px * (0.1 - 0.07 * z), colour)
        for x, y, z in clipped
    )


def eyes_expected(tracker: Tracker) -> int:
    return 1 if tracker.info.eyes in ("left", "right") else 2
