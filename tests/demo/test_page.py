"""The demo in Chromium, as a newcomer meets it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from bot.demo import stage
from bot.demo.company import BOOKING, GUIDE, LARGE_ORDER, SMALL_ORDER, STATUS_QUESTION


@pytest.fixture
async def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("REQUIRE_BROWSER"), "REQUIRE_BROWSER is set, but chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=15_000)
    async with stage.demo() as slack, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(slack.url)
        yield page
        await browser.close()
    assert not errors


async def press(within, label):
    await within.get_by_role("button", name=label).last.click()


async def write(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")


async def become(page, name):
    await press(page.locator("#cast"), name)
    await expect(page.locator("#main header")).to_contain_text(name)


async def test_a_dispatcher_asks_books_orders_and_looks_up(page):
    thread = page.locator("#thread")
    await expect(page.locator("#model")).to_contain_text("rule-based stand-in")

    await press(page, STATUS_QUESTION)
    await expect(thread).to_contain_text("Cedar Street Clinic")

    await press(page, BOOKING)
    await expect(thread).to_contain_text("Booked WO-1044")

    await press(page, SMALL_ORDER)
    await press(thread, "Approve $186.00")
    await expect(thread).to_contain_text("PO-2001")
    await expect(thread.get_by_role("button", name="Approve")).to_have_count(0)

    await write(page, "/dispatch 1044")
    await expect(page.locator("#main .private")).to_contain_text("PO-2001")


async def test_whoever_edits_a_large_order_needs_another_manager_to_approve_it(page):
    thread, modal = page.locator("#thread"), page.get_by_role("dialog")
    await press(page, LARGE_ORDER)
    await expect(thread).to_contain_text("$1,460.00")

    await become(page, "Morgan")
    await press(thread, "Edit")
    await modal.get_by_label(re.compile("quantity", re.IGNORECASE)).first.fill("0")
    await modal.locator(".primary").click()
    await expect(modal.locator("[aria-invalid=true]")).to_have_count(1)
    await modal.locator("[aria-invalid=true]").fill("2")
    await modal.locator(".primary").click()
    await press(thread, "Approve $2,920.00")
    await expect(thread.locator(".private")).to_contain_text("someone else must approve it")

    await become(page, "Priya")
    await press(page, "Home tab")
    await press(page.locator(".home"), "Approve $2,920.00")
    await page.locator(".home").get_by_role("link", name="A-2").click()
    await expect(thread).to_contain_text("PO-2001")


async def test_a_repair_guide_is_written_once_its_findings_are_approved(page):
    thread = page.locator("#thread")
    await press(page, GUIDE)
    await expect(thread).to_contain_text("open circuit")
    await expect(thread).not_to_contain_text("Multimeter")

    await press(thread, "Approve")

    await expect(thread).to_contain_text("Multimeter")


async def test_typed_markup_stays_text_on_a_phone_sized_screen(page):
    await page.set_viewport_size({"width": 375, "height": 700})

    await write(page, "New job at <img src=x>Deli: <b>slicer</b> jams")

    await expect(page.locator("#thread")).to_contain_text(re.compile("Opened WO-1053 <img src=x>Deli"))
    assert await page.locator(".text img, .text b").count() == 0
    assert await page.evaluate("document.documentElement.scrollWidth") == 375


async def test_a_manager_declines_from_a_direct_message_and_downloads_the_record(page):
    main = page.locator("#main")
    await press(page, "Direct message")
    await press(page, LARGE_ORDER)
    await expect(main).to_contain_text("$1,460.00")

    await become(page, "Morgan")
    await press(main, "More")
    await page.get_by_role("menuitem", name="Decline with a reason").click()
    await page.get_by_role("dialog").get_by_role("textbox").fill("Get a second quote")
    await page.get_by_role("dialog").get_by_role("button").last.click()
    await expect(main).to_contain_text("Get a second quote")

    await write(page, "/dispatch export")
    async with page.expect_download() as download:
        await main.locator(".file").click()
    assert "Scroll compressor" in (await (await download.value).path()).read_text("utf-8")


async def test_the_home_tab_opens_at_its_top(page):
    await page.set_viewport_size({"width": 1280, "height": 420})
    for message, reply in ((STATUS_QUESTION, "Cedar"), (SMALL_ORDER, "$186.00"), (LARGE_ORDER, "$1,460.00")):
        await write(page, f"@dispatch {message}")
        await expect(page.locator("#thread")).to_contain_text(reply)
    await press(page, "Home tab")
    await expect(page.locator(".home")).to_contain_text("Waiting for you")
    await press(page, "# dispatch")
    scroller = page.locator("#main .scroller")
    await expect(scroller).not_to_have_js_property("scrollTop", 0)

    await press(page, "Home tab")

    await expect(page.locator(".home")).to_be_visible()
    assert await scroller.evaluate("pane => pane.scrollTop") == 0


def test_the_page_can_draw_every_emoji_that_the_bot_uses():
    bot = Path(stage.__file__).parents[1]
    source = "".join(path.read_text("utf-8") for path in (bot / "slack").glob("*.py"))
    drawn = re.findall(r'(\w+): "', (bot / "demo/static/mrkdwn.js").read_text("utf-8"))

    assert {"eyes", *re.findall(r"""["']:([a-z_]+):""", source)} <= set(drawn)
