"""Text that would be drawn misspelt is refused before anybody sits down."""

import json
import unicodedata

import pytest

import gazerig
from gazerig import Block, Experiment, InputError, Instructions, Question, Stimulus, Wording
from gazerig.presenter.fonts import Font, default_font_path
from gazerig.text.scripts import obstacle

LAO = "ພາສາລາວ ເປັນ ພາສາ"  # DejaVu Sans has every glyph of it


@pytest.mark.parametrize(
    "word",
    ["किताब", "বাংলা", "தமிழ்", "සිංහල", "ภาษา", "ខ្មែរ", "မြန်မာ", "བོད", "ᠮᠣᠩ", "ꦗꦮ", "ᄒᆞᆫ", "שלום", "سلام", "𞤀𞤣"],
)
def test_no_font_makes_a_shaped_or_reversed_script_acceptable(word):
    assert obstacle(word[0])


def test_scripts_that_go_letter_by_letter_are_accepted():
    assert not any(map(obstacle, "한국어 東京はパン አማርኛ 1² a-b – ×\u00a0"))
    text = "Tiếng Việt, ἐν ἀρχῇ, за́мок, ọ̀rọ̀, t͡ʃɛ̃, Հայերեն, ქართული"
    assert Font(default_font_path(), 28).problem(unicodedata.normalize("NFC", text)) is None


@pytest.mark.parametrize(
    ("name", "word", "plain"), [("DejaVuSansMono", "за́мок", "замок"), ("DejaVuSans", "Ẹ́", "Ẹ")]
)
def test_an_accent_that_the_font_misplaces_is_refused_or_in_others_prose_left_out(name, word, plain):
    font = Font(default_font_path().with_stem(name), 28)
    assert "misplaces the accent U+0301" in font.problem(word)
    assert font.readable(word) == font.drawable(word) == plain


@pytest.mark.parametrize(
    "settings",
    [
        {"steps": [Block(stimuli=[Stimulus(text=LAO)])]},
        {"steps": [Block(stimuli=[Stimulus(titles=["Seals", LAO])])]},
        {"steps": [Instructions(text="Welcome.", title=LAO)]},
        {"steps": [Question(name="q", prompt="Which?", options=["This", LAO])]},
        {"steps": [Question(name="q", prompt="How much?", scale=3, high=LAO)]},
        {"steps": [Instructions(text="Welcome.")], "wording": Wording(follow=LAO)},
        {"steps": [Block(documents=1, choose_topic=True)], "corpus": "topics.jsonl"},
    ],
)
def test_every_text_of_an_experiment_is_checked(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics.jsonl").write_text(json.dumps({"text": "Seals rest.", "topic": LAO}))
    with pytest.raises(InputError, match="misspelt"):
        gazerig.present(Experiment(**settings), tracker="mouse", participant="p1", out="out", headless=True)
    assert not (tmp_path / "out").exists()


def test_searches_refuse_texts_tags_and_queries_that_they_would_garble(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [LAO, *(f"Harbour seal number {number} rests on a sandbank." for number in range(9))]
    (tmp_path / "corpus.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    (tmp_path / "tags.csv").write_text(f"image,tags\na.png,{LAO}\nb.png,seal\n", "utf-8")
    usual = {"tracker": "sim", "headless": True, "out": "out"}
    with pytest.raises(InputError, match=r"10% of the documents.*misspelt"):
        gazerig.search("corpus.jsonl", **usual)
    with pytest.raises(InputError, match=r"of the tags.*misspelt"):
        gazerig.images("tags.csv", **usual)
    with pytest.raises(InputError, match=r"the query.*misspelt"):
        gazerig.search(query="किताब", **usual)
    assert not (tmp_path / "out").exists()
