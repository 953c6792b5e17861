"""From a fixation's detection to its score: placing it on a word, the model's thread, and the way there and back.

A simulated reader's fixations are fed one at a time, each with its samples, and each waits for its score. A latency
is given as its reciprocal beside that of its budget, so that more is better; the job names it in milliseconds.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Result

import gazerig
from gazerig.live.finding import ModelFinder, started
from gazerig.live.rescoring import StoredTrials, stretches_of
from gazerig.live.scoring import Scoring

EXAMPLES = Path(__file__).parent.parent / "examples" / "live_models"
_LEAST_RATE_HZ = 2000


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        data = gazerig.simulate(Path(folder, "reader"), task="reading", readers=1, pages=30, seed=5)
        gazerig.simulate(Path(folder, "skimmer"), task="skimming", readers=1, pages=10, seed=6)
        both = gazerig.open_data(folder)
        # Each model with its budget at the 99th percentile. Those without one are measured for the docs.
        models = {
            "a Python class": ("pace.py:Pace", 2.0),
            "buscher": ("buscher", 2.0),
            "campbell": ("campbell", 2.0),
            "trained online": (gazerig.train("reading-mode", both, model="online"), 2.0),
            "a Python program": (f'run:"{sys.executable}" pace_program.py', 5.0),
        }
        if shutil.which("octave"):
            models["an Octave program"] = ("run:octave --quiet --norc pace.m", None)
        models["trained default reading-mode"] = (gazerig.train("reading-mode", both), None)
        models["trained relevance"] = (_relevance_model(Path(folder, "searchers")), None)
        return [
            result
            for job, (model, budget_ms) in models.items()
            for result in _time(job, model, budget_ms, data)
        ]


def _relevance_model(folder: Path) -> gazerig.Model:
    return gazerig.train("relevance", gazerig.simulate(folder, task="search", readers=4, pages=10))


def _time(job: str, model: object, budget_ms: float | None, data: gazerig.DataSet) -> list[Result]:
    (source,) = data.sources
    stimuli, feeds = StoredTrials(source), []
    for place, samples, fixations in stretches_of(source, "adaptive"):
        ends = samples.t_us.searchsorted(fixations["end_us"], "right")
        pieces = [
            (samples[a:b], fixations[k : k + 1])
            for k, (a, b) in enumerate(zip([0, *ends], ends, strict=False))
        ]
        # As in a run, a page's first samples come before its first fixation has ended.
        feeds.append((stimuli.shown(*place[:2]), place.page, [(samples[:0], fixations[:0]), *pieces]))
    rows: list[dict] = []
    with started(ModelFinder(EXAMPLES, list).find_all([model]), "", 1000) as models:
        scoring = Scoring(models, (), rows.append, lambda name, reason: sys.exit(f"{name} {reason}"))
        began_s = time.perf_counter()
        for shown, page, pieces in feeds if budget_ms else feeds[:8]:
            scoring.begin_trial(shown)
            for samples, fixations in pieces:
                scoring.feed(shown.trial, page, samples, fixations)
                scoring.collect(wait=True)
        rate_hz = len(rows) / (time.perf_counter() - began_s)
    median_ms, worst_ms = np.percentile([row["latency_ms"] for row in rows], [50, 99])
    timing = f"{job}: median {median_ms:.2f} ms, 99th percentile {worst_ms:.2f} ms"
    if budget_ms is None:
        return [Result(timing, rate_hz, "Yao & Ajanki", 3, "fixations/s")]
    return [
        Result(timing, 1000 / worst_ms, f"{budget_ms:g} ms", 1000 / budget_ms, "1/s", 1),
        Result(f"{job}: throughput", rate_hz, "the target", _LEAST_RATE_HZ, "fixations/s", 1),
    ]
