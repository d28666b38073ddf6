"""One order after another, each with a crash one commit later than the last: just before it, or just after."""

import asyncio
from itertools import count

import pytest
from sqlalchemy import event

from agent.store import leases
from bot.demo.slack import BOT
from tests.guarantees.trouble import Crashed, Trouble
from tests.guarantees.vendor import Vendor
from tests.world import DANA, DISPATCH, MORGAN, can_be_approved


def crash_at(world, boundary):
    """Each commit has two boundaries. Polls that find nothing, renewals and mere re-readings do not count."""
    wire, db, commits = world.wire, world.bot.agent.db, count()
    run = db.run

    @event.listens_for(db.engine, "before_cursor_execute")
    def note_writes(tx, cursor, statement, *_):
        tx.info["wrote"] = tx.info.get("wrote") or statement.startswith(("INSERT", "UPDATE"))

    def doomed(tx, work, arguments):
        tx.info["wrote"] = False
        result = work(tx, *arguments)
        if wire.dead:
            raise Crashed
        if tx.info["wrote"] and result != [] and work is not leases.renew and next(commits) == boundary // 2:
            wire.dead = True
            if boundary % 2 == 0:
                raise Crashed
        return result

    db.run = lambda work, *arguments: run(doomed, work, arguments)


async def order_through_a_crash(world, quantity):
    """Slack sends again what was not acknowledged, and so does whoever clicks. Returns the thread and if it crashed."""
    doomed = world.wire

    async def come_back():
        await world.eventually(lambda: doomed.dead)
        await world.crash()

    async def until_acknowledged(send):
        if not await send():
            await recovery
            assert await send()

    recovery = asyncio.create_task(come_back())
    message = world.workspace.post(DISPATCH, DANA, text=f"<@{BOT.id}> order {quantity}")
    await until_acknowledged(lambda: world.slack.people.announce(message))
    card = await world.card(message)
    approve = card.control("Approve")
    await world.at_rest()
    await until_acknowledged(lambda: world.click(card, approve, MORGAN))
    await world.at_rest()
    if not doomed.dead:
        recovery.cancel()
    await asyncio.wait([recovery])
    return card, doomed.dead


@pytest.mark.parametrize("keys", [True, False], ids=["keys", "no keys"])
async def test_a_crash_at_any_commit_loses_nothing_and_repeats_nothing(database_url, keys):
    async with Vendor(keys) as vendor, Trouble(database_url, vendor) as world:
        world.slack.delivery.retry_delays, world.slack.echoes = [], False
        unknown = []
        for boundary in count():
            crash_at(world, boundary)
            card, crashed = await order_through_a_crash(world, quantity := boundary + 1)

            sent, thread = vendor.orders.count({"quantity": quantity}), world.thread(card)
            assert not any(map(can_be_approved, thread)), boundary
            if "Outcome unknown" in card.words:
                unknown.append(sent)
            else:
                assert sent == 1 and f"V-{len(vendor.orders)} " in card.words, boundary
                assert world.words(card) == [card.words, "Noted."], boundary
            if not crashed:
                break

    assert boundary >= 22
    assert bool(unknown) != keys and set(unknown) <= {0, 1}  # Between the commit of "running" and that of the result.
