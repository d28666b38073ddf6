"""The jobs, people, days, hours and parts in a sentence. Names are those of the sample company."""

import re
from datetime import date, timedelta

from backoffice_mcp.sample import JOBS, TECHNICIANS
from bot.demo.loopback import Json

WEEKDAYS = ["mon", "tue(?:s)?", "wed(?:nes)?", "thu(?:rs?)?", "fri", "sat(?:ur)?", "sun"]
NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
COUNT = rf"\d+|{'|'.join(NUMBERS)}"
JOB = r"(?:\bWO[ #-]*\d+|#\d+|(?<![\w$.-])(?<!PO )1[0-8]\d\d)\b"
TIME = r"(\d\d?)(?::([0-5]\d))? ?(?:([ap])m?)?"
TECHNICIAN = "|".join([*TECHNICIANS, *" ".join(TECHNICIANS).split()])
SITES = sorted({site for _, site, *_ in JOBS})


def find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL)


def job(text: str) -> str | None:
    """A work order's id, or else a site's name, which the tools take too."""
    if numbered := find(JOB, text):
        return "WO-" + re.sub(r"\D", "", numbered[0])
    return next((site for site in SITES if find(rf"\b{site.removeprefix('The ').split()[0]}\b", text)), None)


def purchase_order(text: str) -> str | None:
    found = find(r"\bPO[ #-]*(\d+)\b|(?<![\w$.-])(199\d|20\d\d)\b(?!-)", text)
    return f"PO-{found[1] or found[2]}" if found else None


def technician(text: str) -> str | None:
    found = find(rf"\b({TECHNICIAN})\b", text)
    return found[1].title() if found else None


def day(text: str, today: date) -> date | None:
    """A weekday means the next one, so that a suggested booking never lands in the past."""
    if find(r"\b(tomorrow|tmrw)\b", text):
        return today + timedelta(days=1)
    for weekday, name in enumerate(WEEKDAYS):
        if find(rf"\b{name}(day)?\b", text):
            return today + timedelta(days=(weekday - today.weekday() - 1) % 7 + 1)
    return today if find(r"\btoday\b", text) else None


def hours(text: str) -> tuple[str, int | None] | None:
    """The start as HH:MM, and the minutes if an end is given."""
    found = find(rf"(?<![\w#-]){TIME}(?: ?(?:-|–|to|until) ?{TIME})?(?![\w-])", text)
    if not found:
        return None
    start = _minute_of_day(*found.group(1, 2, 3))
    minutes = (_minute_of_day(*found.group(4, 5, 6)) - start) % (12 * 60) if found[4] else None
    return f"{start // 60:02}:{start % 60:02}", minutes


def count(word: str) -> int:
    return int(word) if word.isdecimal() else NUMBERS.index(word.lower()) + 1


def line(words: str) -> Json:
    """An order line from "2 run capacitors for 1043". In "3 kW element", 3 is no quantity."""
    words = re.sub(rf"\s+(for|on|from)\s.*|{JOB}|\b(please|asap)\b|[.?!]+$", "", words, flags=re.IGNORECASE).strip()
    counted = find(rf"^({COUNT})(?: ?[x×])? (?!(?:kw|ton|hp|v)\b)(.+)", words)
    part = re.sub(r"^((an?|any|the|some|another|new|more|of)\b\s*)+", "", counted[2] if counted else words, flags=re.I)
    return {"part": part.strip(), "quantity": count(counted[1]) if counted else 1}


def _minute_of_day(hour: str, minute: str | None, half: str | None) -> int:
    afternoon = half.lower() == "p" if half else not 7 <= int(hour) < 12  # Nobody means 1 at night.
    return (int(hour) % 12 + 12 * afternoon) * 60 + int(minute or 0)
