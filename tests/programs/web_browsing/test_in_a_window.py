"""A real browser window on a virtual X screen. A screenshot finds each word by its own colour."""

import shutil
import time

import numpy as np
import polars as pl
import psutil
import pytest
from PIL import Image, ImageGrab

import gazerig

pytestmark = pytest.mark.slow
MARKED = ["header", "first", "middle", "last", "inner", "deep", "added", "second"]
COLOURS = {word: (255, 200, 20 * place + 10) for place, word in enumerate(MARKED)}
FILLER = "<p>" + "Harbour seals rest on the sandbanks at low tide. " * 6 + "</p>"


def marked(word):
    return f'<span style="background: rgb{COLOURS[word]}; color: #000">{word}</span>'


PAGE = f"""<title>Seals</title>
<style>body {{ font: 20px/1.8 "DejaVu Sans"; margin: 90px 60px }}</style>
<header style="position: fixed; inset: 0 0 auto; height: 60px; background: #ccd">The {marked("header")} stays
<a href="other.html" target=_blank style="background: #f0f">elsewhere</a>
<button style="background: #0ff" onclick="document.querySelector('h1').insertAdjacentHTML('afterend', this.dataset.more)"
data-more='<p>Newly {marked("added")} text<br>on two lines</p>'>More</button></header>
<h1>Seals</h1><p>The {marked("first")} paragraph</p>
<div style="height: 100px; overflow: auto; border: 1px solid">
The {marked("inner")} pane{FILLER * 2}lies {marked("deep")} down</div>
<form action="other.html"><input name="q" size=40 style="background: #0f0; font-size: 20px">
<input name="p" type="password" style="background: #00f; font-size: 20px"><input type="submit" hidden></form>
{FILLER * 6}<p>In the {marked("middle")} of it</p>{FILLER * 12}<p>At {marked("last")} it ends</p>
<script>document.title += " " + [typeof report, typeof look, typeof SETTINGS].join()</script>"""
OTHER = f'<title>Other</title><p style="margin: 200px; font: 20px/2 sans-serif">A {marked("second")} page</p>'


class Surfer:
    def __init__(self, in_a_window, desktop, folder, url, scale=1):
        program = folder / "browser"
        chromium = (
            shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        )
        program.write_text(f'#!/bin/sh\nexec {chromium} --force-device-scale-factor={scale} "$@"\n')
        program.chmod(0o755)
        arguments = ["browse", url, "--tracker", "mouse", "--out", "out"]
        run = in_a_window(arguments, "out", desktop | {"GAZERIG_BROWSER": str(program)})
        self.desktop, self.out, self.process, self.looks = desktop, run.out, run.process, []
        self.do, self.entries, self.journal, self.until = run.do, run.entries, run.journal, run.until

    def __enter__(self):
        self.until(lambda: self.entries("view"))
        self.focus()
        return self

    def __exit__(self, *exception):
        for process in self.browser_processes():
            process.kill()

    def focus(self):
        self.window = self.do("search --sync --onlyvisible --name Chrom").split()[-1]
        self.do(f"windowfocus {self.window}")

    def find(self, colour):
        """Where it is, once the screen has come to rest."""

        def place():
            time.sleep(0.25)
            pixels = np.asarray(ImageGrab.grab(xdisplay=self.desktop["DISPLAY"]).convert("RGB"))
            rows, columns = np.nonzero((pixels == colour).all(axis=2))
            return len(rows) > 50 and ((columns.min() + columns.max()) // 2, (rows.min() + rows.max()) // 2)

        return self.until(lambda: (first := place()) and first == place() and first)

    def look_at(self, word):
        self.rest_on(self.find(COLOURS[word]), word)

    def rest_on(self, place, word):
        self.do("mousemove {} {} sleep 0.5".format(*place))
        self.looks.append((self.journal().last_sample_us - 100_000, word))

    def click(self, colour):
        self.do("mousemove {} {} click 1".format(*self.find(colour)))

    def browser_processes(self):
        children = (
            psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        )
        return [child for child in children if "chrom" in child.name()]

    def words_looked_at(self):
        """What was meant, and what the analysis finds."""
        assert self.process.wait(60) == 0
        found = gazerig.fixations(self.out)
        at = [
            found.filter(pl.col("start_ms") <= t_us / 1000, pl.col("end_ms") >= t_us / 1000)
            for t_us, _ in self.looks
        ]
        return [word for _, word in self.looks], [
            row["word"].item() if row["on_page"].item() else None for row in at
        ]


@pytest.mark.parametrize("scale", [1, 1.25])
def test_the_mouse_is_on_its_word_through_scrolling_zoom_moves_tabs_and_changes(
    in_a_window, desktop, tmp_path, site, scale
):
    with Surfer(in_a_window, desktop, tmp_path, site(page=PAGE, other=OTHER), scale=scale) as surfer:
        for word in ("header", "first", "inner"):
            surfer.look_at(word)
        surfer.do("click --repeat 12 --delay 20 5 sleep 1")
        surfer.look_at("deep")
        surfer.click((0, 255, 255))
        for word in ("added", "first", "deep"):
            surfer.look_at(word)
        surfer.rest_on((700, 20), None)  # the browser's tabs
        surfer.do("mousemove 20 400 click 1 key End")
        for word in ("last", "header"):
            surfer.look_at(word)
        surfer.do("key ctrl+plus ctrl+plus ctrl+plus sleep 1 key End")
        for word in ("last", "header"):
            surfer.look_at(word)
        surfer.do(f"windowsize {surfer.window} 1200 700 windowmove {surfer.window} 150 90 sleep 1")
        surfer.do("mousemove 400 500 key Home")
        surfer.look_at("first")
        surfer.do(f"windowmove {surfer.window} 300 40")
        surfer.look_at("added")
        surfer.rest_on((100, 500), None)  # beside the window
        surfer.click((255, 0, 255))
        surfer.look_at("second")
        surfer.do("key ctrl+1")
        surfer.look_at("first")
        surfer.do("key ctrl+w sleep 1")
        surfer.look_at("second")
        surfer.do("key ctrl+w")
        meant, found = surfer.words_looked_at()
    assert found == meant
    data = gazerig.open_data(surfer.out)
    trials, words = data.table("trials"), gazerig.measures(data).words
    assert data.complete
    assert trials["title"].to_list() == ["Seals undefined,undefined,undefined", "Other"] * 2
    assert trials["complete"].all()
    assert trials["pages"][0] == 3, "one for each zoom and width"
    unzoomed = words.filter(trial="0", page=0)
    assert unzoomed.filter(word="first")["visits"].to_list() == [2], (
        "it is one word, though it was pushed down"
    )
    assert (
        unzoomed.filter(word="added")["in_view_ms"].item()
        < unzoomed.filter(word="first")["in_view_ms"].item()
    )
    assert data.table("events").filter(kind="link")["value"].str.ends_with("/other.html").to_list() == [True]
    assert len(data.table("events").filter(kind="click")) == 3


def test_what_is_typed_is_not_stored_and_a_crash_loses_nothing(in_a_window, desktop, tmp_path, site):
    with Surfer(in_a_window, desktop, tmp_path, site(page=PAGE, other=OTHER)) as surfer:
        surfer.look_at("first")
        surfer.click((0, 255, 0))
        surfer.do("type Quagmire")
        surfer.click((0, 0, 255))
        surfer.do("type Quagmire2")
        surfer.click((0, 255, 255))  # so that it is pictured again
        surfer.look_at("added")
        surfer.click((0, 255, 0))
        surfer.do("key Return")
        surfer.look_at("second")
        for process in surfer.browser_processes():
            process.kill()
        meant, found = surfer.words_looked_at()
    assert found == meant
    data = gazerig.open_data(surfer.out)
    assert not data.complete
    assert data.table("trials")["complete"].to_list() == [True, False]
    assert "Quagmire" not in (surfer.out / "manifest.json").read_text()
    assert not [name for name in data.table_names if "Quagmire" in data.table(name).write_csv()]
    pictures = [np.asarray(Image.open(path).convert("RGB")) for path in surfer.out.glob("page_pictures/*")]
    assert any((each == COLOURS["added"]).all(axis=2).any() for each in pictures)
    for field in ((0, 255, 0), (0, 0, 255)):
        assert not any((each == field).all(axis=2).any() for each in pictures), "the fields are blank"


def test_keys_that_miss_the_browser_are_not_named(in_a_window, desktop, tmp_path, site):
    with Surfer(in_a_window, desktop, tmp_path, site(page=PAGE)) as surfer:
        surfer.do(f"windowsize {surfer.window} 800 600 sleep 0.5 mousemove 1500 800")
        ours = surfer.do("getmouselocation").split("window:")[1]
        surfer.do(f"windowfocus --sync {ours} sleep 0.3 key q z 7 sleep 0.3 key Escape")
        assert surfer.process.wait(60) == 0
    events = gazerig.open_data(surfer.out).table("events")
    assert events.filter(kind="key")["value"].to_list() == [None] * 3
