"""Keeps a Socket Mode connection up. The SDK would redial a dead address for ever, so each try starts afresh."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from agent.errors import TryLater, back_off
from bot.slack.workspace import at_start_up, call

log = logging.getLogger(__name__)

PING_SECONDS = 5
CONNECT_SECONDS = 5
GRACE_SECONDS = 2  # The SDK swaps sockets by itself when Slack asks it to.
UNHEALTHY_AFTER_SECONDS = 30


class Socket:
    def __init__(self, app: AsyncApp, app_token: str) -> None:
        self._app, self._token = app, app_token
        self._up_at = float("-inf")
        self._came_up = asyncio.Event()

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._up_at < UNHEALTHY_AFTER_SECONDS

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        first = await at_start_up("SLACK_APP_TOKEN", self._new_address)
        task = asyncio.create_task(self._keep_up(first["url"]))
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._came_up.wait(), CONNECT_SECONDS)
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    def _new_address(self) -> Awaitable[AsyncSlackResponse]:
        return self._app.client.apps_connections_open(app_token=self._token)

    async def _keep_up(self, url: str | None) -> None:
        failures = 0
        while True:
            pause = 0.0
            try:
                await self._stay_connected(url or (await call(self._new_address()))["url"])
                failures = 0
            except Exception as error:
                failures += 1
                pause = max(back_off(failures, 15), error.seconds if isinstance(error, TryLater) else 0)
            log.warning("socket down", extra={"failures": failures})
            url = None
            await asyncio.sleep(pause)

    async def _stay_connected(self, url: str) -> None:
        client = AsyncSocketModeHandler(self._app, self._token, ping_interval=PING_SECONDS).client
        client.wss_uri, client.proxy = url, self._app.client.proxy
        try:
            await asyncio.wait_for(client.connect(), CONNECT_SECONDS)  # type: ignore[no-untyped-call]
            log.info("socket up")
            self._up_at = time.monotonic()
            self._came_up.set()
            while time.monotonic() - self._up_at < GRACE_SECONDS:
                await asyncio.sleep(0.5)
                if await client.is_connected():
                    self._up_at = time.monotonic()
        finally:
            with suppress(TimeoutError):  # A stuck peer never answers the goodbye. Once cut, the rest can close.
                await asyncio.wait_for(client.disconnect(), 0.5)  # type: ignore[no-untyped-call]
            await client.close()  # type: ignore[no-untyped-call]
