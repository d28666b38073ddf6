"""One worker's hold on one conversation: its latest rows, and the two ways to write them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from agent import tables
from agent.ports import Arguments, Database
from agent.records import Call, Message, Notice
from agent.store import calls, leases, messages, notices
from agent.store.leases import Lease, Locked

T = TypeVar("T")
log = logging.getLogger(__name__)

TRUST_SECONDS = leases.LEASE_SECONDS / 4


class LeaseLost(Exception):
    """Another worker has the conversation now."""


@dataclass(frozen=True)
class Rows:
    """All that is unfinished in a conversation, at one moment."""

    conversation: Locked
    messages: list[Message]
    calls: list[Call]
    notices: list[Notice]
    read_at: float

    @property
    def now(self) -> float:
        """The database's clock."""
        return self.conversation.now + time.monotonic() - self.read_at


def load(row: Locked, before: Rows | None = None) -> Rows:
    """Everyone else who writes moves the wake counter. If it stands still, only our own changes need reading."""
    kept = before if before and before.conversation.wakes == row.wakes else None
    return Rows(
        row,
        kept.messages if kept and tables.messages not in row.written else messages.unread(row),
        kept.calls if kept and tables.calls not in row.written else calls.outstanding(row),
        kept.notices if kept and tables.notices not in row.written else notices.due(row),
        time.monotonic(),
    )


class Session:
    def __init__(self, db: Database, lease: Lease, rows: Rows) -> None:
        self.db, self.lease, self.rows = db, lease, rows
        self.maybe_posted = {notice.id for notice in rows.notices}
        """Notices that this or an earlier holder of the lease may have posted without getting to say so."""
        self.signs: set[str] = set()
        """The messages that show a sign of work."""
        self.stale = self.stopping = False
        self.stirred = asyncio.Event()
        self._trusted: Rows | None = rows
        self._one_at_a_time = asyncio.Lock()

    def poke(self) -> None:
        """Someone else has changed the rows."""
        self.stale = True
        self.stirred.set()

    async def refresh(self) -> None:
        self.stale = False
        await self.commit(lambda _: None)

    async def check_lease(self) -> None:
        """Call before acting on the world. No fence stops a request that has left, and we may have been frozen."""
        if time.monotonic() - self.rows.read_at > TRUST_SECONDS:
            await self.refresh()

    async def commit(self, change: Callable[[Locked, *Arguments], T], *arguments: *Arguments) -> T:
        """Act on a decision. A worker that has lost its lease changes nothing."""
        return await self._transact(lambda row: change(row, *arguments), fenced=True)

    async def record(self, change: Callable[[Locked, *Arguments], T], *arguments: *Arguments) -> T:
        """Write down what happened outside. It is kept through an outage, and even if the lease is lost."""
        return await through_outage(lambda: self._transact(lambda row: change(row, *arguments), fenced=False))

    async def _transact(self, change: Callable[[Locked], T], fenced: bool) -> T:
        def transaction(tx: Connection, before: Rows | None) -> tuple[T, Rows | None]:
            row = leases.lock(tx, self.lease.conversation)
            if row.lease == self.lease.token:
                return change(row), load(row, before)
            if fenced:
                raise LeaseLost
            leases.wake(row)
            return change(row), None

        async with self._one_at_a_time:  # So that older rows never overwrite newer ones.
            # If this ends in an error, it may have committed all the same, and then nothing read so far can be kept.
            before, self._trusted = self._trusted, None
            result, rows = await self.db.run(transaction, before)
            if rows is None:
                raise LeaseLost
            self.rows = self._trusted = rows
        self.stirred.set()
        return result


@dataclass(frozen=True)
class Step:
    due_at: float
    run: Callable[[], Coroutine[Any, Any, None]]
    repeatable: bool = False
    """Whether it can be dropped halfway at no cost."""


class Lane(Protocol):
    def next_step(self, session: Session) -> Step | None:
        """Read from the rows alone, so that after a crash the same step is found again."""


async def through_outage(transaction: Callable[[], Awaitable[T]]) -> T:
    """For transactions that are safe to repeat, since a commit can succeed and its reply be lost."""
    while True:
        try:
            return await transaction()
        # PostgreSQL's "internal" errors include a transaction ended for idling, and a server still read-only.
        except (OperationalError, InterfaceError, InternalError):
            log.warning("database unreachable")
            await asyncio.sleep(1)
