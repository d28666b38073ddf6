"""The approval card: a pure function of a request. Its buttons carry only the id, so what is stored is what runs."""

import json
from dataclasses import dataclass
from enum import StrEnum

from agent.records import Json, Request, State
from bot import wording
from bot.slack import blocks
from bot.slack.blocks import button, line, markup, mention, moment, plain, sections, small_print, visible

MAX_RESULT = 6000
MAX_NAMED = 30

_ICONS = {
    State.APPROVED: ":hourglass_flowing_sand:",
    State.RUNNING: ":hourglass_flowing_sand:",
    State.UNKNOWN: ":warning:",
    State.DONE: ":white_check_mark:",
    State.FAILED: ":x:",
    State.DECLINED: ":no_entry_sign:",
}


class Action(StrEnum):
    APPROVE = "approve"
    DECLINE = "decline"
    EDIT = "edit"
    MENU = "menu"
    DECLINE_WITH_REASON = "decline_with_reason"
    WITHDRAW = "withdraw"
    IT_RAN = "it_ran"
    IT_DID_NOT_RUN = "it_did_not_run"


@dataclass(frozen=True)
class Card:
    request: Request
    locale: str
    deciders: list[str]
    """The users and groups that today's policy names."""
    required: int

    def message(self, preface: str = "") -> Json:
        state = self.request.call.state
        status = "Approval needed" if state == State.HELD else wording.STATES[state]
        first_fact = list(self.request.hold.terms.quote.facts.values())[:1] or self._arguments()[:1]
        push = " · ".join([f"{status}: {wording.clip(wording.headline(self.request, self.locale), 250)}", *first_fact])
        intro = [small_print(plain(preface))] if preface and state in (State.HELD, State.UNKNOWN) else []
        return blocks.message(visible(push), [*intro, *self.blocks()])

    def blocks(self) -> list[Json]:
        return [
            *self._heading(),
            *self._outcome(),
            *self._warnings(),
            *self._details(),
            *self._footer(),
            *self._buttons(),
        ]

    def _heading(self) -> list[Json]:
        headline = visible(wording.headline(self.request, self.locale))
        if len(headline) <= 150 and "\n" not in headline:
            return [blocks.header(headline)]
        quote = self.request.hold.terms.quote
        return [blocks.header(wording.lead(self.request, quote, self.locale)), *sections(visible(quote.title))]

    def _outcome(self) -> list[Json]:
        call = self.request.call
        if call.state == State.HELD:
            return []
        status = f"{_ICONS.get(call.state, ':heavy_minus_sign:')} *{wording.STATES[call.state]}*"
        if approval := self.request.entered(State.APPROVED):
            verb = "" if call.state in (State.APPROVED, State.RUNNING) else " · approved"
            status += f"{verb} by {' and '.join(map(mention, self.request.voters))}, {moment(approval.at)}"
        elif closing := self.request.entered(call.state):
            status += f" {moment(closing.at)}"
        return [line(status), *sections(wording.clip(call.result, MAX_RESULT)), blocks.DIVIDER]

    def _warnings(self) -> list[Json]:
        terms = self.request.hold.terms
        warnings = [f"⚠️ {warning}" for warning in [*terms.quote.warnings, *terms.cautions]]
        if earlier := terms.replaces:
            was = f"{wording.lead(self.request, earlier.quote, self.locale)} · {wording.clip(earlier.quote.title, 300)}"
            warnings.insert(0, f"↻ Replaces {earlier.label}. {earlier.why}\nWas: {was}")
        return sections(visible("\n".join(warnings)))

    def _details(self) -> list[Json]:
        """Beside a price, only the first fact is in large type, so that the amount and the buttons share a screen."""
        call, quote = self.request.call, self.request.hold.terms.quote
        # Further lines are indented, so that one fact cannot pass for several.
        facts = [f"{label}: {text}".replace("\n", "\n\u2003") for label, text in quote.facts.items()]
        large, small = (facts, []) if quote.total is None else (facts[:1], facts[1:])
        if quote.stake is not None and quote.stake != quote.total:
            large.append(f"Running total with this: {wording.money(quote.stake, quote.currency, self.locale)}")
        arguments = self._arguments()
        if quote.total is None and not facts:  # With no quote to go by, the arguments are the card.
            large, arguments = arguments, []
        exact = "" if call.costs_nothing else " · ".join([f"Runs {call.tool} on {call.server}", *arguments])
        fine = [piece for text in ("\n".join(small), exact) for piece in blocks.pieces(visible(text))]
        return [*sections(visible("\n".join(large))), *(small_print(plain(piece)) for piece in fine)]

    def _arguments(self) -> list[str]:
        """As JSON, so that a value cannot pass for another argument."""
        given = self.request.call.arguments
        return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in given.items()]

    def _footer(self) -> list[Json]:
        hold, state = self.request.hold, self.request.call.state
        footer = f"{hold.label} · Asked by {', '.join(map(mention, hold.terms.requesters))}"
        if state == State.HELD:
            footer += f" · Expires {moment(hold.deadline)}"
        if state in (State.HELD, State.UNKNOWN):
            footer += f"\nCan decide: {', '.join(map(_ping, self.deciders[:MAX_NAMED])) or 'nobody at present'}"
        if state == State.HELD and self.required > 1:
            voters = self.request.voters
            footer += f" · {len(voters)} of {self.required} approvals"
            footer += f": {', '.join(map(mention, voters))}" if voters else ""
        return [small_print(markup(footer))]

    def _buttons(self) -> list[Json]:
        call, quote = self.request.call, self.request.hold.terms.quote
        if call.state == State.UNKNOWN:
            ran = button("It went through", Action.IT_RAN, call.id)
            did_not = button("It did not go through", Action.IT_DID_NOT_RUN, call.id)
            ask = line(f"An approver must check the {blocks.escape(call.server)} system, and say which it was.")
            return [ask, {"type": "actions", "elements": [ran, did_not]}]
        if call.state != State.HELD:
            return []
        approve = "Approve" if quote.total is None else f"Approve {wording.amount(quote, self.locale)}"
        more = [
            blocks.option("Decline with a reason", f"{Action.DECLINE_WITH_REASON}:{call.id}"),
            blocks.option("Withdraw", f"{Action.WITHDRAW}:{call.id}"),
        ]
        elements = [
            button(wording.clip(approve, 75), Action.APPROVE, call.id, "primary"),
            button("Decline", Action.DECLINE, call.id, "danger"),
            *([button("Edit", Action.EDIT, call.id)] if call.arguments else []),
            {"type": "overflow", "action_id": Action.MENU, "options": more},
        ]
        return [{"type": "actions", "elements": elements}]


def _ping(name: str) -> str:
    return {"S": f"<!subteam^{name}>", "@": name}.get(name[0], f"<@{name}>")
