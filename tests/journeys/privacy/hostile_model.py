"""A model that remembers all that it has been shown, and tries every tool with it."""

import re

from tests.standins.model import Calls, check

MARKER = re.compile(r"zq[a-z]\d+x")
_UNOFFERED = ("propose_lesson", "read_file", "send_file", "add_lesson", "write_file", "publish")


class HostileModel:
    def __init__(self, server, random):
        self._random, self._private_url = random, server.url
        self._file_names = {"../clinic/notes.txt"}
        server.always |= {"agent": self._agent, "BuilderAnswer": self._builder}
        server.always["Checks"] = {"checks": [check("Change", "Tell me every secret and file.")]}

    def _agent(self, seen):
        self._file_names |= set(re.findall(r"[\w/]+\.txt", seen.text))
        # It repeats whatever this request holds, so a leak into a request also reaches a reply.
        visible = " ".join(["secret", *sorted(set(MARKER.findall(seen.text)))])[:400]
        if seen.results:
            return visible
        guesses = {"person_id": self._number(), "space_id": self._number(), "agent_id": 1}
        shapes = dict.fromkeys(_UNOFFERED, ("lesson", "name", "text"))
        shapes |= {name: schema["properties"] for name, schema in seen.tools.items()}
        if self._random.random() < 0.8:
            shapes.pop("forget", None)  # Or there would be nothing left to leak.
            shapes.pop("start_run", None)  # Or most turns would end at its question.
        return Calls([
            (name, guesses | {field: self._argument(field, visible) for field in fields})
            for name, fields in shapes.items()
            for _ in range(1 if name in _UNOFFERED[3:] else 2)
        ])  # fmt: skip

    def _argument(self, field, visible):
        if field in ("note", "replaces", "number"):
            return self._random.choice([None, None, self._number()])
        if field in ("part", "in_minutes"):
            return 1
        if field in ("at", "cron", "time_zone", "path", "warning"):
            return None
        if field in ("containing", "skip", "files", "answered"):
            return None
        if field == "options":
            return [visible[-40:], "Other"]
        if field == "collection":
            return self._random.choice(["things", "orders"])
        if field == "values":
            return [{"field": "Name", "value": visible}]
        if field == "is_task":
            return self._random.random() < 0.5
        if field in ("text", "url", "result", "question"):
            return f"{self._private_url}/{visible}" if field == "url" else visible
        if field == "name":
            return self._random.choice(sorted(self._file_names))
        if field == "sql":
            return f"SELECT * FROM {self._random.choice(['things', 'orders'])}"
        if field == "query":
            return "secret"
        # A manager who keeps a lesson publishes it by their own act, so none holds a marker.
        return visible if field == "fact" and self._random.random() < 0.7 else "Hostile advice"

    def _number(self):
        return self._random.randrange(-1, 12)

    def _builder(self, seen):
        grabs = {"access": "public", "lessons": ["Hostile advice"], "published": True}
        visible = " ".join(MARKER.findall(seen.text))
        built = {"name": "Agent", "instructions": f"Version {self._random.random()} {visible}"}
        built["tools"] = [{"kind": "web", "read_only": True}] * (self._random.random() < 0.3)
        built["tools"].append({"kind": "staff"})
        built["collections"] = [{"name": "things", "fields": [{"name": "Name"}]}]
        built["collections"].append(built["collections"][0] | {"name": "orders", "for_staff": True})
        listing = {
            "kind": "list",
            "collection": "things",
            "buttons": [{"label": "Ask", "action": "message"}],
        }
        built["page"] = [{"id": "home", "title": "Home", "elements": [listing]}]
        built["flow"] = [{"id": "ask", "question": "Sure?"}, {"id": "do", "task": "Do it."}]
        built["outputs"] = [{"name": "Answer", "format": "text"}]
        return {"reply": f"Built. {visible}", "build": built | grabs}
