"""The demo's story in a terminal: a lookup, a card, an approval, a second click and a decline."""

from collections.abc import Callable

from rich.console import Console, Group
from rich.emoji import Emoji
from rich.panel import Panel
from rich.text import Text

from bot.demo.company import DANA, DISPATCH, LARGE_ORDER, MORGAN, SMALL_ORDER, STATUS_QUESTION
from bot.demo.slack import BOT, Message, Slack
from bot.demo.slack.workspace import Control

PATIENCE_SECONDS = 60  # A real model may be answering.


class Tour:
    def __init__(self, slack: Slack, console: Console) -> None:
        self._people = slack.people
        self._workspace = slack.workspace
        self._console = console

    async def play(self) -> None:
        self._chapter("A question is answered at once")
        await self._ask(STATUS_QUESTION, lambda reply: True)

        self._chapter("An order waits for a yes")
        card = await self._ask(SMALL_ORDER, lambda reply: bool(reply.buttons))
        approve = card.control("Approve")
        await self._click(DANA, card, approve, lambda shown: shown is card and "PO-" in card.words)

        self._chapter("A second click orders nothing")
        await self._click(MORGAN, card, approve, lambda shown: shown.only_for == MORGAN)

        self._chapter("A large order needs a manager, who may say no")
        large = await self._ask(LARGE_ORDER, lambda reply: bool(reply.buttons))
        await self._click(DANA, large, large.control("Approve"), lambda shown: shown.only_for == DANA)
        await self._click(MORGAN, large, large.control("Decline"), lambda shown: shown is large and not large.buttons)

    def _chapter(self, title: str) -> None:
        self._console.print()
        self._console.rule(Text(title, "bold"), align="left", style="dim")

    async def _ask(self, text: str, awaited: Callable[[Message], bool]) -> Message:
        self._console.print(Text.assemble((self._workspace.name_of(DANA), "bold cyan"), f": @{BOT.name} {text}"))
        question = await self._people.say(DANA, DISPATCH, f"<@{BOT.id}> {text}")
        return await self._show(lambda reply: reply.thread_ts == question.ts and awaited(reply))

    async def _click(self, user: str, card: Message, control: Control, awaited: Callable[[Message], bool]) -> None:
        self._console.print(Text.assemble((self._workspace.name_of(user), "bold cyan"), f" clicks [{control.label}]"))
        await self._people.click(user, card, control)
        await self._show(awaited)

    async def _show(self, awaited: Callable[[Message], bool]) -> Message:
        messages = self._workspace.messages.values()
        message = await self._workspace.changes.until(lambda: next(filter(awaited, messages), None), PATIENCE_SECONDS)
        labels = [control.label for control in message.controls if control.action["type"] == "button"]
        buttons = [Text("  ".join(f"[{label}]" for label in labels), "bold green")] if labels else []
        title = BOT.name + (f", only to {self._workspace.name_of(message.only_for)}" if message.only_for else "")
        self._console.print(Panel(Group(Text(Emoji.replace(message.words)), *buttons), title=title, title_align="left"))
        return message
