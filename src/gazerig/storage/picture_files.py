"""Decodes the pictures that people bring."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from gazerig.core.errors import InputError

# A flip holds the interpreter's lock, so during a drag each block that is decoded waits a whole frame for it.
_BLOCK_BYTES = 16 * 2**20


def read_picture(path: Path, least_side_px: int | None = None) -> Image.Image:
    """In RGB, or RGBA if any of it is transparent, and turned the way up that a camera has marked.

    With `least_side_px`, a JPEG may be decoded at a fraction of its size, which is far quicker.

    Raises
    ------
    InputError
        If the file is missing or broken.
    """
    try:
        with Image.open(path) as file:
            file.decodermaxblock = _BLOCK_BYTES
            if least_side_px:
                file.draft("RGB", (least_side_px, least_side_px))
            picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith("I;16"):  # `convert` would clip nearly every grey to white
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    except FileNotFoundError:
        raise InputError(f"The image {path} does not exist. Check the path.") from None
    except Exception as error:  # what Pillow raises depends on which byte is wrong
        raise InputError(f"Cannot read the image {path} ({error}). Save it again as PNG or JPEG.") from error
