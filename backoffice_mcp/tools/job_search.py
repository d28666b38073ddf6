"""Finding jobs without their number."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select

from backoffice_mcp.desk import Desk, Record, joined, listing
from backoffice_mcp.diary import VISITS, visit_label, whole_days
from backoffice_mcp.finding import find_technician, job_label, jobs_numbered
from backoffice_mcp.jobs import PARTS_READY, standing
from backoffice_mcp.tables import CLOSED_JOBS, OPEN_JOBS, JobStatus, VisitStatus, visits, work_orders
from backoffice_mcp.tool import COUNTED, SHOWN, Arguments, Day, Name, Result, Sentence
from backoffice_mcp.word_index import has_words, scan_for_words


class JobSearch(Arguments):
    text: Sentence | None = Field(None, description="Words from the id, site, address, issue, asset, model or serial")
    status: (
        Literal["open", "parts_ready", "unscheduled", "scheduled", "in_progress", "on_hold", "completed", "cancelled"]
        | None
    ) = Field(None, description="parts_ready: parts are in, no visit booked")
    technician: Name | None = None
    first_day: Day | None = Field(None, description="Of a visit")
    last_day: Day | None = None


class FoundJob(BaseModel):
    work_order: str
    site: str
    issue: str
    status: JobStatus


class FoundJobs(Result):
    total: int
    total_is_capped: bool
    work_orders: list[FoundJob]


def search_work_orders(desk: Desk, asked: JobSearch) -> FoundJobs:
    """Find work orders, open ones first."""
    conditions = _filters(desk, asked)
    exact = [job.id for job in jobs_numbered(desk, asked.text)] if asked.text and not conditions else []
    ids, count = (exact, len(exact)) if exact else _best(desk, asked.text, conditions)
    rows = desk.all(select(work_orders, PARTS_READY.label("parts_ready")).where(work_orders.c.id.in_(ids)))
    jobs = sorted(rows, key=lambda job: ids.index(job.id))
    total, capped = min(count, COUNTED), count > COUNTED
    return FoundJobs(
        text=listing(_lines(desk, jobs), total, "work order", more=capped),
        total=total,
        total_is_capped=capped,
        work_orders=[
            FoundJob(work_order=job.number, site=job.site, issue=job.issue, status=job.status) for job in jobs
        ],
    )


def _filters(desk: Desk, asked: JobSearch) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if asked.status == "parts_ready":
        conditions.append(PARTS_READY)
    elif asked.status:
        conditions.append(work_orders.c.status.in_(OPEN_JOBS if asked.status == "open" else [asked.status]))
    if asked.technician or asked.first_day or asked.last_day:
        period = whole_days(desk, asked.first_day or date(1990, 1, 1), asked.last_day or date(2100, 1, 1))
        visited = select(visits.c.work_order_id).where(
            visits.c.status != VisitStatus.CANCELLED, visits.c.ends_at > period.start, visits.c.starts_at < period.end
        )
        if asked.technician:
            visited = visited.where(visits.c.technician_id == find_technician(desk, asked.technician).id)
        conditions.append(work_orders.c.id.in_(visited))
    return conditions


def _best(desk: Desk, text: str | None, conditions: list[ColumnElement[bool]]) -> tuple[list[int], int]:
    """The ids to show and the number of matches. A common word must not make us count or sort the whole table."""
    filtered = select(work_orders.c.id, work_orders.c.status).where(*conditions)
    newest = filtered.order_by(work_orders.c.id.desc())
    indexed = [has_words(desk.tx, work_orders, text, limit=None if conditions else COUNTED + 1)] if text else []
    found = desk.all(newest.where(*indexed).limit(COUNTED + 1))
    count = len(found)
    if count > COUNTED:  # Open jobs may be among those cut off. So many match that a scan finds enough at once.
        scanned = [scan_for_words(work_orders, text)] if text else []
        found += desk.all(newest.where(work_orders.c.status.in_(OPEN_JOBS), *scanned).limit(SHOWN))
    best = sorted(set(found), key=lambda job: (job.status in CLOSED_JOBS, -job.id))
    return [job.id for job in best[:SHOWN]], count


def _lines(desk: Desk, jobs: list[Record]) -> list[str]:
    booked = VISITS.where(visits.c.work_order_id.in_([job.id for job in jobs]))
    latest = {visit.work_order_id: visit_label(desk, visit) for visit in desk.all(booked)}
    return [
        joined(job_label(job), job.model, standing(job, parts_ready=job.parts_ready), latest.get(job.id))
        for job in jobs
    ]
