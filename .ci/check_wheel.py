"""Builds the wheel, compares it with the source, and runs the demo from it in a new environment elsewhere."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import tomli
from uv import find_uv_bin

CHECKOUT = Path(__file__).resolve().parent.parent
_LOAD_ENTRY_POINTS = (
    "import importlib.metadata as m; [point.load() for point in m.distribution('gazerig').entry_points]"
)


def main(scratch: Path) -> None:
    uv, environment = find_uv_bin(), scratch / "environment"
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    # uv builds by way of a source archive, so nothing left in build/ can get in.
    _run(scratch, uv, "build", "--quiet", "--python", sys.executable, "--out-dir", scratch, CHECKOUT)
    (wheel,) = scratch.glob("*.whl")
    _compare_with_source(wheel)

    _run(scratch, uv, "venv", "--quiet", "--python", sys.executable, environment)
    _run(scratch, uv, "pip", "install", "--quiet", "--python", environment, wheel)
    _run(scratch, programs / "gazerig", "demo", "--out", "first")
    if not (scratch / "first" / "report.html").stat().st_size:
        sys.exit("The demo wrote an empty report.")
    if "Compiling" in _run(scratch, programs / "gazerig", "demo", "--out", "second"):
        sys.exit("The demo compiled again on its second run.")

    _run(scratch, uv, "pip", "install", "--quiet", "--python", environment, "pytest")
    _run(scratch, programs / "python", "-c", _LOAD_ENTRY_POINTS)
    print(f"{wheel.name} holds all the source and nothing else, and its demo runs.")


def _compare_with_source(wheel: Path) -> None:
    project = tomli.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    source = {
        f"{package.replace('.', '/')}/{path.relative_to(CHECKOUT / folder).as_posix()}"
        for package, folder in project["tool"]["setuptools"]["package-dir"].items()
        for path in (CHECKOUT / folder).rglob("[!.]*")
        if path.is_file() and path.parent.name != "__pycache__"
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    problems = [
        *(f"{name} is not in the wheel. Add it to package-data." for name in sorted(source - packed)),
        *(f"{name} is in the wheel, but not in the source folders." for name in sorted(packed - source)),
    ]
    if problems:
        sys.exit("\n".join(problems))


def _run(folder: Path, *command: str | Path) -> str:
    """What it printed, on both streams."""
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(map(str, command))} exited with {done.returncode}.")
    return done.stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
