"""The two versions under test: this checkout, and the release, which is built from the history."""

import shutil
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from brokers import QUICK_START, REPOSITORY
from commands import COPY_DEPENDENCIES, JAVA, MAVEN, CommandError, run

RELEASE_COMMIT = "d303b35"
CACHE = REPOSITORY / "target" / "compatibility"
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Version:
    root: Path
    jar: Path

    @property
    def python_source(self):
        return self.root / "clients/python/src"

    @property
    def java_command(self):
        return [str(JAVA), *QUICK_START, "-jar", str(self.jar)]

    def command_line(self, server, *arguments):
        return run(*self.java_command, *arguments, "--url", server.url)

    def python(self, server, code):
        """Runs code in which `broker` is this version's connection to `server`."""
        opening = f"import boltmem\nassert boltmem.__file__.startswith({str(self.python_source)!r})\n"
        opening += f"broker = boltmem.connect({server.url!r})\n"
        return run(sys.executable, "-c", opening + code, PYTHONPATH=self.python_source)

    def built_java_client(self):
        """The jar that programs depend on."""
        run(*MAVEN, "package", cwd=self.root / "clients/java")
        return max(self.root.glob("clients/java/target/boltmem-client-*.jar"), key=lambda jar: jar.stat().st_mtime)

    def write_java_client(self, path, edit=lambda content: content):
        """Makes a jar of the client's classes, which the broker's jar has for the command line."""
        with zipfile.ZipFile(self.jar) as whole, zipfile.ZipFile(path, "w") as client:
            for name in whole.namelist():
                if name.startswith("BOOT-INF/classes/dev/boltmem/client/"):
                    client.writestr(name.removeprefix("BOOT-INF/classes/"), edit(whole.read(name)))
        return path


def built_release():
    """Also compiles its tests, and puts their libraries in its target/dependency."""
    root = CACHE / RELEASE_COMMIT
    if not (root / "built").exists():
        _export(root)
        # Its Java tests serve from their own JVM. In a process, a broker comes from the jar that `test.jar` names.
        shared = root / "src/test/java/dev/boltmem/client/SharedBrokers.java"
        shared.write_text(shared.read_text().replace("TestBroker.start(", "TestBroker.startProcess("))
        run(*MAVEN, "-DskipTests", "package", COPY_DEPENDENCIES, cwd=root)
        (root / "built").touch()
    return Version(root, root / "target/boltmem.jar")


def _export(root):
    try:
        run("git", "cat-file", "-e", RELEASE_COMMIT + "^{commit}", cwd=REPOSITORY)
    except CommandError as cause:
        raise LookupError(
            f"The release, commit {RELEASE_COMMIT}, is not in this checkout's history."
            " In a shallow clone, run `git fetch --unshallow`."
        ) from cause
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    run("git", "archive", "--output", root / "source.tar", RELEASE_COMMIT, cwd=REPOSITORY)
    run("tar", "-xf", "source.tar", cwd=root)
