"""The archive, as someone with only a JRE meets it."""

import os
import re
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


def test_the_chart_has_the_releases_version(release):
    chart = yaml.safe_load((release / "helm/Chart.yaml").read_text())
    assert release.name == f"boltmem-{chart['appVersion']}"
    assert chart["appVersion"] in run(release / "bin/boltmem", "--version")


def test_the_manuals_links_lead_somewhere(release):
    for page in [release / "README.md", *release.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {file}#{anchor}"
