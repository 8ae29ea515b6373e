"""A fleet of release 0.1.0 is upgraded under load, by the steps of ansible/upgrade.yml."""

import first_release
import pytest
from conftest import RELEASE
from fleet_fixture import Fleet, eventually
from services import BUCKET, Minio, isolate
from upgrade_load import Client, under_load

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def old_program():
    return first_release.program() or pytest.skip(f"needs commit {first_release.COMMIT} in git")


@pytest.fixture
def store(request, tmp_path, monkeypatch):
    """The first arguments of a Fleet."""
    if request.param == "directory":
        yield [tmp_path]
        return
    isolate(monkeypatch, tmp_path)
    with Minio(tmp_path).running() as minio:
        yield [tmp_path, f"s3://{BUCKET}/db", minio.settings(minio.port)]


def is_ready(node):
    return node.is_listening() and node.request("GET", "/readyz")[0] == 200


def upgrade(fleet, order):
    for node in order:
        node.stop()
    fleet.program = RELEASE
    for node in order:
        node.program = RELEASE
        node.start()
        eventually(node.is_listening)
    eventually(lambda: all(map(is_ready, fleet)))
    fleet.text("rebuild", fleet["a"].url)


@pytest.mark.parametrize(
    ("store", "order"),
    [("directory", "abc"), ("directory", "cba"), ("bucket", "abc")],
    indirect=["store"],
)
def test_an_upgrade_loses_no_write_and_gives_no_wrong_answer(store, old_program, order):
    """Ansible takes each step on all hosts together, so a step may reach the store's node first
    or last."""
    with Fleet(*store, program=old_program) as fleet:
        fleet.launch("a", "b", "c")
        nodes = [node.request for node in fleet]
        with under_load(nodes) as expected:
            upgrade(fleet, [fleet[name] for name in order])
        fleet.settle()
        fleet["a"].stop()
        assert Client(nodes).hits() == expected
