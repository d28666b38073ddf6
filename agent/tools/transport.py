"""Carries the MCP SDK's HTTP requests on aiohttp, which costs less CPU than the SDK's own transport.

`ConnectError` and `TokenRefused` are taken as proof that a call never ran, so only its first request may raise them.
"""

from collections.abc import AsyncIterator
from urllib.request import getproxies

import aiohttp
import httpx2


class TokenRefused(httpx2.RequestError):
    """HTTP 401 or 403, which the SDK would report like a crash in the tool."""


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, may_use_proxy: bool) -> None:
        self._session = aiohttp.ClientSession(
            # Idle connections go before a server would close them, so that no call is sent into one that is closing.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            trust_env=may_use_proxy and bool(getproxies()),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers, body = request.headers.multi_items(), await request.aread()
        # The SDK goes back to a call under way with a GET to resume its stream, or a POST of the server's own state.
        first = request.method == "POST" and b'"requestState"' not in body
        try:
            response = await self._session.request(
                request.method, str(request.url), headers=headers, data=body or None, allow_redirects=False
            )
        except aiohttp.ClientError as error:
            unsent = first and isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            raise (httpx2.ConnectError if unsent else httpx2.ReadError)(type(error).__name__) from error
        if first and response.status in (401, 403):
            response.close()
            raise TokenRefused(f"HTTP {response.status}")
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.content.iter_any():
                yield chunk
        except aiohttp.ClientError as error:
            raise httpx2.ReadError(type(error).__name__) from error

    async def aclose(self) -> None:
        self._response.release()
