"""Lets the next block of a file be parsed while the last is worked on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Block = TypeVar("Block")


def one_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """The same blocks, and any error in its turn. Each after the first is made in a thread, a step early."""
    block, context = next(blocks, None), copy_context()  # which holds the user's encoding
    with ThreadPoolExecutor(1, "gazerig-reader") as reader:
        while block is not None:
            coming = reader.submit(lambda: context.run(next, blocks, None))
            yield block
            block = coming.result()
