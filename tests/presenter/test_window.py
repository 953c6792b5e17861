"""A real window on a virtual X screen, with real key and mouse events."""

import subprocess
import sys
import time

import polars as pl
import pytest

import gazerig
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.screens import Screens
from gazerig.storage.journal import JournalReader
from gazerig.storage.recording import journal_path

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

    def __init__(self, desktop, folder, options):
        self.desktop, self.out, self.screens_seen = desktop, folder / "out", 0
        (folder / "e.toml").write_text(EXPERIMENT)
        arguments = f"present e.toml --tracker mouse --participant p1 --out out {options}".split()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "gazerig", *arguments], cwd=folder, env=desktop
        )

    def do(self, actions):
        subprocess.run(["xdotool", *actions.split()], env=self.desktop, check=True)

    def entries(self, kind):
        path = journal_path(self.out, 0)
        return (
            [entry for entry in JournalReader(path).entries if entry["entry"] == kind]
            if path.exists()
            else []
        )

    def wait_for(self, kind):
        deadline = time.monotonic() + 60
        while (
            kind not in (kinds := [screen["kind"] for screen in self.entries("screen")])[self.screens_seen :]
        ):
            assert time.monotonic() < deadline
            assert self.process.poll() is None
            time.sleep(0.02)
        self.screens_seen = len(kinds)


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
def test_a_person_takes_part_with_keys_and_the_mouse(desktop, tmp_path, options, size_px, scale, corner):
    def pointing_at(x_px, y_px):
        return f"mousemove {round(corner[0] + x_px * scale)} {round(corner[1] + y_px * scale)}"

    question = gazerig.Question(name="rating", prompt="How good?", scale=3)
    third_button = (
        Screens(Typesetter(gazerig.Style(), size_px), gazerig.Wording()).question(question).scene.choices[2]
    )
    person = Person(desktop, tmp_path, options)
    try:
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
    finally:
        person.process.kill()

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
