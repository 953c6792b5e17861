"""Models that misbehave, and models that must not run."""

import json
import socket
import sys
import threading
import time

import psutil
import pytest

import gazerig
from gazerig import InputError
from gazerig.live.links import command_words, socket_place


def assert_dropped(data, plain, reason):
    (event,) = data.table("events").filter(kind="dropped").to_dicts()
    assert event["value"] == "bad"
    assert reason in json.loads(event["detail"])["reason"]
    assert data.complete
    assert data.table("samples").equals(plain.table("samples"))
    scores = data.table("scores")
    assert scores.filter(model="bad")["value"].to_list() == [0.25, 0.25]
    assert scores.filter(model="good")["trial"].n_unique() == 2


class Good:
    def fixation(self, fixation):
        return 1


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (sys.exit, "SystemExit"),
        (lambda: float("nan"), "not a number from 0 to 1"),
        (lambda: "0.5", "not a number from 0 to 1"),
        (spin, "too slow"),
    ],
)
def test_a_class_that_fails_is_dropped(run, plain, caplog, trouble, reason):
    class Bad:
        def fixation(self, fixation):
            return trouble() if fixation.number == 2 else 0.25

    data = run(models=[("bad", Bad), ("good", Good)], timeout_ms=40 if trouble is spin else 5000)
    assert_dropped(data, plain, reason)
    assert "bad is dropped" in caplog.text
    for thread in threading.enumerate():
        if thread.name == "gazerig-model-bad":
            thread.join(10)
            assert not thread.is_alive()


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("raise KeyError('oops')", "exited with code 1, after writing"),
        ("while True: print(json.dumps(reply | {'id': 1}))", "was due"),
        ("while True: sys.stdout.write('x' * 999)", "line of over"),
        ("print('hello')", "no JSON object"),
        slow("time.sleep(600)", "too slow"),
        slow("while True: sys.stderr.write('x' * 99999)", "flooded"),
        slow("reply['value'] = 1.5", "not a number from 0 to 1"),
        slow("del reply['value']", "without"),
        slow("reply['error'] = 'no licence'", "no licence"),
        slow("print('[' * 50000)", "no JSON object"),
    ],
)
def test_a_program_that_fails_is_dropped_and_ended(run, plain, program, trouble, reason):
    before = psutil.Process().children()
    assert_dropped(run(models=[program(trouble), ("good", Good)]), plain, reason)
    assert set(psutil.Process().children()) <= set(before)


def test_a_model_cannot_change_the_samples(plain, caplog):
    class Meddler:
        def fixation(self, fixation):
            fixation.samples.left_x_px[:] = 0

    gazerig.score(plain, [Meddler])
    assert "read-only" in caplog.text


@pytest.mark.parametrize("ending", ["os._exit(1)", pytest.param("pass", marks=pytest.mark.slow)])
def test_what_a_program_started_ends_with_it(plain, program, tmp_path, ending):
    note = tmp_path / "pids"
    child = (
        "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(60)'], stdout=-3, stderr=-3)"
    )
    gazerig.score(
        plain, [program(f"print({child}.pid, file=open({str(note)!r}, 'a'), flush=True); {ending}")]
    )
    deadline = time.monotonic() + 10
    for pid in map(int, note.read_text().split()):
        while any(
            each.pid == pid and each.info["status"] != "zombie" for each in psutil.process_iter(["status"])
        ):
            assert time.monotonic() < deadline


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sleeps", "is_dropped"), [(lambda k: 0.3 * (k == 2), False), (lambda k: 0.15, True)]
)
def test_a_hiccup_is_forgiven_and_falling_behind_is_not(plain, caplog, sleeps, is_dropped):
    class Sleepy:
        def fixation(self, fixation):
            time.sleep(sleeps(fixation.number))

    gazerig.score(plain, [Sleepy], timeout_ms=80)
    assert ("too slow" in caplog.text) == is_dropped


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["busher"], "Give buscher or campbell"),
        (["buscher", "buscher"], "Two models"),
        (["run:no-such-program x"], "Cannot find the program"),
        (["run:"], "Name a program"),
        ([f'run:"{sys.executable}" -S -c "import nothing_at_all"'], "No module named"),
        (["no_such_module:Model"], "did not start"),
        ([object], "no method fixation"),
        (["tcp://127.0.0.1"], "Write it like"),
    ],
)
def test_a_model_that_cannot_start_is_refused_before_anything_is_recorded(run, tmp_path, models, message):
    with pytest.raises(InputError, match=message):
        run(models=models)
    assert not (tmp_path / "p01").exists()


def test_another_host_needs_asking_for(monkeypatch):
    for name in ("create_connection", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *arguments: pytest.fail("reading an address opens nothing"))
    for host in ("192.0.2.1", "lab.invalid", "127.0.0.1.invalid", "[2001:db8::1]"):
        with pytest.raises(InputError, match="remote=yes"):
            socket_place(f"tcp://{host}:5000")
    assert socket_place("tcp://lab.invalid:5000?remote=yes") == ("lab.invalid", 5000)
    assert socket_place("tcp://[::1]:5000") == ("::1", 5000)


def test_a_command_is_split_without_a_shell(tmp_path):
    words = command_words(f'"{sys.executable}" C:\\models\\a.py "two words" $HOME;ls #x', tmp_path)
    assert words[1:] == ["C:\\models\\a.py", "two words", "$HOME;ls", "#x"]


@pytest.mark.parametrize("model", ["mine.py:Mine", f'run:"{sys.executable}" mine.py'])
def test_a_file_or_recording_runs_code_only_when_allowed(cli, tmp_path, examples, model):
    mark, folder = tmp_path / "ran", tmp_path / "study"
    folder.mkdir()
    body = (
        "class Mine:\n    def fixation(self, f): return 1"
        if "Mine" in model
        else (examples / "pace_program.py").read_text()
    )
    (folder / "mine.py").write_text(f"open({str(mark)!r}, 'w').close()\n{body}")
    (folder / "a.toml").write_text(
        f"[live]\nmodels = ['{model}']\n[display]\nsize_px = [800, 450]\n"
        "[[steps]]\ntype = 'block'\nstimuli = [{text = 'Seals rest on sand.'}]"
    )

    def present(out, *more):
        return cli("present", "--headless", "--participant", "p1", "--out", tmp_path / out, *more)

    code, _, errors = present("a", folder / "a.toml", "--tracker", "sim")
    assert (code, "mine.py" in errors, "--allow-programs" in errors, mark.exists()) == (2, True, True, False)
    code, printed, _ = present("a", folder / "a.toml", "--tracker", "sim", "--allow-programs")
    assert (code, "fixations, mean" in printed) == (0, True)
    mark.unlink()
    assert present("b", "--tracker", f"replay:{tmp_path / 'a'}")[0] == 2
    assert present("b", "--tracker", f"replay:{tmp_path / 'a'}", "--model", "none")[0] == 0
    assert not mark.exists()


def test_a_misspelt_class_is_named(plain, examples):
    with pytest.raises(InputError, match=r"Paec did not start: it is not defined in .*pace\.py"):
        gazerig.score(plain, [f"{examples / 'pace.py'}:Paec"])
