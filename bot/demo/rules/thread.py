"""A request's history, read back into what was said, what was called and what came of it."""

import re
from dataclasses import dataclass, field
from datetime import date

from bot.demo.gemini import Prompt, parts_of
from bot.demo.loopback import Json

MESSAGE = re.compile(r"\[.*?, \w{3} (?P<day>\d{4}-\d\d-\d\d) [^\]]*\] (?P<text>.*)", re.DOTALL)
RECORD = re.compile(r"<record [^>]*>\s*(?P<text>.*?)\s*</record>", re.DOTALL)


@dataclass
class Step:
    tool: str
    arguments: Json
    result: str = ""
    failed: bool = False


@dataclass
class Thread:
    today: date = date.min
    messages: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)  # Every result and update, in order.
    records: list[str] = field(default_factory=list)  # Those that came with the last message.
    # What has happened since the model last spoke.
    unanswered: bool = False
    results: list[Step] = field(default_factory=list)
    updates: list[str] = field(default_factory=list)

    def last(self, *tools: str) -> Step | None:
        return next((step for step in reversed(self.steps) if step.tool in tools), None)


def read_thread(prompt: Prompt) -> Thread:
    thread, asked = Thread(), {}
    for content in prompt.contents:
        if content["role"] == "model":
            thread.unanswered, thread.results, thread.updates = False, [], []
            asked = {each.get("id"): each.get("args", {}) for each in parts_of(content, "functionCall")}
            continue
        for answer in parts_of(content, "functionResponse"):
            response = answer["response"]
            result = str(response.get("error") or response.get("output", ""))
            thread.steps.append(Step(answer["name"], asked[answer.get("id")], result, failed="error" in response))
            thread.results.append(thread.steps[-1])
            thread.outcomes.append(result)
        for text in parts_of(content, "text"):
            _read_text(thread, text)
    return thread


def _read_text(thread: Thread, text: str) -> None:
    if text.startswith("[Update] "):
        thread.updates.append(text.removeprefix("[Update] "))
        thread.outcomes.append(text)
    elif record := RECORD.match(text):
        thread.records.append(record["text"])
    elif message := MESSAGE.match(text):
        thread.today, thread.unanswered, thread.records = date.fromisoformat(message["day"]), True, []
        thread.messages.append(message["text"].strip())
