"""S3, and servers that speak its protocol, through boto3.

Beam's own S3 file system does not serve: it retries a dead server for hours, completes an upload
that was interrupted, cannot write an empty file, and makes a new client for every call.
"""

import contextlib
import errno
import functools
import io
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import boto3
from botocore import exceptions
from botocore.config import Config

from tfnmt.storage.store import StorageError

_ATTEMPTS = 6  # with boto3's pauses, up to half a minute
_READ_BYTES = 8 << 20
_DELETED_AT_ONCE = 1000  # S3's limit
_KEYS = (
    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or --s3_access_key_id and --s3_secret_access_key"
)
_BROKEN_BODY = (
    exceptions.IncompleteReadError,
    exceptions.ReadTimeoutError,
    exceptions.ResponseStreamingError,
)


class S3Store:
    """A `Store`. A file appears whole or not at all."""

    def __init__(self, settings: dict[str, Any]) -> None:
        variables = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
        try:
            self._client = _client(tuple(settings.items()), variables, os.getpid())
        except (exceptions.BotoCoreError, ValueError) as error:
            raise StorageError(f"cannot use S3: {_fault_in_settings(error)}") from None

    def open(self, url: str) -> BinaryIO:
        with self.reported(f"cannot read {url}"):
            head = self._client.head_object(**_address(url))
        return io.BufferedReader(_Reader(self, url, head), _READ_BYTES)

    def read_range(self, url: str, version: str, start: int, stop: int) -> bytes:
        def fetch() -> bytes:
            span = f"bytes={start}-{stop - 1}"
            answer = self._client.get_object(**_address(url), Range=span, IfMatch=version)
            return answer["Body"].read()

        with self.reported(f"cannot read {url}"):
            for _ in range(2):  # boto3 retries a request, but not a body that breaks off.
                with contextlib.suppress(*_BROKEN_BODY):
                    return fetch()
            return fetch()

    def upload(self, file: BinaryIO, url: str) -> None:
        with self.reported(f"cannot write {url}"):
            self._client.upload_fileobj(file, **_address(url))

    def exists(self, url: str) -> bool:
        with self.reported(f"cannot reach {url}"):
            try:
                return bool(_address(url)["Key"] and self._client.head_object(**_address(url)))
            except exceptions.ClientError as error:
                if _status(error) != 404:
                    raise
        return False

    def sizes(self, prefix: str) -> dict[str, int]:
        bucket, key = _address(prefix).values()
        with self.reported(f"cannot list {prefix}"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=bucket, Prefix=key
            )
            found = (entry for page in pages for entry in page.get("Contents", ()))
            return {f"s3://{bucket}/{entry['Key']}": entry["Size"] for entry in found}

    def delete(self, urls: list[str]) -> None:
        for start in range(0, len(urls), _DELETED_AT_ONCE):
            keys = [{"Key": _address(url)["Key"]} for url in urls[start : start + _DELETED_AT_ONCE]]
            bucket = _address(urls[start])["Bucket"]
            with self.reported(f"cannot delete {urls[start]}"):
                answer = self._client.delete_objects(Bucket=bucket, Delete={"Objects": keys})
            for failure in answer.get("Errors", ()):
                if failure["Code"] != "NoSuchKey":
                    raise StorageError(
                        f"cannot delete s3://{bucket}/{failure['Key']}: {failure['Code']}"
                    )

    def delete_folder(self, prefix: str) -> None:
        self.delete(list(self.sizes(prefix)))

    @contextlib.contextmanager
    def reported(self, what: str) -> Iterator[None]:
        """The library's own words are not passed on, since some of them quote the key."""
        try:
            yield
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise StorageError(f"{what}: {self._cause(error)}") from None

    def _cause(self, error: Exception) -> str:
        server = urlsplit(self._client.meta.endpoint_url).netloc.rpartition("@")[2]
        if isinstance(error, exceptions.ClientError):
            status, code = _status(error), error.response.get("Error", {}).get("Code")
            if status in (401, 403) or re.search("Token|Authorization", str(code)):
                return f"{server} refused the key ({code}); check its rights, and {_KEYS}"
            if status == 404:
                return f"there is no such {'bucket' if code == 'NoSuchBucket' else 'file'}"
            return "it was replaced meanwhile" if status == 412 else f"{server} answered {code}"
        if isinstance(error, exceptions.NoCredentialsError):
            return f"no key was found; set {_KEYS}"
        if isinstance(error, exceptions.SSLError):
            return f"{server} offers no TLS certificate that is trusted here; see --s3_verify"
        if isinstance(error, exceptions.ParamValidationError):
            return "it is no valid s3://bucket/path"
        if type(error) is exceptions.HTTPClientError:
            return "the request could not be sent; look for a stray character in the key"
        if isinstance(
            error, (exceptions.ConnectionError, exceptions.HTTPClientError, *_BROKEN_BODY)
        ):
            return f"{server} does not answer"
        return _fault_in_settings(error)


class _Reader(io.RawIOBase):
    """Fetches the bytes that are asked for, all from one version of the file."""

    def __init__(self, store: S3Store, url: str, head: dict[str, Any]) -> None:
        self._fetch = functools.partial(store.read_range, url, head["ETag"])
        self.name, self._size, self._position = url, head["ContentLength"], 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), self.name)
        self._position = position
        return position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        content = self._take(min(len(buffer), _READ_BYTES))
        buffer[: len(content)] = content
        return len(content)

    def _take(self, count: int) -> bytes:
        stop = min(self._position + count, self._size)
        content = self._fetch(self._position, stop) if stop > self._position else b""
        self._position += len(content)
        return content


@functools.lru_cache(8)
def _client(settings: tuple, variables: tuple, process: int) -> Any:
    """A client is slow to make. It keeps the variables that it found, and cannot cross a fork."""
    is_users = any(name == "AWS_MAX_ATTEMPTS" for name, _ in variables)
    retries = {"mode": "standard"} | ({} if is_users else {"total_max_attempts": _ATTEMPTS})
    config = Config(connect_timeout=10, retries=retries, max_pool_connections=32)
    return boto3.Session().client("s3", config=config, **dict(settings))


def _address(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def _status(error: exceptions.ClientError) -> int | None:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _fault_in_settings(error: Exception) -> str:
    if isinstance(error, exceptions.PartialCredentialsError):
        return f"half of the key is missing; set both {_KEYS}"
    if str(error).startswith("Invalid endpoint"):
        return "the endpoint must be a URL, such as https://host:9000"
    return f"the AWS settings are at fault ({type(error).__name__})"
