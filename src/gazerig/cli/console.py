"""What the command line prints. Results go to standard output, and everything else to standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazerig.core.results import Results, readable


class _Notes(logging.Handler):
    """Says each thing once, however many readers or files give rise to it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            print(f"Note: {message}" if record.levelno >= logging.WARNING else message, file=sys.stderr)


@contextmanager
def showing_notes() -> Iterator[None]:
    logger, handler = logging.getLogger("gazerig"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_saved(what: str, folder: Path, *, finished: bool) -> None:
    ending = "" if finished else " The run was stopped early; add --resume to go on."
    print(f"Saved {what} in {folder}.{ending}")


def print_values(values: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(values, allow_nan=False))
        return
    width = max(map(len, values))
    for name, value in values.items():
        print(f"{name:<{width}}  {readable(value)}")


def print_study(result: Mapping[str, Any], *, as_json: bool) -> None:
    """Its `tables` and `remarks`."""
    if as_json:
        print_values(result, as_json=True)
    else:
        print(Results(result))
