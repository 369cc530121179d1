"""Who may use the server: the machine's own programs, its own page, and holders of the key."""

import dataclasses
import hmac
import ipaddress
import re
from collections.abc import Collection, Mapping

from aiohttp import web

from tfnmt.server.limits import Refusal

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


@dataclasses.dataclass(frozen=True)
class Access:
    key: str | None = None
    origins: Collection[str] = ()  # of other pages that may use the server

    def check_sender(self, request: web.Request) -> None:
        host = request.headers.get("Host")
        # A site can point its own name at this machine, and so share the server's origin.
        if host and not self.key and not is_loopback(re.sub(r":\d*$", "", host).strip("[]")):
            raise Refusal(403, "without an API key, this server answers only as localhost")
        origin = request.headers.get("Origin")
        if origin is None or origin in self.origins or origin.partition("://")[2] == host:
            return
        # A proxy may have changed Host. A page cannot set this header.
        if request.headers.get("Sec-Fetch-Site") != "same-origin":
            raise Refusal(403, "a page from another origin needs --allow-origin")

    def check_key(self, request: web.Request, fields: Mapping) -> None:
        if not self.key:
            return
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = (
            fields.get("api_key"),
            request.query.get("api_key"),
            token.strip() if scheme.lower() == "bearer" else None,
        )
        key = self.key.encode(errors="replace")
        texts = (text.encode(errors="replace") for text in given if isinstance(text, str))
        if not any(hmac.compare_digest(text, key) for text in texts):
            raise Refusal(403, "the API key is missing or wrong")

    def headers(self, request: web.Request) -> dict[str, str]:
        """For every answer."""
        if (origin := request.headers.get("Origin")) not in self.origins:
            return _HEADERS
        return _HEADERS | {
            "Access-Control-Allow-Origin": str(origin),
            "Access-Control-Allow-Headers": "Authorization, Content-Type",
        }


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().removesuffix(".").rpartition(".")[2] == "localhost"
