"""A tool's JSON Schema, made strict for the gate and lean for the model."""

from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry

from agent.errors import Refused
from agent.records import Json

_BY_NAME = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")
_NOT_FOR_THE_MODEL = ("$schema", "title", "examples", "discriminator")


def checker(schema: Json) -> Callable[[Json], None]:
    """Servers drop unknown arguments and coerce wrong types, so what ran could differ from what was approved."""
    if "'allOf'" in str(schema):  # Each branch knows only its own properties, so they cannot be closed one by one.
        strict = {"unevaluatedProperties": False} | schema
    else:
        strict = _rewrite(schema if {"$ref", "anyOf", "oneOf"} & set(schema) else {"properties": {}} | schema, _closed)
    # An empty registry, or a $ref could make the validator fetch a URL.
    validator = validator_for(schema, Draft202012Validator)(strict, registry=Registry())

    def check(arguments: Json) -> None:
        if error := best_match(validator.iter_errors(arguments)):
            path = tuple(error.absolute_path)
            raise Refused(f"{'.'.join(map(str, path)) or 'arguments'}: {error.message[:300]}", path)

    return check


def lean(schema: Json) -> Json:
    return dict(_rewrite(schema, _without_noise))


def _closed(node: Json) -> Json:
    return {"additionalProperties": False} | node if "properties" in node else node


def _without_noise(node: Json) -> Json:
    node = {key: value for key, value in node.items() if key not in _NOT_FOR_THE_MODEL}
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if node.get("default", "") is None:  # Leaving it out says the same as null.
        del node["default"]
        if len(options := [option for option in node.get("anyOf", []) if option != {"type": "null"}]) == 1:
            del node["anyOf"]
            node = options[0] | node
    return node


def _rewrite(node: Any, change: Callable[[Json], Json]) -> Any:
    """Apply a change to a schema and to each schema inside it."""
    if isinstance(node, list):
        return [_rewrite(each, change) for each in node]
    if not isinstance(node, dict):
        return node
    nested = {key: _rewrite(node[key], change) for key in _NESTED if key in node}
    named = {key: {n: _rewrite(each, change) for n, each in node[key].items()} for key in _BY_NAME if key in node}
    return change(node | nested | named)
