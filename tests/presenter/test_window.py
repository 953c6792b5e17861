"""A real window on a virtual X screen, with real key and mouse events."""

import ctypes
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pygame
import pytest
from PIL import ImageGrab

import gazerig
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.screens import Screens

EXPERIMENT = """
[[steps]]
type = "question"
name = "town"
prompt = "Where do you live?"

[[steps]]
type = "block"
cross_ms = 100
stimuli = [{ text = "Harbour seals rest on sandbanks at low tide." }, { text = "Never reached." }]
questions = [{ name = "rating", prompt = "How good?", scale = 3 }]
"""


class Person:
    """Sits at the desktop, and knows which screen is up from the journal."""

    def __init__(self, run):
        self.out, self.process, self.screens_seen = run.out, run.process, 0
        self.do, self.entries, self.journal, self.until = run.do, run.entries, run.journal, run.until

    def wait_for(self, kind):
        def screens_by_then():
            kinds = [screen["kind"] for screen in self.entries("screen")]
            return kind in kinds[self.screens_seen :] and len(kinds)

        self.screens_seen = self.until(screens_by_then)


@pytest.fixture
def seat(in_a_window, tmp_path):
    def seat(desktop, options, experiment=EXPERIMENT):
        (tmp_path / "e.toml").write_text(experiment, encoding="utf-8")
        arguments = f"present e.toml --tracker mouse --participant p1 --out out {options}".split()
        return Person(in_a_window(arguments, "out", desktop))

    return seat


@pytest.mark.parametrize(
    ("options", "size_px", "scale", "corner"),
    [
        pytest.param("--windowed --screen 1000x600", (1000, 600), 1, (300, 150), id="in a window"),
        pytest.param(
            "--fullscreen --overlay --screen 2400x1800", (2400, 1800), 0.5, (200, 0), id="scaled to fit"
        ),
    ],
)
@pytest.mark.slow
def test_a_person_takes_part_with_keys_and_the_mouse(
    desktop, seat, tmp_path, options, size_px, scale, corner
):
    def pointing_at(x_px, y_px):
        return f"mousemove {round(corner[0] + x_px * scale)} {round(corner[1] + y_px * scale)}"

    question = gazerig.Question(name="rating", prompt="How good?", scale=3)
    third_button = (
        Screens(Typesetter(gazerig.Style(), size_px), gazerig.Wording()).question(question).scene.choices[2]
    )
    person = seat(desktop, options)
    person.wait_for("form")
    person.do("mousemove 800 450 key O u l x BackSpace u KP_Enter")
    person.wait_for("text")
    boxes = {text: box for text, box, *_ in person.entries("trial")[0]["layout"][0]["words"]}
    for word in ("seals", "tide."):
        left, top, right, bottom = boxes[word]
        person.do(f"{pointing_at((left + right) / 2, (top + bottom) / 2)} sleep 0.4")
    person.do("key F2")
    person.wait_for("pause")
    person.do("key space F2")
    person.wait_for("text")
    person.do("key space")
    person.wait_for("question")
    person.do(f"{pointing_at(*third_button.box.centre_px)} click 1")
    person.wait_for("text")
    person.do("key Escape")
    assert person.process.wait(60) == 0

    data = gazerig.open_data(person.out)
    assert data.table("responses").select("question", "answer").rows() == [("town", "Oulu"), ("rating", "3")]
    assert data.table("trials")["complete"].to_list() == [True, False]
    looks = (
        gazerig.fixations(data)
        .filter(pl.col("end_ms") - pl.col("start_ms") > 300, trial="0")
        .drop_nulls("word")
    )
    assert looks["word"].unique(maintain_order=True).to_list() == ["seals", "tide."]
    assert looks["x_px"][0] == pytest.approx((boxes["seals"][0] + boxes["seals"][2]) / 2, abs=1.5)

    replayed = gazerig.present(
        tracker=f"replay:{person.out}", participant="p1", out=tmp_path / "again", headless=True
    )
    assert replayed.table("responses").equals(data.table("responses"))
    assert gazerig.fixations(replayed).filter(trial="0").equals(gazerig.fixations(data).filter(trial="0"))


@pytest.mark.slow
def test_a_hidden_window_pauses_the_run_and_comes_back_with_its_text(desktop, seat):
    def screenshot():
        time.sleep(0.3)
        return ImageGrab.grab(xdisplay=desktop["DISPLAY"])

    person = seat(desktop, "--windowed --screen 1000x600")
    person.wait_for("form")
    person.do("mousemove 800 450 key a Return")
    person.wait_for("text")
    before = screenshot()
    window = person.do("getmouselocation").split("window:")[1]
    person.do(f"windowunmap --sync {window}")
    person.wait_for("pause")
    assert screenshot() != before
    person.do(f"windowmap --sync {window} windowfocus {window}")
    person.wait_for("text")
    assert screenshot() == before
    person.do("key space")
    person.wait_for("question")
    person.do("key Escape")
    assert person.process.wait(60) == 0

    data = gazerig.open_data(person.out)
    assert data.table("screens")["kind"].to_list() == ["form", "target", "text", "pause", "text", "question"]
    ((start_us, end_us),) = data.table("screens").filter(kind="pause").select("start_us", "end_us").rows()
    unseen = data.table("samples").filter(pl.col("t_us").is_between(start_us, end_us, closed="left"))
    assert len(unseen) > 10
    assert unseen["trial"].null_count() == len(unseen)
    assert data.sources[0].manifest.segments[0].display["renderer"] in ("opengl", "software")


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_on_windows_a_minimised_window_stops_the_stimulus_clock(seat):
    timed = (
        'name = "timed"\n[[steps]]\ntype = "block"\nduration_ms = 3000\nstimuli = [{ text = "Seals rest." }]'
    )
    user32, minimise, restore = ctypes.windll.user32, 6, 9
    person = seat(os.environ | {"SDL_VIDEODRIVER": "windows"}, "--windowed", timed)
    person.wait_for("text")
    window = user32.FindWindowW(None, "timed")
    user32.ShowWindow(window, minimise)
    person.wait_for("pause")
    user32.ShowWindow(window, restore)
    assert person.process.wait(60) == 0

    data = gazerig.open_data(person.out)
    assert data.table("screens")["kind"].to_list() == ["target", "text", "pause", "text", "message"]
    assert data.sources[0].manifest.segments[0].display["renderer"] in ("direct3d11", "opengl", "software")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("setxkbmap"), reason="needs setxkbmap")
@pytest.mark.parametrize(("layout", "keys"), [("il", ["f", "j"]), ("ru", ["а", "о"]), ("fr", ["f", "j"])])
def test_a_letter_answers_on_a_keyboard_of_another_alphabet(desktop, seat, layout, keys):
    question = (
        f'[[steps]]\ntype = "question"\nname = "q"\nprompt = "?"\noptions = ["Yes", "No"]\nkeys = {keys}'
    )
    person = seat(desktop, "--windowed --screen 1000x600", question)
    try:
        person.wait_for("question")
        subprocess.run(["setxkbmap", layout], env=desktop, check=True)
        person.do("mousemove 800 450 sleep 0.3 key 44")  # the key that is J in the US
        assert person.process.wait(30) == 0
    finally:
        subprocess.run(["setxkbmap", "us"], env=desktop, check=False)
    assert gazerig.open_data(person.out).table("responses")["answer"].to_list() == ["No"]


def test_a_monitor_that_is_not_there_is_an_error(desktop, tmp_path):
    command = [
        sys.executable,
        "-m",
        "gazerig",
        *["present", "--tracker", "mouse", "--participant", "p1", "--out", "o", "--monitor", "1"],
    ]
    result = subprocess.run(command, cwd=tmp_path, env=desktop, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (
        2,
        "Error: There is no monitor 1. Choose from 0 (1600x900).\n",
    )


CONTINGENT = """
style = { monospace = true, font_px = 20, line_letters = 60 }

[[steps]]
type = "block"
gaze_cross = { rest_ms = 100, limit_ms = 60000 }
stimuli = [
  { text = "No people were hurt today.", regions = { target = "hurt" }, preview = "iomk" },
  { text = "No people were hurt today.", moving_window = "1 word" },
]
questions = [{ name = "rating", prompt = "How good?", scale = 3 }]
"""


@pytest.mark.slow
def test_the_mouse_passes_the_cross_and_changes_the_windows_own_pixels(desktop, seat):
    person = seat(desktop, "--windowed --screen 960x400", CONTINGENT)
    style = gazerig.Style(monospace=True, font_px=20, line_letters=60)
    screens = Screens(Typesetter(style, (960, 400)), gazerig.Wording())

    def sees(text, x_px):
        (frame,) = screens.text(text, "")
        frame.paint(wanted := pygame.Surface((960, 400)))
        person.do(f"mousemove {320 + x_px} 302")
        deadline, wrong = time.monotonic() + 20, 1
        while wrong and time.monotonic() < deadline:
            shown = np.array(ImageGrab.grab((320, 250, 1280, 650), xdisplay=desktop["DISPLAY"]), int)
            wrong = (np.abs(shown.swapaxes(0, 1) - pygame.surfarray.array3d(wanted)) > 40).sum()
        return not wrong

    for steps in (
        [("No people were iomk today.", 200), ("No people were hurt today.", 320)],
        [("xx people xxxx xxxx xxxxxx", 200), ("xx xxxxxx xxxx hurt xxxxxx", 320)],
    ):
        person.wait_for("target")
        person.do("mousemove 395 302")
        person.wait_for("text")
        assert [sees(*step) for step in steps] == [True, True]
        person.do("key space")
        person.wait_for("question")
        person.do("key 2")
    assert person.process.wait(60) == 0
    assert gazerig.open_data(person.out).table("events").filter(kind="display_changed").height == 1


@pytest.mark.parametrize("zoom", [1, 1.5])
@pytest.mark.slow
def test_a_person_scrolls_a_web_page_and_the_mouse_is_on_its_word(desktop, seat, tmp_path, web_pages, zoom):
    colours = {word: (255, 200, 20 * at) for at, word in enumerate(["header", "wheel", "held", "last"])}
    header, *others = (
        f'<span style="background: rgb{colour}">{word}</span>' for word, colour in colours.items()
    )
    gaps_px = [1000 / zoom, 600 / zoom, 3000]
    (tmp_path / "page.html").write_text(
        f'<body style="font: 20px/2 sans-serif"><header style="position: fixed; inset: 0 0 auto">The {header}</header>'
        + "".join(
            f'<p style="margin: {gap_px}px 200px 0">By {word} now'
            for gap_px, word in zip(gaps_px, others, strict=True)
        )
    )
    block = f'[[steps]]\ntype = "block"\nzoom = {zoom}\nstimuli = [{{ file = "page.html" }}]'
    person, looks = seat(desktop, "--fullscreen", block), []
    person.wait_for("text")
    steps = {
        "wheel": "click --repeat 5 5",
        "held": "keydown Down sleep 1.3 keyup Down",
        "last": "key End",
    }
    for word, actions in (steps | {"header": "key Up"}).items():
        person.do(f"mousemove 1200 400 {actions} sleep 0.5")
        pixels = np.asarray(ImageGrab.grab(xdisplay=desktop["DISPLAY"]).convert("RGB"))
        down, across = np.nonzero((pixels == colours[word]).all(axis=2))
        person.do(f"mousemove {round(across.mean())} {round(down.mean())} sleep 0.5")
        looks.append(person.journal().last_sample_us / 1000 - 100)
    person.do("key Return")
    assert person.process.wait(60) == 0
    found = gazerig.fixations(person.out)
    words = [found.filter(pl.col("start_ms") <= ms, pl.col("end_ms") >= ms)["word"].item() for ms in looks]
    assert words == ["wheel", "held", "last", "header"]
