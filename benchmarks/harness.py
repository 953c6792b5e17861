"""What every benchmark shares. Each module beside this one has a `run()` that returns results."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from wordfreq import get_frequency_dict

_WORDS_EACH = 150


@dataclass(frozen=True)
class Result:
    """Ours beside a peer from the same run, in a unit where more is better."""

    job: str
    ours: float
    peer_name: str
    peer: float
    unit: str
    target_ratio: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.peer


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of several runs, which is the one least disturbed by other work."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """0 on Windows, which does not tell."""
    peak_mb: float
    """Of the main process."""


def command_cost(arguments: Sequence[object]) -> Cost:
    """Of `gazerig` with these arguments, from the start of its interpreter to its exit."""
    start, before, peak_mb = time.perf_counter(), os.times(), 0.0
    command = [sys.executable, "-m", "gazerig", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
            time.sleep(0.01)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    after = os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - start, cpu_seconds, peak_mb)


def write_corpus(path: Path, documents: int, topic_count: int, seed: int = 0) -> Path:
    """Words at their English frequencies, with every fifth from the sixty of the document's topic."""
    random = np.random.default_rng(seed)
    common = [(word, share) for word, share in get_frequency_dict("en").items() if word.isalpha()][:50_000]
    words, shares = np.array([word for word, _ in common], object), np.array([share for _, share in common])
    drawn = random.choice(len(words), (documents, _WORDS_EACH), p=shares / shares.sum())
    topics, vocabularies = (
        np.arange(documents) % topic_count,
        random.integers(1000, 20_000, (topic_count, 60)),
    )
    drawn[:, ::5] = vocabularies[topics[:, None], random.integers(60, size=drawn[:, ::5].shape)]
    with path.open("w", encoding="utf-8") as file:
        for topic, text in zip(topics, words[drawn], strict=True):
            row = {"topic": f"topic {topic}", "title": " ".join(text[:6]), "text": " ".join(text[6:])}
            print(json.dumps(row), file=file)
    return path
