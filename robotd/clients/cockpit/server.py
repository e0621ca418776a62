"""Serves the page, and a WebSocket for each open one, to whoever has the link."""

import asyncio
import logging
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import count
from pathlib import Path

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from robotd.clients.cockpit.helm import Helm, Page
from robotd.clients.cockpit.lookout import Lookout
from robotd.clients.cockpit.messages import FRAME_TIME, MAX_MESSAGE, MAX_PAGES, MAX_RATE, Order
from robotd.clients.cockpit.repertoire import Repertoire

FILES = Path(__file__).with_name("page")
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
PING = 2.0  # s; a page that does not answer in half of that loses its place
CLOSING_TIME = 1.0  # s


class Cockpit:
    """Every address starts with the token, so the page's own files need it too."""

    def __init__(self, daemon: Path, repertoire: Repertoire) -> None:
        self.token = secrets.token_urlsafe(16)
        self.helm = Helm(daemon)
        self._lookout = Lookout(daemon, self.helm, repertoire)
        self._files = {p.name: p.read_bytes() for p in FILES.iterdir() if p.suffix in TYPES}
        self._links: set[web.WebSocketResponse] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._numbers = count(1)

    async def serve(self, listener: socket.socket, ended: Callable[[], bool]) -> None:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_MESSAGE)
        app.router.add_get("/{token}", self._add_slash)
        app.router.add_get("/{token}/link", self._converse)
        app.router.add_get("/{token}/{name:[^/]*}", self._file)
        log = logging.getLogger(__name__)
        log.addFilter(_is_our_fault)
        runner = web.AppRunner(app, logger=log, access_log=None, shutdown_timeout=CLOSING_TIME)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            while not ended():
                await (self._lookout.look() if self._links else asyncio.sleep(FRAME_TIME))
        finally:
            await asyncio.gather(*(link.close(code=WSCloseCode.GOING_AWAY) for link in self._links))
            await runner.cleanup()
            await asyncio.gather(*self._tasks)
            self._lookout.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        token = request.match_info.get("token", "").encode(errors="replace")
        if not secrets.compare_digest(token, self.token.encode()):
            raise web.HTTPForbidden(text="Open the link that `robotd cockpit` printed last.")
        if "Origin" in request.headers and not _is_own(request.headers["Origin"], request.host):
            raise web.HTTPForbidden(text="Only the cockpit's own page may use it.")
        return await handler(request)

    async def _add_slash(self, _: web.Request) -> web.Response:
        raise web.HTTPFound(f"{self.token}/")

    async def _file(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"] or "index.html") not in self._files:
            raise web.HTTPNotFound
        body, kind = self._files[name], TYPES[Path(name).suffix]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=HEADERS)

    async def _converse(self, request: web.Request) -> web.WebSocketResponse:
        if "Origin" not in request.headers:
            raise web.HTTPForbidden(text="Scripts use the daemon's socket. See docs/daemon.md.")
        link = web.WebSocketResponse(
            timeout=CLOSING_TIME, heartbeat=PING, compress=False, max_msg_size=MAX_MESSAGE
        )
        await link.prepare(request)
        if len(self._links) >= MAX_PAGES:
            words = f"{MAX_PAGES} pages are open, which is the limit. Close one."
            await link.close(code=WSCloseCode.TRY_AGAIN_LATER, message=words.encode())
            return link
        page = Page(next(self._numbers))
        self._links.add(link)
        informing = asyncio.create_task(self._inform(link, page))
        try:
            complaint = await self._listen(link, page)
        finally:
            informing.cancel()
            self._links.remove(link)
            self._start(self.helm.farewell(page))
        await link.close(code=WSCloseCode.POLICY_VIOLATION, message=complaint.encode())
        return link

    async def _listen(self, link: web.WebSocketResponse, page: Page) -> str:
        """Waits for no order, so a stop is always read. Returns what the page did wrong, if any."""
        heard: deque[float] = deque(maxlen=MAX_RATE + 1)
        async for message in link:
            heard.append(time.monotonic())
            if len(heard) > MAX_RATE and heard[-1] - heard[0] < 1:
                return f"A page may send {MAX_RATE} messages a second."
            try:
                text = message.data if message.type is WSMsgType.TEXT else ""
                self._start(self.helm.obey(page, Order.model_validate_json(text)))
            except ValidationError:
                return "That is no order. Reload the page."
        return ""

    async def _inform(self, link: web.WebSocketResponse, page: Page) -> None:
        """A slow page misses frames, and holds up no other."""
        lookout, robot = self._lookout, ""
        with suppress(ConnectionError):
            await link.send_json({"kind": "hello", "number": page.number})
            while True:
                await lookout.fresh.wait()
                if robot != lookout.robot:
                    await link.send_str(robot := lookout.robot)
                if page.notices:
                    await link.send_json({"kind": "notice", "words": page.notices.pop()})
                await link.send_str(lookout.frame)

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.remove)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400. Its traceback would quote it, token and all."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


def _is_own(origin: str, host: str) -> bool:
    return origin.lower() in (f"{scheme}://{host.lower()}" for scheme in ("http", "https"))
