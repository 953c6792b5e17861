"""Set-up from a folder of wheels, with no index and no download."""

import logging
import os
import sys
import sysconfig
import zipfile
from importlib import metadata

import pytest
from typer.testing import CliRunner

import gazerig
from gazerig.backends.trackers import find_backend
from gazerig.cli.setting_up import app
from gazerig.drivers.tobii.sdk import HOME_VARIABLE, find_sdk
from gazerig.drivers.tobii.setup import setup_tobii

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        any(metadata.distributions(name="tobii_research")), reason="this Python has an SDK of its own"
    ),
]


def add_wheel(folder, version, tag, code="__version__ = 'dummy'"):
    with zipfile.ZipFile(folder / f"tobii_research-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr("tobii_research.py", code)
        info = f"tobii_research-{version}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tobii-research\nVersion: {version}\n"
        )
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    add_wheel(wheels, "1.11.0", "py3-none-any")
    environment = {
        **{HOME_VARIABLE: tmp_path / "home", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": wheels},
        **{"PIP_CONFIG_FILE": os.devnull, "UV_OFFLINE": 1, "UV_NO_CACHE": 1, "UV_PYTHON_DOWNLOADS": "never"},
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "home"


@pytest.fixture
def fetched(home):
    (home / "2.1.0").mkdir(parents=True)
    (home / "2.1.0/tobii_research.py").write_text("raise ImportError('GLIBC_2.34 not found')")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tobii", "Run `gazerig setup tobii`"),
        ("emulated:tobii", "Run `gazerig setup tobii`"),
        ("emulated:tobii?sdk=1.11", "Run `gazerig setup tobii --sdk 1.11.0`"),
        ("tobii?sdk=3", "Choose 2.1.0 or 1.11.0"),
        ("tobii?python=no-such-python", "no program"),
        ("tobii?licence=missing", "does not exist"),
    ],
)
def test_an_address_says_what_it_lacks(address, message):
    with pytest.raises(gazerig.GazerigError, match=message):
        find_backend(address)


def test_setup_names_the_licence_first_and_prepares_both_uses(home, python_310, caplog):
    with caplog.at_level(logging.INFO, "gazerig"):
        result = CliRunner().invoke(app, ["setup", "tobii", "--sdk", "1.11"])
    assert "Real trackers are ready" in result.output
    assert "license-agreement" in caplog.messages[0]
    assert find_sdk(emulated=True).folder == find_sdk().folder == home / "1.11.0"
    assert "3.10" in find_sdk().python or find_sdk().python == sys.executable


@pytest.mark.skipif(sys.version_info[:2] == (3, 10), reason="this is a Python 3.10")
def test_without_a_python_310_emulation_is_still_ready(fetched, tmp_path, monkeypatch):
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "nothing"))
    assert "--python PATH" in setup_tobii().problem
    assert find_sdk(emulated=True).python == sys.executable
    with pytest.raises(gazerig.TrackerError, match=r"needs a Python 3\.10"):
        find_sdk()


def test_an_sdk_that_does_not_load_is_found_out_at_setup(fetched):
    result = setup_tobii(python=sys.executable)
    assert result.python is None
    assert "GLIBC_2.34 not found" in result.problem


def test_an_index_without_the_sdk_leaves_nothing_behind(home):
    with pytest.raises(gazerig.TrackerError, match=r"Cannot fetch tobii-research 2\.1\.0"):
        setup_tobii()
    assert not list(home.iterdir())


def test_a_copy_that_does_not_load_is_replaced_by_the_build_for_the_named_python(
    fetched, tmp_path, python_310
):
    platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    add_wheel(tmp_path / "wheels", "2.1.0", f"cp310-cp310-{platform}")
    result = setup_tobii(python=python_310)
    assert (result.python, result.problem) == (python_310, None)


@pytest.mark.skipif(os.name != "posix", reason="the other system's Python is a shell script")
def test_another_systems_build_serves_only_emulation_and_set_up_says_so(home, tmp_path, python_310):
    add_wheel(tmp_path / "wheels", "2.1.0", "cp310-cp310-manylinux2014_x86_64")
    (other := tmp_path / "python").write_text(
        f'#!/bin/sh\n_PYTHON_HOST_PLATFORM=linux-aarch64 exec {python_310} "$@"'
    )
    other.chmod(0o755)
    result = setup_tobii(python=str(other))
    assert result.python is None
    assert f"No build for {other} could be had" in result.problem
    assert find_sdk(emulated=True).folder == home / "2.1.0"
