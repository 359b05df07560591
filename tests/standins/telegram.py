"""The Bot API, refusing what Telegram refuses."""

import asyncio
import contextlib
import itertools
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.server import eventually

TOKEN = "4242:stand-in-token"
USERNAME = "desk_bot"
_ME = {"id": 4242, "is_bot": True, "first_name": "Desk", "username": USERNAME}
_ENTITIES = {
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"),
    *("blockquote", "expandable_blockquote", "text_mention", "custom_emoji", "date_time", "url"),
}


class Refused(Exception):
    def __init__(self, description, code=400, **parameters):
        self.description, self.code, self.parameters = description, code, parameters


@dataclass
class Sent:
    id: int
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    previews_links: bool = False
    document: tuple | None = None
    table: list | None = None
    is_read: bool = False


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def checked_content(parameters):
    text = parameters.get("text", "")
    if "parse_mode" in parameters:
        raise Refused("Bad Request: this stand-in cannot parse entities")
    if not text.strip():
        raise Refused("Bad Request: message text is empty")
    if _units(text) > 4096:
        raise Refused("Bad Request: message is too long")
    entities = json.loads(parameters.get("entities", "[]"))
    boundaries = {0, *itertools.accumulate(map(_units, text))}
    for entity in entities:
        ends = {entity["offset"], entity["offset"] + entity["length"]}
        if entity["type"] not in _ENTITIES or not ends <= boundaries:
            raise Refused("Bad Request: can't parse entities")
        if entity["type"] == "text_link" and ":" not in entity.get("url", ""):
            raise Refused("Bad Request: entity URL is invalid")
    rows = json.loads(parameters.get("reply_markup", "{}")).get("inline_keyboard", [])
    keys = [key for row in rows for key in row]
    if len(keys) > 100 or any(len(row) > 8 for row in rows):
        raise Refused("Bad Request: reply markup is too long")
    for key in keys:
        if "web_app" in key and not key["web_app"]["url"].startswith("https://"):
            raise Refused("Bad Request: only HTTPS links are allowed")
        key["callback_data"] = key.get("callback_data") or ("web_app" in key and "app")
    if not all(key.get("text") and 1 <= len(key["callback_data"].encode()) <= 64 for key in keys):
        raise Refused("Bad Request: BUTTON_DATA_INVALID")
    return {
        "text": text,
        "entities": entities[:100],
        "buttons": {key["text"]: key["callback_data"] for key in keys},
        "previews_links": not json.loads(parameters.get("link_preview_options", "{}")).get(
            "is_disabled"
        ),
    }


class TelegramServer:
    def __init__(self):
        self.pending = []
        self.chats = defaultdict(list)
        self.drafts = defaultdict(list)
        self.refused = []
        self.answered_presses = []
        self.will_refuse = defaultdict(list)  # By method.
        self.blocked_by = set()
        self.deleted = []
        self.polls = 0
        self._known_chats = set()
        self._files = {}
        self._ids = itertools.count(1000)
        self._arrived = asyncio.Event()
        self.app = web.Application(client_max_size=50 * 2**20)
        self.app.router.add_post("/bot{token}/{method}", self._handle)
        self.app.router.add_get(f"/file/bot{TOKEN}/{{path}}", self._download)

    def user(self, user_id, name):
        return User(
            self, {"id": user_id, "is_bot": False, "first_name": name, "language_code": "en"}
        )

    def push(self, **update):
        self.pending.append({"update_id": next(self._ids), **update})
        self._arrived.set()

    def push_message(self, who, chat=None, **content):
        chat = chat or {"id": who["id"], "type": "private"}
        self._known_chats.add(chat["id"])
        envelope = {"message_id": next(self._ids), "date": int(time.time()), "chat": chat}
        self.push(message={**envelope, "from": who, **content})

    def keep_file(self, name, content, size=None):
        file_id = f"file{next(self._ids)}"
        self._files[file_id] = content
        described = {"file_name": name, "file_size": size or len(content)}
        return {"file_id": file_id, "file_unique_id": file_id, **described}

    async def _download(self, request):
        return web.Response(body=self._files[request.match_info["path"]])

    async def _handle(self, request):
        method = request.match_info["method"]
        try:
            if request.match_info["token"] != TOKEN:
                raise Refused("Unauthorized", 401)
            if self.will_refuse[method]:
                raise self.will_refuse[method].pop(0)
            try:
                result = await getattr(self, f"_{method}")(dict(await request.post()))
            except Refused as refusal:
                if refusal.code == 400 and "not modified" not in refusal.description:
                    self.refused.append(f"{method}: {refusal.description}")
                raise
        except Refused as refusal:
            body = {"error_code": refusal.code, "description": refusal.description}
            body = {"ok": False, **body, "parameters": refusal.parameters}
            return web.json_response(body, status=refusal.code)
        return web.json_response({"ok": True, "result": result})

    def _chat(self, parameters):
        chat_id = int(parameters["chat_id"])
        if chat_id in self.blocked_by or chat_id not in self._known_chats:
            raise Refused("Forbidden: bot was blocked by the user", 403)
        return chat_id

    def _as_message(self, chat_id, sent):
        return {"message_id": sent.id, "date": 1, "chat": {"id": chat_id, "type": "private"}}

    async def _getMe(self, parameters):
        return _ME

    async def _getUpdates(self, parameters):
        self.polls += 1
        offset = int(parameters.get("offset", 0))
        self.pending = [update for update in self.pending if update["update_id"] >= offset]
        if not self.pending:
            self._arrived.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), int(parameters.get("timeout", 0)))
        return self.pending[:100]

    async def _sendMessage(self, parameters):
        chat_id = self._chat(parameters)
        self.chats[chat_id].append(sent := Sent(next(self._ids), **checked_content(parameters)))
        return self._as_message(chat_id, sent)

    async def _editMessageText(self, parameters):
        chat_id, content = self._chat(parameters), checked_content(parameters)
        for sent in self.chats[chat_id]:
            if sent.id == int(parameters["message_id"]):
                if content.items() <= vars(sent).items():
                    raise Refused("Bad Request: message is not modified")
                vars(sent).update(content, is_read=False)
                return self._as_message(chat_id, sent)
        raise Refused("Bad Request: message to edit not found")

    async def _sendMessageDraft(self, parameters):
        chat_id, text = self._chat(parameters), parameters.get("text", "")
        if chat_id < 0 or not int(parameters["draft_id"]) or _units(text) > 4096:
            raise Refused("Bad Request: invalid draft")
        self.drafts[chat_id].append(text)
        return True

    async def _sendRichMessage(self, parameters):
        chat_id, rich = self._chat(parameters), json.loads(parameters["rich_message"])
        if len(rich.keys() & {"markdown", "html", "blocks"}) != 1:
            raise Refused("Bad Request: exactly one of markdown, html and blocks is needed")
        [block] = rich["blocks"]
        cells = block["cells"]
        are_aligned = all(cell.keys() >= {"align", "valign"} for row in cells for cell in row)
        if block["type"] != "table" or len(cells) > 500 or len(cells[0]) > 20 or not are_aligned:
            raise Refused("Bad Request: can't parse rich message")
        table = [[cell["text"] for cell in row] for row in cells]
        self.chats[chat_id].append(sent := Sent(next(self._ids), table=table))
        return self._as_message(chat_id, sent)

    async def _deleteMessage(self, parameters):
        self.deleted.append((self._chat(parameters), int(parameters["message_id"])))
        return True

    async def _sendDocument(self, parameters):
        chat_id = self._chat(parameters)
        part = parameters[parameters["document"].removeprefix("attach://")]
        with part.file:
            content = part.file.read()
        if not content:
            raise Refused("Bad Request: file must be non-empty")
        self.chats[chat_id].append(sent := Sent(next(self._ids), document=(part.filename, content)))
        return self._as_message(chat_id, sent)

    async def _answerCallbackQuery(self, parameters):
        self.answered_presses.append(parameters["callback_query_id"])
        return True

    async def _getFile(self, parameters):
        file_id = parameters["file_id"]
        if len(self._files[file_id]) > 20 * 2**20:
            raise Refused("Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": file_id}


class User:
    def __init__(self, server, profile):
        self.server, self.profile = server, profile
        self.messages = server.chats[profile["id"]]

    def writes(self, text=None, **content):
        self.server.push_message(self.profile, **content, **({"text": text} if text else {}))

    def attaches(self, name, content, caption="", size=None):
        self.writes(document=self.server.keep_file(name, content, size), caption=caption)

    def presses(self, label):
        data = next(each.buttons[label] for each in self.messages[::-1] if label in each.buttons)
        query = {"id": str(next(self.server._ids)), "chat_instance": "1", "data": data}
        self.server.push(callback_query={**query, "from": self.profile})

    async def reads(self, words=""):
        """The first unread message that holds the words."""

        def unread():
            return next((m for m in self.messages if not m.is_read and words in m.text), None)

        message = await eventually(unread)
        message.is_read = True
        return message

    async def says(self, text, expecting=""):
        self.writes(text)
        return await self.reads(expecting)
