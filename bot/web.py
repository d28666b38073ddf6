"""The HTTP port: the health check and, if they are in use, Slack's requests and the API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from bot.database import Database
from bot.errors import SetupError
from bot.slack.socket import Socket

HEALTH_SECONDS = 2


def health_route(db: Database, socket: Socket | None) -> web.RouteDef:
    async def health(_: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await db.read(lambda tx: tx.scalar(select(1)))
        except (SQLAlchemyError, TimeoutError):
            return web.Response(status=503, text="The database is unreachable.")
        if socket and not socket.healthy:
            return web.Response(status=503, text="The socket to Slack is down.")
        return web.Response(text="ok")

    return web.get("/health", health)


def slack_route(app: AsyncApp) -> web.RouteDef:
    async def events(request: web.Request) -> web.Response:
        try:
            bolt_request = await to_bolt_request(request)
        except (ValueError, AttributeError, TypeError):  # Bolt parses the body before it checks the signature.
            return web.Response(status=400, text="This is not a request from Slack.")
        return await to_aiohttp_response(await app.async_dispatch(bolt_request))

    return web.post("/slack/events", events)


@asynccontextmanager
async def listening(routes: list[web.RouteDef], host: str, port: int) -> AsyncIterator[str]:
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise SetupError(f"Cannot listen on {host}:{port} ({error.strerror}). Set another HOST or PORT.") from None
        yield f"http://{host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
