"""The transcript, exactly as the model sent and saw it."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select

from agent.records import Json
from agent.store.leases import Locked
from agent.tables import turns

MAX_TURNS = 40

_ADD = insert(turns)
_LATEST = (
    select(turns.c.content, turns.c.fresh, turns.c.at)
    .where(turns.c.conversation == bindparam("conversation"))
    .order_by(turns.c.seq.desc())
    .limit(MAX_TURNS)
)


@dataclass(frozen=True)
class Turn:
    content: Json
    fresh: bool
    at: float


def append(row: Locked, contents: list[Json], fresh: bool) -> None:
    here = {"conversation": row.id, "at": row.now}
    if contents:
        new = [here | {"content": content, "fresh": fresh and not index} for index, content in enumerate(contents)]
        row.write(_ADD, new)


def latest(tx: Connection, conversation: str) -> list[Turn]:
    """Newest first."""
    return [Turn(*each) for each in tx.execute(_LATEST, {"conversation": conversation})]
