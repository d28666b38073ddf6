"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import TextIO

# Apostrophes already in front count too, so that taking one off always restores the text.
FORMULA = re.compile(r"'*[=+\-@\t\n]")
NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write_csv(out: TextIO, rows: Iterable[Sequence[str]]) -> None:
    csv.writer(out, lineterminator="\n").writerows([neutralised(cell) for cell in row] for row in rows)


def neutralised(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. After an apostrophe it is only text."""
    # Python before 3.13 leaves a lone carriage return unquoted, and a spreadsheet would start a row there.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if FORMULA.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell) else cell


def restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def month_period(text: str, timezone: tzinfo) -> tuple[datetime, datetime]:
    """The first moment of a month in company time, and the first moment of the next."""
    match = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a month. Give the year and the month, like 2027-02.")
    year, month = int(match[1]), int(match[2])
    return datetime(year, month, 1, tzinfo=timezone), datetime(year + month // 12, month % 12 + 1, 1, tzinfo=timezone)
