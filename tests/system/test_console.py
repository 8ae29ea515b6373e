"""The console, in headless Chromium. TUTTI_SCREENSHOTS names a folder to keep pictures in."""

import os
import re
import shutil

import pytest
from http_fixture import serve  # noqa: F401
from mock_sidecar import sidecar  # noqa: F401
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=window.hacked=1><script>window.hacked=1</script> whale &amp;"
BOOKS = [
    {
        "id": number,
        "title": f"{'Whale' if number % 3 else 'Woods'} story {number}",
        "body": "a voyage " * (1 + number % 9),
        "kind": ["novel", "essay", HOSTILE][number % 7 % 3],
        "year": 1800 + number % 200,
    }
    for number in range(600)
] + [{"id": HOSTILE, "title": HOSTILE, "body": HOSTILE, HOSTILE: HOSTILE, "year": 1851}]


@pytest.fixture
def page(db, serve, sidecar):  # noqa: F811
    db.ingest(BOOKS, "--suggest", "title", "--embed", "v=title", "--shards", 4)
    server = serve()
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, troubles = browser.new_page(), []
        expect.set_options(timeout=20_000)
        page.on("pageerror", troubles.append)
        page.on("request", lambda it: it.url.startswith(server.url) or troubles.append(it.url))
        page.server = server
        yield page
        assert troubles == [] and page.evaluate("window.hacked") is None
        browser.close()


def picture(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("TUTTI_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", animations="disabled")


def test_searching_from_the_keyboard(page):
    page.goto(page.server.url)
    expect(page.locator("#token")).to_be_focused()
    page.keyboard.type(f"{page.server.token}\n")
    hits, status = page.locator("ol > li"), page.get_by_role("status")
    expect(status).to_contain_text("601 found")
    page.keyboard.type("woods sto")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(6)
    picture(page, "suggestions")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#words")).to_have_value("Woods story 0")
    expect(hits.first.locator("h2 mark")).to_have_text(["Woods", "story", "0"])
    hits.first.locator("summary").press("Enter")
    expect(hits.first.locator(".tree b").first).to_have_text(
        hits.first.locator(".score").inner_text()
    )

    page.select_option("#mode", "words")
    page.fill("#words", "woods")
    page.fill("#filter", "year < 1900")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("100 found")
    essays = [b for b in BOOKS[:600:3] if b["year"] < 1900 and b["kind"] == "essay"]
    facet = page.locator(".facet", has_text="essay")
    facet.press("Enter")
    expect(status).to_contain_text(f"{len(essays)} found")
    expect(facet).to_be_focused()
    first = hits.first.locator("h2").inner_text()
    page.get_by_role("button", name="Next").press("Enter")
    expect(hits.first.locator("h2")).not_to_have_text(first)
    page.get_by_role("button", name="Previous").press("Enter")
    expect(hits.first.locator("h2")).to_have_text(first)
    page.fill("#filter", "yeer < 1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "year"')
    expect(hits).to_have_count(0)


def test_every_view_keeps_markup_as_text_on_a_phone_in_the_dark(page):
    page.set_viewport_size({"width": 380, "height": 760})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{page.server.url}/#token={page.server.token}")
    expect(page.get_by_role("status")).to_be_visible()
    assert "token" not in page.url
    page.select_option("#mode", "words")
    page.fill("#words", "<img src")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_have_text(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator("ol h2").first).to_have_text(HOSTILE)
    picture(page, "phone")
    assert page.locator("main img, main script").count() == 0

    page.fill("#words", "whale voyage")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Race").click()
    expect(page.locator(".good")).to_contain_text("the same 100 hits")
    expect(page.locator(".lane")).to_have_count(8)
    picture(page, "race")
    page.get_by_role("button", name="Narrowing").click()
    page.get_by_role("slider").press("End")
    expect(page.get_by_role("status")).to_contain_text("year >= 1999 lets through 3 of 601")
    expect(page.locator("h2").first).to_have_text(re.compile("first.*3 of 3"))
    picture(page, "narrowing")
    page.get_by_role("button", name="Fleet").click()
    expect(page.locator(".ready")).to_have_count(1)
    picture(page, "fleet")
