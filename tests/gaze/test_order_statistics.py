"""The kernels' own order statistics, against numpy's."""

import numpy as np
import pytest

from gazerig.gaze.order_statistics import extent, select


@pytest.mark.parametrize("levels", [1, 3, 1000], ids=["all alike", "many ties", "few ties"])
@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_every_rank_is_what_sorting_gives(count, levels):
    values = np.random.default_rng(count).integers(levels, size=count) - 1.5
    for given in (values, np.sort(values), np.sort(values)[::-1].copy()):
        assert [select(given.copy(), rank) for rank in range(count)] == sorted(values)
        assert extent(given) == (values.min(), values.max())
