"""Drives headless Chromium, and reads what a page shows."""

import contextlib
import os

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from brokers import eventually
from operating import TOKEN, program

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    for flag in [
        "--headless",
        "--no-first-run",
        "--window-size=1280,1000",
        f"--user-data-dir={profile}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(f"--disable-{feature}" for feature in quiet),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(flag)
    driver = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))
    driver.implicitly_wait(60)
    return driver


def texts(browser, selector):
    """Of the visible elements. It is one script, since the page may change between two."""
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((element) => element.checkVisibility())
        .map((element) => element.innerText ?? element.textContent)"""
    return [" ".join(text.split()) for text in browser.execute_script(script, selector)]


def shows(browser, selector, *parts):
    try:
        eventually(lambda: any(all(part in text for part in parts) for text in texts(browser, selector)), "the text")
    except TimeoutError:
        pytest.fail(f"No {selector} has {parts}: {texts(browser, selector)}")


def click(browser, selector):
    element = browser.find_element(By.CSS_SELECTOR, selector)
    # At the top it would be under the header.
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()


def sign_in(browser, token=TOKEN):
    shows(browser, "#sign-in", "needs its token")
    field = browser.find_element(By.ID, "token")
    browser.execute_script("arguments[0].value = arguments[1]", field, token)
    field.send_keys("\n")


def complaints(browser):
    """Script errors, and whatever the page tried to load from elsewhere. A refused call is no fault of the page."""
    messages = [entry["message"] for entry in browser.get_log("browser")]
    return [message for message in messages if "the server responded with a status" not in message]


@contextlib.contextmanager
def phone(browser):
    metrics = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def overflowing(browser):
    """The elements whose content reaches past their sides, which is what prints over a neighbour."""
    return browser.execute_script(
        """return [...document.querySelectorAll("html, body :not(svg *, select, input)")]
            .filter((each) => each.checkVisibility() && getComputedStyle(each).overflowX === "visible")
            .filter((each) => each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1)
            .map((each) => `${each.nodeName}.${each.className} ${each.textContent.slice(0, 40)}`)"""
    )


def open_detail(browser, node):
    click(browser, f"[data-node='{node}']")
    shows(browser, "#place", "Page 1.")
