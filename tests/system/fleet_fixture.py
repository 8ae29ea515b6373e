"""A fleet of real processes on loopback.

    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        fleet["b"].write(upsert=[{"id": "1"}])

Nodes run the Release build, or TUTTI_RELEASE: under AddressSanitizer, on a small machine, a live
node can be silent for long enough to be given up on.
"""

import json
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from conftest import RELEASE, lines
from ports import free_ports
from services import call

COLLECTION = "/v1/collections/default"


def eventually(probe, seconds=20):
    """Returns the first result of `probe` that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


@contextmanager
def steadily(*steps):
    """Repeats each step on a thread of its own during the block, and fails if one does.

    The block gets a function that waits until each step has been done so many more times.
    """
    stop, failures, counts = threading.Event(), [], [0] * len(steps)

    def repeat(index):
        try:
            while not stop.is_set():
                steps[index]()
                counts[index] += 1
        except BaseException as failure:
            failures.append(failure)

    def go_on(times):
        goals = [count + times for count in counts]
        eventually(lambda: failures or all(map(int.__ge__, counts, goals)), 60)
        if failures:
            raise failures[0]

    threads = [threading.Thread(target=repeat, args=(index,)) for index in range(len(steps))]
    for thread in threads:
        thread.start()
    try:
        yield go_on
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]


class Node:
    def __init__(self, fleet, name):
        self.fleet, self.name = fleet, name
        self.folder = fleet.path / name
        self.log = fleet.folder / f"{name}.log"
        self.port = self.listen_port = free_ports()
        self.program = fleet.program
        self.process = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.listen_port}"

    def start(self, **env):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "node", self.folder, "--threads", "2"],
                stdout=log,
                stderr=log,
                env=os.environ | self.fleet.env | env,
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(40) == 0, self.log.read_text()

    def configure(self, key, value):
        """Sets one of the keys that the node's file has commented out."""
        path = self.folder / "node.yaml"
        before, rest = path.read_text().split(f"#{key}: ")
        path.write_text(f"{before}{key}: {value}\n" + rest.split("\n", 1)[1])

    def request(self, method, target, body=None):
        """Returns the status and the JSON of the answer."""
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.fleet.token}"}
        status, _, answer = call(self.listen_port, method, target, text, headers)
        return status, json.loads(answer)

    def ask(self, method, target, body=None):
        status, answer = self.request(method, target, body)
        assert status == 200, (self.name, answer)
        return answer

    def search(self, **request):
        return self.ask("POST", f"{COLLECTION}/search", request)

    def refusal(self, route="search", **request):
        """Returns the error that the request must get."""
        status, answer = self.request("POST", f"{COLLECTION}/{route}", request)
        assert status != 200, answer
        return answer["error"]

    def write(self, **parts):
        return self.ask("POST", f"{COLLECTION}/write", parts)

    def load(self, documents):
        return self.ask("POST", f"{COLLECTION}/documents", lines(documents))

    def is_listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(ConnectionError):
            return call(self.listen_port, "GET", "/healthz")[0] == 200
        return False

    def sees(self):
        """Each member as this node sees it, by name; nothing while it cannot answer."""
        answer = self.request("GET", "/v1/status")[1]
        return {node["name"]: node for node in answer.get("nodes", [])}

    def segments(self):
        """The files in its mirror."""
        return sorted((self.folder / "mirror" / "segments").iterdir())


class Fleet:
    """Every process that it starts ends with its `with` block."""

    def __init__(self, folder, store=None, env=None, program=RELEASE):
        self.folder, self.env, self.program = folder, env or {}, program
        self.path = folder / "fleet"
        self.store = store or folder / "store"
        self.nodes = {}
        self.members = []

    def __getitem__(self, name):
        if name not in self.nodes:
            self.nodes[name] = Node(self, name)
        return self.nodes[name]

    def __iter__(self):
        return iter(self.members)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started = [node for node in self.nodes.values() if node.process]
        for node in started:
            node.kill()
        for node in started:
            log = node.log.read_text()
            print(f"--- node {node.name}\n{log}")  # which pytest shows after a failure
            assert "Sanitizer" not in log and "runtime error" not in log and "Assert" not in log

    @property
    def token(self):
        return (self.path / "token").read_text().strip()

    def run(self, *arguments, stdin=""):
        """Runs the program, with the admin token at hand once there is one."""
        token = {"TUTTI_TOKEN": self.token} if self.members else {}
        return subprocess.run(
            [self.program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | self.env | token,
            timeout=120,
        )

    def text(self, *arguments, stdin=""):
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def init(self, *members, copies=None):
        """A member is a name, perhaps with options, as in "b,weight=2"."""
        arguments = ["--copies", copies] if copies else []
        for name, comma, options in (member.partition(",") for member in members):
            arguments += ["--node", f"{name}=127.0.0.1:{self[name].port}{comma}{options}"]
        self.text("fleet", "init", self.path, "--store", self.store, *arguments)
        self.members = [self[member.partition(",")[0]] for member in members]

    def reload(self, *names):
        for name in names:
            self.text("fleet", "reload", self[name].folder)

    def start(self):
        for node in self:
            node.start()
        self.settle()

    def launch(self, *members, copies=None):
        self.init(*members, copies=copies)
        self.start()

    def settle(self):
        """Waits until every member sees every other ready, and none lagging."""
        calm = {node.name: ("ready", 0) for node in self}

        def is_calm(node):
            return calm == {name: (it["state"], it["lag"]) for name, it in node.sees().items()}

        eventually(lambda: all(node.is_listening() and is_calm(node) for node in self))


class Forwarder:
    """Passes the connections to one port on to another; with no `target`, it hangs up on them."""

    def __init__(self, port, target):
        self.listener = socket.create_server(("127.0.0.1", port))
        self.target = target
        self.connections = 0

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self.join, args=(near,), daemon=True).start()

    def join(self, near):
        with near, suppress(OSError):
            if self.target:
                with socket.create_connection(("127.0.0.1", self.target)) as far:
                    back = threading.Thread(target=self.pour, args=(far, near), daemon=True)
                    back.start()
                    self.pour(near, far)
                    back.join()

    @staticmethod
    def pour(source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
