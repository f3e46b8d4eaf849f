"""Servers that boltmem is compared to, on loopback."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from brokers import eventually, free_port
from harness.rows import MissingPeerError


@contextlib.contextmanager
def listening(command: list[str], port: int) -> Iterator[None]:
    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    if (program := shutil.which(command[0])) is None:
        raise MissingPeerError(f"It needs {command[0]} on the PATH.")
    with subprocess.Popen([program, *command[1:]], stdin=subprocess.DEVNULL) as server:
        try:
            eventually(listens, f"{command[0]} to start")
            yield
        finally:
            server.terminate()


@contextlib.contextmanager
def rsync_daemon(folder: Path) -> Iterator[str]:
    """Gives the URL of the folder. With no ssh, which would only slow it down."""
    port, configuration = free_port(), folder / "rsyncd.conf"
    user = f"uid = {os.getuid()}\ngid = {os.getgid()}"
    configuration.write_text(f"use chroot = no\n{user}\n[all]\npath = {folder}\nread only = no\n")
    command = ["rsync", "--daemon", "--no-detach", "--address=127.0.0.1", f"--port={port}", f"--config={configuration}"]
    with listening(command, port):
        yield f"rsync://127.0.0.1:{port}/all"
