"""What every benchmark shares. Each module beside this one has a `run()` that returns results."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """Ours beside a peer from the same run, in a unit where more is better."""

    job: str
    ours: float
    peer_name: str
    peer: float
    unit: str
    target_ratio: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.peer


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of several runs, which is the one least disturbed by other work."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)
