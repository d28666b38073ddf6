"""Block Kit's documented limits, for the blocks that the demo page can draw. Anything else is refused."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator


class SlackError(Exception):
    """An `ok: false` answer: the error's name, and any other fields of the reply."""

    def __init__(self, name: str, **fields: Any) -> None:
        super().__init__(name, fields)
        self.reply = {"ok": False, "error": name, **fields}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Plain(Strict):
    type: Literal["plain_text"]
    text: str = Field(min_length=1, max_length=3000)
    emoji: bool = True


class Mrkdwn(Strict):
    type: Literal["mrkdwn"]
    text: str = Field(min_length=1, max_length=3000)
    verbatim: bool = False


def at_most(limit: int) -> AfterValidator:
    def check(value: Plain | Mrkdwn) -> Plain | Mrkdwn:
        if len(value.text) > limit:
            raise ValueError(f"text must be at most {limit} characters")
        return value

    return AfterValidator(check)


def require_distinct(name: str, values: Iterable[str | None]) -> None:
    given = [value for value in values if value]
    if len(set(given)) < len(given):
        raise ValueError(f"{name} must be unique")


BY_TYPE = Field(discriminator="type")
Text = Annotated[Plain | Mrkdwn, BY_TYPE]
Id = Annotated[str, Field(min_length=1, max_length=255)]


class Option(Strict):
    text: Annotated[Plain, at_most(75)]
    value: str = Field(min_length=1, max_length=150)


class Button(Strict):
    type: Literal["button"]
    text: Annotated[Plain, at_most(75)]
    action_id: Id | None = None
    value: str | None = Field(None, min_length=1, max_length=2000)
    url: str | None = Field(None, max_length=3000)
    style: Literal["primary", "danger"] | None = None
    accessibility_label: str | None = Field(None, max_length=75)


class Overflow(Strict):
    type: Literal["overflow"]
    action_id: Id | None = None
    options: list[Option] = Field(min_length=1, max_length=5)


class TextInput(Strict):
    type: Literal["plain_text_input"]
    action_id: Id
    initial_value: str | None = Field(None, max_length=3000)
    placeholder: Annotated[Plain, at_most(150)] | None = None
    multiline: bool = False
    focus_on_load: bool = False
    min_length: int = Field(0, ge=0, le=3000)
    max_length: int = Field(3000, ge=1, le=3000)


class Select(Strict):
    type: Literal["static_select"]
    action_id: Id
    options: list[Option] = Field(min_length=1, max_length=100)
    initial_option: Option | None = None
    placeholder: Annotated[Plain, at_most(150)] | None = None

    @model_validator(mode="after")
    def starts_on_an_option(self) -> Self:
        if self.initial_option and self.initial_option not in self.options:
            raise ValueError("initial_option must be one of the options")
        return self


class Span(Strict):
    type: Literal["text"]
    text: str = Field(min_length=1)
    style: dict[Literal["bold", "italic", "strike", "code"], bool] = {}


class Link(Strict):
    type: Literal["link"]
    url: str
    text: str | None = None
    style: dict[Literal["bold", "italic", "strike", "code"], bool] = {}


class Mention(Strict):
    type: Literal["user"]
    user_id: str


class Paragraph(Strict):
    type: Literal["rich_text_section", "rich_text_preformatted", "rich_text_quote"]
    elements: list[Annotated[Span | Link | Mention, BY_TYPE]]
    border: Literal[0, 1] = 0


class Bullets(Strict):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: list[Paragraph] = Field(min_length=1)
    indent: int = Field(0, ge=0, le=8)
    offset: int = Field(0, ge=0)
    border: Literal[0, 1] = 0


class Block(Strict):
    block_id: Id | None = None


class Header(Block):
    type: Literal["header"]
    text: Annotated[Plain, at_most(150)]


class Divider(Block):
    type: Literal["divider"]


class Section(Block):
    type: Literal["section"]
    text: Text | None = None
    fields: list[Annotated[Text, at_most(2000)]] | None = Field(None, min_length=1, max_length=10)
    accessory: Annotated[Button | Overflow, BY_TYPE] | None = None
    expand: bool = False

    @model_validator(mode="after")
    def says_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("a section needs text or fields")
        return self


class Context(Block):
    type: Literal["context"]
    elements: list[Text] = Field(min_length=1, max_length=10)


class Actions(Block):
    type: Literal["actions"]
    elements: list[Annotated[Button | Overflow, BY_TYPE]] = Field(min_length=1, max_length=25)

    @model_validator(mode="after")
    def actions_differ(self) -> Self:
        require_distinct("action_id", (element.action_id for element in self.elements))
        return self


class RichText(Block):
    type: Literal["rich_text"]
    elements: list[Annotated[Paragraph | Bullets, BY_TYPE]] = Field(min_length=1)


class Input(Block):
    type: Literal["input"]
    label: Annotated[Plain, at_most(2000)]
    element: Annotated[TextInput | Select, BY_TYPE]
    hint: Annotated[Plain, at_most(2000)] | None = None
    optional: bool = False


def _blocks_differ(blocks: list[Block]) -> list[Block]:
    require_distinct("block_id", (block.block_id for block in blocks))
    return blocks


AnyBlock = Annotated[Header | Divider | Section | Context | Actions | RichText | Input, BY_TYPE]
Blocks = Annotated[list[AnyBlock], AfterValidator(_blocks_differ)]


class Home(Strict):
    type: Literal["home"]
    blocks: Blocks = Field(max_length=100)
    callback_id: str = Field("", max_length=255)
    private_metadata: str = Field("", max_length=3000)


class Modal(Strict):
    type: Literal["modal"]
    title: Annotated[Plain, at_most(24)]
    submit: Annotated[Plain, at_most(24)] | None = None
    close: Annotated[Plain, at_most(24)] | None = None
    blocks: Blocks = Field(max_length=100)
    callback_id: str = Field("", max_length=255)
    private_metadata: str = Field("", max_length=3000)

    @model_validator(mode="after")
    def can_be_submitted(self) -> Self:
        if not self.submit and any(isinstance(block, Input) for block in self.blocks):
            raise ValueError("a modal with inputs needs a submit button")
        return self


MESSAGE_BLOCKS: TypeAdapter[Any] = TypeAdapter(Annotated[Blocks, Field(max_length=50)])
HOME = TypeAdapter(Home)
MODAL = TypeAdapter(Modal)


def check(shape: TypeAdapter[Any], value: object, error: str) -> None:
    try:
        shape.validate_python(value)
    except ValidationError as invalid:
        messages = [f"{each['msg']} at /{'/'.join(map(str, each['loc']))}" for each in invalid.errors()]
        raise SlackError(error, response_metadata={"messages": messages}) from None
