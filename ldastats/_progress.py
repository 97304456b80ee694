"""Long work: showing its progress, and sharing it among workers."""

import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from ldastats._messages import collected_warnings
from ldastats.exceptions import InputError, Note, Option

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 1.0

# Work within work, such as the folds of one permutation, has no bar of its own.
_is_inner_work: ContextVar[bool] = ContextVar("is_inner_work", default=False)
# Nor does the work within one worker's task start workers of its own.
_is_in_task: ContextVar[bool] = ContextVar("is_in_task", default=False)


def is_terminal(stream: object) -> bool:
    """Whether a stream is a terminal. What stands in for one need have no more than `write`."""
    isatty = getattr(stream, "isatty", None)
    try:
        return isatty is not None and bool(isatty())
    except ValueError:  # it is closed
        return False


def is_watched() -> bool:
    """Whether someone is at a terminal or a notebook. A log or a pipe gets no bars."""
    return is_terminal(sys.stderr) or "ipykernel" in sys.modules


@contextmanager
def _raised(flag: ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[Callable[[int], object]]:
    if _is_inner_work.get() or not is_watched():
        yield lambda steps: None
        return
    from tqdm import tqdm  # it is slow to import, and most programs are not watched

    with tqdm(desc=title, total=total, unit="", delay=_QUIET_SECONDS, leave=False) as bar:
        yield bar.update


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """A bar for a block that lasts over a second. It gives the function that counts steps done."""
    with _bar(title, total) as advance, _raised(_is_inner_work):
        yield advance


def each_with_progress(
    items: Iterable[Item], title: str, size: Callable[[Item], int] = lambda item: 1
) -> Iterator[Item]:
    """The same items, counted by their `size` on a bar of their own if the loop over them lasts."""
    with _bar(title, len(items) if isinstance(items, list) else None) as advance:
        for item in items:
            yield item
            advance(size(item))


def print_above_bars(line: str) -> None:
    """Write a line to standard error, without garbling any bar."""
    if not is_watched():
        print(line, file=sys.stderr)
        return
    from tqdm import tqdm

    tqdm.write(line, sys.stderr)


def check_jobs(n_jobs: object) -> None:
    """Refuse a number of workers that joblib would not take."""
    is_whole = isinstance(n_jobs, numbers.Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (is_whole and n_jobs != 0):
        raise InputError(
            (Option("n_jobs"), f" must be a number of workers, not {n_jobs!r}."),
            "Use -1 for one on each core.",
        )


def _run(task: Callable[[Item], Result], item: Item) -> tuple[Result, list[Note]]:
    """One task. Its warnings come back as values, since another process's would be lost."""
    with _raised(_is_inner_work), _raised(_is_in_task), collected_warnings() as notes:
        return task(item), notes


def _run_each(
    task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterable[tuple[Result, list[Note]]]:
    if _is_in_task.get():
        return (_run(task, item) for item in items)
    import joblib  # it is slow to import, and most programs do not resample

    calls = (joblib.delayed(_run)(task, item) for item in items)
    workers = None if n_jobs is None else int(n_jobs)
    try:
        parallel = joblib.Parallel(workers, return_as="generator")
    except ValueError:  # some backends, such as multiprocessing, give their results all at once
        parallel = joblib.Parallel(workers)
    return parallel(calls)


def in_parallel(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    title: str,
    total: int,
    n_jobs: int | None = None,
) -> tuple[list[Result], list[Note]]:
    """The result of `task` for each item, in order, and the warnings that the tasks gave.

    With `n_jobs=None`, joblib's own configuration decides where they run. A task must draw no
    random numbers but from a seed in its item, so that the workers do not matter.
    """
    check_jobs(n_jobs)
    results = []
    notes: dict[Note, None] = {}
    with progress(title, total) as advance:
        for result, task_notes in _run_each(task, items, n_jobs):
            results.append(result)
            notes |= dict.fromkeys(task_notes)
            advance(1)
    return results, list(notes)
