"""Turning a user's file into text. What is not Unicode is in the encoding that the user gives, or that chardet finds."""

import codecs
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from gazerig.core.errors import InputError
from gazerig.core.inputs import File, TableInMemory
from gazerig.core.progress import notes

MAX_FILE_BYTES = 4_000_000_000
BLOCK_BYTES = 8_000_000
MAX_LINE_BYTES = 8_000_000
# What spreadsheets and editors save in. With rarer ones among them, short texts are misread twice as often.
_CODE_PAGES = (
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))),
    *("mac-roman", "iso8859-2", "koi8-r", "gb18030", "big5hkscs", "euc_jis_2004"),
)
_TEXT_CELL = re.compile(rb"[A-Za-z\x80-\xff][^\t\n\r,;]*")
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf_32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf_16",
}
_LINE_END = re.compile(rb"[\n\r]")
_GZIP_MAGIC = b"\x1f\x8b"
_given: ContextVar[str | None] = ContextVar("encoding", default=None)
_noted: set[tuple[Path, str]] = set()  # a folder of texts needs one note for each encoding, not for each file


class LongLine(InputError):
    """The file has a line that is longer than any table's."""


@contextmanager
def text_encoding(encoding: str | None) -> Iterator[None]:
    """Set the encoding of text files for all calls within a `with` block.

    Parameters
    ----------
    encoding : str or None
        Such as "cp1250". Files in UTF-8, or with a byte order mark, are read as they are. None changes nothing.

    Returns
    -------
    context manager
    """
    token = _given.set(_given.get() if encoding is None else checked_encoding(encoding))
    try:
        yield
    finally:
        _given.reset(token)


def given_encoding() -> str | None:
    return _given.get()


def checked_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError, TypeError):
        raise InputError(
            f"There is no encoding {encoding!r}. Give one such as cp1250, cp1251, cp1252 or mac-roman."
        ) from None
    return codecs.lookup(encoding).name


def read_text(path: File, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    if isinstance(path, TableInMemory):
        return _with_line_feeds(path.csv).decode()
    with _unpacked(path) as file:
        # Seeking unpacks without keeping, so an oversized file is refused before it fills memory.
        if path.stat().st_size > max_bytes or (file.seek(max_bytes) and file.read(1)):
            raise InputError(
                f"{path} holds more than {max_bytes / 1e6:,.0f} MB, which is the limit. "
                "Check that it is the right file, or make it smaller."
            )
        data = _with_line_feeds(_narrowed(file).read().removeprefix(codecs.BOM_UTF8))
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        encoding = _encoding_of(data, error.start)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line} is not text in {encoding}. Save the file as UTF-8, or name its encoding, "
            "as in --encoding cp1250."
        ) from None
    is_news = not _given.get() and (path.absolute().parent, encoding) not in _noted
    if is_news and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text[:1_000_000])):
        _noted.add((path.absolute().parent, encoding))
        notes.warning(
            f"{path} was read as {encoding}, which gives {word[0]!r}. If that is wrong, give --encoding."
        )
    return text


def text_start(path: File, size: int) -> str:
    """The first `size` bytes, however long the lines are. Only what is ASCII or Unicode comes out right."""
    with _unpacked(path) as file:
        start = _narrowed(file).read(size).removeprefix(codecs.BOM_UTF8)
    return _with_line_feeds(start).decode(errors="replace")


def text_blocks(path: File, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """A file of any length as blocks of lines in UTF-8, ending in line feeds.

    A last line that has no ending comes at the end of the last block. A damaged character costs no gaze: it
    becomes U+FFFD.
    """
    size, encoding = min(size, BLOCK_BYTES), None

    def in_utf8(data: bytes) -> bytes:
        nonlocal encoding
        try:
            data.isascii() or data.decode()
        except UnicodeDecodeError as error:
            encoding = encoding or _encoding_of(data, error.start)  # once, so that a name keeps its spelling
            data = data.decode(encoding, "replace").encode()
        return _with_line_feeds(data.replace(b"\0", b""))  # the padding of fixed-width fields

    with _unpacked(path) as file:
        stream = _narrowed(file)
        # `begun` is the start of a line that goes on in `held`. They are joined only once, since copies are slow.
        begun, held = b"", stream.read(size).removeprefix(codecs.BOM_UTF8)
        while more := stream.read(size):
            end = held.rfind(b"\n") + 1
            last_line_start = max(held.rfind(b"\r", end) + 1, end) or -len(begun)
            # A carriage return at the very end may be half of a line ending.
            end, ending = end or held.rfind(b"\r", 0, -1) + 1, _LINE_END.search(more)
            last_line_bytes = len(held) - last_line_start + (ending.start() if ending else len(more))
            if last_line_bytes > MAX_LINE_BYTES:
                raise LongLine(
                    f"{path} has a line of over {MAX_LINE_BYTES / 1e6:.0f} MB, which is the limit. "
                    "Export it as text, with one row on each line."
                )
            if end and ending:
                yield in_utf8(b"".join((begun, memoryview(held)[:end])))
                begun, held = held[end:], more
            else:
                begun, held = b"", b"".join((begun, held, more))
        yield in_utf8((begun + held).rstrip(b"\0\x1a"))


def _encoding_of(data: bytes, first_not_utf8: int) -> str:
    if encoding := _given.get():
        return encoding
    # Numbers and repeats would drown the few words that a table has.
    start = max(first_not_utf8 - 50_000, 0)
    cells = b" ".join(dict.fromkeys(_TEXT_CELL.findall(data, start, first_not_utf8 + 1_000_000)))
    # EyeLink cuts long messages, even within a character. The rest of such a file is still UTF-8.
    as_utf8 = cells.decode(errors="replace")
    if 2 * as_utf8.count("\ufffd") <= len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"
    from chardet import detect

    return detect(cells, prefer_superset=True, include_encodings=_CODE_PAGES)["encoding"] or "utf-8"


def _with_line_feeds(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # Replacing two bytes is five times as slow as seeing that each return has its line feed, and removing one.
    codes = np.frombuffer(data, np.uint8)
    if (codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip") == ord("\n")).all():
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _narrowed(file: Any) -> Any:
    """The file from its start, with UTF-16 and UTF-32 turned into UTF-8."""
    file.seek(0)
    start, given = file.read(100), _given.get() or ""
    file.seek(0)
    unmarked = given if given.startswith(("utf-16", "utf-32")) and b"\0" in start else None
    wide = next((name for marks, name in _BYTE_ORDER_MARKS.items() if start.startswith(marks)), unmarked)
    return codecs.EncodedFile(file, "utf_8", wide) if wide else file


@contextmanager
def _unpacked(path: File) -> Iterator[IO[bytes] | igzip.IGzipFile]:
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
