"""Do simulated readers spend their time on the words that real people do?

Each figure is the correlation with people's mean total time on each word, where a skip counts as 0. The peer is a
regression on length and log frequency, fitted to the very words that it is scored on.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result
from webqamgaze import approved
from wordfreq import word_frequency

import gazerig

_WORD = ["text", "word_index"]


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA does not name the folder of real data.")
        return []
    folder = Path(os.environ["GAZERIG_DATA"])
    return [
        compare("ZuCo, even sentences", zuco(folder / "zuco", 0), readers=80),
        compare("ZuCo, odd sentences", zuco(folder / "zuco", 1), readers=80),
        compare("Al Madi & Khan", almadi(folder / "almadi")),
        compare("Carr et al., adults", carr(folder / "carr2022"), language="it"),
        compare("WebQAmGaze, normal reading", webqamgaze(folder / "webqamgaze")),
    ]


def compare(name: str, people: pl.DataFrame, readers: int = 50, language: str = "en") -> Result:
    texts = people["text"].unique().sort().to_frame()
    with tempfile.TemporaryDirectory() as scratch:
        texts.write_ndjson(corpus := Path(scratch, "corpus.jsonl"))
        data = gazerig.simulate(
            Path(scratch, "out"),
            corpus=corpus,
            readers=readers,
            pages=len(texts),
            device="ideal",
            language=language,
        )
        simulated = _means(gazerig.measures(data).words).select(*_WORD, simulated_ms="total_ms")
    # Some of Al Madi's boxes hold two words.
    count = pl.col("word").str.count_matches(r"\S+")
    end = count.cum_sum().over("text")
    both = (
        people.with_row_index("box")
        .with_columns(word_index=pl.int_ranges(end - count, end))
        .explode("word_index")
        .join(simulated, on=_WORD)
        .group_by("box")
        .agg(pl.col("word", "total_ms").first(), pl.col("simulated_ms").sum())
    )
    log_frequency = np.log([max(word_frequency(word, language), 1e-6) for word in both["word"]])
    design = np.column_stack([np.ones(len(both)), both["word"].str.len_chars(), log_frequency])
    real_ms = both["total_ms"].to_numpy()
    regression = design @ np.linalg.lstsq(design, real_ms, rcond=None)[0]
    ours, peer = np.corrcoef([real_ms, both["simulated_ms"], regression])[0, 1:]
    return Result(f"{name}: {len(both):,} of {len(people):,} words (real)", ours, "the regression", peer, "r")


def zuco(folder: Path, parity: int) -> pl.DataFrame:
    """The authors' own word times, which they give in samples of 2 ms."""
    words = pl.read_csv(folder / "word_measures.csv.gz", infer_schema_length=None)
    return _means(
        words.filter(pl.col("sentence_id") % 2 == parity)
        .sort("word_id")
        .select("participant", "word", trial="sentence_id", total_ms=2 * pl.col("TRT_samples").fill_null(0))
    )


def almadi(folder: Path) -> pl.DataFrame:
    data = gazerig.join(fixations=folder / "fixations.csv", words=folder / "words.csv")
    return _means(gazerig.measures(data).words)


def carr(folder: Path) -> pl.DataFrame:
    fixations = pl.read_csv(folder / "fixations.csv", infer_schema_length=None)
    data = gazerig.join(
        fixations=folder / "fixations.csv", words=folder / "words.csv", columns={"doc_id": "passage"}
    )
    adults = fixations.filter(age_group="adult")["trial"].to_list()
    return _means(gazerig.measures(data).words.filter(pl.col("trial").is_in(adults)))


def webqamgaze(folder: Path) -> pl.DataFrame:
    """The data set's own word times, of the participants who pass its checks."""
    read = pl.read_csv(folder / "trials.csv").filter(condition="nr").join(approved(folder), on="participant")
    return _means(
        pl.read_csv(folder / "word_measures.csv.gz")
        .join(read, on=["participant", "text_id"], how="semi", maintain_order="left")
        .select(
            "participant",
            trial="text_id",
            word=pl.col("word_id").str.replace(r"_\d+$", ""),
            total_ms=pl.col("TRT").fill_null(0),
        )
    )


def _means(words: pl.DataFrame) -> pl.DataFrame:
    """Over the readers of each text, from a row for each word of each trial in reading order."""
    trial = ["participant", "trial"]
    return (
        words.with_columns(pl.col("word").str.strip_chars())
        .filter(pl.col("word") != "")
        .with_columns(
            text=pl.col("word").str.join(" ").over(trial), word_index=pl.int_range(pl.len()).over(trial)
        )
        .group_by(_WORD, maintain_order=True)
        .agg(pl.col("word").first(), pl.col("total_ms").mean())
    )
