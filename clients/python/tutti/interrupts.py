"""Runs work that an interrupt may cancel, but never stop half way through a step.

A signal's handler runs on the main thread, between any two of its steps and not during a call into
C. So the work goes to another thread, while the main one only waits.
"""

import _thread
import threading
from collections.abc import Callable
from ctypes import c_int
from typing import TypeVar

T = TypeVar("T")

WAKE_S = 0.05
"""How often the main thread wakes, since a signal that another thread got does not wake it."""


def run_cancellable(work: Callable[[c_int], T], grace_s: float = -1) -> T:
    """Gives `work` a flag, which an interrupt sets to 1.

    The interrupt is raised once the work has ended, or after `grace_s` unless that is -1.
    """
    flag = c_int()
    if _thread.get_ident() != threading.main_thread().ident:
        return work(flag)
    results: list[T] = []
    errors: list[BaseException] = []
    working, ended = threading.Lock(), threading.Lock()
    ended.acquire()

    def run() -> None:
        with working:
            try:
                if not flag.value:
                    results.append(work(flag))
            except BaseException as error:
                errors.append(error)
        ended.release()

    try:
        try:
            _thread.start_new_thread(run, ())  # in one step, unlike Thread.start
        except RuntimeError:  # the interpreter is shutting down, or has no thread to spare
            run()
        while not ended.acquire(timeout=WAKE_S):
            pass
    except BaseException:
        flag.value = 1
        if working.acquire(timeout=grace_s):
            working.release()
        raise
    if errors:
        raise errors.pop()
    return results[0]
