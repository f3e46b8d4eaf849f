"""The status page and Swagger UI, in headless Chromium."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import boltmem
from brokers import BrokerProcess, eventually
from operating import METRICS_TOKEN, TOKEN, call, program
from support import stopped

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    for flag in [
        "--headless",
        "--no-first-run",
        "--window-size=1280,1000",
        f"--user-data-dir={tmp_path}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(f"--disable-{feature}" for feature in quiet),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        driver.implicitly_wait(60)
        yield driver


def texts(browser, selector):
    """Of the visible elements. It is one script, since the page is drawn again every second."""
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((element) => element.checkVisibility())
        .map((element) => element.innerText ?? element.textContent)"""
    return [" ".join(text.split()) for text in browser.execute_script(script, selector)]


def shows(browser, selector, *parts):
    try:
        eventually(lambda: any(all(part in text for part in parts) for text in texts(browser, selector)), "the text")
    except TimeoutError:
        pytest.fail(f"No {selector} has {parts}: {texts(browser, selector)}")


def sign_in(browser, token):
    shows(browser, "#sign-in", "needs its token")
    browser.find_element(By.ID, "token").send_keys(token, "\n")


def complaints(browser):
    """Script errors, and whatever the page tried to load from elsewhere."""
    return [entry["message"] for entry in browser.get_log("browser") if "status of 401" not in entry["message"]]


def test_the_status_page_shows_the_node_at_work(browser, studios, worker):
    first, second = studios
    worker.trim()
    region = worker.create(shape=(32, 1 << 18), dtype="float16", name="kv-42", labels={"by": MARKUP})
    worker.push(region, "studio-2").wait()
    deleted = worker.create("8MiB", name="old")
    view = deleted.numpy()
    deleted.delete()
    worker.create(8, name="broken").fail(MARKUP)

    browser.get(first.url)
    sign_in(browser, TOKEN)
    shows(browser, "#links tr", "studio-1 (rdma_en2)", "studio-2 (rdma_en2)", "rdma up")
    shows(browser, "#links tr", "tcp up")
    assert texts(browser, "#topology text") == ["studio-1", "studio-2"]
    shows(
        browser,
        "#regions tr",
        "kv-42",
        "16 MiB",
        "float16 32 \N{MULTIPLICATION SIGN} 262144",
        MARKUP,
        f"pid {os.getpid()}",
    )
    shows(browser, "#regions tr", "old deleted", f"pid {os.getpid()}")
    shows(browser, "#regions tr", "broken", "failed", MARKUP)
    shows(browser, "#slabs figcaption", "of 16 MiB live", "8 MiB deleted but held")
    assert browser.execute_script("return document.querySelector('#slabs .draining').getAttribute('width')") == "128"
    shows(browser, "#unavailable tr", "Metal", first.get("/devices")["unavailable"]["metal"])
    shows(browser, "#transfers tr", "succeeded kv-42", "studio-1 → studio-2 rdma", "16 MiB")
    assert (browser.title, texts(browser, "main b, main img")) == ("boltmem studio-1", [])

    del view
    eventually(lambda: not any("old" in row.split() for row in texts(browser, "#regions tr")), "the hold to go")
    with ThreadPoolExecutor() as pool, stopped(second):
        pool.submit(worker.push, region, "studio-2")
        shows(browser, "#transfers tr", "running")
        shows(browser, "#links tr", "tcp down")
    assert complaints(browser) == []


def test_the_status_page_shows_the_cache_at_work(browser, tmp_path):
    settings = {"boltmem.cache.memory": "8MB", "boltmem.cache.disk": "1GB", "boltmem.data-dir": tmp_path / "data"}
    with BrokerProcess("solo", settings) as broker, boltmem.connect(broker.url) as worker:
        cache = worker.prefix_cache({"weights": "test"}, chunk_tokens=1000)
        keys = cache.keys([7] * 3000)
        assert cache.put(keys[0], bytes(1 << 20))
        assert cache.put(keys[1], bytes(1 << 20), parent=keys[0])

        with cache.lookup(keys):
            browser.get(broker.url)
            shows(browser, "#cache .note", f"pinned by worker pid {os.getpid()}")
            assert texts(browser, "#regions") == ["None."]
        shows(browser, "#cache dl div", "Tokens saved 2,000")
        shows(browser, "#cache dl div", "Memory 2 MiB of 8 MiB, 2 entries")
        shows(browser, "#cache dl div", "Disk 2 MiB of 1 GiB, 2 entries")
        shows(browser, "#cache table", "by source", "memory 2", "peer 0")
        shows(browser, "#cache table", "cut short", "absent 1", "peer silent 0")
        shows(browser, "#cache table", "Disk writes", "written 2", "failed 0")

        assert cache.put(keys[2], bytes(8 << 20), snapshot=True)
        shows(browser, "#cache table", "Evictions", "full 2")
        assert complaints(browser) == []


def test_a_wrong_token_is_refused_and_the_right_one_can_be_forgotten(browser, studios):
    browser.get(studios[0].url)
    for wrong, cause in (("guess", "not this broker's"), (METRICS_TOKEN, "/actuator/prometheus only")):
        sign_in(browser, wrong)
        shows(browser, "#trouble", cause)
        assert texts(browser, "main") == []
    sign_in(browser, TOKEN)
    shows(browser, "h1", "studio-1")
    assert TOKEN not in browser.current_url
    browser.refresh()
    shows(browser, "h1", "studio-1")
    browser.find_element(By.ID, "sign-out").click()
    shows(browser, "#sign-in", "needs its token")


def test_without_a_token_it_opens_at_once_and_says_when_it_is_out_of_date(browser):
    with BrokerProcess("solo", {"boltmem.cache.memory": 0}) as broker:
        browser.get(broker.url)
        shows(browser, "#cache", "It is off")
        shows(browser, "#links", "No peer has connected")
        shows(browser, "#unavailable tr", "Metal")
        assert complaints(browser) == []
    shows(browser, "#trouble", "out of date")


def test_swagger_ui_runs_an_example_with_the_token(browser, studios):
    browser.get(f"{studios[0].url}/swagger-ui.html")
    sign_in(browser, TOKEN)
    browser.find_element(By.CSS_SELECTOR, "#operations-Regions-createRegion .opblock-summary-control").click()
    shows(browser, ".responses-table", "name_taken", "no_room")
    browser.find_element(By.CSS_SELECTOR, ".execute").click()
    shows(browser, ".live-responses-table", "201", "kv-42")
    assert call(studios[0].port, "GET", "/regions/kv-42").json()["shape"] == [32, 4096]
    assert complaints(browser) == []
