"""Release 0.1.0, built from this repository's history on first use."""

import fcntl
import subprocess
from pathlib import Path

from conftest import ROOT

COMMIT = "53305d1"
CACHE = Path.home() / ".cache" / "tutti" / f"release-{COMMIT}"
SOURCE = CACHE / "source"


def unpack():
    draft = CACHE / "draft"
    draft.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=draft, check=True)
    draft.rename(SOURCE)


def build():
    """Builds it in SOURCE/build. False if the history lacks the commit."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not SOURCE.exists():
            known = subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True)
            if known.returncode != 0:
                return False
            unpack()
        # Optimising would take several times as long, and changes no answer.
        configure = ["cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"]
        if not (SOURCE / "build/build.ninja").exists():
            subprocess.run(configure, cwd=SOURCE, check=True)
        subprocess.run(["ninja", "-C", "build", "tutti", "library"], cwd=SOURCE, check=True)
    return True


def program():
    """Its path, or None if the history lacks the commit."""
    return str(SOURCE / "build/bin/tutti") if build() else None
