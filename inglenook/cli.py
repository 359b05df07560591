"""The `inglenook` command. Each subcommand is imported only when used, so that --help is fast."""

import argparse
import io
import sys
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import Refusal, StorageDown

if TYPE_CHECKING:
    from inglenook.settings import Settings

Work = Coroutine[Any, Any, int | None]

_REFUSED = 2
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="inglenook",
        description="AI agents that live in messengers. With no command, it does what the settings"
        " in the environment or .env allow: serve, chat, or the demo.",
    )
    add = parser.add_subparsers(dest="command", metavar="COMMAND").add_parser
    serving = add("serve", help="run the service, with each messenger that has a token")
    serving.add_argument(
        "--forget-keys",
        action="store_true",
        help="only delete the stored tool keys and bot tokens that the secret key does not open",
    )
    add("worker", help="run one more worker, on PostgreSQL and Redis")
    chat = add("chat", help="talk to the builder, or to an agent, in the terminal")
    chat.add_argument("agent", nargs="?", metavar="AGENT", help="the agent's slug")
    add("demo", help="play the whole journey in a throwaway folder")
    importing = add("import", help="bring in an agent from a folder")
    importing.add_argument("folder", type=Path, metavar="DIR")
    importing.add_argument(
        "--allow-programs", action="store_true", help="let its MCP tools start programs here"
    )
    exporting = add("export", help="write an agent to a folder")
    exporting.add_argument("agent", metavar="AGENT")
    exporting.add_argument("folder", type=Path, metavar="DIR")
    evaluating = add(
        "eval", help="evaluate an agent: exit 0 in the top band, 1 below, 2 if not run"
    )
    evaluating.add_argument("agent", metavar="AGENT")
    evaluating.add_argument("--json", action="store_true", help="print the result as JSON")
    doctor = add("doctor", help="rehearse with each service that is set, and say what to mend")
    doctor.add_argument(
        "--live", action="store_true", help="also send test messages to the operator's own chats"
    )
    backing_up = add("backup", help="write all the data to one file, also while serving")
    backing_up.add_argument("file", type=Path, metavar="FILE")
    restoring = add("restore", help="fill an empty installation from a backup")
    restoring.add_argument("file", type=Path, metavar="FILE")
    manifest = add("slack-manifest", help="print the manifest to make the Slack app from")
    manifest.add_argument(
        "--url", default="", help="your PUBLIC_URL, for HTTP events in place of Socket Mode"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has every character.
    options = _parser().parse_args(arguments)
    try:
        return _dispatch(options)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
    except StorageDown:
        print("The database is away, or its disk is full. Try again.", file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or 'A file'} cannot be used: {error.strerror}.", file=sys.stderr)
    except (KeyboardInterrupt, EOFError):
        return _INTERRUPTED
    return _REFUSED


def _dispatch(options: argparse.Namespace) -> int:
    if options.command == "slack-manifest":
        import json

        from bots.slack.manifest import manifest

        print(json.dumps(manifest(options.url), indent=2))
        return 0
    from inglenook import logs
    from inglenook import settings as configuration

    configuration.export_network_variables()
    settings = configuration.load()
    if options.command is None and not (settings.has_messenger or settings.has_model):
        from inglenook.commands import setup

        if sys.stdin.isatty() and setup.is_wanted():
            setup.set_up(configuration.ENV_FILE)
            settings = configuration.load()
    default_command = (
        "serve" if settings.has_messenger else "chat" if settings.has_model else "demo"
    )
    command = options.command or default_command
    is_service = command in ("serve", "worker")
    logs.configure(settings.secrets, settings.inglenook_log_level, is_service=is_service)
    try:
        return _run(_coroutine_for(command, options, settings), 0 if is_service else _INTERRUPTED)
    except Refusal as refusal:  # It may quote a server's response, which may contain a secret.
        raise Refusal(logs.redactor(settings.secrets)(str(refusal))) from None


def _coroutine_for(command: str, options: argparse.Namespace, settings: "Settings") -> Work:
    """Imports the subcommand, and returns the coroutine that runs it."""
    if command in ("serve", "worker"):
        from inglenook.commands.serve import run_server, run_worker, until_stopped
        from inglenook.process import allow_many_connections, return_large_blocks

        return_large_blocks()
        allow_many_connections()
        if command == "worker":
            return until_stopped(run_worker(settings))
        if getattr(options, "forget_keys", False):
            from inglenook.secret_key import delete_unreadable

            return delete_unreadable(settings)
        return until_stopped(run_server(settings))
    if command == "doctor":
        from inglenook.commands.doctor.command import doctor

        return doctor(settings, live=options.live)
    if command in ("backup", "restore"):
        from inglenook.commands.backup import backup, restore

        return (backup if command == "backup" else restore)(settings, options.file)
    if command == "chat":
        from inglenook.commands.chat import chat

        return chat(settings, getattr(options, "agent", None))
    if command == "eval":
        from inglenook.commands.evaluate import evaluate

        return evaluate(settings, options.agent, as_json=options.json)
    if command == "demo":
        from inglenook.commands.demo import demo

        return demo(settings)
    from inglenook.commands import folders

    if command == "import":
        return folders.import_agent(settings, options.folder, allow_programs=options.allow_programs)
    return folders.export_agent(settings, options.agent, options.folder)


def _run(work: Work, status_if_terminated: int) -> int:
    """Runs the coroutine and returns the exit status. SIGTERM cancels it."""
    import asyncio
    import signal

    async def until_terminated() -> int:
        task = asyncio.ensure_future(work)
        loop = asyncio.get_running_loop()
        terminated = asyncio.Event()

        def terminate() -> None:
            terminated.set()
            task.cancel()

        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(terminate))
        try:
            return await task or 0
        except asyncio.CancelledError:
            if not terminated.is_set():
                raise
            return status_if_terminated

    if sys.platform == "win32":
        return asyncio.run(until_terminated())
    import uvloop

    return uvloop.run(until_terminated())
