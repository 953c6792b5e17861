"""What `--columns` may leave out of a name, and the refusal of options that no table uses."""

from collections.abc import Mapping

from gazerig.core.errors import InputError
from gazerig.storage.scroll_logs import SCROLL_LOG_NAMES

UNITLESS = {"x": "x_px", "y": "y_px", "start": "start_ms", "end": "end_ms", "duration": "duration_ms"}
UNITLESS |= {name.removesuffix("_px"): name for name in SCROLL_LOG_NAMES}


def refuse_unused(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if not name.startswith("--"):
            raise InputError(
                f"--columns has {name}={value}, but no table that can use {name} has such a column."
            )
        raise InputError(
            f"{name} fits none of the files: their headings, numbers or form say otherwise. Leave it out."
        )
