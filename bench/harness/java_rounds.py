"""Runs a Java program from src/test/java beside the jar's classes, and has it time one round at each request."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from brokers import REPOSITORY, jar

SOURCES = REPOSITORY / "src/test/java"
ROUND_SECONDS = 300
STOP_SECONDS = 30


def jdk_tool(name: str) -> str:
    home = os.environ.get("JAVA_HOME")
    return os.path.join(home, "bin", name) if home else name


def compile_program(main_class: str, folder: Path) -> str:
    """Returns its class path, all of which is in `folder`."""
    with zipfile.ZipFile(jar()) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith("BOOT-INF/")])
    classes = folder / "BOOT-INF/classes"
    libraries = [str(library) for library in sorted(folder.glob("BOOT-INF/lib/*.jar"))]
    source = SOURCES / f"{main_class.replace('.', '/')}.java"
    options = [
        "-proc:none",
        "-cp",
        os.pathsep.join([str(classes), *libraries]),
        "-sourcepath",
        str(SOURCES),
        "-d",
        str(classes),
    ]
    subprocess.run([jdk_tool("javac"), *options, str(source)], check=True, timeout=ROUND_SECONDS)
    # Not a folder, whose classes a JVM would leave out of a class archive.
    return os.pathsep.join([shutil.make_archive(str(folder / "program"), "zip", classes), *libraries])


@contextlib.contextmanager
def rounds_of(java_arguments: Sequence[str], log: Path) -> Iterator[Callable[[], float]]:
    """Yields a function that runs one round, and returns its seconds."""
    command = [jdk_tool("java"), "-XX:+UseSerialGC", *java_arguments]
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0) as program,
    ):
        requests, answers = program.stdin, program.stdout
        assert requests is not None
        assert answers is not None

        def seconds() -> float:
            with contextlib.suppress(BrokenPipeError):
                requests.write(b"\n")
            if select.select([answers], [], [], ROUND_SECONDS)[0] and (nanoseconds := answers.readline()):
                return int(nanoseconds) / 1e9
            raise RuntimeError(f"The Java program did not finish its round:\n{log.read_text(errors='replace')}")

        try:
            yield seconds
        finally:
            requests.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                program.wait(STOP_SECONDS)
            program.kill()
