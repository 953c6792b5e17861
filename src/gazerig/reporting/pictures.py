"""Finds the pictures that were shown. A recording holds only their names."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from gazerig.core.errors import InputError
from gazerig.presenter.settings import Style
from gazerig.storage.dataset import Source

if TYPE_CHECKING:
    from gazerig.programs.image_search.collection import ImageCollection

PICTURE_KINDS = ("image", "popup", "preview")
_THUMBNAIL_PX, _ENLARGED_PX, _STIMULUS_PX = (200, 150), (520, 390), (1280, 1280)


@dataclass(frozen=True)
class StimulusPicture:
    """Equal pictures have one `identity`. `load` raises `InputError` if the file has gone."""

    identity: tuple
    load: Callable[[], Image.Image] = field(compare=False)

    def open(self) -> Image.Image | None:
        try:
            return self.load()
        except InputError:
            return None


Finder = Callable[[str, str, str | None], StimulusPicture]
"""Takes an area's kind and name, and its trial's `doc_id`."""


class PictureFinder:
    """Opens each collection at most once, and only when a picture of it is drawn."""

    def __init__(self) -> None:
        self._collection = cache(_collection)

    def finder(self, source: Source) -> Finder:
        settings = source.manifest.settings
        files = defaultdict(set)
        for step in settings.get("experiment", {}).get("steps", ()):
            for stimulus in step.get("stimuli", ()):
                if stimulus.get("image"):
                    path = Path(stimulus["image"].replace("\\", "/"))
                    files[path.name, stimulus.get("id") or path.stem].add(path)
        background = settings.get("experiment", {}).get("style", {}).get("background", Style().background)

        def find(kind: str, name: str, doc_id: str | None) -> StimulusPicture:
            if "images" in settings:
                origin = settings["images"]["collection"], source.manifest.seed or 0
                size_px = _THUMBNAIL_PX if kind == "image" else _ENLARGED_PX
                identity = origin[0] or origin, name, size_px
                return StimulusPicture(identity, partial(self._of_collection, origin, name, size_px))
            paths = tuple(sorted(files[name, doc_id]))
            return StimulusPicture((name, paths), partial(_of_experiment, paths, source.path, background))

        return find

    def _of_collection(
        self, origin: tuple[str | None, int], name: str, size_px: tuple[int, int]
    ) -> Image.Image:
        collection = self._collection(*origin)
        if not (collection and collection.has_pictures) or (row := collection.ids.index_of(name)) is None:
            raise InputError(f"The collection has no picture {name}.")
        return collection.picture(row, size_px)


def _collection(path: str | None, seed: int) -> "ImageCollection | None":
    from gazerig.programs.image_search.opening import open_collection

    try:
        return open_collection(path, seed)
    except InputError:
        return None


def _of_experiment(paths: tuple[Path, ...], recording: Path, background: str) -> Image.Image:
    """As the presenter loads it: from where it was, or else from the recording's folder or the one above."""
    import pygame

    from gazerig.presenter.frame import load_image

    if len(paths) != 1:
        raise InputError("The recording does not say which file was shown.")
    places = [paths[0], recording / paths[0].name, recording.parent / paths[0].name]
    surface = load_image(next(filter(Path.is_file, places), paths[0]))
    picture = Image.frombytes("RGBA", surface.get_size(), pygame.image.tobytes(surface, "RGBA"))
    picture.thumbnail(_STIMULUS_PX)
    behind = Image.new("RGBA", picture.size, tuple(pygame.Color(background)))
    return Image.alpha_composite(behind, picture).convert("RGB")
