"""Wires the bot together. It starts from the inside out and stops from the outside in, so no work is turned loose."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass

from google.auth.exceptions import GoogleAuthError

from agent.app import Agent
from agent.errors import Misconfigured
from agent.gate import Gate
from agent.gemini import Gemini
from agent.pruner import pruning
from agent.tools.server import Server
from backoffice_mcp.settings import Office
from bot import web
from bot.api import Api
from bot.database import Database
from bot.errors import SetupError
from bot.schema import open_database
from bot.settings import Config, Environment, office, reveal
from bot.slack import bolt
from bot.slack.access import Access
from bot.slack.desk import Desk
from bot.slack.directory import SlackDirectory
from bot.slack.outlet import SlackOutlet
from bot.slack.socket import Socket
from bot.slack.workspace import connect


@dataclass(frozen=True)
class Bot:
    url: str
    agent: Agent


@asynccontextmanager
async def running(config: Config, environment: Environment) -> AsyncIterator[Bot]:
    policy, bot_token = config.policy, slack_bot_token(environment)
    async with AsyncExitStack() as stack:
        gemini = await stack.enter_async_context(aclosing(connect_gemini(config, environment)))
        db = stack.enter_context(closing(open_database(environment.database_url)))
        workspace = await stack.enter_async_context(connect(bot_token, environment.slack_api_url))
        directory = SlackDirectory(workspace, config.dispatchers)
        access = Access(config, directory)
        outlet = SlackOutlet(workspace, directory, access, config)
        servers = await stack.enter_async_context(tool_servers(config, environment, db))
        agent = Agent(db, Gate(policy, directory), gemini, servers, outlet, config.timezone, config.messages_per_minute)
        try:
            await stack.enter_async_context(agent.running())
        except Misconfigured as error:
            raise SetupError(str(error)) from None
        if config.keep_transcripts_days:
            await stack.enter_async_context(pruning(db, config.keep_transcripts_days))
        if port := environment.metrics_port:
            await stack.enter_async_context(
                web.listening([web.metrics_route(db)], environment.host, port, "METRICS_PORT")
            )
        desk = Desk(config, agent, workspace, directory, access, outlet)
        yield Bot(await stack.enter_async_context(_doors(desk, environment, db)), agent)


def connect_gemini(config: Config, environment: Environment) -> Gemini:
    key = reveal(environment.google_api_key or environment.gemini_api_key)
    if not (key or environment.vertex):
        raise SetupError("GEMINI_API_KEY is not set. Get a key at aistudio.google.com/apikey and put it in .env.")
    base_url = None if environment.vertex else environment.google_gemini_base_url
    try:
        return Gemini(config.model, key, base_url, environment.vertex)
    except (ValueError, GoogleAuthError) as error:
        raise SetupError(f"Cannot use Vertex AI. Check GOOGLE_CLOUD_PROJECT and the credentials. {error}") from None


@asynccontextmanager
async def tool_servers(config: Config, environment: Environment, db: Database) -> AsyncIterator[list[Server]]:
    """The configured servers, with the built-in one started if it is among them."""
    async with AsyncExitStack() as stack:
        servers = []
        for name, settings in config.servers.items():
            token, url = os.environ.get(settings.token_env or "", "").strip(), None
            if settings.builtin:
                token = secrets.token_urlsafe()  # Known to this process alone, or it would be a way round the gate.
                url = await stack.enter_async_context(_back_office(db, office(config, environment), token))
            elif settings.token_env and not token:
                raise SetupError(f"[servers.{name}] takes its token from {settings.token_env}, which is not set.")
            servers.append(Server(name, settings, token, url))
        yield servers


@asynccontextmanager
async def _back_office(db: Database, company: Office, token: str) -> AsyncIterator[str]:
    from backoffice_mcp.server import Scope, serving  # Those who bring their own do not pay for loading it.
    from backoffice_mcp.smtp import MailSetupError

    try:
        async with serving(db, company, {token: Scope.SPEND}) as url:
            yield url
    except MailSetupError as error:
        raise SetupError(str(error)) from None


@asynccontextmanager
async def _doors(desk: Desk, environment: Environment, db: Database) -> AsyncIterator[str]:
    app = bolt.build(desk, reveal(environment.slack_signing_secret))
    app_token, api_token = reveal(environment.slack_app_token), reveal(environment.dispatchbot_api_token)
    socket = Socket(app, app_token) if app_token else None
    routes = [web.health_route(db, socket)]
    routes += [] if socket else [web.slack_route(app)]
    routes += Api(desk.agent, api_token, desk.config.locale).routes() if api_token else []
    listening = web.listening(routes, environment.host, environment.port)
    async with listening as url, socket.running() if socket else nullcontext():
        yield url


def slack_bot_token(environment: Environment) -> str:
    if not (token := reveal(environment.slack_bot_token)):
        raise SetupError(
            "SLACK_BOT_TOKEN is not set. Copy it from your Slack app's OAuth & Permissions page into .env."
        )
    if token.startswith("xapp-"):
        raise SetupError("SLACK_BOT_TOKEN holds the xapp- token, which goes in SLACK_APP_TOKEN. Use the xoxb- one.")
    if not (environment.slack_app_token or environment.slack_signing_secret):
        raise SetupError("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET to receive Slack over HTTP.")
    return token
