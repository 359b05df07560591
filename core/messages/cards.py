"""Cards: the messages that the core sends. Each adapter renders them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from core.forms import Field
from core.language import tr, tr_noop

URGENT = "!"  # The token prefix of a button whose press does not wait in the chat's queue.


RATING = f"{URGENT}~"  # The prefix of a card's `rating`. A press appends UP or DOWN to the rating.


UP, DOWN = "+", "-"


NODE_KINDS = {
    "agent": tr_noop("Agent"),
    "task": tr_noop("Task"),
    "question": tr_noop("Question"),
    "branch": tr_noop("Branch"),
    "output": tr_noop("Output"),
}


_LONGEST_LABEL = 40


def distinct_labels(names: Sequence[str]) -> list[str]:
    """Shortens names for buttons. Those that are then alike show their ends, or are counted."""

    def shortened(name: str, kept_at_end: int = 0) -> str:
        line = " ".join(name.split())
        end = line[len(line) - kept_at_end :]
        return (
            line
            if len(line) <= _LONGEST_LABEL
            else f"{line[: _LONGEST_LABEL - 1 - kept_at_end]}…{end}"
        )

    starts = [shortened(each) for each in names]
    labels = [
        shortened(name, 20 * (starts.count(start) > 1))
        for name, start in zip(names, starts, strict=True)
    ]
    return [
        f"{each} ({labels[:n].count(each) + 1})" if each in labels[:n] else each
        for n, each in enumerate(labels)
    ]


@dataclass(frozen=True, slots=True)
class Text:
    """One paragraph of a card. It is shown literally unless its style is markdown."""

    text: str
    style: Literal["plain", "heading", "quote", "code", "link", "markdown"] = "plain"
    label: str = ""  # Bold text that is shown before a plain paragraph.


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    token: str  # The key of the stored action. Telegram allows a button only 64 bytes of data.
    fields: tuple[Field, ...] = ()  # The form that it opens, if the messenger can show forms.
    app_url: str = ""  # A page to open inside the messenger, if supported. It replaces the token.
    is_guarded: bool = False  # True if its fields are for managers but others can see the button.
    is_destructive: bool = False  # True if it deletes something. A check never presses it.
    is_primary: bool = False  # True if it is the step that the card asks for.


@dataclass(frozen=True, slots=True)
class Upload:
    """A file to send."""

    name: str
    content: bytes
    file_id: int | None = None  # The id of the stored file, if any, so that no copy is needed.
    recipe: str = ""  # Tells the outbox how to make the file at send time. It replaces `content`.


@dataclass(frozen=True, slots=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    @property
    def is_small(self) -> bool:
        """Tells whether the table is readable in a chat. Only a small table is put on a card."""
        return len(self.rows) <= 25 and len(self.columns) <= 6 and len(self.plain) <= 3000

    @property
    def plain(self) -> str:
        """Returns the table as plain text with aligned columns."""
        lines = [[" ".join(cell.split()) for cell in row] for row in (self.columns, *self.rows)]
        widths = [min(max(map(len, column)), 30) for column in zip(*lines, strict=True)]
        return "\n".join(" | ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@dataclass(frozen=True, slots=True)
class Row:
    cells: tuple[str, ...]
    buttons: tuple[Button, ...]


@dataclass(frozen=True, slots=True)
class Rows:
    """A list or a table on a page. Each row can have its own buttons."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    is_table: bool

    def line(self, row: Row) -> str:
        """Formats a row as one line. In a list, the first cell has no column name."""
        named = zip(self.columns, row.cells, strict=True)
        return " · ".join(
            f"{c}: {cell}" if n or self.is_table else cell
            for n, (c, cell) in enumerate(named)
            if cell
        )


@dataclass(frozen=True, slots=True)
class Node:
    """A box in a diagram. Its `kind` is a key of NODE_KINDS."""

    id: str
    kind: str
    title: str
    text: str
    form: Button | None


@dataclass(frozen=True, slots=True)
class Diagram:
    """The parts of a flow in their order. A messenger lists them, each with its form."""

    nodes: tuple[Node, ...]
    forms: tuple[Button, ...]


Block = Text | Button | Rows | Diagram


@dataclass(frozen=True, slots=True)
class Paragraphs:
    """An ordinary message: text, followed by buttons."""

    texts: tuple[Text, ...]
    buttons: tuple[Button, ...] = ()
    asks: bool = False  # True if the person's next message is the answer to it.
    rating: str = ""  # The token of its thumbs-up and thumbs-down buttons.


@dataclass(frozen=True, slots=True)
class Blocks:
    """A page: text, buttons, lists and diagrams in a given order."""

    blocks: tuple[Block, ...]
    place: tuple[str, int] | None = None  # For an agent's page: its screen and its first row.
    is_home: bool = False  # True for the person's overview. Some messengers have a tab for it.

    def as_paragraphs(self) -> Paragraphs:
        """Converts the page to text followed by buttons.

        A row's buttons are named after its first cell.
        """
        texts: list[Text] = []
        buttons: list[Button] = []
        for block in self.blocks:
            if isinstance(block, Text):
                texts.append(block)
            elif isinstance(block, Button):
                buttons.append(block)
            elif isinstance(block, Rows):
                texts += [Text(block.title, "heading")] if block.title else []
                texts += [] if block.rows else [Text(tr("Nothing here yet."))]
                names = distinct_labels([next(filter(None, row.cells), "–") for row in block.rows])
                for row, name in zip(block.rows, names, strict=True):
                    texts.append(Text(f"• {block.line(row)}"))
                    buttons += [replace(b, label=f"{b.label}: {name}") for b in row.buttons]
            else:
                texts += [
                    Text(node.text, label=f"{tr(NODE_KINDS[node.kind])} {node.title}:")
                    for node in block.nodes
                ]
                buttons += [*(node.form for node in block.nodes if node.form), *block.forms]
        return Paragraphs(tuple(texts), tuple(buttons))


@dataclass(frozen=True, slots=True)
class Deletion:
    """Deletes a person's own message, because it contains a secret key."""

    message_id: str


@dataclass(frozen=True, slots=True)
class Menu:
    """Sets the commands that the messenger offers in this chat."""

    commands: tuple[tuple[str, str], ...]  # Pairs of name and description.


# Stored JSON is recognised by its keys, so each type needs a required field that no other has.
CardBody = Paragraphs | Blocks | Table | Upload | Deletion | Menu


@dataclass(frozen=True, slots=True)
class Topic:
    """The subject of a sent message, which is used to route replies to that message."""

    kind: Literal["question", "request"]
    key: str  # The question's token, or the staff request's id.

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


@dataclass(frozen=True, slots=True)
class Card:
    """One item to send. The body is the content, and the other fields control how it is sent."""

    body: CardBody
    slot: str = ""  # A key. The card replaces the last card that was sent with the same key.
    speaker: str = ""  # The name of the builder or agent, in a chat where either could be speaking.
    reply_to: str = ""  # The id of the message that the card replies to.
    topic: Topic | None = None  # If set, the card is sent as a reply to the topic's first card.
    is_secret: bool = False  # True if it must be deleted from storage after it is shown.
    refusal: str = ""  # Why a form was refused, if the card offers that form again.
    is_scheduled: bool = False  # True if nobody is waiting for it, so live replies are sent first.

    @property
    def texts(self) -> tuple[Text, ...]:
        """Returns the paragraphs of an ordinary message. Other kinds of card have none."""
        return self.body.texts if isinstance(self.body, Paragraphs) else ()

    @property
    def buttons(self) -> tuple[Button, ...]:
        return self.body.buttons if isinstance(self.body, Paragraphs) else ()

    @property
    def upload(self) -> Upload | None:
        return self.body if isinstance(self.body, Upload) else None

    @property
    def table(self) -> Table | None:
        return self.body if isinstance(self.body, Table) else None

    @property
    def flat(self) -> "Card":
        """Returns the card with all buttons after the text, for messengers that need that."""
        if isinstance(self.body, Blocks):
            return replace(self, body=self.body.as_paragraphs())
        return self

    @property
    def plain(self) -> str:
        """Returns the card's paragraphs as plain text."""
        return "\n".join(f"{each.label} {each.text}".strip() for each in self.flat.texts)

    def with_button(self, button: Button) -> "Card":
        assert isinstance(self.body, Paragraphs)
        return replace(self, body=replace(self.body, buttons=(*self.buttons, button)))
