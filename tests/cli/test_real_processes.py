"""The command in a process of its own, in real time, ended in the ways that labs end it."""

import signal
import subprocess
import sys
import time

import pytest

import gazerig
from gazerig.storage.journal import JournalReader
from gazerig.storage.recording import journal_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX signals and Linux's shared clock")

EXPERIMENT = 'calibration.points = 0\n[[steps]]\ntype = "block"\ndocuments = 3\ncross_ms = 0\n'
# Prints where the run's clock starts on the system's, so that a test can tell how much was lost.
PROGRAM = """
import resource, sys, time
from gazerig.__main__ import run as command
from gazerig.presenter.trial_loop import TrialLoop
run, limit = TrialLoop.run, int(sys.argv[1])
def announced(self):
    print(time.perf_counter_ns() // 1000 - self._stage.rig.clock.now_us(), flush=True)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit,) * 2)
    return run(self)
TrialLoop.run = announced
sys.argv[1:] = sys.argv[2:]
command()
"""


@pytest.fixture
def start(tmp_path, recording):  # `recording` has compiled the simulator
    processes = []

    def start(max_file_bytes=-1):
        (tmp_path / "e.toml").write_text(EXPERIMENT)
        arguments = "present e.toml --tracker sim?rate=1200 --participant p1 --out out --headless --real-time"
        command = [sys.executable, "-c", PROGRAM, str(max_file_bytes), *arguments.split()]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return processes[0], int(processes[0].stdout.readline())

    yield start
    processes[0].kill()


def resumes_to_the_end(folder):
    data = gazerig.present(tracker="sim?rate=1200", participant="p1", out=folder, headless=True, resume=True)
    return data.complete and data.table("trials")["trial"].to_list() == ["0", "1", "2"]


def press_until_it_ends(process):
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.002)
    return process.returncode, process.communicate()[1]


@pytest.mark.slow
def test_ctrl_c_held_down_saves_the_run_as_one_press_does(start, tmp_path):
    process, origin_us = start()
    time.sleep(3.5)
    pressed_us = time.perf_counter_ns() // 1000 - origin_us
    code, errors = press_until_it_ends(process)
    assert (code, "Traceback" in errors, "--resume goes on" in errors) == (130, False, True)
    assert not (tmp_path / "out" / "journal").exists()
    assert pressed_us - gazerig.open_data(tmp_path / "out").table("samples")["t_us"].max() < 50_000


@pytest.mark.parametrize(
    "where",
    [
        "raise ImportError from press()",
        "type('Finalised', (), {'__del__': lambda self: signal.raise_signal(2)})(); [time.sleep(0.01) for _ in range(999)]",
    ],
    ids=["a library that turns it into another error", "a finaliser that swallows it"],
)
def test_ctrl_c_ends_a_command_quietly_wherever_it_lands(where):
    program = f"""
import signal, sys, time, types
signal.signal(signal.SIGINT, signal.default_int_handler)
def press():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        signal.raise_signal(signal.SIGINT)
        return error
def main():
    {where}
sys.modules["gazerig.cli.main"] = types.SimpleNamespace(main=main)
from gazerig.__main__ import run
run()
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "")


@pytest.mark.parametrize(("ending", "exit_code"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 130)])
@pytest.mark.slow
def test_a_signal_loses_at_most_a_quarter_second(start, tmp_path, ending, exit_code):
    process, origin_us = start()
    time.sleep(3.5)  # past the lead-in, into the first trial
    ended_us = time.perf_counter_ns() // 1000 - origin_us
    process.send_signal(getattr(signal, ending))
    _, errors = process.communicate(timeout=60)
    assert process.returncode == exit_code
    assert "Traceback" not in errors
    t_us = gazerig.open_data(tmp_path / "out").table("samples")["t_us"]
    assert ended_us - t_us.max() < 250_000
    assert t_us.diff().max() < 1.5 * 1e6 / 1200
    assert gazerig.info(tmp_path / "out")["complete"] is False
    assert resumes_to_the_end(tmp_path / "out")


@pytest.mark.slow
def test_a_full_disk_stops_the_run_at_once_and_keeps_the_rest(start, tmp_path):
    process, origin_us = start(max_file_bytes=60_000)
    message = next(line for line in process.stderr if line.startswith("Error"))
    stopped_us = time.perf_counter_ns() // 1000 - origin_us
    assert process.wait(timeout=60) == 2
    assert "--resume" in message
    assert stopped_us - JournalReader(journal_path(tmp_path / "out", 0)).last_sample_us < 250_000
    assert gazerig.info(tmp_path / "out")["samples"] > 1000
    assert resumes_to_the_end(tmp_path / "out")
