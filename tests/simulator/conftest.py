import numpy as np
import polars as pl
import pytest

from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.scene import Scene
from gazerig.core.screen import Screen
from gazerig.simulator.participant import SimulatedParticipant

PROSE = (
    "The lighthouse stands on a narrow ledge of granite about four miles from the nearest harbour. It was "
    "built after a winter in which three ships were lost on the reef, and the work took nearly six years "
    "because the masons could land only at low tide. Each block was cut to fit its neighbours, so that the "
    "tower would resist the waves as a single mass. The original lamp burned oil and needed constant "
    "attention. Two keepers shared the watch, while a third rested on shore with his family. Supplies "
    "arrived by boat every second week, although storms sometimes delayed them for a month. Electricity "
    "replaced the oil in the following century, and the last keeper left when automatic equipment was "
    "installed. Today the building is protected as a monument, and visitors may climb to the gallery "
    "during the summer."
)


class Lab:
    """Monospaced pages, and participants who are shown them."""

    screen = Screen()
    prose = PROSE
    letter_px = 14

    def page(self, text=PROSE, columns=70, letter_px=14):
        words, areas, line = [], [], 0
        for area, paragraph in enumerate(text.split("\n")):
            column, top = 0, 150 + 56 * line
            for word in paragraph.split():
                if column and column + len(word) > columns:
                    column, line = 0, line + 1
                left, right = 400 + letter_px * column, 400 + letter_px * (column + len(word))
                words.append(Word(word, Box(left, 150 + 56 * line, right, 206 + 56 * line), line, area))
                column += len(word) + 1
            line += 1
            areas.append(
                Area("paragraph", str(area), Box(400, top, 400 + letter_px * columns, 150 + 56 * line))
            )
        return Page(tuple(words), tuple(areas))

    def participant(self, name="p01", traits=None, seed=1, lexicon=None):
        return SimulatedParticipant(self.screen, seed, name, traits, lexicon)

    def show(self, participant, page, task="reading", times=1):
        """Show a page again each time that the key is pressed. Returns when the last press came."""
        t_us = 0
        for _ in range(times):
            participant.see(Scene("text", page, task, continue_key="space"), t_us)
            t_us = participant.next_action_us()
        return t_us

    def fixations(self, participant, page, task="reading", times=1):
        """True fixations, with the saccades into and out of each in letters and lines."""
        until_us = self.show(participant, page, task, times)
        table = participant.take_truth(until_us, final=True)["fixations"].drop_nulls()
        return table.with_columns(
            ms=(pl.col("end_us") - pl.col("start_us")) / 1000,
            letters_in=pl.col("x_px").diff().over("onset_us") / self.letter_px,
            letters_out=-pl.col("x_px").diff(-1).over("onset_us") / self.letter_px,
            lines_in=pl.col("line").diff().over("onset_us"),
            lines_out=-pl.col("line").diff(-1).over("onset_us"),
        ).with_columns(after_sweep=(pl.col("lines_in") > 0) & (pl.col("letters_in") < -30))

    def summary(self, fixations, page):
        """The usual global measures. Corrections after return sweeps do not count as regressions."""
        trials = fixations["onset_us"].n_unique()
        within_line = fixations.filter(pl.col("lines_out") == 0)
        back = (pl.col("lines_out") < 0) | ((pl.col("lines_out") == 0) & (pl.col("letters_out") < 0))
        minutes = (fixations["end_us"].max() - fixations["start_us"].min()) / 60e6
        return {
            "wpm": trials * len(page.words) / minutes,
            "fixation_ms": fixations["ms"].mean(),
            "saccade_letters": np.mean(
                within_line.filter(pl.col("letters_out") > 0)["letters_out"].to_numpy()
            ),
            "words_fixated": fixations.n_unique(["onset_us", "word_index"]) / trials / len(page.words),
            "regressions": fixations.select((back & ~pl.col("after_sweep")).mean()).item(),
        }


@pytest.fixture(scope="session")
def lab():
    return Lab()
