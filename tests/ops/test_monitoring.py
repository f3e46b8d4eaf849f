"""A real Prometheus scrapes two working brokers, with the shipped configuration."""

import contextlib
import itertools
import json
import math
import re
import shutil
import subprocess
from urllib.parse import quote, urlencode

import pytest
import yaml

import boltmem
from brokers import REPOSITORY, eventually, free_port
from operating import METRICS_TOKEN, call, program, run
from support import stopped

DEPLOY = REPOSITORY / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
RULES = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"][0]["rules"]


@pytest.fixture
def prometheus(studios, tmp_path):
    """Gives a function that asks its API, once it has scraped both brokers."""
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (scrape,) = config["scrape_configs"]
    scrape["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}" for server in studios]}]
    scrape["authorization"]["credentials_file"] = "token"
    (tmp_path / "token").write_text(METRICS_TOKEN)
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "alerts.yml", tmp_path)
    port = free_port()

    def ask(path, **parameters):
        reply = call(port, "GET", f"/api/v1/{path}?{urlencode(parameters, quote_via=quote)}", token=None)
        assert reply.status == 200, reply.body
        return reply.json()["data"]

    def has_scraped_both():
        with contextlib.suppress(ConnectionError):
            return call(port, "GET", "/-/ready").status == 200 and len(ask("query", query="up == 1")["result"]) == 2

    command = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen([program("prometheus"), *command], cwd=tmp_path) as process:
        try:
            eventually(has_scraped_both, "Prometheus to scrape both brokers")
            yield ask
        finally:
            process.kill()


def test_every_panel_shows_data_for_all_nodes_and_for_one(prometheus, worker):
    region = worker.create("1MiB", name="kv")

    def values(target, node):
        query = target["expr"].replace("$__rate_interval", "1m").replace("$node", node)
        series = prometheus("query", query=query)["result"]
        assert all(set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= each["metric"].keys() for each in series)
        return [value for each in series if math.isfinite(value := float(each["value"][1]))]

    def shows_work(target):
        for transport in ("rdma", "tcp"):
            worker.push(region, "studio-2", transport=transport).wait()
        return values(target, ".*") and values(target, "studio-1")

    panels = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"] if panel["type"] != "row"}
    for title, targets in panels.items():
        for target in targets:
            eventually(lambda target=target: shows_work(target), f"data in {title}")
            assert values(target, "no-such-node") == [], f"{title} ignores the selector"
    (throughput,) = panels["Throughput by transport"]
    eventually(lambda: sum(rate > 0 for rate in values(throughput, "studio-1")) == 2, "both transports' rates")
    assert values(panels["Links"][0], ".*") == [1, 1, 1, 1]

    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", DASHBOARD["templating"]["list"][1]["query"]).groups()
    assert prometheus(f"label/{label}/values", **{"match[]": metric}) == ["studio-1", "studio-2"]


def test_the_cache_panels_show_a_cache_at_work(prometheus, worker):
    cache = worker.prefix_cache({"weights": "test"}, chunk_tokens=1)
    prompts = itertools.count()

    def is_above_zero(title, label, value):
        keys = cache.keys([next(prompts), 0])
        cache.put(keys[0], bytes(4 << 20))
        cache.lookup(keys).close()
        (panel,) = [panel for panel in DASHBOARD["panels"] if panel["title"] == title]
        query = panel["targets"][0]["expr"].replace("$__rate_interval", "1m").replace("$node", "studio-1")
        return value in [each["metric"][label] for each in prometheus("query", query=f"({query}) > 0")["result"]]

    for line in [
        ("Tokens saved", "node", "studio-1"),
        ("Hits by source", "source", "memory"),
        ("Misses by reason", "reason", "absent"),
        ("Cache size against its limit", "tier", "memory"),
        ("Cache size against its limit", "tier", "disk"),
        ("Evictions by reason", "reason", "full"),
        ("Disk writes by outcome", "outcome", "written"),
        ("Bytes written to disk", "node", "studio-1"),
    ]:
        eventually(lambda line=line: is_above_zero(*line), f"the line {line}")


def test_every_alert_reads_series_that_exist_and_a_failure_raises_one(prometheus, worker, studios):
    for selector in {found for rule in RULES for found in re.findall(r"(?:boltmem_\w+|up)(?:{.*?})?", rule["expr"])}:
        assert prometheus("query", query=selector)["result"], f"nothing matches {selector}"

    source = worker.create(8, name="kv")
    with stopped(studios[1]), pytest.raises(boltmem.ApiError):
        worker.push(source, "studio-2", timeout_ms=100).wait()

    def firing_on():
        alerts = [alert["labels"] for alert in prometheus("alerts")["alerts"] if alert["state"] == "firing"]
        return [labels["node"] for labels in alerts if labels["alertname"] == "BoltmemTransfersFailing"]

    assert eventually(firing_on, "the alert") == ["studio-1"]


def test_every_alert_has_a_case_and_passes_it():
    cases = yaml.safe_load((REPOSITORY / "tests/ops/alerts_test.yml").read_text())["tests"]
    raised = {check["alertname"] for case in cases for check in case["alert_rule_test"] if check.get("exp_alerts")}
    assert raised == {rule["alert"] for rule in RULES}
    assert "SUCCESS" in run("promtool", "test", "rules", "tests/ops/alerts_test.yml")
