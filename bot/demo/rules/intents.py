"""What a dispatcher's sentence asks for. The first rule whose pattern fits, and which has an answer, gives it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from bot.demo.gemini import Reply, call
from bot.demo.loopback import Json
from bot.demo.rules import phrases
from bot.demo.rules.phrases import COUNT, find
from bot.demo.rules.remarks import GAS_ADVICE, as_markdown
from bot.demo.rules.thread import Thread

NOT_UNDERSTOOD = """I did not understand that. I am only a few rules standing in for Gemini. These work:

- What is on hold?
- New job at Corner Deli: slicer will not start
- Book Asha on WO-1048 Thursday 1-3
- Novak is off Monday
- Any run capacitors in stock?
- Order 2 door gaskets for WO-1051
- PO-1999 arrived
- WO-1041 is done"""
NEGATION = r"not|never(?! ?mind)|(?:do|does|did|has|have|is|are|was|ca|wo|should)n['’]?t"
WHICH_JOB = "For which job? Say that again with its number, such as WO-1044."
NEXT_REQUEST = re.compile(r"\n|(?:[,;.]| and| then)+ (?=(?:order|book|move|cancel|what|who)\b)", re.IGNORECASE)
OVERRIDES = {
    "create_work_order": "allow_duplicate",
    "order_part": "allow_duplicate",
    "receive_parts": "accept_extra",
    "update_work_order": "keep_orders",
}
SEARCHES = {
    "parts (are )?(in|ready)": "parts_ready",
    "unscheduled|unassigned|not booked": "unscheduled",
    "on hold|waiting": "on_hold",
    "in progress": "in_progress",
    "open": "open",
}


@dataclass(frozen=True)
class Ask:
    text: str
    match: re.Match[str]
    thread: Thread

    @property
    def job(self) -> str | None:
        """The job that this sentence names, or else the last one named in the thread."""
        return next(filter(None, map(phrases.job, [self.text, *reversed(self.thread.messages)])), None)

    @property
    def day(self) -> date | None:
        return phrases.day(self.text, self.thread.today)


Rule = Callable[[Ask], Reply | None]
RULES: list[tuple[str, Rule]] = []


def respond(thread: Thread) -> Reply:
    replies = [_answer(text, thread) for text in NEXT_REQUEST.split(thread.messages[-1]) if text.strip()]
    parts = [part for reply in replies for part in (reply if isinstance(reply, list) else [reply])]
    words = "\n\n".join(dict.fromkeys(part for part in parts if isinstance(part, str)))
    calls = [part for part in parts if not isinstance(part, str)]
    return [words, *calls] if words else [*calls] or NOT_UNDERSTOOD


def take_whoever_is_free(thread: Thread) -> Reply | None:
    """A booking that named no technician is refused with the names of those who are free."""
    for step in thread.results:
        if free := re.match(r"Name a technician\. Free at that time: ([A-Z]\w+ \w+)", step.result):
            return use(step.tool, **step.arguments, technician=free[1])
    return None


def _answer(text: str, thread: Thread) -> Reply:
    for pattern, rule in RULES:
        if (match := find(pattern, text)) and (reply := rule(Ask(text, match, thread))):
            return reply
    return NOT_UNDERSTOOD


def when(pattern: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.append((pattern, rule))
        return rule

    return register


def use(tool: str, /, **arguments: Any) -> Json:
    return call(tool, **{name: value for name, value in arguments.items() if value is not None})


def on_job(ask: Ask, tool: str, /, **arguments: Any) -> Reply:
    return use(tool, work_order=ask.job, **arguments) if ask.job else WHICH_JOB


@when(r"\bguide\b|\bhow (do|to)\b.*\b(fix|repair|replace)")
def write_guide(ask: Ask) -> Reply:
    return use("write_repair_guide", topic=ask.text, record=ask.job)


@when(r"smells? (of )?gas|gas (leak|smell)")
def warn_of_gas(ask: Ask) -> Reply:
    return GAS_ADVICE


@when(r"^(?:add (?:a )?)?note (?:on|to|for) (?:WO[ -]?)?\S+?[:,]? (?P<note>.+)")
def add_note(ask: Ask) -> Reply:
    return on_job(ask, "update_work_order", note=ask.match["note"])


@when(r"\b(?:new|open a|create a) (?:job|call|ticket|work order)\b(?: at| for|\W*)\s*(?P<rest>.*)")
def open_job(ask: Ask) -> Reply:
    if not (told := find(r"(?P<site>.+?)(?:[:,]| - )\s*(?!(urgent|asap)$)(?P<issue>\S.*)", ask.match["rest"])):
        return "Give me the site and the fault, like this: New job at Corner Deli: slicer will not start"
    priority = "urgent" if find("urgent|asap|emergency", ask.text) else None
    return use("create_work_order", site=told["site"], issue=told["issue"], priority=priority)


@when(rf"^(?!order|buy|book|move|.*anyway).*\b({NEGATION})\b|^(did|has|have|was|should) ")
def change_nothing(ask: Ask) -> Reply:
    """Keywords cannot tell "is done" from "is not done", or an order from a question about one."""
    return look_up(ask) or "I changed nothing. Tell me what to do in plain words, such as: WO-1041 is done"


@when(rf"\b(?:make|change) (?:that|it)(?: to)? ({COUNT})\b")
def change_quantity(ask: Ask) -> Reply | None:
    if not (order := ask.thread.last("order_part")):
        return None
    if not (waiting := _waiting_request(ask.thread)):
        return "No request is waiting here, so there is none to change. Order the parts in a new message."
    lines = [order.arguments["lines"][0] | {"quantity": phrases.count(ask.match[1])}]
    return [use("withdraw_request", request=waiting), use("order_part", **order.arguments | {"lines": lines})]


@when(r"\b(never ?mind|withdraw|forget it|(cancel|scratch) (that|it|the (order|request)))\b")
def withdraw(ask: Ask) -> Reply:
    waiting = _waiting_request(ask.thread)
    return use("withdraw_request", request=waiting) if waiting else "Nothing in this thread is waiting for approval."


@when(r"\banyway\b|^(yes|go ahead)\b")
def insist(ask: Ask) -> Reply | None:
    step = ask.thread.last("schedule_visit", *OVERRIDES)
    if not (step and step.failed):
        return None
    override = {OVERRIDES[step.tool]: True} if step.tool in OVERRIDES else {"override": ask.text}
    return use(step.tool, **step.arguments | override)


@when(r"\b(arrived|received?|came|showed up|delivered|is in$)|(?P<placed>\b(placed|sent)\b)")
def track_order(ask: Ask) -> Reply | None:
    if ask.text.endswith("?"):
        return None
    known = "\n".join([*ask.thread.records, *reversed(ask.thread.outcomes)])
    if not (order := phrases.purchase_order(ask.text) or next(iter(re.findall(r"PO-\d+", known)), None)):
        return "Which order? Say that again with its number, such as PO-1999."
    if ask.match["placed"]:
        return use("update_purchase_order", purchase_order=order, action="placed")
    some = find(rf"\bonly ((?:{COUNT}) .+?) (?:arrived|came|showed|for|on)\b", ask.text)
    return use("receive_parts", purchase_order=order, lines=[phrases.line(some[1])] if some else None)


@when(r"\b(on order|(open|purchase) orders)\b")
def list_orders(ask: Ask) -> Reply:
    return use("list_purchase_orders", status="open", work_order=phrases.job(ask.text))


@when(r"\b(?:used?|took|take) (?P<part>.+?) (?:from (?:stock|the shelf)|(?:on|for) (?=WO|#?\d))")
def use_stock(ask: Ask) -> Reply:
    return on_job(ask, "use_stock", **phrases.line(ask.match["part"]))


@when(r"\b(?:order|buy)(?<!work order)(?<!purchase order)(?<!the order) (?P<part>.+)")
def order(ask: Ask) -> Reply:
    line = phrases.line(ask.match["part"])
    if not line["part"]:
        return "Which part? For example: Order a 3 kW heating element for WO-1044"
    if find(r"for (the )?(stock|shop|shelf)", ask.text):
        return use("order_part", lines=[line])
    return on_job(ask, "order_part", lines=[line])


@when(r"\b(?:do we have|how many|any|price of|how much (?:is|are))(?: any)? (?P<part>.+?)(?: in stock| do we.*|\?|$)")
@when(r"^(?:is |are )?(?P<part>.+?) in stock")
def check_stock(ask: Ask) -> Reply | None:
    if find(r"\b(jobs?|work orders?|visits?|news|update)\b", ask.text):
        return None
    part = phrases.line(ask.match["part"])["part"]
    return use("search_parts", text=None if find(r"^(what|parts)", part) else part)


@when(r"\b(cancel|off the board)\b")
def cancel(ask: Ask) -> Reply:
    if order := phrases.purchase_order(ask.text):
        return use("update_purchase_order", purchase_order=order, action="cancel")
    if find("visit|booking|board", ask.text):
        return on_job(ask, "cancel_visit")
    return on_job(ask, "update_work_order", status="cancelled")


@when(r"\b(sick|off|vacation|holiday)\b")
def give_time_off(ask: Ask) -> Reply | None:
    who = None if ask.text.endswith("?") else phrases.technician(ask.text)
    return who and use("set_time_off", technician=who, first_day=str(ask.day or ask.thread.today))


@when(r"^(?!is |what|which|who).*\b(done|completed?|finished|fixed|close)\b[,:]?\s*(?P<note>.*)")
def complete(ask: Ask) -> Reply:
    note = ask.match["note"] if " " in ask.match["note"] else None
    return on_job(ask, "update_work_order", status="completed", note=note)


@when(r"\b(put|place)\b.* on hold")
def hold(ask: Ask) -> Reply:
    return on_job(ask, "update_work_order", hold_reason="parts" if find("part", ask.text) else "customer")


@when(r"\b(move|push|reschedule|reassign)\b")
def move_visit(ask: Ask) -> Reply:
    booking = ask.thread.last("schedule_visit")
    known = "\n".join(ask.thread.records or [booking.result if booking else ""])
    if not (visit := find(r"\bV-\d+", known)):
        return "I see no visit to move. Name a job that has one: Move WO-1043 to Thursday at 9"
    return _book(ask, visit[0])


@when(r"\b(book|put|send|assign|schedule(?<!the schedule)(?<!'s schedule))\b")
def book_visit(ask: Ask) -> Reply | None:
    return _book(ask, visit=None) if ask.job or not find("schedule", ask.text) else None


@when(r"\b(free|available|schedule|board|doing|working)\b")
def show_schedule(ask: Ask) -> Reply:
    return use("get_schedule", first_day=ask.day and str(ask.day), technician=phrases.technician(ask.text))


@when(r".")
def answer_our_question(ask: Ask) -> Reply | None:
    """A few words after a refused call, such as "Novak" or "10 am", correct that call."""
    step = ask.thread.steps[-1] if ask.thread.steps else None
    if not (step and step.failed) or len(ask.text.split()) > 5:
        return None
    fixes = {"technician": phrases.technician(ask.text)} if step.tool in ("schedule_visit", "set_time_off") else {}
    if step.tool == "schedule_visit":
        day, hour = step.arguments["start"].split("T")
        fixes["start"] = f"{ask.day or day}T{(phrases.hours(ask.text) or [hour])[0]}"
    changes: Json = {name: fix for name, fix in (fixes | {"work_order": phrases.job(ask.text)}).items() if fix}
    if step.tool == "order_part" and not changes and "one part fits" in step.result:
        line = step.arguments["lines"][0]
        changes = {"lines": [line | {"part": f"{line['part']} {phrases.line(ask.text)['part']}"}]}
    return use(step.tool, **step.arguments | changes) if step.arguments | changes != step.arguments else None


@when(r".")
def look_up(ask: Ask) -> Reply | None:
    if ask.thread.records:
        named = re.findall(r"\d+", phrases.job(ask.text) or "")
        records = [record for record in ask.thread.records if any(id in record.split()[0] for id in named)]
        return "\n\n".join(map(as_markdown, records or ask.thread.records))
    if job := phrases.job(ask.text):
        return (
            use("lookup_work_order", work_order=job) if job.startswith("WO-") else use("search_work_orders", text=job)
        )
    if status := next((status for words, status in SEARCHES.items() if find(rf"\b({words})\b", ask.text)), None):
        return use("search_work_orders", status=status)
    if words := find(r"\b(?:find|search(?: for)?|look up|jobs? (?:at|for|about|with)) (?:the )?([^?]+)", ask.text):
        return use("search_work_orders", text=words[1])
    about_last_job = ask.job and find(r"\b(status|it|that|there|contact|address)\b.*\?", ask.text)
    return use("lookup_work_order", work_order=ask.job) if about_last_job else None


@when(r"^(thanks|thank you|ok|great)\b")
def acknowledge(ask: Ask) -> Reply:
    return "Any time."


def _book(ask: Ask, visit: str | None) -> Reply:
    if not (ask.day and (hours := phrases.hours(ask.text))):
        return "Say that again with a day and a time, such as Friday 1-3."
    start, who = f"{ask.day}T{hours[0]}", phrases.technician(ask.text)
    return on_job(ask, "schedule_visit", start=start, minutes=hours[1], technician=who, visit=visit)


def _waiting_request(thread: Thread) -> str | None:
    latest = {label: outcome for outcome in thread.outcomes for label in re.findall(r"\bA-\d+", outcome)}
    return next((label for label in reversed(latest) if f"awaiting approval as {label};" in latest[label]), None)
