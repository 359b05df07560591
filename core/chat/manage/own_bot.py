"""`/bot`: connects and disconnects an agent's own bot, which its owner creates in the messenger."""

from sqlalchemy import Connection

from core.agents import access, destinations, own_bots
from core.agents.access import Agent
from core.agents.own_bots import OwnBot
from core.chat.base import alerts
from core.chat.base.actions import action, on_answer
from core.chat.base.buttons import LIFETIME_S
from core.chat.base.cards import Texts, heading
from core.chat.base.services import ChatServices
from core.chat.base.turn import Deferred, IgnoreEvent, Turn
from core.delivery.channel import BotIdentity, BotMaker
from core.errors import Refusal
from core.language import tr
from core.messages.addresses import Address
from core.messages.cards import Card, Deletion, Text
from core.staff import records as staff_records


def _owned(turn: Turn) -> Agent:
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    if not agent.published:
        raise Refusal(tr("Publish the agent first."))
    return agent


def _maker(turn: Turn) -> tuple[str, BotMaker]:
    """Returns the name and the `BotMaker` of the channel that supports own bots."""
    for channel in turn.services.channels.values():
        if channel.bot_maker:
            return channel.name, channel.bot_maker
    raise Refusal(tr("The operator has not connected Telegram, so there can be no bot."))


@action("show_bot", needs_main_bot=True)
def show_bot(turn: Turn) -> None:
    turn = turn.in_private()
    agent = _owned(turn)
    (channel, maker) = _maker(turn)
    texts: Texts = [heading(tr("A Telegram bot for {agent}", agent=agent.name))]
    buttons = [turn.button(tr("Enter a token"), ask_for_bot_token, asks=tr("The bot's token"))]
    if bot := own_bots.of_agent(turn.db, agent.id):
        rejected = tr("Telegram has rejected its token. Enter the new one from BotFather.")
        texts += [Text(bot.link, "link"), "" if bot.sealed else rejected]
        buttons.append(turn.button(tr("Disconnect it"), ask_to_disconnect_bot))
        turn.say(*texts, buttons=buttons)
        return
    texts.append(tr("With a bot of its own, people find the agent under its own name."))
    is_linked = any(a.address and a.address.channel == channel for a in turn.person.accounts)
    if is_linked and (link := maker.link_to_make(str(agent.slug), agent.name)):
        own_bots.add_pending(turn.db, agent, turn.person, channel)
        texts += [tr("Open this and confirm, and it starts by itself:"), Text(link, "link")]
    texts.append(tr("For a bot that you have made with @BotFather, enter its token."))
    turn.say(*texts, buttons=buttons)


@action("ask_for_bot_token", needs_main_bot=True)
def ask_for_bot_token(turn: Turn) -> Deferred | None:
    _owned(turn)
    question = tr("Send the bot's token. It is stored encrypted, and is never shown again.")
    return turn.in_private().ask(question, on_answer(enter_bot_token), lifetime_s=LIFETIME_S)


@action("enter_bot_token", takes_secret=True)
def enter_bot_token(turn: Turn, answer: str) -> Deferred:
    _owned(turn)
    maker = _maker(turn)[1]
    if turn.event.message_id:
        turn.send(Card(Deletion(turn.event.message_id)))

    async def identify() -> BotIdentity | Refusal:
        try:
            return await maker.identify(answer.strip())
        except Refusal as refusal:
            return refusal

    def connect(turn: Turn, found: BotIdentity | Refusal) -> Deferred | None:
        if isinstance(found, BotIdentity):
            _connect(turn, found)
            return None
        # Without a new question, their next try would go to a model as an ordinary message.
        return turn.ask(str(found), on_answer(enter_bot_token), lifetime_s=LIFETIME_S)

    return turn.after(identify, connect)


def on_bot_created(turn: Turn, bot_id: str) -> Deferred | None:
    """Connects a bot that a manager has just created.

    This event also comes when a bot's token or owner has changed. If the sender does not manage the
    bot's agent, the bot is marked as rejected.
    """
    maker = _maker(turn)[1]
    known = own_bots.by_id(turn.db, bot_id)
    turn.agent_id = known.agent_id if known else own_bots.pending_agent_id(turn.db, turn.person)
    if not access.manages(turn.db, turn.person, turn.agent_id):
        if known:  # The bot's new owner could read what people write to it.
            own_bots.mark_rejected(turn.db, known)
            _tell_of_rejection(turn.db, turn.services, known)
            return None
        raise IgnoreEvent("nobody asked for that bot")
    return turn.after(lambda: maker.made(bot_id), _connect)


def _connect(turn: Turn, bot: BotIdentity) -> None:
    agent = _owned(turn)
    channel = _maker(turn)[0]
    keyring = turn.services.runtime.keyring
    _move_from_old_bot(turn, agent, channel, new_bot_id=bot.id)
    own_bots.put(turn.db, keyring, agent, channel, bot.id, bot.link, bot.token)
    turn.say(tr("{agent} now has a bot of its own:", agent=agent.name), Text(bot.link, "link"))


def _move_from_old_bot(turn: Turn, agent: Agent, channel: str, new_bot_id: str = "") -> None:
    """Moves schedules and staff requests from the agent's current bot to another bot.

    `new_bot_id` is "" for the main bot.
    """
    if (old := own_bots.of_agent(turn.db, agent.id)) and old.id != new_bot_id:
        chats = Address(channel, "", via=old.id).chat_key.removesuffix("/")
        destinations.move(turn.db, chats, via=new_bot_id)
        staff_records.change_bot(turn.db, agent.id, old.id, new_bot_id)


@action("ask_to_disconnect_bot")
def ask_to_disconnect_bot(turn: Turn) -> None:
    warning = tr(
        "Disconnect the bot of {agent}? It stops answering. People keep their memory, and can go"
        " on in the main bot.",
        agent=_owned(turn).name,
    )
    turn.confirm([warning], tr("Disconnect it"), disconnect_bot)


@action("disconnect_bot")
def disconnect_bot(turn: Turn) -> None:
    agent = _owned(turn)
    _move_from_old_bot(turn, agent, _maker(turn)[0])
    own_bots.remove(turn.db, agent)
    turn.say(tr("The bot is disconnected."))


def on_token_rejected(db: Connection, services: ChatServices, bot: OwnBot) -> None:
    if own_bots.mark_rejected(db, bot):
        _tell_of_rejection(db, services, bot)


def _tell_of_rejection(db: Connection, services: ChatServices, bot: OwnBot) -> None:
    def words() -> str:
        return tr(
            "⚠️ The bot of {agent} no longer answers, since its token or its owner has changed."
            " Send /bot to connect it again.",
            agent=bot.name,
        )

    alerts.tell(db, services, bot.agent_id, words)
