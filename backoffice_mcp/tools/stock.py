"""The catalogue and the shelf."""

from pydantic import BaseModel, Field
from sqlalchemy import func, insert, select, true, update

from backoffice_mcp.desk import Desk, Record, Refusal, decimal_text, job_name, joined, listing, sentences
from backoffice_mcp.finding import find_job, find_part, not_in_catalogue, part_label, parts_numbered
from backoffice_mcp.jobs import JobResult
from backoffice_mcp.orders import billable, orders_for_job, stock_used
from backoffice_mcp.tables import OPEN_ORDERS, order_lines, parts, purchase_orders, stock_uses
from backoffice_mcp.tool import COUNTED, SHOWN, Arguments, Name, Result
from backoffice_mcp.word_index import has_words


class PartSearch(Arguments):
    text: Name | None = Field(None, description="Words from the name, number or vendor")


class StockUse(Arguments):
    work_order: Name
    part: Name
    quantity: int = Field(1, ge=-10_000, le=10_000, description="Negative puts it back")


class FoundPart(BaseModel):
    number: str | None
    name: str
    cost: str | None
    price: str | None
    vendor: str | None
    on_hand: int | None
    on_order: int


class FoundParts(Result):
    total: int
    total_is_capped: bool = False
    parts: list[FoundPart]


class StockResult(JobResult):
    on_hand: int | None


def search_parts(desk: Desk, asked: PartSearch) -> FoundParts:
    """Find catalogue parts, with cost, sale price, vendor and how many are on hand and on order."""
    found = parts_numbered(desk, asked.text) if asked.text else []
    if not found:
        fits = has_words(desk.tx, parts, asked.text, limit=COUNTED + 1) if asked.text else true()
        found = desk.all(select(parts).where(fits).order_by(parts.c.id).limit(COUNTED + 1))
    if asked.text and not found:
        return FoundParts(text=not_in_catalogue(desk, asked.text), total=0, parts=[])
    coming = _on_order(desk, found[:SHOWN])
    shown = [(part, coming.get(part.id, 0)) for part in found[:SHOWN]]
    total, capped = min(len(found), COUNTED), len(found) > COUNTED
    text = listing((_line(desk, *each) for each in shown), total, "part", more=capped)
    return FoundParts(text=text, total=total, total_is_capped=capped, parts=[_found_part(*each) for each in shown])


def use_stock(desk: Desk, asked: StockUse) -> StockResult:
    """Take a part off our own shelf for a work order. Buys nothing."""
    job, part = find_job(desk, asked.work_order), find_part(desk, asked.part)
    _check_quantity(desk, job, part, asked.quantity)
    left = None if part.on_hand is None else part.on_hand - asked.quantity
    desk.tx.execute(update(parts).filter_by(id=part.id).values(on_hand=left))
    use = {"work_order_id": job.id, "part_id": part.id, "quantity": asked.quantity, "used_at": desk.now}
    desk.tx.execute(insert(stock_uses).values(**use, unit_cost=part.cost, unit_price=part.price))
    items, to = f"{abs(asked.quantity)} × {part.name}", job_name(job)
    over_nte = job.nte and billable(orders_for_job(desk, job.id), stock_used(desk, job.id)) > job.nte
    text = sentences(
        f"Took {items} from stock for {to}." if asked.quantity > 0 else f"Put back {items} from {to}.",
        left is not None and f"{left} on hand.",
        over_nte and f"Its parts are over the customer's {desk.money(job.nte)} not-to-exceed.",
    )
    return StockResult(text=text, work_order=job.number, status=job.status, on_hand=left)


def _check_quantity(desk: Desk, job: Record, part: Record, quantity: int) -> None:
    if quantity == 0:
        raise Refusal("A quantity of 0 changes nothing. Ask how many were used.")
    if quantity > 0 and part.on_hand is not None and quantity > part.on_hand:
        raise Refusal(f"Only {part.on_hand} × {part.name} on hand. Ask whether to order what is missing.")
    taken = sum(use.quantity for use in stock_used(desk, job.id) if use.part_id == part.id)
    if -quantity > taken:
        raise Refusal(f"{job.number} took {taken} × {part.name} from stock, so no more can go back. Check the job.")


def _on_order(desk: Desk, found: list[Record]) -> dict[int, int]:
    line = order_lines.c
    outstanding = (
        select(line.part_id, func.sum(line.quantity - line.received))
        .join_from(order_lines, purchase_orders)
        .where(line.part_id.in_([part.id for part in found]), line.received < line.quantity)
        .where(purchase_orders.c.status.in_(OPEN_ORDERS))
        .group_by(line.part_id)
    )
    return {row[0]: row[1] for row in desk.all(outstanding)}


def _line(desk: Desk, part: Record, on_order: int) -> str:
    return joined(
        part_label(desk, part),
        part.price and f"sells for {desk.money(part.price)}",
        part.unit and f"unit: {part.unit}",
        on_order and f"{on_order} on order",
    )


def _found_part(part: Record, on_order: int) -> FoundPart:
    money = {"cost": decimal_text(part.cost or None), "price": decimal_text(part.price or None)}
    return FoundPart.model_validate(part._asdict() | money | {"on_order": on_order})
