"""Booking, moving and cancelling visits."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field
from sqlalchemy import insert, select, update

from backoffice_mcp.desk import Desk, Record, Refusal, job_name, joined, sentences
from backoffice_mcp.diary import VISITS, Diary, Span, covers, read_local_time, upcoming_visits, visit_label
from backoffice_mcp.finding import (
    active_technicians,
    find_job,
    find_technician,
    find_visit,
    job_by_id,
    technician_label,
)
from backoffice_mcp.hours import DAYS
from backoffice_mcp.jobs import JobResult, change_job, require_open, standing, status_by_visits
from backoffice_mcp.orders import orders_for_job
from backoffice_mcp.tables import JobStatus, VisitStatus, technicians, visits
from backoffice_mcp.tool import Arguments, Name, Sentence

DAYS_TO_OFFER = 7


class Booking(Arguments):
    work_order: Name
    start: Name = Field(description="The site's local time, YYYY-MM-DDTHH:MM")
    technician: Name | None = None
    minutes: int | None = Field(None, ge=5, le=1440, description="Omit for the usual length")
    weekday: Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"] | None = Field(
        None, description="If the person named one"
    )
    visit: Name | None = Field(None, description="The visit to move, such as V-2")
    override: Sentence | None = Field(None, description="A person's reason to book despite a reported conflict")


class Cancellation(Arguments):
    work_order: Name | None = None
    visit: Name | None = Field(None, description="Needed if the job has several")
    reason: Sentence | None = None


class VisitResult(JobResult):
    visit: str
    start: datetime
    end: datetime


def schedule_visit(desk: Desk, asked: Booking) -> VisitResult:
    """Book a technician on a work order, or move or reassign a visit. Reports conflicts, with free slots."""
    job = find_job(desk, asked.work_order)
    require_open(job)
    old = _booked_visit(desk, asked.visit, job) if asked.visit else None
    span = _span(desk, job, asked, old)
    technician = _technician(desk, job, asked, old, span)
    overridden = _check_diary(desk, technician, span, old, asked.override)
    visit = _save(desk, job, technician, span, old)
    if job.status == JobStatus.UNSCHEDULED:
        change_job(desk, job.id, status=JobStatus.SCHEDULED)
    if overridden:
        desk.note(job.id, f"V-{visit.id}: {overridden}")
    text = sentences(
        f"{'Moved' if old else 'Booked'} {job_name(job)}: {visit_label(desk, visit)}.",
        old and f"It was {old.name or 'unassigned'}, {desk.span(old.starts_at, old.ends_at, desk.zone(job))}.",
        overridden,
        *_cautions(desk, job, visit),
    )
    return _result(desk, text, visit)


def cancel_visit(desk: Desk, asked: Cancellation) -> VisitResult:
    """Take a visit off the schedule. The work order stays open."""
    job = find_job(desk, asked.work_order) if asked.work_order else None
    visit = _booked_visit(desk, asked.visit, job) if asked.visit else _only_visit(desk, job)
    desk.tx.execute(update(visits).filter_by(id=visit.id).values(status=VisitStatus.CANCELLED))
    if job_by_id(desk, visit.work_order_id).status == JobStatus.SCHEDULED:
        change_job(desk, visit.work_order_id, status=status_by_visits(desk, visit.work_order_id))
    cancelled = joined(f"Cancelled {visit_label(desk, visit)}", asked.reason, by=": ")
    desk.note(visit.work_order_id, cancelled)
    job = job_by_id(desk, visit.work_order_id)
    return _result(desk, f"{cancelled}. {job_name(job)} is {standing(job)}.", visit)


def _result(desk: Desk, text: str, visit: Record) -> VisitResult:
    job = job_by_id(desk, visit.work_order_id)
    return VisitResult(
        text=text,
        work_order=job.number,
        status=job.status,
        visit=f"V-{visit.id}",
        start=visit.starts_at,
        end=visit.ends_at,
    )


def _booked_visit(desk: Desk, typed: str, job: Record | None) -> Record:
    visit = find_visit(desk, typed)
    if job and visit.work_order_id != job.id:
        raise Refusal(f"V-{visit.id} is not a visit of {job.number}. Look up the work order to see its visits.")
    if visit.status != VisitStatus.SCHEDULED:
        raise Refusal(f"V-{visit.id} is already {visit.status}. Book a new visit if one is needed.")
    return desk.tx.execute(VISITS.where(visits.c.id == visit.id)).one()


def _only_visit(desk: Desk, job: Record | None) -> Record:
    if job is None:
        raise Refusal("Give the work_order or the visit to cancel.")
    unfinished = VISITS.where(visits.c.work_order_id == job.id, visits.c.status == VisitStatus.SCHEDULED)
    booked = upcoming_visits(desk, job.id) or desk.all(unfinished)  # Few people mark a past visit as done.
    if not booked:
        raise Refusal(f"{job.number} has no visit booked, so there is nothing to cancel.")
    if len(booked) > 1:
        labels = "; ".join(visit_label(desk, visit) for visit in booked[-8:])
        raise Refusal(f"{job.number} has {len(booked)} visits. Ask which: {labels}.")
    return booked[0]


def _span(desk: Desk, job: Record, asked: Booking, old: Record | None) -> Span:
    start = read_local_time(asked.start, desk.zone(job))
    day = start.astimezone(desk.zone(job)).date()
    if asked.weekday and DAYS[day.weekday()] != asked.weekday:
        raise Refusal(
            f"{day} is {desk.day(day)}, not a {asked.weekday.title()}. Check the date, or ask which is meant."
        )
    usual = old.ends_at - old.starts_at if old else timedelta(minutes=desk.office.settings.visit_minutes)
    return Span(start, start + (timedelta(minutes=asked.minutes) if asked.minutes else usual))


def _technician(desk: Desk, job: Record, asked: Booking, old: Record | None, span: Span) -> Record:
    if asked.technician:
        return find_technician(desk, asked.technician)
    if old and old.technician_id:
        return desk.tx.execute(select(technicians).filter_by(id=old.technician_id)).one()
    if not old and (booked := upcoming_visits(desk, job.id)):  # "Push it to 3" must not end as a second visit.
        labels = "; ".join(visit_label(desk, visit) for visit in booked[:8])
        raise Refusal(f"{job.number} already has {labels}. Give visit to move one, or a technician to book another.")
    raise Refusal(f"Name a technician. {_who_is_free(_diary(desk, span, old), span)}")


def _diary(desk: Desk, span: Span, old: Record | None, days_after: int = 0) -> Diary:
    first, last = (each.astimezone(desk.office.timezone).date() for each in span)
    return Diary(desk, first, last + timedelta(days=days_after), without_visit=old.id if old else None)


def _check_diary(desk: Desk, technician: Record, span: Span, old: Record | None, override: str | None) -> str:
    """Refuse a conflict, or with an override return the words that put it on record."""
    conflicts = "; ".join(_conflicts(_diary(desk, span, old), technician, span))
    if conflicts and not override:
        diary = _diary(desk, span, old, DAYS_TO_OFFER)
        advice = "Ask whether to take one of those, or to book anyway with override."
        offers = _free_slots(diary, technician, span), _who_is_free(diary, span)
        raise Refusal(sentences(f"Not booked: {conflicts}.", *offers, advice))
    return conflicts and f"Booked although {conflicts}. Reason: {override}"


def _conflicts(diary: Diary, technician: Record, span: Span) -> list[str]:
    desk = diary.desk
    first, last = (at.astimezone(desk.office.timezone).date() for at in (span.start, span.end - timedelta(seconds=1)))
    conflicts = [
        f"{technician.name} has {job_name(visit)}, {desk.span(visit.starts_at, visit.ends_at)}"
        for visit in diary.clashes(technician, span)
    ]
    conflicts += [f"{technician.name} is off {desk.day(day)}" for day in {first, last} if diary.is_off(technician, day)]
    if not any(covers(shift, span) for shift in diary.shifts(technician, first)):
        conflicts.append(f"{desk.span(*span)} is outside working hours ({diary.working_hours(technician)})")
    if span.end <= desk.now:
        conflicts.append(f"{desk.span(*span)} is in the past")
    return conflicts


def _free_slots(diary: Diary, technician: Record, span: Span) -> str:
    first = span.start.astimezone(diary.desk.office.timezone).date()
    days = (first + timedelta(days=offset) for offset in range(DAYS_TO_OFFER))
    gaps = [gap for day in days for gap in diary.free(technician, day, span.end - span.start)]
    return f"{technician.name} is free {'; '.join(diary.desk.span(*gap) for gap in gaps[:3])}." if gaps else ""


def _who_is_free(diary: Diary, span: Span) -> str:
    free = diary.free_for(active_technicians(diary.desk), span)
    return f"Free at that time: {', '.join(map(technician_label, free[:8])) or 'nobody'}."


def _save(desk: Desk, job: Record, technician: Record, span: Span, old: Record | None) -> Record:
    write = update(visits).filter_by(id=old.id) if old else insert(visits).values(work_order_id=job.id)
    values = {"technician_id": technician.id, "starts_at": span.start, "ends_at": span.end}
    visit_id = desk.tx.scalar(write.values(**values, status=VisitStatus.SCHEDULED).returning(visits.c.id))
    return desk.tx.execute(VISITS.where(visits.c.id == visit_id)).one()


def _cautions(desk: Desk, job: Record, visit: Record) -> list[str]:
    day = visit.starts_at.astimezone(desk.zone(job)).date()
    cautions = [
        f"{order.number} is not due until {desk.day(order.row.eta)}." if order.row.eta else f"{order.number} is not in."
        for order in orders_for_job(desk, job.id)
        if order.is_open and (order.row.eta is None or order.row.eta > day)
    ]
    others = [other for other in upcoming_visits(desk, job.id) if other.id != visit.id]
    cautions += [f"Also booked: {visit_label(desk, other)}." for other in others[:3]]
    if job.status == JobStatus.ON_HOLD:
        cautions.append(f"The job is still {standing(job)}.")
    return cautions
