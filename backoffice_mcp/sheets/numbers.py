"""Reads amounts and quantities, whichever marks they use for decimals and thousands."""

import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal

from backoffice_mcp.sheets.errors import BadValue, Unsettled
from backoffice_mcp.sheets.reading import StoredNumber

LIMIT = 10_000_000
CURRENCY = r"[A-Z]{0,3}[$€£¥₹]|USD|CAD|AUD|NZD|EUR|GBP|CHF|MXN|INR|ZAR|SEK|NOK|DKK|PLN|kr\.?|zł"
WRITTEN = re.compile(
    rf"(?P<open>[-+(]?) ?(?P<before>{CURRENCY})? ?(?P<minus>[-(]?)"
    rf"(?P<digits>[\d.,' ]*\d\.?(?:[eE][-+]?\d\d?)?|- *)\)? ?(?P<after>{CURRENCY})?\)?"
)
SPELLINGS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?([eE][-+]?\d+)?"),
}


@dataclass
class Numbers:
    """One file's numbers. `observe` sees them all first, because 12,50 on one line settles 1.234 on another."""

    decimal_mark: str | None = None
    marks_seen: set[str] = field(default_factory=set)
    currencies_seen: set[str] = field(default_factory=set)

    def observe(self, text: str) -> None:
        if not isinstance(text, StoredNumber) and (written := _written(text)):
            marks = _possible_marks(written["digits"])
            if len(marks) == 1:
                self.marks_seen.update(marks)

    def read(self, text: str) -> Decimal:
        number = Decimal(text) if isinstance(text, StoredNumber) else self._read_typed(text)
        if abs(number) >= LIMIT:
            raise BadValue(f"is too large. The limit is {LIMIT:,}")
        return number

    def _read_typed(self, text: str) -> Decimal:
        written = _written(text)
        if not written:
            raise BadValue("is not a number. Write one like 1234.50, or leave the cell empty")
        if currency := written["before"] or written["after"]:
            self.currencies_seen.add(currency)
        digits = written["digits"]
        if digits.startswith("-"):  # The accounting format shows zero as "$ -".
            return Decimal(0)
        mark = self._mark_of(digits, written["before"])
        number = Decimal(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", "."))
        return -number if written["minus"] or written["open"] in ("-", "(") else number

    def _mark_of(self, digits: str, currency: str | None) -> str:
        marks = [mark for mark in _possible_marks(digits) if self.decimal_mark in (mark, None)]
        if not marks:
            raise BadValue(f"is not a number like 1234{self.decimal_mark or '.'}50. Correct it")
        if len(marks) == 1 or not re.search("[.,]", digits):
            return marks[0]
        if len(self.marks_seen) == 1:
            return next(iter(self.marks_seen))
        if currency in ("$", "£") and not self.marks_seen:
            return "."
        raise Unsettled("could have decimals or thousands. Add --decimal point or --decimal comma")


def _written(text: str) -> re.Match[str] | None:
    return WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).replace("’", "'").replace("−", "-"))


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(digits)]
