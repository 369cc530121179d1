"""LiteRT.js in headless Chromium, as the exported page runs it."""

import contextlib
import functools
import http.server
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.workers.protocol import Message, peak_mb
from export import litert_js
from export.web import MODEL_FILE, write_page
from tfnmt.atomic import temporary_folder

# As in benchmarks.workers.text_signature, the first call counts as loading.
_LOAD = """async (line) => {
  const { loadModel } = await import("./model.js");
  globalThis.run = (await loadModel(() => {})).run;
  await run(line);
}"""
_TRANSLATE = """async (lines) => {
  const results = [];
  for (const line of lines) {
    const { translation, status } = await run(line);
    results.push([translation, status]);
  }
  return results;
}"""


class Chromium:
    name = "chromium"

    def missing(self) -> str | None:
        absent = [tool for tool in ("chromium", "npm") if not shutil.which(tool)]
        return f"{' and '.join(absent)} must be on the PATH" if absent else None

    def translate(self, model: Path, lines: Sequence[str]) -> Message:
        with temporary_folder() as folder, serving(folder) as address, chromium() as browser:
            shutil.copy(model, folder / MODEL_FILE)
            write_page(folder, runtime_files())
            (folder / "empty.html").touch()
            page = browser.new_page()
            page.goto(f"{address}/empty.html")
            listed = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
            tabs = [
                psutil.Process(p["id"]) for p in listed["processInfo"] if p["type"] == "renderer"
            ]

            def cpu_seconds() -> float:
                """Of all threads, so it takes in the compiling of the WebAssembly."""
                return sum(sum(tab.cpu_times()[:2]) for tab in tabs)

            before_mb, began = max(peak_mb(tab.pid) for tab in tabs), cpu_seconds()
            page.evaluate(_LOAD, lines[0])
            loaded = cpu_seconds()
            results = page.evaluate(_TRANSLATE, lines)
            return {
                "version": f"{litert_js.VERSION} in Chromium {browser.version.partition('.')[0]}",
                "results": results,
                "load_seconds": loaded - began,
                "seconds": cpu_seconds() - loaded,
                "before_mb": before_mb,
                "peak_mb": max(peak_mb(tab.pid) for tab in tabs),
            }


runtime_files = functools.cache(litert_js.runtime_files)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=options
        ) as browser:
            yield browser


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Yields the address at which this machine alone can fetch the folder's files."""
    handler = functools.partial(_QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
