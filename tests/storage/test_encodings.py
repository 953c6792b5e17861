"""Text reaches the participant and the tables as it was written, whichever code page it was saved in."""

import pytest

import gazerig
from gazerig.storage.corpus import read_corpus

POLISH = "Mały chłopiec zjadł śniadanie i poszedł do szkoły."
SENTENCES = [
    ("cp1250", POLISH),
    ("cp1251", "Старый моряк смотрел на море и курил трубку."),
    ("mac-roman", "Le garçon a mangé une crème brûlée."),
    ("cp1252", "Die Bären schlafen in der großen Höhle."),
    ("gbk", "小猫在沙发上睡觉。"),
    ("utf-16", POLISH),
]
BLOCK = '[[steps]]\ntype = "block"\nstimuli = "items.csv"\n'


def asc_with(*messages):
    samples = b"".join(b"%d\t100.0\t200.0\t900.0\t...\n" % (1000 + 4 * row) for row in range(300))
    return b"MSG\t990 TRIALID 1\n" + b"".join(b"MSG\t991 %b\n" % text for text in messages) + samples


@pytest.mark.parametrize(("encoding", "text"), SENTENCES)
def test_the_encoding_of_stimuli_and_of_messages_is_recognised(tmp_path, encoding, text):
    (tmp_path / "items.csv").write_text(f"id,text\n1,{text}\n", encoding=encoding)
    assert gazerig.Block(stimuli=tmp_path / "items.csv").stimuli[0].text == text
    (tmp_path / "a.asc").write_text(
        asc_with(f"!V TRIAL_VAR said {text}".encode()).decode(), encoding=encoding
    )
    assert gazerig.open_data(tmp_path / "a.asc").table("trials")["said"].to_list() == [text]


@pytest.mark.parametrize("word", ["Größe", "café"])
def test_a_message_that_is_cut_within_a_character_leaves_the_others_whole(tmp_path, word):
    (tmp_path / "a.asc").write_bytes(asc_with(f"!V TRIAL_VAR word {word}".encode(), b"cut Gr\xc3"))
    assert gazerig.open_data(tmp_path / "a.asc").table("trials")["word"].to_list() == [word]


def test_a_guess_is_shown_and_damaged_utf8_is_not_guessed_at(tmp_path, caplog):
    (path := tmp_path / "c.csv").write_text(f"text\n{POLISH}\n", encoding="cp1250")
    read_corpus(path)
    assert "1250, which gives 'Mały'" in caplog.text
    path.write_bytes(f"text\n{POLISH}\n".encode() + b"caf\xe9\n")
    with pytest.raises(gazerig.InputError, match="line 3 is not text in utf-8"):
        read_corpus(path)


@pytest.mark.parametrize("own_encoding", ["cp852", "utf-8"])
def test_an_experiments_encoding_holds_for_it_and_all_that_it_names(tmp_path, own_encoding):
    (tmp_path / "items.csv").write_text("text\nżółw\n", encoding="cp852")
    (tmp_path / "one.txt").write_text("łąka", encoding="cp852")
    toml = f'name = "Żuk"\nencoding = "cp852"\n{BLOCK}[[steps]]\ntype = "block"\nstimuli = [{{file = "one.txt"}}]'
    (tmp_path / "e.toml").write_text(toml, encoding=own_encoding)
    experiment = gazerig.load_experiment(tmp_path / "e.toml")
    assert [experiment.name, *experiment.own_texts()] == ["Żuk", "żółw", "łąka"]
    assert gazerig.Block(stimuli=tmp_path / "items.csv", encoding="cp852").stimuli[0].text == "żółw"


def test_the_command_line_overrules_the_guess(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.csv").write_text("participant,duration_ms,x,y\nŻuk,200,50,20\n", encoding="utf-8")
    (tmp_path / "w.csv").write_text("word,left,top,right,bottom\nżółw,0,0,90,40\n", encoding="cp852")
    command = ("import", "--fixations", "f.csv", "--words", "w.csv", "--out", "d", "--encoding")
    assert "There is no encoding 'polish'" in cli(*command, "polish")[2]
    assert "w.csv, line 2 is not text in utf-8" in cli(*command, "utf8")[2]
    assert cli(*command, "cp852")[0] == 0
    assert gazerig.open_data("d").table("words").select("participant", "word").rows() == [("Żuk", "żółw")]


def test_a_corpus_reaches_the_participant_in_the_given_encoding(cli, tmp_path):
    (tmp_path / "c.csv").write_text(f"text\n{POLISH}\n", encoding="cp852")
    (tmp_path / "e.toml").write_text(
        'encoding = "cp852"\ncorpus = "c.csv"\n[[steps]]\ntype = "block"\ndocuments = 1'
    )
    gazerig.present(
        tmp_path / "e.toml", tracker="sim", participant="p1", out=tmp_path / "shown", headless=True
    )
    few = ("--readers", 1, "--pages", 1, "--fixations-only", "--out", tmp_path / "made")
    assert cli("simulate", "--corpus", tmp_path / "c.csv", "--encoding", "cp852", *few)[0] == 0
    for name in ("shown", "made"):
        assert " ".join(gazerig.open_data(tmp_path / name).table("words")["word"]) == POLISH
