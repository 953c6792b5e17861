"""The index against the formulas written out, and its saved copy against all that can befall a file."""

import gzip
import json
import os
import subprocess
import sys
import unicodedata
from math import log

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.proactive.query import index_file
from gazerig.proactive.query.index import NO_TERM, Index
from gazerig.proactive.tasks import indexing
from gazerig.proactive.tasks.indexing import index_folder, index_of, open_index
from gazerig.text.terms import stems_of

STEM_OF = {"seal": "seal", "Seals,": "seal", "wax": "wax", "running": "run", "(runs)": "run", "tape": "tape"}
phrases = st.lists(st.sampled_from([*STEM_OF, "the", "—"]), max_size=8)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZERIG_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus.jsonl", "Harbour seals rest.", "Warm wax, naïve \ud83d seal.", "")


def write(path, *texts):
    path.write_text("".join(json.dumps({"text": text, "topic": "all"}) + "\n" for text in texts))
    return path


def built(*texts, language="en"):
    return Index.build([Document(str(row), text) for row, text in enumerate(texts)], language)


def stems(words):
    return [STEM_OF[word] for word in words if word in STEM_OF]


def found(index, query):
    return [index.documents[row].id for row in index.search(query).rows]


def was_built(corpus, language=None):
    reports = []
    open_index(corpus, language, lambda *report: reports.append(report))
    return bool(reports)


def contents(index):
    matrices = [matrix.toarray().tolist() for matrix in (index.counts, index.bm25, index.vectors)]
    return list(index.documents), index.language, index.terms, index.spellings, matrices


@given(st.lists(phrases, min_size=1, max_size=12), phrases, st.integers(0, 5))
def test_search_gives_the_best_by_the_formula_of_bm25(texts, query, limit):
    bags, expected = list(map(stems, texts)), np.zeros(len(texts))
    for row, bag in enumerate(bags):
        for term in filter(bag.__contains__, stems(query)):
            holders, tf = sum(term in other for other in bags), bag.count(term)
            length = len(bag) / np.mean([len(other) for other in bags])
            idf = log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
            expected[row] += idf * tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * length))
    rows, scores = built(*map(" ".join, texts)).search(" ".join(query), limit)
    assert scores == pytest.approx(sorted(expected[expected > 0], reverse=True)[:limit], rel=1e-5)
    assert scores == pytest.approx(expected[rows], rel=1e-5) and len(set(rows)) == len(rows)


@given(st.lists(phrases, min_size=1, max_size=8))
def test_vectors_are_tf_idf_at_unit_length(texts):
    index, bags = built(*map(" ".join, texts)), list(map(stems, texts))
    assert set(index.terms) == {term for bag in bags for term in bag}
    idf = {term: log(len(bags) / sum(term in bag for bag in bags)) for term in index.terms}
    raw = np.array([[bag.count(term) * idf[term] for term in index.terms] for bag in bags])
    expected = np.array([row / (np.linalg.norm(row) or 1) for row in raw])
    assert index.vectors.toarray() == pytest.approx(expected, abs=1e-6)
    elsewhere = [Document("", "unknown " + " ".join(text)) for text in texts]
    assert index.vectors_of(elsewhere).toarray() == pytest.approx(expected, abs=1e-6)
    weights = np.arange(len(idf)) - 1.0
    assert index.similarity(weights) == pytest.approx(expected @ weights, abs=1e-5)


def test_scores_on_the_demo_corpus_are_those_of_bm25s():
    import Stemmer

    index, query = open_index(), "the emperors of ancient Rome and their seals"
    texts = [f"{document.title} {document.text}" for document in index.documents]
    options = {"stopwords": "en_plus", "stemmer": Stemmer.Stemmer("en"), "show_progress": False}
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(bm25s.tokenize(texts, **options), show_progress=False)
    rows, scores = peer.retrieve(bm25s.tokenize(query, **options), k=10, show_progress=False)
    assert index.search(query).rows.tolist() == rows[0].tolist()
    assert index.search(query).scores == pytest.approx(2.2 * scores[0], rel=1e-5)  # Lucene omits k1 + 1


@pytest.mark.parametrize("query", ["", "  ", "the of", "?!", "zebra"])
def test_a_query_without_known_terms_finds_nothing(query):
    assert found(built("seal", ""), query) == found(built("", "the"), query) == found(built(), query) == []


def test_duplicates_keep_their_order_and_empty_documents_are_never_found():
    index = built("", *["seal wax"] * 30, "seals")
    assert found(index, "seal") == ["31", *map(str, range(1, 10))]
    assert index.vectors_of([]).shape == (0, 2)


def test_displayed_words_map_to_terms_that_are_spelt_as_is_commonest():
    index = built("run running running", "well-known seals")
    columns = index.columns_of(["“Runs,”", "well-known", "the", "", "zebra"])
    assert [index.spelling(column) for column in columns[:2]] == ["running", "known"]
    assert columns[2:].tolist() == [NO_TERM] * 3


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("de", "Die Häuser", "haus"),
        ("fi", "taloissa", "talo"),
        ("ru", "Книгами", "книга"),
        ("nb", "bilene", "bil"),
        ("tr", "İSTANBUL", "istanbul"),
        ("hi", "यह किताबें हैं", "किताब"),
        ("uk", "Київ", "київ"),
        ("zh", "我喜欢海豹。", "海豹"),
        ("fr", unicodedata.normalize("NFD", "les élèves"), "élève"),
        ("en", "ﬁsh\N{SOFT HYPHEN}ing\N{NO-BREAK SPACE}boats", "fish"),
        ("en", "Tobii™", "tobii"),
    ],
)
def test_other_languages_and_typography_are_found(language, text, query):
    assert found(built("other", text, language=language), query) == ["1"]


def test_the_language_is_recognised_and_saved_unless_it_is_given(tmp_path):
    path = write(tmp_path / "de.jsonl", "Die Häuser der Stadt sind alt, und wir haben sie nicht gesehen.")
    assert open_index(path).language == open_index(path).language == "de"
    assert found(open_index(path), "Haus") == ["1"] and found(open_index(path), "und") == []
    assert found(open_index(path, "en-GB"), "und") == ["1"]
    assert not was_built(path) and not was_built(path, "en")


def test_progress_climbs_to_the_number_of_documents():
    reports = []
    index = index_of(
        [Document("", f"w{row}") for row in range(1234)], "en", lambda *report: reports.append(report)
    )
    assert reports == sorted(reports) and len(reports) > 2
    assert (reports[0], reports[-1]) == ((0, 1234), (1234, 1234))
    assert index.counts.indices.tolist() == list(range(1234))


@pytest.mark.parametrize(
    "texts", [("seal " * 300, "naïve \ud83d\nwax", ""), ("the",)], ids=["words", "no terms"]
)
def test_the_saved_index_is_the_built_one(tmp_path, texts):
    path = write(tmp_path / "corpus.jsonl", *texts)
    first, second = open_index(path), open_index(path)
    assert not was_built(path) and contents(second) == contents(first)
    assert second.documents[-1] == first.documents[-1] and second.documents[::2] == first.documents[::2]


def test_an_edit_that_keeps_size_and_date_is_noticed_and_replaces_the_saved_index(corpus):
    assert found(open_index(corpus), "wax") == ["2"]
    before = corpus.stat()
    corpus.write_text(corpus.read_text().replace("wax", "tar"))
    os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(open_index(corpus), "wax") == [] and found(open_index(corpus), "tar") == ["2"]
    assert len(list(index_folder().glob("*.index"))) == 1


def test_a_folder_is_followed_as_texts_come_move_and_go(tmp_path):
    (tmp_path / "sea").mkdir()
    (tmp_path / "a.txt").write_text("seal")
    assert found(open_index(tmp_path), "seal") == ["a"]
    assert not was_built(tmp_path)  # though the cache has appeared within it
    (tmp_path / "b.txt").write_text("seal")
    assert found(open_index(tmp_path), "seal") == ["a", "b"]
    (tmp_path / "b.txt").rename(tmp_path / "sea" / "b.txt")
    assert found(open_index(tmp_path), "seal") == ["a", "sea/b"]
    (tmp_path / "a.txt").unlink()
    assert found(open_index(tmp_path), "seal") == ["sea/b"]


def test_a_corpus_that_changes_while_it_is_read_is_not_saved_as_the_old_one(corpus, monkeypatch):
    original, read = corpus.read_bytes(), indexing.read_corpus
    with monkeypatch.context() as patch:
        patch.setattr(indexing, "read_corpus", lambda path, encoding: read(write(path, "tar")))
        open_index(corpus)
    corpus.write_bytes(original)
    assert found(open_index(corpus), "wax") == ["2"]


def test_a_damaged_or_cut_index_gives_the_same_answer_and_is_mended(tmp_path):
    path = write(tmp_path / "corpus.jsonl", "seal " * 2000, "wax")
    expected = contents(open_index(path, "en"))
    (saved,) = index_folder().glob("*.index")
    whole = saved.read_bytes()
    flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 499)]
    shorter_shape = whole.replace(b"'shape': (10", b"'shape': (00", 1).replace(b"(00", b"( 1", 1)
    assert shorter_shape != whole
    for damaged in [b"", bytes(len(whole)), whole[: len(whole) // 2], shorter_shape, *flips]:
        saved.write_bytes(damaged)
        assert contents(open_index(path, "en")) == expected
        assert not was_built(path, "en")


def test_a_cache_that_cannot_be_made_costs_only_time(corpus, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file is in the way")
    assert found(open_index(corpus), "wax") == ["2"]
    assert "GAZERIG_CACHE" in caplog.text


def test_a_read_only_cache_is_used_while_it_is_right(corpus, monkeypatch, caplog):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    open_index(corpus)
    # File modes would not stop an administrator.
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(index_file, "save_index", refuse)
    assert not was_built(corpus)
    assert found(open_index(write(corpus, "tar")), "tar") == ["1"]
    assert "Permission denied" in caplog.text


def test_ctrl_c_leaves_nothing_behind(corpus, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_index(corpus, progress=interrupt)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", interrupt)
        open_index(corpus)
    assert not list(index_folder().glob("*.index*"))
    assert was_built(corpus) and not was_built(corpus)


@pytest.mark.slow
def test_two_processes_can_build_and_open_at_once(corpus):
    script = """
import sys
from gazerig.proactive.tasks.indexing import index_folder, open_index
print(flush=True)
sys.stdin.read()
for _ in range(15):
    assert open_index(sys.argv[1], "en").search("wax").rows.tolist() == [1]
    for path in index_folder().glob("*.index"):
        path.write_bytes(b"")
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", script, corpus]
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        first.stdout.readline(), second.stdout.readline()
        first.stdin.close(), second.stdin.close()
        errors = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0), errors
    assert not errors or os.name == "nt"  # which cannot replace a file that is being read, and says so


@pytest.mark.parametrize("limit", ["MOST_SAVED", "MOST_SAVED_BYTES"])
def test_the_indexes_used_longest_ago_make_room(tmp_path, monkeypatch, limit):
    old, used, new = (write(tmp_path / f"{name}.jsonl", "seal") for name in "abc")
    open_index(used), open_index(old)
    for saved in index_folder().glob("*.index"):
        os.utime(saved, (0, 0))
    monkeypatch.setattr(indexing, limit, 2 if limit == "MOST_SAVED" else saved.stat().st_size)
    (index_folder() / ".crashed.index.partial").write_text("half")
    open_index(used), open_index(new)
    assert len(list(index_folder().glob("*.index*"))) == 2
    assert [was_built(path) for path in (new, used, old)] == [False, False, True]


def test_a_corpus_that_is_gone_is_not_served_from_the_cache(corpus):
    open_index(corpus)
    corpus.unlink()
    with pytest.raises(InputError, match="does not exist"):
        open_index(corpus)


@pytest.mark.parametrize("name", ["story.txt", "story.md", "STORY.TXT.gz"])
def test_a_single_text_is_told_from_a_table(tmp_path, name):
    path, pack = tmp_path / name, gzip.compress if name.endswith(".gz") else bytes
    path.write_bytes(pack(b"This text is about seals.\nThey rest, and swim."))
    with pytest.raises(InputError, match=r"needs the columns text\. Its columns seem to be They rest"):
        open_index(path)
    path.write_bytes(pack(b"id\ttext\nx\tseals\n"))
    assert found(open_index(path), "seal") == ["x"]


@pytest.mark.parametrize("limit", [1, 10, 333, 5000])
def test_the_best_of_many_documents_with_many_ties_are_those_of_a_full_sort(limit):
    words = np.random.default_rng(0).choice(["seal", "wax", "tape", "run", "the"], (1000, 4))
    index = built(*map(" ".join, words))
    scores = index.bm25.toarray()[:, index.columns_in("seal wax")].sum(axis=1)
    expected = sorted(np.flatnonzero(scores), key=lambda row: -scores[row])[:limit]
    assert index.search("seal wax", limit).rows.tolist() == expected


@pytest.mark.parametrize(
    ("language", "name"),
    [
        *{"da": "DANISH", "de": "GERMAN", "en": "EN_PLUS", "es": "SPANISH", "fr": "FRENCH"}.items(),
        *{"it": "ITALIAN", "ko": "KOREAN", "nb": "NORWEGIAN", "nl": "DUTCH", "pt": "PORTUGUESE"}.items(),
        *{"ru": "RUSSIAN", "sv": "SWEDISH", "tr": "TURKISH"}.items(),
    ],
)
def test_stop_words_are_those_of_bm25s(language, name):
    *stopped, kept = stems_of([*getattr(bm25s.stopwords, f"STOPWORDS_{name}"), "gaze"], language)
    assert kept and set(stopped) == {""}
