"""Imports the people who do the work."""

from collections.abc import Iterable

from sqlalchemy import Connection

from backoffice_mcp.names import fold
from backoffice_mcp.settings import Office
from backoffice_mcp.sheets.findings import Findings
from backoffice_mcp.sheets.matching import Key, Rule, key_of, pair, without_repeats
from backoffice_mcp.sheets.records import Record
from backoffice_mcp.sheets.staging import Plan, Updates, changes, inserting, stored_rows
from backoffice_mcp.tables import technicians

RULES = (
    Rule(("external_id",)),
    Rule(("key", "email"), unless_other=("external_id",)),
    Rule(("key",), unless_other=("external_id",)),
)


class TechniciansImport:
    def __init__(self, records: Iterable[Record], office: Office, findings: Findings) -> None:
        self.findings = findings
        self.records = without_repeats(map(_in_table_terms, records), _identity, findings)

    def plan(self, tx: Connection) -> Plan:
        plan, added, updates = Plan(), [], Updates(technicians)
        for record, row in pair(self.records, stored_rows(tx, technicians), RULES, self.findings):
            if row is None and not record.get("key"):
                self.findings.problem("a new technician needs a name. Fill it in", record["line"])
            elif row is None:
                added.append({"active": True} | record)
            else:
                updates.add(row["id"], changed := changes(record, row))
                plan.count(is_changed=bool(changed))
        plan.added, plan.steps = len(added), [inserting(technicians, added), *updates.steps()]
        return plan


def _in_table_terms(record: Record) -> Record:
    if "id" in record:
        record["external_id"] = record.pop("id")
    first, last = record.pop("first_name", ""), record.pop("last_name", "")
    if last and not first and "name" in record and last not in record["name"]:
        first = record.pop("name")  # Beside a Surname column, Name is the first name.
    if name := record.get("name") or f"{first} {last}".strip():
        record |= {"name": name, "key": fold(name)}
    for listed in record.keys() & {"skills", "aliases"}:
        record[listed] = record[listed].translate(str.maketrans(";|\n", ",,,"))
    return record


def _identity(person: Record) -> Key:
    return key_of(person, ("external_id",) if "external_id" in person else ("key", "email"))
