"""The table of chat commands. Routing, the help, the menus and the reference page all read it."""

from core.chat import home
from core.chat.account import api_keys, codes, erase, export, memory, profile, reminders, web_link
from core.chat.base import menus
from core.chat.base.actions import AnswerHandler, Runnable, on_answer
from core.chat.base.commands import Command, CommandTable
from core.chat.manage import (
    builder_entry,
    canvas,
    definition,
    files,
    lessons,
    own_bot,
    publish,
    sharing,
    staff_chat,
    usage,
    versions,
)
from core.chat.manage.announcements import drafting
from core.chat.manage.evaluation import card, fix, pinned_checks, policy, start
from core.chat.staff import listing
from core.chat.talk import choose_agent, page, rooms, run_and_stop
from core.language import tr_noop


def _for_managers(
    name: str,
    description: str,
    action: Runnable,
    button: str = "",
    for_builder: str = "",
    *,
    on_add: AnswerHandler | None = None,
) -> Command:
    """Returns a manager's command. The help does not list it, because `/manage` leads to it."""
    return Command(
        name,
        description,
        action,
        "managers",
        is_listed=False,
        button=button,
        for_builder=for_builder,
        needs_agent=True,
        on_add=on_add,
    )


COMMANDS = CommandTable(
    Command(
        "start",
        "open an agent, or use an invitation",
        choose_agent.start,
        is_listed=False,
        takes_name=True,
        works_in_rooms=True,
    ),
    Command(
        "agents",
        tr_noop("choose an agent"),
        choose_agent.list_agents,
        only_with="agents",
        works_in_rooms=True,
    ),
    Command("home", tr_noop("all your agents at a glance"), home.show_home, only_with="member"),
    Command(
        "new",
        tr_noop("start a new conversation; memory carries over"),
        choose_agent.new_conversation,
        works_in_rooms=True,
    ),
    Command(
        "page", tr_noop("the agent's page"), page.show_page, only_with="page", needs_agent=True
    ),
    Command(
        "web",
        tr_noop("open it in a browser"),
        web_link.send_web_link,
        only_with="page",
        button=tr_noop("Open in a browser"),
    ),
    Command(
        "key",
        "keys for the API",
        api_keys.list_keys,
        is_listed=False,
        button=tr_noop("Keys for the API"),
    ),
    Command(
        "run",
        tr_noop("start the agent's flow, if it has one"),
        run_and_stop.run_flow,
        only_with="flow",
        needs_agent=True,
        works_in_rooms=True,
    ),
    Command(
        "stop",
        tr_noop("stop what the agent is doing"),
        run_and_stop.stop,
        only_with="flow",
        works_in_rooms=True,
    ),
    Command(
        "records",
        tr_noop("bookings and requests"),
        listing.show_records,
        only_with="records",
        button=tr_noop("Records"),
        for_builder="list and export records; enter one for someone who rang (they do not see it"
        " in their chat); block time. A record's card has Confirm, Decline, Done, Move and Cancel,"
        " which tell its sender, and Reply, Take over and Block",
        works_in_rooms=True,
    ),
    Command("reminders", tr_noop("list and stop your reminders"), reminders.list_reminders),
    Command(
        "memory",
        tr_noop("what this agent keeps about you"),
        memory.list_notes,
        needs_agent=True,
        on_add=on_answer(memory.add_note),
    ),
    Command(
        "profile", tr_noop("your name, language, time zone and accounts"), profile.show_profile
    ),
    Command(
        "link", tr_noop("join this account with another of yours"), codes.link, only_with="member"
    ),
    Command("export", tr_noop("get all your data"), export.export),
    Command("erase", tr_noop("delete all your data"), erase.ask_to_erase, is_always_private=True),
    Command(
        "room",
        tr_noop("what the agent keeps for this chat"),
        rooms.show_room,
        "rooms",
        works_in_rooms=True,
    ),
    Command("help", tr_noop("what I can do"), menus.show_help, works_in_rooms=True),
    Command("build", tr_noop("build a new agent"), builder_entry.build, "members", takes_name=True),
    Command(
        "manage",
        tr_noop("publish, files, staff, usage and all the rest"),
        home.show_manage,
        "managers",
        needs_agent=True,
    ),
    _for_managers(
        "evaluation", "the score and the checks", card.show_evaluation, tr_noop("Evaluation")
    ),
    _for_managers("rerun", "run the evaluation again", start.rerun),
    _for_managers("fix", "have the builder mend what failed", fix.fix_latest),
    _for_managers(
        "checks", "checks that run every time", pinned_checks.list_pins, tr_noop("Pinned checks")
    ),
    _for_managers(
        "adversarial",
        "try what a stranger would try",
        start.run_adversarial,
        tr_noop("Adversarial tests"),
    ),
    _for_managers("policy", "when builds are checked", policy.show_policy),
    _for_managers(
        "publish", "give visitors the newest version", publish.publish, tr_noop("Publish")
    ),
    _for_managers(
        "versions",
        "earlier versions, and rolling back",
        versions.list_versions,
        tr_noop("Versions"),
    ),
    _for_managers(
        "experience",
        "lessons that hold for everyone",
        lessons.list_lessons,
        tr_noop("Lessons and answers"),
        on_add=on_answer(lessons.add_lesson),
    ),
    _for_managers(
        "canvas",
        "the flow and its outputs, by hand",
        canvas.show_canvas,
        tr_noop("Flow and outputs"),
    ),
    _for_managers(
        "edit",
        "tools, keys, schedules and agent.yaml",
        definition.show_definition,
        tr_noop("Tools and schedules"),
    ),
    _for_managers(
        "files",
        "the files that the agent answers from",
        files.list_files,
        tr_noop("Files"),
        "add or delete files; fetch a source now, instead of within the hour",
    ),
    _for_managers(
        "usage", "people, messages, cost and the budget", usage.show_usage, tr_noop("Usage")
    ),
    Command(
        "staff",
        "where records for the staff go, and who approves",
        staff_chat.show_staff,
        "managers",
        is_listed=False,
        button=tr_noop("Staff"),
        takes_name=True,
        works_in_rooms=True,
    ),
    _for_managers(
        "announce",
        "write to the agent's people",
        drafting.announce,
        tr_noop("Announce"),
        "send a text word for word to everyone, or to those booked on given days",
    ),
    _for_managers(
        "bot", "a Telegram bot of the agent's own", own_bot.show_bot, tr_noop("Its own bot")
    ),
    _for_managers(
        "share",
        "who may use and edit the agent",
        sharing.show_sharing,
        tr_noop("Share"),
        "open it to the organisation, to whoever has an invitation link, or to everyone;"
        " editors; the line of HTML for their site",
    ),
)
