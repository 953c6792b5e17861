"""A first test and demo with nothing compiled, then the fixed cost of commands, beside release 0.2.0 from git.

Both versions have their bytecode, as after `pip install`. Part of the gain comes from a second core, so run this on
an idle machine. Processor time includes that core's, and is 0 on Windows.
"""

import compileall
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import takewhile
from pathlib import Path

from harness import Result

_REPOSITORY = Path(__file__).resolve().parents[1]
_RELEASE = "8c6ac34"
_TOP_PACKAGES = ("drivers", "fixtures", "proactive", "simulator")
_REPEATS = int(os.environ.get("GAZERIG_BENCHMARK_REPEATS", "3"))
# The manual's first example of each fixture.
_TESTS = """
import pytest

import gazerig


def test_fixations_are_found(simulated_tracker):
    simulated_tracker.advance(10)
    found = gazerig.detect_events(simulated_tracker.read(), simulated_tracker.screen).fixations
    assert len(found) == pytest.approx(len(simulated_tracker.truth()), rel=0.2)


def test_an_experiment(virtual_rig):
    block = gazerig.Block(stimuli=[gazerig.Stimulus(text="The king pressed his ring into the warm wax.")])
    data = virtual_rig.present(gazerig.Experiment(steps=[block]))
    assert data.complete
    assert data.table("truth/fixations")["word_index"].max() >= 7
"""
_JOBS = {
    "first test, simulated_tracker": ["pytest", "test_gaze.py::test_fixations_are_found"],
    "first test, virtual_rig": ["pytest", "test_gaze.py::test_an_experiment"],
    "first demo": ["gazerig", "demo"],
}
# Each task's data is 4 readers with 4 pages, as 0.2.0 simulates them.
_DATA = {"reading-mode": "reading,skimming", "relevance": "titles", "query": "search"}
_COMMANDS = [
    "report {reading-mode} --out out",
    *(f"train {task} {{{task}}} --out out" for task in _DATA),
    *(f"evaluate {task} {{{task}}}" for task in _DATA),
    "search --tracker sim --headless --out out",
]


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        scratch, results = Path(name), []
        archive = subprocess.check_output(["git", "archive", "--format=zip", _RELEASE], cwd=_REPOSITORY)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(scratch / "source")
        sites = _installed(_REPOSITORY, scratch / "ours"), _installed(scratch / "source", scratch / "release")
        print("| Job | Time, s | 0.2.0's | Processor time, s | 0.2.0's |\n|---|---|---|---|---|")
        results += [_compared(job, sites, command, is_cold=True) for job, command in _JOBS.items()]
        for task, tasks in _DATA.items():
            simulate = [
                "simulate",
                "--task",
                tasks,
                "--readers",
                "4",
                "--pages",
                "4",
                "--out",
                str(scratch / task),
            ]
            _seconds(sites[1], ["gazerig", *simulate], is_cold=False)
        for words in map(str.split, _COMMANDS):
            command = [
                "gazerig",
                *(word.format_map({task: scratch / task for task in _DATA}) for word in words),
            ]
            for site in sites:  # compiles
                _seconds(site, command, is_cold=False)
            job = " ".join(takewhile(lambda word: word[0].isalpha(), words))
            results.append(_compared(job, sites, command, is_cold=False))
        return results


def _compared(job: str, sites: tuple[Path, Path], command: list[str], *, is_cold: bool) -> Result:
    runs = [[_seconds(site, command, is_cold=is_cold) for site in sites] for _ in range(_REPEATS)]
    (ours_s, ours_cpu_s), (release_s, release_cpu_s) = map(min, zip(*runs, strict=True))
    cells = (f"{seconds:.1f} |" for seconds in (ours_s, release_s, ours_cpu_s, release_cpu_s))
    print(f"| {job} |", *cells, flush=True)
    return Result(job, 60 / ours_s, "gazerig 0.2.0", 60 / release_s, "runs/min", 2)


def _installed(source: Path, site: Path) -> Path:
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source / "src" / "gazerig", site / "gazerig", ignore=no_caches)
    for package in _TOP_PACKAGES:
        shutil.copytree(source / package, site / "gazerig" / package, ignore=no_caches)
    compileall.compile_dir(site, quiet=1)
    return site


def _seconds(site: Path, command: list[str], *, is_cold: bool) -> tuple[float, float]:
    """By the clock, and of the processor."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_gaze.py").write_text(_TESTS)
        caches = folder if is_cold else site
        places = {"PYTHONPATH": site, "NUMBA_CACHE_DIR": caches / "numba", "GAZERIG_CACHE": caches / "cache"}
        environment = os.environ | {variable: str(place) for variable, place in places.items()}
        start, before = time.perf_counter(), os.times()
        subprocess.run(
            [sys.executable, "-m", *command], cwd=folder, env=environment, capture_output=True, check=True
        )
        seconds, after = time.perf_counter() - start, os.times()
    return (
        seconds,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )
