"""Helpers that these tests share."""

import contextlib
import http.client
import json
import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest

import boltmem
from brokers import REPOSITORY, BrokerProcess, eventually

TOKEN = "a-token-for-the-tests"
METRICS_TOKEN = "a-token-for-the-metrics"


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH. CONTRIBUTING.md lists what these tests need.")


def run(name, *arguments, status=0, cwd=REPOSITORY, env=None):
    """Returns standard output, or both outputs if it is expected to fail."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("BOLTMEM_", "SUDO_"))}
    result = subprocess.run(
        [program(str(name)), *map(str, arguments)],
        cwd=cwd,
        env={**inherited, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout if status == 0 else result.stdout + result.stderr


@dataclass
class Reply:
    status: int
    media_type: str
    body: bytes

    def json(self):
        return json.loads(self.body)


def call(port, method, path, body=None, token=TOKEN, headers=None):
    headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers.get_content_type(), reply.read())


def calls_in_page_order(document):
    tags = [tag["name"] for tag in document["tags"]]
    calls = [
        (
            method.upper(),
            path,
            {**operation, "parameters": item.get("parameters", []) + operation.get("parameters", [])},
        )
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    ]
    return sorted(calls, key=lambda each: (tags.index(each[2]["tags"][0]), each[2]["x-position"]))


def image_instructions():
    """The Dockerfile, as pairs such as ("USER", "7470:7470")."""
    lines = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [tuple(line.split(None, 1)) for line in lines if line and not line.startswith("#")]


def container(environment, settings=None, **options):
    """A broker with the image's environment and a container's. Only its addresses and its socket's path are moved."""
    words = [word for instruction, rest in image_instructions() if instruction == "ENV" for word in rest.split()]
    image = dict(word.split("=", 1) for word in words if not word.startswith("PATH="))
    assert image["SERVER_ADDRESS"] == "0.0.0.0"
    from_environment = {"boltmem.node": None, "boltmem.cluster-secret": None}
    return BrokerProcess(
        environment["BOLTMEM_NODE"],
        {**from_environment, **(settings or {})},
        environment={**image, **environment},
        **options,
    )


def assert_an_entry_reaches_the_disk(server, token, folder):
    with boltmem.connect(server.url, token=token) as broker:
        cache = broker.prefix_cache({"weights": "test"}, chunk_tokens=1)
        assert cache.put(cache.keys([1])[0], b"state")
    eventually(lambda: list(folder.rglob("*.entry")), "the entry's file")


def assert_a_push_arrives(first, second, token):
    eventually(lambda: first.sees(second.node) and second.sees(first.node), "the brokers to see each other")
    with (
        boltmem.connect(first.url, token=token, local=True) as sender,
        boltmem.connect(second.url, token=token, local=True) as receiver,
    ):
        region = sender.create("1MiB", name="kv")
        region.memoryview()[:] = sent = os.urandom(1 << 20)
        sender.push(region, second.node, seal=True).wait()
        assert receiver.open("kv", sealed=True).read() == sent
