"""What a built-in model promises, beyond being a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@runtime_checkable
class Storable(Protocol):
    """It is saved as its `get_params()`, which must suit JSON, and plain arrays; so it opens under any later
    scikit-learn, and loading it runs no code.
    """

    def to_arrays(self) -> Arrays:
        """All that `fit` has learnt, `classes_` included, with no arrays of objects."""

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Make an unfitted model with the same parameters predict as the saved one did."""
