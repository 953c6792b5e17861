# /// script
# requires-python = ">=3.10"
# dependencies = ["py-rattler>=0.28,<0.31", "uv>=0.8"]
# ///
"""Runs the demo, and the tests of what happens in a lab, on Windows Python under wine.

Usage: windows.py FOLDER [PYTEST ARGUMENTS]. FOLDER keeps the Python and wine's prefix between runs.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rattler
from uv import find_uv_bin

CHECKOUT = Path(__file__).resolve().parent.parent
TESTS = [
    "drivers",
    "presenter",
    "recorder",
    "programs/experiment",
    "storage/test_journal.py",
    "storage/test_held_files.py",
]
PROGRAMS = ("wine", "wineserver", "x86_64-w64-mingw32-gcc", "Xvfb")
PYTHON_VERSION = "3.10"  # the Tobii SDK's; and 3.12 crashes in wine 8
TOBII_SDKS = ("1.11.0", "2.1.0")
# No pylsl: its discovery multicasts, and no network namespace confines it here.
TEST_PACKAGES = ("hypothesis", "pandas", "pip", "pypdfium2", "pytest", "pytest-xdist")

# Extensions written in Rust take their random numbers from a library that wine 8 lacks.
_BCRYPT_PRIMITIVES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""
# pyserial needs this function, which wine 8 lacks too, only to word an error.
_SITE_CUSTOMIZE = """
import ctypes
ctypes.WinDLL.CM_MapCrToWin32Err = staticmethod(lambda code, default: default)
"""


class Windows:
    def __init__(self, folder: Path, x_display: str) -> None:
        self._python, self._prefix = folder / "python", folder / "prefix"
        self._packages, self._ready = self._python / "Lib" / "site-packages", folder / "ready"
        # Under CI, a test that needs a program of Linux would fail where it should skip.
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("WAYLAND_DISPLAY", "GAZERIG_DATA", "CI")
        } | {
            "DISPLAY": x_display,
            "LC_ALL": "C.UTF-8",  # or wine cannot store a file name that is not ASCII
            "WINEPREFIX": str(self._prefix),
            "WINEPATH": _windows_path(self._python / "Library" / "bin"),
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;ucrtbase=n,b",
            "WINEDEBUG": "-all",
            "GAZERIG_TOBII_HOME": _windows_path(self._python / "tobii-sdk"),
            "GAZERIG_TOBII_EMULATED_ONLY": "1",
        }

    def set_up(self) -> None:
        """Do what is needed only once, or again when this file has changed."""
        recipe = Path(__file__).read_text("utf-8")
        if self._ready.exists() and self._ready.read_text("utf-8") == recipe:
            return
        print("Setting up Windows Python and wine.", flush=True)
        shutil.rmtree(self._python, ignore_errors=True)
        asyncio.run(self._fetch_python())
        (self._packages / "sitecustomize.py").write_text(_SITE_CUSTOMIZE, "utf-8")
        for version in TOBII_SDKS:
            _install(self._python / "tobii-sdk" / version, "--no-deps", f"tobii-research=={version}")
        self._wine("wineboot", "--init")
        self._wine("winecfg", "-v", "win10")
        library = self._prefix / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
        if not library.exists():
            compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-ladvapi32", "-o", str(library)]
            subprocess.run(compiler, input=_BCRYPT_PRIMITIVES, text=True, check=True)
        self._ready.write_text(recipe, "utf-8")

    def install_gazerig(self, scratch: Path) -> None:
        build = [find_uv_bin(), "build", "--quiet", "--python", sys.executable, "--out-dir", str(scratch)]
        subprocess.run([*build, str(CHECKOUT)], check=True)
        (wheel,) = scratch.glob("*.whl")
        _install(self._packages, "--reinstall-package", "gazerig", str(wheel), *TEST_PACKAGES)

    def python(self, *arguments: str, folder: Path = CHECKOUT) -> None:
        self._wine(str(self._python / "python.exe"), *arguments, folder=folder)

    def shut_down(self) -> None:
        """End the processes of this prefix, and of no other."""
        subprocess.run(["wineserver", "--kill"], env=self._environment, check=False)

    async def _fetch_python(self) -> None:
        packages = await rattler.solve(
            ["conda-forge"], [f"python={PYTHON_VERSION}"], platforms=["win-64", "noarch"]
        )
        await rattler.install(
            packages, self._python, platform=rattler.Platform("win-64"), show_progress=False
        )

    def _wine(self, *command: str, folder: Path = CHECKOUT) -> None:
        # Windows Python cannot start on a terminal or file of Linux, so it writes to a pipe. Wine's own
        # services inherit that pipe, so the end of the program counts, and not the end of its output.
        relay = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        assert relay.stdin
        with relay.stdin as pipe:
            done = subprocess.run(
                ["wine", *command], cwd=folder, env=self._environment, input=b"", stdout=pipe, stderr=pipe
            )
        if done.returncode:
            sys.exit(f"Under wine, {' '.join(command)} exited with {done.returncode}.")


def _install(target: Path, *requirements: str) -> None:
    platform = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION]
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable, *platform]
    subprocess.run([*install, "--only-binary", ":all:", "--target", str(target), *requirements], check=True)


@contextmanager
def _virtual_screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def _windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def main(windows: Windows, scratch: Path, pytest_arguments: list[str]) -> None:
    windows.set_up()
    windows.install_gazerig(scratch)
    if not pytest_arguments:
        windows.python("-m", "gazerig", "demo", "--out", "demo", folder=scratch)
        if not (scratch / "demo" / "report.html").stat().st_size:
            sys.exit("The demo wrote an empty report.")
        pytest_arguments = ["--numprocesses=2", "--dist=worksteal", *(f"tests/{name}" for name in TESTS)]
    windows.python("-m", "pytest", "-p", "no:cacheprovider", *pytest_arguments)


if __name__ == "__main__":
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        sys.exit(f"This needs {', '.join(missing)}. .ci/run names the Debian packages.")
    with tempfile.TemporaryDirectory() as temporary, _virtual_screen() as screen:
        system = Windows(Path(sys.argv[1]).resolve(), screen)
        try:
            main(system, Path(temporary), sys.argv[2:])
        finally:
            system.shut_down()
