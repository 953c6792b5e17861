"""Live models on recordings, with no window and no waiting."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data, open_data
from gazerig.core.document import Document
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.live.finding import ModelFinder, Models, ModelSource, detector_for, started
from gazerig.live.presenting import note_simulated_training
from gazerig.live.scoring import Scoring
from gazerig.live.stored_trials import StoredTrials, experiment_of, stretches_of
from gazerig.presenter.settings import MAX_TIMEOUT_MS, Live
from gazerig.proactive.tasks.task import Judges
from gazerig.proactive.tasks.word_features import trial_texts
from gazerig.recorder import experiments
from gazerig.storage.corpus import read_corpus
from gazerig.storage.dataset import DataSet, Place
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.schema import TRIAL_KEY, left_join, table_from_rows
from gazerig.storage.timeline import score_table


def score(
    data: Data,
    models: Models,
    out: str | Path | None = None,
    *,
    corpus: TextsLike | None = None,
    timeout_ms: float = Live().timeout_ms,
    trust: Collection[str] = (),
    screen: Geometry | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Give every fixation the value that each model would have given it live.

    Each model is started afresh for each recording session. One that fails is reported, and dropped for that session.

    Parameters
    ----------
    data : path or DataSet
        One recording or a folder of them, or simulated or imported data.
    models : str, path, Model, class, instance or a list of those
        "buscher" or "campbell"; a trained model or its file; "FILE.py:CLASS", "run:COMMAND" or "tcp://HOST:PORT";
        or your own class or an instance of it. A pair `(name, model)` gives one a name.
    out : path, optional
        A new CSV file to write.
    corpus : path, DataFrame or list of str, optional
        For a query model. By default, that of the first recording's experiment, or else the data's own texts.
    timeout_ms : float
        How long a model may take over one fixation.
    trust : collection of str
        For the file of a model of your own, the types in it that skops does not vouch for.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.
    progress : callable, optional
        Is called with the number of trials done, and their total.

    Returns
    -------
    DataFrame
        The columns of the table `scores`, with `latency_ms` null. Where real and simulated people are mixed,
        `simulated` follows.

    Examples
    --------
    >>> data = gazerig.simulate("study", readers=1, pages=1, device="tobii-1750")
    >>> gazerig.score_summary(gazerig.score(data, "buscher"))["model"].to_list()
    ['buscher']
    """
    require_unused(out)
    if not 1 <= timeout_ms <= MAX_TIMEOUT_MS:
        raise InputError(f"--timeout-ms must be from 1 to {MAX_TIMEOUT_MS:,}, not {timeout_ms:g}.")
    opened = open_data(data, screen)
    found = ModelFinder(Path.cwd(), cache(lambda: _corpus_of(opened, corpus)), trust).find_all(models)
    if not found:
        raise InputError("Name at least one model, as in --model buscher.")
    if not any(each.trained and each.trained.judges == Judges.TERMS for each in found):
        refuse_given("without a query model", corpus=corpus)
    origins = opened.table("trials").select(*TRIAL_KEY, "simulated")
    note_simulated_training(found, is_simulated=origins["simulated"].all())
    total, done, tables = len(origins), set(), [table_from_rows("scores", [])]
    for source in opened.sources:
        stimuli = StoredTrials(source)
        stretches = stretches_of(source, detector_for(found))
        for (participant, segment), session in groupby(
            stretches, lambda each: (each[0].participant, each[0].segment)
        ):
            rows = []
            for row in _score_session(found, timeout_ms, stimuli, participant, session):
                rows.append(row | {"participant": participant, "segment": segment, "latency_ms": None})
                if (participant, row["trial"]) not in done:
                    done.add((participant, row["trial"]))
                    progress(len(done), max(total, len(done)))
            tables.append(score_table(rows, ()))
    table = pl.concat(tables)
    if origins["simulated"].n_unique() > 1:
        table = left_join(table, origins)
    if out is not None:
        write_csv(Path(out), table.drop("latency_ms"))
    return table


def _score_session(
    found: list[ModelSource],
    timeout_ms: float,
    stimuli: StoredTrials,
    participant: str | None,
    stretches: Iterator[tuple[Place, Samples, NDArray[Any]]],
) -> Iterator[dict[str, Any]]:
    def report(name: str, reason: str) -> None:
        notes.warning(f"{name} is dropped for the rest of {participant or 'the data'}: it {reason}.")

    rows: list[dict[str, Any]] = []
    with started(found, participant or "", timeout_ms) as models:
        scoring = Scoring(models, stimuli.labels, rows.append, report)
        for trial, of_trial in groupby(stretches, lambda each: each[0].trial or ""):
            scoring.begin_trial(stimuli.shown(participant, trial))
            for place, samples, fixations in of_trial:
                views, checks = stimuli.views.get(place[:3]), stimuli.checks(participant, place.segment)
                samples = views.on_page(samples) if views else samples
                scoring.feed(trial, place.page or 0, samples, fixations, checks, views)
            scoring.collect(wait=True)
            late = scoring.answered(trial, *stimuli.answer(participant, trial))
            yield from (
                row | {"target": late.get(row["model"])} if row["target"] is None else row for row in rows
            )
            rows.clear()


def _corpus_of(data: DataSet, named: TextsLike | None) -> list[Document]:
    if named is not None:
        return read_corpus(named)
    if experiment := experiment_of(data.sources[0]):
        return experiments.corpus_of(experiment)
    texts = trial_texts(data.table("words"))["text"]
    return [Document(str(row), text) for row, text in enumerate(texts.unique(maintain_order=True))]
