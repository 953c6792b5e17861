"""Opens an image collection: the user's, or the demo's."""

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike, as_file
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.seeds import random_stream
from gazerig.fixtures.landscapes import Landscape
from gazerig.fixtures.painting import paint
from gazerig.programs.image_search.collection import ImageCollection
from gazerig.programs.image_search.collection_files import read_tags

DEMO_IMAGES = 3000


def open_collection(
    path: TableLike | None = None, seed: int = 0, progress: Progress = quietly
) -> ImageCollection:
    """Open tagged pictures. Images without tags are left out, since nothing could find them.

    Parameters
    ----------
    path : path or DataFrame, optional
        A folder of pictures with a table of tags, that table, or a MIRFLICKR folder. In a DataFrame, `image`
        is each picture's path. By default, the demo's pictures are drawn.
    seed : int
        Determines the demo's pictures.
    progress : callable
        Is called with the files read and their total.

    Returns
    -------
    ImageCollection
    """
    if path is None:
        return _drawn(seed)
    source = as_file(path, "collection")
    table = read_tags(source, progress)
    tagged = table.filter(pl.col("tags").list.len() > 0)
    if tagged.is_empty():
        raise InputError(f"No image in {source} has a tag, so nothing could be found. Add tags.")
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
