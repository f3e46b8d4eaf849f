"""The Dockerfile and docker-compose.yml, as far as they can be checked with no container engine."""

import json
import secrets
import shutil
from pathlib import Path

import pytest
import yaml

from brokers import REPOSITORY, BrokerProcess, free_port
from operating import assert_a_push_arrives, assert_an_entry_reaches_the_disk, call, container, image_instructions, run

SECRETS = {
    name: secrets.token_hex(32)
    for name in ("BOLTMEM_TOKEN", "BOLTMEM_METRICS_TOKEN", "BOLTMEM_CLUSTER_SECRET", "GRAFANA_PASSWORD")
}


def configured(environment, **options):
    return run("docker-compose", "--env-file=/dev/null", "config", "--format=json", env=environment, **options)


@pytest.fixture(scope="module")
def services():
    return json.loads(configured(SECRETS))["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    assert missing in configured({**SECRETS, missing: ""}, status=1)


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}


def test_the_mounted_files_name_each_other_and_the_services(services):
    mounted = {
        volume["target"]: Path(volume["source"])
        for each in services.values()
        for volume in each["volumes"]
        if volume["type"] == "bind"
    }
    files = {target: yaml.safe_load(source.read_text()) for target, source in mounted.items()}

    prometheus = files["/etc/prometheus/prometheus.yml"]
    (scrape,) = prometheus["scrape_configs"]
    assert scrape["static_configs"][0]["targets"] == [f"{name}:7470" for name in services if "build" in services[name]]
    assert [scrape["authorization"]["credentials_file"]] == [
        each["target"] for each in services["prometheus"]["secrets"]
    ]
    assert all(f"/etc/prometheus/{name}" in files for name in prometheus["rule_files"])

    (source,) = files["/etc/grafana/provisioning/datasources/boltmem.yml"]["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    (provider,) = files["/etc/grafana/provisioning/dashboards/boltmem.yml"]["providers"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert (str(Path(home).parent), files[home]["uid"]) == (provider["options"]["path"], "boltmem")


def test_brokers_with_the_services_environments_become_peers(services):
    one, two = (services[name]["environment"] for name in ("studio-1", "studio-2"))
    port = free_port()
    assert two["BOLTMEM_PEERS"] == "studio-1:7471"
    with (
        container(one, {"boltmem.peer-port": port}) as first,
        container({**two, "BOLTMEM_PEERS": f"127.0.0.1:{port}"}) as second,
    ):
        assert_a_push_arrives(first, second, SECRETS["BOLTMEM_TOKEN"])
        assert first.get("/node")["capacityBytes"] + (5 << 30) == int(services["studio-1"]["mem_limit"])
        assert call(first.port, "GET", "/actuator/prometheus", token=SECRETS["BOLTMEM_METRICS_TOKEN"]).status == 200


def test_each_broker_can_keep_its_cache_in_a_volume_of_its_own(tmp_path):
    services = json.loads(configured({**SECRETS, "BOLTMEM_CACHE_DISK": "1GiB"}))["services"]
    one, two = services["studio-1"], services["studio-2"]
    for service in (one, two):
        assert [volume["target"] for volume in service["volumes"]] == [service["environment"]["BOLTMEM_DATA_DIR"]]
    assert one["volumes"][0]["source"] != two["volumes"][0]["source"]
    with container({**one["environment"], "BOLTMEM_DATA_DIR": str(tmp_path)}) as broker:
        assert_an_entry_reaches_the_disk(broker, SECRETS["BOLTMEM_TOKEN"], tmp_path)


def test_the_image_is_not_root_and_what_it_copies_builds_and_serves(tmp_path):
    instructions = image_instructions()
    assert dict(instructions)["USER"] == "7470:7470"
    source, installed = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    installed.mkdir()
    for instruction, rest in instructions:
        *words, target = rest.split()
        if instruction == "COPY" and words[0] == "--from=build":
            for name in words[1:]:
                shutil.copy(tmp_path / name.lstrip("/"), installed)
        elif instruction == "COPY":
            for name in words:
                (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, source / target)
        elif instruction == "RUN" and words == ["make"]:
            run("make", target, cwd=source)

    health = json.loads(dict(instructions)["HEALTHCHECK"].split("CMD", 1)[1])
    with BrokerProcess("image", {"boltmem.token": "unknown-to-curl"}, command=[str(installed / "boltmem")]) as broker:
        assert "UP" in run(*(word.replace("127.0.0.1:7470", f"127.0.0.1:{broker.port}") for word in health))
