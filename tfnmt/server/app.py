"""Puts the routes together, admits requests, and listens until it is told to stop."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import AsyncIterator
from importlib import resources

from aiohttp import web
from aiohttp.typedefs import Handler

from tfnmt.errors import UserError
from tfnmt.server import limits
from tfnmt.server.libretranslate import LibreTranslate
from tfnmt.server.service import Service, answer, body_size
from tfnmt.server.tf_serving import TfServing

_PAGE = {
    "/": ("tfnmt.server", "page/index.html", "text/html"),
    "/page.js": ("tfnmt.server", "page/page.js", "text/javascript"),
    "/server.css": ("tfnmt.server", "page/server.css", "text/css"),
    "/page.css": ("export", "web_page/page.css", "text/css"),
}
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

logger = logging.getLogger(__name__)
# aiohttp quotes the bytes of a malformed request, so it gets a logger that leads nowhere.
_silent = logging.Logger("aiohttp", logging.CRITICAL + 1)


class _Gate:
    """Counts the open requests, and turns each error into an answer."""

    def __init__(self, service: Service) -> None:
        self._access = service.access
        self._open: dict[int, web.Request] = {}  # by id
        self._is_closed = False
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    @web.middleware
    async def __call__(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            response = await self._admitted(request, handler)
        except limits.Refusal as error:
            response = answer({"error": str(error)}, error.status)
        except UserError as error:
            response = answer({"error": str(error)}, 400)
        except web.HTTPException as error:
            response = answer({"error": error.reason}, error.status)
        except Exception as error:
            limits.log_fault(error)
            response = answer({"error": "the server failed"}, 500)
        response.headers.update(self._access.headers(request))
        if response.status == 429:
            response.headers["Retry-After"] = "1"
        if self._is_closed:
            response.force_close()
        return response

    async def close(self) -> None:
        """Waits for the open requests. aiohttp's own shutdown would stop reading their bodies."""
        self._is_closed = True
        await self._is_idle.wait()

    async def _admitted(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._access.check_sender(request)
        if self._is_closed:
            raise limits.Refusal(503, "the server is stopping")
        if request.method == "OPTIONS":
            return web.Response(status=204)
        if request.method != "POST":  # These cost nothing, and /health must answer under load.
            return await handler(request)
        size = body_size(request)
        limits.check_size(size, limits.MAX_BODY_BYTES, "bytes")
        if len(self._open) >= limits.MAX_OPEN_REQUESTS or (
            size > limits.SMALL_BODY_BYTES
            and size + sum(map(body_size, self._open.values())) > limits.MAX_OPEN_BYTES
        ):
            raise limits.busy()
        self._open[id(request)] = request
        self._is_idle.clear()
        try:
            return await handler(request)
        finally:
            del self._open[id(request)]
            if not self._open:
                self._is_idle.set()


async def _health(request: web.Request) -> web.Response:
    return answer({"status": "ok"})


async def _page(request: web.Request) -> web.Response:
    package, name, content_type = _PAGE[request.path]
    text = resources.files(package).joinpath(name).read_text("utf-8")
    return web.Response(text=text, content_type=content_type)


@contextlib.asynccontextmanager
async def listening(service: Service, host: str, port: int) -> AsyncIterator[str]:
    """Yields the address. On leaving, it finishes the open requests and closes the service."""
    gate = _Gate(service)
    app = web.Application(middlewares=[gate.__call__], client_max_size=limits.MAX_BODY_BYTES)
    app.add_routes([web.get("/health", _health), *(web.get(path, _page) for path in _PAGE)])
    app.add_routes([*LibreTranslate(service).routes(), *TfServing(service).routes()])
    runner = web.AppRunner(app, access_log=None, logger=_silent, handler_cancellation=True)
    await runner.setup()
    try:
        site = web.TCPSite(runner, host, port, backlog=2 * limits.MAX_OPEN_REQUESTS)
        await site.start()
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        await site.stop()
        await gate.close()
    finally:
        await runner.cleanup()
        await asyncio.to_thread(service.close)


async def serve(service: Service, host: str, port: int) -> None:
    """Until SIGTERM or Ctrl-C. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in _STOP_SIGNALS:
        with contextlib.suppress(NotImplementedError):  # Windows
            loop.add_signal_handler(number, on_signal)
    async with listening(service, host, port) as address:
        logger.info("Serving %s at %s", ", ".join(map(str, service.pairs)), address)
        await stop.wait()
        logger.info("Finishing the open requests.")
