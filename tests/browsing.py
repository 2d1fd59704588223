"""Headless Chromium, for the tests of pages."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from support import DEADLINE_S

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
_FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
expect.set_options(timeout=DEADLINE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file, offline, or an address. An error or a request to elsewhere fails the test."""
    faults = []

    def open_page(place, **options):
        is_file = not isinstance(place, str)
        options = {"viewport": {"width": 1000, "height": 720}} | options
        page = contexts.enter_context(browser.new_context(offline=is_file, **options)).new_page()
        own = ("file:", "data:") if is_file else (place, "data:")
        page.set_default_timeout(DEADLINE_S * 1000)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(place.as_uri() if is_file else place)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


def readout_of(page):
    """Wait until the player has drawn, and return its readout."""
    expect(page.locator("#readout")).to_contain_text("t = ")
    return page.locator("#readout")


def scrub(page, time_s):
    page.fill("#time", f"{round(time_s, 1):g}")
    expect(page.locator("#readout")).to_contain_text(f"t = {time_s:.1f} s")


def rows_of(page, table, text=None):
    return page.locator(f"#{table} .tabulator-row", has_text=text)


def column_of(page, table, field):
    expect(rows_of(page, table).first).to_be_visible()
    return page.locator(f"#{table} .tabulator-cell[tabulator-field={field}]").all_text_contents()


def show_event(page, text):
    page.fill("#events [tabulator-field=what] input", text)
    page.keyboard.press("Enter")
    expect(rows_of(page, "events").filter(has_not_text=text)).to_have_count(0)
    rows_of(page, "events", text).first.locator("button").click()
    expect(page.locator("#what")).to_contain_text(text)
