"""Reading or formatting in threads, while the work that needs the results goes on."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 2


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of which is None. Each is made while the one before is in use."""
    next_item = partial(next, items, None)
    context = copy_context()  # which says where warnings go
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(context.run, next_item)
        while (item := coming.result()) is not None:
            coming = pool.submit(context.run, next_item)
            yield item


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The result for each item, in order, with only a few in hand at once."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
