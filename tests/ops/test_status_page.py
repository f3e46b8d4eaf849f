"""The status page of a cluster that is at work, in headless Chromium."""

import os
import re

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

import boltmem
from brokers import eventually
from browsing import MARKUP, click, complaints, open_detail, overflowing, phone, shows, sign_in, texts
from operating import METRICS_TOKEN, TOKEN, call

PID = f"(pid {os.getpid()})"
LONG = "n" * 200


def visit(browser, server):
    browser.get(server.url)
    sign_in(browser)


def test_a_fresh_broker_is_well_and_says_what_to_do_first(browser, solo):
    browser.get(solo.url)
    shows(browser, "#models", "No model is loaded", "boltmem load", "boltmem-mlx-server")
    assert texts(browser, "#verdict") == ["solo is well"]
    shows(browser, "#joined", "no peers", "TCP", "boltmem init")
    shows(browser, "#nodes tr", "solo up", "Off A restart loses models")
    assert texts(browser, "h2")[1:] == ["Models", "Prefix cache", "Transfers", "One node in detail"]
    assert not re.search("RDMA|Metal|IOSurface", texts(browser, "body")[0])

    open_detail(browser, "solo")
    shows(browser, "#devices div", "Metal not available", solo.get("/devices")["unavailable"]["metal"])
    shows(browser, "#links", "no cluster secret")
    assert "`" not in texts(browser, "body")[0]
    assert complaints(browser) == []


def test_a_peers_page_shows_models_their_users_and_what_the_cache_saves(browser, studios, worker):
    first, second = studios
    earlier = sum(server.get("/cache")["tokensSaved"] for server in studios)
    worker.put_tensors("only-here", {"embed": np.ones(3)}).close()
    cache = worker.prefix_cache({"weights": "test"}, chunk_tokens=1000)
    keys = cache.keys([7] * 3000)
    assert cache.put(keys[0], bytes(1 << 20))
    assert cache.put(keys[1], bytes(1 << 20), parent=keys[0])
    with (
        worker.put_tensors("llama", {"embed": np.ones(3 << 20)}),
        boltmem.connect(second.url, token=TOKEN) as peer,
        cache.lookup(keys),
    ):
        peer.prefix_cache({"weights": "test"}, chunk_tokens=1000).lookup(keys[:1]).close()
        worker.push_to_all("llama").wait()
        visit(browser, second)

        shows(browser, "[data-key=llama] li", "studio-1 in memory 24 MiB", PID)
        shows(browser, "[data-key=llama] li", "studio-2 in memory 24 MiB Not in use")
        shows(browser, "[data-key=only-here]", "Not on studio-2")
        shows(browser, "#nodes tr", "studio-1 up Linux", "24 MiB of 256 MiB and 2 MiB of cache", "RDMA to studio-2")
        # One row, though it went in chunks.
        assert len([row for row in texts(browser, "#ended .row") if "llama" in row]) == 1
        shows(browser, "#ended .row", "succeeded llama studio-1 → studio-2 RDMA 24 MiB")
        shows(browser, "#cache .figures div", f"Tokens not computed again {earlier + 3000:,}")
        from_peers = sum(server.get("/cache")["hits"]["peer"] for server in studios)
        assert from_peers > 0
        shows(browser, "#cache .figures div", f"Found on a peer {from_peers}")
        shows(browser, "#cache tr", "studio-1", "2 MiB of 64 MiB, 2 entries", "2 MiB of 128 MiB, 2 entries")
        shows(browser, "#cache tr", "studio-2", "1 MiB of 64 MiB, 1 entry")
        click(browser, "#cache summary")
        absent = sum(server.get("/cache")["misses"]["absent"] for server in studios)
        shows(browser, ".counts .facts div", f"The rest of the prompt was new {absent}")
        open_detail(browser, first.node)
        shows(browser, "#holds tr", PID, "26 MiB", "llama:0", "Entries of the cache")
    shows(browser, "[data-key=llama] li", "studio-1 in memory 24 MiB Not in use")
    assert complaints(browser) == []


def test_any_region_of_a_peer_can_be_found(browser, studios, worker):
    worker.trim()
    deleted = worker.create("8MiB", name="old")
    view = deleted.numpy()
    deleted.delete()
    for number in range(230):
        assert call(studios[0].port, "POST", "/regions", {"name": f"kv-{number}", "size": 8}).status == 201
    region = worker.create(shape=(32, 1 << 10), dtype="float16", name=LONG, labels={"by": MARKUP})
    worker.create(8, name="broken").fail(MARKUP)
    worker.push(region, "studio-2", transport="tcp").wait()

    def lists(*names):
        eventually(lambda: texts(browser, "#regions .name") == list(names), f"the regions {names}")

    visit(browser, studios[1])
    open_detail(browser, "studio-1")
    lists("broken", LONG, *(f"kv-{number}" for number in range(229, 206, -1)))
    shows(browser, "#regions .row", "failed broken", MARKUP)
    click(browser, f"[data-key='{region.id}'] summary")
    shows(browser, "#regions .row", "64 KiB", "float16 32 \N{MULTIPLICATION SIGN} 1024", PID, region.id, f"by={MARKUP}")
    shows(browser, "#holds tr", PID, "deleted old")
    shows(browser, "#slabs figcaption", "8 MiB deleted but held")
    assert (browser.title.endswith("boltmem studio-2"), texts(browser, "main b, main img")) == (True, [])
    shows(browser, "#ended .row", LONG)
    assert overflowing(browser) == []
    with phone(browser):
        assert overflowing(browser) == []

    click(browser, "#next")
    lists(*(f"kv-{number}" for number in range(206, 181, -1)))
    click(browser, "#previous")
    shows(browser, "#regions .name", "broken")
    browser.find_element(By.ID, "search").send_keys("KV-22")
    found = ["kv-22", *(f"kv-{number}" for number in range(220, 230))]
    lists(*reversed(found))
    assert not browser.find_element(By.ID, "next").is_enabled()
    Select(browser.find_element(By.ID, "order")).select_by_value("oldest")
    lists(*found)
    Select(browser.find_element(By.ID, "node")).select_by_visible_text("studio-2")
    shows(browser, "#regions", "No region here has “KV-22”")
    del view
    assert complaints(browser) == []


def test_a_wrong_token_gets_a_reason_and_a_pasted_header_is_taken(browser, studios):
    browser.get(studios[0].url)
    for wrong, cause in (
        ("guess", "not this broker's"),
        (METRICS_TOKEN, "/actuator/prometheus only"),
        ("two words", "one word"),
        ("x" * 20_000, "20000 characters"),
        ("\N{GRINNING FACE}", "ASCII"),
    ):
        sign_in(browser, wrong)
        shows(browser, "#refusal", cause)
        assert texts(browser, "main") == []
    # What an earlier release's page may have stored.
    browser.execute_script("sessionStorage.setItem('boltmem.token', 'x'.repeat(20000))")
    for pasted in (f"Bearer {TOKEN}", f" authorization: bearer {TOKEN} "):
        browser.refresh()
        sign_in(browser, pasted)
        shows(browser, "#self", "studio-1")
        assert TOKEN not in browser.current_url
        browser.refresh()
        shows(browser, "#self", "studio-1")
        click(browser, "#sign-out")
        shows(browser, "#sign-in", "needs its token")


# Changes to what a well broker says, for states that take a Mac, a full disk or a race to bring about.
KEEPER = {"keeperPid": 7, "awaitedPids": [], "problem": None}
MAC = {"system": "Mac OS X", "gpu": "Apple M3 Ultra"}
FAILED = {"state": "failed", "startedAt": "2027-01-01T11:49:00Z", "durationMs": 59_000}
NOON = {"time": "2027-01-01T12:00:00Z"}
JUDGEMENTS = [
    ({"ports": [{"device": "rdma_en3", "state": "down"}]}, None),
    (
        {"ports": [{"device": "rdma_en3", "state": "noAddress"}]},
        "warning: The RDMA port rdma_en3 of solo has no address",
    ),
    (MAC, None),
    ({"system": "Mac OS X"}, "warning: solo cannot use Metal"),
    (MAC | {"peers": [{"node": "solo", "state": "up", "links": []}]}, "note: solo reaches other Macs over TCP only"),
    ({"socketProblem": "A file is there."}, "fault: New programs on solo cannot share its memory"),
    ({"capacityBytes": 100, "usedBytes": 90, "drainingBytes": 10}, None),
    ({"capacityBytes": 100, "usedBytes": 91}, "warning: solo is nearly full"),
    ({"capacityBytes": 100, "usedBytes": 11, "drainingBytes": 11}, "note: Deleted regions still take memory on solo"),
    ({"cache": {"diskWrites": {"failed": 1}}}, "note: The cache on solo has failed to write to its disk"),
    ({"restart": KEEPER | {"keeperPid": None}}, "warning: The keeper of solo is not running"),
    ({"restart": KEEPER | {"problem": "Lost."}}, "warning: solo has lost regions in a restart, or will in the next"),
    ({"restart": KEEPER | {"awaitedPids": [8]}}, "note: solo awaits programs from before its restart"),
    (NOON | {"broadcasts": [FAILED]}, None),
    (NOON | {"broadcasts": [FAILED | {"durationMs": 61_000}]}, "warning: A transfer failed in the last 10 minutes"),
]


@pytest.fixture
def judge(browser, solo):
    browser.get(solo.url)
    (well,) = solo.get("/overview")["nodes"]
    script = """const [nodes, models] = arguments;
        const imports = ["cluster", "problems", "models"].map((name) => import(`./status/${name}.js`));
        return Promise.all(imports).then((all) => {
          const { clusterOf, problemsOf, modelsOf } = Object.assign({}, ...all);
          const cluster = clusterOf({ nodes }, { links: [] });
          return problemsOf(cluster, modelsOf(cluster, { models })).map(({ level, title }) => `${level}: ${title}`);
        })"""
    return lambda change, others=(), models=(): browser.execute_script(
        script, [well | {"summary": well["summary"] | change}, *others], list(models)
    )


def test_what_counts_as_a_problem(judge):
    assert [judge(change) for change, _ in JUDGEMENTS] == [[found] if found else [] for _, found in JUDGEMENTS]

    others = [{"node": state, "state": state} for state in ("older", "silent", "down")]
    assert judge({}, others) == [
        "fault: down is down",
        "warning: silent is not answering",
        "note: older runs an earlier release",
    ]
    part = [{"name": "llama", "node": "solo", "state": "partial"}]
    assert judge({}, models=part) == ["warning: Only a part of llama is on solo"]
    assert (
        judge({"broadcasts": [{"state": "running", "region": "llama", "nodes": [{"node": "solo"}]}]}, models=part) == []
    )
