import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core

# The first example may compile a kernel, so no deadline. HYPOTHESIS_PROFILE=deep searches harder.
_common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=30, derandomize=True, **_common)
settings.register_profile("deep", max_examples=1000, derandomize=False, **_common)
# Hypothesis borrows constants from whichever of our modules are loaded, so its examples would follow the order of tests.
providers._get_local_constants = providers.Constants
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    parser.addoption("--tracker", metavar="ADDRESS", help="run tests/drivers/test_hardware.py on this device")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's recordings, which is not part of this project."""
    if not os.environ.get("GAZERIG_DATA"):
        pytest.skip("GAZERIG_DATA does not name the folder of real data")
    return Path(os.environ["GAZERIG_DATA"])


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its exit code, output and errors."""
    from gazerig.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def short_experiment():
    """Three one-sentence trials, each with a rating."""
    from gazerig import Block, Experiment, Instructions, Question, Stimulus

    texts = [
        "Harbour seals rest on sandbanks at low tide.",
        "The king pressed his ring into the warm wax.",
        "Magnetic tape still holds most of the world's archives.",
    ]
    block = Block(
        instructions="Read on.",
        stimuli=[Stimulus(text=text, id=f"text{number}") for number, text in enumerate(texts)],
        questions=[Question(name="relevance", prompt="Relevant?", scale=5)],
        cross_ms=300,
    )
    return Experiment(steps=[Question(name="age", prompt="Age?"), Instructions(text="Welcome."), block])


@pytest.fixture(scope="session")
def recording(short_experiment, tmp_path_factory):
    """The folder of a finished simulated run. Tests must not change it."""
    import gazerig

    folder = tmp_path_factory.mktemp("recording") / "p01"
    gazerig.present(short_experiment, tracker="sim?rate=120", participant="p01", out=folder, headless=True)
    return folder


@pytest.fixture
def gaze_csv(tmp_path):
    """A plain file at 250 Hz from t = 1000 ms: ten fixations of 300 ms, 120 px apart, at y = 400."""
    rows = [f"{1000 + 4 * index},{200 + 120 * (index // 75)},400" for index in range(750)]
    path = tmp_path / "gaze.csv"
    path.write_text("\n".join(["t_ms,x_px,y_px", *rows]) + "\n")
    return path


@pytest.fixture
def desktop():
    """Starts a virtual X screen of 1600x900, and gives the environment in which a program finds it."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
        server.terminate()


class RunInAWindow:
    """A command in a process of its own, which is worked with xdotool and followed through the journal in `out`."""

    def __init__(self, arguments, folder, out, environment):
        self.out, self.environment = folder / out, environment
        command = [sys.executable, "-m", "gazerig", *arguments]
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        )

    def do(self, actions):
        return subprocess.check_output(["xdotool", *actions.split()], env=self.environment, text=True)

    def journal(self):
        from gazerig.storage.journal import JournalReader
        from gazerig.storage.recording import journal_path

        return JournalReader(path) if (path := journal_path(self.out, 0)).exists() else None

    def entries(self, kind):
        journal = self.journal()
        return [entry for entry in (journal.entries if journal else ()) if entry["entry"] == kind]

    def until(self, is_so):
        deadline = time.monotonic() + 120
        while not (answer := is_so()):
            assert time.monotonic() < deadline
            assert self.process.poll() is None
            time.sleep(0.02)
        return answer


@pytest.fixture
def in_a_window(tmp_path):
    """Starts a `RunInAWindow` in `tmp_path`, and ends it after the test."""
    runs = []

    def start(arguments, out, environment):
        runs.append(RunInAWindow(arguments, tmp_path, out, environment))
        return runs[-1]

    yield start
    for run in runs:
        run.process.kill()
        run.process.wait()
        run.process.stdout.close()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests' indexes must not push out the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAZERIG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def no_real_tobii(request, monkeypatch):
    """Unless a device is named, the helper refuses to search for a tracker or to open one."""
    if not request.config.getoption("--tracker"):
        monkeypatch.setenv("GAZERIG_TOBII_EMULATED_ONLY", "1")


@pytest.fixture(autouse=True)
def no_real_eyelink(request, monkeypatch):
    """Unless a device is named, the helper refuses to open a Host, which would end whatever that is recording."""
    if not request.config.getoption("--tracker"):
        monkeypatch.setenv("GAZERIG_EYELINK_EMULATED_ONLY", "1")


@pytest.fixture(autouse=True)
def no_real_lsl(request, monkeypatch):
    """LSL's discovery multicasts. tests/drivers/lsl/test_real_streams.py has a network of its own for it."""
    if not request.config.getoption("--tracker"):
        monkeypatch.setenv("GAZERIG_LSL_EMULATED_ONLY", "1")  # for child processes
        monkeypatch.setitem(sys.modules, "pylsl", None)


@pytest.fixture(scope="session")
def tobii_sdks():
    """Each supported SDK, by version."""
    from gazerig import TrackerError
    from gazerig.drivers.tobii.sdk import VERSIONS, find_sdk

    try:
        return {version: find_sdk(version, emulated=True) for version in VERSIONS}
    except TrackerError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{error} `make test` fetches it.")


@pytest.fixture(scope="session")
def web_pages(tmp_path_factory):
    """The folder of the pages that `sample_pages.py` writes. Tests that use it skip without a browser."""
    if not any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        pytest.skip("needs Chromium")
    folder = tmp_path_factory.mktemp("pages")
    runpy.run_path(str(Path(__file__).with_name("sample_pages.py")))["write_pages"](folder)
    return folder


@pytest.fixture(scope="session")
def share_on_true_word():
    """Gives the shares of a simulation's fixations that are put on the reader's true word, and on its line.

    `word` and `line` are of those that are detected. `word` stays under 1 on still pages too, since the eye drifts
    after it lands. `true_fixations` is of the true ones, given in their place, and so tests the placing alone.
    """
    import polars as pl

    import gazerig
    from gazerig.simulator.truth import fixations_on_stimuli
    from gazerig.storage.importers.unscaled import with_tables

    def read(data):
        truth = data.table("truth/fixations").select(
            "start_us", true_trial="trial", true_word="word_index", true_line="line"
        )
        found = gazerig.fixations(data)
        found = found.with_columns(start_us=(500 * (pl.col("start_ms") + pl.col("end_ms"))).cast(int))
        return (
            found.join_asof(truth, on="start_us").drop_nulls("true_word").filter(true_trial=pl.col("trial"))
        )

    def share(data):
        true = fixations_on_stimuli(data.table("truth/fixations"), data.table("screens"))
        true = true.select(
            pl.exclude("pupil", "^.*_us$"), start_ms=pl.col("start_us") / 1000, end_ms=pl.col("end_us") / 1000
        )
        # True fixations have no offset for a validation or a cross to tell.
        unchecked = with_tables(
            data.sources[0], {name: data.table(name).clear() for name in ("validations", "screens")}
        )
        detected, given = read(data), read(gazerig.join(gazerig.DataSet([unchecked]), fixations=true))
        return SimpleNamespace(
            count=len(detected),
            word=detected["word_index"].eq_missing(detected["true_word"]).mean(),
            line=detected["line"].eq_missing(detected["true_line"]).mean(),
            true_fixations=given["word_index"].eq_missing(given["true_word"]).mean(),
        )

    return share
