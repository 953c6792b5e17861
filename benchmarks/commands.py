"""Every command from start to exit, beside its function in a warm process, on an input and on ten times as much.

The inputs are simulated anew from a random seed on each run, so nothing is tuned to them. GAZERIG_BENCHMARK_SEED
repeats a run, and GAZERIG_BENCHMARK_COMMANDS=info,train picks commands. `trackers` and `setup` wait for the network,
and `emulate` serves until it is stopped, so they are left out.
"""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import Cost, Result, command_cost, write_corpus

import gazerig

SEED = int(os.environ.get("GAZERIG_BENCHMARK_SEED") or secrets.randbelow(10_000))
_SCALES = (1, 10)
_READERS, _PAGES, _DOCUMENTS, _IMAGES = 5, 10, 1000, 10_000
_SCREEN_FLAGS = ("--screen", "1920x1080", "--screen-mm", "509x286", "--distance-mm", 650)
_MOST_START_S = 0.4


class Job(NamedTuple):
    """The same work twice: as `gazerig *arguments`, and as a call of its function."""

    arguments: list[object]
    call: Callable[[], object]


class Inputs:
    """Files of one scale, each made when it is first asked for."""

    def __init__(self, folder: Path, scale: int) -> None:
        self.folder, self.scale = folder / str(scale), scale
        self.folder.mkdir()
        self.out = self.folder / "out" / "result"

    def _made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.folder / name).exists():
            make(path)
        return path

    def corpus(self) -> Path:
        return self._made("corpus.jsonl", lambda path: write_corpus(path, _DOCUMENTS * self.scale, 20, SEED))

    def data(self, task: str = "mixed") -> Path:
        readers = _READERS * self.scale
        return self._made(task, lambda path: gazerig.simulate(path, task=task, readers=readers, seed=SEED))

    def table(self) -> Path:
        def write(path: Path) -> None:
            columns = {"t_ms": pl.col("t_us") / 1000, "x_px": "left_x_px", "y_px": "left_y_px"}
            samples = pl.scan_parquet(self.data() / "samples").drop_nulls("trial")
            samples.select("participant", "trial", **columns).sink_csv(path, float_precision=2)

        return self._made("gaze.csv", write)

    def model(self, task: str) -> Path:
        return self._made(f"{task}.model", lambda path: gazerig.train(task, self.labelled(task), path))

    def labelled(self, task: str) -> Path:
        def read_and_skim(path: Path) -> None:
            experiment = gazerig.Experiment(
                steps=[gazerig.Block(name=mode, task=mode, documents=5) for mode in ("reading", "skimming")]
            )
            for name in (f"p{number + 1}" for number in range(_READERS * self.scale)):
                tracker = f"sim?seed={SEED}&rate=300"
                gazerig.present(experiment, tracker=tracker, participant=name, out=path / name, headless=True)

        if task == "reading-mode":
            return self._made("modes", read_and_skim)
        return self.data({"relevance": "titles", "query": "search"}[task])

    def experiment(self) -> Path:
        text = f'[[steps]]\ntype = "block"\nname = "read"\ndocuments = {_PAGES * self.scale}\n'
        return self._made("experiment.toml", lambda path: path.write_text(text))

    def collection(self) -> Path:
        def write(path: Path) -> None:
            drawn = np.random.default_rng(SEED).zipf(1.3, (_IMAGES * self.scale, 8)) % 5000
            tags = pl.Series(drawn).arr.to_list().cast(pl.List(pl.String)).list.eval("t" + pl.element())
            table = pl.DataFrame({"tags": tags.list.join(" "), "labels": tags.list.head(3).list.join(" ")})
            path.mkdir()
            table.with_row_index("image").write_csv(path / "tags.csv")

        return self._made("collection", write)

    def image_studies(self) -> Path:
        def record(path: Path) -> None:
            tasks = self.folder / "tasks.toml"
            tasks.write_text(
                'practice_minutes = 0\n[[tasks]]\nname = "D1"\nbrief = "Boats"\nwanted = ["boat"]\nminutes = 0.5'
            )
            for name in (f"p{number + 1}" for number in range(3 * self.scale)):
                gazerig.images(tracker="sim", tasks=tasks, participant=name, out=path / name, headless=True)

        return self._made("image-studies", record)


def _job(command: str, *positional: object, **options: Any) -> Job:
    """A command whose flags are its function's keywords."""
    arguments = [command, *positional]
    for name, value in options.items():
        arguments += [f"--{name}", *([] if value is True else [value])]
    function = getattr(gazerig, "import_data" if command == "import" else command.replace("-", "_"))
    return Job(arguments, lambda: function(*positional, **options))


def _fixations_of_table(inputs: Inputs) -> Job:
    return Job(
        ["fixations", inputs.table(), "--out", inputs.out, *_SCREEN_FLAGS],
        lambda: gazerig.fixations(inputs.table(), inputs.out, screen=gazerig.Screen()),
    )


def _score(inputs: Inputs) -> Job:
    return Job(
        ["score", inputs.data(), "--model", "buscher"], lambda: gazerig.score(inputs.data(), ["buscher"])
    )


def _run_by(command: str, source: Callable[[Inputs], Path], flag: str) -> Callable[[Inputs], Job]:
    """A search program, whose function takes first what its command takes as `flag`."""

    def job(inputs: Inputs) -> Job:
        path, function = source(inputs), getattr(gazerig, command)
        return Job(
            [command, flag, path, "--tracker", "sim", "--headless", "--out", inputs.out],
            lambda: function(path, tracker="sim", headless=True, out=inputs.out),
        )

    return job


def _model_jobs(task: str) -> dict[str, Callable[[Inputs], Job]]:
    return {
        f"train {task}": lambda i: _job("train", task, i.labelled(task), out=i.out),
        f"predict {task}": lambda i: _job("predict", i.model(task), i.labelled(task), out=i.out),
        f"evaluate {task}": lambda i: _job("evaluate", task, i.labelled(task)),
    }


JOBS: dict[str, Callable[[Inputs], Job]] = {
    "init": lambda i: _job("init", i.out),
    "check": lambda i: _job("check", "emulated:smi", seconds=0.5 * i.scale),
    "present": lambda i: _job(
        "present", i.experiment(), tracker="sim", participant="p1", headless=True, out=i.out
    ),
    "simulate": lambda i: _job("simulate", corpus=i.corpus(), readers=_READERS * i.scale, out=i.out),
    "info": lambda i: _job("info", i.data()),
    "info CSV": lambda i: _job("info", i.table()),
    "import CSV": lambda i: _job("import", i.table(), out=i.out),
    "fixations": lambda i: _job("fixations", i.data(), out=i.out),
    "fixations CSV": _fixations_of_table,
    "measures": lambda i: _job("measures", i.data(), out=i.out),
    "export csv": lambda i: _job("export", i.data(), format="csv", out=i.out),
    "export bids": lambda i: _job("export", i.data(), format="bids", out=i.out),
    "fit": lambda i: _job("fit", i.data("reading"), out=i.out),
    **_model_jobs("reading-mode"),
    **_model_jobs("relevance"),
    **_model_jobs("query"),
    "score": _score,
    "search": _run_by("search", Inputs.corpus, "--corpus"),
    "images": _run_by("images", Inputs.collection, "--collection"),
    "image-metrics": lambda i: _job("image-metrics", i.image_studies()),
    "reproduce realism": lambda i: _job("reproduce", "realism", data=i.data("reading")),
    "report": lambda i: _job("report", i.data(), out=i.out),
    "demo": lambda i: _job("demo", corpus=i.corpus(), out=i.out),
}


def run() -> list[Result]:
    chosen = os.environ.get("GAZERIG_BENCHMARK_COMMANDS", "").split(",")
    start_s = min(command_cost(["--help"]).seconds for _ in range(5))
    results = [Result(f"--help: {start_s:.2f} s", 1 / start_s, "0.4 s", 1 / _MOST_START_S, "1/s", 1)]
    print(f"Seed {SEED}. Each cell is for the small input, then the large.\n")
    print("| Command | Time, s | Processor time, s | Peak memory, MB | Function, s |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        both = [Inputs(Path(scratch), scale) for scale in _SCALES]
        for name, job_for in JOBS.items():
            if chosen == [""] or name in chosen or name.split()[0] in chosen:
                results.append(_compared(name, [(inputs, job_for(inputs)) for inputs in both]))
    return results


def _compared(name: str, jobs: list[tuple[Inputs, Job]]) -> Result:
    _function_seconds(*jobs[0])  # imports and compiles
    function_s = [_function_seconds(*job) for job in jobs]
    small, large = (_command_cost(*job) for job in jobs)
    cells = zip((*zip(small, large, strict=True), function_s), (".1f", ".1f", ",.0f", ".2f"), strict=True)
    print(f"| `{name}` |", *(f"{a:{form}}; {b:{form}} |" for (a, b), form in cells), flush=True)
    large_rate, small_rate = _SCALES[1] / large.seconds, _SCALES[0] / small.seconds
    return Result(f"{name}, large", large_rate, "the same, small", small_rate, "small inputs/s", 1)


def _function_seconds(inputs: Inputs, job: Job) -> float:
    with _afresh(inputs):
        start = time.perf_counter()
        job.call()
        return time.perf_counter() - start


def _command_cost(inputs: Inputs, job: Job) -> Cost:
    with _afresh(inputs):
        return command_cost(job.arguments)


@contextmanager
def _afresh(inputs: Inputs) -> Iterator[None]:
    """With no earlier output, and no saved index."""
    inputs.out.parent.mkdir()
    with patch.dict(os.environ, GAZERIG_CACHE=str(inputs.out.parent / "cache")):
        yield
    shutil.rmtree(inputs.out.parent)
