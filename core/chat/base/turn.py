"""The turn: the handling of one event.

A handler runs inside one store operation, and its effects commit together with marking the event as
done. If it needs something slow, such as a model, it returns `turn.after(work, then)`: the work
runs with no transaction open, and `then` continues in a new one. Everything written before the last
step must be safe to write again, because after a crash the event is handled from the start.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar, Unpack

from babel.dates import format_date
from babel.numbers import format_decimal
from sqlalchemy import Connection

from core.agents import access, blocks, own_bots
from core.agents.access import Agent
from core.agents.allowance import Payer
from core.agents.ledger import charge_to
from core.chat.base import state, usual_turn, web_chats
from core.chat.base.actions import AnswerHandler, Runnable, action
from core.chat.base.buttons import ButtonOptions, add_button, new_choice
from core.chat.base.effects import Effects
from core.chat.base.services import ChatServices
from core.chat.base.state import ChatState
from core.chat.base.usual_turn import Session
from core.errors import Refusal
from core.forms import Field
from core.language import current_language, set_language, tr
from core.memory import space as spaces
from core.memory.space import Space
from core.messages.addresses import ROOM, Address
from core.messages.cards import Button, Card, Paragraphs, Text, Topic, Upload
from core.messages.events import ButtonPress, Event
from core.people import profile, rooms
from core.people.person import WEB, Account, Person, identify
from core.storage import installation

T = TypeVar("T")
DatabaseStep = Callable[[Connection], "Deferred | None"]
Deferred = Callable[[], Awaitable[DatabaseStep]]

QUESTION_LIFETIME_S = 900

ANSWER = "(answer)"  # The name of the form field that holds the answer to a question.
_ALWAYS_BARE = ("stop", "help", "rerun")  # The commands that never need a prefix.
_LONGEST_ANSWER = 20_000
WEB_BUTTON_S = 7 * 86_400


class IgnoreEvent(Exception):
    """Raised to drop an event without a reply. Only the given reason is stored."""


class PrivateRefusal(Refusal):
    """A refusal that is sent to the sender's private chat, even if they asked in another chat."""


@dataclass(slots=True)
class Turn:
    """The context in which one event is handled, with methods for replying to it."""

    db: Connection
    services: ChatServices
    effects: Effects
    event: Event
    person: Person
    state: ChatState
    agent_id: int | None  # The pressed button's agent, or else the chat's.
    # Set if this is a usual turn. It is as it was when this store operation began.
    usual: Session | None = None
    room: Person | None = None  # The room, once `space_owner` has loaded it.
    next_slot: str = ""  # The slot for the next card that has text.
    is_restarted: bool = False  # Whether its first answer was dropped because more parts came.
    set_by: Person | None = None  # The person who set the schedule, if it is a room's.
    is_agents_own: bool = False  # Whether the schedule is part of the agent's definition.
    is_paid_by_agent: bool = False  # Whether model calls use nobody's allowance.
    # Set if an owner's schedule or event is reaching a visitor. Each message then has this button.
    stop_button: Button | None = None

    @classmethod
    def begin(
        cls, db: Connection, services: ChatServices, effects: Effects, event: Event
    ) -> "Turn":
        """Starts a turn: identifies the sender, sets the language and loads the chat's state."""
        person, chat_state, usual = usual_turn.load(db, event) or (*_load_sender(db, event), None)
        set_language(person.language)
        if event.bound_to:  # The address overrides the stored state.
            chat_state = replace(chat_state, building=event.is_for_builder)
        return cls(db, services, effects, event, person, chat_state, chat_state.agent_id, usual)

    @property
    def is_in_room(self) -> bool:
        """Tells whether this is a shared chat that is not with the builder."""
        return not self.event.is_private and not self.state.building

    @property
    def redraws_cards(self) -> bool:
        """Tells whether the channel draws its cards again on each visit, as the site does."""
        channel = self.services.channels.get(self.event.address.channel)
        return channel is not None and channel.redraws_cards

    @property
    def is_on_site(self) -> bool:
        """Tells whether the event comes from a browser, which draws every form in its card."""
        return self.event.sender.messenger == WEB

    @property
    def space_owner(self) -> Person:
        """Returns the room or, outside rooms, the person. An agent uses their space and rights."""
        if not self.is_in_room or self.person.is_room:
            return self.person
        self.room = self.room or rooms.of(self.db, self.event)
        return self.room

    @property
    def speaker(self) -> str:
        """Returns the sender's name as the messenger shows it to others, not the profile name."""
        if self.person.is_room:
            return tr("Someone")
        account = self.person.account_of(self.event.sender)
        if self.is_on_site:  # A browser has no name of its own.
            chat = self.person.first_chat
            return (chat.name if chat else self.person.name) or tr("Someone")
        return account.name or tr("Someone")

    @property
    def author(self) -> Person:
        """Returns the person who caused the turn.

        They pay for it, and erasing their data also deletes what the turn stores.
        """
        return self.set_by or self.person

    def usable(self, agent_id: int | None) -> Agent:
        """Returns the agent. Raises NotFound unless the room, or else the person, may use it."""
        if self.usual and self.usual.agent.id == agent_id:
            return self.usual.agent
        return access.usable(self.db, self.space_owner, agent_id)

    def space_in(self, agent: Agent) -> Space:
        """Returns the space that the agent uses here: the room's or the person's."""
        if self.usual and self.usual.agent.id == agent.id:
            space = self.usual.space
        else:
            in_own_bot = bool(self.event.address.via)
            space = spaces.own(self.db, self.space_owner, agent, in_own_bot=in_own_bot)
        if self.event.is_private and not self.event.is_unprompted:
            account = self.person.account_of(self.event.sender)
            if account.is_chat:
                spaces.mark_chat(
                    self.db, space, account.id, in_own_bot=bool(self.event.address.via)
                )
        return space if self.space_owner is self.author else space.written_by(self.author.id)

    def own_space_in(self, agent: Agent) -> Space:
        """Returns the person's own space in the agent, even in a room."""
        return spaces.own(self.db, self.person, agent, in_own_bot=bool(self.event.address.via))

    def change_profile(self, field: profile.ProfileField, typed: str, of: Person) -> None:
        """Changes a profile field. Other agents' own bots then need consent to use it."""
        profile.change(self.db, of, field, typed)
        bot = own_bots.by_id(self.db, self.event.address.via)
        spaces.clear_only_in_own_bot(self.db, of.id, but_agent=bot.agent_id if bot else None)

    def admit_to(self, agent: Agent) -> None:
        """Raises a refusal if the author is blocked, or has no budget left for this agent."""
        self.refuse_if_blocked(agent)
        self.services.ledger.check(self.db, self._payer(agent.id))

    def _payer(self, agent_id: int | None, *, is_building: bool = False) -> Payer:
        return Payer(self.author, agent_id, is_building, self.is_agents_own, self.is_paid_by_agent)

    def refuse_if_blocked(self, agent: Agent) -> None:
        pseudonyms = self.services.ledger.pseudonyms
        if agent.has_blocks and blocks.covers(self.db, agent, pseudonyms.of(self.author)):
            if self.event.is_unprompted:
                raise IgnoreEvent("they are blocked")
            raise Refusal(tr("The managers of {agent} have closed it to you.", agent=agent.name))

    def chat_account(self) -> Account:
        """Returns the account and address that later receive what is set up in this chat."""
        account = self.space_owner.chat_for(self.event.sender)
        if self.is_in_room:
            return replace(account, address=self.event.address)
        if self.event.address.via or self.person.is_web_guest:
            return replace(account, address=self.event.sender.private)
        return account

    def main_bot(self) -> str:
        """Returns the link to the main bot."""
        return "".join(installation.get_lines(self.db, "start_link")[:1]).partition("?")[0]

    def require_main_bot(self) -> None:
        """Raises a refusal in an agent's own bot.

        The owner of that bot can read its chats, so nothing outside that agent may be shown there.
        """
        if self.event.address.via:
            raise Refusal(
                tr("This bot is for one agent. For that, open {link}", link=self.main_bot())
            )

    def require_at_most(self, characters: int) -> None:
        """Raises a refusal if the event's text is longer than the limit."""
        if len(self.event.text) > characters:
            count = format_decimal(characters, locale=current_language())
            raise Refusal(
                tr("That is more than {count} characters. Send it as a file.", count=count)
            )

    def after(
        self,
        work: Callable[[], Awaitable[T]],
        then: Callable[["Turn", T], Deferred | None],
        *,
        is_building: bool = False,
    ) -> Deferred:
        """Commits, runs slow work with no transaction open, and calls `then` with its result.

        `then` gets a refreshed turn, because rights may have changed meanwhile. Model calls that
        the work makes are charged to the turn's author.
        """

        async def deferred() -> DatabaseStep:
            set_language(self.person.language)
            charge_to(self._payer(self.agent_id, is_building=is_building))
            result = await work()
            return lambda db: then(self.refreshed(db), result)

        return deferred

    def commit_then(self, then: Callable[["Turn"], Deferred | None]) -> Deferred:
        """Commits what was done so far, so that a refusal in `then` cannot undo it."""
        return self.after(lambda: asyncio.sleep(0), lambda turn, _: then(turn))

    def refreshed(self, db: Connection | None = None) -> "Turn":
        """Returns the turn with its person and its chat's state read again."""
        fresh = Turn.begin(db or self.db, self.services, self.effects, self.event)
        return replace(
            self,
            db=fresh.db,
            person=fresh.person,
            state=fresh.state,
            usual=fresh.usual,
            room=None,
            next_slot="",
        )

    def without_values(self) -> "Turn":
        """Returns the turn without the form values that came with its button press."""
        if isinstance(self.event.body, ButtonPress):
            return replace(self, event=replace(self.event, body=ButtonPress(self.event.token)))
        return self

    def managed(self) -> Agent:
        """Returns the turn's agent, locked. Raises NotFound unless the person manages it."""
        return access.managed(self.db, self.person, self.agent_id)

    def in_private(self) -> "Turn":
        """Returns the same turn, moved to the sender's private chat."""
        return self if self.event.is_private else self._in_own_chat()

    def in_private_with_notice(self) -> "Turn":
        """Does the same, and says in a shared chat where the answer has gone."""
        if not self.event.is_private:
            self.say(tr("I have written to you in our direct chat."))
        return self.in_private()

    def in_chat(self) -> "Turn":
        """Returns the turn, moved to the chat with the agent if it comes from the site."""
        return self._in_own_chat() if self.event.bound_to else self

    def _in_own_chat(self) -> "Turn":
        if self.person.is_room:
            raise Refusal(tr("You are writing anonymously. For that, write to me in private."))
        # Consent to what the bot's owner may see can only be asked for in the private chat.
        if self.event.address.via:
            raise Refusal(tr("For that, write to me in private."))
        return self.moved_to(web_chats.with_agent(self.event))

    def moved_to(self, event: Event) -> "Turn":
        """Returns a new turn about the same agent, in the chat of the given event."""
        event = replace(event, is_group=False, message_id="")
        moved = Turn.begin(self.db, self.services, self.effects, event)
        return replace(moved, agent_id=self.agent_id)

    def leave_thread(self) -> None:
        """Moves the turn from a thread to its whole channel, and so to that channel's room."""
        self.event = replace(self.event, address=replace(self.event.address, thread=""))
        self.state = self.whole_chat_state()
        self.room = None

    def update_state(self, **changes: Any) -> None:
        """Changes and saves the state of this chat or thread."""
        self.state = replace(self.state, **changes)
        state.save(self.db, self.state)

    def await_answer(self, token: str) -> None:
        """Marks a question as open, so that the person's next message here answers it."""
        self.state = replace(self.state, question=token)
        state.set_question(self.db, self.state.key, self.person.id, token)

    def end_question(self) -> None:
        self.state = replace(self.state, question=None)
        state.end_question(self.db, self.state.key, self.person.id, self.event)

    def whole_chat_state(self) -> ChatState:
        """Returns the state of a shared chat as a whole, instead of the state of the thread."""
        return state.load(self.db, self.event.address.chat_key, None)

    def update_whole_chat_state(self, **changes: Any) -> None:
        """Changes and saves the state of a shared chat as a whole."""
        state.save(self.db, replace(self.whole_chat_state(), **changes))

    def say(self, *texts: Text | str, buttons: Sequence[Button] = ()) -> None:
        self.send(card(*texts, buttons=buttons))

    def upload(self, upload: Upload) -> None:
        self.send(Card(upload))

    def send(self, made: Card, to: Address | None = None) -> None:
        """Sends a card to `to`, or by default to the event's address."""
        event = self.event
        if to is None and self.next_slot and made.texts and not made.slot:
            made = replace(made, slot=self.next_slot)
            self.next_slot = ""
        if to is None and self.stop_button and made.texts:
            made = made.with_button(self.stop_button)
        if to is None and (event.is_group or event.is_unprompted):
            made = replace(made, reply_to=event.message_id, is_scheduled=event.is_unprompted)
        self.effects.send(self.db, to or event.address, made, event.sender.account)

    def button(
        self, label: str, does: Runnable, *, asks: str = "", **options: Unpack[ButtonOptions]
    ) -> Button:
        """Stores an action and returns its button.

        By default the button is about the turn's agent. In a private chat only that person can
        press it, and it is erased with their data. `asks` is the label of the answer that the
        action will ask for, so that a messenger with forms can collect the answer at once.
        """
        options.setdefault("only_for", self.person.id if self.event.is_private else None)
        options.setdefault("agent_id", self.agent_id)
        if self.redraws_cards:
            options.setdefault("lifetime_s", WEB_BUTTON_S)
        made = add_button(self.db, label, does, **options)
        if asks and not self.redraws_cards:
            return replace(made, fields=(Field(ANSWER, asks, "long_text", longest=3000),))
        return made

    def own_choice(self, lifetime_s: float | None = None) -> ButtonOptions:
        """Returns the options for a group of buttons. Only this person can press, and only one."""
        options = ButtonOptions(only_for=self.person.id, choice=new_choice())
        if lifetime_s is not None:
            options["lifetime_s"] = lifetime_s
        return options

    def ask(
        self,
        question: str,
        handler: AnswerHandler,
        *,
        quick_answers: Sequence[Button] = (),
        topic: Topic | None = None,
        lifetime_s: float = QUESTION_LIFETIME_S,
    ) -> Deferred | None:
        """Asks a question. The person answers with their next message or, on the site, a form."""
        if answer := (self.event.form_values or {}).get(ANSWER):
            return handler.action.given(answer=answer).run(self.without_values())
        is_form = self.is_on_site  # Two tabs may each have a question open.
        if is_form:  # No other message can be taken for its answer, so it can wait.
            lifetime_s = max(lifetime_s, WEB_BUTTON_S)
        options = self.own_choice(lifetime_s if is_form else QUESTION_LIFETIME_S)
        unanswered = handler.action.given(answer=None)
        send_button = self.button(tr("Send"), unanswered, **options | {"lifetime_s": lifetime_s})
        buttons = (*quick_answers, self.button(tr("Cancel"), cancel, **options))
        if is_form:
            field = Field(ANSWER, tr("Your answer"), "long_text", longest=_LONGEST_ANSWER)
            field = replace(field, is_secret=handler.action.takes_secret)
            self.send(
                Card(
                    Paragraphs((Text(question),), (replace(send_button, fields=(field,)), *buttons))
                )
            )
            return None
        self.await_answer(send_button.token)
        topic = topic or Topic("question", send_button.token)
        self.send(Card(Paragraphs((Text(question),), buttons, asks=True), topic=topic))
        return None

    def follow_up(self, like: Event, does: Runnable) -> None:
        """Queues an action as a separate event, so that a crash cannot lose it."""
        self.effects.enqueue(self.db, self.event_for(like, does))

    def event_for(self, like: Event, does: Runnable) -> Event:
        """Returns an event in which this person presses a hidden button, in the chat of `like`."""
        token = self.button("", does, **self.own_choice()).token
        return Event(
            f"{like.id}+",
            like.sender,
            like.address,
            ButtonPress(token),
            bound_to=like.bound_to,
            command_prefix=like.command_prefix,
        )

    def confirm(
        self, texts: Sequence[Text | str], label: str, does: Runnable, no: str = ""
    ) -> None:
        """Shows a button that runs the action, and one that cancels, labelled `no` or Cancel."""
        options = self.own_choice(QUESTION_LIFETIME_S)
        yes = replace(self.button(label, does, **options), is_primary=True)
        self.say(*texts, buttons=[yes, self.button(no or tr("Cancel"), cancel, **options)])

    def spell(self, command: str) -> str:
        """Returns a command as the person must type it in this chat."""
        prefix = self.event.command_prefix
        if prefix.startswith("@") and self.takes_bare(command):
            return command
        return f"{prefix}{command}"

    def takes_bare(self, command: str) -> bool:
        """Tells whether this command can be typed here without a prefix.

        In a chat with an agent most cannot, because "New" may be the answer to "new or returning
        patient?".
        """
        return self.agent_id is None or self.state.building or command in _ALWAYS_BARE

    def date(self, moment: float) -> str:
        """Formats a timestamp as a date, in the person's time zone and the current language."""
        day = datetime.fromtimestamp(moment, self.person.zone)
        return format_date(day, "d MMM y", locale=current_language())


def _load_sender(db: Connection, event: Event) -> tuple[Person, ChatState]:
    person = rooms.of(db, event) if event.sender.messenger == ROOM else identify(db, event.sender)
    account_id = person.account_of(event.sender).id if event.is_private else None
    return person, state.load(db, event.state_key, account_id, event, person.id)


def card(*texts: Text | str, buttons: Sequence[Button] = (), slot: str = "") -> Card:
    """Returns a card with these paragraphs and buttons. Empty paragraphs are left out."""
    shown = (Text(each) if isinstance(each, str) else each for each in texts)
    return Card(
        Paragraphs(tuple(each for each in shown if each.text or each.label), tuple(buttons)),
        slot=slot,
    )


@action("cancel")
def cancel(turn: Turn) -> None:
    turn.say(tr("Cancelled."))
