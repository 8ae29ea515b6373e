"""One fleet's life, from the first deploy on, and then the upgrade of a fleet of release 0.1.0.

The tests run in order: `./dev test deploy`.
"""

import http.client
import itertools
import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import first_release
import pytest
from hosts import hosts_in, run
from upgrade_load import under_load

ROOT = Path(__file__).resolve().parents[2]
FIRST = ["big", "pi", "small"]
OLD = ["old1", "old2", "old3"]
QUERY = {"text": "word3 word5", "vector": {"like": "7"}, "select": []}


class Site:
    def __init__(self, folder, hosts, names):
        self.folder, self.hosts, self.names = folder, hosts, names
        self.packages = shutil.copytree(ROOT / "build/packages", folder / "packages")
        self.output = ""

    def play(self, playbook, *arguments, names=None, source=ROOT, fails=False, **variables):
        hosts = {name: {"ansible_host": self.hosts[name].address} for name in names or self.names}
        variables = {
            "tutti_store": "/srv/tutti",
            "tutti_packages": str(self.packages),
            "tutti_ready_seconds": 30,
            "tutti_environment": {"AWS_SECRET_ACCESS_KEY": "not for 'logs'"},
            "ansible_user": "root",
            "ansible_ssh_common_args": shlex.join(self.hosts["big"].ssh_options()),
        } | variables
        given = {name: value for name, value in variables.items() if value is not None}
        inventory = self.folder / "inventory.json"
        inventory.write_text(json.dumps({"tutti": {"hosts": hosts, "vars": given}}))
        done = subprocess.run(
            ["ansible-playbook", "-v", "-i", inventory, playbook, *arguments],
            cwd=source / "ansible",
            env=os.environ | {"ANSIBLE_SSH_CONTROL_PATH_DIR": "/run/ansible"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        self.output += done.stdout
        assert (done.returncode != 0) == fails, done.stdout[-6000:] + done.stderr
        return done.stdout

    @property
    def token(self):
        return (self.folder / "tutti-credentials/token").read_text().strip()

    def request(self, name, method, path, body):
        trust = ssl.create_default_context(cafile=self.folder / "tutti-credentials/ca.pem")
        connection = http.client.HTTPSConnection(self.hosts[name].address, 7700, context=trust)
        try:
            headers = {"Authorization": f"Bearer {self.token}"}
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()

    def ask(self, name, path, body=None):
        status, answer = self.request(name, "POST" if body else "GET", path, body)
        assert status == 200, (name, answer)
        return answer

    def hits(self, name):
        return self.ask(name, "/v1/collections/default/search", QUERY)["hits"]

    def nodes(self):
        return {node["name"]: node for node in self.ask("big", "/v1/status")["nodes"]}

    def each(self, command):
        return [self.hosts[name].shell(command) for name in self.names]

    def processes(self):
        return self.each("systemctl show --property MainPID --value tutti")

    @contextmanager
    def under_queries(self):
        """A client goes on to the next node if one does not take its connection, as it would behind
        a load balancer. Any answer but the right one is a failure."""
        expected, stop, outcomes = self.hits("big"), threading.Event(), []

        def query():
            for name in itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(FIRST)):
                try:
                    outcomes.append(self.hits(name))
                except (ConnectionError, ssl.SSLEOFError):
                    continue
                except Exception as failure:
                    outcomes.append(failure)
                time.sleep(0.05)

        thread = threading.Thread(target=query)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        assert len(outcomes) > 20 and [each for each in outcomes if each != expected] == []


def changes(output):
    return sum(map(int, re.findall(r"changed=(\d+)", output)))


def stops_and_starts(output):
    return re.findall(r"TASK \[tutti : (Stop|Start) the node", output)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with hosts_in(tmp_path_factory.mktemp("hosts"), [*FIRST, "late", *OLD], arm64=["pi"]) as hosts:
        yield hosts


@pytest.fixture(scope="module")
def site(hosts, tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"), hosts, FIRST)


def test_one_playbook_makes_a_fleet_and_a_second_run_changes_nothing(site):
    site.play("deploy.yml")
    assert site.each("dpkg-query -W -f '${Architecture}' tutti") == ["amd64", "arm64", "amd64"]
    assert site.each("stat -c %U /proc/$(systemctl show -p MainPID --value tutti)") == ["tutti"] * 3
    documents = [
        {"id": i, "text": f"word{i % 7} word{i % 11}", "v": [i % n - 1.5 for n in range(2, 10)]}
        for i in range(500)
    ]
    site.ask("pi", "/v1/collections/default/documents", documents)
    assert len(site.hits("big")) == 10 and site.hits("big") == site.hits("pi") == site.hits("small")
    assert site.nodes()["pi"]["weight"] < site.nodes()["small"]["weight"]
    assert changes(site.play("deploy.yml")) == 0


def test_the_package_serves_a_user_and_systemd(site):
    host = site.hosts["small"]
    host.shell("printf 'id,title\\n1,white whale\\n' > a.csv && tutti ingest db a.csv")
    assert "white whale" in host.shell("tutti search db whales")
    complete = "COMP_WORDS=(tutti search --exp) COMP_CWORD=2; _tutti tutti; echo ${COMPREPLY[@]}"
    assert host.shell(f". /usr/share/bash-completion/completions/tutti; {complete}") == "--explain"
    assert ".SS profile" in host.shell("zcat /usr/share/man/man1/tutti.1.gz")
    host.shell("systemd-analyze verify --man=no tutti.service")
    host.shell("systemd-analyze security --threshold=20 tutti.service")


def test_a_mistake_stops_the_playbook_and_leaves_the_fleet_alone(site):
    before = site.processes(), site.each("cat /var/lib/tutti/node/node.yaml")
    assert "Set tutti_store" in site.play("deploy.yml", fails=True, tutti_store=None)
    assert "lacks small" in site.play("deploy.yml", names=FIRST[:2], fails=True)

    dpkg = site.hosts["late"].root / "usr/local/bin/dpkg"
    dpkg.write_text("#!/bin/sh\necho armhf\n")
    dpkg.chmod(0o755)
    assert "late is armhf" in site.play("add_node.yml", names=[*FIRST, "late"], fails=True)
    dpkg.unlink()

    run("ip", "link", "set", "late", "down")
    run("ip", "neighbour", "flush", "all")
    once = {"ansible_ssh_args": "-o ControlPath=none -o ConnectTimeout=2"}
    output = site.play("add_node.yml", names=[*FIRST, "late"], fails=True, **once)
    run("ip", "link", "set", "late", "up")
    assert "late cannot be reached" in output and changes(output) == 0
    assert before == (site.processes(), site.each("cat /var/lib/tutti/node/node.yaml"))


def offer(site, revision, **env):
    for architecture, build in (("amd64", "release"), ("arm64", "foreign")):
        command = ["packaging/deb.sh", architecture, f"build/{build}", "build/release"]
        run(*command, site.packages, cwd=ROOT, env=os.environ | {"TUTTI_REVISION": revision} | env)


def test_an_upgrade_fails_no_query(site):
    offer(site, "100000")
    before = site.processes()
    with site.under_queries():
        site.play("upgrade.yml")
    assert all(each.endswith("-100000") for each in site.each("dpkg-query -W tutti"))
    assert not set(before) & set(site.processes())


def test_a_package_with_another_protocol_stops_all_nodes_before_it_starts_any(site):
    offer(site, "100001", TUTTI_FINGERPRINT_SALT="another protocol")
    expected = site.hits("big")
    output = site.play("upgrade.yml")
    assert stops_and_starts(output) == ["Stop", "Start"]
    assert all(each.endswith("-100001") for each in site.each("dpkg-query -W tutti"))
    assert [site.hits(name) for name in FIRST] == [expected] * 3


def test_a_rotation_fails_no_query_and_no_secret_is_logged(site):
    def secrets():
        text = "\n".join(site.each("cat /var/lib/tutti/node/*.key"))
        return {line for line in text.splitlines() if not line.startswith("-----")}

    before = secrets()
    with site.under_queries():
        site.play("rotate_keys.yml")
    assert not before & secrets()
    for secret in (*before, *secrets(), site.token, "not for"):
        assert secret not in site.output


def test_a_node_joins_and_leaves_with_no_failed_query(site):
    everyone = [*FIRST, "late"]
    with site.under_queries():
        site.play("add_node.yml", names=everyone)
        assert site.hits("late") == site.hits("big") and site.nodes()["late"]["shards"]["default"]
        site.play("remove_node.yml", "-e", "tutti_remove=late", names=everyone)
    assert {name: node["state"] for name, node in site.nodes().items()} == dict.fromkeys(
        FIRST, "ready"
    )


def test_a_fleet_of_the_first_release_upgrades_with_no_lost_write_and_no_wrong_answer(
    hosts, tmp_path
):
    """That release's own script makes its package, and its own playbook deploys it."""
    assert first_release.build(), f"this needs commit {first_release.COMMIT} in git"
    site, source, packages = Site(tmp_path, hosts, OLD), first_release.SOURCE, tmp_path / "old"
    command = ["packaging/deb.sh", "amd64", "build", "build", packages]
    run(*command, cwd=source, env=os.environ | {"TUTTI_REVISION": "1"})
    site.play("deploy.yml", source=source, tutti_packages=str(packages))
    installed = "dpkg-query -W -f '${Version} ${Tutti-Protocol}' tutti"
    assert site.each(installed) == ["0.1.0-1"] * 3

    with under_load([partial(site.request, name) for name in OLD]):
        output = site.play("upgrade.yml")
        assert site.ask("old1", "/v1/verify", {"all_words": True})["stale"] == 0
    assert stops_and_starts(output) == ["Stop", "Start"]
    protocol = run(ROOT / "build/release/bin/tutti", "fleet", "protocol").strip()
    assert [each.split()[1] for each in site.each(installed)] == [protocol] * 3
