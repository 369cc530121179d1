"""Keys, origins, limits and bad requests."""

import gzip
import json
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.servers import PATIENCE, Capitals, english_to_german, served
from tfnmt.server import limits

FIELDS = {"q": "a", "source": "en", "target": "de"}
SITE = "https://example.org"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": SITE}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://example.org", "Host": "example.org"}, 403),
        ({"Host": "localhost.example.org"}, 403),
        ({"Origin": "http://localhost:9", "Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Origin": SITE, "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_only_its_own_page_may_use_it(client, headers, status):
    response = client.post("/translate", data=FIELDS, headers=headers)
    assert response.status_code == status
    assert "Access-Control-Allow-Origin" not in response.headers


def test_an_allowed_origin():
    with served(english_to_german(), origins=[SITE]) as client:
        for method in "OPTIONS", "POST":
            response = client.request(method, "/translate", json=FIELDS, headers={"Origin": SITE})
            assert response.ok and response.headers["Access-Control-Allow-Origin"] == SITE
        assert not client.post("/translate", json=FIELDS, headers={"Origin": f"{SITE}.uk"}).ok


def test_a_key_guards_all_that_translates():
    with served(english_to_german(), key="sésame") as client:
        for key in None, "", "sesame", ["sésame"], "\ud800":
            assert client.translate("a", api_key=key).status_code == 403
        assert client.upload("a.txt", "a").status_code == 403
        assert client.translate("a", api_key="sésame").ok
        assert client.upload("a.txt", "a", api_key="sésame").ok
        # Weblate asks for the languages without its key.
        assert all(client.get(p, headers={"Host": "mt"}).ok for p in ("/languages", "/health"))
    with served(english_to_german(), key="k") as client:
        options = {"path": "/v1/models/tfnmt:predict", "json": {"instances": ["a"]}}
        assert client.post(**options).status_code == 403
        assert client.post(**options, headers={"Authorization": "Bearer k"}).ok
        assert client.post(**options, params={"api_key": "k"}).ok


def test_a_large_body_is_refused_before_it_is_sent(client):
    connection = client.connection()
    connection.request("POST", "/translate", headers={"Content-Length": "20000001"})
    assert connection.getresponse().status == 413
    connection.close()
    packed = gzip.compress(b" " * 20_000_001, 1)
    response = client.post("/translate", data=packed, headers={"Content-Encoding": "gzip"})
    assert response.status_code == 413


@pytest.mark.parametrize(
    "q",
    ["a" * 1_000_001, ["a" * 900_000] * 5, [""] * 100_001, ["a\n" * 50_001] * 2],
    ids=["line", "characters", "texts", "lines"],
)
def test_limits_of_size(client, q):
    assert client.translate(q).status_code == 413


@pytest.mark.parametrize(("limit", "value"), [("MAX_OPEN_REQUESTS", 1), ("MAX_OPEN_BYTES", 100)])
def test_a_busy_server_refuses_at_once_and_stays_healthy(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.setattr(limits, "SMALL_BODY_BYTES", 10)
    with served(english_to_german(engine := Capitals())) as client:
        connection, _ = client.begin("wait for a long time")
        assert engine.is_waiting.wait(PATIENCE)
        refused, health = client.translate("a"), client.get("/health")
        engine.may_go_on.set()
        assert (refused.status_code, refused.headers["Retry-After"], health.ok) == (429, "1", True)
        assert connection.getresponse().status == 200 and client.translate("a").ok
        connection.close()


def test_many_small_bodies_may_arrive_in_chunks(client):
    connections = [client.connection() for _ in range(16)]
    body = json.dumps(FIELDS).encode()
    for connection in connections:
        connection.request("POST", "/translate", headers={"Transfer-Encoding": "chunked"})
    assert client.get("/health").ok
    for connection in connections:
        connection.send(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
        assert connection.getresponse().status == 200
        connection.close()


def test_a_body_that_stalls_is_given_up(client, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.01)
    connection, _ = client.begin("a", held_back=1)
    assert connection.getresponse().status == 408
    connection.close()


PATHS = st.sampled_from(["/translate", "/translate_file", "/detect", "/v1/models/tfnmt:predict"])
NAMES = "q source target format alternatives file instances inputs signature_name text b64 beam"
WORDS = st.sampled_from(["en", "de", "auto", "html", "n_best", "\ud800", "\0", "<p>", "²", "zzz"])
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(PATHS, st.dictionaries(KEYS, VALUES, max_size=3))
def test_no_fields_give_a_500(client, path, fields):
    response = client.post(path, data=json.dumps(FIELDS | fields))
    assert response.status_code == 200 or (response.status_code == 400 and response.json()["error"])


@pytest.mark.parametrize("path", ["/translate", "/v1/models/tfnmt:predict"])
@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"[" * 100_000, {}),
        (b"[]", {}),
        (b'{"q": ' + b"9" * 5000 + b"}", {}),
        (b"q=\xff", {"Content-Type": "application/x-www-form-urlencoded"}),
        (b"q=a", {"Content-Type": "application/x-www-form-urlencoded; charset=no"}),
        (b"a", {"Content-Type": "multipart/form-data"}),
        (b"--b\r\n\r\na", {"Content-Type": "multipart/form-data; boundary=b"}),
        (b"not packed", {"Content-Encoding": "gzip"}),
    ],
    ids=range(8),
)
def test_no_body_gives_a_500(client, path, body, headers):
    connection = client.connection()
    connection.request("POST", path, body, headers)
    assert connection.getresponse().status == 400
    connection.close()


def test_no_text_is_logged(client, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.WARNING, "urllib3")
    caplog.handler.setLevel(logging.DEBUG)
    assert client.post("/translate", params=FIELDS | {"q": "secret"}).ok
    assert client.translate("secret poison").status_code == 500
    assert client.upload("secret.po", 'msgid "secret').status_code == 400
    connection = client.connection()
    connection.request("POST", "/translate", headers={"Content-Length": "secret"})
    assert connection.getresponse().status == 400
    connection.close()
    assert caplog.text and "secret" not in caplog.text
