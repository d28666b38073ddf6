"""Invented exports of a busy company: 40 technicians, a hundred jobs a day, and a visit for each job."""

import csv
import random
from datetime import date, datetime, time, timedelta

import openpyxl

from tests.bench.contestants import CACHE

JOBS_A_DAY, DAYS_AHEAD, TECHNICIANS = 100, 10, 40
EQUIPMENT = ["dishwasher", "walk-in cooler", "fryer", "rooftop unit", "ice machine", "combi oven", "boiler", "dryer"]
FAULTS = ["not heating", "leaking at the door", "tripping its breaker", "making a noise", "due for service"]


def job_rows(count, *, revised=False):
    """In no order. `revised` changes every job's description."""
    yield ["Job #", "Customer name", "Job description", "Job status", "Address", "Job created date",
           "Job scheduled start date", "Job scheduled end date", "Assigned employees", "Priority", "Phone"]  # fmt: skip
    chance = random.Random(0)
    for n in chance.sample(range(count), count):
        day = date.today() + timedelta(days=DAYS_AHEAD - (count - n) // JOBS_A_DAY)
        start = datetime.combine(day, time(8 + 3 * (n % JOBS_A_DAY // TECHNICIANS)))
        customer = chance.randrange(count // 5)
        yield [
            f"WO-{100_000 + n}",
            f"Café {customer}",
            f"{chance.choice(EQUIPMENT)} {chance.choice(FAULTS)}, ticket {n}{', called again' * revised}",
            "Completed" if day < date.today() else "Scheduled",
            f"{customer} Main St, Detroit, MI 48201",
            start - timedelta(minutes=chance.randrange(20_000)),
            start,
            start + timedelta(hours=2),
            f"Technician {n % JOBS_A_DAY % TECHNICIANS}",
            chance.choice(["High", "Low", ""]),
            f"555-{customer:06}",
        ]


def part_rows(count):
    yield ["number", "name", "cost", "price", "on_hand", "vendor"]
    for n in range(count):
        yield [f"P-{n:06}", f"Spare {n} for {EQUIPMENT[n % len(EQUIPMENT)]}", 20, 35, n % 20, f"Vendor {n % 200}"]


def technician_rows():
    yield ["name", "skills"]
    yield from ([f"Technician {n}", "kitchen"] for n in range(TECHNICIANS))


def file_of(rows, name):
    """Written once a day, since its dates follow today's."""
    path = CACHE / name
    if not path.exists() or date.fromtimestamp(path.stat().st_mtime) != date.today():
        CACHE.mkdir(exist_ok=True)
        unfinished = path.with_suffix(".tmp")
        (_write_workbook if path.suffix == ".xlsx" else _write_csv)(unfinished, rows)
        unfinished.replace(path)
    return path


def _write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_as_typed, row) for row in rows)


def _as_typed(cell):
    return f"{cell:%m/%d/%Y %I:%M %p}" if isinstance(cell, datetime) else cell


def _write_workbook(path, rows):
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in rows:
        sheet.append(row)
    workbook.save(path)
