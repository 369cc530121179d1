"""The server's page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.devices.browser import chromium, serving
from tests.support.servers import Capitals, english_to_german, served
from tfnmt.server.pairs import language_pairs

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("devices"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium must be on the PATH"),
]
expect.set_options(timeout=60_000)

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
FETCH = """(url) => fetch(url + "/translate", {
  method: "POST", body: new URLSearchParams({ q: "a", source: "en", target: "de" }),
}).then((response) => response.json()).catch(() => null)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 320, "height": 640}) as context:
        context.set_default_timeout(60_000)
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
        assert not errors


def test_typed_text_shows_as_text_with_its_alternatives_and_checks(page, client):
    page.goto(client.url)
    page.get_by_label("Text").fill(f"<img> dog\n\nan odd {'x' * 80}")
    lines = page.locator("#translation > div")
    expect(lines).to_have_text(["<img> DOG", "", f"AN ODD {'X' * 80}"])
    expect(page.locator("#translation mark")).to_contain_text("AN ODD")
    expect(page.locator("#checks")).to_contain_text("The source is copied")
    expect(page.locator("#alternatives")).to_contain_text("<img> DOG!!")
    assert not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.get_by_label("Text").fill("")
    expect(lines).to_have_count(0)
    expect(page.get_by_text("Checks")).to_be_hidden()


def test_a_dropped_file_can_be_downloaded_and_a_chosen_one_refused(page, client):
    page.goto(client.url)
    expect(page.locator("#translation")).to_have_attribute("aria-busy", "false")
    page.evaluate(DROP, ["read mé.md", "# a dog\n\nan odd cat\n"])
    with page.expect_download() as started:
        page.get_by_role("link", name="Download read mé_de.md").click()
    assert started.value.path().read_text() == "# A DOG\n\nAN ODD CAT\n"
    expect(page.locator("#flagged li")).to_contain_text(["an odd cat"])
    page.set_input_files("#file", {"name": "a.pdf", "mimeType": "", "buffer": b"%PDF-1.4"})
    expect(page.get_by_role("alert")).to_contain_text("a.pdf is PDF")
    expect(page.get_by_role("link")).to_be_hidden()


def test_it_asks_for_the_key_and_offers_each_pair(page):
    with served(language_pairs([Capitals("de", "fr")], [("en", "de,fr")]), key="k") as client:
        page.goto(client.url)
        page.get_by_label("Text").fill("a")
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.get_by_label("API key").fill("k")
        expect(page.locator("#translation")).to_have_text("A [de]")
        page.get_by_label("Languages").select_option(label="English → French")
        expect(page.locator("#translation")).to_have_text("A [fr]")
        expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize("is_allowed", [False, True])
def test_another_origin_s_page(page, tmp_path, is_allowed):
    pairs = english_to_german(engine := Capitals())
    with serving(tmp_path) as other, served(pairs, origins=[other] * is_allowed) as client:
        page.goto(other)
        assert bool(page.evaluate(FETCH, client.url)) == bool(engine.calls) == is_allowed
