"""The program of release 0.1.0, built from this repository's history on first use."""

import fcntl
import shutil
import subprocess
import tempfile
from pathlib import Path

from conftest import ROOT

COMMIT = "53305d1"
PROGRAM = Path.home() / ".cache" / "tutti" / f"release-{COMMIT}" / "tutti"


def build():
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        # Optimising would take several times as long, and changes no answer.
        configure = ["cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"]
        subprocess.run(configure, cwd=source, check=True)
        subprocess.run(["ninja", "-C", "build", "tutti"], cwd=source, check=True)
        Path(shutil.copy(f"{source}/build/bin/tutti", PROGRAM.with_suffix(".new"))).rename(PROGRAM)


def program():
    """Its path, or None if the history lacks the commit."""
    PROGRAM.parent.mkdir(parents=True, exist_ok=True)
    with (PROGRAM.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not PROGRAM.exists():
            known = subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True)
            if known.returncode != 0:
                return None
            build()
    return str(PROGRAM)
