"""A request that was waiting when the bot was upgraded can still be approved."""

import sqlite3
from contextlib import closing

import pytest

from bot.demo.slack import BOT
from bot.demo.slack.workspace import Control, Message
from tests.operations.release import RELEASES
from tests.world import DANA, World

# So that the request is a minute old, however old the release.
AS_OF_NOW = """
    CREATE TEMP TABLE gap AS SELECT strftime('%s', 'now') - 60 - max(at) AS seconds FROM events;
    UPDATE holds SET deadline = deadline + (SELECT seconds FROM gap);
    UPDATE calls SET due_at = due_at + (SELECT seconds FROM gap) WHERE state = 'held';
    UPDATE turns SET at = at + (SELECT seconds FROM gap);
"""


def card_as_posted(workspace, call_id, address, ref):
    """What Slack still holds of that day: the question, and a card whose button carries the call's id."""
    (channel, thread), ts = address.split("/"), ref.split("/")[1]
    workspace.messages[thread] = Message(workspace=workspace, channel=channel, ts=thread, user=DANA)
    card = workspace.messages[ts] = Message(workspace=workspace, channel=channel, ts=ts, user=BOT.id, thread_ts=thread)
    workspace.replies[thread].append(card)
    return card, Control("Approve", {"type": "button", "block_id": "b", "action_id": "approve", "value": call_id})


@pytest.mark.parametrize("release", sorted(RELEASES.glob("*.sql")), ids=lambda file: file.stem)
async def test_a_released_database_is_migrated_and_its_waiting_request_runs(release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript(f"BEGIN; {release.read_text('utf-8')} {AS_OF_NOW} COMMIT;")
        posted = database.execute("SELECT call_id, address, ref FROM notices WHERE kind = 'card'").fetchone()
    async with World(f"sqlite:///{tmp_path}/new.db") as world:
        world.environment["database_url"] = f"sqlite:///{tmp_path}/old.db"
        await world.restart()
        card, approve = card_as_posted(world.workspace, *posted)

        await world.click(card, approve)

        await world.shows(card, "PO-2001")
        await world.said(card)
        assert "heating element" in world.gemini.requests[-1].words
        assert "WO-1044" in (await world.command("bella")).words
