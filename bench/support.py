"""What every part of the benchmark needs: its error, its log and its cache."""

import argparse
import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


class BenchError(Exception):
    """A failure whose message tells the user all there is to know."""


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise BenchError(f"wrong answer: {what} is {got}, and should be {wanted}")


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def log(message: str) -> None:
    """Reports progress on standard error, which leaves standard output to the results."""
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None, stdin: str | None = None) -> str:
    """Runs a command and returns its output, or fails with what it complained of."""
    done = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        words = " ".join(map(str, command))
        complaint = done.stderr.strip() or done.stdout.strip()
        raise BenchError(f"`{words}` exited with {done.returncode}: {complaint}")
    return done.stdout


def cache_root() -> Path:
    """The folder that outlives a run. Anything in it may be deleted, and is then made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tutti"


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """Returns the cache's file or folder `name`, first having `make` create it if it is absent.

    `make` works at another path, which is renamed into place, so an entry is whole or absent.
    A second process that wants the same entry waits for the first.
    """
    path = cache_root() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log(f"waiting for another process to make {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            log(f"making {path}")
            with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
                draft = Path(scratch) / path.name
                make(draft)
                draft.rename(path)
    return path
