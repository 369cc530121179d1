"""A server on a thread and a free loopback port, around a model that writes in capitals."""

import asyncio
import contextlib
import http.client
import json
import threading
from concurrent.futures import Future

import requests

from tfnmt.runtime.translation import Translation
from tfnmt.server.access import Access
from tfnmt.server.app import listening
from tfnmt.server.pairs import language_pairs
from tfnmt.server.service import Service
from tfnmt.text.rules.checks import Thresholds

PATIENCE = 60  # seconds after which a test that hangs fails


class Capitals:
    """Its alternatives add "!". It doubts "odd", fails on "poison", and waits at "wait"."""

    default_beam, default_batch_size, takes_glossary, thresholds = 4, 8, True, Thresholds()
    takes_matches = False

    def __init__(self, *languages):
        self.languages, self.calls = languages, []
        self.is_waiting, self.may_go_on = threading.Event(), threading.Event()

    def translate(self, lines, request, parallel_map):
        self.calls.append((lines, request))
        if any("poison" in line for line in lines):
            raise RuntimeError(f"cannot translate {lines}")
        if any("wait" in line for line in lines):
            self.is_waiting.set()
            assert self.may_go_on.wait(PATIENCE)
        return [self._translations(line, request) for line in lines]

    def _translations(self, line, request):
        text = " ".join(w if set(w) & set("<>%{") else w.upper() for w in line.split(" "))
        text += f" [{request.to}]" * bool(request.to)
        score = -2.0 if "odd" in line else -0.25
        return [Translation(text + "!" * n, score - n) for n in range(min(request.n_best, 3))]


class Client:
    def __init__(self, url):
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False

    def request(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=PATIENCE, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def translate(self, q, **fields):
        return self.post("/translate", json={"q": q, "source": "en", "target": "de"} | fields)

    def upload(self, name, content, **fields):
        fields = {"source": "en", "target": "de"} | fields
        return self.post("/translate_file", data=fields, files={"file": (name, content)})

    def connection(self):
        return http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)

    def begin(self, q, held_back=0):
        """Sends a request but for its last bytes, and returns the connection and those."""
        body = json.dumps({"q": q, "source": "en", "target": "de"}).encode()
        connection, sent = self.connection(), len(body) - held_back
        connection.request("POST", "/translate", body[:sent], {"Content-Length": str(len(body))})
        return connection, body[sent:]


def english_to_german(engine=None):
    return language_pairs([engine or Capitals()], [("en", "de")])


@contextlib.contextmanager
def served(pairs, **access):
    started = Future()

    async def run():
        async with listening(Service(pairs, Access(**access), 1), "127.0.0.1", 0) as url:
            stop = Future()
            started.set_result((url, stop))
            await asyncio.wrap_future(stop)

    thread = threading.Thread(target=asyncio.run, args=(run(),), daemon=True)
    thread.start()
    url, stop = started.result(PATIENCE)
    client = Client(url)
    try:
        yield client
    finally:
        client.session.close()
        stop.set_result(None)
        thread.join(PATIENCE)
    assert not thread.is_alive()
