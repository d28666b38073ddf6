"""One bot of the race with everything around it, and what people ask of it."""

import asyncio
import itertools
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bot.demo.company import DANA, DISPATCH, MORGAN
from bot.demo.slack import BOT
from bot.demo.slack.workspace import Control
from bot.demo.stage import gemini_settings, slack_settings
from tests.bench.office import serving_office
from tests.bench.process import Process
from tests.bench.report import Timings
from tests.bench.stage import CONFIG
from tests.bench.stand_ins import ANSWER, RaceGemini, RaceSlack
from tests.postgres import free_port

PEOPLE, PATIENCE_SECONDS = 16, 60
OFFICE = """
[servers.office]
url = "{url}"
read = ["lookup_work_order", "find_work_order", "quote_part"]
quotes = {{ order_part = "quote_part" }}
lookups = [{{ pattern = 'WO-\\d+', tool = "lookup_work_order", argument = "order_id" }}]
"""


class Track:
    def __init__(self, bot, slack, gemini, orders):
        self.bot, self.slack, self.gemini, self._orders = bot, slack, gemini, orders
        self.timings = Timings()
        self._jobs = itertools.count(50_001)

    async def ask(self, naming):
        """`naming` is "WO-" for a message that names the record, and "diner" for one that names only the site."""
        with self.timings.of(("answer", naming)):
            await self._shown(await self._mention(f"What is the status of {naming}{next(self._jobs)}?"), ANSWER)

    async def order(self, naming="WO-", reading_seconds=0):
        job = next(self._jobs)
        with self.timings.of(("card", naming)):
            thread = await self._mention(f"Order a heating element for {naming}{job}")
            card, approve = await self._until(thread, lambda reply: next(_approve_buttons(reply), None))
        await asyncio.sleep(reading_seconds)
        with self.timings.of("receipt"):
            clicking = asyncio.create_task(self.slack.people.click(MORGAN, card, approve))
            await self._shown(thread, f"PO-{job}")
        await clicking
        await self._shown(thread, ANSWER)
        assert self._orders[f"WO-{job}"] == 1

    async def rush(self, orders):
        remaining = iter(range(orders))

        async def person():
            for _ in remaining:
                await self.order()

        await asyncio.gather(*(person() for _ in range(PEOPLE)))

    async def _mention(self, text):
        return (await self.slack.people.say(DANA, DISPATCH, f"<@{BOT.id}> {text}")).ts

    async def _shown(self, thread, words):
        await self._until(thread, lambda reply: words in f"{reply.text} {reply.blocks}")

    async def _until(self, thread, look):
        replies, changes = self.slack.workspace.replies[thread], self.slack.api.changes_in[thread]
        return await changes.until(lambda: next(filter(None, map(look, replies)), None), PATIENCE_SECONDS)


def _approve_buttons(message):
    for block in message.blocks:
        for element in block.get("elements") or block.get("actions") or []:
            if element["type"] == "button" and element["text"]["text"].startswith("Approve"):
                yield message, Control("Approve", element | {"block_id": block.get("block_id", "")})


@asynccontextmanager
async def on_track(name, command):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dispatchbot-bench-")))
        slack, gemini = await stack.enter_async_context(RaceSlack()), await stack.enter_async_context(RaceGemini())
        office_url, orders = await stack.enter_async_context(serving_office())
        (folder / "dispatchbot.toml").write_text(CONFIG + OFFICE.format(url=office_url))
        port = free_port()
        settings = slack_settings(slack, http=True) | gemini_settings(gemini) | {"port": port, "office_url": office_url}
        bot = stack.enter_context(Process(command, folder, settings))
        url = f"http://127.0.0.1:{port}"
        await bot.answering(f"{url}/health")
        slack.delivery.events_url = f"{url}/slack/events"
        slack.delivery.clicks_url = f"{url}/slack/{'interactions' if name == 'Agno' else 'events'}"
        yield Track(bot, slack, gemini, orders)
