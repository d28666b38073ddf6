"""The agent, assembled. People's messages and clicks come in here; everything else leaves through the `Outlet`."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from zoneinfo import ZoneInfo

from agent.decisions import Decisions
from agent.gate import Gate
from agent.gemini import Gemini
from agent.guide.pipeline import Guides
from agent.guide.specialists import Specialists
from agent.intake import OWN_NAMES
from agent.lanes.courier import Courier
from agent.lanes.runner import Runner
from agent.lanes.signs import Signs
from agent.lanes.thinker import Thinker
from agent.lanes.timers import Timers
from agent.ports import Database, Outlet
from agent.records import Message
from agent.session import Lane
from agent.store import messages
from agent.tools.server import Server
from agent.tools.toolbox import Toolbox
from agent.worker import Worker

log = logging.getLogger(__name__)


class Agent:
    def __init__(
        self,
        db: Database,
        gate: Gate,
        gemini: Gemini,
        servers: list[Server],
        outlet: Outlet,
        timezone: ZoneInfo,
        messages_per_minute: int,
    ) -> None:
        self.db, self.gate, self._per_minute = db, gate, messages_per_minute
        self.toolbox = toolbox = Toolbox(servers, reserved=OWN_NAMES)
        self.lanes: list[Lane] = [
            Runner(gate, toolbox, held=True),
            Runner(gate, toolbox, held=False),
            Courier(outlet, gate),
            Thinker(gemini, gate, toolbox, timezone),
            Guides(Specialists(gemini, toolbox), gate, toolbox),
            Timers(),
            Signs(outlet),
        ]
        self.worker = Worker(db, self.lanes)
        self.decisions = Decisions(db, gate, toolbox, self.worker.wake)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with aclosing(self.toolbox):
            await self.toolbox.start()
            async with self.worker.running():
                yield

    async def receive(self, conversation: str, message: Message, *, private: bool) -> None:
        """Once this returns, the message will be answered, whatever happens to this process."""
        if await self.db.run(messages.receive, conversation, message, private, self._per_minute):
            log.info("message stored", extra={"conversation": conversation})
            self.worker.wake(conversation)
        else:  # A mention comes twice, and a claim skips a row that the second has locked.
            self.worker.look_again(conversation)
