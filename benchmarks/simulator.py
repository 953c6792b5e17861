"""Scanpaths and samples from the simulated participant, against `ezreader` and numpy's random numbers."""

import textwrap
from contextlib import suppress
from dataclasses import replace

import ezreader
import numpy as np
from harness import Result, best_seconds
from simpy.core import EmptySchedule
from wordfreq import top_n_list, word_frequency

from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.scene import Scene
from gazerig.core.screen import Screen
from gazerig.simulator.devices import find_device
from gazerig.simulator.participant import SimulatedParticipant
from gazerig.simulator.sensor import Sensor

SCREEN = Screen()
DEVICE = find_device("tobii-tx300")
PAGES, POLLS, SAMPLES_PER_POLL = 100, 2000, 25


def page_of(word_count: int) -> Page:
    """Words drawn by Zipf's law, in lines of 70 letters."""
    vocabulary = top_n_list("en", 20_000)
    weights = 1 / np.arange(3, len(vocabulary) + 3)
    text = " ".join(np.random.default_rng(0).choice(vocabulary, word_count, p=weights / weights.sum()))
    words = []
    for line, row in enumerate(textwrap.wrap(text, 70)):
        left, top = 400, 150 + 56 * line
        for word in row.split():
            words.append(Word(word, Box(left, top, left + 14 * len(word), top + 56), line, 0))
            left += 14 * (len(word) + 1)
    return Page(tuple(words), (Area("paragraph", "1", Box(400, 150, 1380, top + 56)),))


def read_pages(scene: Scene, *, afresh: bool = False) -> tuple[SimulatedParticipant, int]:
    """With `afresh`, each page is a copy that has yet to be tokenised."""
    participant, t_us = SimulatedParticipant(SCREEN, 0, "p01"), 0
    for _ in range(PAGES):
        participant.see(replace(scene, page=replace(scene.page)) if afresh else scene, t_us)
        t_us = participant.next_action_us()
    return participant, t_us


def ezreader_fixations_per_second(page: Page) -> float:
    """It knows single lines only, so it reads each line as a sentence."""
    lines: dict[int, list[ezreader.Word]] = {}
    for word in page.words:
        per_million = max(1e6 * word_frequency(word.text, "en"), 1)
        lines.setdefault(word.line, []).append(ezreader.Word(word.text, per_million, 0.2, 25, 0.01))
    fixations = 0

    def read() -> None:
        nonlocal fixations
        for sentence in 20 * list(lines.values()):
            simulation, place = ezreader.Simulation(sentence, trace=False), None
            # ezreader raises AttributeError in about one sentence in 10,000. Its fixations until then count.
            with suppress(EmptySchedule, AttributeError):
                while True:
                    simulation.step()
                    fixations += simulation.fixation_point != place
                    place = simulation.fixation_point

    seconds = best_seconds(read, repeats=9)
    return fixations / 9 / seconds


def normals_per_second(count: int) -> float:
    rng = np.random.default_rng(0)
    return count / best_seconds(lambda: rng.standard_normal(count))


def run() -> list[Result]:
    scene = Scene("text", page_of(130), continue_key="space")
    reader, until_us = read_pages(scene)
    fixations = len(reader.take_truth(until_us)["fixations"])
    scanpath_s = best_seconds(lambda: read_pages(scene)[0].take_truth(until_us), repeats=9)
    ezreader_rate = ezreader_fixations_per_second(scene.page)
    afresh_s = best_seconds(lambda: read_pages(scene, afresh=True)[0].take_truth(until_us), repeats=9)

    eye = read_pages(scene)[0].eye
    samples = len(Sensor(eye, DEVICE, SCREEN, 0, "p01").measure(until_us))
    bulk_s = best_seconds(lambda: Sensor(eye, DEVICE, SCREEN, 0, "p01").measure(until_us))

    def poll() -> None:
        sensor = Sensor(eye, DEVICE, SCREEN, 0, "p01")
        for count in range(POLLS):
            sensor.measure(round(count * SAMPLES_PER_POLL * 1e6 / DEVICE.rate_hz))

    numpy_rate = normals_per_second(6 * samples) / 6
    return [
        Result("simulate scanpaths", fixations / scanpath_s, "ezreader", ezreader_rate, "fixations/s", 30),
        Result(
            "simulate scanpaths, new pages",
            fixations / afresh_s,
            "ezreader",
            ezreader_rate,
            "fixations/s",
            30,
        ),
        Result("simulate samples", samples / bulk_s, "numpy, 6 normals each", numpy_rate, "samples/s", 1 / 3),
        Result(
            f"simulate samples, {SAMPLES_PER_POLL} at a time",
            POLLS * SAMPLES_PER_POLL / best_seconds(poll),
            "numpy, 6 normals each",
            numpy_rate,
            "samples/s",
        ),
    ]
