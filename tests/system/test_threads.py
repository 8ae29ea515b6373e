"""`--threads` decides how many threads an ingest uses, and delays no error."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM


@pytest.mark.parametrize("threads", [1, 3])
def test_an_ingest_starts_a_helper_for_each_further_thread(tmp_path, threads):
    rows = [{"id": i, "text": "word " * 200} for i in range(1000)]
    command = [PROGRAM, "ingest", tmp_path / "db", "-", "--json", "--threads", str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ingest:
        # This is many times what a pipe holds, so by its end the ingest has parsed most of it.
        ingest.stdin.write("".join(json.dumps(row) + "\n" for row in rows).encode())
        ingest.stdin.flush()
        names = [path.read_text() for path in Path(f"/proc/{ingest.pid}/task").glob("*/comm")]
        outcome = json.loads(ingest.communicate()[0])
    assert names.count("tutti-helper\n") == threads - 1
    assert outcome["added"] == len(rows)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("rest", ["", '{"a": "half a li'])
def test_a_bad_line_is_reported_while_its_pipe_stays_open(tmp_path, threads, rest):
    command = [PROGRAM, "ingest", tmp_path / "db", "-", "--json", "--threads", str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ingest:
        ingest.stdin.write(('{"a": 1}\n' * 1000 + '{"a": tru}\n' + rest).encode())
        ingest.stdin.flush()
        assert ingest.wait(timeout=120) == 2
        error = json.loads(ingest.stderr.read())["error"]
    assert error["message"].startswith("standard input line 1001: broken JSON")
