import pytest

import gazerig
from gazerig.storage import text_files


@pytest.fixture(params=["one block", "many blocks"])
def open_text(request, tmp_path, monkeypatch):
    """Opens text as a file whose name says nothing. "|" stands for a tab."""
    if request.param == "many blocks":
        monkeypatch.setattr(text_files, "BLOCK_BYTES", 150)

    def open_text(text, screen=None, **options):
        (tmp_path / "data").write_bytes(text.replace("|", "\t").encode())
        return gazerig.open_data(tmp_path / "data", screen, **options)

    return open_text


@pytest.fixture
def rows():
    """Columns of a table as tuples, with lost as None."""
    return lambda data, table, *columns: data.table(table).select(columns).fill_nan(None).rows()
