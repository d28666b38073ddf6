"""Blocks and mrkdwn as the plain text that a person would read, for the tour and for tests."""

import re
from collections.abc import Callable

from bot.demo.loopback import Json

NameOf = Callable[[str], str]


def read_mrkdwn(text: str, name_of: NameOf) -> str:
    def token(match: re.Match[str]) -> str:
        target, _, label = match[1].partition("|")
        if mention := re.fullmatch(r"(@|#|!subteam\^)(\w+)", target):
            return ("#" if mention[1] == "#" else "@") + name_of(mention[2])
        return label or target.replace("!", "@", 1)

    text = re.sub(r"(?<!\w)([*_~`])(\S(?:.*?\S)??)\1(?!\w)", r"\2", re.sub(r"<([^<>]+)>", token, text))
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def read_block(node: Json, name_of: NameOf) -> str:
    """The words of a block or of anything inside one. Buttons are left out."""

    def each(key: str) -> list[str]:
        return [read_block(child, name_of) for child in node.get(key) or []]

    match node["type"]:
        case "mrkdwn":
            return read_mrkdwn(node["text"], name_of)
        case "plain_text" | "text" | "link":
            return str(node.get("text") or node["url"])
        case "user":
            return "@" + name_of(node["user_id"])
        case "header" | "section":
            return "\n".join(([read_block(node["text"], name_of)] if node.get("text") else []) + each("fields"))
        case "input":
            return read_block(node["label"], name_of)
        case "context":
            return "  ".join(each("elements"))
        case "rich_text":
            return "\n".join(text.rstrip("\n") for text in each("elements"))
        case "rich_text_list":
            items = enumerate(each("elements"), node.get("offset", 0) + 1)
            return "\n".join(f"{f'{n}.' if node['style'] == 'ordered' else '•'} {item}" for n, item in items)
        case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
            return "".join(each("elements"))
    return ""
