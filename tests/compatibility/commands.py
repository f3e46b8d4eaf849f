"""Runs programs with a deadline."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

_DEADLINE_SECONDS = 900
JAVA = Path(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
MAVEN = ("mvn", "-B", "-ntp", "-q")
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"


class CommandError(Exception):
    """Its message has all that the program printed."""


def run(*command, cwd=None, **variables):
    """Returns the standard output of a program that succeeds. `variables` are added to its environment."""
    words = [str(word) for word in command]
    # A developer's own settings must not point a test at a real broker.
    ignored = ("BOLTMEM_", "SERVER_", "PYTEST_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(ignored)}
    environment |= {key: str(value) for key, value in variables.items()}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(
            words, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        )
        try:
            ending = process.wait(_DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            ending = f"a time-out after {_DEADLINE_SECONDS} s"
        finally:
            # The whole group, as the release's tests start brokers of their own.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait(_DEADLINE_SECONDS)
        out.seek(0)
        err.seek(0)
        if ending != 0:
            raise CommandError(f"{words[0]} ended with {ending}:\n{out.read()}{err.read()}")
        return out.read()
