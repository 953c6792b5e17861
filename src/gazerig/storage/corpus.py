"""A corpus: a folder of texts, web pages and PDFs; or a CSV or JSON Lines file (gzip too) with a `text` column."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.inputs import File, TextsLike, as_file
from gazerig.storage.headings import refuse_near_misses
from gazerig.storage.page_files import is_page_file, read_page_text
from gazerig.storage.text_files import plain_suffix, read_text, text_encoding

_OPTIONAL_FIELDS = ("id", "title", "topic", "query", "address")
_SPELLINGS = {"id": ("id", "_id", "docno", "docid", "doc_id"), "address": ("url", "address")}
_TEXT_SUFFIXES = (".txt", ".text", ".md")


def read_corpus(corpus: TextsLike, encoding: str | None = None) -> list[Document]:
    """The documents in the order of the file, or of their paths.

    In a folder, the path without its ending is the ID and the subfolder is the topic. In a file, an
    absent ID is the row's number, from 1.

    Raises
    ------
    InputError
        If there is no text, or two documents share an ID.
    """
    rows: Iterable[Mapping[str, Any]]
    path = as_file(corpus, "corpus")
    with text_encoding(encoding):
        if isinstance(path, Path) and path.is_dir():
            rows = _folder_rows(path)
        elif isinstance(path, Path) and plain_suffix(path) in (".jsonl", ".ndjson", ".json"):
            rows = _json_rows(path)
        else:
            rows = _table_rows(path)
        documents = [_document(row, number) for number, row in enumerate(rows, 1)]
    if not any(document.text for document in documents):
        raise InputError(
            f"{path} holds no text. A corpus is a folder of .txt, .html or .pdf files, or a CSV or JSON Lines file."
        )
    repeated, count = Counter(document.id for document in documents).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} documents in {path} have the id {repeated!r}. Give each its own.")
    return documents


def corpus_files(path: Path) -> list[Path]:
    """The files that `read_corpus` reads, in its order."""
    if not path.is_dir():
        return [path]
    files = sorted((file for file in path.rglob("*") if _is_text(file, path)), key=lambda file: file.parts)
    parts = {file.with_name(f"{file.stem}_files") for file in files if is_page_file(file)}  # as browsers save
    own = [file for file in files if parts.isdisjoint(file.parents)] if parts else files
    # A page with a plain text of the same name is that text's source.
    texts = {file.with_suffix("") for file in own if not is_page_file(file)}
    return [file for file in own if not (is_page_file(file) and file.with_suffix("") in texts)]


def _is_text(path: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in path.parts[len(folder.parts) :])
    is_about_corpus = path.stem.lower() in ("readme", "license", "licence")
    is_readable = plain_suffix(path) in _TEXT_SUFFIXES or is_page_file(path)
    return is_readable and path.is_file() and not is_hidden and not is_about_corpus


def _document(row: Mapping[str, Any], number: int) -> Document:
    fields = {
        name: str(row[name]).strip() for name in ("text", *_OPTIONAL_FIELDS) if row.get(name) is not None
    }
    file = row["file"] if isinstance(row.get("file"), Path) else None
    return Document(**{"text": ""} | fields | {"id": fields.get("id") or str(number)}, file=file)


def _folder_rows(folder: Path) -> Iterator[dict[str, Any]]:
    for path in corpus_files(folder):
        name = path.relative_to(folder).as_posix().removesuffix(".gz").rpartition(".")[0]
        row = {"id": name, "topic": name.rpartition("/")[0]}
        if is_page_file(path):
            title, text = read_page_text(path)
            yield row | {"title": title, "text": text, "file": path}
        else:
            yield row | {"text": read_text(path)}


def _table_rows(path: File) -> Iterator[dict[str, Any]]:
    from gazerig.storage.delimited import read_table

    table = read_table(path, ["text"], _OPTIONAL_FIELDS, spellings=_SPELLINGS)
    return table.cells.with_columns([table.labels("id")] if "id" in table else []).iter_rows(named=True)


def _json_rows(path: Path) -> Iterator[dict[str, Any]]:
    keys: set[str] = set()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = {name.strip().lower(): value for name, value in json.loads(line).items()}
            if not isinstance(row["text"], str | None):
                raise TypeError
        except (ValueError, AttributeError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f'{path}, line {number}: expected one JSON object on the line, such as {{"text": "..."}}.'
            ) from error
        for name, spellings in _SPELLINGS.items():
            if spelt := next((each for each in spellings if each in row), None):
                row[name] = row[spelt]
        keys.update(row)
        yield row
    refuse_near_misses(path, sorted(keys), {name: [name] for name in _OPTIONAL_FIELDS if name not in keys})
