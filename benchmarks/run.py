"""Runs the benchmarks that are named, or all of them, and prints ours, the peer's and the ratio."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Table


def main(names: list[str]) -> None:
    available = sorted(
        {path.stem for path in Path(__file__).parent.glob("*.py")} - {"harness", "run", "webqamgaze"}
    )
    if unknown := set(names) - set(available):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(available)}.")
    for name in names or available:
        table = Table("Job", "Ours", "Peer", "Peer's", "Unit", "Ratio", "Target", title=name)
        for result in import_module(name).run():
            target = result.target_ratio
            verdict = "" if target is None else f"{target:g} {'met' if result.ratio >= target else 'MISSED'}"
            ours, peer, ratio = (
                f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
                for value in (result.ours, result.peer, result.ratio)
            )
            table.add_row(result.job, ours, result.peer_name, peer, result.unit, ratio, verdict)
        Console(width=150).print(table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GAZERIG_CACHE"] = cache  # these indexes must not push out the user's
        main(sys.argv[1:])
