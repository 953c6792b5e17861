"""Trackers that another package adds by entry point."""

import sys
import time

import pytest

import gazerig
from gazerig import Block, Experiment, Stimulus
from gazerig.backends.smi import SmiBackend
from gazerig.backends.tobii import TobiiBackend

MODULE = """
import gazerig
from gazerig.drivers.mouse import MouseTracker

calls = []

def open_it(address, surroundings):
    return MouseTracker(lambda: (7, 5), surroundings.clock)

class Backend(gazerig.TrackerBackend):
    supports_virtual_time = True

    @classmethod
    def discover(cls):
        return [("lab:7", "The one by the window")]

    def warm_up(self):
        calls.append("warm_up")

    def connect(self, surroundings):
        calls.append(type(surroundings.clock).__name__)
        return gazerig.Connection(open_it(self.address, surroundings))
"""


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    (tmp_path / "lab_plugin.py").write_text(MODULE)
    (metadata := tmp_path / "lab_plugin-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: lab-plugin\nVersion: 1\n")
    points = ["gone = no_such_module:Backend", "lab = lab_plugin:Backend", "plain = lab_plugin:open_it"]
    (metadata / "entry_points.txt").write_text("\n".join(["[gazerig.trackers]", *points]))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("lab_plugin", None)


def test_its_devices_are_listed_even_beside_a_broken_plugin(monkeypatch, caplog):
    for backend in (TobiiBackend, SmiBackend):
        monkeypatch.setattr(backend, "discover", list)
    listed = {tracker["address"]: tracker["hardware"] for tracker in gazerig.trackers()}
    assert (listed["lab:7"], listed["lab"], listed["plain"], listed["sim"]) == (True, False, False, False)
    assert "no_such_module" in caplog.text
    with pytest.raises(gazerig.TrackerError, match="Install it again"):
        gazerig.open_tracker("gone")


def test_it_runs_on_virtual_time_if_it_says_so(tmp_path):
    experiment = Experiment(steps=[Block(stimuli=[Stimulus(blank=True)] * 3)])
    data = gazerig.present(experiment, tracker="lab:7", participant="p1", out=tmp_path / "out", headless=True)
    assert sys.modules["lab_plugin"].calls == ["VirtualClock"]
    assert len(data.table("samples")) > 3 * 2 * 120


def test_it_is_warmed_up_before_it_connects_in_real_time():
    gazerig.open_tracker("lab:7").close()
    assert sys.modules["lab_plugin"].calls == ["warm_up", "SystemClock"]


def test_a_function_serves_as_a_back_end_in_real_time():
    started_s = time.perf_counter()
    assert gazerig.check("plain", seconds=0.1)["samples"] >= 10
    assert time.perf_counter() - started_s >= 0.1
