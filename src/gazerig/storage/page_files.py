"""Saved web pages and PDFs as plain text, for searching and for topics. No browser is needed for that."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email import message_from_bytes, policy
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from gazerig.core.errors import InputError
from gazerig.storage.text_files import read_text

WEB_EXTRA = 'pip install "gazerig[web]"'
MAX_FILE_BYTES = 200_000_000
_ARCHIVES = (".mhtml", ".mht")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", *_ARCHIVES, ".pdf")
_NOT_TEXT = {"script", "style", "template", "noscript", "svg", "textarea", "select", "nav", "footer"}
_INLINE = {
    "a",
    "abbr",
    "b",
    "bdi",
    "cite",
    "code",
    "em",
    "font",
    "i",
    "kbd",
    "mark",
    "q",
    "s",
    "small",
    "span",
}
_INLINE |= {"strong", "sub", "sup", "time", "u", "var", "wbr"}
_PDFIUM = threading.RLock()  # it takes one thread at a time


def is_page_file(path: Path) -> bool:
    return path.suffix.lower() in _PAGE_SUFFIXES


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in _ARCHIVES


def read_page_text(path: Path) -> tuple[str, str]:
    """Its title, and its text without menus and footers."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if is_pdf(path):
        with open_pdf(path) as pdf:
            return pdf.get_metadata_value("Title"), "\n\n".join(map(_sheet_text, pdf))
    parser = _TextParser()
    parser.feed(_archived_page(path) if is_archive(path) else read_text(path))
    parser.close()
    title, *parts = (" ".join(part.split()) for part in (parser.title, *"".join(parser.parts).split("\0")))
    paragraphs = list(filter(None, parts))
    repeats_title = len(paragraphs) > 1 and paragraphs[0] == title
    return title, "\n\n".join(paragraphs[repeats_title:])


@contextmanager
def open_pdf(path: Path) -> Iterator[Any]:
    try:
        import pypdfium2
    except ImportError:
        raise InputError(f"Reading {path} needs the extra `web`. Run: {WEB_EXTRA}") from None
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(path)) as pdf:
            yield pdf
    except pypdfium2.PdfiumError as error:
        raise InputError(f"Cannot read {path}: {error} Save it again, without a password.") from error


def stored_address(url: str) -> str:
    """Without all that a form may have put into it, and without the folders of a file."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if parts.scheme == "file":
        return unquote(parts.path.rpartition("/")[2])
    if parts.scheme not in ("http", "https"):
        return parts.scheme and f"{parts.scheme}:"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" + "?" * bool(parts.query)


def _sheet_text(sheet: Any) -> str:
    with closing(sheet), closing(sheet.get_textpage()) as text:
        return re.sub("[\x02\ufffe]", "", " ".join(text.get_text_bounded().split()))


def _archived_page(path: Path) -> str:
    body = message_from_bytes(path.read_bytes(), policy=policy.default).get_body(("html",))
    if body is None:
        raise InputError(f"{path} holds no web page. Save it again.")
    return bytes(body.get_payload(decode=True)).decode(body.get_content_charset("utf-8"), "replace")


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.parts = "", list[str]()
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if not self._inside and tag in (*_NOT_TEXT, "title"):
            self._inside = tag
        self.parts.append("" if tag in _INLINE else " " if tag == "br" else "\0")

    def handle_endtag(self, tag: str) -> None:
        self._inside = None if tag == self._inside else self._inside
        self.parts.append("" if tag in (*_INLINE, "br") else "\0")

    def handle_data(self, data: str) -> None:
        if self._inside == "title":
            self.title += data
        elif not self._inside:
            self.parts.append(data)
