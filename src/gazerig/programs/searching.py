"""What the two searches and free browsing all do before a session."""

import hashlib
import re
from dataclasses import replace
from itertools import count
from pathlib import Path

from gazerig.backends.backend import TrackerBackend
from gazerig.core.errors import InputError
from gazerig.core.inputs import TextsLike, as_file
from gazerig.presenter.widgets import TextBox
from gazerig.recorder.options import RunOptions
from gazerig.storage.dataset import Source
from gazerig.storage.manifest import MANIFEST_NAME, Manifest


def check_somebody_searches(backend: TrackerBackend, *, headless: bool) -> None:
    if backend.recorded:
        raise InputError("A replay cannot choose what to open. Search with sim, mouse or a real tracker.")
    if headless and not backend.simulates_participant:
        raise InputError("Without a window, nobody could search. Leave out --headless, or use --tracker sim.")


def with_name_and_folder(options: RunOptions, home: Path) -> RunOptions:
    """Fill in the participant and the folder: by default, the first of p01, p02, ... that is free in `home`."""
    participant, out = options.participant, options.out
    if out is not None:
        is_recording = options.resume and (Path(out) / MANIFEST_NAME).exists()
        name = (Manifest.read(Path(out)).participant if is_recording else None) or "p01"
    elif options.resume:
        raise InputError("--resume needs the recording's folder. Name it with --out.")
    else:
        if participant is None:
            names = (f"p{number:02d}" for number in count(1))
        else:
            stem = re.sub(r"[^\w-]+", "_", str(participant))[:60]
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if not (home / name).exists())
        out = home / name
    return replace(options, participant=name if participant is None else participant, out=out)


def stored_name(given: TextsLike | None, name: str) -> str | None:
    """What a manifest says of a corpus or a collection: its path, or that it was in memory."""
    file = None if given is None else as_file(given, name)
    return None if file is None else str(file.absolute() if isinstance(file, Path) else file)


def check_query(query: str | None) -> None:
    if len(query or "") > TextBox.most_letters:
        raise InputError(f"The query is longer than the limit of {TextBox.most_letters} letters. Shorten it.")


def digest_of(*values: object) -> str:
    """A hash of plain lists, dicts, strings and numbers. Recordings store it, so it must not change."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def next_trial(stored: Source) -> int:
    """The number of the next trial in a resumed recording."""
    return max(map(int, stored.table("trials")["trial"]), default=-1) + 1
