"""One iteration of image search over a million made-up images, with ten tags each, whose use follows Zipf's law."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result, best_seconds

from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search.opening import open_collection

IMAGES, TAGS_EACH, VOCABULARY, ITERATIONS, LIMIT_S = 1_000_000, 10, 500_000, 200, 0.05


def run() -> list[Result]:
    random = np.random.default_rng(0)
    numbers = np.exp(random.uniform(0, np.log(VOCABULARY), (IMAGES, TAGS_EACH))).astype(int) + 9
    table = pl.DataFrame(numbers).select(
        image=pl.int_range(pl.len()), tags=pl.concat_str(pl.all(), separator=" ")
    )
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(Path(folder, "tags.csv"))
        start = time.perf_counter()
        collection = open_collection(folder)
        model = TagModel(collection.tags, collection.tag_names)
        print(f"Opening took {time.perf_counter() - start:.1f} s.")
    results = []
    for job, query in (("all images", ""), ("the commonest tag", "10")):
        model.reset()
        model.search(query)
        seconds, grid = [], model.ranking(20)
        for _ in range(ITERATIONS):
            start = time.perf_counter()
            model.update(random.choice(grid), 2.0, dict.fromkeys(random.choice(grid, 4).tolist(), 0.4))
            grid = model.ranking(200)
            seconds.append(time.perf_counter() - start)
        rate = 1 / np.percentile(seconds, 99)
        results.append(Result(f"{job}, 99th percentile", rate, "50 ms", 1 / LIMIT_S, "iterations/s", 1))
    afresh_s = best_seconds(lambda: np.argsort(-(collection.tags @ model.scores), kind="stable"))
    return [*results, Result("the same", rate, "scipy product and sort", 1 / afresh_s, "iterations/s", 2)]
