"""From `init` and `join` to a private cluster, on machines that are network namespaces."""

import contextlib
import os
import socket
import stat
import subprocess
import threading

import pytest

import boltmem
from brokers import QUICK_START, eventually, jar
from machines import TOKEN, Machine, make_switch
from support import MIB

JAVA = ["java", *QUICK_START, "-jar", str(jar())]
FROM_THE_FILE = {"boltmem.cluster-secret": None, "boltmem.capacity": "256MB", "boltmem.restart.keep-regions": "false"}


class Mac(Machine):
    def __init__(self, folder):
        super().__init__()
        self.config = folder / f"mac {self.number}, 100%" / "config.yml"
        # TLS changes its keys after 128 GiB, which a large model passes. Here it does so every 64 KiB.
        self.security = folder / "java.security"
        self.security.write_text("jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^16\n")

    def boltmem(self, *arguments, paste="", expect=0):
        variables = {**os.environ, "BOLTMEM_CONFIG": str(self.config), "BOLTMEM_TOKEN": TOKEN}
        command = [*self.enter, *JAVA, *arguments]
        ended = subprocess.run(
            command, input=paste, env=variables, capture_output=True, text=True, timeout=120, check=False
        )
        assert ended.returncode == expect, ended.stderr
        return ended.stdout + ended.stderr

    def serve(self, stack, node):
        command = [JAVA[0], f"-Djava.security.properties={self.security}", *JAVA[1:]]
        self.server = self.broker(node, FROM_THE_FILE, command, environment={"BOLTMEM_CONFIG": str(self.config)})
        stack.callback(self.server.stop)
        return self.server


@pytest.fixture(scope="module", autouse=True)
def _switch():
    make_switch()


@pytest.fixture
def stack():
    with contextlib.ExitStack() as exits:
        yield exits


@pytest.fixture
def new_mac(stack, tmp_path):
    return lambda: stack.enter_context(contextlib.closing(Mac(tmp_path)))


@contextlib.contextmanager
def capturing(port):
    frames, done = [], threading.Event()

    def listen():
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                frames.append(tap.recv(1 << 17))

    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as tap:
        tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * MIB)
        tap.bind((port, 0))
        tap.settimeout(0.1)
        listener = threading.Thread(target=listen)
        listener.start()
        try:
            yield frames
        finally:
            done.set()
            listener.join()


def await_all_peers(servers):
    pairs = [(one, other) for one in servers for other in servers if one is not other]
    eventually(lambda: all(one.sees(other.node) for one, other in pairs), "all nodes to be each other's peers")


def reasons(server):
    return " ".join(peer["reason"] or "" for peer in server.get("/peers")["peers"])


def test_four_macs_and_a_stranger(new_mac, stack):
    first, stranger = new_mac(), new_mac().plug_in()
    code = first.boltmem("init")  # Before it has an address, so that only multicast can find it.
    stranger.boltmem("init")
    macs = [first, *(new_mac().plug_in() for _ in range(3))]
    for mac in macs[1:]:
        assert "may take" in mac.boltmem("join", paste=code)
    written = first.config.read_text()
    assert "--replace overwrites it" in first.boltmem("init", expect=5)
    assert first.config.read_text() == written
    assert {stat.S_IMODE(mac.config.stat().st_mode) for mac in macs} == {0o600}

    with capturing(stranger.port) as at_stranger:
        stranger.serve(stack, "stranger")
        a, b, c, d = servers = [mac.serve(stack, node) for mac, node in zip(macs, "abcd", strict=True)]
        await_all_peers([server.ready() for server in servers][1:])
        first.plug_in()
        await_all_peers(servers)
        assert stranger.server.ready().get("/peers")["peers"] == []
    protocols = {frame[23] for frame in at_stranger if frame[12:14] == b"\x08\x00"}
    assert socket.IPPROTO_UDP in protocols
    assert socket.IPPROTO_TCP not in protocols

    secret = b"a user's prompt " * (MIB // 16)
    with capturing(macs[1].port) as frames, boltmem.connect(b.url, token=TOKEN) as near:
        near.create(len(secret), name="a-telling-name").write(secret)
        near.push("a-telling-name", "c").wait(60)
    with boltmem.connect(c.url, token=TOKEN) as far:
        assert far.get("a-telling-name").read() == secret
    captured = b"".join(frames)
    assert len(captured) > len(secret) // 4
    assert b"prompt" not in captured
    assert b"telling" not in captured
    assert {(peer["encrypted"], peer["links"][0]["encrypted"]) for peer in c.get("/peers")["peers"]} == {(True, True)}

    macs[3].run("ip address flush dev eth0 && ip address add 10.0.0.200/24 dev eth0")
    eventually(lambda: "10.0.0.200:7471" in [peer["address"] for peer in a.get("/peers")["peers"]], "d's new address")
    await_all_peers(servers)

    assert "is up" in first.boltmem("peers", "forget", "d", "--url", a.url, expect=5)
    d.kill()
    eventually(lambda: not any(server.sees("d") for server in (a, b, c)), "d to be down")
    assert "Forgot d on a, b, c." in first.boltmem("peers", "forget", "d", "--url", a.url)
    with boltmem.connect(b.url, token=TOKEN) as broker:
        assert [peer["node"] for peer in broker.peers()] == ["a", "c"]
        eventually(lambda: "'d'" not in str(broker.topology()), "d to leave the topology")
        eventually(lambda: 'peer="d"' not in broker.metrics(), "d to leave the metrics")
        broker.create(8, name="for-all").seal()
        broker.push_to_all("for-all").wait(60)

    twin = macs[3].serve(stack, "c").ready()
    eventually(lambda: all("also named c" in reasons(each) for each in (twin, c)), "both to be told of the name")


def test_the_codes_addresses_are_enough_and_the_secret_can_change(new_mac, stack):
    macs = [new_mac().plug_in() for _ in range(3)]
    for mac in macs:
        subprocess.run(["bridge", "link", "set", "dev", mac.port, "mcast_flood", "off"], check=True, timeout=60)
    code = macs[0].boltmem("init")
    for mac in macs[1:]:
        mac.boltmem("join", paste=code)
    with capturing(macs[1].port) as frames:
        a, b, c = servers = [mac.serve(stack, node) for mac, node in zip(macs, "abc", strict=True)]
        await_all_peers([server.ready() for server in servers])
    assert {frame[26:30] for frame in frames if b"BOLTMEM1" in frame} == {socket.inet_aton(macs[1].address)}

    macs[0].config.write_text(macs[0].config.read_text().replace('"\n', '"  # in the safe too\n', 1))
    new_code = macs[0].boltmem("init", "--new-secret")
    macs[1].boltmem("join", "--replace", paste=new_code)
    a.restart()
    b.restart()
    await_all_peers([a, b])
    await_all_peers([a, c])
    eventually(lambda: "cluster-secret" in reasons(c) and "cluster-secret" in b.log(), "both to say that it differs")
