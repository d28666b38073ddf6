"""What the rules say about results. The bot posts every receipt itself, so a write needs only a word."""

import re

from bot.demo.rules.thread import Step, Thread

GAS_ADVICE = "Get everyone outside now. No switches, no flames. Call the gas utility or 911 from outside."
NEXT_STEPS = {
    "create_work_order": "Tell me who should go and when, and I will book it.",
    "schedule_visit": "That is on the board.",
    "order_part": "Say “placed” once the vendor has it, and “arrived” when it comes in.",
    "receive_parts": "The delivery is on record.",
    "withdraw_request": "I withdrew the earlier request.",
}
READS = ("search_", "lookup_", "list_", "get_")


def remark(thread: Thread) -> str:
    corrected = any(step.tool == "order_part" and not step.failed for step in thread.results)  # The card says so.
    results = [step for step in thread.results if not (corrected and step.tool == "withdraw_request")]
    remarks = [*map(_about_result, results), *map(_about_update, thread.updates)]
    return "\n\n".join(dict.fromkeys(filter(None, remarks))) or "Noted."


def as_markdown(result: str) -> str:
    """A tool's text, with its first line as a heading and its labels in bold."""
    first, *rest = (re.sub(r"([\\*_`\[<])", r"\\\1", line.removeprefix("- ")) for line in result.splitlines() if line)
    items = ["- " + re.sub(r"^([^:·\d]{1,45}):", r"**\1:**", line) for line in rest]
    return "\n".join([f"**{first}**", "", *items]) if items else first


def _about_result(step: Step) -> str:
    if "awaiting approval" in step.result:
        return ""
    if re.search(r"\b(declined|expired|withdrawn)\b", step.result, re.IGNORECASE) and step.tool == "order_part":
        return "Understood. Nothing was ordered."
    if step.failed:
        return _for_a_person(step.result)
    return as_markdown(step.result) if step.tool.startswith(READS) else NEXT_STEPS.get(step.tool, "Done.")


def _about_update(update: str) -> str:
    if "order_part is done:" in update:
        return NEXT_STEPS["order_part"]
    return "Understood. Nothing was ordered." if re.search("order_part is (declined|expired):", update) else ""


def _for_a_person(error: str) -> str:
    """The tools' errors tell a model what to ask. This asks it."""
    error = re.sub(r"Ask which[^:.]*: (.*)\.", r"Which one: \1?", error)
    error = re.sub(r"Ask whether .*(override|allow_duplicate|keep_orders).*", "Say “do it anyway” to go ahead.", error)
    return re.sub(r" (Ask |To order it anyway).*", "", error)
