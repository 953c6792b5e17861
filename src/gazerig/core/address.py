"""A tracker's address, such as `sim?seed=1` or `replay:data/p01`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from gazerig.core.errors import InputError


@dataclass(frozen=True)
class Address:
    """A parsed tracker address, `scheme[:target][?name=value&...]`.

    Parameters
    ----------
    scheme : str
        The kind of tracker. In `emulated:smi`, both words are the scheme.
    target : str
        What follows the colon, such as a port, or "".
    options : mapping of str to str
        What follows the question mark. `read_options` converts them.
    """

    scheme: str
    target: str
    options: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> "Address":
        rest, _, query = text.strip().partition("?")
        scheme, _, target = rest.partition(":")
        if scheme.lower() == "emulated":
            scheme, target = rest, ""
        options: dict[str, str] = {}
        for pair in filter(None, query.split("&")):
            match = re.fullmatch(r"([\w-]+)=(.+)", pair)
            if not match or match[1] in options:
                raise InputError(
                    f"Cannot read {pair!r} in the tracker address. Give each option once, as name=value."
                )
            options[match[1]] = unquote(match[2])
        return cls(scheme.lower(), target, options)

    def __str__(self) -> str:
        query = "&".join(f"{name}={quote(text)}" for name, text in self.options.items())
        return self.scheme + f":{self.target}" * bool(self.target) + f"?{query}" * bool(query)

    def read_options(self, **converters: Callable[[str], Any]) -> dict[str, Any]:
        """The given options, converted. One that is unknown or will not convert is an `InputError`."""
        values = {}
        for name, text in self.options.items():
            if name not in converters:
                known = f"It takes {', '.join(converters)}" if converters else "It takes none"
                raise InputError(f"The tracker {self.scheme} has no option {name!r}. {known}.")
            try:
                values[name] = converters[name](text)
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"The tracker option {name} cannot be {text!r}: {error}.") from error
        return values

    def require_no_target(self) -> None:
        if self.target:
            raise InputError(
                f"The tracker {self.scheme} takes nothing after a colon. Options follow a question mark."
            )


def rate_hz(text: str) -> float:
    """Converts a `rate` option."""
    if not 10 <= float(text) <= 10_000:
        raise ValueError("a rate is from 10 to 10000 Hz")
    return float(text)
