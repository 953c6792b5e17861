"""Input at a stated limit is read, and input just past it is refused with a message that names the limit."""

import gzip
import json
import zipfile

import pytest

import gazerig
from gazerig.storage.corpus import read_corpus
from gazerig.storage.text_files import read_text, text_blocks

GAZE = "t_ms,x_px,y_px\n0,1,1\n4,1,1\n"


@pytest.mark.parametrize(
    ("table", "count"),
    [
        pytest.param(GAZE, lambda path: gazerig.info(path)["samples"], id="gaze"),
        pytest.param("id,text\n1,One\n2,Two\n", lambda path: len(read_corpus(path)), id="corpus"),
    ],
)
def test_a_header_can_have_200_lines_above_it(tmp_path, table, count):
    path = tmp_path / "table.csv"
    path.write_text("note\n" * 200 + table)
    assert count(path) == 2
    path.write_text("note\n" * 201 + table)
    with pytest.raises(gazerig.InputError, match="at most 200 lines above"):
        count(path)


@pytest.mark.parametrize("rows_before", [0, 20_000], ids=["near the header", "far below it"])
def test_a_line_of_over_8_mb_is_named_as_the_cause(tmp_path, rows_before):
    rows = "".join(f"{8 + 4 * row},1,1\n" for row in range(rows_before))
    (path := tmp_path / "gaze.csv").write_text(GAZE + rows + "1" * 8_000_001 + "\n")
    with pytest.raises(gazerig.InputError, match="line of over 8 MB"):
        gazerig.info(path)


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
def test_a_line_of_8_mb_is_read(tmp_path, ending):
    lines = [b"a", b"1" * 8_000_000, b"b", b""]
    (path := tmp_path / "long.txt").write_bytes(ending.join(lines))
    assert b"".join(text_blocks(path)).split(b"\n") == lines


def test_a_packed_file_is_judged_by_its_unpacked_size(tmp_path):
    (path := tmp_path / "text.gz").write_bytes(gzip.compress(b"a" * 500_000) * 2)
    assert read_text(path, 1_000_000) == "a" * 1_000_000
    with pytest.raises(gazerig.InputError, match="which is the limit"):
        read_text(path, 999_999)


def test_a_model_that_unpacks_to_over_2_gb_is_not_called_damaged(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model", "w") as archive:
        archive.writestr("weights.npy", b"")
        archive.getinfo("weights.npy").file_size = 2_000_000_001
    with pytest.raises(gazerig.InputError, match="over 2 GB, which is the limit"):
        gazerig.load_model(path)


def test_a_list_that_is_too_long_is_counted(tmp_path):
    topics = json.dumps([f"topic {number}" for number in range(27)])
    (path := tmp_path / "e.toml").write_text(f'[[steps]]\ntype = "block"\ntopics = {topics}')
    with pytest.raises(gazerig.InputError, match="topics: 27 are listed, and the limit is 26"):
        gazerig.load_experiment(path)


def test_score_has_the_same_longest_timeout_as_present(tmp_path):
    (path := tmp_path / "gaze.csv").write_text(GAZE)
    with pytest.raises(gazerig.InputError, match="from 1 to 600,000"):
        gazerig.score(path, ["buscher"], timeout_ms=600_001)
