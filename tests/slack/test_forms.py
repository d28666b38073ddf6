"""The Edit form, for schemas that the built-in back office does not have."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import Refused
from bot.demo.slack import limits
from bot.slack import blocks
from bot.slack.forms import Form
from tests.slack.test_text import quickly

NAMES = st.sampled_from(["a", "b", "a.b", "", "0", "é" * 300, "é" * 301])
SCALARS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(-1e9, 1e9), st.text(), st.just("long " * 700))
VALUES = st.recursive(SCALARS, lambda each: st.lists(each, max_size=3) | st.dictionaries(NAMES, each), max_leaves=8)
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def schema_of(value):
    if isinstance(value, dict):
        return {"type": "object", "properties": {name: schema_of(each) for name, each in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0]) if value else {}}
    return {"type": TYPES[type(value)]}


def submit(form, typed):
    """What Slack sends back, with these fields changed."""
    limits.check(limits.MODAL, blocks.modal("Edit", form.blocks(), submit=blocks.plain("Go")), "invalid_blocks")
    values = {}
    for block in (block for block in form.blocks() if block["type"] == "input"):
        element = block["element"]
        initial = element.get("initial_value") or element.get("initial_option", {}).get("value")
        values[block["block_id"]] = {"value": {"value": typed.get(block["label"]["text"], initial)}}
    return form.read(values)


@quickly
@given(st.dictionaries(NAMES, VALUES, max_size=4))
def test_changing_one_field_leaves_every_other_argument_exactly_as_it_was(others):
    arguments = others | {"note": "old"}

    assert repr(submit(Form(schema_of(arguments), arguments), {"Note": "new"})) == repr(others | {"note": "new"})


@pytest.mark.parametrize(
    "count",
    [
        {},
        {"type": ["integer", "null"]},
        {"oneOf": [{"type": "integer"}, {"type": "null"}]},
        {"allOf": [{"$ref": "#/$defs/a~1b"}]},
        {"$ref": "#/$defs/either/anyOf/0"},
        {"$ref": "#/$defs/missing"},
    ],
)
def test_a_number_stays_a_number_however_its_schema_is_written(count):
    shared = {"a/b": {"type": "integer"}, "either": {"anyOf": [{"type": "integer"}]}}

    assert submit(Form({"properties": {"count": count}, "$defs": shared}, {"count": 1}), {"Count": "2"}) == {"count": 2}


def test_a_line_is_removed_by_clearing_it_at_any_depth():
    arguments = {"order": {"lines": [{"part": "belt", "size": {"mm": 4}}, {"part": "fan"}]}}
    cleared = {"Order: Line 1: Part": "", "Order: Line 1: Size: Mm": ""}

    assert submit(Form(schema_of(arguments), arguments), cleared) == {"order": {"lines": [{"part": "fan"}]}}


@pytest.mark.parametrize("typed", ["tall", "[NaN]", "[1e999]", "[" * 3000], ids=lambda typed: typed[:7])
def test_what_is_not_json_is_refused_at_its_field(typed):
    with pytest.raises(Refused, match="Enter JSON") as refusal:
        submit(Form(schema_of({"tags": []}), {"tags": []}), {"Tags": typed})

    assert refusal.value.path == ("tags",)


def test_a_call_with_more_fields_than_a_form_holds_points_to_the_thread():
    arguments = {"lines": [{"part": "belt"}] * 100}

    with pytest.raises(Refused, match="Say in its thread"):
        Form(schema_of(arguments), arguments)
