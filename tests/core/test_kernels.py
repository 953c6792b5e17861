"""Compiled code is cached where it can be, and never outlives its source."""

import gc
import logging
import subprocess
import sys

import pytest

from gazerig.core import kernels


def test_a_kernel_that_cannot_be_cached_runs_and_says_how_to_keep_it(monkeypatch, caplog):
    if kernels.numba.config.DISABLE_JIT:
        pytest.skip("nothing is compiled")
    monkeypatch.setattr(kernels._NOTICE, "said", False)
    monkeypatch.setattr(kernels._NOTICE, "outlook", kernels._NOTICE.outlook)
    # numba finds no place for the cache of a function without a file, just as for one in such an install.
    module = {"__name__": "gazerig.nowhere"}
    exec("def double(value): return 2 * value", module)
    with caplog.at_level(logging.INFO, "gazerig"):
        assert kernels.kernel(module["double"])(21) == 42
    assert "NUMBA_CACHE_DIR" in caplog.text


@pytest.mark.slow
def test_a_cached_kernel_follows_a_change_in_another_folder_and_survives_a_renamed_class(tmp_path):
    program = f"""
import gazerig
gazerig.__path__.append({str(tmp_path)!r})
from gazerig.here.loop import Pair, total
print(total(Pair(1, 2)))
"""
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
    (tmp_path / "here" / "loop.py").write_text(
        "from gazerig.core.kernels import kernel\nfrom gazerig.there.values import SCALE, Pair\n"
        "@kernel\ndef total(pair):\n    return SCALE * (pair.a + pair.b)\n"
    )
    for scale, name in ((10, "Old"), (200, "Renamed")):
        (tmp_path / "there" / "values.py").write_text(
            f"from collections import namedtuple\nSCALE = {scale}\nPair = {name} = namedtuple('{name}', 'a b')\n"
        )
        assert int(subprocess.check_output([sys.executable, "-c", program])) == 3 * scale


def test_a_kernel_and_its_helpers_leave_the_collector_and_others_compiling_as_they_were():
    module = {"__name__": "elsewhere", "kernels": kernels}
    exec(
        "@kernels.inlined\ndef half(value): return value / 2\n"
        "@kernels.kernel\ndef mean(a, b): return half(a) + half(b) + half(0)",
        module,
    )
    assert module["mean"](1, 4.0) == 2.5
    assert gc.isenabled()
    mean = module["mean"]
    assert kernels.numba.njit(lambda: [mean(step, 1.0) for step in range(2)])() == [0.5, 1.0]


def _slow_to_compile(folder, seconds):
    """Writes `gazerig.here.loop`. Returns the start of a program that prints its process ID when it compiles."""
    (folder / "here").mkdir()
    (folder / "here" / "loop.py").write_text(f"""
import os, time
from numba.core import event
from gazerig.core.kernels import kernel

class Slow(event.Listener):
    def on_start(self, event):
        with open({str(folder / "compilers")!r}, "a") as file:
            print(os.getpid(), file=file)
        time.sleep({seconds})
    def on_end(self, event):
        pass

event.register("numba:compile", Slow())

@kernel
def double(value):
    return 2 * value
""")
    (folder / "ahead.py").write_text(
        f"import gazerig\ngazerig.__path__.append({str(folder)!r})\n"
        "from gazerig.here.loop import double\ndef warm_up():\n    double(1)\n"
    )
    return f"""
import os, sys, time, psutil
sys.path.append({str(folder)!r})
from ahead import double
from gazerig.core.second_core import compiling_ahead

def wait_for_a_compiler():
    while not os.path.exists({str(folder / "compilers")!r}):
        time.sleep(0.01)
"""


needs_a_second_core = pytest.mark.skipif(
    kernels.numba.config.DISABLE_JIT or kernels.numba.config.NUMBA_DEFAULT_NUM_THREADS < 2,
    reason="nothing is compiled ahead",
)


@pytest.mark.slow
@needs_a_second_core
def test_a_kernel_that_another_core_is_compiling_is_waited_for_and_later_runs_start_no_process(tmp_path):
    program = f"""{_slow_to_compile(tmp_path, 1)}
with compiling_ahead("ahead", unless_cached=double):
    wait_for_a_compiler()
    print(*(child.pid for child in psutil.Process().children(recursive=True)), os.getpid(), double(21))
"""
    first, later = (
        subprocess.check_output([sys.executable, "-c", program], timeout=120).split() for _ in range(2)
    )
    (compiler,) = (tmp_path / "compilers").read_bytes().split()
    assert compiler in first[:-2]
    assert first[-1] == b"42"
    assert later[1:] == [b"42"]


@pytest.mark.slow
@needs_a_second_core
def test_an_interrupt_ends_the_process_that_compiles_ahead(tmp_path):
    program = f"""{_slow_to_compile(tmp_path, 100)}
try:
    with compiling_ahead("ahead", unless_cached=double):
        wait_for_a_compiler()
        raise KeyboardInterrupt
except KeyboardInterrupt:
    print(len(psutil.Process().children()))
"""
    assert int(subprocess.check_output([sys.executable, "-c", program], timeout=60)) == 0


@pytest.mark.slow
@needs_a_second_core
@pytest.mark.parametrize(
    ("module", "job"),
    [
        pytest.param(
            "gazerig.testing.warm_up",
            "with gazerig.testing.SimulatedTracker() as tracker:\n"
            "    tracker.advance(2)\n    gazerig.detect_events(tracker.read(), tracker.screen)",
            id="a first test",
        ),
        pytest.param("gazerig.studies.demo_warm_up", "gazerig.demo('demo')", id="the demo"),
    ],
)
def test_what_is_compiled_ahead_is_what_the_job_calls(module, job, tmp_path):
    program = f"""
import gc, gazerig, gazerig.testing, {module}
from gazerig.core.compiler import KernelDispatcher

def compiled():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), KernelDispatcher)]
    return {{(each, signature) for each in kernels for signature in each.signatures}}

{job}
needed = compiled()
{module}.warm_up()
assert needed and compiled() == needed, compiled() - needed
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
