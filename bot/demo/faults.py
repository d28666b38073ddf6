"""Ways for a stand-in to go wrong on demand. A fault takes the place of one request's handler."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.demo.loopback import Json

Fault = Callable[[web.Request, Handler], Awaitable[web.StreamResponse]]


class Faults:
    def __init__(self) -> None:
        self._next: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self._lasting: dict[str, Fault] = {}

    def add(self, method: str, fault: Fault, times: int | None) -> None:
        if times is None:
            self._lasting[method] = fault
        else:
            self._next[method].extend([fault] * times)

    def clear(self) -> None:
        self._next.clear()
        self._lasting.clear()

    async def apply(self, method: str, request: web.Request, handler: Handler) -> web.StreamResponse:
        fault = self._next[method].popleft() if self._next[method] else self._lasting.get(method)
        return await (fault(request, handler) if fault else handler(request))


async def hang(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Do nothing and never answer."""
    return await asyncio.Future[web.StreamResponse]()


async def lose_reply(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Take effect, then cut the connection."""
    response = await handler(request)
    if request.transport:
        request.transport.abort()
    return response


def stall(until: asyncio.Event) -> Fault:
    """Answer as usual, but only once the event is set."""

    async def fault(request: web.Request, handler: Handler) -> web.StreamResponse:
        await until.wait()
        return await handler(request)

    return fault


def answer(body: Json | str, status: int = 200, headers: dict[str, str] | None = None) -> Fault:
    """Do nothing and answer with this."""

    async def fault(request: web.Request, handler: Handler) -> web.StreamResponse:
        if isinstance(body, str):
            return web.Response(text=body, status=status, headers=headers)
        return web.json_response(body, status=status, headers=headers)

    return fault


server_error = answer("Internal Server Error", 500)


def slack_error(name: str) -> Fault:
    return answer({"ok": False, "error": name})


def rate_limited(retry_after: int = 1) -> Fault:
    return answer({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": str(retry_after)})
