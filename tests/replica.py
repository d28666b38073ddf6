"""`dispatchbot serve` as a real process, between a world's stand-ins."""

import asyncio
import os
import sys

from bot.demo.stage import gemini_settings, slack_settings
from tests.world import World

CONFIG = """
timezone = "America/Chicago"
messages_per_minute = 100000
approvals = { approvers = ["@managers"] }
"""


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
        self._environment |= {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        self._folder, self.log = folder, folder / "log"

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.kill()

    async def start(self):
        """Returns once it is ready."""
        with self.log.open("ab") as log:
            earlier = log.tell()
            command = [sys.executable, "-c", "from bot.cli import main; main()", "serve"]
            self.process = await asyncio.create_subprocess_exec(
                *command, cwd=self._folder, env=self._environment, stdout=log, stderr=log
            )
        while b'"ready"' not in (said := self.log.read_bytes()[earlier:]):
            assert self.process.returncode is None, said.decode()
            await asyncio.sleep(0.1)

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
