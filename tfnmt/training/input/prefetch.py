"""Works through an iterator ahead of its consumer."""

import contextlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")


@contextlib.contextmanager
def prefetched(endless: Iterator[_Item], count: int) -> Iterator[Iterator[_Item]]:
    """The same items, made `count` ahead on a thread that ends with the block.

    An error is raised where its item would have come.
    """
    thread = ThreadPoolExecutor(1, "tfnmt-input")
    pending = deque(thread.submit(next, endless) for _ in range(count))

    def items() -> Iterator[_Item]:
        while True:
            item = pending.popleft().result()
            pending.append(thread.submit(next, endless))
            yield item

    try:
        yield items()
    finally:
        thread.shutdown(cancel_futures=True)
