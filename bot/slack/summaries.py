"""Requests in brief: as a line in a list, and as a history."""

from agent.records import Event, Json, Request, State
from bot import wording
from bot.slack.blocks import markup, mention, moment, plain, sections, small_print, visible

MAX_EVENTS, MAX_REFUSALS = 30, 10
_VERBS: dict[str, str] = {
    State.HELD: "Asked",
    State.APPROVED: "Cleared to run",
    State.RUNNING: "Started",
    "voted": "Approved",
    "lapsed": "Approval lapsed",
    "reminded": "Approvers reminded",
    "refused": "Click refused",
}


def entry(request: Request, locale: str) -> Json:
    """One block. The title is a server's text, so it has an element of its own in which markup is dead."""
    label = f"<{request.link}|{request.hold.label}>" if request.link else request.hold.label
    asked = f"asked by {mention(request.call.origin.author)}, {moment(request.call.created_at)}"
    headline = wording.clip(visible(wording.headline(request, locale)), 150)
    status = f"*{wording.STATES[request.call.state]}*"
    if (refusal := request.entered(State.DECLINED)) and refusal.by:
        status += f" by {mention(refusal.by)}"
    elif request.entered(State.APPROVED):
        status += f" · yes from {' and '.join(map(mention, request.voters))}"
    return {"type": "context", "elements": [markup(f"*{label}*"), plain(headline), markup(f"{status} · {asked}")]}


def history(request: Request) -> list[Json]:
    """Every decision is shown. Only refused clicks, of which there can be any number, are thinned out."""
    refusals = [place for place, event in enumerate(request.events) if event.kind == "refused"]
    left_out = set(refusals[MAX_REFUSALS:])
    shown = [_event(event) for place, event in enumerate(request.events) if place not in left_out]
    more = sections(f"And {len(left_out)} more refused clicks.") if left_out else []
    link = [small_print(markup(f"<{request.link}|Open the card>"))] if request.link else []
    return [*shown[-MAX_EVENTS:], *more, *link]


def _event(event: Event) -> Json:
    verb = _VERBS.get(event.kind) or wording.STATES[State(event.kind)]
    by = f" · {mention(event.by)}" if event.by and event.kind != State.APPROVED else ""
    gist = event.detail.strip().partition("\n")[0]  # The card above has the whole result.
    detail = [plain(wording.clip(gist, 300))] if gist else []
    return {"type": "context", "elements": [markup(f"{moment(event.at)} · *{verb}*{by}"), *detail]}
