"""The Edit form: a tool's schema and a call's arguments become inputs, and the answers become arguments again."""

import copy
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeGuard

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agent.errors import Refused
from agent.records import Json
from bot.slack import blocks
from bot.wording import clip

Path = tuple[str | int, ...]

MAX_INPUTS = 95
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Input:
    path: Path
    label: str
    schema: Json
    value: Any
    required: bool

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def id(self) -> str:
        """The checksum keeps apart paths that read alike."""
        return f"{self.name[:200]}#{zlib.crc32(ascii(self.path).encode()):x}"

    @property
    def types(self) -> set[str]:
        """What the schema names or, if it names none, the type of the present value."""
        named = [each.get("type", []) for each in self.schema.get("anyOf", [self.schema]) if isinstance(each, dict)]
        types = {name for each in named for name in ([each] if isinstance(each, str) else each)} - {"null"}
        return types or {_JSON_TYPES.get(type(self.value), "string")}

    @property
    def choices(self) -> list[Any]:
        choices = [True, False] if self.types == {"boolean"} else self.schema.get("enum", [])
        return choices if len(choices) < 100 else []

    @property
    def shown(self) -> str:
        """What the input holds when the form opens."""
        value = self.schema.get("default") if self.value is None else self.value
        if self.choices:
            return str(self.choices.index(value)) if value in self.choices else ""
        return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)

    def block(self) -> Json:
        if self.choices:
            names = [{True: "Yes", False: "No"}[each] if isinstance(each, bool) else str(each) for each in self.choices]
            options = [blocks.option(name or "(empty)", str(index)) for index, name in enumerate(names)]
            element: Json = {"type": "static_select", "options": options}
            element |= {"initial_option": options[int(self.shown)]} if self.shown else {}
        else:
            element = {"type": "plain_text_input", "multiline": len(self.shown) > 60 or "\n" in self.shown}
            element |= {"initial_value": self.shown} if self.shown else {}
        hint = self.schema.get("description", "").strip()
        return {
            "type": "input",
            "block_id": self.id,
            "label": blocks.plain(clip(self.label, 200)),
            "optional": not self.required,
            "element": element | {"action_id": "value"},
        } | ({"hint": blocks.plain(clip(hint, 300))} if hint else {})

    def parse(self, text: str) -> Any:
        if self.choices:
            return self.choices[int(text)]
        if "string" in self.types:
            return text
        if self.types <= {"integer", "number"}:
            whole = self.types == {"integer"}
            if not re.fullmatch(r"-?[0-9]{1,15}" + ("" if whole else r"(\.[0-9]+)?"), text):
                raise Refused("Enter a whole number." if whole else "Enter a number such as 12.50.", self.path)
            return float(text) if "." in text else int(text)
        try:
            json.dumps(value := json.loads(text), allow_nan=False)  # Python reads NaN and 1e999, which are not JSON.
        except (ValueError, RecursionError):
            raise Refused('Enter JSON, such as ["a", "b"].', self.path) from None
        return value


class Form:
    def __init__(self, schema: Json, arguments: Json) -> None:
        self._arguments = arguments
        self._references = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        inputs = self._inputs(self._resolve(schema), arguments, (), "", removable=False)
        # A value too long for an input stays as it is.
        self.inputs = [each for each in inputs if len(each.shown) <= blocks.MAX_TEXT]
        if not 0 < len(self.inputs) <= MAX_INPUTS:
            raise Refused("This request does not fit a form. Say in its thread what should change.")

    def blocks(self) -> list[Json]:
        has_lines = any(1 in each.path for each in self.inputs)
        tip = [blocks.small_print(blocks.plain("To remove a line, clear all its fields."))] if has_lines else []
        return [*(each.block() for each in self.inputs), *tip]

    def read(self, values: Json) -> Json:
        """An input that was left alone keeps its argument exactly as it was."""
        arguments = copy.deepcopy(self._arguments)
        for each, text in self._changes(values):
            holder: Any = arguments
            for key in each.path[:-1]:
                holder = holder[key]
            if text:
                holder[each.path[-1]] = each.parse(text)
            else:
                holder.pop(each.path[-1], None)
        return dict(_without_cleared(arguments, self._arguments))

    def blame(self, refusal: Refused, values: Json) -> str:
        """The input at which to show a refusal: the one that it points to or names, or else the first changed."""
        changed = [each for each, _ in self._changes(values)]
        pointed = [each for each in changed if refusal.path and each.path[: len(refusal.path)] == refusal.path]
        named = [each for each in changed if f"{each.name}:" in str(refusal)]  # A server's refusal is only text.
        return [*pointed, *named, *changed, *self.inputs][0].id

    def _changes(self, values: Json) -> Iterator[tuple[Input, str]]:
        for each in self.inputs:
            if (answer := values.get(each.id, {}).get("value")) is not None:
                text = ((answer.get("selected_option") or answer).get("value") or "").strip()
                if text != each.shown.strip():
                    yield each, text

    def _inputs(self, schema: Json, values: Json, path: Path, prefix: str, removable: bool) -> Iterator[Input]:
        for name, inner in schema.get("properties", {}).items():
            inner, value = self._resolve(inner), values.get(name)
            label = prefix + (inner.get("title") or name.replace("_", " ").capitalize().strip() or "Value")
            item, required = self._resolve(inner.get("items", {})), name in schema.get("required", [])
            if "properties" in inner and isinstance(value, dict):
                yield from self._inputs(inner, value, (*path, name), f"{label}: ", removable or not required)
            elif "properties" in item and _is_lines(value):
                for index, each in enumerate(value):
                    numbered = f"{label.removesuffix('s')} {index + 1}: "
                    yield from self._inputs(
                        item, each, (*path, name, index), numbered, len(value) > 1 or removable or not required
                    )
            else:
                yield Input((*path, name), label, inner, value, required and not removable)

    def _resolve(self, schema: Any) -> Json:
        """Follow a local reference, and see through "this or null"."""
        if not isinstance(schema, dict):
            return {}
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "allOf")}
        if "$ref" in schema:
            with suppress(Unresolvable):
                return self._resolve(self._references.lookup(schema["$ref"]).contents) | {"title": None} | rest
        options = [each for each in schema.get("anyOf") or schema.get("allOf", []) if each != {"type": "null"}]
        return self._resolve(options[0]) | rest if len(options) == 1 else schema


def _is_lines(value: Any) -> TypeGuard[list[Json]]:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _without_cleared(new: Any, old: Any) -> Any:
    """Drop each line or group whose fields were all cleared."""

    def cleared(now: Any, before: Any) -> bool:
        return bool(before) and now == {}

    if isinstance(new, dict) and isinstance(old, dict):
        inner = {name: _without_cleared(value, old.get(name)) for name, value in new.items()}
        return {name: value for name, value in inner.items() if not cleared(value, old.get(name))}
    if _is_lines(new) and _is_lines(old) and len(new) == len(old):
        lines = [(_without_cleared(now, before), before) for now, before in zip(new, old, strict=True)]
        return [now for now, before in lines if not cleared(now, before)]
    return new
