"""What a Slack workspace holds: people, groups, channels, messages, views and files."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bot.demo.loopback import Changes, Json
from bot.demo.slack.reading import read_block, read_mrkdwn

TEAM_ID = "T0DEMO"
APP_ID = "A0DEMO"


@dataclass
class Person:
    id: str
    name: str
    title: str = ""
    team_id: str = TEAM_ID
    guest: bool = False
    deactivated: bool = False
    bot_id: str | None = None


BOT = Person("U0DISPATCH", "dispatch", bot_id="B0DISPATCH")


@dataclass
class Group:
    id: str
    handle: str
    members: list[str]


@dataclass
class Channel:
    id: str
    name: str
    private: bool = False
    shared: bool = False  # With another organisation.
    archived: bool = False
    absent: set[str] = field(default_factory=set)  # Everyone else is a member, the bot included.
    dm_with: str | None = None
    group_dm: bool = False

    @property
    def kind(self) -> str:
        return "im" if self.dm_with else "mpim" if self.group_dm else "group" if self.private else "channel"

    def scope(self, right: str) -> str:
        return f"{self.kind}{'' if self.kind in ('im', 'mpim') else 's'}:{right}"

    def has(self, user: str) -> bool:
        return user in (self.dm_with, BOT.id) if self.dm_with else user not in self.absent


@dataclass(frozen=True)
class Control:
    """A button, or one option of an overflow menu."""

    label: str
    action: Json  # What a click on it sends.


@dataclass(frozen=True)
class File:
    id: str
    name: str
    content: bytes


@dataclass(eq=False, kw_only=True, repr=False)
class Surface:
    """Anything that shows blocks. It is live: when the bot updates it, this object changes."""

    workspace: "Workspace"
    text: str = ""
    blocks: list[Json] = field(default_factory=list)

    @property
    def words(self) -> str:
        """What a person reads here, apart from the buttons."""
        name_of = self.workspace.name_of
        lines = [read_block(block, name_of) for block in self.blocks] or [read_mrkdwn(self.text, name_of)]
        return "\n".join(filter(None, lines))

    @property
    def controls(self) -> list[Control]:
        return [control for block in self.blocks for control in _controls(block)]

    @property
    def buttons(self) -> list[str]:
        return [control.label for control in self.controls]

    def control(self, label: str) -> Control:
        """The first button or menu option whose label starts so."""
        for control in self.controls:
            if control.label.startswith(label):
                return control
        raise LookupError(f"There is no {label} button on {self!r}")

    def __repr__(self) -> str:
        return f"<{self.words!r} {self.buttons}>"


@dataclass(eq=False, kw_only=True, repr=False)
class Message(Surface):
    channel: str
    ts: str
    user: str
    thread_ts: str | None = None
    only_for: str | None = None  # Set on an ephemeral message.
    metadata: Json | None = None
    unfurls: bool = False
    files: list[File] = field(default_factory=list)
    reactions: list[str] = field(default_factory=list)

    @property
    def root_ts(self) -> str:
        return self.thread_ts or self.ts

    def as_json(self, with_metadata: bool = True) -> Json:
        author = self.workspace.people[self.user]
        optional = {
            "blocks": self.blocks,
            "thread_ts": self.thread_ts,
            "bot_id": author.bot_id,
            "metadata": with_metadata and self.metadata,
        }
        always = {"type": "message", "ts": self.ts, "user": self.user, "team": author.team_id, "text": self.text}
        return always | {key: value for key, value in optional.items() if value}


@dataclass(eq=False, kw_only=True, repr=False)
class View(Surface):
    """A modal or a Home tab."""

    user: str
    body: Json
    id: str = field(default_factory=lambda: "V" + secrets.token_hex(5).upper())
    errors: dict[str, str] = field(default_factory=dict)  # By block id.

    @property
    def inputs(self) -> list[Json]:
        return [block for block in self.blocks if block["type"] == "input"]

    def as_json(self) -> Json:
        defaults = {"private_metadata": "", "callback_id": "", "state": {"values": {}}}
        return defaults | self.body | {"id": self.id, "team_id": TEAM_ID, "app_id": APP_ID, "blocks": self.blocks}


class Workspace:
    def __init__(self, people: Iterable[Person], channels: Iterable[Channel], groups: Iterable[Group] = ()) -> None:
        self.people = {person.id: person for person in (BOT, *people)}
        self.channels = {channel.id: channel for channel in channels}
        self.groups = {group.id: group for group in groups}
        self.messages: dict[str, Message] = {}  # By ts, oldest first.
        self.replies: defaultdict[str, list[Message]] = defaultdict(list)  # By the ts of the thread.
        self.files: dict[str, File] = {}
        self.homes: dict[str, View] = {}  # By user, as are the modals.
        self.modals: dict[str, View] = {}
        self.changes = Changes()
        self._last_microsecond = 0

    def name_of(self, id: str) -> str:
        if id in self.groups:
            return self.groups[id].handle
        named = self.people.get(id) or self.channels.get(id)
        return named.name if named else id

    def dm(self, user: str) -> Channel:
        id = "D" + user[1:]
        return self.channels.setdefault(id, Channel(id, "directmessage", dm_with=user))

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def post(self, channel: str, user: str, **fields: Any) -> Message:
        message = Message(workspace=self, channel=channel, user=user, ts=self.next_ts(), **fields)
        self.messages[message.ts] = message
        if message.thread_ts:
            self.replies[message.thread_ts].append(message)
        self.changes.notify()
        return message

    def delete(self, message: Message) -> None:
        del self.messages[message.ts]
        if message.thread_ts:
            self.replies[message.thread_ts].remove(message)
        self.changes.notify()


def _controls(block: Json) -> Iterator[Control]:
    for element in block["elements"] if block["type"] == "actions" else filter(None, [block.get("accessory")]):
        action = {"type": element["type"], "block_id": block["block_id"], "action_id": element.get("action_id", "")}
        if element["type"] == "button":
            yield Control(element["text"]["text"], element | action)
        for option in element.get("options", []):
            yield Control(option["text"]["text"], action | {"selected_option": option})
