"""A file of raw traffic: JSON Lines, with a header and then one line for each piece, its bytes as Latin-1."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazerig.core.errors import InputError
from gazerig.core.traffic import Traffic
from gazerig.storage.output import write_text
from gazerig.storage.text_files import read_text


def write_traffic(path: Path, header: Mapping[str, Any], traffic: Sequence[Traffic]) -> None:
    pieces = ([t_us, direction, data.decode("latin-1")] for t_us, direction, data in traffic)
    lines = ({"gazerig_traffic": 1, **header}, *pieces)
    write_text(path, "".join(json.dumps(line) + "\n" for line in lines))


def read_traffic(path: Path) -> list[Traffic]:
    try:
        header, *pieces = (json.loads(line) for line in read_text(path).split("\n") if line.strip())
        if header["gazerig_traffic"] == 1:
            return [Traffic(int(t_us), direction, data.encode("latin-1")) for t_us, direction, data in pieces]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise InputError(f"{path} is not a file that `gazerig check --save-traffic` wrote.")
