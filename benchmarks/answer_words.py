"""Real gaze: do inferred weights find the words of the answer, when the question came first?

The data is WebQAmGaze (Ribeiro, Brandl, Søgaard & Hollenstein 2023). Each figure is the mean over trials of the AUC
with which the weights tell the answer's words from the text's others. Stop words are left out. Trained models
are tested on texts that they did not see, in five folds.
"""

import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result
from sklearn.metrics import roc_auc_score
from webqamgaze import LAPTOP, write_tables

import gazerig
from gazerig.proactive.folds import deal
from gazerig.proactive.query.index import NO_TERM, Index
from gazerig.proactive.query.model import QueryModel
from gazerig.proactive.query.papers import KernelRegression, LeastSquares
from gazerig.proactive.query.passages import TEXT_CUES, word_model
from gazerig.proactive.query.scoring import sign_test
from gazerig.proactive.query.viewing import Judged, TrainingSearch, Viewing
from gazerig.proactive.tasks.queries import RecordedSearches, query_model

KEY = ["participant", "trial"]


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA does not name the folder of real data.")
        return []
    evidence, index = question_first(Path(os.environ["GAZERIG_DATA"], "webqamgaze"))
    with_their_times = evidence.with_columns(
        visits="FixCount", totalFixDur=(pl.col("TRT") / pl.col("FixCount")).fill_nan(0)
    )
    by_term = {
        "linear": LeastSquares(),
        "kpls": KernelRegression(),
        "displayed": KernelRegression(4, "displayed"),
    }
    return [
        *compare("their word times", as_searches(with_their_times, index), {}),
        *compare("our word times", as_searches(evidence, index), by_term),
    ]


def compare(
    source: str, trials: list[tuple[TrainingSearch, np.ndarray]], by_term: dict[str, QueryModel]
) -> list[Result]:
    fold_of = deal([search.name for search, _ in trials], 5, seed=0)
    shipped, aucs = query_model().estimator, defaultdict(list)
    for fold in range(5):
        searches, answers = zip(*(trials[row] for row in np.flatnonzero(fold_of != fold)), strict=True)
        words = pl.concat(search.viewing.words for search in searches)
        by_word = {"default's word model": word_model(), "its text cues alone": word_model(TEXT_CUES)}
        for model in by_word.values():
            model.fit(words, np.concatenate(answers))
        for model in by_term.values():
            model.fit(searches)
        by_word["default's word model, trained on simulation"] = shipped.attention_
        for search, is_answer in (trials[row] for row in np.flatnonzero(fold_of == fold)):
            words = search.viewing.words
            weights = {name: model.predict_proba(words)[:, 1] for name, model in by_word.items()}
            weights |= {
                name: model.weights(search.viewing)[words["column"]] for name, model in by_term.items()
            }
            weights["dwell"] = words["dwell"]
            for name, values in weights.items():
                aucs[name].append(roc_auc_score(is_answer, values))
    of_text = [trials[row][0].name for row in np.argsort(fold_of, kind="stable")]
    lead = pl.DataFrame(
        {"text": of_text, "lead": np.subtract(aucs["default's word model"], aucs["its text cues alone"])}
    )
    by_text = lead.group_by("text").mean()["lead"]
    print(source, "- gaze against text cues alone, by text:", sign_test(by_text, 0 * by_text))
    dwell = np.mean(aucs.pop("dwell"))
    print(f"{len(trials)} real trials of {len({search.name for search, _ in trials})} texts")
    return [
        Result(f"{source}: {name}", float(np.mean(values)), "dwell", float(dwell), "AUC")
        for name, values in aucs.items()
    ]


def question_first(source: Path) -> tuple[pl.DataFrame, Index]:
    """The evidence of those trials, with `is_answer`, and the data set's own time `TRT` and `FixCount` for each word."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_tables(source, Path(folder))
        # Its rows are merged points, and the detector finds few fixations among them.
        data = gazerig.join(fixations=paths["fixations"], words=paths["words"], screen=LAPTOP)
        recorded, words = RecordedSearches.of(data), data.table("words")
    asked = pl.read_csv(source / "trials.csv").filter(condition="is")
    spans = pl.col("Span_word_is_in").fill_null("").str.extract_all(r"\S+")
    theirs = (
        pl.read_csv(source / "word_measures.csv.gz")
        .join(asked, on=["participant", "text_id"])
        .select(
            "participant",
            "word_id",
            pl.col("TRT", "FixCount").fill_null(0).cast(pl.Float64),
            trial="text_id",
            is_answer=spans.list.contains(pl.col("question_id").str.strip_prefix("q_after_")),
        )
        .unique([*KEY, "word_id"])
    )
    named = words.with_columns(word_id=pl.format("{}_{}", "word", pl.int_range(pl.len()).over(*KEY, "word")))
    known = named.select(*KEY, "word_index", "word_id").join(theirs, on=[*KEY, "word_id"])
    return recorded.evidence.join(known, on=[*KEY, "word_index"], maintain_order="left"), recorded.index


def as_searches(evidence: pl.DataFrame, index: Index) -> list[tuple[TrainingSearch, np.ndarray]]:
    """Each trial as a search named by its text, and which of its viewing's words are in the answer."""
    trials = []
    for (_, text), own in evidence.partition_by(KEY, as_dict=True).items():
        viewing, is_answer = (
            Viewing(own, index),
            own.filter(pl.col("column") != NO_TERM)["is_answer"].to_numpy(),
        )
        if is_answer.any():
            # As a relevant document, the answer alone gives the ideal weights.
            answer = Judged(viewing.vectors(is_answer), np.array([True]))
            trials.append((TrainingSearch(text, viewing, answer.relevant, answer), is_answer))
    return trials
