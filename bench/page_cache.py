"""Controls and observes what the kernel keeps of files: for one folder, or for one process."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.support import BenchError, run

CGROUPS = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")


class NoGroupError(Exception):
    """This machine does not let the benchmark limit a process's memory."""


def drop(folder: Path) -> None:
    """Evicts the folder's files, but for pages that a running process has mapped."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fdatasync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bytes_from_disk(pid: int) -> int:
    """All that the process has had read from a block device, by page faults and read-ahead too."""
    counts = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counts["read_bytes"])


def place_for_group(own_groups: str, root: Path = CGROUPS) -> tuple[Path, str]:
    """The folder in which to make a memory cgroup, and the name of the file that limits it."""
    if first := re.search(r"^\d+:memory:/(.*)", own_groups, re.MULTILINE):
        return root / "memory" / first[1], "memory.limit_in_bytes"
    if second := re.search(r"^0::/(.*)", own_groups, re.MULTILINE):
        # In version 2, a group with processes in it cannot limit children, unless it is the root.
        return root / Path(second[1]).parent, "memory.max"
    raise NoGroupError("this process is in no cgroup")


@contextmanager
def limited(limit: int) -> Iterator[tuple[str, ...]]:
    """Makes a cgroup of so many bytes, and yields the words that start a command in it.

    The limit covers the pages of files that the command is the first to read. The command must
    end before the group does.
    """
    with ExitStack() as stack:
        try:
            parent, limit_file = place_for_group(OWN_GROUPS.read_text())
            group = Path(tempfile.mkdtemp(prefix="tutti-bench-", dir=parent))
            stack.callback(group.rmdir)
            with (group / limit_file).open("r+") as file:
                file.write(str(limit))
            launcher = ("sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs"))
            run(*launcher, "true")
        except (OSError, BenchError) as error:
            raise NoGroupError(str(error)) from error
        yield launcher
