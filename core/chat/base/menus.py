"""`/help`: lists the commands that a person can use. Also updates the messenger's command menu."""

import contextlib
import zlib
from collections.abc import Sequence

from core.agents import access, versions
from core.chat.base.actions import action
from core.chat.base.cards import heading
from core.chat.base.commands import Feature, MenuItems
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import current_language, supported_language, tr
from core.messages.cards import Card, Menu, Text
from core.people.person import Role


def features_of(turn: Turn) -> list[Feature]:
    """Returns what this person has here that some commands are only good for."""
    is_member = turn.person.role >= Role.MEMBER
    has: dict[Feature, object] = {
        "member": is_member,
        "agents": is_member or len(access.all_usable(turn.db, turn.person)) > 1,
        "records": turn.person.is_approver,
    }
    with contextlib.suppress(Refusal):
        definition = versions.in_use(turn.db, access.usable(turn.db, turn.person, turn.agent_id))
        has["records"] = has["records"] or definition.staff_collections
        has |= {"page": definition.page, "flow": definition.outputs}
    return [name for name, value in has.items() if value]


def update_menu(turn: Turn, features: Sequence[str] | None = None) -> None:
    """Sends a private chat its own command menu, if it needs one and the menu has changed.

    By default a messenger shows the visitors' menu, in the messenger's language.
    `features` are looked up only when an agent is opened, and are stored with the checksum.
    """
    event = turn.event
    channel = turn.services.channels.get(turn.event.address.channel)
    if not (channel and channel.has_menus and event.is_private) or event.is_unprompted:
        return
    is_member = turn.person.role >= Role.MEMBER
    if features is None:
        features = turn.state.menu.split()[1:]
    features = sorted({*features} - {"member"} | ({"member", "agents"} if is_member else set()))
    if not (
        features
        or turn.state.menu
        or current_language() != supported_language(event.sender.language)
    ):
        return
    commands = turn.services.commands
    menu = commands.visitor_menu(features, is_own_bot=bool(event.address.via))
    if is_member:
        menu += commands.manager_menu()
    if (sent := " ".join([str(zlib.crc32(repr(menu).encode())), *features])) != turn.state.menu:
        turn.update_state(menu=sent)
        turn.send(Card(Menu(menu)))


def who_can_read(turn: Turn) -> str:
    """Returns the notice that says who can read this chat."""
    if not turn.event.address.via:
        return tr("What you say to an agent is private: not even its owner can see it.")
    return tr(
        "This bot belongs to the agent's owner, who could read this chat through Telegram. They"
        " cannot read what you tell the agent at {link}",
        link=turn.main_bot(),
    )


@action("show_help")
def show_help(turn: Turn) -> None:
    def lines(menu: MenuItems) -> list[Text]:
        return [Text(f"– {text}", label=turn.spell(name)) for name, text in menu if name != "help"]

    commands = turn.services.commands
    if turn.is_in_room and (turn.event.is_group or turn.agent_id):
        turn.say(tr("Everyone here sees what the agent answers."), *lines(commands.room_menu()))
        return
    for_managers = [heading(tr("For building agents")), *lines(commands.manager_menu())]
    turn.say(
        who_can_read(turn),
        *lines(commands.visitor_menu(features_of(turn), is_own_bot=bool(turn.event.address.via))),
        *(for_managers if turn.person.role >= Role.MEMBER else []),
    )
