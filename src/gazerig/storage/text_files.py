"""Turning a user's file into text."""

import gzip
import math
import zlib
from pathlib import Path

from gazerig.core.errors import InputError

MAX_FILE_BYTES = 4_000_000_000
# Guessing among all code pages misreads short Western texts, which are most of those not in Unicode.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    from charset_normalizer import from_bytes

    # A table of numbers looks like garbled prose, so the order of the list decides, and not the looks.
    matches = from_bytes(_read_bytes(path, max_bytes), cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise InputError(f"{path} is not text that gazerig can read. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    too_large = InputError(f"{path} holds more than {max_bytes / 1e6:,.0f} MB, which is the limit. Split it.")
    try:
        if path.stat().st_size > max_bytes:
            raise too_large
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            # Seeking unpacks without keeping, so an oversized file is refused before it fills memory.
            if file.seek(max_bytes + 1) > max_bytes:
                raise too_large
            file.seek(0)
            return file.read()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def plain_suffix(path: Path) -> str:
    """ ".csv" for both "a.CSV" and "a.csv.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
