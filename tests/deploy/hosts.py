"""Test hosts: Debian containers that boot systemd, each with a network namespace and an address.

It is to be run in network and mount namespaces of its own, so the hosts can reach nothing else.
"""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

BINFMT = Path("/proc/sys/fs/binfmt_misc")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def arm64_programs():
    """Has the kernel run them under qemu, for as long as the block lasts."""
    run("mount", "-t", "binfmt_misc", "none", BINFMT)
    entry = BINFMT / "qemu-aarch64"
    is_ours = not entry.exists()
    if is_ours:
        (BINFMT / "register").write_text(Path("/usr/lib/binfmt.d/qemu-aarch64.conf").read_text())
    try:
        yield
    finally:
        if is_ours:
            entry.write_text("-1")


class Host:
    def __init__(self, name, number, folder):
        self.name, self.address = name, f"10.77.0.{number}"
        self.folder, self.root = folder / name, folder / name / "root"
        self.key = folder / "key"

    def lay_out(self):
        for part in ("root", "changes", "work"):
            (self.folder / part).mkdir(parents=True)
        layers = (
            f"lowerdir={os.environ['TUTTI_HOST_ROOT']},"
            f"upperdir={self.folder}/changes,workdir={self.folder}/work"
        )
        run("mount", "-t", "overlay", "-o", layers, "none", self.root)
        (self.root / "root/.ssh").mkdir(exist_ok=True)
        (self.root / "root/.ssh/authorized_keys").write_text(Path(f"{self.key}.pub").read_text())

    def become_arm64(self):
        """dpkg and tutti are arm64. systemd and Python stay amd64, which keeps the test quick."""
        run("chroot", self.root, "sh", "-c", "dpkg -i /opt/dpkg_*_arm64.deb")
        run("chroot", self.root, "dpkg", "--add-architecture", "amd64")
        apt = 'APT::Architectures {"amd64"; "arm64";};\n'
        (self.root / "etc/apt/apt.conf.d/architectures").write_text(apt)
        additions = self.root / "etc/systemd/system/tutti.service.d"
        additions.mkdir()
        (additions / "qemu.conf").write_text("[Service]\nMemoryDenyWriteExecute=no\n")

    @contextmanager
    def booted(self):
        run("ip", "netns", "add", self.name)
        run("ip", "link", "add", self.name, "type", "veth", "peer", "eth0", "netns", self.name)
        run("ip", "link", "set", self.name, "master", "bridge0", "up")
        run("ip", "-n", self.name, "address", "add", f"{self.address}/24", "dev", "eth0")
        for link in ("eth0", "lo"):
            run("ip", "-n", self.name, "link", "set", link, "up")
        with (self.folder / "console").open("w") as console:
            process = subprocess.Popen(
                [
                    "systemd-nspawn",
                    "--boot",
                    "--register=no",
                    "--keep-unit",
                    "--console=pipe",
                    f"--machine={self.name}",
                    f"--directory={self.root}",
                    f"--network-namespace-path=/run/netns/{self.name}",
                ],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                preexec_fn=self.enter_cgroups,
            )
        try:
            yield
        finally:
            process.terminate()
            process.wait(90)
            for group in self.cgroups():
                for path, _, _ in os.walk(group, topdown=False):
                    Path(path).rmdir()

    def cgroups(self):
        """Each systemd needs a tree to itself, in whichever hierarchies this machine has for it."""
        top = Path("/sys/fs/cgroup")
        trees = [top / "systemd", top / "unified"] if (top / "systemd").exists() else [top]
        return [tree / f"tutti-test-{self.name}" for tree in trees if tree.exists()]

    def enter_cgroups(self):
        for group in self.cgroups():
            group.mkdir(exist_ok=True)
            (group / "cgroup.procs").write_text("0")

    def await_ssh(self):
        for _ in range(300):
            with suppress(OSError), socket.create_connection((self.address, 22), 1):
                return
            time.sleep(0.1)
        raise AssertionError((self.folder / "console").read_text())

    def ssh_options(self):
        known = f"UserKnownHostsFile={self.key.parent}/known_hosts"
        return ["-i", str(self.key), "-o", known, "-o", "StrictHostKeyChecking=accept-new"]

    def shell(self, command):
        return run("ssh", *self.ssh_options(), f"root@{self.address}", command).strip()


@contextmanager
def hosts_in(folder, names, arm64):
    run("mount", "-t", "tmpfs", "none", "/run")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    run("ip", "link", "add", "bridge0", "up", "type", "bridge")
    run("ip", "address", "add", "10.77.0.254/24", "dev", "bridge0")
    hosts = {name: Host(name, number, folder) for number, name in enumerate(names, 1)}
    with arm64_programs(), ExitStack() as stack:
        for host in hosts.values():
            host.lay_out()
            if host.name in arm64:
                host.become_arm64()
            stack.enter_context(host.booted())
        for host in hosts.values():
            host.await_ssh()
        yield hosts
