"""Asks for a tool's key in private and stores it. The key never reaches the builder or a model."""

from core.agents import keyring
from core.agents.definition.tools import Mcp, Server, needs_key_for
from core.builder import builds
from core.chat.base.actions import action, on_answer
from core.chat.base.buttons import LIFETIME_S
from core.chat.base.shared_actions import lead_on, review_tools
from core.chat.base.turn import ANSWER, Deferred, Turn
from core.errors import NotFound, Refusal
from core.language import tr
from core.messages.cards import Card, Deletion, Paragraphs, Text
from core.storage.database import scrub_after_commit


def has_key(turn: Turn, origin: str) -> bool:
    return turn.services.runtime.keyring.key_for(turn.db, turn.managed().id, origin) is not None


@action("ask_for_key", needs_main_bot=True)
def ask_for_key(turn: Turn, origin: str) -> Deferred | None:
    turn.managed()
    question = tr(
        "Send the key for {origin}. It is stored encrypted, goes to that server and no"
        " other, and is never shown again, to anyone or to a model.",
        origin=origin,
    )
    if any(each.auth == "basic" and needs_key_for(each) == origin for each in _servers(turn)):
        question += " " + tr("Write it as user:password.")
    if not turn.event.is_private and turn.event.form_values is None:
        turn.say(tr("I have asked for the key in our direct chat. Never paste it here."))
    # A key from a messenger's form is not in the chat, so the next step can follow here.
    return (turn if (turn.event.form_values or {}).get(ANSWER) else turn.in_private()).ask(
        question, on_answer(enter_key, origin=origin), lifetime_s=LIFETIME_S
    )


@action("enter_key", takes_secret=True)
def enter_key(turn: Turn, answer: str, origin: str) -> None:
    if turn.event.message_id:
        turn.send(Card(Deletion(turn.event.message_id)))
    try:
        turn.services.runtime.keyring.put(turn.db, turn.managed(), origin, answer)
    except NotFound as refusal:  # Raising would undo the deletion.
        turn.say(str(refusal))
        return
    except Refusal as refusal:
        scrub_after_commit(turn.db)
        turn.in_private().ask(
            str(refusal), on_answer(enter_key, origin=origin), lifetime_s=LIFETIME_S
        )
        return
    saved = tr("The key for {origin} is saved.", origin=origin)
    advice = tr("If your message is still in this chat, delete it.") if turn.event.text else ""
    turn.say(f"{saved} {advice}".strip())
    if any(isinstance(each, Mcp) and needs_key_for(each) == origin for each in _servers(turn)):
        turn.follow_up(turn.event, review_tools)  # Its tools could not be listed without the key.
    else:
        lead_on(turn)


def _servers(turn: Turn) -> list[Server]:
    definition = builds.current(turn.db, turn.managed())
    return definition.servers if definition else []


@action("delete_key")
def delete_key(turn: Turn, origin: str) -> None:
    keyring.remove(turn.db, turn.managed(), origin)
    turn.say(tr("The key for {origin} is deleted.", origin=origin))


@action("show_signing_secret", needs_main_bot=True)
def show_signing_secret(turn: Turn, origin: str) -> None:
    """Shows, in private, the secret with which a server can check that a call is the agent's."""
    secret = turn.services.runtime.keyring.signing_secret(turn.db, turn.managed().id, origin)
    if not secret:
        raise Refusal(tr(keyring.NO_MASTER_KEY))
    turn = turn.in_private_with_notice()
    lead = tr(
        "Each call to {origin} is signed with this secret, by the Standard Webhooks scheme. Give"
        " it only to whoever runs that server.",
        origin=origin,
    )
    replace = turn.button(tr("Replace it"), ask_to_replace_secret.bind(origin))
    turn.send(Card(Paragraphs((Text(lead), Text(secret, "code")), (replace,)), is_secret=True))


@action("ask_to_replace_secret")
def ask_to_replace_secret(turn: Turn, origin: str) -> None:
    warning = tr(
        "A server that checks signatures will refuse every call until it has the new secret."
    )
    turn.confirm([warning], tr("Replace it"), replace_signing_secret.bind(origin))


@action("replace_signing_secret", needs_main_bot=True)
def replace_signing_secret(turn: Turn, origin: str) -> None:
    keyring.remove(turn.db, turn.managed(), keyring.signing_name(origin))
    show_signing_secret(turn, origin)
