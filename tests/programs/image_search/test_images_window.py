"""The image search in a real window on a virtual X screen, with real key and mouse events."""

import json
import subprocess

import pytest
from PIL import ImageGrab

import gazerig
from gazerig.programs.image_search.opening import open_collection

NEWEST_IN_HISTORY, FAVOURITES = "mousemove 190 765", "mousemove 600 850"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["baseline", "gaze", "megaze"])
def test_a_person_types_opens_hovers_and_drags(in_a_window, desktop, mode):
    subprocess.run(["xdotool", "mousemove", "400", "30"], env=desktop, check=True)
    run = in_a_window(["images", "--tracker", "mouse", "--mode", mode], "image-searches/p01", desktop)
    do, until, process, folder = run.do, run.until, run.process, run.out

    def areas_of_screen(number):
        until(lambda: len(run.entries("screen")) >= number)
        trials = run.entries("trial")
        return [
            (name, (box[0] + box[2]) // 2, (box[1] + box[3]) // 2)
            for _, name, box in trials[number - 1]["layout"][0]["areas"]
        ]

    def shows(name, x_px, y_px):
        """Whether the middle of that picture is at this point."""
        collection = open_collection()
        middle = collection.picture(collection.ids.index_of(name), (400, 300)).crop((180, 130, 220, 170))
        colours = {colour for _, colour in middle.getcolors(1600)}
        return ImageGrab.grab(xdisplay=desktop["DISPLAY"]).getpixel((x_px, y_px)) in colours

    areas_of_screen(1)
    do("key b o a t Return")
    grid = areas_of_screen(2)
    (opened, x_px, y_px), (aside, aside_x_px, aside_y_px) = grid[0], grid[19]
    until(lambda: shows(opened, x_px, y_px))
    do(f"mousemove {x_px} {y_px}" + " click 1" * (mode != "gaze"))
    assert areas_of_screen(3)[0][0] == opened
    do(
        f"sleep 0.4 mousemove {aside_x_px} {aside_y_px} sleep 0.4 mousemove 400 70"
        + " click 1" * (mode != "gaze")
    )
    areas_of_screen(4)
    do(NEWEST_IN_HISTORY)
    assert areas_of_screen(5)[0][0] == opened
    do(f"mousedown 1 {FAVOURITES} mouseup 1")
    until(lambda: any(event["kind"] == "favourite" for event in run.entries("event")))
    do("key Escape")
    printed, _ = process.communicate(timeout=60)

    data = gazerig.open_data(folder)
    (iteration,) = map(json.loads, data.table("events").filter(kind="iteration")["detail"])
    assert (process.returncode, data.complete, iteration["doc_id"]) == (0, True, opened)
    assert (iteration["glances_s"].get(aside, 0) > 0.2) == (mode == "megaze")
    assert [path.name for path in (folder / "favourites").iterdir()] == [opened]
    assert '"boat"; 1 pop-up, 1 favourite' in printed
