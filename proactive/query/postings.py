"""The best rows of a sum of sparse columns.

A row and its sum travel as one integer key: the bits of the sum above the complement of the row. Positive floats
sort as their bits do, so the larger of two keys has the higher sum or, failing that, the earlier row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from gazerig.core.kernels import inlined, kernel

Ints = NDArray[np.int64]
Scores = NDArray[np.float32]

_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1
_BLOCK_ROWS = 128  # most blocks hold nothing good enough, and are passed over whole


def best_of_sum(matrix: csc_array, columns: Ints, limit: int) -> tuple[Ints, Scores]:
    """The rows with the highest sums over `columns`, and those sums. The matrix holds positive float32 values."""
    count = matrix.shape[0]
    heap = np.full(max(1, min(limit, count)), _ROW_MASK, np.int64)  # the largest key with a sum of 0
    _fill_heap(matrix.data, matrix.indices, matrix.indptr, columns, np.zeros(count, np.float32), heap)
    keys = np.sort(heap[heap > _ROW_MASK])[::-1][:limit]
    return ~keys & _ROW_MASK, (keys >> _ROW_BITS).astype(np.int32).view(np.float32)


@kernel
def _fill_heap(
    values: Scores, rows: NDArray[Any], starts: NDArray[Any], columns: Ints, sums: Scores, heap: Ints
) -> None:
    """Unsigned indices spare numba its checks for negative ones."""
    for column in columns:
        for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            sums[np.uint32(rows[entry])] += values[entry]
    bits = sums.view(np.int32)
    for first in range(0, len(bits), _BLOCK_ROWS):
        block = bits[first : first + _BLOCK_ROWS]
        if _largest(block) <= heap[0] >> _ROW_BITS:
            continue
        for offset in range(len(block)):
            key = np.int64(block[offset]) << _ROW_BITS | _ROW_MASK - (first + offset)
            if key > heap[0]:
                _replace_least(heap, key)


@inlined
def _largest(block: NDArray[np.int32]) -> np.int32:
    """Unlike `max()`, this compiles to vector instructions."""
    largest = np.int32(0)
    for offset in range(len(block)):
        largest = max(largest, block[offset])
    return largest


@inlined
def _replace_least(heap: Ints, key: np.int64) -> None:
    place, child, last = 0, 1, len(heap) - 1
    while child <= last:
        child += int(heap[min(child + 1, last)] < heap[child])
        if key <= heap[child]:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = key
