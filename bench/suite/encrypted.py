"""1 GiB over encrypted TCP, beside the same bytes through ssh with the same cipher."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from brokers import free_port
from harness import rig
from harness.daemons import listening
from harness.rig import GIB, Bytes
from harness.rows import Row, Target, in_turns

ROUNDS = 7


@contextlib.contextmanager
def ssh_copy(content: Bytes) -> Iterator[Callable[[], float]]:
    """Gives the rate of `cat` through a connection that is open already, into /dev/null."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder, port = Path(name), free_port()
        content.tofile(folder / "bytes")
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
        own = [
            f"-oAuthorizedKeysFile={folder}/key.pub",
            "-oStrictModes=no",
            "-oPidFile=none",
            "-oListenAddress=127.0.0.1",
        ]
        ssh = ["ssh", "-q", "-F/dev/null", f"-i{folder}/key", f"-p{port}", "-caes128-gcm@openssh.com"]
        ssh += ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oControlMaster=auto"]
        ssh += [f"-oControlPath={folder}/master", "-oControlPersist=60", "127.0.0.1"]

        def run(command: str) -> float:
            return rig.seconds(lambda: subprocess.run([*ssh, command], stdout=subprocess.DEVNULL, check=True))

        with listening(["sshd", "-D", "-f/dev/null", f"-h{folder}/key", f"-p{port}", *own], port):
            try:
                yield lambda: len(content) / (run(f"cat {folder}/bytes") - run("true"))
            finally:
                subprocess.run([*ssh, "-Oexit"], check=False)


def measure() -> list[Row]:
    with rig.pair("tls", {"boltmem.capacity": 2 * GIB, "boltmem.peer-encryption": "all"}) as (sender, receiver):
        source, destination = sender.create(GIB, name="bytes"), receiver.create(GIB, name="bytes")
        content = rig.fill_distinct(source.numpy())

        def pull() -> float:
            destination.numpy()[:] = 0
            start = time.perf_counter()
            receiver.pull("bytes", "tls-sender").wait(300)
            seconds = time.perf_counter() - start
            rig.check_equal(destination.numpy(), content, "the pulled region")
            return GIB / seconds

        with ssh_copy(content) as ssh:
            rates = in_turns({"ours": pull, "ssh": ssh}, ROUNDS, warm_ups=1)
    return [Row("1 GiB over TLS", "B/s", rates["ours"], "ssh, AES-128-GCM", rates["ssh"], Target("at least", 1))]
