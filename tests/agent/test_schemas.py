"""Arguments are checked strictly, whichever way a server writes its schema."""

import pytest

from agent.errors import Refused
from agent.tools import schemas

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
BOX = {"properties": {"mm": {"type": "integer"}}}
ITEM, SIZES = {"item": {"type": "string"}}, {"sizes": {"type": "array", "items": BOX}}
WAYS = {
    "plain": {"properties": ITEM | SIZES},
    "by reference": {"$ref": "#/$defs/order", "$defs": {"order": {"properties": ITEM | SIZES}}},
    "in parts": {"allOf": [{"properties": ITEM}, {"properties": SIZES}]},
    "in parts, in draft 7": DRAFT_7 | {"allOf": [{"properties": ITEM}, {"properties": SIZES}]},
    "with variants": {"properties": ITEM, "oneOf": [{"properties": SIZES, "required": ["sizes"]}, {"required": ["x"]}]},
}


@pytest.mark.parametrize("schema", WAYS.values(), ids=WAYS)
def test_what_a_server_would_drop_or_coerce_is_refused_and_the_rest_passes(schema):
    check, good = schemas.checker(schema), {"item": "belt", "sizes": [{"mm": 4}]}

    check(good)
    for bad in ({"rush": True}, {"sizes": [{"mm": 4, "inches": 9}]}, {"sizes": [{"mm": "4"}]}):
        with pytest.raises(Refused):
            check(good | bad)


@pytest.mark.parametrize("item", [{"$ref": "#/nowhere"}, {"type": "text"}, {"pattern": r"\p{L}"}])
def test_a_faulty_schema_refuses_the_call_and_says_why(item):
    with pytest.raises(Refused, match="schema is faulty"):
        schemas.checker({"properties": {"item": item}})({"item": "belt"})


def test_the_model_gets_a_lean_schema_with_every_argument_still_in_it():
    optional = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None, "title": "Title"}

    lean = schemas.lean(DRAFT_7 | {"title": "Buy", "properties": {"title": optional, "kind": {"const": "part"}}})

    assert lean == {"properties": {"title": {"type": "string"}, "kind": {"enum": ["part"]}}}
