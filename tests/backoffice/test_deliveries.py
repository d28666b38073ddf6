from tests.backoffice.clerk import ELEMENT

THREE_BELTS = {"purchase_order": "PO-2000", "lines": [{"part": "belts", "quantity": 3}]}


async def test_the_last_part_makes_the_job_ready_to_book(clerk):
    assert (await clerk.hears("receive_parts", **THREE_BELTS)).endswith("Still to come: 1 × V-belt B48.")
    assert (await clerk.job("1050"))["status"] == "on_hold"

    receipt = await clerk.hears("receive_parts", purchase_order="po 2000")

    assert receipt.endswith("WO-1050 Ironworks Climbing is ready to book.")
    assert await clerk.finds(status="parts_ready") == ["WO-1050", "WO-1048"]
    assert await clerk.on_hand("belt") == 0


async def test_a_job_stays_on_hold_while_another_order_is_open(clerk):
    await clerk.does("order_part", work_order="1046", lines=[{"part": "gasket"}])

    assert "still waits for PO-2001" in await clerk.hears("receive_parts", purchase_order="1999")
    assert (await clerk.job("1046"))["status"] == "on_hold"


async def test_a_delivery_does_not_end_a_hold_for_the_customer(clerk):
    await clerk.does("order_part", work_order="1051", lines=[{"part": "gasket"}])

    assert "is on hold for customer" in await clerk.hears("receive_parts", purchase_order="2001")


async def test_more_than_was_ordered_gets_a_question_and_then_goes_on_the_shelf(clerk):
    twice = THREE_BELTS | {"lines": THREE_BELTS["lines"] * 2}

    assert "Only 1 × V-belt B48" in await clerk.is_refused("receive_parts", **twice)
    assert (await clerk.order("2000"))["status"] == "ordered"
    assert "2 more than ordered" in await clerk.hears("receive_parts", **twice, accept_extra=True)
    assert await clerk.on_hand("belt") == 2


async def test_a_part_that_is_not_on_the_order_gets_a_question(clerk):
    assert "V-belt B48" in await clerk.is_refused("receive_parts", purchase_order="2000", lines=[{"part": "pump"}])


async def test_a_dearer_invoice_is_flagged_and_changes_no_approved_amount(clerk):
    dearer = {"purchase_order": "1999", "lines": [{"part": "pump", "unit_cost": 150}], "invoice": "M-881"}

    result = await clerk.does("receive_parts", **dearer)

    assert "billed at $150.00 each, above the approved $132.00" in result["text"]
    assert result["total"] == "132.00"
    assert "actual cost $150.00 · invoice M-881" in (await clerk.order("1999"))["text"]
    assert (await clerk.does("search_parts", text="pump"))["parts"][0]["cost"] == "132.00"


async def test_a_cheap_invoice_cannot_shrink_the_running_total(clerk):
    await clerk.does("receive_parts", purchase_order="1999", lines=[{"part": "pump", "unit_cost": 0.01}])

    assert (await clerk.does("quote_part", work_order="1046", lines=[{"part": "gasket"}]))["running_total"] == "186.00"


async def test_a_stock_order_is_on_order_and_then_on_hand(clerk):
    await clerk.does("order_part", lines=[{"part": "filters", "quantity": 24}])
    assert "24 on order" in await clerk.hears("search_parts", text="filter")
    again = await clerk.does("quote_part", lines=[{"part": "filters"}], meta={"requested-by": "Pat (U0PAT)"})
    assert again["warnings"] == ["Air filter 16x25x2 is already on order: PO-2001."]

    await clerk.does("receive_parts", purchase_order="2001")

    assert await clerk.on_hand("filter") == 54


async def test_an_order_is_ordered_once_a_person_says_that_it_is_placed(clerk):
    await clerk.does("order_part", **ELEMENT)
    assert (await clerk.does("list_purchase_orders", status="approved"))["total"] == 1

    receipt = await clerk.hears("update_purchase_order", purchase_order="2001", action="placed", eta="2027-03-12")

    assert receipt == "PO-2001 is ordered, due Fri, Mar 12."


async def test_orders_are_listed_by_vendor_job_and_day(clerk):
    async def listed(**filters):
        found = await clerk.does("list_purchase_orders", **filters)
        return [order["purchase_order"] for order in found["purchase_orders"]]

    assert await listed(vendor="metro", status="open") == await listed(work_order="grand union") == ["PO-1999"]
    assert await listed(first_day="2027-03-05", last_day="2027-03-05") == ["PO-2000"]


async def test_cancelling_a_sent_order_says_to_ring_the_vendor(clerk):
    assert "Ring Metro" in await clerk.hears("update_purchase_order", purchase_order="1999", action="cancel")
    assert "is cancelled" in await clerk.is_refused("update_purchase_order", purchase_order="1999", action="placed")
    assert "is cancelled" in await clerk.is_refused("receive_parts", purchase_order="1999")


async def test_what_has_arrived_cannot_be_cancelled_but_the_rest_can_be_closed(clerk):
    await clerk.does("receive_parts", **THREE_BELTS)

    for number in ("1998", "2000"):
        assert "return" in await clerk.is_refused("update_purchase_order", purchase_order=number, action="cancel")
    receipt = await clerk.hears("update_purchase_order", purchase_order="2000", action="close_short")
    assert "(3 of 4)" in receipt and "ready to book" in receipt


async def test_the_shelf_gives_what_it_has_and_takes_back_what_it_gave(clerk):
    motor = {"work_order": "1043", "part": "fan motor"}

    assert "Only 1" in await clerk.is_refused("use_stock", **motor, quantity=2)
    assert (await clerk.does("use_stock", **motor))["on_hand"] == 0
    assert "From stock: 1 × Condenser fan motor" in (await clerk.job("1043"))["text"]
    assert "no more can go back" in await clerk.is_refused("use_stock", **motor, quantity=-2)
    assert (await clerk.does("use_stock", **motor, quantity=-1))["on_hand"] == 1


async def test_cancelling_the_last_open_order_frees_a_job_whose_other_parts_are_in(clerk):
    await clerk.does("order_part", work_order="1046", lines=[{"part": "gasket"}])
    await clerk.does("receive_parts", purchase_order="1999")

    assert "is ready to book" in await clerk.hears("update_purchase_order", purchase_order="2001", action="cancel")
    assert "WO-1046" in await clerk.finds(status="parts_ready")


async def test_cancelling_a_jobs_only_order_says_that_it_now_waits_for_nothing(clerk):
    receipt = await clerk.hears("update_purchase_order", purchase_order="1999", action="cancel")

    assert receipt.endswith("WO-1046 Grand Union Hotel is on hold for parts, with nothing on order.")


async def test_a_job_that_nobody_put_on_hold_is_ready_to_book_once_its_visit_is_over(clerk, clock):
    for job in ("1052", "1043"):  # Booked for tomorrow morning, and for tomorrow afternoon.
        await clerk.does("order_part", work_order=job, lines=[{"part": "gasket"}])
    clock.advance(days=1, hours=2)

    assert (await clerk.hears("receive_parts", purchase_order="2001")).endswith("is ready to book.")
    assert (await clerk.hears("receive_parts", purchase_order="2002")).endswith("is scheduled.")
