"""One status page stays open while two simulated Macs go from well to broken. Each step builds on the one before."""

import contextlib
import re
import shutil
from types import SimpleNamespace

import pytest

from brokers import REPOSITORY, BrokerProcess, eventually, free_port
from browsing import click, complaints, open_detail, phone, shows, texts
from operating import call
from simulator import SimulatedMac, cables_up

QUIET_MS = 200
PORT = "rdma_en2"


@pytest.fixture
def macs(tmp_path):
    simulated, settings = [], []
    for end in (1, 2):
        lines = [f"options quiet_ms={QUIET_MS}", f"port {PORT} cable=a ip=10.77.0.{end}"]
        simulated.append(SimulatedMac(tmp_path / f"mac-{end}", tmp_path / "fabric", lines))
        apple = shutil.copytree(REPOSITORY / "target/native-test/apple", tmp_path / f"apple-{end}")
        settings.append(
            {
                "boltmem.capacity": "256MB",
                "boltmem.rdma.library": simulated[-1].library,
                "boltmem.rdma.quiet-time": f"{QUIET_MS}ms",
                "boltmem.rdma.max-attempts": 3,
                "boltmem.rdma.stall-timeout": "60s",
                "boltmem.gpu.framework-root": apple,
                "boltmem.restart.keep-regions": end == 1,
            }
        )
    port = free_port()
    with contextlib.ExitStack() as stack:
        # Both start at once.
        first = stack.push(BrokerProcess("studio-1", settings[0] | {"boltmem.peer-port": port}))
        second = stack.push(BrokerProcess("studio-2", settings[1] | {"boltmem.peers": f"127.0.0.1:{port}"}))
        first.ready()
        second.ready()
        eventually(lambda: cables_up(first) == 1, "the cable to be up")
        yield SimpleNamespace(first=first, second=second, simulated=simulated, cable=tmp_path / "fabric/cable-a")
    assert [mac.broken_rules() for mac in simulated] == [[], []]


def test_the_page_follows_each_fault(browser, macs):
    browser.get(macs.first.url)
    for step in (well, queued_and_failed, cable_pulled, reboot_needed, peer_dead, broker_gone, back_with_dead_peers):
        step(browser, macs)


def push(macs, source, destination, *, wait_ms=0, **fields):
    """studio-2 accepts it, so the page is that of a node which only receives."""
    request = {
        "source": {"region": source},
        "destination": {"node": "studio-1", "region": destination, "create": True},
        **fields,
    }
    return call(macs.second.port, "POST", f"/transfers?waitMs={wait_ms}", request).json()


def well(browser, macs):
    shows(browser, "#verdict", "Both nodes are well")
    shows(browser, "#joined", "joined by RDMA and TCP")
    gpu = macs.second.get("/devices")["metal"]["device"]
    shows(browser, "#nodes tr", "studio-1 up this page", "RDMA to studio-2", "On A restart keeps models")
    shows(browser, "#nodes tr", "studio-2 up", f"Metal on {gpu}", "RDMA to studio-1", "Off")
    assert texts(browser, "#topology path[data-state=up]") == ["studio-1 \N{EN DASH} studio-2: RDMA, up"]
    open_detail(browser, "studio-2")
    shows(browser, "#devices div", f"Metal ready {gpu}")
    shows(browser, "#devices div", f"{PORT} ready")
    shows(browser, "#links tr", "studio-1", f"RDMA, {PORT} to {PORT} up")
    assert browser.title == "boltmem studio-1"


def queued_and_failed(browser, macs):
    source = call(macs.second.port, "POST", "/regions", {"name": "kv", "size": "64MiB"}).json()["id"]
    macs.simulated[1].set_fault(PORT, "throttle rate=1000")
    ahead, behind = (push(macs, source, "kv-copy") for _ in range(2))
    shows(browser, "#moving .row", "queued kv → kv-copy studio-2 → studio-1 RDMA 64 MiB")
    assert [row.split()[0] for row in texts(browser, "#moving .row")] == ["waiting", "queued"]
    assert "/s" not in texts(browser, "#moving")[0]
    click(browser, f"[data-key='{behind['id']}'] summary")
    shows(browser, "#moving .facts", f"Id {behind['id']}", "To kv-copy on studio-1", f"Queued behind {ahead['id']}")
    macs.simulated[1].set_fault(PORT, "throttle rate=16000000")
    eventually(lambda: macs.second.get(f"/transfers/{ahead['id']}")["bytesDone"], "the first batch")
    macs.simulated[1].set_fault(PORT, "throttle rate=1000")
    shows(browser, "#moving .row", "running", "MiB of 64 MiB", "MiB/s")
    # Cancelling one fails those behind it.
    last = push(macs, source, "kv-copy")
    call(macs.second.port, "DELETE", f"/transfers/{behind['id']}")
    macs.simulated[1].clear_fault(PORT)
    assert macs.second.get(f"/transfers/{last['id']}?waitMs=60000")["state"] == "failed"

    for _ in range(30):
        assert push(macs, source, "small", wait_ms=60_000, segments=[[0, 0, 8]])["state"] == "succeeded"
    shows(browser, "#ended .fold", "Show all 25")
    shows(browser, "#failed .row", "failed kv → kv-copy", "queued behind another")
    assert re.search(r"\d\d:\d\d:\d\d", texts(browser, "#failed .started")[0])
    shows(browser, "#problems .warning", "A transfer failed")
    assert len(texts(browser, "#ended .row")) == 5
    click(browser, "#ended .fold")
    assert len(texts(browser, "#ended .row")) == 25


def cable_pulled(browser, macs):
    macs.cable.write_text("unplugged")
    shows(browser, "#problems .warning", f"RDMA link between studio-1 ({PORT}) and studio-2 ({PORT}) is down", "cable")
    shows(browser, "#nodes tr", "studio-1 up", "TCP to studio-2")
    assert texts(browser, "#topology path.rdma[data-state=down]")

    moved = push(macs, "kv", "small", wait_ms=60_000, segments=[[0, 0, 8]])
    row = f"[data-key='{moved['id']}']"
    shows(browser, row, "succeeded", "TCP RDMA was down")
    with phone(browser):
        assert browser.execute_script("return document.querySelector(arguments[0]).offsetHeight", row) < 100
    assert "Why TCP" not in texts(browser, row)[0]
    click(browser, f"{row} summary")
    shows(browser, row, "Why TCP " + moved["fallbackReason"].replace("`", ""))


def reboot_needed(browser, macs):
    macs.simulated[1].set_fault(PORT, "null_pd")
    macs.cable.write_text("plugged")
    shows(browser, "#problems .fault", f"{PORT} of studio-2 has stopped", "restart the broker on studio-2", "reboot")
    assert "RDMA link" not in texts(browser, "#problems")[0]
    click(browser, "#problems .fault summary")
    shows(browser, "#problems .fault", "no protection domain")
    shows(browser, "#devices div", f"{PORT} reboot needed")
    assert browser.title == "2 problems · boltmem studio-1"


def peer_dead(browser, macs):
    browser.execute_script("getSelection().selectAllChildren(document.querySelector('#nodes [data-node=studio-2]'))")
    macs.second.kill()
    shows(browser, "#nodes tr", "studio-2 down")
    assert browser.execute_script("return getSelection().toString()") == "studio-2"
    shows(browser, "#problems .fault", "studio-2 is down", "boltmem peers forget studio-2")
    shows(browser, "#regions", "Peer studio-2 is gone")
    assert complaints(browser) == []


def broker_gone(browser, macs):
    macs.first.kill()
    shows(browser, "#stale", "out of date", "cannot be reached")
    assert re.search(r"\d\d:\d\d:\d\d, [\d.]+ m?s ago", texts(browser, "#stale")[0])
    assert "fetch" not in texts(browser, "#stale")[0]
    with phone(browser):
        script = "scrollTo(0, 1e6); return [scrollY, document.getElementById('stale').getBoundingClientRect().top]"
        scrolled, top = browser.execute_script(script)
    assert scrolled > 500
    assert 0 <= top < 100


def back_with_dead_peers(browser, macs):
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(4)]
    macs.first.settings |= {"boltmem.peers": ",".join(addresses), "boltmem.cache.memory": 0}
    macs.first.start().ready()
    shows(browser, "#problems .fault", "studio-1 cannot reach", *addresses)
    assert texts(browser, "#stale") == []
    click(browser, "#problems .fault summary")
    shows(browser, "#problems .fault", *(f"{address}: Cannot reach it" for address in addresses))
    shows(browser, "#cache", "It is off")
    keeper = macs.first.get("/node")["restart"]
    assert keeper["adoptedRegions"] > 0
    shows(browser, "#devices div", f"Running as pid {keeper['keeperPid']}", f"over {keeper['adoptedRegions']} region")
