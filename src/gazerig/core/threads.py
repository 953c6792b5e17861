"""Shares work among the cores. Our kernels, numpy and polars let go of the interpreter while they run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Tell = Callable[[Any], None]

_MOST_THREADS = 4  # more would only wait for the interpreter, and each holds an item in memory
_MOST_AHEAD = 12  # keeps them busy while the caller works on a batch of results


def in_threads(
    job: Callable[[Item, Tell], Result], items: Sequence[Item], hear: Tell = lambda news: None
) -> Generator[Result, None, None]:
    """The result of `job(item, tell)` for each item, in order. Few are worked out ahead of the caller.

    What a job tells reaches `hear` in the caller's thread. Once the caller has stopped, telling ends the job.
    """
    if (count := min(os.cpu_count() or 1, _MOST_THREADS, len(items))) < 2:
        yield from (job(item, hear) for item in items)
        return
    calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
    has_stopped, started = threading.Event(), deque[Future[Result]]()

    def tell(news: Any) -> None:
        if has_stopped.is_set():
            raise CancelledError
        calls.put(partial(hear, news))

    def first_result() -> Result:
        while not started[0].done() or not calls.empty():
            calls.get()()
        return started.popleft().result()

    pool = ThreadPoolExecutor(count, "gazerig-analysis")
    try:
        for item in items:
            started.append(pool.submit(copy_context().run, job, item, tell))
            started[-1].add_done_callback(lambda _: calls.put(lambda: None))
            if len(started) > _MOST_AHEAD:
                yield first_result()
        while started:
            yield first_result()
    finally:
        has_stopped.set()
        pool.shutdown(cancel_futures=True)
