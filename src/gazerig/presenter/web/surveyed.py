"""A block as survey.js describes it, in the pixels of the stimulus."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gazerig.core.page import Box
from gazerig.presenter.scrolling.blocks import LaidBlock
from gazerig.storage.page_files import stored_address


class SurveyedBlock(NamedTuple):
    """`block` lies where it would if nothing were scrolled, and its first anchor is then at `home_px`.

    Attributes
    ----------
    layer, pin
        The numbers of the element that it moves with, and of the fixed or sticky one that it is in; else 0.
    level
        It is hidden by the blocks that `cover` and have a higher one.
    addresses
        Of its links, whole. They are never stored.
    """

    block: LaidBlock
    home_px: tuple[float, float]
    layer: int
    pin: int
    level: int
    covers: bool
    addresses: Sequence[str]

    @classmethod
    def of(cls, row: Mapping[str, Any], scale: float, order: int = 0) -> "SurveyedBlock":
        home = np.tile(row["home"], 2)
        box, *boxes = (scale * (np.reshape(row["box"] + row["boxes"], (-1, 4)) + home)).round(1).tolist()
        block = LaidBlock(
            row["kind"],
            Box(*box),
            list(zip(row["texts"], map(Box._make, boxes), strict=True)),
            [(first, end, stored_address(address)) for first, end, address in row["links"]],
            " ".join(row["name"].split()),
            order,
        )
        home_px, addresses = (scale * home[0], scale * home[1]), [link[2] for link in row["links"]]
        return cls(block, home_px, row["layer"], row["pin"], row["level"], row["covers"], addresses)


def numbered(blocks: Sequence[LaidBlock]) -> list[LaidBlock]:
    """Where a selector fits several elements, their areas are NAME 1, NAME 2 and so on."""
    totals, counts = Counter(block.name for block in blocks if block.kind == "area"), Counter[str]()

    def name_of(block: LaidBlock) -> str:
        counts[block.name] += 1
        return f"{block.name} {counts[block.name]}"

    return [
        block._replace(name=name_of(block)) if block.kind == "area" and totals[block.name] > 1 else block
        for block in blocks
    ]
