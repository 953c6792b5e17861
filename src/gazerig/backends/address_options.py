"""What several makes of tracker share in reading the options of an address."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gazerig.core.address import Address
from gazerig.storage.text_files import read_text


def one_of(*choices: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if (choice := text.lower().replace("center", "centre")) not in choices:
            raise ValueError(f"choose {', '.join(choices[:-1])} or {choices[-1]}")
        return choice

    return convert


eyes = one_of("both", "left", "right")


def saved_address(traffic: Path) -> Address:
    """Of the tracker whose traffic this file holds."""
    header = json.loads(read_text(traffic).lstrip().partition("\n")[0])
    return Address.parse(str(header.get("address", "")))


def options_among(address: Address, converters: Mapping[str, Callable[[str], Any]]) -> dict[str, Any]:
    """Those of its options that have a converter. Any others are passed over."""
    kept = {name: text for name, text in address.options.items() if name in converters}
    return replace(address, options=kept).read_options(**converters)
