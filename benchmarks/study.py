"""`measures` and `report` on a study of 100 recordings, beside the same on a quarter of them."""

import tempfile
from pathlib import Path

from harness import Result, command_cost

import gazerig

_RECORDINGS, _FEWER, _TEXTS = 100, 25, 20


def run() -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as name:
        study = Path(name, "study")
        for number in range(_RECORDINGS):
            folder = study / ("first" if number < _FEWER else "rest") / f"p{number}"
            gazerig.simulate(folder, readers=1, pages=_TEXTS, task="mixed", device="tobii-tx300", seed=number)
        for command in ("measures", "report"):
            _, fewer, whole = (
                command_cost([command, data, "--out", Path(name, f"{command}-{run}")])
                for run, data in enumerate([study / "first" / "p0", study / "first", study])
            )
            quarter = f"{_FEWER} recordings"
            results += [
                Result(
                    f"{command}: processor time", whole.cpu_seconds, "time on the clock", whole.seconds, "s"
                ),
                Result(f"{command}: time", whole.seconds, quarter, fewer.seconds, "s"),
                Result(f"{command}: peak memory", whole.peak_mb, quarter, fewer.peak_mb, "MB"),
            ]
    return results
