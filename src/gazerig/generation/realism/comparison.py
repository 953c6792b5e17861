"""Simulated figures beside real ones, and which of them differ."""

import math
from typing import Any

import numpy as np

from gazerig.generation.realism.profile import LEVELS, Figure, Profile, tolerance

_COLUMNS = ["", "Simulated", "Real", "Real SE", "Differs"]


def compare(pairs: list[tuple[Profile, Profile]]) -> dict[str, Any]:
    """The `scores`, `tables` and `remarks` of a study, for pairs of a simulated and a real profile."""
    scores, tables, remarks, verdicts = {}, [], [], []
    for simulated, real in pairs:
        for name in (name for name in real.quantiles if name in simulated.quantiles):
            scores[f"{name}_ks"] = _ks_distance(simulated.quantiles[name], real.quantiles[name])
        for title, figures in real.tables.items():
            ours = simulated.tables.get(title, {})
            rows = [
                [row, ours[row].value, figure.value, figure.error, _verdict(title, row, ours[row], figure)]
                for row, figure in figures.items()
                if row in ours
            ]
            if rows:
                tables.append({"title": title, "columns": _COLUMNS, "rows": rows})
                verdicts += [verdict for *_, verdict in rows]
            if gaps := [
                f"{own:g} against {theirs:g} ({row})" for row, own, theirs, _, verdict in rows if verdict
            ]:
                remarks.append(f"{title}, simulated against real: {'; '.join(gaps)}.")
    scores |= {"figures_compared": len(verdicts), "figures_that_differ": sum(map(bool, verdicts))}
    rule = "by over two standard errors, and by enough to matter"
    remarks.insert(0, f"{scores['figures_that_differ']} of {len(verdicts)} figures differ {rule}.")
    return {"scores": scores, "tables": tables, "remarks": remarks}


def _verdict(title: str, row: str, simulated: Figure, real: Figure) -> str:
    gap = simulated.value - real.value
    least = max(2 * math.hypot(simulated.error, real.error), tolerance(title, row, real.value))
    return "" if abs(gap) <= least else "higher" if gap > 0 else "lower"


def _ks_distance(quantiles: list[float], others: list[float]) -> float:
    """To within 0.01, the spacing of the quantiles."""
    points = [*quantiles, *others]
    ours, theirs = (np.searchsorted(each, points, side="right") for each in (quantiles, others))
    return int(np.abs(ours - theirs).max()) / len(LEVELS)
