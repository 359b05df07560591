"""What is around every page of an agent: its name, its sections and what is unpublished."""

from dataclasses import dataclass

from core.agents import access
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.chat.base.turn import Turn
from core.chat.staff import desk
from core.language import tr


@dataclass(frozen=True, slots=True)
class Frame:
    slug: str
    definition: Definition
    agent: Agent | None = None  # None until a guest has written.
    is_staff: bool = False
    is_guest: bool = True

    @classmethod
    def of(cls, turn: Turn) -> "Frame":
        agent = access.usable(turn.db, turn.person, turn.agent_id)
        version = turn.services.runtime.versions.get(turn.db, agent.id, agent.version)
        is_staff = bool(desk.view_of(turn, agent.id))
        return cls(str(agent.slug), version.definition, agent, is_staff, turn.person.is_web_guest)

    @property
    def root(self) -> str:
        return f"/a/{self.slug}"

    @property
    def is_manager(self) -> bool:
        return self.agent is not None and self.agent.is_manager

    @property
    def sections(self) -> list[tuple[str, dict[str, str]]]:
        """Returns the groups of pages, each with its title and its pages' labels by path."""
        using = {
            "chat": tr("Try it") if self.is_manager else tr("Chat"),
            **({"page": tr("Page")} if self.definition.page else {}),
            "memory": tr("My memory"),
        }
        records = {"records": tr("Records")} if self.is_staff else {}
        if not self.is_manager:
            return [("", using | records)]
        building = {
            "builder": tr("Builder"),
            "instructions": tr("Instructions"),
            "canvas": tr("Canvas"),
            "files": tr("Files"),
            "tools": tr("Tools"),
            "experience": tr("Experience"),
        }
        publishing = {
            "evaluation": tr("Evaluation"),
            "versions": tr("Versions"),
            "share": tr("Share"),
        }
        return [
            ("", {"overview": tr("Overview"), **records}),
            (tr("Build"), building),
            (tr("Release"), publishing),
            (tr("As a visitor"), using),
        ]

    def label_of(self, path: str) -> str:
        return next((pages[path] for _, pages in self.sections if path in pages), "")
