"""One job, with everything that a dispatcher on the phone may be asked about it."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from backoffice_mcp.desk import Desk, Record, decimal_text, joined, paragraph, shorten, spoken
from backoffice_mcp.diary import VISITS, visit_label
from backoffice_mcp.finding import find_job, job_label
from backoffice_mcp.jobs import PARTS_READY, JobResult, standing
from backoffice_mcp.orders import Order, billable, order_label, orders_for_job
from backoffice_mcp.tables import VisitStatus, notes, parts, stock_uses, visits, work_orders
from backoffice_mcp.tool import Arguments, Name

RECENT = 5
SHORT_NOTE = 300


class JobLookup(Arguments):
    work_order: Name
    whole_notes: bool = Field(False, description="Do not shorten long notes")


class Visit(BaseModel):
    visit: str
    technician: str | None
    start: datetime
    end: datetime
    status: VisitStatus


class Job(JobResult):
    site: str
    issue: str
    priority: str
    parts_ready: bool
    nte: str | None
    spend: str | None
    visits: list[Visit]
    purchase_orders: list[str]


def lookup_work_order(desk: Desk, asked: JobLookup) -> Job:
    """Read one work order with its visits, orders, notes and other jobs at the site. Any tool's work_order is an id,
    or the site's name if it has one open job."""
    job = find_job(desk, asked.work_order)
    booked = desk.all(VISITS.where(visits.c.work_order_id == job.id))
    orders = orders_for_job(desk, job.id)
    ready = bool(orders and desk.tx.scalar(select(PARTS_READY).where(work_orders.c.id == job.id)))
    text = paragraph(
        job_label(job),
        f"Status: {standing(job, parts_ready=ready)}",
        *_details(desk, job),
        *_recent("Visit", [joined(visit_label(desk, each), each.status == "done" and "done") for each in booked]),
        *_recent("Order", [order_label(desk, order, with_job=False) for order in reversed(orders)]),
        _stock_used(desk, job),
        _money(desk, job, orders),
        *_recent("Note", _notes(desk, job, whole=asked.whole_notes)),
        *_others_at_site(desk, job),
        job.imported_at and f"As imported on {desk.day(job.imported_at)}, with changes made here since.",
    )
    return Job(
        text=text,
        work_order=job.number,
        status=job.status,
        site=job.site,
        issue=job.issue,
        priority=job.priority,
        parts_ready=ready,
        nte=decimal_text(job.nte),
        spend=decimal_text(sum(order.spend for order in orders)),
        visits=[_visit(each) for each in booked[-RECENT:]],
        purchase_orders=[order.number for order in orders],
    )


def _visit(row: Record) -> Visit:
    return Visit(visit=f"V-{row.id}", technician=row.name, start=row.starts_at, end=row.ends_at, status=row.status)


def _details(desk: Desk, job: Record) -> list[str]:
    details = {
        "Customer": job.customer != job.site and job.customer,
        "Address": joined(job.address, job.timezone and f"{job.timezone} time"),
        "Contact": job.contact,
        "Asset": joined(
            job.asset,
            job.model and f"model {job.model}",
            job.serial and f"serial {job.serial}",
            job.warranty and "under warranty",
        ),
        "Customer's PO": job.customer_po,
        "Callback of": job.callback_of,
        "Closed": job.closed_at and desk.day(job.closed_at),
        "Details": job.description or (len(job.issue) > 120 and job.issue),
    }
    return [f"{label}: {shorten(value, 600)}" for label, value in details.items() if value]


def _recent(label: str, entries: list[str]) -> list[str]:
    hidden = [f"{label}s: the latest {RECENT} of {len(entries)}"] if len(entries) > RECENT else []
    return hidden + [f"{label}: {entry}" for entry in entries[-RECENT:]]


def _stock_used(desk: Desk, job: Record) -> str:
    net = func.sum(stock_uses.c.quantity)
    used = select(net, parts.c.name).join_from(stock_uses, parts).where(stock_uses.c.work_order_id == job.id)
    items = [f"{quantity} × {name}" for quantity, name in desk.all(used.group_by(parts.c.id).having(net > 0))]
    return f"From stock: {shorten(', '.join(items), 600)}" if items else ""


def _money(desk: Desk, job: Record, orders: list[Order]) -> str:
    spend, to_customer = sum(order.spend for order in orders), billable(desk, job.id, orders)
    figures = joined(
        spend and f"{desk.money(spend)} spent on orders",
        to_customer and f"{desk.money(to_customer)} in parts to the customer",
        job.nte and f"not to exceed {desk.money(job.nte)}",
    )
    return figures and f"Money: {figures}"


def _notes(desk: Desk, job: Record, *, whole: bool) -> list[str]:
    rows = desk.all(select(notes).filter_by(work_order_id=job.id).order_by(notes.c.id))
    return [
        f"{desk.day(note.written_at)}, {note.author}: {note.text if whole else shorten(note.text, SHORT_NOTE)}"
        for note in rows
    ]


def _others_at_site(desk: Desk, job: Record) -> list[str]:
    others = select(work_orders).where(work_orders.c.site_key == job.site_key, work_orders.c.id != job.id)
    return [
        f"Also at this site: {joined(other.number, shorten(other.issue, 80), other.model, spoken(other.status))}"
        for other in desk.all(others.order_by(work_orders.c.id.desc()).limit(3))
    ]
