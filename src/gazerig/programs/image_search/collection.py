"""Tagged pictures, and what each really shows where that is known."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import csr_array

from gazerig.storage.picture_files import read_picture

Size = tuple[int, int]
_TILE_COLOUR = "#b8bec6"


@dataclass(frozen=True, eq=False)
class ImageCollection:
    """Tagged pictures, as `open_collection` gives them. Every image has at least one tag.

    Parameters
    ----------
    ids : Series
        Each image's name.
    tag_names, content_names : list of str
        The columns of `tags` and `contents`.
    tags, contents : sparse arrays, shape (images, names)
        The contents are for scoring and for simulated people, and must be kept from any model.
    files : Series, optional
        Each picture's path.
    draw : callable, optional
        Makes the picture of a row at a size, in the place of files.
    """

    ids: pl.Series
    tags: csr_array
    tag_names: list[str]
    contents: csr_array
    content_names: list[str]
    files: pl.Series | None = None
    draw: Callable[[int, Size], Image.Image] | None = None

    @classmethod
    def of(
        cls, table: pl.DataFrame, draw: Callable[[int, Size], Image.Image] | None = None
    ) -> "ImageCollection":
        """From `image`, the lists `tags` and `labels`, and optionally `file`."""
        files = table.get_column("file", default=None)
        return cls(table["image"], *_indicators(table["tags"]), *_indicators(table["labels"]), files, draw)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_pictures(self) -> bool:
        return self.files is not None or self.draw is not None

    def tags_of(self, row: int) -> list[str]:
        return _names_in(self.tags, self.tag_names, row)

    def contents_of(self, row: int) -> frozenset[str]:
        return frozenset(_names_in(self.contents, self.content_names, row))

    def rows_showing(self, name: str) -> NDArray[np.int64]:
        if name not in self.content_names:
            return np.zeros(0, np.int64)
        return self.contents[:, [self.content_names.index(name)]].nonzero()[0].astype(np.int64)

    def file_of(self, row: int) -> Path | None:
        return None if self.files is None else Path(self.files[int(row)])

    def picture(self, row: int, size_px: Size) -> Image.Image:
        """In RGB and the right way up, as large as fits within `size_px`. Any thread may ask.

        Raises
        ------
        InputError
            If the file is missing or broken.
        """
        if path := self.file_of(row):
            return _photograph(path, size_px)
        side = min(size_px[0] // 4, size_px[1] // 3) or 1
        size_px = (4 * side, 3 * side)
        return self.draw(row, size_px) if self.draw else Image.new("RGB", size_px, _TILE_COLOUR)


def _photograph(path: Path, size_px: Size) -> Image.Image:
    picture = read_picture(path, max(size_px))
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    scale = min(size_px[0] / picture.width, size_px[1] / picture.height)
    fitted = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return picture.resize(fitted, reducing_gap=2)


def _names_in(indicators: csr_array, names: list[str], row: int) -> list[str]:
    return [
        names[column] for column in indicators.indices[indicators.indptr[row] : indicators.indptr[row + 1]]
    ]


def _indicators(lists: pl.Series) -> tuple[csr_array, list[str]]:
    """A column for each name, in alphabetical order."""
    flat = lists.explode().drop_nulls().cast(pl.String)
    names = flat.unique().sort()
    columns = flat.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)
    starts = np.append(0, lists.list.len().fill_null(0).cum_sum()).astype(np.int32)
    indicators = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(lists), len(names)))
    indicators.sum_duplicates()
    return indicators.sign(), names.to_list()
