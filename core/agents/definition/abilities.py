"""Tells a model what an agent can and cannot do. The builder and the check writer both read it.

What an agent can be given is read from the definition's own fields, so the text cannot drift.
"""

from core.agents.definition.agent import Definition

ALWAYS = """\
Every agent chats in Telegram and Slack in any language, remembers each person privately, sets \
reminders for them, reads files, photos and voice messages that they send, and searches, cites, \
sends and computes from its own files. When it lacks an answer, the person can pass the question \
to the staff, whose reply a manager can save for everyone. Managers can send announcements, and \
get a weekly card of counts."""

NEVER = """\
No agent can: take or check a payment; make or answer phone calls; use SMS, WhatsApp, Instagram \
or any other messenger; read an e-mail inbox; speak, or make pictures; search the web (it can \
read a page at a given address); run code; write to someone who has never opened it; make a \
document in its schedule for all visitors (only in a reminder that one of them asks for); show the \
owner people's conversations; or use an outside system, Google Calendar included, unless a \
manager gives the address of its API or MCP server. Records cannot be hidden from managers, reach \
the staff without their sender's press, repeat, or have a stock limit, a waiting list or a fixed \
deadline. People also send them by buttons, which obey the calendar and not the instructions."""


def described() -> str:
    fields = Definition.model_fields.items()
    given = (f"- {name}: {each.description}" for name, each in fields if each.description)
    return "\n".join([ALWAYS, "It can also be given:", *given, NEVER])
