"""Every feature, used once as people and other programs use it."""

import secrets
from contextlib import asynccontextmanager
from datetime import date, timedelta

import aiohttp

from tests.backoffice.clerk import a_clerk
from tests.bench.contestants import DISPATCHBOT
from tests.bench.process import Process
from tests.bench.report import Timings
from tests.postgres import free_port
from tests.world import DANA, DISPATCH, MORGAN, PRIYA

COMMANDS = {"lookup": "1046", "search": "dishwasher", "list": "", "history": "A-1"}


class User:
    def __init__(self, stage, client, http):
        self.stage, self.client, self.http = stage, client, http
        self.timings = Timings()

    async def use_slack(self, thread):
        stage, timed, job = self.stage, self.timings.of, await self._new_job()
        with timed("Mention to answer"):
            await stage.said(await stage.mention(f"What is the status of {job}?"), job)
        with timed("Reply in a thread"):
            await stage.said(await stage.reply(thread, f"What is the status of {job}?"), job)
        await self._order(job)
        await self._guide(job)
        stage.workspace.homes.clear()
        with timed("Home tab"):
            await stage.home(MORGAN, "Waiting for you")

    async def use_api(self):
        url, question = f"{self.stage.url}/dispatchAgent", {"message": "What is the status of WO-1043?"}
        with self.timings.of("API question"):
            async with self.http.post(url, json=question) as response:
                reply = await response.json()
        with self.timings.of("API status"):
            async with self.http.get(f"{url}/{reply['conversationId']}") as response:
                assert (await response.json())["finished"]

    async def use_commands(self):
        for name, text in COMMANDS.items():
            await self.stage.slack.people.command(DANA, DISPATCH, text)
            self.timings[f"`/dispatch` {name}"].append(self.stage.acknowledgements["slash_commands"].pop())

    async def use_tools(self):
        call, job = self._call, await self._new_job()
        monday = date.today() + timedelta(days=7 - date.today().weekday())
        await call("search_work_orders", text="dishwasher")
        await call("lookup_work_order", work_order=job)
        await call("update_work_order", work_order=job, note="Gate code 4412")
        await call("get_schedule", first_day=str(monday))
        await call("schedule_visit", work_order=job, technician="Luis", start=f"{monday}T14:00")
        await call("cancel_visit", work_order=job)
        await call("set_time_off", technician="Asha", first_day=str(monday))
        await call("search_parts", text="heating element")
        await call("use_stock", work_order=job, part="AF-1625")
        wanted = {"work_order": job, "lines": [{"part": "drain pump"}]}
        await call("quote_part", **wanted)
        order = (await call("order_part", **wanted))["purchase_order"]
        await call("lookup_purchase_order", purchase_order=order)
        await call("list_purchase_orders")
        await call("update_purchase_order", purchase_order=order, action="placed")
        await call("receive_parts", purchase_order=order)

    async def _order(self, job):
        stage, timed = self.stage, self.timings.of
        with timed("Mention to card"):
            card = await stage.order(f"Order a 3 kW heating element for {job}")
        with timed("Edit to form"):
            await stage.click(card, "Edit")
            await stage.modal(MORGAN)
        with timed("Form to new card"):
            await stage.submit({"Quantity": 2})
            card = await stage.card(card, "2 ×")
        with timed("Click to receipt"):
            await stage.click(card, "Approve", by=PRIYA)  # Morgan, having edited it, is now a requester.
            await stage.shows(card, "PO-")
        await stage.said(card, "arrived")

    async def _guide(self, job):
        with self.timings.of("Guide, with its approval"):
            card = await self.stage.order(f"Write a repair guide for {job}")
            await self.stage.click(card, "Approve")
            await self.stage.said(card, "Safety")

    async def _new_job(self):
        job = await self._call("create_work_order", site=secrets.token_hex(8), issue="dishwasher not heating")
        return job["work_order"]

    async def _call(self, tool, **arguments):
        with self.timings.of(f"`{tool}`"):
            result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content


@asynccontextmanager
async def user_of(stage):
    """Other MCP clients reach the tools through `dispatchbot backoffice`, so that is what is timed."""
    port, settings = free_port(), {"database_url": stage.database_url, "backoffice_spend_token": stage.token}
    url, headers = f"http://127.0.0.1:{port}/mcp", {"Authorization": f"Bearer {stage.token}"}
    with Process([DISPATCHBOT, "backoffice", "--port", str(port)], stage.folder, settings) as server:
        await server.answering(url)
        async with (
            a_clerk(url, stage.token) as clerk,
            clerk.client(validate_tool_results=False) as client,
            aiohttp.ClientSession(headers=headers, raise_for_status=True) as http,
        ):
            yield User(stage, client, http)
