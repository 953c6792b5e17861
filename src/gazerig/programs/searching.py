"""What the two search programs settle before a sitting."""

import hashlib
import re
import unicodedata
from itertools import count
from pathlib import Path

from gazerig.backends.backend import TrackerBackend
from gazerig.backends.simulation import SimulatedBackend
from gazerig.core.errors import InputError
from gazerig.presenter.widgets import TextBox
from gazerig.storage.dataset import Source
from gazerig.storage.manifest import MANIFEST_NAME, Manifest
from gazerig.text.scripts import obstacle


def check_somebody_searches(backend: TrackerBackend, *, headless: bool) -> None:
    if backend.recorded:
        raise InputError("A replay cannot choose what to open. Search with sim, mouse or a real tracker.")
    if headless and not isinstance(backend, SimulatedBackend):
        raise InputError("Without a window, nobody could search. Leave out --headless, or use --tracker sim.")


def name_and_folder(
    participant: str | None, out: str | Path | None, home: Path, *, resume: bool
) -> tuple[str, Path]:
    """By default the first of p01, p02, ... that has no folder in `home`, and that folder."""
    if out is not None:
        is_recording = resume and (Path(out) / MANIFEST_NAME).exists()
        owner = Manifest.read(Path(out)).participant if is_recording else None
        return (owner or "p01") if participant is None else participant, Path(out)
    if resume:
        raise InputError("--resume needs the recording's folder. Name it with --out.")
    if participant is None:
        names = (f"p{number:02d}" for number in count(1))
    else:
        stem = re.sub(r"[^\w-]+", "_", str(participant))[:60]
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    name = next(name for name in names if not (home / name).exists())
    return name if participant is None else participant, home / name


def check_query(query: str | None) -> None:
    if len(query or "") > TextBox.most_letters:
        raise InputError(f"The query is longer than the limit of {TextBox.most_letters} letters. Shorten it.")


def digest_of(*settled: object) -> str:
    """Of plain lists, dicts, strings and numbers. Recordings hold it, so it must not change."""
    return hashlib.sha256(ascii(settled).encode()).hexdigest()[:16]


def check_drawable(**texts: str | None) -> None:
    """Refuse those of the user's own words that no font would help to show."""
    for name, text in texts.items():
        for character in unicodedata.normalize("NFC", text or ""):
            if reason := obstacle(character):
                raise InputError(f"Cannot show the {name}: {character!r} {reason}. Use other words.")


def next_trial(stored: Source) -> int:
    """In a recording that goes on."""
    return max(map(int, stored.table("trials")["trial"]), default=-1) + 1
