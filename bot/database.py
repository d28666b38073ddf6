"""The database that the agent and the back office share: SQLite or PostgreSQL behind one interface."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from bot.errors import SetupError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

POSTGRES_THREADS = 10
# A frozen replica must not keep a row locked for longer than it keeps its lease.
POSTGRES_OPTIONS = "-c statement_timeout=30s -c idle_in_transaction_session_timeout=15s"


class Database:
    """Runs each transaction, a plain function of a `Connection`, whole in a thread."""

    def __init__(self, url: str) -> None:
        self.url = parse_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        # SQLite has one writer. Queueing for it here is quicker and fairer than its own busy handler.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else POSTGRES_THREADS, "db-write")
        self._readers = ThreadPoolExecutor(2, "db-read") if self.is_sqlite else self._writers
        self._kept: dict[int, Connection] = {}

    async def run(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """Run `work` in a transaction and commit it."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._writers, self._transact, True, work, arguments)

    async def read(self, work: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """Run `work`, which changes nothing, without waiting for a writer."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, self._transact, False, work, arguments)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Connection]:
        """A transaction on the calling thread, for commands that have no event loop."""
        with self.engine.connect() as tx, self._begin(tx, write):
            yield tx

    def close(self) -> None:
        self._writers.shutdown(cancel_futures=True)
        self._readers.shutdown(cancel_futures=True)
        for connection in self._kept.values():
            connection.close()
        self.engine.dispose()

    def _transact(self, write: bool, work: Callable[[Connection, *Arguments], T], arguments: tuple[*Arguments]) -> T:
        if not self.is_sqlite:
            with self.transaction(write=write) as tx:
                return work(tx, *arguments)
        thread = threading.get_ident()
        tx = self._kept.get(thread) or self._kept.setdefault(thread, self.engine.connect())
        with self._begin(tx, write):
            return work(tx, *arguments)

    @contextmanager
    def _begin(self, tx: Connection, write: bool) -> Iterator[None]:
        with tx.begin():
            if self.is_sqlite:  # A writer takes the lock first: upgrading a read fails at once if another writes.
                tx.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield


def parse_url(text: str) -> URL:
    remedy = "Use sqlite:///path/to/dispatchbot.db or postgresql://user:password@host/name."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise SetupError(f"DATABASE_URL is not a database address. {remedy}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError(f"DATABASE_URL must name a SQLite file or a PostgreSQL database. {remedy}")
    return url.set(drivername="sqlite")


def _sqlite_engine(url: URL) -> Engine:
    options = {"isolation_level": None, "timeout": 30, "check_same_thread": False}
    engine = create_engine(url, connect_args=options, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    return engine


def _postgres_engine(url: URL) -> Engine:
    options = {
        "connect_timeout": 5,
        "tcp_user_timeout": 15_000,
        "options": f"{POSTGRES_OPTIONS} {url.query.get('options', '')}",
    }
    return create_engine(
        url, connect_args=options, pool_size=POSTGRES_THREADS, pool_pre_ping=True, hide_parameters=True
    )
