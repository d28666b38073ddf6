"""The harness's own verbs."""

import pytest

from tests.world import DANA, MORGAN, PRIYA, SMALL_ORDER, World


@pytest.mark.parametrize("http", [False, True])
async def test_a_request_is_edited_and_approved_across_a_restart_on_either_transport(tmp_path, http):
    async with World(f"sqlite:///{tmp_path / 'bot.db'}", http=http) as world:
        first = await world.order()
        await world.restart()

        await world.click(first, "Edit", by=MORGAN)
        assert list(await world.submit({"Quantity": "many"}, by=MORGAN)) == ["Quantity"]
        assert not await world.submit({"Quantity": 2}, by=MORGAN)
        second = await world.card(first, "$372.00")
        await world.click(await world.home(PRIYA, "$372.00"), "Approve", by=PRIYA)

        await world.shows(second, "PO-2001")
        assert "Priya" in (await world.command("A-2")).words


async def test_a_direct_message_is_answered_there_and_its_card_reaches_the_managers(world):
    card = await world.card(await world.dm(SMALL_ORDER))

    await world.click(await world.told(MORGAN, "$186.00"), "Decline")

    await world.shows(card, "Declined")
    assert await world.told(DANA, "Nothing was ordered")
