"""The models that a report uses, and how it names them."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from gazerig.core.errors import InputError
from gazerig.proactive.saved import Model, load_model

Models = Model | str | Path | Sequence[Model | str | Path]
TRAINED_ON = {"simulated": "trained on simulated gaze", "real": "trained on real gaze"}


class Named(NamedTuple):
    name: str
    model: Model

    @property
    def credit(self) -> str:
        return f"{self.name}, {TRAINED_ON[self.model.header.trained_on]}"


def opened_models(models: Models, trust: Collection[str]) -> list[Named]:
    """A file is named without its folder, since a report is passed on."""
    found: dict[str, Named] = {}
    for given in [models] if isinstance(models, Model | str | Path) else models:
        model = load_model(given, trust)
        name = f"the model {model.header.model}" if isinstance(given, Model) else Path(given).name
        if (task := model.header.task) in found:
            raise InputError(
                f"{found[task].name} and {name} are both models of {task}. Give one for each task."
            )
        found[task] = Named(name, model)
    return sorted(found.values(), key=lambda named: named.model.judges)
