"""`dispatchbot serve` as a real process, between a world's stand-ins."""

import asyncio
import multiprocessing
import os

from bot.cli import main
from bot.demo.stage import gemini_settings, slack_settings
from tests.world import World

CONFIG = """
timezone = "America/Chicago"
messages_per_minute = 100000
approvals = { approvers = ["@managers"] }
"""

# Imports are most of a start, so each replica is forked from a process that has done them and nothing else.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "backoffice_mcp.server", "sqlalchemy.dialects.postgresql.psycopg"])


class Stage(World):
    """A world whose bot runs elsewhere."""

    async def start(self):
        pass


class Replica:
    def __init__(self, stage, folder, servers=""):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "dispatchbot.toml").write_text(CONFIG + servers)
        settings = slack_settings(stage.slack) | gemini_settings(stage.gemini) | stage.environment
        self._environment = {name.upper(): str(value) for name, value in settings.items()}
        self.log = folder / "log"
        self.log.touch()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.kill()

    async def start(self):
        """Returns once it is ready."""
        earlier = self.log.stat().st_size
        self.process = PROCESSES.Process(target=serve, args=(self.log, self._environment))
        self.process.start()
        while b'"ready"' not in (said := self.log.read_bytes()[earlier:]):
            assert self.process.is_alive(), said.decode()
            await asyncio.sleep(0.1)

    async def kill(self):
        self.process.kill()
        await self.exit_code()

    async def exit_code(self):
        await asyncio.to_thread(self.process.join)
        return self.process.exitcode


def serve(log, environment):
    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    main(["serve"])
