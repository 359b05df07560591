"""Runs one scenario against a bot and prints one JSON object."""

import argparse
import asyncio
import resource
import signal
import sys
import tempfile
from pathlib import Path

import orjson
import uvloop

from .rig import BotExited, Options, Rig
from .scenarios import SCENARIOS
from .updates import Json


async def run(scenario: str, options: Options, limit_s: float) -> Json:
    rig = Rig(options)
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with rig.serving():
        try:
            async with asyncio.timeout(limit_s):
                await SCENARIOS[scenario](rig)
        except TimeoutError:
            rig.report["error"] = f"timed out after {limit_s:g} s"
        except BotExited as error:
            rig.report["error"] = str(error)
    if "error" in rig.report:
        sys.stderr.write(options.log.read_text(errors="replace")[-2000:])
    return {"scenario": scenario, **rig.report, **rig.outcomes()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks.loadrig", description=__doc__)
    parser.add_argument("--cmd", required=True, help="shell command that starts the bot")
    parser.add_argument("--setup", help="unmeasured shell command that fills DATA_DIR first")
    parser.add_argument("--scenario", required=True, choices=SCENARIOS)
    parser.add_argument("--warmup-text", help="unmeasured first message from each person")
    parser.add_argument("--timeout", type=float, default=300, help="hard limit in seconds")
    parser.add_argument("--people", type=int, help="override the number of people")
    parser.add_argument("--turns", type=int, help="override the turns per person")
    parser.add_argument("--model-latency", type=float, help="seconds before the first chunk")
    parser.add_argument("--chunk-delay", type=float, default=0, help="seconds between chunks")
    parser.add_argument("--log", type=Path, help="append the bot's output to this file")
    args = parser.parse_args()

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory(prefix="loadrig-", ignore_cleanup_errors=True) as scratch:
        data_dir = Path(scratch, "data")
        data_dir.mkdir()
        options = Options(
            command=args.cmd,
            data_dir=data_dir,
            log=args.log or Path(scratch, "bot.log"),
            setup=args.setup,
            warmup_text=args.warmup_text,
            people=args.people,
            turns=args.turns,
            model_latency=args.model_latency,
            chunk_delay=args.chunk_delay,
        )
        report = uvloop.run(run(args.scenario, options, args.timeout))
    print(orjson.dumps(report).decode())
    return int("error" in report)


if __name__ == "__main__":
    sys.exit(main())
