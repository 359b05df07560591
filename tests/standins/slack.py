"""Slack's Web API and Socket Mode, for an app made from our manifest."""

import asyncio
import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from bots.slack.manifest import EVENTS, SCOPES
from tests.standins.server import eventually
from tests.standins.slack_rules import blocks_are_valid, modal_is_valid, pings, shown

BOT_TOKEN = "xoxb-stand-in"
APP_TOKEN = "xapp-stand-in"
BOT = "UBOT"
TEAM = "THOME"
CHANNEL = "CGENERAL"

_SCOPE_OF = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.open": "im:write",
    "users.info": "users:read",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
}


class Refused(Exception):
    pass


@dataclass
class Posted:
    channel: str
    thread: str | None
    ts: str
    fallback: str = ""
    blocks: list = field(default_factory=list)
    unfurls: bool = False
    file: tuple | None = None
    is_read: bool = False

    @property
    def text(self):
        return shown(self.blocks) or self.fallback

    @property
    def buttons(self):
        rows = [block["elements"] for block in self.blocks if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}

    @property
    def pings(self):
        return pings(self.fallback, self.blocks)


class SlackServer:
    def __init__(self):
        self.url = ""
        self.posted = []
        self.refused = []
        self.acknowledged = {}
        self.users = {}
        self.will_fail = defaultdict(list)  # By method: an error's name, or a whole response.
        self.files = {}
        self.modals = []
        self.triggers = set()
        self._socket = None
        self._uploads = {}
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26)
        self.app.router.add_route("*", "/api/{method}", self._handle)
        self.app.router.add_get("/socket", self._connect)
        self.app.router.add_post("/upload/{id}", self._receive)
        self.app.router.add_get("/files/{id}", self._download)

    def user(self, user_id, name, **facts):
        known = {"id": user_id, "team_id": TEAM, "name": name.lower(), "real_name": name}
        self.users[user_id] = {**known, "tz": "Europe/Rome", "locale": "en-US", **facts}
        return User(self, user_id)

    def new_ts(self):
        return f"1800000000.{next(self._ids):06}"

    def keep_file(self, name, content):
        self.files[file_id := f"F{next(self._ids)}"] = content
        url = f"{self.url}/files/{file_id}"
        return {"id": file_id, "name": name, "size": len(content), "url_private": url}

    async def push(self, kind, payload):
        await eventually(lambda: self._socket is not None and not self._socket.closed)
        envelope_id = f"envelope-{next(self._ids)}"
        await self._socket.send_json({"type": kind, "envelope_id": envelope_id, "payload": payload})
        return envelope_id

    async def deliver(self, kind, payload):
        envelope_id = await self.push(kind, payload)
        await eventually(lambda: envelope_id in self.acknowledged)
        return self.acknowledged[envelope_id]

    def wrapped(self, event):
        surface = {"channel": "channels", "im": "im"}.get(event.get("channel_type"))
        assert (f"message.{surface}" if event["type"] == "message" else event["type"]) in EVENTS
        ids = {"team_id": TEAM, "event_id": f"Ev{next(self._ids)}"}
        return {"type": "event_callback", **ids, "event": event}

    async def emit(self, event):
        await self.deliver("events_api", self.wrapped(event))

    async def _connect(self, request):
        socket = web.WebSocketResponse()
        try:
            await socket.prepare(request)
            await socket.send_json({"type": "hello"})
        except ConnectionError:  # The service was stopped while it was still connecting.
            return web.Response()
        self._socket = socket
        try:
            async for message in socket:
                if message.type == WSMsgType.TEXT:
                    answer = message.json()
                    self.acknowledged[answer["envelope_id"]] = answer.get("payload")
        finally:
            self._socket = None if self._socket is socket else self._socket
        return socket

    async def _download(self, request):
        stored = self.files[request.match_info["id"]]
        is_allowed = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if isinstance(stored, web.Response):
            return stored
        if not is_allowed or "files:read" not in SCOPES:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        return web.Response(body=stored)

    async def _receive(self, request):
        self._uploads[request.match_info["id"]]["content"] = await request.read()
        return web.Response(text="OK")

    async def _handle(self, request):
        method, arguments = request.match_info["method"], dict(request.query)
        if request.content_type == "application/json" and request.can_read_body:
            arguments |= await request.json()
        else:
            arguments |= await request.post()
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if self.will_fail[method]:
            failure = self.will_fail[method].pop(0)
            is_named = isinstance(failure, str)
            return web.json_response({"ok": False, "error": failure}) if is_named else failure
        try:
            if _SCOPE_OF.get(method, SCOPES[0]) not in SCOPES:
                raise Refused("missing_scope")
            result = getattr(self, f"_{method.replace('.', '_')}")(arguments)
        except Refused as refusal:
            self.refused.append(f"{method}: {refusal}")
            return web.json_response({"ok": False, "error": str(refusal)})
        return web.json_response({"ok": True, **result})

    def _auth_test(self, arguments):
        return {"user_id": BOT, "bot_id": "BBOT", "team_id": TEAM}

    def _apps_connections_open(self, arguments):
        return {"url": f"{self.url.replace('http', 'ws')}/socket"}

    def _users_info(self, arguments):
        if arguments["user"] not in self.users:
            raise Refused("user_not_found")
        return {"user": self.users[arguments["user"]]}

    def _views_open(self, arguments):
        if arguments["trigger_id"] not in self.triggers:
            raise Refused("exchanged_trigger_id")
        self.triggers.remove(arguments["trigger_id"])
        if not modal_is_valid(arguments["view"]):
            raise Refused("invalid_arguments")
        self.modals.append(arguments["view"])
        return {}

    def _conversations_open(self, arguments):
        return {"channel": {"id": f"D{arguments['users']}"}}

    def _content(self, arguments):
        text, blocks = arguments.get("text", ""), arguments.get("blocks")
        if not arguments["channel"].startswith(("C", "D")):
            raise Refused("channel_not_found")
        if blocks is not None and not blocks_are_valid(blocks):
            raise Refused("invalid_blocks")
        if not text and not blocks:
            raise Refused("no_text")
        if len(text) > (4000 if blocks else 40_000):
            raise Refused("msg_too_long")
        return {"fallback": text, "blocks": blocks or []}

    def _chat_postMessage(self, arguments):
        unfurls = {arguments.get("unfurl_links"), arguments.get("unfurl_media")} != {False}
        where = (arguments["channel"], arguments.get("thread_ts"), self.new_ts())
        self.posted.append(posted := Posted(*where, **self._content(arguments), unfurls=unfurls))
        if posted.channel == CHANNEL:  # Slack tells an app of its own messages too.
            echo = {"type": "message", "channel_type": "channel", "channel": CHANNEL, "user": BOT}
            echo |= {"bot_id": "BBOT", "ts": posted.ts, "thread_ts": posted.thread, "text": "x"}
            self._echo = asyncio.create_task(self.push("events_api", self.wrapped(echo)))
        return {"ts": posted.ts, "channel": posted.channel}

    def _chat_update(self, arguments):
        for posted in self.posted:
            if (posted.channel, posted.ts) == (arguments["channel"], arguments["ts"]):
                vars(posted).update(self._content(arguments), is_read=False)
                return {"ts": posted.ts}
        raise Refused("message_not_found")

    def _files_getUploadURLExternal(self, arguments):
        self._uploads[file_id := f"F{next(self._ids)}"] = arguments
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def _files_completeUploadExternal(self, arguments):
        [file] = json.loads(arguments["files"])
        upload = self._uploads[file["id"]]
        if not arguments["channel_id"].startswith(("C", "D")):
            raise Refused("invalid_channel")
        where = (arguments["channel_id"], arguments.get("thread_ts"), self.new_ts())
        self.posted.append(Posted(*where, file=(upload["filename"], upload["content"])))
        return {"files": [file]}


@dataclass
class User:
    """Someone in one place: their direct chat, or a thread."""

    server: SlackServer
    id: str
    thread: str | None = None

    @property
    def channel(self):
        return CHANNEL if self.thread else f"D{self.id}"

    @property
    def messages(self):
        here = (self.channel, self.thread)
        return [each for each in self.server.posted if (each.channel, each.thread) == here]

    def joins(self, other):
        return User(self.server, self.id, other.thread)

    async def mentions(self, text):
        """Starts a thread, and returns this person in it."""
        ts = self.server.new_ts()
        message = {"user": self.id, "channel": CHANNEL, "ts": ts, "text": f"<@{BOT}> {text}"}
        await self.server.emit({"type": "message", "channel_type": "channel", **message})
        await self.server.emit({"type": "app_mention", **message})
        return User(self.server, self.id, ts)

    async def writes(self, text, **more):
        where = {"channel": self.channel, "channel_type": "channel" if self.thread else "im"}
        where |= {"thread_ts": self.thread} if self.thread else {}
        message = {"type": "message", "user": self.id, "ts": self.server.new_ts(), "text": text}
        await self.server.emit({**message, **where, **more})

    async def attaches(self, name, content, text=""):
        await self.writes(text, subtype="file_share", files=[self.server.keep_file(name, content)])

    async def commands(self, text):
        body = {"command": "/inglenook", "text": text, "user_id": self.id, "team_id": TEAM}
        body |= {"channel_id": self.channel, "trigger_id": self.server.new_ts()}
        return await self.server.deliver("slash_commands", body)

    async def presses(self, label):
        posted = next(each for each in self.messages[::-1] if label in each.buttons)
        body = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": self.id},
            "channel": {"id": posted.channel},
            "message": {"ts": posted.ts, **({"thread_ts": posted.thread} if posted.thread else {})},
            "actions": [{**posted.buttons[label], "action_ts": self.server.new_ts()}],
        }
        self.server.triggers.add(trigger := self.server.new_ts())
        await self.server.deliver("interactive", {**body, "trigger_id": trigger})

    async def submits(self, **typed):
        view, values = self.server.modals.pop(), {}
        for block in view["blocks"]:
            kind, value = block["element"]["type"], typed.get(block["block_id"])
            assert value or block["optional"]
            key = {"static_select": "selected_option", "datepicker": "selected_date"}.get(
                kind, "value"
            )
            state = {"value": value} if value and kind == "static_select" else value
            values[block["block_id"]] = {block["element"]["action_id"]: {"type": kind, key: state}}
        view = {**view, "id": self.server.new_ts(), "state": {"values": values}}
        body = {
            "type": "view_submission",
            "team": {"id": TEAM},
            "user": {"id": self.id},
            "view": view,
        }
        await self.server.deliver("interactive", body)

    async def reads(self, words=""):
        def unread():
            return next((m for m in self.messages if not m.is_read and words in m.text), None)

        message = await eventually(unread)
        message.is_read = True
        return message

    async def says(self, text, expecting=""):
        await self.writes(text)
        return await self.reads(expecting)
