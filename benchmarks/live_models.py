"""From a fixation's detection to its score: placing it on a word, the model's thread, and the way there and back.

A simulated reader's fixations are fed one at a time, each with its samples, and each waits for its score. A page is
told along with its first fixation, which so bears the page's cost too, although in a run it comes earlier. A latency
is given as its reciprocal beside that of its budget, so that more is better; the job names it in milliseconds. The
CPU time is that of the whole process, and tells more on a busy machine.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from harness import Result

import gazerig
from gazerig.core.live import LiveTrial
from gazerig.live.finding import ModelFinder, started
from gazerig.live.scoring import Scoring, warm_up
from gazerig.live.stored_trials import StoredTrials, stretches_of

EXAMPLES = Path(__file__).parent.parent / "examples" / "live_models"
_PAGES, _EARLIER_TRIALS, _LEAST_RATE_HZ = 10, 200, 2000
Trial = tuple[LiveTrial, list[tuple[int, Any, Any, Any]]]
"""With the arguments of `Scoring.feed` for each fixation."""


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        reader = gazerig.simulate(folder / "modes" / "reader", task="reading", readers=1, pages=30, seed=5)
        gazerig.simulate(folder / "modes" / "skimmer", task="skimming", readers=1, pages=10, seed=6)
        texts, modes = _trials(reader), gazerig.open_data(folder / "modes")
        lists = _trials(gazerig.simulate(folder / "lister", task="titles", readers=1, pages=30, seed=7))
        searchers, listers = (
            gazerig.simulate(folder / task, task=task, readers=8, pages=10, device="tobii-1750")
            for task in ("search", "titles")
        )
        quick = {
            "a Python class": ("pace.py:Pace", 2.0),
            "buscher": ("buscher", 2.0),
            "campbell": ("campbell", 2.0),
            "trained online": (gazerig.train("reading-mode", modes, model="online"), 2.0),
            "a Python program": (f'run:"{sys.executable}" pace_program.py', 5.0),
        }
        if shutil.which("octave"):
            quick["an Octave program"] = ("run:octave --quiet --norc pace.m", 5.0)
        results = []
        for job, (model, budget_ms) in quick.items():
            latency, rate_hz = _time(job, model, budget_ms, texts)
            results += [
                latency,
                Result(
                    f"{job}: throughput",
                    rate_hz,
                    "the target",
                    _LEAST_RATE_HZ,
                    "fixations/s",
                    1 if "Octave" not in job else None,
                ),
            ]
        defaults = {
            "reading-mode": (gazerig.train("reading-mode", modes), 2.0, texts),
            "query": (gazerig.load_model("query"), 2.0, texts),
            "relevance of documents": (gazerig.train("relevance", searchers), 10.0, texts),
            "relevance of paragraphs": (gazerig.train("relevance", _by_paragraph(searchers)), 10.0, texts),
            "relevance of titles": (gazerig.train("relevance", listers), 10.0, lists),
        }
        for job, (model, budget_ms, trials) in defaults.items():
            earlier = [(shown, feeds[:5]) for shown, feeds in islice(cycle(trials), _EARLIER_TRIALS)]
            cases = {job: (trials, ()), f"{job}, after {len(earlier)} trials": (trials[:10], earlier)}
            if trials is texts:
                cases[f"{job}, one text of {_PAGES} pages"] = [_as_one_text(trials[:_PAGES])], ()
            results += [_time(name, model, budget_ms, *case)[0] for name, case in cases.items()]
        return results


def _trials(data: gazerig.DataSet) -> list[Trial]:
    (source,) = data.sources
    stimuli = StoredTrials(source)

    def feeds(stretches: Iterator[Any]) -> Iterator[tuple[int, Any, Any, Any]]:
        for place, samples, fixations in stretches:
            ends = samples.t_us.searchsorted(fixations["end_us"], "right")
            checks = stimuli.checks(place.participant, place.segment)
            for k, (first, end) in enumerate(zip([0, *ends], ends, strict=False)):
                yield place.page, samples[first:end], fixations[k : k + 1], checks

    by_trial = groupby(stretches_of(source, "adaptive"), lambda each: each[0][:2])
    return [(stimuli.shown(*key), list(feeds(stretches))) for key, stretches in by_trial]


def _as_one_text(trials: list[Trial]) -> Trial:
    """The first page of each."""
    feeds = [(page, *rest) for page, (_, own) in enumerate(trials) for at, *rest in own if at == 0]
    return replace(trials[0][0], pages=[shown.pages[0] for shown, _ in trials]), feeds


def _by_paragraph(data: gazerig.DataSet) -> gazerig.DataSet:
    """Each paragraph gets its document's label."""
    (source,), key = data.sources, ["participant", "trial"]
    labels = data.table("trials").select(*key, "label")

    def parts(name: str) -> Iterator[Any]:
        for part in source.parts(name):
            yield part.update(labels, on=key) if name == "areas" else part

    return gazerig.DataSet([replace(source, read_parts=parts)])


def _time(
    job: str, model: object, budget_ms: float, trials: list[Trial], earlier: Any = ()
) -> tuple[Result, float]:
    """The latency in `trials`, and the fixations a second."""
    rows: list[dict] = []
    cpu_ms, firsts = [], []
    warm_up(scrolls=False)
    with started(
        ModelFinder(EXAMPLES, lambda: gazerig.open_index().documents).find_all([model]), "", 1000
    ) as models:
        scoring = Scoring(models, (), rows.append, lambda name, reason: sys.exit(f"{name} {reason}"))
        for number, (shown, feeds) in enumerate([*earlier, *trials]):
            scoring.begin_trial(replace(shown, trial=str(number)))
            for index, feed in enumerate(feeds):
                began_s = time.process_time()
                scoring.feed(str(number), *feed)
                scoring.collect(wait=True)
                cpu_ms.append(1000 * (time.process_time() - began_s))
                firsts.append(index == 0 or feed[0] != feeds[index - 1][0])
    timed = slice(sum(len(feeds) for _, feeds in earlier), None)
    wall_ms, is_first = np.array([row["latency_ms"] for row in rows[timed]]), np.array(firsts[timed])
    median_ms, worst_ms = np.percentile(wall_ms, [50, 99])
    timing = (
        f"{job}: median {median_ms:.2f} ms, 99th percentile {worst_ms:.2f} ms "
        f"(CPU {np.median(cpu_ms[timed]):.2f}, {np.percentile(cpu_ms[timed], 99):.2f}), "
        f"a page's first {np.median(wall_ms[is_first]):.2f} ms, "
        f"{np.mean([row['value'] is not None for row in rows[timed]]):.0%} with a value"
    )
    return Result(
        timing, 1000 / worst_ms, f"{budget_ms:g} ms", 1000 / budget_ms, "1/s", 1
    ), 1000 / wall_ms.mean()
