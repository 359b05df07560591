"""`/profile`: shows and edits a person's profile and accounts. The operator also gets Members."""

from core import schedules
from core.agents import destinations
from core.chat.account.codes import link
from core.chat.account.members import list_members
from core.chat.base import menus
from core.chat.base.actions import EXPIRED, action, on_answer
from core.chat.base.cards import heading
from core.chat.base.turn import Deferred, Turn
from core.errors import Refusal
from core.language import current_language, tr, tr_noop
from core.messages.cards import Text
from core.people import codes, credentials, organisation, profile
from core.people.person import Account
from core.people.profile import ProfileField
from core.staff import records as staff_records

_FIELDS: dict[ProfileField, tuple[str, str]] = {
    "name": (tr_noop("Name"), tr_noop("What should agents call you?")),
    "language": (tr_noop("Language"), tr_noop("Which language do you prefer?")),
    "time_zone": (
        tr_noop("Time zone"),
        tr_noop("Which time zone are you in? For example, Europe/Rome."),
    ),
    "about": (tr_noop("About you"), tr_noop("What should every agent know about you?")),
}


@action("show_profile")
def show_profile(turn: Turn) -> None:
    turn = turn.in_private()
    turn.agent_id = None
    person = turn.person
    shown = (person.account_of(turn.event.sender),) if turn.event.address.via else person.accounts
    values = {field: getattr(person, field) for field in _FIELDS}
    values["language"] = person.language and profile.language_name(
        person.language, current_language()
    )
    buttons = [
        turn.button(tr(label), ask_field.bind(field=field), asks=tr(label))
        for field, (label, _) in _FIELDS.items()
    ]
    buttons += [
        turn.button(
            tr("Unlink {account}", account=account.label), ask_to_unlink.bind(account_id=account.id)
        )
        for account in _unlinkable(turn)
        if account in shown
    ]
    if not turn.event.address.via:
        buttons.append(turn.button(tr("Link another account"), link))
    if person.is_operator:
        buttons.append(turn.button(tr("Members"), list_members))
    turn.say(
        heading(tr("Your profile")),
        *(
            Text(values[key] or tr("not set"), label=f"{tr(name)}:")
            for key, (name, _) in _FIELDS.items()
        ),
        Text(", ".join(account.label for account in shown), label=tr("Accounts:")),
        tr("Each agent that you talk to sees the first four. Press one to change it."),
        buttons=buttons,
    )


@action("ask_field")
def ask_field(turn: Turn, field: ProfileField) -> Deferred | None:
    return turn.ask(
        tr("{question} Send - to clear it.", question=tr(_FIELDS[field][1])),
        on_answer(change_field, field=field),
    )


@action("change_field")
def change_field(turn: Turn, answer: str, field: ProfileField) -> None:
    turn.change_profile(field, "" if answer.strip() == "-" else answer, turn.person)
    turn = turn.refreshed()
    if field == "time_zone":
        schedules.follow_time_zone(turn.db, turn.person)
    show_profile(turn)
    menus.update_menu(turn)


def _unlinkable(turn: Turn) -> list[Account]:
    """Returns the accounts that the person may unlink.

    The account in use is never one of them, so that the person can always reach their data.
    """
    current = turn.person.chat_for(turn.event.sender)
    return [
        account
        for account in turn.person.accounts
        if account != current
        and account.key != turn.event.sender.account
        and (account.messenger, account.external_id) != organisation.CONSOLE
    ]


def _account(turn: Turn, account_id: int) -> Account:
    for account in _unlinkable(turn):
        if account.id == account_id:
            return account
    raise Refusal(tr(EXPIRED))


@action("ask_to_unlink")
def ask_to_unlink(turn: Turn, account_id: int) -> None:
    warning = tr(
        "Unlink {account}? All your data stays with the account that you are using now,"
        " and that one starts afresh.",
        account=_account(turn, account_id).label,
    )
    turn.confirm([warning], tr("Unlink"), unlink.bind(account_id=account_id))


@action("unlink")
def unlink(turn: Turn, account_id: int) -> None:
    account = _account(turn, account_id)
    turn.services.inbox.withdraw(turn.db, [account.key], but=turn.event)
    turn.services.outbox.withdraw(turn.db, [account.key])
    destinations.redirect(turn.db, account, turn.person.chat_for(turn.event.sender))
    staff_records.redirect(turn.db, account, turn.person.chat_for(turn.event.sender))
    organisation.detach(turn.db, account)
    for purpose in ("web", "link"):
        codes.cancel(turn.db, turn.person.id, purpose)
    # The unlinked account may have signed a browser in.
    credentials.close_all_sessions(turn.db, turn.person)
    sentences = [
        tr("{account} is unlinked, and every browser is signed out.", account=account.label)
    ]
    if credentials.keys_of(turn.person):
        sentences.append(tr("Check your API keys, since it could have made one."))
    turn.say(" ".join(sentences))
