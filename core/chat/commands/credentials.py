"""API keys, and the link that signs a person in on the web."""

from urllib.parse import urlencode

from core.agents import access
from core.chat.actions import EXPIRED, action
from core.chat.drawing import Item, Texts, heading, show_list
from core.chat.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.messages import Button, Card, Text
from core.people import codes, credentials, organisation
from core.people.codes import Code
from core.storage import installation


def _site(turn: Turn) -> str:
    if site := installation.get(turn.db, "site"):
        return site
    raise Refusal(
        tr("The web server has not been started. The operator starts it with inglenook serve.")
    )


@action
def send_web_link(turn: Turn) -> None:
    turn.require_main_bot()
    turn, site = turn.in_private(), _site(turn)
    slugs = [a.slug for a in access.all_usable(turn.db, turn.person) if a.id == turn.agent_id]
    query = f"?{urlencode({'agent': slugs[0]})}" if slugs else ""
    codes.cancel(turn.db, turn.person.id, "web")
    secret = codes.issue(turn.db, Code("web", turn.person.id))
    texts = (
        Text(tr("This signs you in. It works once, for ten minutes. Give it to nobody else.")),
        Text(f"{site}/enter/{secret}{query}", "link"),
    )
    in_app = (
        (Button(tr("Open here"), "", app_url=f"{site}/launch{query}"),)
        if site.startswith("https")
        else ()
    )
    turn.send(Card(texts, in_app, is_secret=True))


@action
def list_keys(turn: Turn, skip: int = 0) -> None:
    turn.require_main_bot()
    turn = turn.in_private()
    turn.agent_id = None
    if turn.event.text.strip().lower() == "new":
        make_key(turn)
        return
    keys = credentials.keys_of(turn.person)
    items = [Item(key.name, ask_to_revoke_key, {"account_id": key.id}) for key in keys[skip:]]
    texts: Texts = [
        heading(tr("Your API keys")),
        tr("A key acts as you, with your memory, files, profile and rights."),
        tr("Press a number to revoke one.") if keys else tr("You have none."),
    ]
    show_list(turn, texts, items, [turn.button(tr("New key"), make_key)], more=list_keys, skip=skip)


@action
def make_key(turn: Turn) -> None:
    turn.require_main_bot()
    texts = [
        Text(tr("Here is your key. It is not shown again.")),
        Text(credentials.new_key(turn.db, turn.person), "code"),
    ]
    if site := installation.get(turn.db, "site"):
        texts.append(
            Text(
                tr("{site}/v1, with an agent's slug as the model.", site=site),
                label=tr("Base URL:"),
            )
        )
    turn.send(Card(tuple(texts), is_secret=True))


@action
def ask_to_revoke_key(turn: Turn, account_id: int) -> None:
    turn.confirm(
        [tr("Revoke this key? It stops working at once.")],
        tr("Revoke"),
        revoke_key,
        account_id=account_id,
    )


@action
def revoke_key(turn: Turn, account_id: int) -> None:
    for key in credentials.keys_of(turn.person):
        if key.id == account_id:
            organisation.detach(turn.db, key)
            turn.say(tr("The key {name} is revoked.", name=key.name))
            return
    raise Refusal(tr(EXPIRED))
