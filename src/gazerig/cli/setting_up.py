"""Commands that prepare a machine for a tracker."""

from typing import Annotated

import typer

from gazerig.cli import options

app = typer.Typer()
_setup = typer.Typer(no_args_is_help=True, help="Prepare this machine for a kind of tracker.")
app.add_typer(_setup, name="setup", rich_help_panel=options.TRACKERS)


@_setup.command()
def tobii(
    sdk: Annotated[
        str, typer.Option(metavar="VERSION", help="2.1.0, or 1.11.0 for discontinued trackers.")
    ] = "2.1.0",
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="A Python 3.10.", show_default="found or downloaded")
    ] = None,
    emulation_only: Annotated[
        bool, typer.Option("--emulation-only", help="Only what emulated:tobii needs.")
    ] = False,
) -> None:
    """Fetch Tobii's SDK, which has a licence of its own, and a Python 3.10 to run it."""
    from gazerig.core.progress import notes
    from gazerig.drivers.tobii.setup import setup_tobii

    result = setup_tobii(sdk, python=python, emulation_only=emulation_only)
    print(f"Tobii SDK {result.version} is in {result.folder}. emulated:tobii is ready.")
    if result.python:
        print(f"Real trackers are ready, under {result.python}. List them: gazerig trackers")
    if result.problem:
        notes.warning(f"Real trackers cannot be used yet. {result.problem}")
