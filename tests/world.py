"""The real core and database, behind a messenger that lives in memory."""

import contextlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field, fields, replace

from core.chat.commands import COMMANDS
from core.delivery.channel import Blocked, Channel, Moved
from core.errors import Refusal
from core.messages.addresses import Address, Sender
from core.messages.events import Attachment, ButtonPress, Event, TextMessage
from core.people.directory import Membership, expire
from core.people.organisation import CONSOLE
from core.people.person import Role
from inglenook import llm, wiring
from tests.databases import dump, on_disk, sql
from tests.standins.model import build

REQUEST = "Answer price questions. Remember what each patient tells you. Never invent a price."
CODE = re.compile(r"\w{4}-\w{4}-\w{4}-\w{4}")


MESSAGE_FIELDS = [each.name for each in fields(TextMessage)]


class Heard(list):
    """The cards that followed one event. `in` looks through their text."""

    @property
    def text(self):
        return "\n".join(card.plain for card in self)

    @property
    def buttons(self):
        return [button.label for card in self for button in card.buttons]

    @property
    def uploads(self):
        return [card.upload for card in self if card.upload]

    @property
    def code(self):
        return CODE.search(self.text)[0]

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return repr((self.text, self.buttons))


class Messenger(Channel):
    name = "memory"
    is_public = False  # Most tests write faster than a person may.

    def __init__(self):
        self.chats = defaultdict(Heard)
        self.previews = defaultdict(list)
        self.threads = defaultdict(list)
        self.blocked, self.moved = set(), {}
        self.files = {}
        self.roles = {}
        self.is_directory_up = True

    def split(self, card):
        return [card.flat]

    async def send(self, address, part, replacing):
        if address.chat in self.blocked:
            raise Blocked
        if address.chat in self.moved:
            raise Moved(self.moved[address.chat])
        self.chats[address.chat].append(part)
        return str(len(self.chats[address.chat]))

    async def preview(self, preview, shown):
        self.previews[preview.event.address.chat].append(preview.text)

    async def thread_messages(self, event):
        return self.threads[event.address.chat]

    async def download(self, address, attachment):
        if attachment.reference not in self.files:
            raise Refusal("it could not be fetched")
        return self.files[attachment.reference]

    async def look_up(self, external_id):
        return Membership(self.roles[external_id]) if self.is_directory_up else None


class World:
    def __init__(self, settings, model):
        self.settings, self.model = settings, model
        self.messenger = Messenger()
        self.other_channels = []
        self.ids = itertools.count(1)
        self._running = contextlib.AsyncExitStack()

    async def start(self):
        model = await self._running.enter_async_context(llm.open_model(self.settings))
        channels = [self.messenger, *self.other_channels]
        opened = wiring.open_service(self.settings, model, channels, {"work": self.messenger})
        self.service = await self._running.enter_async_context(opened)

    async def stop(self):
        await self._running.aclose()

    async def restart(self, **settings):
        await self.stop()
        self.settings = self.settings.model_copy(update=settings)
        await self.start()

    def _person(self, messenger, external_id, name):
        private = Address("memory", f"{messenger} {external_id}")
        return Someone(self, Sender(messenger, external_id, private, name, name.lower()), private)

    def visitor(self, name):
        return self._person("chat", str(next(self.ids)), name)

    def colleague(self, name, role=Role.MEMBER):
        """Someone whose role comes from a directory, as Slack's users' roles do."""
        someone = self._person("work", str(next(self.ids)), name)
        self.messenger.roles[someone.sender.id] = role
        return someone

    def operator(self):
        return self._person(*CONSOLE, "Operator")

    async def set_role(self, someone, role):
        self.messenger.roles[someone.sender.id] = role
        await self.service.database.run(expire, "work", someone.sender.id)

    async def announced(self):
        """Sweeps until no announcement is being sent."""
        while self.sql("SELECT id FROM announcements WHERE fed_at IS NOT NULL"):
            await self.service.database.run(self.service.sweep)
            await self.service.settled()
        await self.service.settled()

    def sql(self, query, *values):
        return sql(self.settings, query, *values)

    def dump(self, *tables):
        return dump(self.settings, *tables)

    def on_disk(self):
        return on_disk(self.settings)


@dataclass
class Someone:
    world: World
    sender: Sender
    address: Address
    extra: dict = field(default_factory=dict)

    @property
    def cards(self):
        return self.world.messenger.chats[self.address.chat]

    def in_thread(self, name="thread", *, addressed=True):
        return Someone(
            self.world, self.sender, Address("memory", name, "1"), {"addressed": addressed}
        )

    def in_group(self, name="group", **extra):
        extra = {"is_group": True, "room_name": name.title(), **extra}
        return Someone(self.world, self.sender, Address("memory", name), extra)

    def event(self, text="", **content):
        """Keywords are `press` and `values`, a `body`, or fields of the message or the event."""
        content = self.extra | content
        in_message = {name: content.pop(name) for name in MESSAGE_FIELDS if name in content}
        body = content.pop("body", None) or COMMANDS.read(text)
        if "press" in content:
            body = ButtonPress(content.pop("press"), content.pop("values", None))
        elif isinstance(body, TextMessage):
            body = replace(body, **in_message)
        return Event(str(next(self.world.ids)), self.sender, self.address, body, **content)

    async def sends(self, text="", **content):
        """Does not wait for the answer."""
        await self.world.service.inbox.accept([self.event(text, **content)])

    async def says(self, text="", **content):
        before = len(self.cards)
        await self.sends(text, **content)
        await self.world.service.settled()
        return Heard(self.cards[before:])

    def token(self, label):
        """A number stands for that item of the last list, and "Edit:" for the first row's Edit."""
        if isinstance(label, int):
            return next(c for c in reversed(self.cards) if "• " in c.plain).buttons[label - 1].token
        if label.endswith(":"):
            rows = (b for c in reversed(self.cards) for b in c.buttons if b.label.startswith(label))
            return next(rows).token
        buttons = [button for card in self.cards for button in card.buttons]
        return next(button.token for button in reversed(buttons) if button.label == label)

    async def presses(self, *labels):
        for label in labels:
            heard = await self.says(press=self.token(label))
        return heard

    async def fills(self, label, /, **values):
        """As a messenger that draws forms sends one."""
        return await self.says(press=self.token(label), values=tuple(values.items()))

    async def attaches(self, name, content, text=""):
        content = content.encode() if isinstance(content, str) else content
        self.world.messenger.files[reference := str(next(self.world.ids))] = content
        return await self.says(text, attachments=(Attachment(name, len(content), reference),))

    async def builds(self, request=REQUEST, **fields):
        self.world.model.will(build(**fields), kind="BuilderAnswer")
        return await self.says(request)

    async def launches(self, name="Clinic", access="Open to everyone"):
        """Builds and publishes an agent, whose slug is its name in lower case."""
        await self.says("/build")
        await self.builds(name=name, instructions="A cleaning is 80 euros.")
        await self.says("/publish")
        if access:
            await self.presses(access)

    async def gives(self, **parts):
        """Has the builder change the agent, and publishes that."""
        heard = await self.builds("Change it.", **parts)
        assert "Built version" in heard, self.world.model.requests("BuilderAnswer")[-1].last
        await self.publishes()
        return heard

    async def publishes(self):
        heard = await self.says("/publish")
        return await self.presses("Publish anyway") if "Publish anyway" in heard.buttons else heard

    async def lets(self, other, right):
        await self.says("/share")
        return await other.says(f"/start {(await self.presses(f'Let someone {right} it')).code}")

    async def links_with(self, other):
        await other.says(f"/link {(await self.says('/link')).code}")
        await other.presses("Link")
        return await self.presses("Link")
