"""The archive, as someone with only a JRE meets it."""

import os
import re
import sys
import zipfile

import yaml

from brokers import BrokerProcess, peer_of
from operating import TOKEN, assert_a_push_arrives, run


def test_it_moves_a_region_between_two_brokers_with_only_a_jre(release, tmp_path):
    # What a JRE has, less the modules that only some vendors add.
    modules = "java.se,jdk.management,jdk.unsupported,jdk.crypto.ec,jdk.zipfs"
    run("jlink", "--add-modules", modules, "--output", tmp_path / "jre")
    assert not (tmp_path / "jre/bin/javac").exists()
    launcher = release / "bin/boltmem"
    environment = {"JAVA_HOME": str(tmp_path / "jre")}
    start = {"command": [str(launcher), "serve"], "environment": environment}
    settings = {"boltmem.token": TOKEN, "boltmem.capacity": "64MB"}

    with BrokerProcess("studio-1", settings, **start) as first, peer_of(first, "studio-2", settings, **start) as second:
        assert_a_push_arrives(first, second, TOKEN)
        (tmp_path / "sent").write_bytes(os.urandom(100_000))
        caller = {"cwd": tmp_path, "env": {**environment, "BOLTMEM_TOKEN": TOKEN}}
        run(launcher, "put", "sent", "file", "--url", first.url, **caller)
        run(launcher, "pull", "file", "studio-1", "--url", second.url, **caller)
        run(launcher, "get", "file", "received", "--url", second.url, **caller)
    assert (tmp_path / "received").read_bytes() == (tmp_path / "sent").read_bytes()


def test_the_jar_has_three_shims_and_no_simulator(release):
    with zipfile.ZipFile(release / "lib/boltmem.jar") as jar:
        libraries = {
            name.removeprefix("BOOT-INF/classes/") for name in jar.namelist() if name.endswith((".so", "dylib"))
        }
    assert libraries == {"darwin-aarch64/libboltmem.dylib", "linux-aarch64/libboltmem.so", "linux-x86-64/libboltmem.so"}


def test_its_two_clients_share_a_region(release, studios, tmp_path):
    (wheel,) = release.glob("clients/*.whl")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-compile",
        "--target",
        "site",
        wheel,
        cwd=tmp_path,
    )
    caller = {"cwd": tmp_path, "env": {"BOLTMEM_URL": studios[0].url, "BOLTMEM_TOKEN": TOKEN, "PYTHONPATH": "site"}}
    write = "import boltmem as b; r = b.connect().create(1, name='kv'); r.numpy()[:] = 42; r.keep(); print(b.__file__)"
    assert run(sys.executable, "-c", write, **caller).startswith(str(tmp_path / "site"))

    (tmp_path / "MyWorker.java").write_text("""
        class MyWorker {
            public static void main(String[] arguments) {
                System.out.print(dev.boltmem.client.Broker.connect().open("kv").window().get(0));
            }
        }""")
    assert run("java", "-XX:TieredStopAtLevel=1", "-cp", release / "clients/*", "MyWorker.java", **caller) == "42"


def test_all_of_it_has_one_version(release):
    version = release.name.removeprefix("boltmem-")
    chart = yaml.safe_load((release / "helm/Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (version, version)
    assert version in run(release / "bin/boltmem", "--version")
    assert f"\n## {version}\n" in (release / "CHANGELOG.md").read_text()
    assert set(re.findall(r"boltmem[-:](\d+\.\d+\.\d+)", (release / "docs/deployment.md").read_text())) == {version}


def test_the_manuals_links_lead_somewhere(release):
    for page in [release / "README.md", *release.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {file}#{anchor}"
