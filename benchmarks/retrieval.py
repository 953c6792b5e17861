"""Building, opening and searching an index of 100,000 documents, beside bm25s with the same stemmer and stop words."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import bm25s
import numpy as np
import Stemmer
from harness import Result, best_seconds

from gazerig.fixtures import DEMO_CORPUS
from gazerig.proactive.query.index import Index
from gazerig.proactive.tasks.indexing import index_folder, open_index
from gazerig.storage.corpus import read_corpus

DOCUMENTS = int(os.environ.get("GAZERIG_BENCHMARK_DOCUMENTS", 100_000))
QUERIES, WORDS_EACH = 300, 150
tokenize = partial(bm25s.tokenize, stopwords="en_plus", stemmer=Stemmer.Stemmer("en"), show_progress=False)


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, GAZERIG_CACHE=scratch):
        corpus, peer_folder = _write_corpus(Path(scratch, "corpus.jsonl")), Path(scratch, "peer")

        def build() -> None:
            shutil.rmtree(index_folder(), ignore_errors=True)
            open_index(corpus)

        def peer_build() -> None:
            rows = [json.loads(line) for line in corpus.read_text("utf-8").splitlines()]
            peer = bm25s.BM25(k1=1.2, b=0.75, csc_backend="scipy")
            peer.index(tokenize([f"{row['title']} {row['text']}" for row in rows]), show_progress=False)
            peer.save(peer_folder, corpus=rows, show_progress=False)

        def beside(job: str, ours: Callable[[], object], peer: Callable[[], object], repeats: int) -> Result:
            ours_s, peer_s = best_seconds(ours, repeats), best_seconds(peer, repeats)
            return Result(
                f"{job}: {ours_s:.2f} s", DOCUMENTS / ours_s, "bm25s", DOCUMENTS / peer_s, "documents/s", 2
            )

        open_index()  # imports and compiles
        peer_open = partial(bm25s.BM25.load, peer_folder, show_progress=False)
        return [
            beside("Read, build and save", build, peer_build, 1),
            beside(
                "Open, with the texts", partial(open_index, corpus), partial(peer_open, load_corpus=True), 3
            ),
            *_searches(open_index(corpus), peer_open()),
        ]


def _write_corpus(path: Path) -> Path:
    """Each document is a title and three runs of words, from real texts drawn at random."""
    data = os.environ.get("GAZERIG_DATA")
    sources = read_corpus(Path(data, "wikipedia-schools", "articles.csv.gz") if data else DEMO_CORPUS)
    texts, random, run_length = (
        [source.text.split() for source in sources],
        np.random.default_rng(0),
        WORDS_EACH // 3,
    )
    with path.open("w", encoding="utf-8") as file:
        for picks in random.integers(len(texts), size=(DOCUMENTS, 3)):
            starts = [random.integers(max(1, len(texts[pick]) - run_length)) for pick in picks]
            runs = [
                " ".join(texts[pick][start : start + run_length])
                for pick, start in zip(picks, starts, strict=True)
            ]
            print(json.dumps({"title": sources[picks[0]].title, "text": " ".join(runs)}), file=file)
    return path


def _searches(index: Index, peer: bm25s.BM25) -> list[Result]:
    """One query at a time, as a person asks them, from the text to the best rows. Words come from the documents."""
    random, results = np.random.default_rng(1), []
    sampled = [index.documents[row].text.split() for row in random.integers(DOCUMENTS, size=QUERIES)]
    telling = [[word for word in words if len(index.columns_in(word))] for words in sampled]

    def peer_search(query: str, limit: int) -> object:
        return peer.retrieve(tokenize(query, return_ids=False), k=limit, show_progress=False)

    def per_second(search: Callable[[str, int], object], queries: list[str], limit: int) -> float:
        return len(queries) / best_seconds(lambda: [search(query, limit) for query in queries], 7)

    for length, limit in ((1, 10), (3, 10), (3, 1000), (30, 10)):
        queries = [" ".join(random.choice(words, length)) for words in telling]
        ours = per_second(index.search, queries, limit)
        for backend in ("numpy", "numba"):
            peer.backend = backend
            job = f"Best {limit} for {length} word{'s' * (length > 1)}: {1000 / ours:.2f} ms"
            theirs = per_second(peer_search, queries, limit)
            results.append(Result(job, ours, f"bm25s on {backend}", theirs, "queries/s", 2))
    return results
