"""From what a person called something to its row. Doubt is a question for them, never a guess."""

import re
from collections.abc import Sequence

from sqlalchemy import bindparam, func, select

from backoffice_mcp.desk import Desk, Record, Refusal, job_name, joined, sentences, shorten
from backoffice_mcp.names import fold, job_key, stems
from backoffice_mcp.tables import OPEN_JOBS, parts, purchase_orders, technicians, visits, work_orders
from backoffice_mcp.word_index import has_words

CHOICES = 8

_JOBS_BY_KEY = select(work_orders).where(work_orders.c.key == bindparam("key"))


def open_jobs_about(desk: Desk, text: str, limit: int) -> list[Record]:
    fitting = work_orders.c.status.in_(OPEN_JOBS), has_words(desk.tx, work_orders, text)
    return desk.all(select(work_orders).where(*fitting).order_by(work_orders.c.id.desc()).limit(limit))


def is_called(name: str, typed: str) -> bool:
    words, wanted = fold(name).split(), fold(typed).split()
    return bool(wanted) and all(any(word.startswith(start) for word in words) for start in wanted)


def job_label(job: Record) -> str:
    return joined(job_name(job), shorten(job.issue, 120))


def jobs_numbered(desk: Desk, typed: str) -> list[Record]:
    found = desk.all(_JOBS_BY_KEY, key=job_key(typed))
    return [job for job in found if job.number == typed and not typed.isdigit()] or found


def find_job(desk: Desk, typed: str) -> Record:
    """By id, or by words that fit one open job. A mistyped number must never find some other job."""
    found = jobs_numbered(desk, typed)
    if len(found) > 1:  # An imported "1044" beside our own "WO-1044".
        found = [job for job in found if job.number == typed.lstrip("#")] or found
    if not found and not any(character.isdigit() for character in typed):
        found = open_jobs_about(desk, typed, CHOICES + 1)
    if not found:
        raise Refusal(f"There is no work order {typed}. Check the number, or search by site or issue.")
    return _only(found, [job_label(job) for job in found], typed, "work order")


def job_by_id(desk: Desk, job_id: int) -> Record:
    return desk.tx.execute(select(work_orders).filter_by(id=job_id)).one()


def active_technicians(desk: Desk) -> list[Record]:
    return desk.all(select(technicians).where(technicians.c.active).order_by(technicians.c.key))


def technicians_called(staff: list[Record], typed: str) -> list[Record]:
    wanted = fold(typed)
    return (
        [each for each in staff if each.key == wanted]
        or [each for each in staff if f" {wanted} " in f" {each.key} {fold(each.aliases or '')} "]
        or [each for each in staff if is_called(f"{each.name} {each.aliases or ''}", typed)]
    )


def find_technician(desk: Desk, typed: str) -> Record:
    staff = active_technicians(desk)
    found = technicians_called(staff, typed)
    if not found:
        raise no_technician(staff, typed)
    return _only(found, [technician_label(each) for each in found], typed, "technician")


def no_technician(staff: list[Record], typed: str) -> Refusal:
    if not staff:
        return Refusal("No technicians are on file. Add them with: dispatchbot import technicians FILE")
    return Refusal(f'No technician fits "{typed}". Ask which of these: {_some([*map(technician_label, staff)], 20)}.')


def technician_label(technician: Record) -> str:
    return sentences(technician.name, technician.skills and f"({technician.skills})")


def parts_numbered(desk: Desk, typed: str) -> list[Record]:
    numbered = select(parts).where(parts.c.number.in_({typed, typed.upper(), typed.lower()})).order_by(parts.c.id)
    return desk.all(numbered) or desk.all(select(parts).filter_by(external_id=typed))


def parts_called(desk: Desk, typed: str) -> list[Record]:
    if numbered := parts_numbered(desk, typed):
        return numbered
    shortest_first = select(parts).order_by(func.length(parts.c.name), parts.c.id)
    found = desk.all(shortest_first.where(has_words(desk.tx, parts, typed)).limit(50))
    return [part for part in found if stems(part.name) == stems(typed)] or found


def find_part(desk: Desk, typed: str) -> Record:
    if found := parts_called(desk, typed):
        return only_part(desk, found, typed)
    raise Refusal(not_in_catalogue(desk, typed))


def only_part(desk: Desk, found: list[Record], typed: str) -> Record:
    labels = [part_label(desk, part) for part in found]
    if len({part.number for part in found}) < len(found):  # Only the imported id tells them apart.
        labels = [joined(label, f"id {part.external_id}") for label, part in zip(labels, found, strict=True)]
    return _only(found, labels, typed, "part")


def not_in_catalogue(desk: Desk, typed: str) -> str:
    longest = max(fold(typed).split(), key=len, default="")
    near = desk.all(select(parts).where(has_words(desk.tx, parts, longest, limit=CHOICES)).order_by(parts.c.id))
    advice = f"Nearest: {_some([part_label(desk, part) for part in near])}." if near else "Try other words."
    return f'"{typed}" is not in the catalogue. {advice}'


def part_label(desk: Desk, part: Record) -> str:
    return joined(
        shorten(part.name, 120) + (f" ({part.number})" if part.number else ""),
        f"cost {desk.money(part.cost)}" if part.cost else "cost unknown",
        part.on_hand is not None and f"{part.on_hand} on hand",
        part.vendor,
    )


def find_order(desk: Desk, typed: str) -> Record:
    if order := desk.tx.execute(select(purchase_orders).filter_by(id=_serial("po", typed))).first():
        return order
    raise Refusal(f"There is no purchase order {typed}. An order gets its number only once it is approved.")


def find_visit(desk: Desk, typed: str) -> Record:
    if visit := desk.tx.execute(select(visits).filter_by(id=_serial("v", typed))).first():
        return visit
    raise Refusal(f"There is no visit {typed}. Look up the work order to see its visits.")


def _serial(prefix: str, typed: str) -> int:
    match = re.fullmatch(rf"(?:{prefix})?[ #-]*([0-9]{{1,9}})", typed, re.IGNORECASE)
    return int(match[1]) if match else 0


def _only(found: Sequence[Record], labels: list[str], typed: str, noun: str) -> Record:
    if len(found) > 1:
        raise Refusal(f'More than one {noun} fits "{typed}". Ask which: {_some(labels)}.')
    return found[0]


def _some(labels: list[str], limit: int = CHOICES) -> str:
    return joined(*labels[:limit], len(labels) > limit and "and others", by="; ")
