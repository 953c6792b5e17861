import csv
import gzip
import json

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.fixtures import DEMO_CORPUS
from gazerig.storage.corpus import read_corpus
from gazerig.storage.output import write_csv
from gazerig.storage.text_files import read_text

CLEAN = "trial,t_ms,x_px,y_px\né,0,960.5,540\né,8.333,,\né,1016.667,1200.25,541\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def samples_in(tmp_path, content, name="gaze.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return gazerig.open_data(path).table("samples")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(SEMICOLONS, id="semicolons and decimal commas"),
        pytest.param(SEMICOLONS.replace("1016", "1.016").replace("1200", "1 200"), id="thousands marks"),
        pytest.param(CLEAN.replace(",", "\t").encode("utf-16"), id="Excel's Unicode text"),
        pytest.param(CLEAN.encode("cp1252"), id="Windows code page"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), id="BOM and CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old Mac line ends"),
        pytest.param(CLEAN.replace("t_ms,x_px", " T_MS , X_px"), id="letter case and padding"),
        pytest.param("Session 4, left room\n\n" + CLEAN, id="title above the header"),
        pytest.param(CLEAN.replace("\n", "\n\n,,,\n"), id="empty rows"),
        pytest.param(CLEAN.replace("y_px\n", "y_px\n,ms,px,px\n"), id="a row of units"),
        pytest.param(CLEAN + "Total,1025,2160.75,1081\n", id="a row of totals"),
        pytest.param("Run\0\0\0\n" + CLEAN, id="padded with NUL"),
        pytest.param(gzip.compress(CLEAN.encode()), id="gzip under any name"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separators"),
        pytest.param(CLEAN.replace(",,", ",NA,NaN"), id="lost as NA"),
        pytest.param(CLEAN.replace(",,", ",0,0"), id="lost as 0,0"),
        pytest.param(CLEAN.replace(",,", ",.,.").replace(",", "   "), id="aligned with spaces"),
    ],
)
def test_a_plain_file_reads_the_same_however_it_was_saved(tmp_path, content):
    samples = samples_in(tmp_path, content)
    assert samples["trial"].to_list() == ["é"] * 3
    assert samples["t_us"].to_list() == [0, 8333, 1_016_667]
    np.testing.assert_array_equal(samples["left_x_px"], [960.5, np.nan, 1200.25])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("time,x,y\n1,2,3\n", "needs the columns t_ms, x_px, y_px. Its columns seem to be time, x, y"),
        ("t_ms,x_px,y_px\n", "no samples"),
        ("t_ms,x_px,y_px\n0,1,2\n\n4,left,2\n", "line 4: x_px is 'left'"),
        ("t_ms,x_px,y_px\n0,1,2\n,1,2\n", "line 3 has no usable time"),
        ("t_ms,x_px,y_px\n8,1,2\n4,1,2\n", "line 3: the clock runs backwards"),
        ("t_ms;x_px;y_px\n1,000;1;2\n", "decimals or thousands"),
        ("t_ms,x_px,y_px\n0,960,5,540,5\n", "line 2 has more cells than the header"),
        ("t_ms,x_px,y_px,x_px\n0,1,2,3\n", "two columns named x_px"),
        (bytes(range(256)) * 8, "not text|needs the columns"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, message):
    with pytest.raises(gazerig.InputError, match=message):
        samples_in(tmp_path, content)


def test_participants_and_trials_that_are_interleaved_come_apart(tmp_path):
    samples = samples_in(tmp_path, "participant,trial,t_ms,x_px,y_px\n01,a,0,1,1\n02,a,0,2,1\n01,a,4,3,1\n")
    assert samples.select("participant", "left_x_px").rows() == [("01", 1), ("01", 3), ("02", 2)]


def test_an_oversized_file_is_refused_even_when_it_is_packed(tmp_path):
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"0" * 3_000_000))
    with pytest.raises(gazerig.InputError, match="more than 1 MB"):
        read_text(tmp_path / "large.csv.gz", max_bytes=1_000_000)


def test_a_corpus_is_the_same_as_a_folder_a_table_or_json_lines(tmp_path):
    rows = [
        {"id": "sea/seal", "topic": "sea", "text": 'A "seal", asleep.\n\nOn a rock; naïve.'},
        {"id": "wax", "topic": "", "text": "Wax melts."},
    ]
    for row in rows:
        (path := tmp_path / "texts" / f"{row['id']}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(row["text"], encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "texts" / "README.md").write_text("About these texts.")
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress("\n\n".join(map(json.dumps, rows)).encode()))
    with (tmp_path / "c.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([["ID", "Topic", "Text"], *(row.values() for row in rows)])
    for name in ("texts", "c.jsonl.gz", "c.csv"):
        assert [
            {key: getattr(document, key) for key in rows[0]} for document in read_corpus(tmp_path / name)
        ] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.jsonl", '{"text": "a"}\n{"body": "b"}', "line 2"),
        ("c.jsonl", "[" * 100_000, "line 1"),
        ("c.csv", "id,text\n1,a\n1,b\n", "have the id '1'"),
        ("c.csv", "id,text\n1,\n", "holds no text"),
    ],
    ids=["no text key", "deep nesting", "one ID twice", "all empty"],
)
def test_a_corpus_that_cannot_be_used_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(gazerig.InputError, match=message):
        read_corpus(tmp_path / name)


def test_the_demo_corpus_has_two_senses_of_thirteen_words():
    corpus = pl.DataFrame(map(vars, read_corpus(DEMO_CORPUS)))
    assert corpus.group_by("query").agg(pl.col("topic").n_unique())["topic"].to_list() == [2] * 13
    assert corpus["topic"].unique_counts().min() >= 8
    assert corpus["text"].is_unique().all()
    assert all(query.lower() in text.lower() for query, text in corpus.select("query", "text").rows())


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(
        tmp_path / "out.csv", pl.DataFrame({"word": ["=SUM(A1)", "@x", "-5", "-", "a=b", None], "x": -1.5})
    )
    with (tmp_path / "out.csv").open(newline="") as file:
        assert [row["word"] for row in csv.DictReader(file)] == ["'=SUM(A1)", "'@x", "-5", "-", "a=b", ""]


def test_a_row_of_totals_is_no_fixation(tmp_path):
    (tmp_path / "f.csv").write_text("trial,duration_ms,x,y\n1,200,5,6\n1,300,7,8\nTotal,500,12,14\n")
    assert gazerig.join(fixations=tmp_path / "f.csv").table("fixations")["x_px"].to_list() == [5, 7]


def test_a_first_row_of_two_lines_is_no_row_of_units(tmp_path):
    assert samples_in(tmp_path, 'trial,t_ms,x_px,y_px\n"a\nb",0,1,2\n')["trial"].to_list() == ["a\nb"]


def test_a_saved_pages_text_has_no_menu_or_footer_and_does_not_repeat_its_title(tmp_path):
    page = (
        "<title>Seals</title><nav><a>Home</a></nav><h1>Seals</h1><p>They <b>swim</b>.<footer>Contact</footer>"
    )
    (tmp_path / "seals.html").write_text(page)
    (document,) = read_corpus(tmp_path)
    assert (document.title, document.text) == ("Seals", "They swim.")
