"""Writing files so that nothing is overwritten and no half-written file takes a real name."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from gazerig.core.errors import InputError, StorageError
from gazerig.storage.held_files import move, move_contents, remove

if TYPE_CHECKING:
    import polars as pl


def require_unused(out: str | Path | None, *, folder: bool = False) -> None:
    """Refuse a path that holds anything. Call it before the work, so that none is wasted."""
    if out is None:
        return
    if (path := Path(out)).exists() and not (folder and path.is_dir() and not any(path.glob("[!.]*"))):
        raise InputError(f"{path} already exists, and gazerig never overwrites. Choose another --out.")


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Check the path, its permissions and free space."
        ) from error


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` only once it is whole. A failure leaves nothing behind."""
    require_unused(path, folder=True)
    # An empty folder that exists may be the working directory or a mount, so it is filled and not replaced.
    existed = path.exists()
    partial = (path if existed else path.parent) / f".{path.name[:40]}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with storage_errors(path):
            partial.mkdir(parents=True)
            yield partial
            require_unused(path, folder=True)
            (move_contents if existed else move)(partial, path)
    except StorageError as error:
        raise StorageError(str(error).replace(str(partial), str(path))) from error
    finally:
        remove(partial)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is whole and on disk."""
    # Parquet readers pass over names that start with a dot.
    partial = path.with_name(f".{path.name}.partial")
    with storage_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not remove(partial):  # an earlier one is still held
            partial = path.with_name(f".{uuid.uuid4().hex[:8]}{partial.name}")
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            move(partial, path)
        finally:
            remove(partial)


def write_text(path: Path, text: str) -> None:
    require_unused(path)
    with replacing(path) as file:
        file.write(text.encode())


def write_csv(path: Path, table: "pl.DataFrame") -> None:
    write_csv_parts(path, [table])


def write_csv_parts(path: Path, parts: "Iterable[pl.DataFrame]") -> None:
    """One table, of parts with the same columns."""
    require_unused(path)
    with replacing(path) as file:
        for number, part in enumerate(parts):
            safe = spreadsheet_safe(part)
            (safe if number else _with_safe_headings(safe)).write_csv(file, include_header=not number)


def write_parquet_parts(path: Path, parts: "Iterable[pl.DataFrame]") -> None:
    """Likewise. Parquet cannot be appended to, so the parts are first written by themselves."""
    import polars as pl

    path = path.absolute()  # or polars would take a leading ~ for the home folder
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder, _parquet_errors():
        pieces: list[Path] = []
        for part in parts:
            pieces.append(Path(folder, f"{len(pieces)}.parquet"))
            part.write_parquet(pieces[-1], compression="uncompressed")
        pl.scan_parquet(pieces, glob=False).sink_parquet(path)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    import polars as pl

    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error)) from error  # how polars reports a failed write


def _with_safe_headings(table: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    headings = spreadsheet_safe(pl.Series(table.columns, dtype=pl.String).to_frame()).to_series()
    return table.rename(dict(zip(table.columns, headings, strict=True)))


def spreadsheet_safe(table: "pl.DataFrame") -> "pl.DataFrame":
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, and NaN becomes empty."""
    import polars as pl

    text = pl.col(pl.String)
    is_formula = text.str.contains(r"(?s)^[\t\r ]*[=+\-@].") & ~text.str.contains(r"^[+-]?[\d.,]+$")
    return table.with_columns(
        pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text),
        pl.col(pl.Float32, pl.Float64).fill_nan(None),
    )


def write_part(folder: Path, table_name: str, part_name: str, table: "pl.DataFrame") -> None:
    """Add a Parquet part to one table of a data set."""
    with replacing(folder / table_name / f"{part_name}.parquet") as file, _parquet_errors():
        # Noise does not compress, so the quickest codec that every reader has is the best.
        table.write_parquet(file, compression="snappy", row_group_size=250_000)
