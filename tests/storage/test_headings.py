"""A misspelt optional column is refused, and a lab's own columns are not."""

import pytest

import gazerig
from gazerig.storage.corpus import read_corpus

OWN = "age stem context time level corrected target_freq target_index question_type item_type cloze regression idx"


def block_with(tmp_path, *headings):
    (path := tmp_path / "items.csv").write_text(
        f"text,{','.join(headings)}\nSeals dive{',Yes' * len(headings)}\n"
    )
    return gazerig.Block(stimuli=path)


@pytest.mark.parametrize(
    ("headings", "meant"),
    [
        *((name, "question") for name in ("questions", "Quesiton", "qestion", "Question 1", "question_text")),
        ("comp_question,answer", "question"),
        ("question,answers", "correct"),
        ("question,option", "options"),
        ("conditon", "condition"),
        ("Item No.", "item"),
        ("lable", "label"),
        ("targets", "target"),
        ("regoin_verb", "region_verb"),
    ],
)
def test_a_near_miss_among_stimuli_names_what_was_meant(tmp_path, headings, meant):
    with pytest.raises(ValueError, match=f"(?i)rename it to {meant}"):
        block_with(tmp_path, *headings.split(","))


def test_a_labs_own_columns_become_details(tmp_path):
    assert list(dict(block_with(tmp_path, *OWN.split()).stimuli[0].details)) == OWN.split()
    assert dict(block_with(tmp_path, "question", "questions").stimuli[0].details) == {"questions": "Yes"}


@pytest.mark.parametrize("heading", ["trail", "trial_id", "participants", "partcipant", "docid", "pages"])
def test_a_near_miss_among_fixations_is_refused(tmp_path, heading):
    (path := tmp_path / "f.csv").write_text(f"{heading},age,duration_ms,x,y\n1,30,200,5,6\n")
    with pytest.raises(gazerig.InputError, match=f"has a column '{heading}'"):
        gazerig.join(fixations=path)


@pytest.mark.parametrize(
    ("name", "content"),
    [("c.csv", "text,toxic,{}\na,0,b\n"), ("c.jsonl", '{{"text": "a", "toxic": 0, "{}": "b"}}')],
)
def test_a_near_miss_in_a_corpus_is_refused(tmp_path, name, content):
    (path := tmp_path / name).write_text(content.format("topics"))
    with pytest.raises(gazerig.InputError, match="rename it to topic"):
        read_corpus(path)
    path.write_text(content.format("topic_id"))
    assert read_corpus(path)[0].text == "a"
