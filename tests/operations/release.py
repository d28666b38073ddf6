"""Writes this release's database as text, with a request waiting: python -m tests.operations.release"""

import asyncio
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.operations.waiting import at_rest
from tests.world import World

RELEASES = Path(__file__).with_name("releases")


def dump(database):
    """Rows first, then triggers. A word index is rebuilt, as its inner tables are SQLite's own business."""
    kinds = {name: kind for _, name, kind, *_ in database.execute("PRAGMA main.table_list")}
    schema = database.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY type <> 'table'")
    for kind, name, sql in schema.fetchall():
        if kinds.get(name) != "shadow" and not name.startswith("sqlite_"):
            yield " ".join(sql.split()) + ";"
            if kind == "table" and kinds[name] == "table":
                yield from _inserts(database, name)
    yield from (f"INSERT INTO {name}({name}) VALUES ('rebuild');" for name, kind in kinds.items() if kind == "virtual")


def _inserts(database, table):
    values = " || ', ' || ".join(f'quote("{name}")' for _, name, *_ in database.execute(f"PRAGMA table_info({table})"))
    return (f"INSERT INTO {table} VALUES ({row});" for (row,) in database.execute(f"SELECT {values} FROM {table}"))


async def main():
    with TemporaryDirectory() as folder:
        async with World(f"sqlite:///{folder}/release.db") as world:
            await world.order()
            await at_rest(world)
        with closing(sqlite3.connect(f"{folder}/release.db")) as database:
            (RELEASES / f"{version('dispatchbot')}.sql").write_text("\n".join(dump(database)) + "\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(main())
