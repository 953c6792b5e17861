"""An output folder that takes its name only once it is whole."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazerig.storage.output import require_unused, storage_errors


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    require_unused(path, folder=True)
    # An empty folder that exists may be the working directory or a mount, so it is filled and not replaced.
    existed = path.exists()
    partial = (path if existed else path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}.partial"
    with storage_errors(path):
        try:
            partial.mkdir(parents=True)
            yield partial
            require_unused(path, folder=True)
            if existed:
                for child in list(partial.iterdir()):
                    child.rename(path / child.name)
            else:
                partial.rename(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
