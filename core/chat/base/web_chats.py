"""The addresses of the site's chats. The agent and the builder each have their own chat."""

from dataclasses import replace

from core.messages.events import AgentBinding, Event

BUILDER = "builder"  # The name of its tab, and the thread of its address.


def with_agent(event: Event) -> Event:
    """Returns the event as if it was sent in the sender's private chat with the agent."""
    bound_to = event.bound_to and AgentBinding(event.bound_to.slug)
    return replace(event, address=event.sender.private, bound_to=bound_to)


def with_builder(event: Event) -> Event:
    """Returns the event as if it was sent in the sender's chat with the builder."""
    address = replace(event.sender.private, thread=BUILDER)
    return replace(event, address=address, bound_to=AgentBinding(slug_of(event), is_builder=True))


def slug_of(event: Event) -> str:
    """Returns the slug of the agent that an event from the site or the API is about."""
    assert event.bound_to
    return event.bound_to.slug


def path_to(event: Event) -> str:
    """Returns the URL path of the tab that shows the event's chat."""
    return f"/a/{slug_of(event).lower()}/{BUILDER if event.is_for_builder else 'chat'}"
