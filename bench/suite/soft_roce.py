"""RDMA pulls beside perftest's ib_send_bw, in turns within one boot of the Soft-RoCE guest.

`measure` boots the guest, which runs this file and hands its samples back through a shared folder. It has the real
libibverbs and kernel, but two emulated processors, so its rates say nothing of any hardware.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from brokers import REPOSITORY, eventually
from harness.java_rounds import compile_program, rounds_of
from harness.rows import MissingPeerError, Row, Target, in_turns
from simulator import cabled_pair

SIZE = 64 << 20
MESSAGE_BYTES = 128 << 10
WARM_UPS = 3
ROUNDS = 7
QUEUE_PAIRS = ("UC", "RC")
SENDING_DEVICE, RECEIVING_DEVICE = "rxe0", "rxe1"
PULLS = "dev.boltmem.transfer.TimedPulls"
PERFTEST_PORT = 18515
PERFTEST_SECONDS = 60
# The optimising compiler would take the emulated processors for minutes.
GUEST_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
GUEST_TOOL_MISSING = 2


def ipv4_gid_index(device: str) -> str:
    gids = Path("/sys/class/infiniband", device, "ports/1/gids").iterdir()
    return next(gid.name for gid in gids if gid.read_text().startswith("0000:0000:0000:0000:0000:ffff:"))


def perftest_listens() -> bool:
    return f":{PERFTEST_PORT:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def perftest_rate(queue_pair: str) -> float:
    """It reports 0 when it cannot calibrate the emulated clock, and such a run says nothing."""
    return eventually(lambda: perftest_report(queue_pair), "ib_send_bw to give a rate", 3 * PERFTEST_SECONDS)


def perftest_report(queue_pair: str) -> float:
    """As its receiver counts it, in bytes a second."""

    def command(device: str) -> list[str]:
        shape = ["-c", queue_pair, "-s", str(MESSAGE_BYTES), "-n", str(SIZE // MESSAGE_BYTES)]
        return ["ib_send_bw", "-F", "-d", device, "-x", ipv4_gid_index(device), "-p", str(PERFTEST_PORT), *shape]

    with subprocess.Popen(command(RECEIVING_DEVICE), stdout=subprocess.PIPE, text=True) as receiver:
        try:
            eventually(perftest_listens, "ib_send_bw to listen")
            send = [*command(SENDING_DEVICE), "127.0.0.1"]
            subprocess.run(send, stdout=subprocess.DEVNULL, check=True, timeout=PERFTEST_SECONDS)
            report = receiver.communicate(timeout=PERFTEST_SECONDS)[0]
        finally:
            receiver.kill()
    # The columns are bytes, iterations, peak and average. Its "MB" is 2^20 bytes.
    average = re.search(rf"^ *{MESSAGE_BYTES}\s+\d+\s+\S+\s+(\S+)", report, re.MULTILINE)
    if average is None:
        raise RuntimeError(f"ib_send_bw gave no rate:\n{report}")
    return float(average[1]) * (1 << 20)


@contextlib.contextmanager
def pulls(java_options: Sequence[str], ends: Sequence[Mapping[str, object]]) -> Iterator[Callable[[], float]]:
    """Takes the sender's own settings and the receiver's. Each call of the result times one pull, and checks it."""
    shared = {
        "boltmem.capacity": SIZE,
        "boltmem.slab-size": SIZE,
        "boltmem.peer-address": "127.0.0.1",
        "boltmem.peer-port": 0,
        "boltmem.cluster-secret": secrets.token_hex(32),
        "boltmem.rdma.message-size": MESSAGE_BYTES,
    }
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        settings = [json.dumps({**shared, **end, "boltmem.socket": f"{folder}/{i}"}) for i, end in enumerate(ends)]
        with rounds_of([*java_options, PULLS, str(SIZE), *settings], Path(folder, "log")) as pull:
            yield pull


def samples_in_guest(queue_pair: str, class_path: str) -> dict[str, list[float]]:
    ends = [
        {"boltmem.rdma.devices": device, "boltmem.rdma.queue-pair": queue_pair}
        for device in (SENDING_DEVICE, RECEIVING_DEVICE)
    ]
    with pulls(["-cp", class_path], ends) as pull:
        contenders = {"ours": lambda: SIZE / pull(), "theirs": lambda: perftest_rate(queue_pair)}
        samples = in_turns(contenders, ROUNDS, WARM_UPS)
        # Shown only if the guest fails later.
        print(queue_pair, samples, flush=True)
        return samples


def archive_classes(class_path: str, folder: Path) -> Path:
    """Loading classes is most of a start under emulation, so a pull on the simulator loads them here."""
    archive = folder / "classes.jsa"
    options = [*GUEST_JVM_OPTIONS.split(), "-Xlog:disable", f"-XX:ArchiveClassesAtExit={archive}", "-cp", class_path]
    with pulls(options, [{"boltmem.rdma.library": str(mac.library)} for mac in cabled_pair(folder)]) as pull:
        pull()
    return archive


def measure() -> list[Row]:
    if shutil.which("ib_send_bw") is None:
        raise MissingPeerError("The Soft-RoCE rows need Debian on x86-64, and ib_send_bw: apt-get install perftest")
    with tempfile.TemporaryDirectory() as folder:
        class_path = compile_program(PULLS, Path(folder, "java"))
        archive = archive_classes(class_path, Path(folder))
        variables = [
            f"PYTHONPATH={os.pathsep.join(sys.path)}",
            f"JAVA_TOOL_OPTIONS={GUEST_JVM_OPTIONS} -Xlog:disable -XX:SharedArchiveFile={archive}",
        ]
        guest = subprocess.run(
            [REPOSITORY / "tools/with-softroce", "env", *variables, sys.executable, __file__, class_path],
            env={**os.environ, "GUEST_OUT": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if guest.returncode == GUEST_TOOL_MISSING:
            raise MissingPeerError(guest.stdout.strip())
        if guest.returncode != 0:
            raise RuntimeError(f"The guest failed:\n{guest.stdout}")
        samples = json.loads(Path(folder, "samples.json").read_text())
    return [
        Row(
            f"Soft-RoCE, {queue_pair}, {MESSAGE_BYTES >> 10} KiB messages, emulated guest (not a Thunderbolt figure)",
            "B/s",
            rates["ours"],
            "ib_send_bw",
            rates["theirs"],
            Target("at least", 0.7),
        )
        for queue_pair, rates in samples.items()
    ]


if __name__ == "__main__":
    all_samples = {queue_pair: samples_in_guest(queue_pair, sys.argv[1]) for queue_pair in QUEUE_PAIRS}
    Path(os.environ["GUEST_OUT"], "samples.json").write_text(json.dumps(all_samples))
