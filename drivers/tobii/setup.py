"""`gazerig setup tobii`: fetches the vendor's SDK, and a Python 3.10 to run it."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from gazerig.core.clock import SystemClock
from gazerig.core.errors import InputError, StorageError, TrackerError
from gazerig.core.progress import notes
from gazerig.drivers.helper_process.conversation import Refusal, new_helper
from gazerig.drivers.helper_process.link import ProcessLink
from gazerig.drivers.tobii.sdk import HOME_VARIABLE, LIBRARY, VERSIONS, Sdk, homes, remember, sdk_version
from gazerig.storage.held_files import move

_UV = (sys.executable, "-m", "uv")  # comes with the extra `tobii`
LICENCE = (
    "The Tobii Pro SDK is Tobii's proprietary software, not part of gazerig. Its use is subject to the Tobii "
    "Pro SDK licence agreement, which you should read: https://go.tobii.com/tobii-pro-sdk-license-agreement"
)
_NEEDS = (
    "The SDK needs a 64-bit Python 3.10 on Windows, macOS or Linux on x86-64. On Linux, 2.1.0 needs glibc 2.34 and "
    "1.11.0 the Avahi client library. On a Mac, 2.1.0 needs macOS 14 and 1.11.0 an Intel Python."
)
_PATIENCE_S = 600


@dataclass(frozen=True)
class TobiiSetup:
    """What was prepared. Emulation works in any case.

    Attributes
    ----------
    python : str or None
        The interpreter in which the SDK was seen to load; None if real trackers cannot be used yet.
    problem : str or None
        Why they cannot, and the remedy; None also if only emulation was asked for.
    """

    version: str
    folder: Path
    python: str | None = None
    problem: str | None = None


def setup_tobii(
    sdk: str = VERSIONS[0], *, python: str | None = None, emulation_only: bool = False
) -> TobiiSetup:
    """Prepare `tobii` and `emulated:tobii`, after logging the SDK's licence. It looks for no tracker.

    Parameters
    ----------
    sdk : str
        "2.1.0", or "1.11.0" for discontinued trackers. The one set up last is the default.
    python : str, optional
        A Python 3.10. By default uv finds one, or downloads it.
    emulation_only : bool
        Fetch only the SDK.

    Returns
    -------
    TobiiSetup
        The SDK's `version` and `folder`, and the `python` that loads it or else the `problem`.

    Raises
    ------
    TrackerError
        If the SDK cannot be fetched.
    """
    if python and emulation_only:
        raise InputError(
            "--python is for real trackers, so it does nothing with --emulation-only. Leave one out."
        )
    version, home = sdk_version(sdk), homes()[0]
    if python and not (python := shutil.which(Path(python).expanduser())):
        raise InputError("There is no such program as --python names. Give the full path of a Python 3.10.")
    notes.info(LICENCE)
    folder, proven, problem = home / version, None, None
    try:
        if not emulation_only:
            try:
                proven = _prepare(Sdk(str(Path(python or _python_310()).absolute()), folder, version))
            except TrackerError as error:
                problem = str(error)
        if not _holds_sdk(folder):
            _fetch_for_emulation(version, folder)
        remember(home, version, proven)
    except OSError as error:
        raise StorageError(
            f"Cannot write to {home}: {error.strerror}. Name another folder in {HOME_VARIABLE}."
        ) from error
    return TobiiSetup(version, folder, proven, problem)


def _prepare(sdk: Sdk) -> str:
    """Give its Python once the SDK has loaded there. A copy that does not load may be another system's."""
    assert sdk.folder and sdk.version
    stale = ""
    if _holds_sdk(sdk.folder):
        try:
            return _prove_that_it_loads(sdk)
        except TrackerError as error:
            stale = str(error)
    try:
        _fetch(sdk.version, sdk.folder, sdk.python)
    except TrackerError as error:
        raise TrackerError(f"{stale or _NEEDS} No build for {sdk.python} could be had. {error}") from error
    return _prove_that_it_loads(sdk)


def _holds_sdk(folder: Path) -> bool:
    return (folder / "tobii_research.py").is_file()


def _fetch_for_emulation(version: str, folder: Path) -> None:
    """Where no build fits this system, another's Python layer serves."""
    try:
        _fetch(version, folder, sys.executable)
    except TrackerError:
        _fetch(version, folder, sys.executable, for_linux=True)


def _fetch(version: str, folder: Path, python: str, *, for_linux: bool = False) -> None:
    """The build for the system and processor of `python`. Each installer knows its own index."""
    notes.info(f"Fetching tobii-research {version}{', for emulation only' * for_linux}.")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-input",
        "--disable-pip-version-check",
    ]
    uv = [*_UV, "pip", "install", "--python", python]
    wheel = ["--no-deps", "--only-binary", ":all:", "--python-version", "3.10", f"tobii-research=={version}"]
    installers = (
        pip + ["--platform", "manylinux2014_x86_64"] * for_linux,
        uv + ["--python-platform", "x86_64-manylinux2014"] * for_linux,
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    for installer in installers:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            target = Path(scratch, "sdk")
            try:
                _run([*installer, "--target", str(target), *wheel])
            except TrackerError as error:
                failures.append(str(error))
                continue
            shutil.rmtree(folder, ignore_errors=True)
            move(target, folder)
            return
    raise TrackerError(
        f"Cannot fetch tobii-research {version}. Check the network, and the package index of pip or uv. "
        f"pip said: {failures[0]} uv said: {failures[1]}"
    )


def _python_310() -> str:
    if sys.version_info[:2] == (3, 10):
        return sys.executable
    if not find_spec("uv"):
        raise TrackerError(
            'To find or fetch a Python 3.10, run pip install "gazerig[tobii]" and then this again. '
            "Or name one: `gazerig setup tobii --python PATH`."
        )
    # A pyenv shim for a version that is not active fails, and stops uv's search.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*pyenv.glob("versions/3.10*/bin"), *pyenv.glob("versions/3.10*")]
    folders += [Path(folder) for folder in os.get_exec_path() if Path(folder).name != "shims"]
    path = os.pathsep.join(map(str, folders))
    find = [*_UV, "python", "find", "--no-project", "--system", "cpython@3.10"]
    try:
        return _run(find, PATH=path)
    except TrackerError:
        notes.info("Fetching Python 3.10.")
    try:
        _run([*_UV, "python", "install", "--no-bin", "--no-registry", "cpython@3.10"], PATH=path)
        return _run(find, PATH=path)
    except TrackerError as error:
        raise TrackerError(
            "No Python 3.10 was found, and none could be downloaded. Install one, and run "
            f"`gazerig setup tobii --python PATH`. uv said: {error}"
        ) from error


def _prove_that_it_loads(sdk: Sdk) -> str:
    clock = SystemClock()
    try:
        with new_helper(ProcessLink(sdk.program, clock), LIBRARY, clock):
            return sdk.python
    except Refusal as refusal:
        raise TrackerError(f"Under {sdk.python}, {refusal}. {_NEEDS}") from refusal


def _run(command: list[str], **environment: str) -> str:
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | environment,
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired as error:
        raise TrackerError(f"nothing for {_PATIENCE_S // 60} minutes.") from error
    if result.returncode:
        raise TrackerError(" ".join(result.stderr.split())[-300:])
    return result.stdout.strip()
