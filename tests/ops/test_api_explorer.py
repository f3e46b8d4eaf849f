"""Swagger UI, in headless Chromium."""

from browsing import click, complaints, shows, sign_in, texts
from operating import call, calls_in_page_order


def execute(browser, group, name):
    """Runs a call as the page offers it, and gives the status and the URL."""
    block = f"#operations-{group}-{name}"
    click(browser, f"{block} .opblock-summary-control")
    shows(browser, f"{block} .responses-table", "invalid_request")
    click(browser, f"{block} .execute")
    shows(browser, f"{block} .live-responses-table")
    status, url = (
        texts(browser, f"{block} {part}")[0]
        for part in (".live-responses-table tbody .response-col_status", ".request-url pre")
    )
    click(browser, f"{block} .opblock-summary-control")
    return status, url


def test_it_recovers_from_a_failed_load_and_its_examples_build_on_each_other(browser, studios):
    first = studios[0]
    browser.execute_cdp_cmd("Network.enable", {})
    browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/v3/api-docs"]})
    browser.get(f"{first.url}/swagger-ui.html")
    shows(browser, "#notice", "did not load", "cannot be reached", "Try again")
    browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
    browser.get_log("browser")
    click(browser, "#notice a")
    sign_in(browser)
    shows(browser, ".opblock", "Create a region")
    assert texts(browser, "#notice") == []
    order = browser.execute_script("return [...document.querySelectorAll('.opblock')].map(({ id }) => id)")
    in_document = calls_in_page_order(first.get("/v3/api-docs"))
    assert [name.split("-")[-1] for name in order] == [each["operationId"] for *_, each in in_document]

    assert execute(browser, "Regions", "createRegion")[0] == "201"
    assert execute(browser, "Regions", "writeRegion")[0] == "204"
    assert call(first.port, "GET", "/regions/kv-42/data", headers={"Range": "bytes=0-4"}).body == b"hello"
    # It must not wait for a signal that nobody has raised.
    assert execute(browser, "Regions", "getRegion") == ("200", f"{first.url}/regions/kv-42")
    assert execute(browser, "Transfers", "startTransfer")[0] == "200"
    status, url = execute(browser, "Transfers", "getTransfer")
    assert (status, first.get("/transfers?limit=1")["transfers"][0]["id"] in url) == ("200", True)

    click(browser, "#back")
    shows(browser, "#self", "studio-1")
    assert complaints(browser) == []
