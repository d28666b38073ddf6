"""Several MCP servers at once, and other people's."""

import sys

import pytest

from bot.demo.gemini import call
from bot.errors import SetupError
from tests.agent import erp as erp_script
from tests.agent.stories import ask, heard, orders_placed, request

BUILT_IN = {"builtin": True}


async def test_clashing_names_stay_apart_and_a_card_outlives_the_clash(erp, world_with):
    world = await world_with(servers={"office": BUILT_IN, "erp": erp.config()})
    card = await ask(world, call("erp__order_part", item="ladder"))
    assert {"erp__order_part", "office__order_part"} <= set(world.gemini.requests[0].tools)
    await world.restart(servers={"erp": erp.config()})

    await world.click(card, "Approve")

    assert (await heard(world, "ERP ran order_part")).results[0]["name"] == "erp__order_part"
    assert erp.ran == [("order_part", {"item": "ladder"})]
    assert await orders_placed(world) == 0
    assert not world.gemini.refusals


async def test_a_tool_is_held_whatever_it_is_called_or_says_of_itself(erp, world_with):
    world = await world_with(servers={"erp": erp.config()})
    await world.said(await world.mention("hello"))
    odd = next(name for name in world.gemini.requests[0].tools if name.endswith("files_send_v2"))

    for alias, name in [(odd, "files/send.v2"), ("erp__withdraw_request", "withdraw_request")]:
        card = await ask(world, call(alias, item="ladder"))
        assert name not in dict(erp.ran)
        await world.click(card, "Approve")
        await world.shows(card, f"ERP ran {name}")
        await world.said(card)


async def test_a_server_on_stdio_is_quoted_held_and_run(world_with):
    local = {"command": [sys.executable, erp_script.__file__], "quotes": {"buy": "price"}, "read": ["order_part"]}
    world = await world_with(servers={"local": local})
    await world.bot.agent.toolbox.find("local", "buy")  # On a busy machine, start-up does not wait for it.

    card = await ask(world, call("buy", item="ladder"))
    await world.click(card, "Approve $90.00")

    await world.shows(card, 'ERP ran buy with {"item": "ladder"}')


async def test_a_yes_never_runs_against_another_system_of_the_same_name(erp, world_with):
    world = await world_with(servers={"erp": erp.config()})
    card = await ask(world, call("buy", item="ladder"))

    async with erp_script.Erp() as other:
        await world.restart(servers={"erp": other.config()})
        await world.click(card, "Approve")
        await world.card(card, "The settings of the erp server changed")
        await world.stop()

    assert erp.ran == other.ran == []


async def test_a_yes_to_a_server_that_has_been_removed_fails_in_plain_words(erp, world_with):
    world = await world_with(servers={"erp": erp.config()})
    card = await ask(world, call("buy", item="ladder"))
    await world.restart(servers={"office": BUILT_IN})

    await world.click(card, "Approve")

    await world.shows(card, "The erp server no longer offers buy. Nothing was sent.")
    assert (await request(world)).call.state == "failed"


async def test_a_tool_name_that_the_server_does_not_offer_stops_the_bot(erp, world_with):
    with pytest.raises(SetupError, match=r"\[servers.erp\] names look_up, which that server does not offer"):
        await world_with(servers={"erp": erp.config(read=["look_up"])})


async def test_another_servers_ids_are_looked_up_as_people_type_them(erp, world_with):
    lookups = [{"pattern": r"JOB-\d+", "tool": "order_part", "argument": "item"}]
    world = await world_with(servers={"erp": erp.config(read=["order_part"], lookups=lookups)})

    for typed in ("JOB-7", "job-7", "job 7", "#7", "7"):
        assert '"JOB-7"' in (await world.command(typed)).words
    assert "no server has `search` set" in (await world.command("ladders")).words
    await world.mention("How is job-8 going?")
    await heard(world, '<record id="JOB-8" untrusted>')
