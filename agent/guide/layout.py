"""A finished guide as Markdown."""

import re

from agent.guide.specs import Brief, Guide

_OWN_MARKER = re.compile(r"^(?:(?:Step )?\d+[.):]|[*•]) ")
# Markdown would swallow the signs in "> 2 MΩ", "# 10 wire", "- 18 °C" and "16*25*2".
_BEFORE_A_SIGN = re.compile(r"^(?=>|[#+-] )|(?<=\w)(?=\*\w)")


def markdown(brief: Brief, guide: Guide) -> str:
    sections = {
        "Safety": bullets(guide.safety),
        "Tools": bullets(guide.tools),
        "Parts": bullets(guide.parts),
        "Steps": "\n".join(f"{number}. {step}" for number, step in enumerate(_items(guide.steps), 1)),
        "Checks": bullets(guide.checks),
        "Sources": bullets(list(dict.fromkeys(finding.source for finding in brief.findings))),
    }
    title = f"# Repair guide: {' '.join(brief.topic.split())}"
    return "\n\n".join([title, *(f"## {heading}\n{text or 'None listed.'}" for heading, text in sections.items())])


def bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in _items(items))


def _items(items: list[str]) -> list[str]:
    """Each on one line, without any number that the model gave it."""
    lines = (_OWN_MARKER.sub("", " ".join(item.split())) for item in items)
    return [_BEFORE_A_SIGN.sub(r"\\", line) for line in lines if line]
