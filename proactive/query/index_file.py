"""An index with its documents as one file of plain arrays. Loading runs no code, and checks every byte."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from itertools import pairwise
from operator import attrgetter
from typing import Any, BinaryIO, overload
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from gazerig.core.document import Document
from gazerig.proactive.query.index import Index

_FIELDS = [field.name for field in fields(Document) if field.name != "file"]  # a search shows only text
_CODEC = ("utf-8", "surrogatepass")  # JSON can hold half of a surrogate pair


def save_index(index: Index, file: BinaryIO, stamp: str) -> None:
    """`stamp` says what the index was made from."""
    parts = [part.encode(*_CODEC) for row in map(attrgetter(*_FIELDS), index.documents) for part in row]
    counts, bm25 = index.counts, index.bm25
    np.savez(
        file,
        stamp=stamp,
        language=index.language,
        documents=np.frombuffer(b"".join(parts), np.uint8),
        field_starts=np.cumsum([0, *map(len, parts)]),
        terms=_packed(index.terms),
        spellings=_packed(index.spellings),
        counts=_narrowed(counts.data),
        count_columns=_narrowed(counts.indices),
        count_starts=counts.indptr,
        bm25=bm25.data,
        bm25_rows=bm25.indices,
        bm25_starts=bm25.indptr,
    )


def load_index(file: BinaryIO, stamp: str) -> Index | None:
    """The saved index, or None if it has another stamp or is damaged."""
    try:
        with ZipFile(file) as archive:
            if _array(archive, "stamp.npy") != stamp:
                return None
            return _index_from(
                {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
            )
    except Exception:  # zipfile and numpy have a dozen ways to fail, depending on which byte is wrong
        return None


def _array(archive: ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member)
        member.read()  # the checksum is compared at the end, which a damaged shape would stop short of
    return array


def _index_from(arrays: Mapping[str, NDArray[Any]]) -> Index:
    documents = _PackedDocuments(arrays["documents"], arrays["field_starts"])
    terms = {term: column for column, term in enumerate(_unpacked(arrays["terms"]))}
    shape = (len(documents), len(terms))
    counts = (
        arrays["counts"].astype(np.float32),
        arrays["count_columns"].astype(np.int32),
        arrays["count_starts"],
    )
    bm25 = (arrays["bm25"], arrays["bm25_rows"], arrays["bm25_starts"])
    language, spellings = str(arrays["language"]), _unpacked(arrays["spellings"])
    return Index(documents, language, terms, spellings, csr_array(counts, shape), csc_array(bm25, shape))


class _PackedDocuments(Sequence[Document]):
    """Each is decoded when it is asked for, since a search shows few."""

    def __init__(self, encoded: NDArray[np.uint8], field_starts: NDArray[np.int64]) -> None:
        self._encoded, self._starts = encoded, field_starts

    def __len__(self) -> int:
        return (len(self._starts) - 1) // len(_FIELDS)

    @overload
    def __getitem__(self, row: int) -> Document: ...
    @overload
    def __getitem__(self, row: slice) -> list[Document]: ...
    def __getitem__(self, row: int | slice) -> Document | list[Document]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        first = range(len(self))[row] * len(_FIELDS)
        bounds, data = self._starts[first : first + len(_FIELDS) + 1].tolist(), self._encoded.data
        values: list[Any] = [str(data[start:end], *_CODEC) for start, end in pairwise(bounds)]
        return Document(*values)


def _narrowed(whole_numbers: NDArray[Any]) -> NDArray[Any]:
    return whole_numbers.astype(np.min_scalar_type(int(whole_numbers.max(initial=0))))


def _packed(words: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


def _unpacked(encoded: NDArray[np.uint8]) -> list[str]:
    return encoded.tobytes().decode().split("\n")[:-1]
