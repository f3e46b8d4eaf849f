"""Clients that openapi-generator makes from the OpenAPI document, with its default options, do the main job."""

import json
import sys
from pathlib import Path

import pytest

from brokers import QUICK_START, REPOSITORY
from operating import TOKEN, call, run

GENERATOR_VERSION = "7.27.0"
MAVEN = ("mvn", "-B", "-ntp", "-q")
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
PROGRAMS = REPOSITORY / "tests/ops/generated"
EVERY_BYTE = bytes(range(256))


@pytest.fixture(scope="module")
def generator(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("generator")
    artifact = f"org.openapitools:openapi-generator-cli:{GENERATOR_VERSION}"
    run(*MAVEN, f"{DEPENDENCY_PLUGIN}:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")
    (jar,) = folder.iterdir()
    return jar


def built_java(folder: Path) -> list[object]:
    run(*MAVEN, f"{DEPENDENCY_PLUGIN}:copy-dependencies", "-DincludeScope=compile", cwd=folder)
    path = ("-cp", "classes:target/dependency/*")
    run("javac", *path, "-d", "classes", "-sourcepath", "src/main/java", PROGRAMS / "MainJob.java", cwd=folder)
    return ["java", *QUICK_START, *path, "MainJob"]


@pytest.mark.parametrize("language", ["java", "python"])
def test_a_generated_client_moves_a_region_to_a_peer(language, generator, studios, tmp_path):
    first, second = studios
    (tmp_path / "openapi.json").write_text(json.dumps(first.get("/v3/api-docs")))
    run("java", *QUICK_START, "-jar", generator, "generate", "-g", language, "-i", "openapi.json", cwd=tmp_path)
    command = built_java(tmp_path) if language == "java" else [sys.executable, PROGRAMS / "main_job.py"]
    (tmp_path / "sent").write_bytes(EVERY_BYTE)

    printed = run(*command, first.url, second.url, TOKEN, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})

    push, broadcast, refusal = printed.splitlines()
    assert (push, broadcast) == ("succeeded", "succeeded")
    assert (tmp_path / "received").read_bytes() == EVERY_BYTE
    assert call(second.port, "GET", "/regions/kv/data").body == EVERY_BYTE
    assert first.get("/regions/kv")["shape"] is None
    assert json.loads(refusal)["detail"].startswith("No room for 1 TiB")
