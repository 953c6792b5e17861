"""What every built-in model is: an estimator that scikit-learn can clone and tune, and that is stored as plain arrays.

Importing scikit-learn takes as long as all the rest of a short command. So it is imported where something is fitted,
and no model inherits from it.
"""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, TypeVar, runtime_checkable

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
_Self = TypeVar("_Self", bound="Estimator")


class Estimator:
    """Its parameters are the arguments of its `__init__`, which keeps each under its own name."""

    _estimator_type: ClassVar[str | None] = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        parts = {name: part for name, part in own.items() if deep and hasattr(type(part), "get_params")}
        return own | {
            f"{name}__{key}": value
            for name, part in parts.items()
            for key, value in part.get_params().items()
        }

    def set_params(self: _Self, **params: Any) -> _Self:
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in self.get_params(deep=False):
                raise ValueError(f"{type(self).__name__} has no parameter {name!r}.")
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def require_fit(self) -> None:
        """Raise scikit-learn's `NotFittedError` unless it has learnt something."""
        if not any(name.endswith("_") for name in vars(self)):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)

    def __repr__(self) -> str:
        listed = (f"{name}={value!r}" for name, value in self.get_params(deep=False).items())
        return f"{type(self).__name__}({', '.join(listed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

        mixins: dict[Any, Any] = {"classifier": [ClassifierMixin], "regressor": [RegressorMixin], None: []}
        return type("Alike", (*mixins[self._estimator_type], BaseEstimator), {})().__sklearn_tags__()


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
