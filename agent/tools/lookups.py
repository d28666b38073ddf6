"""Reading records by the ids that people type, with no model."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.errors import Refused, TryLater
from agent.records import Json
from agent.tools.config import Lookup, Search
from agent.tools.server import Outcome, Server
from agent.tools.toolbox import Toolbox

MAX_IDS = 5
PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class Query:
    server: Server
    use: Search
    text: str

    @property
    def arguments(self) -> Json:
        return {self.use.argument: self.text}

    async def run(self) -> Outcome:
        return await self.server.read(self.use.tool, self.arguments)


async def read_ahead(toolbox: Toolbox, text: str) -> list[tuple[Query, Outcome]]:
    """The records that a message names. Handing them over saves the model a round trip; a miss costs nothing."""
    queries = list(dict.fromkeys(_ids_in(toolbox, text)))[:MAX_IDS]
    outcomes = await asyncio.gather(*map(_attempt, queries))
    return [(query, outcome) for query, outcome in zip(queries, outcomes, strict=True) if outcome and outcome.ok]


async def look_up(toolbox: Toolbox, text: str) -> str:
    """The record with this id or, failing that, what a search for these words finds."""
    miss = None
    for query in _readings(toolbox, text):
        outcome = await query.run()
        if outcome.ok:
            return outcome.text
        miss = miss or f"I could not look up {query.text}. {outcome.text}"
    searches = [Query(each, each.config.search, text) for each in toolbox.servers.values() if each.config.search]
    if miss and not (text.isdecimal() and searches):  # A bare number may be part of an address or a serial.
        return miss
    if not searches:
        raise Refused("That is not an id that I know, and no server has `search` set. Mention me to ask instead.")
    found = [outcome.text for outcome in await asyncio.gather(*(query.run() for query in searches))]
    return "\n\n".join(filter(None, [miss, *found]))


async def _attempt(query: Query) -> Outcome | None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await query.run()
    except (TryLater, TimeoutError):
        return None


def _readings(toolbox: Toolbox, text: str) -> list[Query]:
    """The ids that a text may be, one for each tool. Guesses come last, or 1043 could be taken for PO-1043."""
    uses = [(server, lookup) for server in toolbox.servers.values() for lookup in server.config.lookups]
    as_typed = [(server, lookup, each) for server, lookup in uses for each in _cases(text)]
    guessed = [(server, lookup, _with_prefix(text, lookup)) for server, lookup in uses]
    found: dict[tuple[Server, str], Query] = {}
    for server, lookup, spelling in [*as_typed, *guessed]:
        if lookup.pattern.fullmatch(spelling):
            found.setdefault((server, lookup.tool), Query(server, lookup, spelling))
    return list(found.values())


def _ids_in(toolbox: Toolbox, text: str) -> Iterator[Query]:
    for server in toolbox.servers.values():
        rest = text
        for lookup in server.config.lookups:
            any_case = re.compile(lookup.pattern.pattern, re.IGNORECASE)
            for match in any_case.finditer(rest):
                yield Query(server, lookup, next(filter(lookup.pattern.fullmatch, _cases(match[0])), match[0]))
            rest = any_case.sub("\0", rest)  # Or the 2001 of "PO 2001" could be taken for a job as well.


def _cases(text: str) -> list[str]:
    return [text, text.upper(), text.lower()]


def _with_prefix(text: str, lookup: Lookup) -> str:
    """For the pattern `WO-\\d+`, people also type "wo 1043", "#1043" and "1043"."""
    typed = re.fullmatch(r"([A-Za-z]*)[ #-]*(\d+)", text)
    prefix = re.match(r"([A-Za-z]+)-?", lookup.pattern.pattern.removeprefix(r"\b"))
    if typed and prefix and typed[1].upper() in ("", prefix[1].upper()):
        return prefix[0] + typed[2]
    return text
