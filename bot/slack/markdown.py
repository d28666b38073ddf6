"""The model's Markdown as rich text, in which nothing can ping anyone or become a link."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from agent.records import Json
from bot.slack.blocks import message, pieces

MESSAGE_CHARACTERS = 8000  # With its structure, far below the size at which Slack is reported to refuse a message.
_STRUCTURE = 40  # What one element counts for, beside its text.

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_SYNTAX = re.compile(r"\d+[.)](?!\S)|&#?\w+;|(?:```|~~~)\w+")  # List numbers, entities and a fence's language.
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}


def messages(markdown: str) -> list[Json]:
    """As many Slack messages as the text needs."""
    parts: list[list[Json]] = [[]]
    room = MESSAGE_CHARACTERS
    for element in _styled(markdown) or map(_section, _runs([_text(markdown)])):
        if (size := _size(element)) > room and parts[-1]:
            parts.append([])
            room = MESSAGE_CHARACTERS
        room -= size
        _append(parts[-1], element)
    return [message(" ".join(map(_words, part)), [{"type": "rich_text", "elements": part}]) for part in parts]


def _styled(markdown: str) -> list[Json]:
    """Nothing, if a word would be lost: the parser drops a row's surplus cells, and what is nested very deep."""
    with suppress(RecursionError):
        elements = list(_elements(SyntaxTreeNode(_PARSER.parse(markdown)).children))
        lost = Counter(_SYNTAX.sub("", markdown)) - Counter("".join(map(_words, elements)))
        if not any(map(str.isalnum, lost)):
            return elements
    return []


def _append(part: list[Json], element: Json) -> None:
    """Items come one at a time, so that a list can be split between messages. Neighbours are joined again here."""
    last = part[-1] if part else {}
    if element["type"] == "rich_text_list" and _continues(last, element):
        last["elements"] += element["elements"]
        return
    if last.get("type") == element["type"] == "rich_text_section":
        element["elements"].insert(0, _text("\n"))
    part.append(element)


def _continues(last: Json, item: Json) -> bool:
    same = all(last.get(key) == item[key] for key in ("type", "style", "indent"))
    return same and (item["style"] == "bullet" or item["offset"] == last["offset"] + len(last["elements"]))


def _elements(nodes: list[SyntaxTreeNode], depth: int = 0) -> Iterator[Json]:
    for node in nodes:
        if node.type in ("bullet_list", "ordered_list"):
            yield from _items(node, depth)
        elif node.type in ("fence", "code_block"):
            yield from (_section(run, "preformatted") for run in _runs([_text(node.content.rstrip("\n"))]))
        elif node.type == "blockquote":
            for each in _elements(node.children, depth):
                yield each | {"type": "rich_text_quote"} if each["type"] == "rich_text_section" else each
        elif node.type == "table":
            yield from map(_section, _runs([span for row in node.walk() if row.type == "tr" for span in _row(row)]))
        else:
            yield from map(_section, _runs(list(_spans(node, {"bold": True} if node.type == "heading" else {}))))


def _items(node: SyntaxTreeNode, depth: int) -> Iterator[Json]:
    for offset, item in enumerate(node.children, int(node.attrs.get("start", 1)) - 1):
        style = {"style": "ordered", "offset": max(offset, 0)} if node.type == "ordered_list" else {"style": "bullet"}
        inside = list(_elements(item.children, depth + 1)) or [_section([_text(" ")])]
        if inside[0]["type"] == "rich_text_section":
            yield {"type": "rich_text_list", "indent": min(depth, 4), "elements": [inside.pop(0)]} | style
        yield from inside


def _row(row: SyntaxTreeNode) -> Iterator[Json]:
    for cell in row.children:
        yield from _spans(cell, {"bold": True} if cell.type == "th" else {})
        yield _text("  ·  " if cell.next_sibling else "\n")


def _spans(node: SyntaxTreeNode, style: Json) -> Iterator[Json]:
    if node.type in ("softbreak", "hardbreak"):
        yield _text("\n")
    elif node.type in ("text", "code_inline"):
        yield _text(node.content, style | ({"code": True} if node.type == "code_inline" else {}))
    elif node.type in _STYLES and _follows_a_digit(node):  # The stars of 16*25*2 are not emphasis.
        inside = [span for child in node.children for span in _spans(child, style)]
        yield from [_text(node.markup, style), *inside, _text(node.markup, style)]
        return
    for child in node.children:
        yield from _spans(child, style | ({_STYLES[node.type]: True} if node.type in _STYLES else {}))
    if node.type in ("link", "image") and node.markup != "autolink":
        yield _text(f" ({node.attrs.get('href') or node.attrs.get('src')})", style)


def _follows_a_digit(node: SyntaxTreeNode) -> bool:
    before = node.previous_sibling
    return bool(before and before.type == "text" and before.content[-1:].isdigit())


def _runs(spans: list[Json]) -> Iterator[list[Json]]:
    """A paragraph's spans, in runs that each fit a message."""
    run: list[Json] = []
    size = 0
    for span in spans:
        for piece in pieces(span["text"]) or filter(None, [span["text"][:10]]):
            if (size := size + len(piece) + _STRUCTURE) > MESSAGE_CHARACTERS:
                yield run
                run, size = [], len(piece)
            run.append(span | {"text": piece})
    if run:
        yield run


def _section(spans: list[Json], kind: str = "section") -> Json:
    return {"type": f"rich_text_{kind}", "elements": spans}


def _text(text: str, style: Json | None = None) -> Json:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def _size(element: Json) -> int:
    return _STRUCTURE + len(element.get("text", "")) + sum(map(_size, element.get("elements", [])))


def _words(element: Json) -> str:
    return element.get("text") or "".join(map(_words, element.get("elements", [])))
