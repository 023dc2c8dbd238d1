"""Refuses a request for its host, origin, token or size or for a full queue, and ends idle or abandoned ones."""

import asyncio
import hmac
import ipaddress
import re
from contextlib import suppress

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from trainables.server.messages import MAX_BYTES, MAX_WAITING

_OPEN = ("/", "/docs", "/openapi.json", "/health")  # these need no token
_UPLOAD_SECONDS = 30
_HOST = re.compile(r"(?:([\w.-]+)|\[([\da-f:.]+)\])(?::\d{0,5})?", re.ASCII)  # a name or an address, and a port
_CALLER_LEFT = 499  # the status that nginx logs for this. Only the metrics see it
GRACE_PERIOD = 30  # seconds in which running requests may finish when the server is stopped
MAX_IDLE = 10.0  # seconds in which a connection must bring the headers of its next request


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def failure(status: int, error: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"error": error}, status, headers)


class Guard:
    """With no token, a request must be addressed to loopback, or a web page could reach it under a name of its own."""

    def __init__(self, app: ASGIApp, token: str | None, max_bytes: int = MAX_BYTES) -> None:
        self.app, self.token, self.max_bytes, self.waiting = app, token, max_bytes, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send)
        if scope["method"] != "POST":
            return await self.app(scope, receive, send)
        self.waiting += 1
        try:
            await self._with_body(scope, receive, send)
        finally:
            self.waiting -= 1

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if not (host := _HOST.fullmatch(",".join(headers.getlist("host") or ["localhost"]).lower())):
            return failure(400, "The header Host is not a name or an address with an optional port.")
        if not self.token:
            if not is_loopback(host[1] or host[2]):
                return failure(403, "With no RELATUNE_TOKEN, this server answers only requests for localhost.")
            if _is_from_elsewhere(scope, headers):
                return failure(403, "With no RELATUNE_TOKEN, this server answers no other site's page.")
        elif not _is_open(scope["path"]):
            scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
            if scheme.lower() != b"bearer" or not given.strip():
                return failure(401, "Send the server's token, in the header Authorization: Bearer TOKEN.")
            if not hmac.compare_digest(given.strip(), self.token.encode()):
                return failure(401, "That token is wrong.")
        if int(headers.get("content-length", 0)) > self.max_bytes:
            return self._too_large()
        if scope["method"] == "POST" and self.waiting >= MAX_WAITING:
            return failure(503, f"{MAX_WAITING} requests are waiting already. Try again shortly.")
        return None

    async def _with_body(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body that comes in chunks states no length, so it is counted as it comes."""
        body, more = bytearray(), True
        with suppress(TimeoutError):
            async with asyncio.timeout(_UPLOAD_SECONDS):
                while more and len(body) <= self.max_bytes:
                    message = await receive()
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
        if len(body) > self.max_bytes:
            await self._too_large()(scope, receive, send)
        elif more:
            await failure(408, f"The request did not arrive within {_UPLOAD_SECONDS} s.")(scope, receive, send)
        else:
            await self._while_wanted(scope, bytes(body), receive, send)

    async def _while_wanted(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Run the app until it has answered, the caller leaves, or a stopping server's grace period is over."""
        responded = False

        async def whole() -> Message:
            return {"type": "http.request", "body": body}

        async def noting(message: Message) -> None:
            nonlocal responded
            responded = True
            await send(message)

        answering = asyncio.ensure_future(self.app(scope, whole, noting))
        leaving = asyncio.ensure_future(receive())  # after the body, the only message is that of a closed connection
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            refusal = failure(_CALLER_LEFT, "The caller left.")
        except asyncio.CancelledError:
            refusal = failure(503, "The server is stopping.")
        leaving.cancel()
        if responded or answering.done():
            return await answering
        answering.cancel()
        await refusal(scope, receive, send)

    def _too_large(self) -> JSONResponse:
        return failure(413, f"A request takes {self.max_bytes:,} bytes. Send less at a time.")


def _is_open(path: str) -> bool:
    return path in _OPEN or path.startswith("/static/")


def _is_from_elsewhere(scope: Scope, headers: Headers) -> bool:
    """A browser says which page sends a request. Another site's page may link to ours, and do nothing else."""
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    is_foreign |= "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    return is_foreign and not (scope["method"] == "GET" and _is_open(scope["path"]))


def http_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app, http=_ClosingWhenIdle, ws="none", log_level="warning", timeout_graceful_shutdown=GRACE_PERIOD
    )
    return uvicorn.Server(config)


class _ClosingWhenIdle(H11Protocol):
    """Uvicorn's own timer starts only after a response, and the first byte that arrives stops it for good."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(MAX_IDLE, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(MAX_IDLE, self._close_if_idle)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
