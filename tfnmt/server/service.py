"""What the routes share: the models, the queue, and the reading of a request."""

import asyncio
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from aiohttp import web

from tfnmt.errors import UserError
from tfnmt.server import limits
from tfnmt.server.access import Access
from tfnmt.server.batching import Batcher, Result, Settings
from tfnmt.server.pairs import LanguagePair

T = TypeVar("T")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_LARGE_DOCUMENTS_AT_ONCE = 2
_SMALL_DOCUMENTS_AT_ONCE = 32


class Service:
    def __init__(self, pairs: Sequence[LanguagePair], access: Access, threads: int) -> None:
        self.pairs, self.access = pairs, access
        self.batcher = Batcher(threads)
        self._large = ThreadPoolExecutor(_LARGE_DOCUMENTS_AT_ONCE, "tfnmt-large")
        self._small = ThreadPoolExecutor(_SMALL_DOCUMENTS_AT_ONCE, "tfnmt-small")

    async def fields(self, request: web.Request, *, takes_form: bool = True) -> dict[str, Any]:
        """The query's and the body's, once the key has been checked. A file is (name, bytes)."""
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                body = await _body(request, takes_form)
        except TimeoutError:
            raise limits.Refusal(408, "the request's body did not arrive in time") from None
        except (web.HTTPException, UserError):
            raise
        except Exception:  # Parsers of JSON, forms and compression each have errors of their own.
            expected = "a JSON object or a form" if takes_form else "a JSON object"
            raise UserError(f"the request's body must be {expected}, in UTF-8") from None
        self.access.check_key(request, body)
        return {**request.query, **body}

    async def translate(self, lines: Sequence[tuple[Settings, str]]) -> list[Result]:
        return await asyncio.wrap_future(self.batcher.submit(lines))

    async def on_thread(self, request: web.Request, work: Callable[[], T]) -> T:
        """For parsing, which would otherwise keep every other request waiting."""
        pool = self._large if body_size(request) > limits.SMALL_BODY_BYTES else self._small
        return await asyncio.wrap_future(pool.submit(work))

    def close(self) -> None:
        self._large.shutdown(cancel_futures=True)
        self._small.shutdown(cancel_futures=True)
        self.batcher.close()


def body_size(request: web.Request) -> int:
    """Unpacked. Until a body of unknown size has arrived, this is a guess."""
    if not request.body_exists:
        return 0
    is_stated = request.content_length is not None and "Content-Encoding" not in request.headers
    guess = 0 if is_stated or request.content.is_eof() else limits.GUESSED_BODY_BYTES
    return max(request.content_length or 0, request.content.total_bytes, guess)


def answer(content: Any, status: int = 200) -> web.Response:
    """In ASCII, since a client's text may hold lone surrogates, which have no UTF-8 form."""
    return web.json_response(content, status=status)


async def _body(request: web.Request, takes_form: bool) -> dict[str, Any]:
    if request.content_type != "multipart/form-data" or not takes_form:
        content = await request.read()
        if not content and takes_form:
            return {}
        # `curl -d` calls JSON a form.
        if not takes_form or request.content_type not in _FORMS or content.lstrip()[:1] == b"{":
            return {**json.loads(content)}
    fields: dict[str, Any] = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                fields[name] = value.filename, value.file.read()
            continue
        text = value if isinstance(value, str) else value.decode()
        if name == "q" and name in fields:
            earlier = fields[name]
            fields[name] = [*earlier, text] if isinstance(earlier, list) else [earlier, text]
        else:
            fields[name] = text
    return fields
