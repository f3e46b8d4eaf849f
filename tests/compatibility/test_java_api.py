"""japicmp finds nothing in the Java client that would stop a program from compiling or linking."""

import pytest

from commands import COPY_DEPENDENCIES, JAVA, MAVEN, CommandError, run
from versions import HERE


@pytest.fixture(scope="module")
def compare(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("japicmp")
    run(*MAVEN, "-f", HERE / "japicmp.xml", COPY_DEPENDENCIES, f"-DoutputDirectory={folder}/lib", cwd=folder)
    released = release.write_java_client(folder / "released.jar")
    (jna,) = release.root.glob("target/dependency/jna-*.jar")
    return lambda client: run(
        *(JAVA, "-XX:TieredStopAtLevel=1", "-cp", f"{folder}/lib/*:{jna}", "japicmp.JApiCmp"),
        *("--old", released, "--new", client, "--only-incompatible"),
        *("--error-on-binary-incompatibility", "--error-on-source-incompatibility"),
    )


def test_nothing_breaks(compare, today, tmp_path):
    assert "No changes." in compare(today.write_java_client(tmp_path / "today.jar"))


def test_a_removed_method_is_found(compare, today, tmp_path):
    # A name of the same length leaves the class files valid.
    broken = today.write_java_client(tmp_path / "broken.jar", lambda code: code.replace(b"pushToAll", b"pushToAny"))
    with pytest.raises(CommandError, match=r"Broker\.pushToAll\(.*METHOD_REMOVED"):
        compare(broken)
