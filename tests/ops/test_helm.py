"""The chart, as far as it can be checked with no cluster."""

import base64
import contextlib
import json
import os
import select
import socket
import socketserver
import stat
import threading

import pytest
import yaml

from brokers import QUICK_START, REPOSITORY, eventually, free_port
from operating import assert_a_push_arrives, assert_an_entry_reaches_the_disk, call, container, run

EVERYTHING = {
    "capacity": "1Ti",
    "cache": {"memory": "64Gi", "disk": "1Ti"},
    "existingSecret": "ours",
    "hostNetwork": True,
    "image": {"pullSecrets": ["registry"]},
    "rdma": {"resource": "rdma/hca", "count": 2},
    "monitoring": {"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "watch"}},
    "env": {"BOLTMEM_SLAB_SIZE": 4 << 30, "BOLTMEM_JAVA_OPTS": '-Xmx1g -Da="b: c"'},
}


@pytest.fixture
def helm(tmp_path):
    def with_values(values, *arguments, **options):
        (tmp_path / "values.json").write_text(json.dumps(values))
        return run("helm", *arguments, "helm", "--values", tmp_path / "values.json", "--namespace=ml", **options)

    return with_values


@pytest.fixture
def render(helm):
    def objects(values):
        found = filter(None, yaml.safe_load_all(helm(values, "template", "fleet")))
        return {(each["kind"], each["metadata"]["name"]): each for each in found}

    return objects


def pod_of(objects):
    return objects["DaemonSet", "fleet-boltmem"]["spec"]["template"]


def environment_on(node, objects):
    """What the kubelet would make of the container's env."""

    def value_of(variable):
        if "value" in variable:
            return variable["value"]
        if key := variable["valueFrom"].get("secretKeyRef"):
            return base64.b64decode(objects["Secret", key["name"]]["data"][key["key"]]).decode()
        return {"spec.nodeName": node}[variable["valueFrom"]["fieldRef"]["fieldPath"]]

    return {variable["name"]: value_of(variable) for variable in pod_of(objects)["spec"]["containers"][0]["env"]}


@contextlib.contextmanager
def pod_address(address, port, broker):
    """Stands for a pod's own IP: what connects to it reaches the broker's peer port."""

    class Forwarder(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", peer_port), 60) as inner:
                other = {self.request: inner, inner: self.request}
                while (ready := select.select(list(other), [], [], 60)[0]) and (data := ready[0].recv(1 << 16)):
                    other[ready[0]].sendall(data)

    peer_port = broker.get("/node")["peerPort"]
    with socketserver.ThreadingTCPServer((address, port), Forwarder) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_it_passes_lint(helm, values):
    assert "0 chart(s) failed" in helm(values, "lint", "--strict")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"capacity": "8GB"}, "capacity"),
        ({"capacty": "8Gi"}, "capacty"),
        ({"socket": {"hostPath": "/run"}}, "hostPath"),
        ({"env": {"BOLTMEM_CAPACITY": "64GiB"}}, "env.BOLTMEM_CAPACITY is set by the chart"),
        ({"cache": {"disk": "100GB"}}, "disk"),
        ({"env": {"BOLTMEM_CACHE_DISK": "1GiB"}}, "Set cache.disk instead"),
    ],
)
def test_bad_values_are_refused(helm, values, cause):
    assert cause in helm(values, "template", status=1)


def test_by_default_the_broker_is_unprivileged_and_its_secrets_are_random(render):
    objects = render({})
    (broker,) = pod_of(objects)["spec"]["containers"]
    assert broker["securityContext"]["runAsNonRoot"]
    assert broker["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert broker["resources"]["limits"] == {"memory": "13312Mi"}
    secrets = [each["Secret", "fleet-boltmem"]["data"] for each in (objects, render({}))]
    assert len({value for data in secrets for value in data.values()}) == 6


def test_rdma_and_monitoring_are_added_on_request(render):
    objects = render(EVERYTHING)
    (broker,) = pod_of(objects)["spec"]["containers"]
    assert broker["securityContext"]["capabilities"]["add"] == ["IPC_LOCK"]
    assert broker["resources"]["limits"] == {"memory": f"{(1 << 20) + 5120}Mi", "rdma/hca": 2}
    plain = {variable["name"]: variable.get("value") for variable in broker["env"]}
    assert {name: plain[name] for name in EVERYTHING["env"]} == {k: str(v) for k, v in EVERYTHING["env"].items()}
    assert "Secret" not in {kind for kind, _ in objects}

    monitor = objects["ServiceMonitor", "fleet-boltmem"]
    service = objects["Service", "fleet-boltmem"]
    (endpoint,) = monitor["spec"]["endpoints"]
    assert monitor["metadata"]["labels"]["release"] == "watch"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": "ours", "key": "metrics-token"}
    alerts = yaml.safe_load((REPOSITORY / "deploy/alerts.yml").read_text())
    assert objects["PrometheusRule", "fleet-boltmem"]["spec"] == alerts
    dashboard = (REPOSITORY / "deploy/grafana/dashboard.json").read_text()
    assert objects["ConfigMap", "fleet-boltmem-dashboard"]["data"] == {"boltmem.json": dashboard}


def test_the_cache_gets_a_folder_on_the_node_only_for_its_disk(render, tmp_path):
    without = render({"cache": {"memory": 0}})
    assert environment_on("node-1", without)["BOLTMEM_CACHE_MEMORY"] == "0"
    assert [volume["name"] for volume in pod_of(without)["spec"]["volumes"]] == ["socket", "tmp"]

    cache = {"memory": "32Mi", "disk": "1Gi", "hostPath": "/mnt/fast"}
    objects = render({"capacity": "64Mi", "cache": cache, "socket": {"group": os.getgid()}})
    pod, environment = pod_of(objects)["spec"], environment_on("node-1", objects)
    folder = environment["BOLTMEM_DATA_DIR"]
    assert {"name": "data", "hostPath": {"path": "/mnt/fast", "type": "DirectoryOrCreate"}} in pod["volumes"]
    for each in pod["initContainers"] + pod["containers"]:
        assert {"name": "data", "mountPath": folder} in each["volumeMounts"]
    assert pod["initContainers"][0]["command"][-1].endswith(f"done; chown 7470:{os.getgid()} {folder}")

    with container({**environment, "BOLTMEM_DATA_DIR": str(tmp_path)}, {"boltmem.peers": ""}) as broker:
        assert [broker.get("/cache")[limit] for limit in ("limitBytes", "diskLimitBytes")] == [32 << 20, 1 << 30]
        assert_an_entry_reaches_the_disk(broker, environment["BOLTMEM_TOKEN"], tmp_path)


def test_pods_find_each_other_through_the_headless_service(render, tmp_path):
    port = free_port()
    objects = render({"capacity": "64Mi", "ports": {"peer": port}, "socket": {"group": os.getgid()}})
    service = objects["Service", "fleet-boltmem-peers"]["spec"]
    assert service["clusterIP"] == "None"
    assert service["selector"].items() <= pod_of(objects)["metadata"]["labels"].items()

    def pod(node):
        (tmp_path / node).touch()
        resolver = (f"-Djdk.net.hosts.file={tmp_path / node}", "-Dsun.net.inetaddr.ttl=1")
        return container(environment_on(node, objects), jvm_options=QUICK_START + resolver)

    def resolve_for_first(*addresses):
        (tmp_path / "node-1").write_text("".join(f"{address} fleet-boltmem-peers.ml.svc\n" for address in addresses))

    # Only the first can resolve the name, so the other is found only if it looks again, and past its own address.
    with (
        pod("node-1") as first,
        pod("node-2") as second,
        pod_address("127.0.0.2", port, first),
        pod_address("127.0.0.3", port, second),
    ):
        assert "does not resolve" in first.get("/peers")["peers"][0]["reason"]
        resolve_for_first("127.0.0.2")
        eventually(lambda: first.get("/peers")["peers"] == [], "the first pod to find itself")
        resolve_for_first("127.0.0.2", "127.0.0.3")
        assert_a_push_arrives(first, second, environment_on("node-1", objects)["BOLTMEM_TOKEN"])

        assert first.get("/node")["capacityBytes"] == 64 << 20
        assert stat.S_IMODE(first.socket.stat().st_mode) == 0o660
        (broker,) = pod_of(objects)["spec"]["containers"]
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert call(first.port, "GET", broker[probe]["httpGet"]["path"], token=None).status == 200
