"""A small ERP over MCP, with a quote tool and idempotency keys. Run it as `python erp_server.py erp.db`."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from typing import Annotated
from uuid import uuid4

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

SCHEMA = """
CREATE TABLE IF NOT EXISTS parts (sku TEXT PRIMARY KEY, name TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS tickets (id TEXT PRIMARY KEY, summary TEXT);
CREATE TABLE IF NOT EXISTS notes (key TEXT UNIQUE, ticket TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS orders (
    number INTEGER PRIMARY KEY, key TEXT UNIQUE, ticket TEXT, sku TEXT, quantity INTEGER, cents INTEGER, approver TEXT
);
INSERT OR IGNORE INTO parts VALUES ('SEAL-40', 'Shaft seal 40 mm', 6250);
INSERT OR IGNORE INTO tickets VALUES ('T-7', 'Boiler feed pump drips');
"""

Quantity = Annotated[int, Field(ge=1, le=1000)]
server = MCPServer("example-erp", log_level="WARNING")


class Quote(BaseModel):
    title: str
    total: Decimal
    running_total: Decimal
    currency: str = "USD"
    facts: dict[str, str]


@server.tool()
def get_ticket(ticket: str) -> str:
    """Read a ticket with its notes."""
    with transaction() as db:
        notes = [text for (text,) in db.execute("SELECT text FROM notes WHERE ticket = ?", [ticket])]
        return "\n".join([describe(db, ticket), *notes])


@server.tool()
def find_tickets(words: str) -> str:
    """Search the tickets' summaries."""
    with transaction() as db:
        found = db.execute("SELECT id FROM tickets WHERE instr(lower(summary), lower(?)) LIMIT 15", [words])
        return "\n".join(describe(db, ticket) for (ticket,) in found) or "No tickets match."


@server.tool()
def add_note(ticket: str, text: str, ctx: Context) -> str:
    """Add a note to a ticket."""
    with transaction() as db:
        db.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", [key_of(ctx), ticket, text])
        return f"Noted on {describe(db, ticket)}."


@server.tool()
def quote_purchase(ticket: str, sku: str, quantity: Quantity) -> Quote:
    """Price a purchase without making it."""
    with transaction() as db:
        return price(db, ticket, sku, quantity)


@server.tool()
def purchase(ticket: str, sku: str, quantity: Quantity, ctx: Context) -> str:
    """Buy a part for a ticket. Costs money."""
    key = key_of(ctx)
    with transaction() as db:
        # The key comes first: a repeat must get its answer even if the price has risen since.
        if first := db.execute("SELECT number, ticket, sku, quantity FROM orders WHERE key = ?", [key]).fetchone():
            if first[1:] != (ticket, sku, quantity):
                raise ToolError("This key was used for another order. Use a new one.")
            return f"Order {first[0]} is placed."
        quote = price(db, ticket, sku, quantity)
        for amount, limit in (quote.total, "approved-total"), (quote.running_total, "approved-running-total"):
            if amount > Decimal(meta(ctx, limit) or "Infinity"):
                raise ToolError(f"Nothing was ordered: {amount} is more than was approved. Ask again.")
        order = [key, ticket, sku, quantity, int(quote.total * 100), meta(ctx, "approved-by")]
        number = db.execute("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?)", order).lastrowid
        return f"Order {number} is placed."


def price(db: sqlite3.Connection, ticket: str, sku: str, quantity: int) -> Quote:
    part = db.execute("SELECT name, cents FROM parts WHERE sku = ?", [sku]).fetchone()
    if not part:
        raise ToolError(f"There is no part {sku}. Ask for its SKU.")
    (spent,) = db.execute("SELECT coalesce(sum(cents), 0) FROM orders WHERE ticket = ?", [ticket]).fetchone()
    return Quote(
        title=f"{quantity} × {part[0]} from Valley Pump Supply",
        total=Decimal(quantity * part[1]).scaleb(-2),
        running_total=Decimal(quantity * part[1] + spent).scaleb(-2),
        facts={"Ticket": describe(db, ticket)},
    )


def describe(db: sqlite3.Connection, ticket: str) -> str:
    if found := db.execute("SELECT summary FROM tickets WHERE id = ?", [ticket]).fetchone():
        return f"{ticket} {found[0]}"
    raise ToolError(f"There is no ticket {ticket}.")


def meta(ctx: Context, name: str) -> str | None:
    value = (ctx.request_context.meta or {}).get(f"dispatchbot/{name}")
    return None if value is None else str(value)


def key_of(ctx: Context) -> str:
    return meta(ctx, "idempotency-key") or uuid4().hex


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    """It takes the write lock first, so that of two orders at once the second sees the first."""
    with closing(sqlite3.connect(sys.argv[1], timeout=20)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


if __name__ == "__main__":
    with closing(sqlite3.connect(sys.argv[1])) as new:
        new.executescript(SCHEMA)
    server.run()
