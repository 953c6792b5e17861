"""Sums up the models' average precisions, which come as one mapping for each topic or task."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from gazerig.proactive.query.scoring import sign_test


def mean_of(results: Collection[Mapping[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([result[name] for result in results])) for name in next(iter(results))}


def sign_tests(
    results: Sequence[Mapping[str, float]], contrasts: Mapping[tuple[str, str], str | None], unit: str
) -> dict[str, Any]:
    """`contrasts` holds the published wins, ties and losses of the first model against the second, if any."""
    rows = [
        [
            " against ".join(pair),
            *sign_test(*([result[name] for result in results] for name in pair)),
            published,
        ]
        for pair, published in contrasts.items()
    ]
    return {
        "title": f"Sign tests over {len(results)} {unit}",
        "columns": ["models", "wins", "ties", "losses", "p", "published"],
        "rows": rows,
    }
