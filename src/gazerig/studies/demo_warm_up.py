"""The demo's later kernels on made-up data, so that another core compiles them while the readers are recorded."""

import numpy as np

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.gaze.events.detector import detect_events
from gazerig.gaze.lines import LineModel
from gazerig.gaze.words import Words, boxes_with_spaces, place_on_lines, place_on_words
from gazerig.simulator.reader.seeking import Cues, Seeking, route_through_titles
from gazerig.simulator.reader.strategy import Strategy, empty_route
from gazerig.simulator.reader.tokens import TOKEN
from gazerig.simulator.reader.warm_up import compile_word_control


def warm_up() -> None:
    """The slowest to compile, in the order of need. The slow imports wait their turn too."""
    compile_word_control()
    detect_events(Samples.from_gaze(range(0, 600_000, 2000), [200] * 300, [300] * 300), Screen())
    _place_fixations()
    _read_titles()
    _classify_titles()
    _search()


def _place_fixations() -> None:
    zero, one, spans, px = (
        np.zeros(1, np.int64),
        np.ones(1, np.int64),
        np.array([[0, 1]], np.int64),
        np.zeros(1),
    )
    words = Words(np.array([[0.0, 0, 20, 40]]), one, zero, one, zero, np.zeros(1, np.bool_), spans)
    place_on_words(px, px, px, spans, words, LineModel())
    boxes_with_spaces(words)
    place_on_lines(px, zero, spans, words)


def _read_titles() -> None:
    tokens, cues = np.zeros(1, TOKEN), Cues(np.zeros(1), np.zeros(1))
    route_through_titles(tokens, cues, 0, Strategy(0, 0.0), Seeking(), random_stream(0), empty_route(tokens))


def _classify_titles() -> None:
    import polars as pl

    from gazerig.proactive.hmm.classifier import TitleHMM

    visits = {"visit_order": [[0], [1]], "visit_fixations": [[1], [2]], "visit_ms": [[200.0], [400.0]]}
    titles = pl.DataFrame({"page": 0, "word_count": 2, "visit_word": [[0], [1]], **visits})
    TitleHMM(restarts=1, likelihood_steps=1, discriminative_steps=1).fit(titles, [0, 1])


def _search() -> None:
    from scipy.sparse import csc_array

    from gazerig.proactive.query.postings import best_of_sum

    best_of_sum(csc_array(np.ones((1, 1), np.float32)), np.zeros(1, np.int64), 1)
