"""The exported page, in Chromium with the real runtime."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect

import export.tflite
from benchmarks.devices.browser import Chromium, chromium, runtime_files, serving
from export.web import MODEL_FILE, write_page
from tfnmt import Translator
from tfnmt.commands.main import main
from tfnmt.text.lines import read_lines

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("devices"),
    pytest.mark.skipif(bool(Chromium().missing()), reason=str(Chromium().missing())),
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tiny_export, transformer_run, tmp_path_factory):
    """Holds the Transformer's page, written by the command, in a folder below the root."""
    root, model = tmp_path_factory.mktemp("site"), tiny_export("transformer")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export.tflite, "write_tflite", lambda _, path, **__: shutil.copy(model, path))
        words = ["export", str(transformer_run.folder), "--format", "web", "--out"]
        assert not main([*words, str(root / "my page")])
    return root


@pytest.fixture(scope="module")
def address(site):
    with serving(site) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, address):
    """Afterwards, it checks that the page asked only its own server, and raised nothing."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        requests, errors = [], []
        context.on("request", lambda request: requests.append(request))
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
        assert requests and not errors
        assert all(r.method == "GET" and r.url.startswith((address, "file:")) for r in requests)


@pytest.fixture(scope="module")
def sources(sample_files):
    return list(read_lines(sample_files.test[0]))


@pytest.fixture(scope="module")
def ours(site):
    return Translator(site / "my page" / MODEL_FILE).translate


def shown(page):
    expect(page.locator("#translation")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_role("alert")).to_be_hidden()
    return page.locator("#translation > div").all_text_contents()


def translated(page, text):
    page.get_by_label("Text").fill(text)
    return shown(page)


def test_it_translates_by_keyboard_alone(page, address, sources, ours):
    page.goto(f"{address}/my page/")
    expect(page.get_by_label("Text")).to_be_focused()
    lines = [f"{sources[0]} {sources[1]}", "", f'- "{sources[2]}"']
    page.keyboard.type("\n".join(lines))
    assert shown(page) == ours(lines)
    assert len(page.workers) == 1
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "\n".join(ours(lines))
    assert translated(page, "") == [""]


def test_new_text_interrupts_a_long_one(page, address, sources, ours):
    page.goto(f"{address}/my page/")
    shown(page)
    # Minutes of work, since no two sentences are alike.
    page.get_by_label("Text").fill(
        " ".join(f"{a[:-1]}, {b}" for a in sources for b in sources[:40])
    )
    expect(page.locator("#translation")).to_contain_text(".")
    expect(page.locator("#translation")).to_have_attribute("aria-busy", "true")
    assert translated(page, sources[0]) == ours(sources[:1])

    page.get_by_label("Text").fill("word " * 200_001)
    expect(page.get_by_role("alert")).to_contain_text("longer than 1,000,000 characters")
    assert translated(page, sources[0]) == ours(sources[:1])


def test_markup_stays_text_and_nothing_goes_missing_unmarked(page, address):
    page.goto(f"{address}/my page/")
    kept = ['<img src="x" onerror="document.title = 1">', "4711", "{name}"]
    too_long = "the dog and " * 400 + "<b>cat</b>."
    lines = translated(page, "The dog {} sees {} cats and {}.\n".format(*kept) + too_long)
    assert all(lines[0].count(text) == 1 for text in kept)
    assert lines[1] == too_long
    assert page.locator("img, b").count() == 0 and page.title() == "Translate"
    expect(page.locator("#translation mark").last).to_have_text(too_long)
    expect(page.locator("#warnings")).to_contain_text("too long for the model")


def test_it_fits_a_phone_and_follows_each_paragraphs_direction(page, address, sources):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{address}/my page/")
    translated(page, f"{sources[0]}\nیہ ایک کتاب ہے۔\nhttps://example.org/{'x' * 200}")
    directions = "lines => lines.map((line) => getComputedStyle(line).direction)"
    assert page.locator("#translation > div").evaluate_all(directions) == ["ltr", "rtl", "ltr"]
    for selector in ("html", "#translation"):
        assert page.locator(selector).evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(page.locator("#translation")).to_be_in_viewport(ratio=1)


def test_a_model_of_several_languages_offers_them(page, site, address, tiny_export):
    (site / "t5").mkdir()
    shutil.copy(tiny_export("imported"), site / "t5" / MODEL_FILE)
    write_page(site / "t5", runtime_files())
    page.goto(f"{address}/t5/")
    german = translated(page, "A cat runs.")
    assert page.get_by_role("option").all_text_contents() == ["German", "French"]
    page.get_by_label("Into").select_option("fr")
    assert shown(page) != german
    expect(page.locator("#translation")).to_have_attribute("lang", "fr")
    expect(page.locator("#warnings")).not_to_contain_text("cannot read")


def test_it_shows_progress_and_keeps_what_was_typed_meanwhile(page, address, sources, ours):
    waiting = []
    page.context.route(f"**/{MODEL_FILE}", lambda route: waiting.append(route))
    page.goto(f"{address}/my page/")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile("[1-9]"))
    assert 0 < page.get_by_role("progressbar").evaluate("bar => bar.position") < 1
    page.get_by_label("Text").fill(sources[0])
    waiting[0].continue_()
    assert shown(page) == ours(sources[:1])
    expect(page.get_by_role("progressbar")).to_be_hidden()


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        (MODEL_FILE, {"status": 404}, "answered 404 for model.tflite"),
        (MODEL_FILE, {"body": "<html>"}, "model.tflite arrived cut short"),
        ("*.wasm", {"status": 503}, "answered 503 for litert/"),
        ("core.js", {"status": 404}, "could not be loaded"),
        ("worker.js", {"status": 404}, "could not start"),
    ],
)
def test_it_says_why_it_cannot_load(page, address, name, answer, message):
    page.context.route(f"**/{name}", lambda route: route.fulfill(**answer))
    page.goto(f"{address}/my page/")
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.get_by_role("progressbar")).to_be_hidden()


def test_opened_as_a_file_it_says_how_to_serve_it(page, site):
    page.goto((site / "my page/index.html").as_uri())
    expect(page.get_by_role("alert")).to_contain_text("python -m http.server")


def test_the_javascript_client_translates_and_stops_at_a_status(page, site, address, sources, ours):
    shutil.copy(Path(__file__).parents[2] / "examples/text_client.js", site)
    imports = json.dumps({"imports": {"@litertjs/core": "./my page/litert/core.js"}})
    (site / "client.html").write_text(f'<script type="importmap">{imports}</script><body>')
    page.goto(f"{address}/client.html")
    page.evaluate("""async () => {
      const { loadTranslator } = await import("./text_client.js");
      globalThis.translate = await loadTranslator("my page/model.tflite", "my page/litert/");
    }""")
    assert [page.evaluate("line => translate(line)", s) for s in sources[:3]] == ours(sources[:3])
    with pytest.raises(Error, match="status 2;"):
        page.evaluate("translate('é'.repeat(3000))")
