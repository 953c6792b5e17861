"""Saved web pages and PDFs as stimuli. Those that need a browser are slow."""

import io
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pygame
import pytest
from PIL import Image

import gazerig
from gazerig.core.views import places_on_screen
from gazerig.presenter.scrolling.painting import PagePainter
from gazerig.presenter.scrolling.pdf import lay_out_pdf
from gazerig.presenter.web import saved_page
from gazerig.presenter.web.browser import in_browser_thread
from gazerig.presenter.web.saved_page import lay_out_saved_page
from gazerig.storage.corpus import read_corpus
from gazerig.storage.views import stored_picture

SCREEN_PX = (1280, 720)
FILLER = "<p>" + "Harbour seals rest on the sandbanks at low tide. " * 8 + "</p>"
slow = pytest.mark.slow


def run(out, *stimuli, tracker="sim?device=ideal", corpus=None, **block):
    chosen = gazerig.Experiment(steps=[gazerig.Block(stimuli=stimuli, **block)], corpus=corpus)
    return gazerig.present(chosen, tracker=tracker, participant="p1", out=out, headless=True)


@pytest.fixture
def laid_out(tmp_path, web_pages):
    def lay_out(html, zoom=1, encoding="utf-8", **selectors):
        (path := tmp_path / "page.html").write_text(f"<!doctype html>{html}", encoding=encoding)
        return lay_out_saved_page(path, SCREEN_PX, zoom, selectors)

    return lay_out


def text_of(long_page):
    return " ".join(word.text for word in long_page.page.words)


def drawn(long_page, scroll_px):
    surface = pygame.Surface(long_page.screen_px, depth=32)
    PagePainter(long_page, None).paint(surface, long_page.view(scroll_px))
    return pygame.surfarray.array3d(surface).swapaxes(0, 1)


@slow
@pytest.mark.parametrize("name", ["article.html", "results.html", "hebrew.html", "paper.pdf"])
def test_fixations_are_on_the_readers_word_through_scrolling(web_pages, tmp_path, share_on_true_word, name):
    data = run(tmp_path / "p1", gazerig.Stimulus(file=web_pages / name))
    share = share_on_true_word(data)
    assert data.table("views")["scroll_y_px"].max() > 600
    assert share.count > 250
    assert min(share.line, share.true_fixations) >= 0.98
    assert share.word >= 0.95
    for file, width_px in (
        data.table("pictures").select("file", pl.col("right_px") - pl.col("left_px")).rows()
    ):
        assert Image.open(io.BytesIO(stored_picture(tmp_path / "p1", file))).width == width_px


def test_a_pdf_is_read_column_by_column_without_hidden_or_turned_text(web_pages):
    long_page = lay_out_pdf(web_pages / "paper.pdf", SCREEN_PX, 1)
    assert text_of(long_page).split() == (web_pages / "paper.txt").read_text(encoding="utf-8").split()
    assert [area.kind for area in long_page.page.areas].count("heading") == 1
    for scroll_px in (0, 1000):
        has_ink = drawn(long_page, scroll_px).max(axis=2) < 80
        seen = places_on_screen(long_page.view(scroll_px), long_page.page.word_boxes_px)
        for left, top, right, bottom in np.rint(seen[np.isfinite(seen[:, 0])]).astype(int):
            assert has_ink[top:bottom, left:right].any()
            has_ink[top:bottom, left - 2 : right + 2] = False
        assert not has_ink[30:-30, 250:].any(), "all ink but the stamp's is in a word's box"


def test_a_turned_sheet_of_a_pdf_keeps_the_text_that_is_then_upright(web_pages, tmp_path):
    import pypdfium2

    pdf = pypdfium2.PdfDocument(web_pages / "paper.pdf")
    pdf.del_page(1)
    pdf[0].set_rotation(90)
    pdf.save(tmp_path / "turned.pdf")
    assert text_of(lay_out_pdf(tmp_path / "turned.pdf", SCREEN_PX, 1)) == "A stamp in the margin"


@pytest.mark.parametrize("content", [b"", b"%PDF-1.4 cut", "scan"])
def test_a_pdf_without_words_is_refused(tmp_path, content):
    if content == "scan":
        Image.new("L", (200, 300), 200).save(tmp_path / "a.pdf")
    else:
        (tmp_path / "a.pdf").write_bytes(content)
    with pytest.raises(gazerig.InputError, match=r"OCR" if content == "scan" else "Cannot read"):
        run(tmp_path / "p1", gazerig.Stimulus(file=tmp_path / "a.pdf"))


@slow
def test_hidden_text_is_left_out_and_columns_are_read_in_turn(laid_out):
    hiding = [
        "display: none",
        "visibility: hidden",
        "opacity: 0",
        "font-size: 0",
        "color: transparent",
        "color: white",
        "position: absolute; left: -9999px",
        "position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0, 0, 0, 0)",
        "height: 0; overflow: hidden",
        "text-indent: -9999px; overflow: hidden",
    ]
    long_page = laid_out(
        "".join(f'<p style="{style}">hidden{number}</p>' for number, style in enumerate(hiding))
        + "<details><summary>Shown</summary>closed</details><script>let script</script><!-- comment -->"
        + "<p>one<b>word</b>, <span hidden>no </span>two<br>three <textarea>typed</textarea></p>"
        + '<div style="position: relative">under'
        + '<div style="position: absolute; inset: 0; background: black; color: white">over</div></div>'
        + '<div style="columns: 2; width: 200px">a<br>b<br>c<br>d</div>'
        + '<p style="width: 3em">well-known</p><p lang=zh>我们喜欢海豹。</p><p id=host></p>'
        + "<script>host.attachShadow({mode: 'open'}).innerHTML = 'shadow'</script>"
    )
    assert text_of(long_page) == "Shown oneword, two three over a b c d well- known 我们 喜欢 海豹。 shadow"
    a, b, c, _ = (word for word in long_page.page.words if len(word.text) == 1)
    assert (b.line, c.line, c.box.top_px) == (a.line + 1, a.line + 2, a.box.top_px)


@slow
@pytest.mark.parametrize("zoom", [1, 1.5])
def test_fixed_and_sticky_parts_stay_and_every_word_is_drawn_where_its_view_says(laid_out, zoom):
    colours = {
        word: (255, 200, 20 * at) for at, word in enumerate(["header", "banner", "sticky", "middle", "last"])
    }
    mark = {word: f'<span style="background: rgb{colour}">{word}</span>' for word, colour in colours.items()}
    long_page = laid_out(
        f'<body style="margin: 80px 0; font: 18px/1.5 sans-serif">'
        f'<header style="position: fixed; inset: 0 0 auto; height: 50px; background: #ccd">{mark["header"]}</header>'
        f'<div style="position: fixed; inset: auto 40px 20px; background: #cdc">{mark["banner"]}</div>'
        f'<div style="display: flex; align-items: start"><div>{FILLER * 8}{mark["middle"]}{FILLER * 8}</div>'
        f'<aside style="position: sticky; top: 70px; margin: 100px 8px 0">{mark["sticky"]}</aside></div>'
        f"{FILLER * 10}{mark['last']}",
        zoom,
    )
    rows = {word.text: row for row, word in enumerate(long_page.page.words)}
    seen = {word: [] for word in colours}
    for scroll_px in [*range(0, long_page.furthest_px, 331), long_page.furthest_px]:
        pixels = drawn(long_page, scroll_px)
        places = places_on_screen(long_page.view(scroll_px), long_page.page.word_boxes_px)
        for word, colour in colours.items():
            down, across = np.nonzero((pixels == colour).all(axis=2))
            if np.isfinite((box := places[rows[word]])[0]):
                middle = (across.min() + across.max()) / 2, (down.min() + down.max()) / 2
                assert middle == pytest.approx((box[:2] + box[2:]) / 2, abs=2), word
                seen[word].append(box[1])
    assert len(set(seen["header"])) == len(set(seen["banner"])) == 1
    assert seen["sticky"][:3] == pytest.approx([180 * zoom, 70 * zoom, 70 * zoom], abs=1)
    assert len(seen["sticky"]) < len(seen["header"]), "it goes with the end of its container"
    assert seen["middle"]
    assert seen["last"]


@slow
def test_a_page_that_scrolls_in_a_pane_is_unrolled_and_a_curtain_is_left_out(laid_out, caplog):
    long_page = laid_out(
        f'<body style="margin: 0; overflow: hidden">'
        f'<main style="position: fixed; inset: 0; overflow: auto">{FILLER * 30}The end</main>'
        '<div style="position: fixed; inset: 0; background: #000c; color: white">Accept cookies</div>'
    )
    assert text_of(long_page).endswith("tide. The end")
    assert long_page.page.words[-1].box.bottom_px == pytest.approx(long_page.height_px, abs=3)
    assert drawn(long_page, 0).mean() > 200
    assert "would hide most of it" in caplog.text


@slow
def test_paragraphs_headings_links_pictures_and_selectors_are_areas(web_pages, tmp_path, caplog):
    selectors = {"result": ".result", "bar": "header", "advert": ".ad"}
    stimuli = [gazerig.Stimulus(file=web_pages / name) for name in ("results.html", "article.html")]
    data = run(tmp_path / "p1", *stimuli, tracker="sim", selectors=selectors, duration_ms=20_000)
    results, article = data.table("areas").partition_by("trial")
    assert results.filter(kind="area")["name"].to_list() == ["bar", *(f"result {k}" for k in range(1, 11))]
    assert results.filter(kind="link")["doc_id"][2:].to_list() == [f"text-{k}.html" for k in range(10)]
    assert results.filter(kind="paragraph")["name"].to_list() == [str(k) for k in range(1, 21)]
    assert article.filter(kind="picture").select("name", pl.col("right_px") - pl.col("left_px")).row(0) == (
        "The coast",
        600,
    )
    assert data.table("trials")["title"][0] == "Results"
    assert "results.html, nothing that can be seen fits the selector of advert" in caplog.text
    labels = pl.DataFrame({"trial": "0", "area": ["result 1", "result 2"], "label": ["1", "0"]})
    table = gazerig.relevance_table(gazerig.join(data, labels=labels)).drop_nulls("label")
    texts = table["text"].to_list()
    assert table["name"].to_list() == ["result 1", "result 2"]
    assert "gazette/0" in texts[0]
    assert "gazette/1" in texts[1]


@slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1250", "utf-16"])
def test_a_page_that_names_no_encoding_is_read_in_its_own(laid_out, encoding):
    text = "Příliš žluťoučký kůň úpěl ďábelské ódy na břehu řeky."
    assert text_of(laid_out(f"<p>{text}", encoding=encoding)) == text


@slow
def test_a_saved_page_reaches_no_server_and_cannot_leave(laid_out, caplog):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        at = f"127.0.0.1:{server.server_port}"
        long_page = laid_out(
            f'<p>Stays</p><img src="http://{at}/a.png"><iframe src="http://{at}/b"></iframe><script>fetch("http://{at}/c");'
            f'new WebSocket("ws://{at}/d"); alert(1); open("http://{at}/e"); onload = () => location = "http://{at}/f"</script>'
        )
        server.shutdown()
    assert (text_of(long_page), asked) == ("Stays", [])
    assert "without 1 pictures, styles or fonts" in caplog.text


@slow
def test_a_wrong_selector_and_an_endless_page_are_refused(web_pages, tmp_path):
    with pytest.raises(gazerig.InputError, match="'ad' has '>>', which is no CSS selector"):
        run(tmp_path / "p1", gazerig.Stimulus(file=web_pages / "article.html", selectors={"ad": ">>"}))
    (tmp_path / "tall.html").write_text('<p style="height: 9000000px">Tall')
    with pytest.raises(gazerig.InputError, match="longer than the limit"):
        run(tmp_path / "p1", gazerig.Stimulus(file=tmp_path / "tall.html"))


@slow
def test_a_corpus_can_be_a_folder_of_pages(web_pages, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for name in ("text-1.html", "coast.png", "paper.pdf"):
        shutil.copy(web_pages / name, corpus)
    (corpus / "text-1_files").mkdir()
    (corpus / "text-1_files" / "advert.html").write_text("<p>Buy now")
    data = run(tmp_path / "p1", tracker="sim", corpus=corpus, documents=2, duration_ms=3000)
    assert sorted(data.table("trials")["doc_id"]) == ["paper", "text-1"]
    assert data.table("pictures")["trial"].n_unique() == 2
    texts = {document.id: document.text for document in read_corpus(corpus)}
    assert "more to read about this elsewhere" in texts["text-1"]
    assert "margin" not in texts["text-1"]


@pytest.mark.parametrize(("name", "module"), [("a.html", "playwright.async_api"), ("a.pdf", "pypdfium2")])
def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch, name, module):
    in_browser_thread(saved_page._SHARED.close()).result()
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_text("<p>Words")
    with pytest.raises(gazerig.InputError, match=r'pip install "gazerig\[web\]"'):
        run(tmp_path / "p1", gazerig.Stimulus(file=tmp_path / name))
    assert not (tmp_path / "p1").exists()


@slow
def test_without_a_browser_the_message_says_what_to_install(tmp_path, monkeypatch, cli):
    in_browser_thread(saved_page._SHARED.close()).result()
    monkeypatch.setenv("GAZERIG_BROWSER", str(tmp_path / "absent"))
    (tmp_path / "a.html").write_text("<p>Words")
    with pytest.raises(gazerig.InputError, match="need Chrome, Edge or Chromium"):
        run(tmp_path / "p1", gazerig.Stimulus(file=tmp_path / "a.html"))
    code, _, errors = cli(
        "browse", tmp_path / "a.html", "--tracker", "sim", "--headless", "--out", tmp_path / "p1"
    )
    assert code == 2
    assert "need Chrome, Edge or Chromium" in errors
    assert not (tmp_path / "p1").exists()
