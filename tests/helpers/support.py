"""Helpers that the tests share."""

import contextlib
import importlib
import os
import select
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import boltmem
from brokers import REPOSITORY, eventually

MIB = 1 << 20
GIB = 1 << 30
TOKEN = "a-token-for-the-tests-0123456789abcdef"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def extra(module):
    """Imports an optional package. Without it the test is skipped, or with BOLTMEM_REQUIRE_EXTRAS=1 it fails."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        if os.environ.get("BOLTMEM_REQUIRE_EXTRAS") == "1":
            pytest.fail(f"BOLTMEM_REQUIRE_EXTRAS=1, but {module} cannot be imported: {cause}")
        pytest.skip(f"needs {module}")


def is_held(broker, region_id):
    return any(hold["region"] == region_id for hold in broker.holds())


def await_release(broker, region_id):
    eventually(lambda: not is_held(broker, region_id), f"the hold on {region_id} to end")


def names(broker):
    return [region.name for region in broker.regions()]


def delete_regions(server):
    with boltmem.connect(server.url, token=server.settings.get("boltmem.token"), local=False) as cleaner:
        for region in list(cleaner.regions()):
            with contextlib.suppress(boltmem.RegionNotFoundError):
                region.delete()


def mapped_at(address):
    """The inode of the shared mapping that covers an address, or None."""
    return next((inode for start, end, inode in shared_mappings() if start <= address < end), None)


def shared_mappings():
    rows = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    return [(*(int(edge, 16) for edge in row[0].split("-")), row[4]) for row in rows if row[1].endswith("s")]


@contextlib.contextmanager
def stopped(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(server.process.pid, os.WUNTRACED)
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def _command(code):
    return [sys.executable, "-u", "-c", "import boltmem, os, sys, numpy as np\n" + textwrap.dedent(code)]


def worker_environment(server):
    source = Path(boltmem.__file__).parents[1]
    return {**os.environ, "PYTHONPATH": str(source), "BOLTMEM_URL": server.url}


def run_worker(server, code):
    """Runs code in another process, where `boltmem.connect()` reaches `server`, and returns what it printed."""
    result = subprocess.run(
        _command(code), env=worker_environment(server), capture_output=True, text=True, timeout=300, check=False
    )
    assert result.returncode == 0, result.stderr
    assert "Exception ignored" not in result.stderr
    return result.stdout.strip()


@contextlib.contextmanager
def worker(server, code):
    """Like `run_worker`, but yields the running process. Its standard input closes at the end."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(_command(code), env=worker_environment(server), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def command_line(server, *arguments, expect=0, environment=None):
    """Runs `boltmem`, and returns the ended process."""
    result = subprocess.run(
        [REPOSITORY / "bin/boltmem", *arguments, "--url", server.url],
        env={**os.environ, "LC_ALL": "C.UTF-8", **(environment or {})},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert expect in (None, result.returncode), result.stderr
    return result


def next_line(process):
    assert select.select([process.stdout], [], [], 120)[0], "the worker printed nothing"
    return process.stdout.readline().decode().strip()
