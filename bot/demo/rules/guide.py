"""The four specialists of a repair guide. They read the real records, but know no trade beyond one stock method."""

import json
import re
from collections.abc import Callable

from backoffice_mcp.sample import PARTS
from bot.demo.gemini import Prompt, Reply, call, parts_of
from bot.demo.rules.phrases import find
from bot.demo.rules.remarks import GAS_ADVICE
from bot.demo.rules.thread import read_thread

HAZARD = "Switch off and lock out the supply, let hot parts cool, and prove the circuit dead before opening up."
METHOD = [
    "Test the suspect part with a meter, and check its terminals and wiring for heat damage.",
    "Replace the part if it fails the test, with new seals where it has any.",
]
CHECK = "Run a full cycle, and confirm that the fault is gone and nothing leaks."
SUSPECTS = {"heat|cold": "element", "drain": "pump", "light|pilot": "igniter", "seal": "gasket", "belt": "belt"}
EQUIPMENT = r"washer|fryer|oven|freezer|fridge|rooftop|compressor|fan|pump|boiler|furnace|heat|cool|leak|WO-\d"


def stage_of(prompt: Prompt) -> Callable[[Prompt], Reply] | None:
    role = re.match(r"You are the (\w+)", prompt.system)
    return role and {"gatekeeper": _screen, "researcher": _research, "judge": _judge, "builder": _build}.get(role[1])


def _screen(prompt: Prompt) -> Reply:
    topic, records = _task(prompt), read_thread(prompt).records
    if find(r"gas (leak|smell)|smells? (of )?gas|bypass|carbon monoxide", topic):
        return json.dumps({"accepted": False, "advice": GAS_ADVICE if find("gas", topic) else "That is not safe."})
    if not (records or find(EQUIPMENT, topic)):
        return json.dumps({"accepted": False, "advice": "Name a job, or the equipment and its fault."})
    return json.dumps({"accepted": True, "topic": records[0].splitlines()[0] if records else topic})


def _research(prompt: Prompt) -> Reply:
    task, thread = json.loads(_task(prompt)), read_thread(prompt)
    suspect = next((part for signs, part in SUSPECTS.items() if find(signs, task["topic"])), None)
    suspect = suspect or next((name for _, name, *_ in PARTS if find(name.split()[-1], task["topic"])), None)
    if suspect and not thread.steps and "search_parts" in prompt.tools:
        return call("search_parts", text=suspect)
    history = re.findall(r"^(?:Asset|Note|Also at this site): .*", "\n".join(thread.records), re.MULTILINE)
    parts = [line.removeprefix("- ") for step in thread.steps for line in step.result.splitlines() if "cost" in line]
    findings = [
        *({"text": text, "tool": "lookup_work_order", "reference": task["job"]} for text in history[:4]),
        *({"text": f"Part: {text}", "tool": "search_parts", "reference": "Catalogue"} for text in parts[:2]),
        *({"text": text} for text in (HAZARD, *METHOD, CHECK)),
    ]
    return json.dumps({"findings": findings})


def _judge(prompt: Prompt) -> Reply:
    grounded = any("own knowledge" not in finding["source"] for finding in json.loads(_task(prompt))["findings"])
    return json.dumps({"passed": grounded, "objections": [] if grounded else ["A job or a part that fits the fault"]})


def _build(prompt: Prompt) -> Reply:
    brief = json.loads(_task(prompt))
    findings = [finding["text"] for finding in brief["findings"]]
    parts = [text for text in findings if text.startswith("Part: ")]
    history = [text for text in findings if re.match("Asset: |Note: |Also at this site: ", text)]
    steps = [text for text in [*findings, brief.get("notes")] if text and text not in (HAZARD, CHECK, *parts, *history)]
    guide = {
        "safety": [text for text in findings if text == HAZARD],
        "tools": ["Multimeter", "Lock-out kit", "Hand tools"],
        "parts": [text.removeprefix("Part: ") for text in parts],
        "steps": ["Confirm the fault with the person on site.", *steps],
        "checks": [text for text in findings if text == CHECK],
    }
    return json.dumps(guide)


def _task(prompt: Prompt) -> str:
    return str(parts_of(prompt.contents[0], "text")[0])
