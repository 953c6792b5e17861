"""Reading an experiment from TOML, with messages that say where a mistake is."""

import re
from pathlib import Path
from typing import Any

import tomli
from pydantic import ValidationError

from gazerig.core.errors import InputError
from gazerig.presenter.experiment import Experiment
from gazerig.storage.text_files import given_encoding, read_text, text_encoding

_MAX_BYTES = 50_000_000
_ENCODING_KEY = re.compile(r"""(?m)^\s*encoding\s*=\s*["']([^"']+)""")
_STEP_TYPES = ("instructions", "question", "block", "break")


def load_experiment(path: str | Path, *, encoding: str | None = None) -> Experiment:
    """Read an experiment file. The paths in it count from its own folder.

    `encoding` replaces the file's key of that name, which holds for the file itself and those that it names.

    Raises
    ------
    InputError
        If the file is not TOML, or has an unknown key or an unusable value.
    """
    path = Path(path)
    try:
        # Keys are ASCII, so the file's own `encoding` can be found before its text is known.
        with text_encoding("latin-1"):
            stated = _ENCODING_KEY.search(read_text(path, _MAX_BYTES).split("\n[")[0])
        with text_encoding(encoding or given_encoding() or (stated[1] if stated else None)):
            values = tomli.loads(read_text(path, _MAX_BYTES))
            values |= {"encoding": given_encoding()} if given_encoding() else {}
        return Experiment.model_validate(values, context={"folder": path.parent})
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. `gazerig init` writes an example.") from error
    except ValidationError as error:
        # A list whose only item is wrong is also reported as too short, which would mislead.
        mistakes = [mistake for mistake in error.errors() if mistake["type"] != "too_short"] or error.errors()
        listed = "; ".join(_describe(mistake) for mistake in mistakes[:5])
        advice = "" if listed.endswith(".") else ". `gazerig init` writes an example."
        raise InputError(f"{path}: {listed}{advice}") from error


def _describe(mistake: Any) -> str:
    place = ""
    for part in mistake["loc"]:
        if isinstance(part, int):
            place += f" #{part + 1}"
        elif not (part in _STEP_TYPES and place.count("#") == 1 and "," not in place):
            place += f", {part}" if place else part
    known = {
        "extra_forbidden": "no such key",
        "missing": "this key is needed",
        "union_tag_not_found": f"needs a type, one of {', '.join(_STEP_TYPES)}",
    }
    if mistake["type"] == "too_long":
        known["too_long"] = (
            f"{len(mistake['input']):,} are listed, and the limit is {mistake['ctx']['max_length']:,}"
        )
    message = known.get(mistake["type"], mistake["msg"].removeprefix("Value error, "))
    return f"{place}: {message}" if place else message
