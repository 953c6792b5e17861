"""Loads pictures off the drawing thread, and keeps those that were used last."""

from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial

import pygame

from gazerig.core.errors import InputError
from gazerig.core.page import Box
from gazerig.presenter.frame import as_rect
from gazerig.presenter.workers import Worker
from gazerig.programs.image_search.collection import ImageCollection, Size

_MOST_PIXELS = 32_000_000


def load(collection: ImageCollection, row: int, size_px: Size) -> pygame.Surface:
    """In the window's own format, so that drawing it is a plain copy."""
    picture = collection.picture(row, size_px)
    surface = pygame.Surface(picture.size, depth=32)
    surface.blit(pygame.image.frombuffer(picture.tobytes(), picture.size, "RGB"))
    return surface


class PictureLoader:
    """Without a `worker` nothing is loaded, for a run that nobody draws.

    Attributes
    ----------
    broken : dict
        Why a row's picture cannot be shown.
    """

    def __init__(
        self, collection: ImageCollection, worker: Worker | None, most_pixels: int = _MOST_PIXELS
    ) -> None:
        self.broken: dict[int, str] = {}
        self._collection, self._worker, self._most_pixels = collection, worker, most_pixels
        self._kept: OrderedDict[tuple[int, Size], pygame.Surface] = OrderedDict()
        self._loading: dict[tuple[int, Size], Future[pygame.Surface | InputError]] = {}
        self._pixels = 0

    def want(self, wanted: Iterable[tuple[int, Box]]) -> None:
        """Load these rows at the sizes of their boxes, in this order, and give up on any others."""
        self._loading = {key: job for key, job in self._loading.items() if not job.cancel()}
        for row, box in wanted:
            key = row, as_rect(box).size
            if key in self._kept:
                self._kept.move_to_end(key)
            elif self._worker and key not in self._loading and row not in self.broken:
                self._loading[key] = self._worker.submit(partial(self._try, *key))

    def get(self, row: int, box: Box) -> pygame.Surface | None:
        return self._kept.get((row, as_rect(box).size))

    def collect(self) -> bool:
        """Take in what has been loaded. Returns whether there was anything."""
        done = [key for key, job in self._loading.items() if job.done()]
        for key in done:
            outcome = self._loading.pop(key).result()
            if isinstance(outcome, InputError):
                self.broken[key[0]] = str(outcome)
            else:
                self._kept[key] = outcome
                self._pixels += outcome.width * outcome.height
        while self._pixels > self._most_pixels:
            _, oldest = self._kept.popitem(last=False)
            self._pixels -= oldest.width * oldest.height
        return bool(done)

    def _try(self, row: int, size_px: Size) -> pygame.Surface | InputError:
        try:
            return load(self._collection, row, size_px)
        except InputError as error:
            return error
