"""Most of these use a stand-in for the network. The slow ones need the extra `surprisal`, and download distilgpt2."""

import json
import math
import os
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.text import surprisal
from gazerig.text.surprisal import LanguageModel
from gazerig.text.surprisal.alignment import as_running_text, by_word

REAL = "distilbert/distilgpt2"


class Echo:
    """Its tokens are up to three letters. One costs 0.1 bits if the text has had it before, and otherwise 6."""

    def __init__(self):
        self.texts = []

    def score(self, texts):
        self.texts += texts
        found = [list(re.finditer(r" ?(\w{1,3}|\W)", text)) for text in texts]
        return [
            (
                [each.span() for each in tokens],
                np.array([0.1 if each[1] in text[: each.start()] else 6 for each in tokens]),
            )
            for text, tokens in zip(texts, found, strict=True)
        ]


@pytest.fixture
def echo(tmp_path, monkeypatch):
    network = Echo()
    network.folder = tmp_path / "echo"
    network.folder.mkdir()
    (network.folder / "config.json").write_text("{}")
    monkeypatch.setattr(surprisal, "loaded", lambda source: network)
    monkeypatch.setenv("GAZERIG_CACHE", str(tmp_path / "cache"))
    return network


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("He said, “no.”", "He said, “no.”"),
        ("I do n't ( really ) know .", "I don't (really) know."),
        ("我们 在 2020 年 见面。", "我们在2020年见面。"),
        ("ฉัน กิน ข้าว", "ฉันกินข้าว"),
        ("The word 水 means water", "The word 水 means water"),
    ],
)
def test_words_are_joined_as_they_are_written(words, text):
    assert as_running_text(words.split())[0] == text


def test_a_space_counts_for_the_next_word_and_a_token_across_words_is_shared():
    spans, bits = [(0, 2), (2, 3), (3, 3), (3, 7)], np.array([1.0, 2, 4, 8])
    found = by_word("ab cdef", [2, 2, 4, 7], spans, bits)
    np.testing.assert_allclose(found, [1, np.nan, 2 + 4 + 2, 6])


def test_a_text_is_scored_once_for_each_model(echo):
    for _ in range(2):
        (bits,) = LanguageModel(echo.folder).surprisals([["seals", "eat", "seals."]])
        assert bits.tolist() == [12, 6, 6.2]
    assert len(echo.texts) == 1
    (echo.folder / "config.json").write_text("{ }")
    LanguageModel(echo.folder).surprisals([["seals", "eat", "seals."]])
    assert len(echo.texts) == 2


def test_a_damaged_cache_costs_only_time(echo, tmp_path, caplog):
    LanguageModel(echo.folder).surprisals([["seals"]])
    next((tmp_path / "cache").rglob("*.sqlite")).write_bytes(b"junk" * 100)
    assert LanguageModel(echo.folder).surprisals([["seals"]])[0].tolist() == [12]
    assert "GAZERIG_CACHE" in caplog.text


@pytest.mark.parametrize(("library", "is_folder"), [("huggingface_hub", False), ("torch", True)])
def test_without_the_extra_the_message_says_what_to_install(library, is_folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(gazerig.InputError, match=r'pip install "\.\[surprisal\]"'):
        gazerig.simulate_sentences(["Seals dive."], language_model=tmp_path if is_folder else REAL)


def test_context_runs_across_pages_for_the_reader_and_in_measures(echo, tmp_path):
    last = "brown foxes jump quickly over lazy sleeping dogs"
    firsts = {"primed": last, "unprimed": "it is a tea at a pit"}
    rows = [
        (doc_id, page, word, 100 + 130 * place, 300, 215 + 130 * place, 340)
        for doc_id, first in firsts.items()
        for page, text in enumerate([first, last])
        for place, word in enumerate(text.split())
    ]
    words = pl.DataFrame(rows, ["doc_id", "page", "word", "left", "top", "right", "bottom"], orient="row")
    options = {"words": words, "readers": 2, "fixations_only": True, "language": "en"}
    data = gazerig.simulate(
        tmp_path / "out", settings=gazerig.SimulatorSettings(language_model=str(echo.folder)), **options
    )
    second = gazerig.measures(data, language_model=echo.folder).words.filter(page=1)
    primed, unprimed = (second.filter(doc_id=name) for name in firsts)
    assert primed["surprisal"].max() < 1 < unprimed["surprisal"].min()
    assert len(echo.texts) == 2  # so the reader had no page scored without the one before it


@pytest.mark.slow
def test_predictable_words_are_read_faster_only_with_a_model(echo):
    last = "brown foxes jump quickly over lazy sleeping dogs"
    texts = [f"{last}. Then {last}", f"it is a tea at a pit. Then {last}"]

    def ratio(model):
        words = gazerig.simulate_sentences(texts, readers=2000, language="en", language_model=model)
        primed, unprimed = (part["gaze_ms"].tail(8).mean() for part in words.partition_by("sentence_index"))
        return primed / unprimed

    assert ratio(echo.folder) < 0.95 * ratio(None)


def test_an_experiment_takes_the_model_from_the_address_and_regions_sum_their_words(echo, tmp_path):
    stimulus = gazerig.Stimulus(text="Seals eat fish daily.", regions={"target": "eat fish"})
    experiment = gazerig.Experiment(steps=gazerig.Block(stimuli=stimulus, instructions="Read on."))
    gazerig.present(
        experiment,
        out=tmp_path / "p",
        participant="p",
        tracker=f"sim?language_model={echo.folder}",
        headless=True,
    )
    assert echo.texts == ["Seals eat fish daily."]
    assert gazerig.measures(tmp_path / "p", language_model=echo.folder).regions["surprisal"].to_list() == [18]


@pytest.fixture(scope="module")
def plain():
    """The bits of a text after another, by the chain rule and with no offsets, batches or windows."""
    torch, transformers = (pytest.importorskip(name) for name in ("torch", "transformers"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL)
    model = transformers.AutoModelForCausalLM.from_pretrained(REAL)

    def bits(text, before=""):
        context, tokens = (tokenizer.encode(each, split_special_tokens=True) for each in (before, text))
        every = torch.tensor([[tokenizer.bos_token_id, *context, *tokens]])
        with torch.no_grad():
            loss = model(every, labels=every.where(torch.arange(every.numel()) > len(context), -100)).loss
        return loss.item() * len(tokens) / math.log(2)

    bits.tokenizer, bits.model = tokenizer, model
    return bits


@pytest.mark.slow
def test_a_real_model_gives_what_the_chain_rule_does(plain):
    texts = [
        ["Antidisestablishment", ' "café,"', " 1,234", " <|endoftext|>", " 🙂", " ends."],
        ["我们", "今天", "去。"],
    ]
    found = LanguageModel(REAL).surprisals([[word.strip() for word in words] for words in texts])
    for words, bits in zip(texts, found, strict=True):
        expected = [plain(word, "".join(words[:place])) for place, word in enumerate(words)]
        np.testing.assert_allclose(bits, expected, atol=2e-3)


@pytest.mark.slow
def test_a_text_longer_than_the_window_keeps_half_of_it_as_context(plain, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.GPT2Config(n_positions=9, n_embd=8, n_layer=1, n_head=1, initializer_range=0.5)
    model = transformers.GPT2LMHeadModel(config).eval()
    model.save_pretrained(tmp_path)
    plain.tokenizer.save_pretrained(tmp_path)
    text = "The old man and his dog went down to the sea at night to look for a boat"
    tokens, expected = plain.tokenizer.encode(text), []
    for place, token in enumerate(tokens):
        context = tokens[max(0, place // 4 * 4 - 4) : place]
        logits = model(torch.tensor([[plain.tokenizer.bos_token_id, *context]])).logits[0, -1]
        expected.append(-logits.log_softmax(0)[token].item() / math.log(2))
    np.testing.assert_allclose(LanguageModel(tmp_path).surprisals([text.split()])[0], expected, atol=1e-3)


@pytest.mark.slow
def test_a_masked_model_and_one_with_its_own_code_are_refused(plain, tmp_path):
    import transformers

    config = transformers.BertConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, initializer_range=0.5
    )
    transformers.BertForMaskedLM(config).save_pretrained(tmp_path)
    plain.tokenizer.save_pretrained(tmp_path)
    with pytest.raises(gazerig.InputError, match="sees the words that follow"):
        LanguageModel(tmp_path).surprisals([["seals"]])
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(own))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(gazerig.InputError, match="never run"):
        LanguageModel(tmp_path).surprisals([["seals"]])
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.skipif("GAZERIG_DATA" not in os.environ, reason="GAZERIG_DATA names no folder of real data")
def test_surprisal_follows_peoples_cloze(plain):
    words = pl.read_csv(Path(os.environ["GAZERIG_DATA"], "provo", "words.csv.gz")).filter(pl.col("text") <= 8)
    bits = LanguageModel(REAL).surprisals([part["word"].to_list() for part in words.partition_by("text")])
    both = words.with_columns(bits=np.concatenate(bits)).drop_nulls("cloze")
    assert both.select(pl.corr("bits", "cloze", method="spearman")).item() < -0.65
