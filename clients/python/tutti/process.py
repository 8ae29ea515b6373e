"""What a forked child must not share with its parent."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


def this_process() -> tuple[int, int]:
    """A descendant may get a dead ancestor's pid, and a fork from C may run no Python hook."""
    return os.getpid(), _forks


class PerProcess(Generic[T]):
    """A value that each process makes for itself. It takes no lock, which a fork could copy held.

    Threads that race may each make one, of which only the first is kept.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[tuple[int, int], T] = {}

    def get(self) -> T:
        process = this_process()
        if process not in self._values:
            self._values.setdefault(process, self._make())
        return self._values[process]

    def __reduce__(self) -> tuple[object, ...]:
        return PerProcess, (self._make,)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A TemporaryDirectory would also be removed by any forked child that exits."""
    owner = this_process()
    name = tempfile.mkdtemp(prefix="tutti-")
    try:
        yield Path(name)
    finally:
        if this_process() == owner:
            shutil.rmtree(name, ignore_errors=True)
