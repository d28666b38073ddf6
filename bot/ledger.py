"""The record of approvals, as rows for a bookkeeper's spreadsheet."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from agent.records import LIVE, Event, Request, State
from agent.store import requests

HEADER = (
    *("request", "tool", "terms", "amount", "currency", "requester", "approvers", "decided_by"),
    *("asked_at", "decided_at", "closed_at", "outcome", "result", "replaces", "arguments", "slack_link"),
)
_DECIDING = (State.APPROVED, State.DECLINED, State.EXPIRED, State.WITHDRAWN, State.REPLACED)


def approval_rows(
    tx: Connection, timezone: ZoneInfo, period: tuple[datetime, datetime] | None
) -> Iterator[Sequence[str]]:
    """One row for each request that was made in the period, after a header."""
    start, end = (period[0].timestamp(), period[1].timestamp()) if period else (0, float("inf"))
    yield HEADER
    for request in requests.asked_between(tx, start, end):
        yield _row(request, timezone)


def _row(request: Request, timezone: ZoneInfo) -> list[str]:
    def when(event: Event | None) -> str:
        return datetime.fromtimestamp(event.at, timezone).strftime("%Y-%m-%d %H:%M:%S") if event else ""

    call, terms, quote = request.call, request.hold.terms, request.hold.terms.quote
    decision = next((event for event in request.events if event.kind in _DECIDING), None)
    facts = [f"{label}: {text}" for label, text in quote.facts.items()]
    return [
        request.hold.label,
        call.tool,
        "; ".join([quote.title, *facts, *quote.warnings, *terms.cautions]),
        "" if quote.total is None else f"{quote.total:f}",
        quote.currency or "",
        ", ".join(map(str, terms.requesters)),
        ", ".join(map(str, request.voters)),
        str(decision.by) if decision and decision.by else "",
        when(request.entered(State.HELD)),
        when(decision),
        when(None if call.state in LIVE else request.entered(call.state)),
        call.state,
        call.result,
        terms.replaces.label if terms.replaces else "",
        json.dumps(call.arguments, ensure_ascii=False),
        request.link or "",
    ]
