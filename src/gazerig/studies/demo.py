"""The whole rig at work, with no hardware."""

import json
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.analysis.data import open_data
from gazerig.analysis.info import info
from gazerig.core.errors import InputError
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.second_core import compiling_ahead
from gazerig.core.seeds import random_stream
from gazerig.gaze.words import layers_of
from gazerig.generation.simulate import simulate
from gazerig.presenter.experiment import Block, Experiment
from gazerig.presenter.settings import Calibration, Display
from gazerig.proactive.evaluation import METRICS
from gazerig.proactive.mode import MODES
from gazerig.proactive.tasks.evaluating import evaluate
from gazerig.programs.experiment.present import present
from gazerig.recorder import experiments
from gazerig.recorder.session import temporary_recordings
from gazerig.reporting import Findings, write_report
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.output import new_folder, write_text
from gazerig.studies.queries.example import search_example

READERS = 8
DOCUMENTS_PER_MODE = 5
_LISTS = 12
_SEARCHER, _SEARCHED = "searcher", 6
_TRACKER = "sim?device=tobii-tx300"
_INSTRUCTIONS = {"reading": "Read with care.", "skimming": "Now skim, just for the gist."}


def demo(
    out: str | Path,
    *,
    seed: int = 0,
    corpus: TextsLike | None = None,
    watch: bool = False,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Record simulated readers, detect their fixations, and tell reading from skimming on held-out readers and texts.

    Then judge which titles in a list were relevant, and what a searcher meant by "Rome".

    Parameters
    ----------
    out : path
        A new folder, which gets `recordings/`, `titles/`, `search/`, `report.html` and `results.json`.
    seed : int
    corpus : path, DataFrame or list of str, optional
        The texts to read. By default the demo's.
    watch : bool
        First show one reader reading and skimming in a window, in real time. Escape closes it, and the demo goes on.
    progress : callable, optional
        Is called with the number of steps done, and their total.

    Returns
    -------
    dict
        What `results.json` holds. It depends only on `seed` and `corpus`.
    """
    with (
        new_folder(Path(out)) as folder,
        compiling_ahead("gazerig.studies.demo_warm_up", unless_cached=layers_of),
        temporary_recordings(),
    ):
        return _fill(folder, seed, corpus, progress, watch=watch)


def _fill(
    folder: Path, seed: int, corpus: TextsLike | None, progress: Progress, *, watch: bool
) -> dict[str, Any]:
    experiment = experiments.adjusted(_experiment(seed), corpus)
    if watch:
        _watch(experiment)
    for number in range(1, READERS + 1):
        progress(number - 1, READERS + 1)
        name = f"sim{number:02d}"
        # Shuffled for each, so that a trial's number does not give its task away.
        steps = experiment.blocks * DOCUMENTS_PER_MODE
        order = random_stream(seed, name, "order").permutation(len(steps))
        present(
            experiment.model_copy(update={"steps": tuple(steps[row] for row in order)}),
            tracker=_TRACKER,
            participant=name,
            out=folder / "recordings" / name,
            headless=True,
        )
    progress(READERS, READERS + 1)

    recordings = open_data(folder / "recordings")
    findings = Findings.of(DataSet([*recordings.sources, *_searcher(folder / "search", corpus, seed)]))
    titles = _title_relevance(folder / "titles", corpus, seed)
    search = _search_example(corpus, seed)
    results = {
        "data": "simulated",
        "seed": seed,
        "recordings": info(recordings),
        "fixations": findings.fixation_counts.filter(pl.col("participant") != _SEARCHER)["count"].sum(),
        "reading_mode": findings.reading_mode and findings.reading_mode.summary(),
        "title_relevance": titles
        and {row["model"]: {name: row[name] for name in METRICS} for row in titles["results"]},
        "search": search and search["example"],
    }
    sections = {"Which titles were relevant?": titles, "What was the reader looking for?": search}
    write_report(
        findings,
        folder / "report.html",
        title="gazerig demo",
        studies={heading: study for heading, study in sections.items() if study},
    )
    write_text(folder / "results.json", json.dumps(results, indent=2) + "\n")
    progress(READERS + 1, READERS + 1)
    return results


def _searcher(folder: Path, corpus: TextsLike | None, seed: int) -> list[Source]:
    """One more participant, so that the report has a query to show on the text."""
    try:
        search = simulate(folder, corpus=corpus, task="search", readers=1, pages=_SEARCHED, seed=seed)
    except InputError as error:
        notes.warning(f"The searcher is left out. {error}")
        return []
    renamed = dict.fromkeys(search.table("trials")["participant"], _SEARCHER)
    return [replace(source, renamed=renamed) for source in search.sources]


def _title_relevance(folder: Path, corpus: TextsLike | None, seed: int) -> dict[str, Any] | None:
    try:
        lists = simulate(
            folder,
            corpus=corpus,
            task="titles",
            readers=READERS,
            pages=_LISTS,
            device="tobii-1750",
            seed=seed,
        )
        return evaluate("relevance", lists, models=("hmm", "logistic"), folds=4, seed=seed)
    except InputError as error:  # a small corpus still gets the rest of the demo
        notes.warning(f"Title relevance is left out. {error}")
        return None


def _search_example(corpus: TextsLike | None, seed: int) -> dict[str, Any] | None:
    try:
        return search_example(corpus, seed)
    except InputError as error:
        notes.warning(f"The search example is left out. {error}")
        return None


def unused_demo_folder() -> Path:
    names = (f"gazerig-demo-{number}" if number > 1 else "gazerig-demo" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _experiment(seed: int) -> Experiment:
    # One page of each document, so that the count of fixations does not merely measure its length.
    blocks = [Block(name=mode, task=mode, documents=1, repeat_documents=True, max_pages=1) for mode in MODES]
    return Experiment(name="gazerig demo", seed=seed, steps=tuple(blocks))


def _watch(experiment: Experiment) -> None:
    notes.info("A simulated reader reads one text and skims another. Escape goes on with the demo.")
    blocks = [
        block.model_copy(update={"instructions": _INSTRUCTIONS[block.task]}) for block in experiment.blocks
    ]
    display = Display(fullscreen=False, gaze_overlay=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shown = experiment.model_copy(
            update={"steps": tuple(blocks), "display": display, "calibration": Calibration(points=0)}
        )
        present(shown, tracker=_TRACKER, participant="sim01", out=scratch)
