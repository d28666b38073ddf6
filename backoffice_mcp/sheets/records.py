"""Reads a file into records: for each row, its line and the fields that it has a value for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backoffice_mcp.names import fold
from backoffice_mcp.sheets.cells import SPREADSHEET_ERROR, Cells, clean
from backoffice_mcp.sheets.columns import check_field_names, map_columns
from backoffice_mcp.sheets.dates import Dates
from backoffice_mcp.sheets.errors import BadValue, SheetError, Unsettled
from backoffice_mcp.sheets.fields import FIELDS, Field
from backoffice_mcp.sheets.findings import Findings
from backoffice_mcp.sheets.layout import find_layout
from backoffice_mcp.sheets.numbers import Numbers
from backoffice_mcp.sheets.reading import open_grids

MAX_ROWS = 150_000  # More would hold SQLite's write lock for longer than a running bot can wait.

Record = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """What a person has said about a file, where the file cannot say it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    decimal_mark: str | None = None


class Sheet:
    """A file whose table and columns have been found."""

    def __init__(self, path: Path, kind: str, options: Options) -> None:
        check_field_names(kind, options.columns)
        self.kind = kind
        self.findings = Findings()
        self._layout = find_layout(open_grids(path, options.sheet, options.encoding), kind, options.columns)
        self.source = f"{self._layout.grid.description}, headers on line {self._layout.header_line}"
        self.headers = [" ".join(clean(header).split()) for header in self._layout.header]
        self.columns = map_columns(kind, self.headers, options.columns)
        self._fields = [(field, self.columns[field.name]) for field in FIELDS[kind] if field.name in self.columns]
        meanings = {fold(word): fold(meaning) for word, meaning in options.meanings.items()}
        self._cells = Cells(Numbers(options.decimal_mark), Dates(options.day_first), meanings, self.findings)

    @property
    def currency_signs(self) -> set[str]:
        return self._cells.numbers.currencies_seen

    def records(self, progress: Callable[[int, int], None]) -> Iterator[Record]:
        """Can be read once. Bad rows are left out, and reported to `findings`."""
        total = self._survey()
        for done, (line, cells) in enumerate(self._layout.data_rows(self.findings), start=1):
            self.findings.line = line
            if record := self._record(cells):
                yield record
            if done % 5000 == 0 and done < total:
                progress(done, total)
        progress(total, total)
        del self._layout  # A workbook is the largest thing in memory, and the comparison needs the room.

    def _survey(self) -> int:
        """Count the rows, and let every date and number say how the file spells the others."""
        numbers, dates = self._cells.numbers.observe, self._cells.dates.observe
        observers: dict[object, Callable[[str], None]] = {Cells.money: numbers, Cells.count: numbers}
        observers |= {Cells.hours: numbers, Cells.moment: dates}
        watched = [(at[0], observers[field.read]) for field, at in self._fields if field.read in observers]
        count = 0
        for line, cells in self._layout.grid.rows():
            if line > self._layout.header_line and any(cells):
                count += 1
                for position, observe in watched:
                    if position < len(cells):
                        observe(clean(cells[position]))
            if count > MAX_ROWS:
                raise SheetError(f"The file has more than {MAX_ROWS:,} rows. Split it, and import each piece.")
        return count

    def _record(self, cells: list[str]) -> Record | None:
        record: Record = {"line": self.findings.line}
        is_good = True
        for wanted, positions in self._fields:
            for position in positions:
                if cells[position] and (text := clean(cells[position])):
                    is_good &= self._fill(record, wanted, position, text)
                    break
        return record if is_good else None

    def _fill(self, record: Record, wanted: Field, position: int, text: str) -> bool:
        try:
            if text[0] == "#" and SPREADSHEET_ERROR.fullmatch(text):
                raise BadValue("is a spreadsheet's error. Correct the cell, or empty it")
            if (value := wanted.read(self._cells, text)) is not None:
                record[wanted.name] = value
        except BadValue as error:
            self.findings.problem(f'"{" ".join(text[:60].split())}" in column "{self.headers[position]}" {error}')
            if isinstance(error, Unsettled):
                self.findings.stop_if_problems()
            return False
        return True
