"""The nouns of the agent, as plain values."""

import secrets
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, Field

Json = dict[str, Any]
Money = Annotated[Decimal, Field(ge=0, lt=10**15, max_digits=28)]  # More digits could not be shown exactly.

OWN_SERVER = ""
"""The server of the tools that the agent provides itself. No configured server can have this name."""


def new_id() -> str:
    return secrets.token_hex(16)


class State(StrEnum):
    READY = "ready"  # Needs nobody's yes.
    HELD = "held"
    APPROVED = "approved"
    RUNNING = "running"
    UNKNOWN = "unknown"
    DONE = "done"
    FAILED = "failed"
    DECLINED = "declined"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    REPLACED = "replaced"


LIVE = (State.READY, State.HELD, State.APPROVED, State.RUNNING, State.UNKNOWN)


@dataclass(frozen=True)
class Person:
    id: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


SYSTEM = Person("api", "Another system")
"""Whoever holds the API token. It may ask, but it sees no card and never decides."""


@dataclass(frozen=True)
class Origin:
    """The message that led to some work: who wrote it, and where the reply belongs."""

    message: str
    address: str
    author: Person


@dataclass(frozen=True)
class Message:
    origin: Origin
    text: str
    sent_at: float


class Quote(BaseModel, frozen=True):
    """What a held call would do and cost, in its server's words."""

    title: str
    total: Money | None = None
    running_total: Money | None = None
    currency: Annotated[str, Field(max_length=10)] | None = None
    facts: dict[str, str] = {}
    warnings: list[str] = []

    @property
    def stake(self) -> Decimal | None:
        """The amount that picks the tier. The job's spend counts, so splitting an order gains nothing."""
        return None if self.total is None else max(self.total, self.running_total or self.total)


class Earlier(BaseModel, frozen=True):
    """The request that another one replaces."""

    label: str
    quote: Quote
    why: str


class Terms(BaseModel, frozen=True):
    """What people are shown beside a call's arguments. Other terms need another hold."""

    quote: Quote
    requesters: list[Person]
    cautions: list[str] = []
    replaces: Earlier | None = None

    def was_asked_by(self, person: Person) -> bool:
        return any(requester.id == person.id for requester in self.requesters)


@dataclass(frozen=True)
class Hold:
    number: int
    terms: Terms
    deadline: float

    @property
    def label(self) -> str:
        return f"A-{self.number}"


@dataclass(frozen=True)
class Call:
    """One tool call. Its id is the idempotency key and, if it is held, the value of its card's buttons."""

    origin: Origin
    server: str
    tool: str
    arguments: Json
    id: str = field(default_factory=new_id)
    conversation: str = ""
    target: str = ""
    """Fingerprints the server's settings, so that a yes never runs against another system of the same name."""
    state: State = State.READY
    result: str = ""
    records: list[str] = field(default_factory=list)
    """The ids of the records that it read or wrote."""
    asked_as: Json | None = None
    """The name and id under which the model asked for it, if the model did."""
    step: int = 0
    """How many model calls its message has used."""
    told: str | None = None
    """The state that the model last heard."""
    prompts: bool = False
    """Whether its state is news that the model should answer now."""
    due_at: float = 0
    attempts: int = 0
    progress: Json | None = None
    created_at: float = 0
    hold: Hold | None = None

    @property
    def costs_nothing(self) -> bool:
        return self.server == OWN_SERVER

    @property
    def log_fields(self) -> Json:
        return {"conversation": self.conversation, "request": self.hold and self.hold.label, "tool": self.tool}

    def repeats(self, other: "Call") -> bool:
        return (self.server, self.tool, self.arguments) == (other.server, other.tool, other.arguments)


@dataclass(frozen=True)
class Event:
    kind: str
    """The state that was entered, or "voted", "lapsed", "reminded" or "refused"."""
    by: Person | None
    detail: str
    at: float


@dataclass(frozen=True)
class Request:
    """A held call with its history."""

    call: Call
    hold: Hold
    events: list[Event]
    link: str | None

    @property
    def voters(self) -> list[Person]:
        """Those whose yes still stands."""
        latest = {event.by.id: event for event in self.events if event.kind in ("voted", "lapsed") and event.by}
        return [event.by for event in latest.values() if event.kind == "voted" and event.by]

    def entered(self, state: State) -> Event | None:
        return next((event for event in self.events if event.kind == state), None)


class Kind(StrEnum):
    ANSWER = "answer"  # Markdown, by the model.
    RECEIPT = "receipt"  # A tool's own words.
    NOTE = "note"
    ALERT = "alert"  # A note that calls its person by name.
    PROGRESS = "progress"  # A note that is rewritten in place.
    CARD = "card"
    SUMMONS = "summons"  # Becomes one card for each approver, once they have been looked up.


@dataclass(frozen=True)
class Notice:
    """Something that people must be shown."""

    id: str
    kind: Kind
    address: str
    person: str | None
    """Who hears of it in private if the address refuses it."""
    text: str
    call_id: str | None
    ref: str | None
    """Where it was posted."""
    version: int
    attempts: int
    due_at: float
    created_at: float
