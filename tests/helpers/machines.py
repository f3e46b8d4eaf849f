"""Network namespaces that stand for machines on one switch. The caller must be in a namespace of its own."""

from __future__ import annotations

import itertools
import os
import socket
import subprocess
from collections.abc import Mapping
from typing import Any

from brokers import BrokerProcess, eventually

TOKEN = "a-token-for-the-machines-0123456789abcdef"
_numbers = itertools.count(1)


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True, timeout=60)


def make_switch() -> None:
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        raise RuntimeError("This makes network interfaces, so run it under `unshare --net`, as the Makefile does.")
    ip("link set lo up")
    ip("link add switch up type bridge mcast_snooping 0")


class Machine:
    """It has `eth0` on the switch, and a link of its own to the caller, which leads nowhere else."""

    def __init__(self) -> None:
        self.number = number = next(_numbers)
        self.port, self.address, self.host = f"port{number}", f"10.0.0.{number}", f"10.1.{number}.2"
        self._holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        pid = self._holder.pid
        eventually(lambda: os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net"), "a namespace")
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        ip(f"link add {self.port} up master switch type veth peer eth0 netns {pid}")
        ip(f"link add caller{number} up type veth peer caller netns {pid}")
        ip(f"address add 10.1.{number}.1/30 dev caller{number}")
        self.run(f"ip link set lo up && ip link set caller up && ip address add {self.host}/30 dev caller")

    def plug_in(self) -> Machine:
        self.run(f"ip address add {self.address}/24 dev eth0 && ip link set eth0 up")
        return self

    def run(self, script: str) -> None:
        subprocess.run([*self.enter, "sh", "-c", script], check=True, timeout=60)

    def broker(self, node: str, settings: Mapping[str, object], command: list[str], **options: Any) -> BrokerProcess:
        usual = {"boltmem.token": TOKEN, "boltmem.peer-address": None, "boltmem.peer-port": None}
        own = {**usual, "boltmem.rdma.enabled": "false", **settings}
        return BrokerProcess(node, own, command=[*self.enter, *command], host=self.host, **options)

    def close(self) -> None:
        self._holder.communicate(timeout=60)
