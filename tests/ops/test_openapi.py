"""The OpenAPI document's examples run against two brokers, and every reply fits its schema."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import jsonschema
import numpy as np
import pytest

from brokers import REPOSITORY, eventually
from operating import METRICS_TOKEN, TOKEN, call, calls_in_page_order, run
from support import stopped

# Thunderbolt has no one-sided operations, so the simulator can only refuse these. The verbs tests use them for real.
REFUSED = {"createConnection": 422, "deleteConnection": 404}
# No peer is gone.
REFUSED["forgetPeer"] = 404
# What the examples before each of these must have filled.
FILLED = {"listRegions": "regions", "listTransfers": "transfers", "lookUpCache": "entries", "getCache": "entries"}


@pytest.fixture
def document(studios):
    return studios[0].get("/v3/api-docs")


def followed(document, node):
    while "$ref" in node:
        node, names = document, node["$ref"].split("/")[1:]
        for name in names:
            node = node[name]
    return node


def assert_described(document, operation, reply):
    """No field of the reply may be missing from the document, either."""

    def closed(node):
        if not isinstance(node, dict):
            return node
        strict = {"additionalProperties": False} if "properties" in node and "type" in node else {}
        return {**strict, **{key: closed(value) for key, value in node.items()}}

    response = followed(document, operation["responses"][str(reply.status)])
    assert ("content" in response) == bool(reply.body)
    if reply.body and "json" in reply.media_type:
        schema = response["content"][reply.media_type]["schema"]
        jsonschema.validate(reply.json(), {**schema, "components": closed(document["components"])})


def test_it_passes_redoclys_linter(document, tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    offline = {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
    config = REPOSITORY / "tests/ops/redocly.yaml"
    report = run("redocly", "lint", "openapi.json", "--config", config, "--format=json", cwd=tmp_path, env=offline)
    assert json.loads(report)["problems"] == []


def run_examples(document, server, *, defaults_only):
    """Yields each call's operation and reply. `defaults_only` takes each first example, unless that needs more."""
    ids = {"/connections": "c_1"}
    for method, path, operation in calls_in_page_order(document):
        if defaults_only and "The example needs" in operation["description"]:
            continue
        given = {"path": {"id": ids.get(path.removesuffix("/{id}"))}, "query": {}, "header": {}}
        for parameter in (followed(document, each) for each in operation["parameters"]):
            if "example" in parameter:
                given[parameter["in"]][parameter["name"]] = parameter["example"]
        url = f"{path.format(**given['path'])}?{urlencode(given['query'], doseq=True)}"
        bodies = [None]
        if "requestBody" in operation:
            (examples,) = [
                each["examples"] for each in operation["requestBody"]["content"].values() if "examples" in each
            ]
            bodies = [each["value"] for each in examples.values()]
        for body in bodies[: 1 if defaults_only else None]:
            reply = call(server.port, method, url, body, headers=given["header"])
            yield operation, reply
            if path in ("/transfers", "/broadcasts") and method == "POST":
                ids[path] = reply.json()["id"]


def test_every_example_works_in_the_order_of_the_page(document, studios, worker):
    with worker.put_tensors("example", {"embed": np.ones(3)}):
        for operation, reply in run_examples(document, studios[0], defaults_only=False):
            name = operation["operationId"]
            assert reply.status == REFUSED.get(name) or reply.status < 300, (name, reply.body)
            assert_described(document, operation, reply)
            assert name not in FILLED or reply.json()[FILLED[name]]
            assert name != "readCacheEntry" or reply.body == b"hello"
    assert call(studios[1].port, "GET", "/regions/kv-42/data", headers={"Range": "bytes=0-4"}).body == b"hello"


def test_the_first_examples_work_on_a_fresh_broker_and_spare_its_own_cache(document, solo):
    own = f"/cache/entries/{'7' * 64}"
    assert call(solo.port, "PUT", own, "mine").json()["stored"]
    replies = {each["operationId"]: reply for each, reply in run_examples(document, solo, defaults_only=True)}
    assert len(replies) > 25
    assert {name: reply.body for name, reply in replies.items() if reply.status >= 300} == {}
    assert call(solo.port, "GET", own).body == b"mine"


def test_holds_are_as_described(document, worker, studios):
    with worker.create(8):
        reply = call(studios[0].port, "GET", "/holds")
    assert reply.json()["holds"]
    assert_described(document, document["paths"]["/holds"]["get"], reply)


def test_each_error_has_an_example_and_the_examples_are_what_the_broker_says(document, studios):
    first, second = studios
    examples = {
        code: example["value"]
        for _, _, operation in calls_in_page_order(document)
        for response in operation["responses"].values()
        for code, example in response.get("content", {}).get("application/problem+json", {}).get("examples", {}).items()
    }
    codes = (REPOSITORY / "src/main/java/dev/boltmem/common/Code.java").read_text()
    # Any path can give these two. The document's description has them.
    unbound = {"not_found", "method_not_allowed"}
    assert examples.keys() | unbound == {
        name.lower() for name in re.findall(r"^    ([A-Z_]+)\(\d+\)", codes, re.MULTILINE)
    }
    assert all(code in document["info"]["description"] for code in unbound)

    def ask(method, url, body=None, token=TOKEN):
        return method, url, call(first.port, method, url, body, token)

    def push(destination, **fields):
        return {"source": {"region": "kv-42"}, "destination": destination, **fields}

    ask("POST", "/regions", {"name": "kv-42", "size": 1024})
    ask("POST", "/regions", {"name": "scratch", "size": 1024})
    ask("POST", "/regions/scratch/fail", {"reason": "The prefill ran out of memory."})
    replies = [
        ask("POST", "/regions/kv-42/signal", {"valeu": 1}),
        ask("GET", "/node", token=None),
        ask("GET", "/node", token=METRICS_TOKEN),
        ask("GET", "/regions/kv-43"),
        ask("GET", "/transfers/t_1"),
        ask("GET", f"/cache/entries/{'0' * 64}"),
        ask("GET", "/regions/kv-42?node=studio-3"),
        ask("DELETE", "/connections/c_1"),
        ask("POST", "/regions", {"name": "kv-42", "size": 1}),
        ask("GET", "/regions/kv-42?signal=9"),
        ask("GET", "/regions/scratch/data"),
        ask("GET", "/regions/kv-42?waitMs=3600001"),
        ask("POST", "/transfers", push({"region": "kv-copy", "create": True}, segments=[[0, 0, 2048]])),
        ask("POST", "/regions", {"size": 1, "remoteAccess": True}),
        ask("POST", "/regions", {"size": "1TiB"}),
    ]
    with stopped(second):
        replies.append(
            ask("POST", "/transfers?waitMs=60000", push({"node": "studio-2", "create": True}, timeoutMs=100))
        )
    ask("POST", "/regions/kv-42/seal")
    replies.append(ask("PUT", "/regions/kv-42/data", "hello"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, "GET", "/regions/kv-42?signal=9&waitMs=60000")
        eventually(lambda: first.get("/node")["waiters"], "the wait to begin")
        ask("DELETE", "/regions/kv-42")
        replies.append(waiting.result())

    def wording(problem):
        return {**problem, "transfer": None, "detail": re.sub(r"\b[rt]_\w+|[\d.]+ [KM]iB", "_", problem["detail"])}

    operations = {(method, re.sub("{.*}", "[^/]+", path)): each for method, path, each in calls_in_page_order(document)}
    for method, url, reply in replies:
        (operation,) = [
            each
            for (verb, path), each in operations.items()
            if verb == method and re.fullmatch(path, url.split("?")[0])
        ]
        assert_described(document, operation, reply)
        assert f"`{reply.json()['code']}`" in operation["responses"][str(reply.status)]["description"]
    assert [wording(reply.json()) for *_, reply in replies] == [
        wording(examples[reply.json()["code"]]) for *_, reply in replies
    ]
