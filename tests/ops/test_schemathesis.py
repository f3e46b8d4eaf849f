"""Schemathesis makes good and bad requests from the OpenAPI document, and holds a real broker's replies to it."""

import sys
from pathlib import Path

from brokers import BrokerProcess
from operating import TOKEN, run

HERE = Path(__file__).parent
SETTINGS = {
    "boltmem.capacity": "256MB",
    "boltmem.slab-size": "64MB",
    "boltmem.rdma.enabled": "false",
    "boltmem.token": TOKEN,
}


def test_the_broker_does_what_the_document_says(tmp_path):
    with BrokerProcess("solo", SETTINGS) as broker:
        calls = sum(map(len, broker.get("/v3/api-docs")["paths"].values()))
        report = run(
            *(sys.executable, "-m", "schemathesis.cli", "--config-file", HERE / "schemathesis.toml"),
            *("run", f"{broker.url}/v3/api-docs", "--header", f"Authorization: Bearer {TOKEN}"),
            cwd=tmp_path,
            env={"SCHEMATHESIS_HOOKS": str(HERE / "schemathesis_hooks.py")},
        )
        assert f"Tested: {calls}\n" in report
        assert " ERROR " not in broker.log()
