"""What a built-in model promises, beyond being a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, runtime_checkable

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


class StoredByName:
    """A `Storable` that has learnt only the arrays which `STORED` names."""

    STORED: ClassVar[tuple[str, ...]]

    def to_arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in self.STORED}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.__dict__.update({name: arrays[name] for name in self.STORED})


def parts_as_arrays(parts: Mapping[str, Storable]) -> Arrays:
    """For a model that is made of others."""
    return {
        f"{part}/{name}": array for part, model in parts.items() for name, array in model.to_arrays().items()
    }


def load_parts(parts: Mapping[str, Storable], arrays: Mapping[str, NDArray[Any]]) -> None:
    for part, model in parts.items():
        model.load_arrays(
            {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{part}/")}
        )
