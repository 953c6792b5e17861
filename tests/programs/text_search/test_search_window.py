"""The search program in a real window on a virtual X screen, with real key and mouse events."""

import json
from itertools import pairwise

import numpy as np
import pytest

import gazerig

pytestmark = pytest.mark.slow


class SearchWindow:
    def __init__(self, run):
        self.run, self.do, self.process, self.screens = run, run.do, run.process, 0

    def next_screen(self, actions=None):
        """Acts, and waits for one more screen."""
        if actions:
            self.do(actions)
        self.screens += 1
        self.run.until(
            lambda: sum(screen["kind"] != "waiting" for screen in self.run.entries("screen")) >= self.screens
        )

    def next_list(self, actions=None):
        self.next_screen(actions)
        return json.loads(
            [each for each in self.run.entries("event") if each["kind"] == "results"][-1]["detail"]
        )

    def next_words(self, actions):
        self.next_screen(actions)
        return self.run.entries("page")[-1]["layout"]["words"]

    def finish(self):
        self.next_screen("key Escape")
        self.do("key Escape")
        return self.process.communicate(timeout=60)[0]


@pytest.fixture
def window(in_a_window, desktop):
    return lambda *options: SearchWindow(
        in_a_window(["search", "--tracker", "mouse", *options], "searches/p01", desktop)
    )


def pointing_at(box):
    return f"mousemove {round((box[0] + box[2]) / 2)} {round((box[1] + box[3]) / 2)}"


def jumping(words, seconds_each):
    return " ".join(f"{pointing_at(box)} sleep {seconds_each}" for _, box, *_ in words)


def gliding(words):
    """At about 700 px a second, which leaves a detector no fixation."""
    boxes = [np.array(box) for _, box, *_ in words]
    steps = (
        np.linspace(box, then, int(np.clip((then[0] - box[0]) / 10, 2, 20)), False)
        for box, then in pairwise(boxes)
    )
    return " ".join(f"{pointing_at(box)} sleep 0.012" for step in steps for box in step)


def test_a_person_types_clicks_reads_and_marks(window, tmp_path):
    search = window()
    search.next_screen()
    listed = search.next_list("mousemove 400 400 key s e a 1 BackSpace l Return")
    words = search.next_words(f"{pointing_at(listed['boxes_px'][2])} click 1")
    search.next_screen(f"{jumping(words[10:16:2], 0.15)} key y BackSpace")
    printed = search.finish()

    data = gazerig.open_data(tmp_path / "searches")
    (found,) = gazerig.searches(data).to_dicts()
    assert (search.process.returncode, data.complete, found["typed"]) == (0, True, "seal")
    assert data.table("trials")["doc_id"].drop_nulls().to_list() == [listed["doc_ids"][2]]
    assert data.table("responses")["question", "answer"].rows() == [("choice", "3"), ("relevant", "Yes")]
    assert words[12][0] in gazerig.fixations(data)["word"]
    assert found["terms"][0] in printed


@pytest.mark.parametrize(
    "bounces", [False, True], ids=["gliding through the planet", "after a bounce off the element"]
)
def test_reading_about_the_planet_mercury_brings_up_planets(window, tmp_path, real_data, bounces):
    corpus = real_data / "wikipedia-schools" / "articles.csv.gz"
    documents = {document.id: document for document in gazerig.open_index(corpus).documents}
    search = window("--corpus", corpus, "--query", "mercury")

    def opened(listed, title):
        place = [documents[name].title for name in listed["doc_ids"]].index(title)
        return search.next_words(f"{pointing_at(listed['boxes_px'][place])} click 1")

    def chemistry_in(listed):
        return sum(documents[name].topic == "Science.Chemistry" for name in listed["doc_ids"][:5])

    first = listed = search.next_list()
    if bounces:
        words = opened(listed, "Mercury (element)")
        listed = search.next_list(f"{jumping(words[:8], 0.38)} key BackSpace")
    words = opened(listed, "Mercury (planet)")
    last = search.next_list(f"{jumping(words[:120:2], 0.25) if bounces else gliding(words)} key BackSpace")
    search.finish()

    (terms,) = gazerig.searches(tmp_path / "searches")["terms"].to_list()
    assert {"planet", "planets"} & set(terms[:5])
    assert not {"element", "chemical", "metal"} & set(terms[:10])
    assert chemistry_in(last) == 0 < chemistry_in(first)
