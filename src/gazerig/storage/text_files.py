"""Turning a user's file into text."""

import codecs
import math
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from gazerig.core.errors import InputError

MAX_FILE_BYTES = 4_000_000_000
BLOCK_BYTES = 8_000_000
MAX_LINE_BYTES = 8_000_000
# Guessing among all code pages misreads short Western texts, which are most of those not in Unicode.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_WIDE_ENCODINGS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf_32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf_16",
}
_LINE_END = re.compile(rb"[\n\r]")
_GZIP_MAGIC = b"\x1f\x8b"


class NotText(InputError):
    """The file is binary, or in an encoding that gazerig does not read."""


class LongLine(NotText):
    """The file has a line that is longer than any table's."""


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    with _unpacked(path) as file:
        # Seeking unpacks without keeping, so an oversized file is refused before it fills memory.
        if path.stat().st_size > max_bytes or (file.seek(max_bytes) and file.read(1)):
            raise InputError(
                f"{path} holds more than {max_bytes / 1e6:,.0f} MB, which is the limit. "
                "Check that it is the right file, or make it smaller."
            )
        file.seek(0)
        return _decoded(path, file.read()).replace("\r\n", "\n").replace("\r", "\n")


def text_blocks(path: Path, size: int | None = None) -> Generator[bytes, None, None]:
    """A file of any length as blocks of lines in UTF-8, ending in line feeds.

    A last line that has no ending comes at the end of the last block.
    """
    size = size or BLOCK_BYTES
    with _unpacked(path) as file:
        start = file.read(4)
        file.seek(0)
        wide = next((name for marks, name in _WIDE_ENCODINGS.items() if start.startswith(marks)), None)
        stream: Any = codecs.EncodedFile(file, "utf_8", wide) if wide else file
        held = stream.read(size).removeprefix(codecs.BOM_UTF8)
        while more := stream.read(size):
            # A carriage return at the very end may be half of a line ending.
            end = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1
            ending = _LINE_END.search(more)
            if (
                len(held) - _last_line_start(held) + (ending.start() if ending else len(more))
                > MAX_LINE_BYTES
            ):
                raise LongLine(
                    f"{path} has a line of over {MAX_LINE_BYTES / 1e6:.0f} MB, which is the limit. "
                    "Export it as text, with one row on each line."
                )
            if end and ending:
                yield _utf8_lines(path, held[:end])
                held = held[end:]
            held += more
        # A file cut within a character must not change how the lines before it are read.
        end = _last_line_start(held)
        yield _utf8_lines(path, held[:end]) + _utf8_lines(path, held[end:].rstrip(b"\0\x1a"))


def _last_line_start(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1


def _utf8_lines(path: Path, data: bytes) -> bytes:
    if not data.isascii():
        data = _decoded(path, data).encode()
    data = data.replace(b"\0", b"")  # the padding of fixed-width fields
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _decoded(path: Path, data: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table of numbers looks like garbled prose, so the order of the list decides, and not the looks.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise NotText(f"{path} is not text that gazerig can read. Save it as UTF-8.")
    return str(match)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes] | igzip.IGzipFile]:
    try:
        with path.open("rb") as file:
            yield igzip.IGzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, UnicodeError, isal_zlib.error) as error:  # type: ignore[misc]  # its stub is wrong
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def plain_suffix(path: Path) -> str:
    """ ".csv" for both "a.CSV" and "a.csv.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
