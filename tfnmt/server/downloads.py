"""Translated files, kept in memory for a while under addresses that cannot be guessed."""

import asyncio
import secrets
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import web

from tfnmt.server import limits


class _File(NamedTuple):
    quoted_name: str
    content: bytes
    expiry: asyncio.TimerHandle


class Downloads:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}  # by token, oldest first
        self._bytes = 0

    def add(self, name: str, content: bytes) -> str:
        """Returns the end of its address. The oldest files make room for it."""
        while self._files and (
            len(self._files) >= limits.MAX_DOWNLOADS
            or self._bytes + len(content) > limits.MAX_DOWNLOAD_BYTES
        ):
            self._remove(next(iter(self._files)))
        token, name = secrets.token_urlsafe(24), quote(name, safe="", errors="replace")
        expiry = asyncio.get_running_loop().call_later(limits.DOWNLOAD_SECONDS, self._remove, token)
        self._files[token] = _File(name, content, expiry)
        self._bytes += len(content)
        return f"{token}/{name}"

    def response(self, token: str) -> web.Response:
        if not (file := self._files.get(token)):
            raise limits.Refusal(404, "no such file; it may have expired")
        # Never with its own type: a browser would run an HTML file as this server's page.
        return web.Response(
            body=file.content,
            content_type="application/octet-stream",
            headers={"Content-Disposition": f"attachment; filename*=UTF-8''{file.quoted_name}"},
        )

    def _remove(self, token: str) -> None:
        file = self._files.pop(token)
        file.expiry.cancel()
        self._bytes -= len(file.content)
