"""What happens to an order after its approval. Nothing here changes what was ordered, or the approved amount."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy import func, update

from backoffice_mcp.desk import Desk, Record, Refusal, job_name, joined, sentences, spoken, to_cents
from backoffice_mcp.diary import upcoming_visits
from backoffice_mcp.finding import find_order, job_by_id
from backoffice_mcp.jobs import change_job, standing, status_by_visits
from backoffice_mcp.names import fold, stems
from backoffice_mcp.orders import Order, load_order, orders_for_job, progress
from backoffice_mcp.tables import CLOSED_JOBS, JobStatus, MailState, OrderStatus, order_lines, parts, purchase_orders
from backoffice_mcp.tool import Arguments, Day, Money, Name, Quantity, Sentence
from backoffice_mcp.tools.ordering import OrderResult, order_result


class OrderChange(Arguments):
    purchase_order: Name
    action: Literal["placed", "cancel", "close_short"] | None = Field(
        None, description="placed: a person sent it to the vendor. close_short: the rest will not come"
    )
    eta: Day | None = None
    reason: Sentence | None = None


class Arrival(Arguments):
    part: Name
    quantity: Quantity | None = Field(None, description="Default: all outstanding")
    unit_cost: Money | None = Field(None, description="As invoiced, if stated")


class Delivery(Arguments):
    purchase_order: Name
    lines: list[Arrival] = Field([], max_length=20, description="Omit if everything came")
    invoice: Name | None = None
    accept_extra: bool = Field(False, description="More than was ordered, after a person confirms")


def update_purchase_order(desk: Desk, asked: OrderChange) -> OrderResult:
    """Record a purchase order's ETA, or that it is placed, cancelled or closed short. A new price or quantity needs
    a new order."""
    order = _open_order(desk, asked.purchase_order)
    if not (asked.action or asked.eta):
        raise Refusal("Nothing to change. Give an action or an eta.")
    if asked.eta:
        _change(desk, order, eta=asked.eta)
    advice = ""
    if asked.action == "cancel":
        advice = sentences(_cancel(desk, order), _review_job(desk, order))
    elif asked.action == "close_short":
        advice = _close_short(desk, order)
    elif asked.action == "placed" and order.row.status == OrderStatus.APPROVED:
        _change(desk, order, status=OrderStatus.ORDERED, ordered_at=desk.now)
    order = load_order(desk, order.row.id)
    due = asked.eta and order.row.status == OrderStatus.APPROVED and f"due {desk.day(asked.eta)}"
    change = joined(f"{order.number} is {progress(desk, order)}", due, asked.reason, by="; ") + "."
    if order.row.work_order_id:
        desk.note(order.row.work_order_id, change)
    return order_result(order, sentences(change, advice))


def receive_parts(desk: Desk, asked: Delivery) -> OrderResult:
    """Record that parts on a purchase order arrived."""
    order = _open_order(desk, asked.purchase_order)
    job = job_by_id(desk, order.row.work_order_id) if order.row.work_order_id else None
    shelve = job is None or job.status in CLOSED_JOBS
    arrived = [] if asked.lines else [_receive(desk, line, None, asked, shelve) for line in _outstanding(order)]
    for arrival in asked.lines:
        line = _line_called(load_order(desk, order.row.id), arrival.part)  # Read again: a part may be named twice.
        arrived.append(_receive(desk, line, arrival, asked, shelve))
    missing = _outstanding(load_order(desk, order.row.id))
    if missing:
        _change(desk, order, status=OrderStatus.PARTLY_RECEIVED)
        outcome = f"Still to come: {', '.join(f'{line.quantity - line.received} × {line.name}' for line in missing)}."
    else:
        outcome = sentences("That completes it.", _finish(desk, order))
    return order_result(load_order(desk, order.row.id), f"{order.number}: received {', '.join(arrived)}. {outcome}")


def _open_order(desk: Desk, typed: str) -> Order:
    order = load_order(desk, find_order(desk, typed).id)
    if order.row.status == OrderStatus.RECEIVED:
        raise Refusal(f"{order.number} is already received in full or closed. Arrange any return with the vendor.")
    if order.is_cancelled:
        raise Refusal(f"{order.number} is cancelled. If the parts are wanted after all, order them again.")
    return order


def _change(desk: Desk, order: Order, **values: Any) -> None:
    if "status" in values and order.row.mail_state == MailState.QUEUED:  # A person has overtaken the e-mail.
        values["mail_state"] = None
    desk.tx.execute(update(purchase_orders).filter_by(id=order.row.id).values(values))


def _cancel(desk: Desk, order: Order) -> str:
    if order.row.status == OrderStatus.PARTLY_RECEIVED:
        raise Refusal(f"Part of {order.number} has arrived. Close it short, and arrange any return with the vendor.")
    _change(desk, order, status=OrderStatus.CANCELLED, cancelled_at=desk.now)
    if order.may_be_with_vendor:
        return f"Ring {order.row.vendor}: they have not been told that it is cancelled."
    return f"If anyone forwarded it, ring {order.row.vendor}."


def _close_short(desk: Desk, order: Order) -> str:
    if order.row.status != OrderStatus.PARTLY_RECEIVED:
        raise Refusal(f"Nothing on {order.number} has arrived: it is {spoken(order.row.status)}. Cancel it instead.")
    return sentences(f"Tell {order.row.vendor} not to send the rest.", _finish(desk, order))


def _outstanding(order: Order) -> list[Record]:
    return [line for line in order.lines if line.received < line.quantity]


def _line_called(order: Order, typed: str) -> Record:
    def fits(line: Record) -> bool:
        words = fold(f"{line.name} {line.part_number or ''}").split()
        return all(any(w == s or (s.isalpha() and w.startswith(s)) for w in words) for s in stems(typed) or [""])

    exact = [line for line in order.lines if fold(typed) in (fold(line.name), fold(line.part_number or ""))]
    found = exact or [line for line in order.lines if fits(line)]
    if len({(line.name, line.part_number) for line in found}) != 1:
        choices = "; ".join(joined(line.name, line.part_number) for line in order.lines)
        raise Refusal(f'"{typed}" does not name one line of {order.number}. Ask which: {choices}.')
    return next((line for line in found if line.received < line.quantity), found[0])


def _receive(desk: Desk, line: Record, arrival: Arrival | None, asked: Delivery, shelve: bool) -> str:
    outstanding = max(line.quantity - line.received, 0)
    quantity = (arrival.quantity if arrival else None) or outstanding
    if not quantity or (quantity > outstanding and not asked.accept_extra):
        raise Refusal(
            f"Only {outstanding} × {line.name} were still to come. "
            "Ask them to count again, and if they keep the extra, give its quantity with accept_extra."
        )
    unit_cost = to_cents(arrival.unit_cost if arrival else None) or line.unit_cost
    invoices = dict.fromkeys([*(line.invoice or "").split(", "), asked.invoice])
    delivered = update(order_lines).values(
        received=line.received + quantity,
        actual_cost=(line.actual_cost or 0) + quantity * unit_cost if unit_cost else line.actual_cost,
        received_at=desk.now,
        invoice=joined(*invoices, by=", ") or None,
    )
    desk.tx.execute(delivered.filter_by(id=line.id))
    extra = max(quantity - outstanding, 0)
    shelved = line.part_id and (quantity if shelve else extra)  # A job's parts are spoken for, so they are not stock.
    if shelved:
        count = func.coalesce(parts.c.on_hand, 0) + shelved
        desk.tx.execute(update(parts).filter_by(id=line.part_id).values(on_hand=count))
    dearer = line.unit_cost and unit_cost > line.unit_cost
    remarks = joined(
        dearer and f"billed at {desk.money(unit_cost)} each, above the approved {desk.money(line.unit_cost)}",
        extra and f"{extra} more than ordered",
        shelved and f"{shelved} added to stock",
        by="; ",
    )
    return f"{quantity} × {line.name}" + (f" ({remarks})" if remarks else "")


def _finish(desk: Desk, order: Order) -> str:
    _change(desk, order, status=OrderStatus.RECEIVED, received_at=desk.now)
    return _review_job(desk, order)


def _review_job(desk: Desk, closed: Order) -> str:
    """However a job's last open order ends, the job must not be left waiting unnoticed."""
    if not closed.row.work_order_id:
        return ""
    job, orders = job_by_id(desk, closed.row.work_order_id), orders_for_job(desk, closed.row.work_order_id)
    if waiting := [other.number for other in orders if other.is_open]:
        return f"{job.number} still waits for {', '.join(waiting)}."
    if not orders:
        return f"{job_name(job)} is {standing(job)}, with nothing on order."
    if _waits_for_parts(desk, job):
        change_job(desk, job.id, status=status_by_visits(desk, job.id), hold_reason=None)
        desk.note(job.id, f"No longer waiting for parts: {closed.number} was the last open order.")
        job = job_by_id(desk, job.id)
    return f"{job_name(job)} is {'ready to book' if job.status == JobStatus.UNSCHEDULED else standing(job)}."


def _waits_for_parts(desk: Desk, job: Record) -> bool:
    """It is on hold for them, or its visits are over and nobody thought to put it on hold."""
    if job.status == JobStatus.ON_HOLD:
        return job.hold_reason in ("parts", None)
    return job.status in (JobStatus.SCHEDULED, JobStatus.IN_PROGRESS) and not upcoming_visits(desk, job.id)
