"""Remakes replay.webp: the report's replay of a simulated reader on a web page that scrolls.

It needs the extra `web`, and Chromium on the path or in GAZERIG_BROWSER.
"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import gazerig

FRAME_MS, SPEED_UP = 100, 2
SCREEN = gazerig.Screen(1100, 400, 330, 120, 650)
PAGE = """<!doctype html><title>How we read</title>
<body style="margin: 0; padding: 70px 90px 40px; font: 27px/2.1 'DejaVu Serif', serif; color: #222">
<header style="position: fixed; inset: 0 0 auto; padding: 0 90px; background: #1f3a5f; color: white;
  font: 20px/2.4 sans-serif">The Reading Room</header>
<p>The eyes do not glide along a line of print. They jump, rest for a quarter of a second, and jump again.</p>
<p>Short words are often skipped, while an unfamiliar or bewildering one holds the gaze and may call it back.</p>
<p>When the page scrolls, the words move and the screen stays still. Each fixation must follow its word.</p>
<p>Nobody read this page. The reader is simulated, and so is the tracker.</p>
"""


def write_report(folder: Path) -> Path:
    (folder / "page.html").write_text(PAGE, encoding="utf-8")
    block = gazerig.Block(stimuli=[gazerig.Stimulus(file=folder / "page.html")])
    data = gazerig.present(
        gazerig.Experiment(steps=[block]),
        tracker="sim?device=eyelink-1000",
        participant="p01",
        out=folder / "p01",
        headless=True,
        screen=SCREEN,
    )
    gazerig.report(data, folder / "report.html")
    return folder / "report.html"


def film(report: Path) -> list[Image.Image]:
    with sync_playwright() as playwright:
        program = os.environ.get("GAZERIG_BROWSER") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(report.as_uri() + "#layer=scanpath")
        page.check("#raw")
        slider, frames = page.locator("#time"), []
        for t_ms in range(0, int(float(slider.get_attribute("max"))), FRAME_MS * SPEED_UP):
            slider.fill(str(t_ms))
            shot = Image.open(io.BytesIO(page.locator("#screen").screenshot()))
            height_px = shot.width * SCREEN.height_px // SCREEN.width_px - 2  # without the bars around it
            frames.append(ImageOps.fit(shot, (shot.width, height_px)))
        return frames


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first, *rest = film(write_report(Path(scratch)))
    out = Path(__file__).with_suffix(".webp")
    first.save(out, save_all=True, append_images=rest, duration=FRAME_MS, quality=80, minimize_size=True)
