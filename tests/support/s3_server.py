"""moto's S3 server on loopback, behind a layer that counts bytes and can break down."""

import contextlib
import dataclasses
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable

import pytest

KEY_ID, SECRET = "MADEUPKEYID", "made-up-secret"


@dataclasses.dataclass
class Bucket:
    url: str
    endpoint: str
    client: object = None  # boto3's, to see the bucket without tfnmt
    requests: list = dataclasses.field(default_factory=list)  # (method, path, bytes in, bytes out)
    # The server hangs up on this request and on all after it, until `revive`.
    dies_at: Callable[[str, str], bool] | None = None
    is_dead: bool = False

    @property
    def options(self):
        return [
            f"--s3_endpoint_url={self.endpoint}",
            *("--s3_access_key_id", KEY_ID, f"--s3_secret_access_key={SECRET}"),
        ]

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    @property
    def name(self):
        return self.url.removeprefix("s3://")

    def revive(self):
        self.dies_at, self.is_dead = None, False

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)
        return f"{self.url}/{key}"

    def put_folder(self, key, folder):
        for path in folder.iterdir():
            self.put(f"{key}/{path.name}", path.read_bytes())
        return f"{self.url}/{key}"

    def contents(self, prefix=""):
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        return {
            key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read()
            for key in (entry["Key"] for entry in listed)
        }


@contextlib.contextmanager
def serving_bucket():
    """Yields a new bucket. The environment names the server, and holds made-up keys."""
    boto3 = pytest.importorskip("boto3")
    moto_server = pytest.importorskip("moto.moto_server.werkzeug_app")
    from werkzeug.serving import make_server

    application = moto_server.create_backend_app("s3")

    def watched(request, respond):
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        bucket.is_dead |= bool(bucket.dies_at and bucket.dies_at(method, request["RAW_URI"]))
        if bucket.is_dead:
            request["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionResetError
        body = b"".join(application(request, respond))
        bucket.requests.append((method, path, int(request.get("CONTENT_LENGTH") or 0), len(body)))
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, watched, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    bucket = Bucket(f"s3://b{secrets.token_hex(4)}", f"http://127.0.0.1:{server.port}")
    sealed = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith("AWS_") or "proxy" in n.lower()]:
            patch.delenv(name)
        for name, value in (sealed | bucket.variables).items():
            patch.setenv(name, value)
        try:
            bucket.client = boto3.Session().client("s3")
            bucket.client.create_bucket(Bucket=bucket.name)
            yield bucket
        finally:
            server.shutdown()


@pytest.fixture
def bucket():
    with serving_bucket() as served:
        yield served


@pytest.fixture
def only_options(bucket, monkeypatch):
    """Beam's options for the bucket. The environment's endpoint is closed, and it has no key."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        yield bucket.options
