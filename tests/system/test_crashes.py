"""SIGKILL at random moments. TUTTI_SEED chooses the work and the delays.

Under a sanitizer most kills would land in its start-up, so this uses the release build.
"""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

import pytest
from conftest import RELEASE, lines

pytestmark = pytest.mark.slow

KILLS = 200
IDS = [f"d{number}" for number in range(300)]


def apply(documents, write):
    gone = set(write.get("delete", []))
    documents = {key: value for key, value in documents.items() if key not in gone}
    return documents | {each["id"]: each for each in write["upsert"]}


class History:
    """A database, and the documents that it must hold."""

    def __init__(self, folder, seed):
        self.folder = folder
        self.random = random.Random(seed)
        self.documents = {}
        self.stamp = 0
        self.seconds = {}

    def argv(self, command, *arguments):
        return [RELEASE, command, self.folder / "db", *arguments, "--json", "--threads", "1"]

    def run(self, *arguments):
        done = subprocess.run(self.argv(*arguments), capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def run_and_kill(self, command, *arguments):
        """Returns the whole lines that it printed, and whether it was still there to be killed.

        A command's first run is left alone, and shows how long it takes.
        """
        output = self.folder / "output"
        with output.open("w") as out:
            process = subprocess.Popen(self.argv(command, *arguments), stdout=out)
        start = time.monotonic()
        if command in self.seconds:
            time.sleep(self.random.uniform(0, self.seconds[command]))
            process.kill()
        status = process.wait(timeout=60)
        assert status in (0, -signal.SIGKILL)
        elapsed = time.monotonic() - start
        # The range creeps up until some runs finish, so that kills reach a command's last moments.
        self.seconds[command] = self.seconds[command] * 1.05 if status else elapsed
        return [json.loads(line) for line in output.read_text().split("\n")[:-1]], status != 0

    def new_documents(self, count):
        """No two calls give the same, so each state of the database can be told from the others."""
        self.stamp += 1
        ids = self.random.sample(IDS, count)
        return [{"id": key, "n": self.stamp, "text": f"{key} in batch {self.stamp}"} for key in ids]

    def new_write(self):
        return {"delete": self.random.sample(IDS, 2), "upsert": self.new_documents(4)}

    def file(self, rows):
        path = self.folder / "input.jsonl"
        path.write_text(lines(rows))
        return path

    def write(self):
        writes = [self.new_write() for _ in range(12)]
        width = self.random.choice(["1", "4"])
        answers, killed = self.run_and_kill(
            "write", "--requests", self.file(writes), "--parallel", width
        )
        states = [self.documents]
        for write in writes:
            states.append(apply(states[-1], write))
        assert all("version" in answer for answer in answers), answers
        return states[len(answers) :], killed

    def ingest(self):
        documents = self.new_documents(200)
        replace = self.random.choice([[], ["--replace"]])
        answers, killed = self.run_and_kill("ingest", self.file(documents), *replace)
        after = apply({} if replace else self.documents, {"upsert": documents})
        return [self.documents, after][len(answers) :], killed

    def compact(self):
        return [self.documents], self.run_and_kill("compact")[1]

    def cleanup(self):
        _, killed = self.run_and_kill("cleanup", "--keep-versions", "1", "--keep-seconds", "0")
        return [self.documents], killed

    def check(self, possible):
        found = {each["id"]: each for each in self.run("export")}
        assert found in possible
        (verified,) = self.run("verify")
        assert verified["documents"] == len(found)
        write = self.new_write()
        self.run("write", "--requests", self.file([write]))
        self.documents = apply(found, write)


def test_killed_commands_lose_nothing_and_leave_nothing_half_done(tmp_path):
    history = History(tmp_path, int(os.environ.get("TUTTI_SEED", "1")))
    first = history.new_documents(200)
    history.run("ingest", history.file(first), "--shards", "2")
    history.documents = apply({}, {"upsert": first})

    commands = [History.write, History.ingest, History.compact, History.cleanup]
    kills = Counter()
    while due := [each for each in commands if kills[each] < KILLS // len(commands)]:
        command = history.random.choice(due)
        possible, killed = command(history)
        kills[command] += killed
        history.check(possible)

    history.run("compact")
    history.run("cleanup", "--keep-versions", "1", "--keep-seconds", "0")
    (manifest,) = (tmp_path / "db/_versions").iterdir()
    checkpoints = json.loads(manifest.read_text())["checkpoints"]
    assert len(list((tmp_path / "db/segments").iterdir())) == 2 + len(checkpoints)
    history.check([history.documents])
