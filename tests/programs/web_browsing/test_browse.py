"""A simulated participant in a browser without a window."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gazerig
from gazerig.fixtures import DEMO_CORPUS
from gazerig.storage.corpus import read_corpus

pytestmark = pytest.mark.slow
SENTENCES = "Harbour seals rest on the sandbanks at low tide, and hunt for fish when the water returns. " * 4
STYLE = '<style>body { font: 22px/1.8 "DejaVu Sans"; margin: 40px 200px }</style>'


def browse(url, out, tracker="sim?device=ideal&rate=250", **options):
    return gazerig.browse(url, tracker=tracker, out=out, headless=True, **options)


def test_the_participant_reads_scrolls_and_follows_links_and_a_run_repeats(
    web_pages, tmp_path, share_on_true_word
):
    data, again = (browse(web_pages / "results.html", tmp_path / name, pages=3) for name in "ab")
    trials, links = data.table("trials"), data.table("events").filter(kind="link")
    assert data.complete
    assert trials["doc_id"].to_list() == ["results.html", *links["value"][:2]]
    assert trials["complete"].all()
    assert data.table("views").filter(trial="0")["scroll_y_px"].max() > 500
    assert share_on_true_word(data).line >= 0.98
    assert data.table("pictures")["trial"].n_unique() == 3
    for name in ("samples", "views", "words"):
        assert_frame_equal(data.table(name), again.table(name))


def test_a_pane_that_scrolls_and_text_that_comes_later_are_read_and_scored(
    site, tmp_path, share_on_true_word
):
    url = site(
        start=f"""{STYLE}<h1>Seals</h1><div style="height: 300px; overflow: auto">{f"<p>{SENTENCES}" * 4}</div>
        {f"<p>{SENTENCES}" * 5}
        <script>addEventListener("scroll",
        () => document.body.insertAdjacentHTML("beforeend", "<p>Walruses came later. {SENTENCES}"),
        {{ once: true }})</script>"""
    )
    trained = gazerig.train(
        "relevance", gazerig.simulate(tmp_path / "s", task="search", readers=3, pages=6, fixations_only=True)
    )
    data = browse(url, tmp_path / "p", pages=1, models=["buscher", "query", trained])
    words, scores = gazerig.measures(data).words, data.table("scores")
    later = words.filter(word="Walruses")["word_index"].item()
    assert share_on_true_word(data).line >= 0.98
    assert data.table("trials")["pages"].to_list() == [1]
    assert words["word"].to_list().count("Harbour") == 40
    assert 0 < words["in_view_ms"][later] < words["in_view_ms"][later - 100]
    assert data.table("events").filter(kind="dropped").is_empty()
    assert scores.filter(pl.col("word_index") >= later).drop_nulls("value")["model"].n_unique() == 3


def test_the_participant_keeps_to_the_site_and_comes_back_from_a_dead_end(site, tmp_path):
    url = site(
        start=f'{STYLE}<p><a href="http://127.0.0.1:1/">Away</a> <a href="end.html?who=me" target="_blank">Onward</a>',
        end=f"{STYLE}<p>Nothing more here. <script>alert(1)</script>",
    )
    data = browse(url, tmp_path / "p")
    names = [doc_id.rpartition("/")[2] for doc_id in data.table("trials")["doc_id"]]
    assert data.complete
    assert [name[:9] for name in names] == ["start.htm", "end.html?", "start.htm"]
    assert "who" not in names[1]


def test_related_documents_follow_the_reading(web_pages, tmp_path, cli):
    arguments = ["--tracker", "sim", "--headless", "--related", "--pages", 1, "--selector", "bar=header"]
    code, said, _ = cli("browse", web_pages / "article.html", *arguments, "--out", tmp_path / "p")
    data = gazerig.open_data(tmp_path / "p")
    related = json.loads(data.table("events").filter(kind="related")["detail"][-1])["doc_ids"]
    corpus = read_corpus(DEMO_CORPUS)
    assert (code, said.split(" in ")[0]) == (0, "Saved 1 page")
    assert {document.topic for document in corpus if document.id in related[:3]} == {corpus[0].topic}
    assert "bar" in data.table("areas")["name"]


def test_a_page_that_does_not_load_stops_the_run_which_can_be_resumed(site, tmp_path, caplog):
    assert not browse((tmp_path / "absent.html").as_uri(), tmp_path / "p").complete
    assert "ERR_FILE_NOT_FOUND" in caplog.text
    data = browse(site(start=f"<p>{SENTENCES}"), tmp_path / "p", resume=True, minutes=0.05)
    assert data.complete
    assert data.table("trials").select("trial", "segment", "complete").rows() == [("0", 1, True)]


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("javascript:alert(1)", {}, "is no file, and no address"),
        ("http://", {}, "is no file, and no address"),
        (__file__, {"pages": 0}, "from 1, and"),
        (__file__, {"selectors": {"ad": ">>"}}, "no CSS selector"),
        (__file__, {"tracker": "mouse"}, "Without a window"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_recorded(web_pages, tmp_path, url, options, message):
    with pytest.raises(gazerig.InputError, match=message):
        browse(url, tmp_path / "p", **options)
    assert not (tmp_path / "p").exists()
