"""Reading an experiment from TOML, with messages that say where a mistake is."""

import re
from pathlib import Path

import tomli
from pydantic import ValidationError

from gazerig.core.errors import InputError
from gazerig.core.settings import mistakes_in_file
from gazerig.presenter.experiment import Experiment
from gazerig.storage.text_files import given_encoding, read_text, text_encoding

_MAX_BYTES = 50_000_000
_ENCODING_KEY = re.compile(r"""(?m)^\s*encoding\s*=\s*["']([^"']+)""")


def load_experiment(path: str | Path, *, encoding: str | None = None) -> Experiment:
    """Read an experiment file. The paths in it count from its own folder.

    Parameters
    ----------
    path : path
        A TOML file, such as `init` writes.
    encoding : str, optional
        Replaces the file's key of that name, which holds for the file itself and those that it names.

    Returns
    -------
    Experiment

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
        listed = mistakes_in_file(error)
        advice = "" if listed.endswith(".") else ". `gazerig init` writes an example."
        raise InputError(f"{path}: {listed}{advice}") from error
