"""A quotation mark is either a spreadsheet's or part of the text, and never costs a row."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gazerig
from gazerig.storage.corpus import read_corpus

WORDS = st.sampled_from(['"Go', 'now"', "away", '"Stop,"', '"no"', '5"', "a,b", '\\",', '"', "é"])
SENTENCES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
PROSE = st.lists(
    st.tuples(WORDS, st.sampled_from([" ", "\n", "\n\n", "\n\t", "; "])), min_size=1, max_size=4
).map(lambda parts: "".join(map("".join, parts)).strip())


def texts_in(folder, content):
    (path := folder / "corpus.tsv").write_text(content, encoding="utf-8")
    return [document.text for document in read_corpus(path)]


def test_quoted_speech_in_a_table_of_words_keeps_its_rows(tmp_path):
    words = ['"Go', "away", 'now"']
    rows = "".join(f"7\t{word}\t{100 * at}\t0\t{100 * at + 90}\t40\n" for at, word in enumerate(words))
    (tmp_path / "w.tsv").write_text("trial\tword\tleft\ttop\tright\tbottom\n" + rows)
    (tmp_path / "f.csv").write_text("start_ms,end_ms,x_px,y_px\n0,200,150,20\n")
    measured = gazerig.measures(gazerig.join(fixations=tmp_path / "f.csv", words=tmp_path / "w.tsv")).words
    assert measured.select("word", "total_ms").rows() == list(zip(words, [0, 200, 0], strict=True))


@settings(max_examples=60)
@given(st.lists(SENTENCES, min_size=1, max_size=5))
def test_a_script_that_joins_cells_with_tabs_loses_no_row(tmp_path_factory, texts):
    rows = "".join(f"{number}\t{text}\tsea\n" for number, text in enumerate(texts))
    read = texts_in(tmp_path_factory.mktemp("raw"), "id\ttext\ttopic\n" + rows)
    assert [text.replace('"', "") for text in read] == [text.replace('"', "") for text in texts]


@settings(max_examples=80)
@given(
    st.lists(PROSE, min_size=1, max_size=4),
    st.sampled_from("\t,;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_what_a_csv_library_wrote_is_read_back(tmp_path_factory, texts, separator, quoting):
    writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("id", "text", "topic"), *((number, text, "sea") for number, text in enumerate(texts))])
    assert texts_in(tmp_path_factory.mktemp("quoted"), file.getvalue()) == texts


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('id\ttext\n1\t"Go," he said.\n2\t"No, never."\n', ['"Go," he said.', '"No, never."']),
        ('id\ttext\n1\t"Stop."\n2\tShe left.\n', ['"Stop."', "She left."]),
        ('id\ttext\n1\t"Well, no."\n2\tShe left.\n', ["Well, no.", "She left."]),
        ('"id"\t"text"\n1\t"He said \\"go\\""\n2\t"One\ntwo"\n', ['He said "go"', "One\ntwo"]),
        ('id\ttext\ttopic\n1\t"Go\n2\taway\n3\tnow"\n', ['"Go', "away", 'now"']),
        ('id\ttext\n1\t"One.\n\tTwo."\n2\tThree.\n', ["One.\n\tTwo.", "Three."]),
        ('id,text\n1,A 5" nail\n2,"A 6"" nail, bent"\n', ['A 5" nail', 'A 6" nail, bent']),
        (
            'id,topic,text\n1,war,"It ended in\n1945, at last, in May."\n',
            ["It ended in\n1945, at last, in May."],
        ),
        ("text\nWell, no.\n", ["Well, no."]),
        ('id,text\nx^2,"Well, no."\n', ["Well, no."]),
    ],
    ids=[
        "speech",
        "a whole cell of speech",
        "Excel",
        "R",
        "short rows",
        "indented",
        "inches",
        "prose",
        "one column",
        "starts as a packed file does",
    ],
)
def test_marks_are_kept_where_they_belong_to_the_text(tmp_path, content, texts):
    assert texts_in(tmp_path, content) == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,Fine.\n2,"Go away\n3,Fine.\n', "line 3: a quotation mark"),
        ('id,topic,text\n1,a,"Go\n2,a,now"\n', "line 2: a quotation mark"),
        ('id\ttext\n1\t"Title\nName\tAge"\n', "line 2: a quotation mark"),
        ('id,text\n1,"One\ntwo\nthree"\n2,a,b\n', "line 5 has more cells"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(gazerig.InputError, match=message):
        texts_in(tmp_path, content)


def test_marks_in_a_table_of_gaze_swallow_no_samples(tmp_path):
    notes = ['"Go', "", 'now"', '"two\nlines"', ""]
    rows = "".join(f"{4 * at}\t{note}\t{at + 1}\t9\n" for at, note in enumerate(notes))
    (tmp_path / "g.tsv").write_text("t_ms\tnote\tx_px\ty_px\n" + rows)
    assert gazerig.open_data(tmp_path / "g.tsv").table("samples")["left_x_px"].to_list() == [1, 2, 3, 4, 5]
