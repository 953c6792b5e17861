"""The kit as another project meets it: in a pytest run of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run_pytest(folder, files=None, **variables):
    for name, text in (files or {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    environment = {name: value for name, value in (os.environ | variables).items() if value}
    command = [sys.executable, "-m", "pytest", "-q", "--strict-markers"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def assert_passes(run):
    assert run.returncode == 0, run.stdout + run.stderr
    assert "skipped" not in run.stdout


def test_an_unrelated_run_loads_nothing_heavy_and_keeps_its_own_sdk(tmp_path):
    test = """
import sys
import tobii_research

def test_it():
    assert tobii_research.IS_OWN
    assert "gazerig.testing.plugin" in sys.modules
    assert not {"numpy", "numba", "polars", "pygame", "pydantic", "serial"} & set(sys.modules)
"""
    files = {"test_other.py": test, "tobii_research.py": "IS_OWN = True"}
    assert_passes(run_pytest(tmp_path, files, GAZERIG_TOBII_EMULATED_ONLY=""))


def test_a_script_that_imports_the_sdk_at_the_top_runs(tmp_path, tobii_sdks):
    version = "1.11.0"  # the other tests have the newer one
    script = """
from time import sleep
import tobii_research as tr

def record(seconds):
    tracker, gaze = tr.find_all_eyetrackers()[0], []
    tracker.subscribe_to(tr.EYETRACKER_GAZE_DATA, gaze.append)
    while len(gaze) < seconds * tracker.get_gaze_output_frequency():
        sleep(0.05)
    return gaze
"""
    test = f"""
import script

def test_it(tobii_emulator):
    assert script.tr.__version__ == "{version}"
    assert any(sample.left_eye.gaze_point.validity for sample in script.record(0.5))
"""
    python_layer = shutil.ignore_patterns("*.so", "*.pyd", "*.dylib", "*.dll")
    for name in ("tobii_research.py", "tobiiresearch"):
        source, target = tobii_sdks[version].folder / name, tmp_path / "sdk" / version / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copytree(source, target, ignore=python_layer) if source.is_dir() else shutil.copy(
            source, target
        )
    files = {"script.py": script, "test_script.py": test}
    home = str(tmp_path / "sdk")
    assert_passes(run_pytest(tmp_path, files, GAZERIG_TOBII_HOME=home, GAZERIG_TOBII_EMULATED_ONLY=""))


def test_without_the_sdk_it_says_what_to_do(tmp_path):
    files = {"test_script.py": "import tobii_research\n\ndef test_it(tobii_emulator): ...\n"}
    run = run_pytest(tmp_path, files, GAZERIG_TOBII_HOME=str(tmp_path))
    assert run.returncode
    assert "gazerig setup tobii --emulation-only" in run.stdout


def test_the_guides_examples_pass(tmp_path, tobii_sdks):
    guide = (ROOT / "docs/how-to/testing.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    assert_passes(run_pytest(tmp_path, {"test_gaze.py": "\n".join(blocks)}))


def test_the_dwell_keyboards_tests_pass(tmp_path):
    assert_passes(run_pytest(shutil.copytree(ROOT / "examples" / "dwell_keyboard", tmp_path / "project")))


def test_the_example_project_installs_and_passes(tmp_path):
    project, site = shutil.copytree(ROOT / "examples" / "my_tracker", tmp_path / "project"), tmp_path / "site"
    install = [
        "pip",
        "install",
        "--quiet",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        site,
        project,
    ]
    subprocess.run([uv.find_uv_bin(), *install], check=True, timeout=300)
    (project / "my_tracker.py").unlink()  # so that only the installed one can be found
    assert_passes(run_pytest(project, PYTHONPATH=str(site)))
