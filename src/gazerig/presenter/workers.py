"""Where a program's slow work is done, so that drawing and acquisition do not wait for it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

Outcome = TypeVar("Outcome")


class Worker(Protocol):
    """Does jobs in the order given, as a `ThreadPoolExecutor` with one thread does."""

    def submit(self, job: Callable[[], Outcome], /) -> Future[Outcome]: ...


class InlineWorker:
    """A `Worker` for virtual time, in which a job takes none."""

    def submit(self, job: Callable[[], Outcome], /) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(job())
        return future
