"""Opens an image collection: the user's, or the demo's."""

from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.seeds import random_stream
from gazerig.fixtures.landscapes import Landscape
from gazerig.fixtures.painting import paint
from gazerig.programs.image_search.collection import ImageCollection
from gazerig.programs.image_search.collection_files import read_tags

DEMO_IMAGES = 3000


def open_collection(
    path: str | Path | None = None, seed: int = 0, progress: Progress = quietly
) -> ImageCollection:
    """A folder of pictures with a table of tags, that table, or a MIRFLICKR folder; by default, one drawn from `seed`.

    Images without tags are left out, since nothing could find them.
    """
    if path is None:
        return _drawn(seed)
    table = read_tags(Path(path), progress)
    tagged = table.filter(pl.col("tags").list.len() > 0)
    if tagged.is_empty():
        raise InputError(f"No image in {path} has a tag, so nothing could be found. Add tags.")
    if len(tagged) < len(table):
        notes.warning(
            f"{len(table) - len(tagged):,} of the {len(table):,} images have no tag, and are left out."
        )
    return ImageCollection.of(tagged)


def _drawn(seed: int) -> ImageCollection:
    random = random_stream(seed, "landscapes")
    landscapes = [Landscape.draw(random) for _ in range(DEMO_IMAGES)]
    table = pl.DataFrame(
        {
            "image": [f"landscape{number:04d}.png" for number in range(1, DEMO_IMAGES + 1)],
            "tags": [landscape.tags(random) for landscape in landscapes],
            "labels": [landscape.contents for landscape in landscapes],
        }
    )
    return ImageCollection.of(table, lambda row, size_px: paint(landscapes[row], size_px))
