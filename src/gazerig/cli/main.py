"""The `gazerig` command."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from gazerig.cli import (
    analysing,
    browsing,
    devices,
    emulating,
    images,
    planning,
    running,
    scoring,
    searching,
    setting_up,
    studying,
)
from gazerig.cli.console import showing_notes
from gazerig.core.errors import GazerigError
from gazerig.core.flag_names import keeping_flags

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _module in (
    running,
    searching,
    images,
    browsing,
    planning,
    analysing,
    scoring,
    studying,
    devices,
    emulating,
    setting_up,
):
    app.add_typer(_module.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gazerig {version('gazerig')}")
        raise typer.Exit


@app.callback()
def _gazerig(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Eye tracking in reading and search, on real, emulated and simulated trackers."""


@keeping_flags()
def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0, with 2 after one message that names a problem, or with 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path that the console cannot spell is no reason to fail
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with showing_notes():
            app(arguments, prog_name="gazerig")
    except GazerigError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # such as a path that is too long even to be looked for
        print(
            f"Error: {error.strerror or error}: {str(error.filename or '')[:200]}".removesuffix(": "),
            file=sys.stderr,
        )
        sys.exit(2)
