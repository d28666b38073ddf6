"""The rule-based model, through the real bot and back office."""


async def test_the_rules_cover_a_dispatchers_day(world):
    day = {
        "wo 1043": "Cedar Street Clinic",
        "What is on hold?": "Juno Coffee",
        "Who is free Monday?": "Asha Raman",
        "New job at Corner Deli: slicer will not start": "Opened WO-1053",
        "Book Luis on WO-1053 Friday 1-3": "Booked WO-1053",
        "Move WO-1053 to Thursday at 2": "Moved WO-1053",
        "Cancel the visit for 1053": "Cancelled V-",
        "Novak is off Monday": "Mike Novak is off",
        "Any run capacitors in stock?": "8 on hand",
        "Used 2 air filters on WO-1043": "Took 2",
        "PO-1999 arrived": "ready to book",
        "WO-1041 is done": "now completed",
        "Sing me a song": "I did not understand",
    }
    for message, reply in day.items():
        assert await world.said(await world.mention(message), reply)


async def test_a_clash_is_put_to_the_dispatcher_who_may_insist(world):
    await world.said(await world.mention("Book Luis on WO-1044 Friday 1-3"), "Booked")
    question = await world.mention("Book Luis on WO-1042 Friday at 2")
    await world.said(question, "do it anyway")

    await world.reply(question, "do it anyway, they are next door")

    assert "next door" in (await world.said(question, "Booked WO-1042")).words


async def test_make_that_2_replaces_the_waiting_card(world):
    first = await world.order()

    await world.reply(first, "make that 2")

    second = await world.card(first, "$372.00")
    assert await world.until(lambda: not first.buttons)
    await world.click(second, "Approve")
    assert "withdrew" not in (await world.said(second, "placed")).words


async def test_a_denial_or_a_question_changes_nothing(world):
    for message in (
        "1052 is not done",
        "PO-1999 hasnt arrived",
        "don’t cancel the visit on 1045",
        "dont order the compressor for 1047 yet",
        "did we order the element for 1044?",
        "new job: Joes Diner fryer dead, urgent",
    ):
        reply = await world.said(await world.mention(message))
        assert not reply.buttons and "✓" not in reply.words
