import json
import sys
from pathlib import Path

import pytest

import gazerig
from gazerig import Block, Experiment, Stimulus

TEXT = (
    "Harbour seals rest on sandbanks at low tide, and slip back into the water when a boat comes near. " * 2
)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples" / "live_models"


@pytest.fixture(scope="session")
def two_tasks():
    blocks = [
        Block(task=task, stimuli=[Stimulus(text=TEXT)], cross_ms=200) for task in ("reading", "skimming")
    ]
    return Experiment(steps=blocks, display=gazerig.Display(size_px=(800, 450)), calibration={"points": 0})


@pytest.fixture(scope="session")
def plain(two_tasks, tmp_path_factory):
    """A recording of `two_tasks` without any model."""
    folder = tmp_path_factory.mktemp("plain") / "p01"
    return gazerig.present(two_tasks, tracker="sim", participant="p01", out=folder, headless=True)


@pytest.fixture
def run(two_tasks, tmp_path):
    def present(experiment=two_tasks, out="p01", tracker="sim", **options):
        return gazerig.present(
            experiment, tracker=tracker, participant="p01", out=tmp_path / out, headless=True, **options
        )

    return present


@pytest.fixture
def program(tmp_path):
    """A model in a Python program, which runs `trouble` at its third fixation."""

    def write(trouble):
        path = tmp_path / "my model.py"
        path.write_text(
            "import json, os, subprocess, sys, time\n"
            "for request in map(json.loads, sys.stdin):\n"
            "    reply = {'id': request['id'], 'value': 0.25}\n"
            "    if request.get('number') == 2:\n"
            f"        {trouble}\n"
            "    print(json.dumps(reply))\n"
        )
        return f'bad=run:"{sys.executable}" -S "{path}"'

    return write


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Three topics of four short documents."""
    words = {"seals": "seal pup flipper", "ships": "ship hull anchor", "stars": "star orbit comet"}
    rows = [
        {"id": f"{topic}-{k}", "topic": topic, "text": f"The {text} was seen. " * (4 - k)}
        for topic, text in words.items()
        for k in range(4)
    ]
    path = tmp_path_factory.mktemp("corpus") / "corpus.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path
