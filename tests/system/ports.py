"""Loopback ports for the servers that must be told theirs before they start."""

import os
import random
import socket
from contextlib import ExitStack, suppress

PORTS_OF_A_NODE = 5
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
# A port must stay free while its server is down. So these lie below the ports that the kernel
# hands out, and each of pytest's workers has a share of its own.
FIRST_PORTS = list(range(20000, 32000, PORTS_OF_A_NODE))[WORKER::WORKERS]
random.SystemRandom().shuffle(FIRST_PORTS)


def free_ports():
    """The first of as many consecutive free ports as a node takes."""
    while True:
        first = FIRST_PORTS.pop()
        with suppress(OSError), ExitStack() as listeners:
            for port in range(first, first + PORTS_OF_A_NODE):
                listeners.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
