"""What passes between a driver and its device, as `gazerig check --save-traffic` stores it."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Traffic(NamedTuple):
    t_us: int
    direction: Literal["sent", "received"]
    data: bytes


Tap = Callable[[Traffic], None]
