"""`/key`: lists, creates and revokes a person's API keys."""

from core.chat.base.actions import EXPIRED, action
from core.chat.base.cards import Item, Texts, heading, show_list
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Card, Paragraphs, Text
from core.people import credentials, organisation
from core.storage import installation


@action("list_keys", needs_main_bot=True)
def list_keys(turn: Turn, skip: int = 0) -> None:
    turn = turn.in_private()
    turn.agent_id = None
    if turn.event.text.strip().lower() == "new":
        make_key(turn)
        return
    keys = credentials.keys_of(turn.person)
    items = [Item(key.name, ask_to_revoke_key.bind(account_id=key.id)) for key in keys[skip:]]
    texts: Texts = [
        heading(tr("Your API keys")),
        tr("A key acts as you, with your memory, files, profile and rights."),
        tr("Press one to revoke it.") if keys else tr("You have none."),
    ]
    show_list(
        turn, texts, items, [turn.button(tr("New key"), make_key)], more=list_keys.bind, skip=skip
    )


@action("make_key", needs_main_bot=True)
def make_key(turn: Turn) -> None:
    texts = [
        Text(tr("Here is your key. It is not shown again.")),
        Text(credentials.new_key(turn.db, turn.person), "code"),
    ]
    if site := installation.get(turn.db, "site"):
        texts.append(
            Text(
                tr("{site}/v1, with the short name from an agent's link as the model.", site=site),
                label=tr("Base URL:"),
            )
        )
    turn.send(Card(Paragraphs(tuple(texts)), is_secret=True))


@action("ask_to_revoke_key")
def ask_to_revoke_key(turn: Turn, account_id: int) -> None:
    turn.confirm(
        [tr("Revoke this key? It stops working at once.")],
        tr("Revoke"),
        revoke_key.bind(account_id=account_id),
    )


@action("revoke_key")
def revoke_key(turn: Turn, account_id: int) -> None:
    for key in credentials.keys_of(turn.person):
        if key.id == account_id:
            organisation.detach(turn.db, key)
            turn.say(tr("The key {name} is revoked.", name=key.name))
            return
    raise Refusal(tr(EXPIRED))
