"""The table of the PASCAL 2005 challenge on inferring relevance from eye movements: a row for each word visit."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, TableLike, as_file
from gazerig.storage.delimited import read_table
from gazerig.storage.text_files import text_blocks

OPENML = "openml:1044"
_PLACES = ("assgNo", "titleNo", "wordNo", "nWordsInTitle")


def is_pascal(data: object) -> bool:
    if isinstance(data, DataFrame):
        return "assgno" in (str(name).lower() for name in data.columns)
    if not isinstance(data, str | Path):
        return False
    return str(data) == OPENML or (
        Path(data).is_file() and b"assgno" in next(text_blocks(Path(data), 65_536), b"").lower()
    )


def read_pascal(source: TableLike, features: Sequence[str]) -> pl.DataFrame:
    """The places and `features` as numbers, and `label` as text (null if there is none), in the file's order."""
    if str(file := as_file(source, "data")) == OPENML:
        return _fetched(features)
    table = read_table(file, [*_PLACES, *features], ["label"])
    if table.cells.is_empty():
        raise InputError(f"{file} has a header but no rows.")
    rows = table.numbers([*_PLACES, *features]).fill_nan(None)
    if len(bad := rows.select(pl.any_horizontal(pl.col(_PLACES).is_null()).arg_true()).to_series()):
        raise InputError(f"{table.where(bad[0])}: every row needs its {', '.join(_PLACES)}.")
    label = table.labels("label").replace("?", None) if "label" in table else pl.lit(None, pl.String)
    return rows.with_columns(pl.col(_PLACES).cast(pl.Int64), pl.col(features).fill_null(0), label=label)


def _fetched(features: Sequence[str]) -> pl.DataFrame:
    """The only download that gazerig makes, and only when asked. scikit-learn keeps a copy."""
    from sklearn.datasets import fetch_openml

    try:
        fetched = fetch_openml(data_id=1044, as_frame=False, parser="liac-arff")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot fetch the PASCAL table from OpenML ({error}). Download it, and give the file."
        ) from error
    headings = {name.lower(): index for index, name in enumerate(fetched.feature_names)}
    columns = {name: fetched.data[:, headings[name.lower()]] for name in (*_PLACES, *features)}
    return pl.DataFrame(columns).with_columns(
        pl.col(_PLACES).cast(pl.Int64), label=pl.Series(list(map(str, fetched.target)))
    )
