"""Runs Inglenook, Agno and the durable floor in turn on the load rig, and compares the medians."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.stage import storage_settings

Report = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
US = "inglenook"
PEERS = {"agno": "agno_bot.py", "floor": "durable_floor_bot.py"}
SCENARIOS = ("throughput", "latency", "crowd", "long", "crash")
_INGLENOOK = [sys.executable, "-m", "inglenook"]
_PATCH = ROOT / "bots/telegram/lazy_import.py"
# Each peer imports aiogram as we do, or it would use 100 MB more and start later.
_WITH_OUR_PATCH = (
    "import os, runpy, sys; _, patch, script = sys.argv; kept = runpy.run_path(patch);"
    " sys.path[0] = os.path.dirname(script); runpy.run_path(script, run_name='__main__')"
)
_AGENT = "slug: assistant\nname: Assistant\naccess: public\ninstructions: You are helpful.\n"


class Row(NamedTuple):
    scenario: str
    name: str
    read: Callable[[Report], float]
    target: str = ""


def _added(key: str) -> Callable[[Report], float]:
    return lambda report: report[key] - report["model_latency_s"] * 1000


ROWS = (
    Row("throughput", "CPU per turn, ms", itemgetter("cpu_ms_per_turn"), "<= 0.33 of Agno"),
    Row("throughput", "Turns per second", itemgetter("turns_per_s"), ">= 2 of Agno"),
    Row("latency", "Added to a turn, median ms", _added("p50_ms"), "<= 0.5 of Agno"),
    Row("crowd", "Added in a crowd, p99 ms", _added("p99_ms"), "<= 0.4 of Agno"),
    Row("throughput", "Request bytes per turn", itemgetter("prompt_bytes_per_turn"), "<= 3,000"),
    Row("long", "Request bytes at turn 300", lambda r: r["late"]["prompt_bytes"], "<= 16,000"),
    Row("long", "Turn 3 is recalled (1 is yes)", itemgetter("recalls_turn_3"), "1"),
    Row("long", "Share that repeats a prefix", itemgetter("prefix_share"), ">= 0.7"),
    Row("throughput", "Model calls per turn", itemgetter("model_calls_per_turn"), "1"),
    Row("throughput", "Peak memory, MB", itemgetter("peak_rss_mb"), "< 1 of Agno"),
    Row("throughput", "Start until it polls, s", itemgetter("startup_s"), "<= 1 of Agno"),
    Row("crash", "Answered once after a kill, of 100", itemgetter("answered_once"), "100"),
)


def _peer_command(name: str, cache: Path) -> str:
    script, python = ROOT / "benchmarks/baselines" / PEERS[name], cache / name / "bin/python"
    wanted = script.read_text().partition("# requirements:")[2].splitlines()[0].split()
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", cache / name], check=True)
    subprocess.run(
        [python, "-m", "pip", "--disable-pip-version-check", "install", "-q", *wanted], check=True
    )
    return shlex.join([str(python), "-c", _WITH_OUR_PATCH, str(_PATCH), str(script)])


def _rig(scenario: str, arguments: list[str], settings: dict[str, str], folder: Path) -> Report:
    """Runs the load rig in a folder with no `.env`, and with none of the caller's settings."""
    command = [sys.executable, "-m", "benchmarks.loadrig", "--scenario", scenario, *arguments]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), **settings}
    done = subprocess.run(command, env=env, cwd=folder, stdout=subprocess.PIPE, check=False)
    return dict(json.loads(done.stdout or '{"error": "the rig printed nothing"}'))


def _run_us(scenario: str, folder: Path, *, on_postgresql: bool) -> Report:
    (folder / "agent").mkdir(exist_ok=True)
    (folder / "agent/agent.yaml").write_text(_AGENT)
    arguments = ["--setup", shlex.join([*_INGLENOOK, "import", "agent"])]
    arguments += ["--cmd", shlex.join([*_INGLENOOK, "serve"]), "--warmup-text", "/start assistant"]
    with storage_settings(on_postgresql=on_postgresql) as settings:
        return _rig(
            scenario, arguments, {**settings, "INGLENOOK_LIMITS": "off", "PORT": "0"}, folder
        )


def _fault(report: Report) -> str:
    """Returns why a run's figures are unusable, or "". In "crash", lost turns are the result."""
    losses = () if report.get("scenario") == "crash" else ("unanswered", "duplicated")
    keys = ("error", "leaks", "misdelivered", *losses)
    return ", ".join(f"{key}: {report[key]}" for key in keys if report.get(key))


def _help_seconds() -> float:
    started = time.perf_counter()
    subprocess.run([*_INGLENOOK, "--help"], cwd=ROOT, check=True, capture_output=True)
    return time.perf_counter() - started


def _print_table(reports: dict[tuple[str, str], list[Report]], bots: list[str]) -> None:
    peers = [bot for bot in bots if bot != US and US in bots]
    heads = [*bots, *(f"to {peer}" for peer in peers)]
    print(f"{'Median':36}{''.join(f'{head:>11}' for head in heads)}  Target")
    for row in ROWS:
        found = {bot: reports.get((bot, row.scenario)) for bot in bots}
        medians = {
            bot: statistics.median(map(row.read, runs)) for bot, runs in found.items() if runs
        }
        cells = [f"{round(medians[bot], 2):,g}" if bot in medians else "-" for bot in bots]
        cells += [
            f"{medians[US] / medians[peer]:.2f}" if US in medians and medians.get(peer) else "-"
            for peer in peers
        ]
        if medians:
            print(f"{row.name:36}{''.join(f'{cell:>11}' for cell in cells)}  {row.target}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--runs", type=int, default=3)
    add("--scenario", nargs="+", action="extend", choices=SCENARIOS, help="all, if none is named")
    add("--only", type=lambda text: text.split(","), default=[US, *PEERS], metavar="BOT,BOT")
    add("--postgresql", action="store_true", help="Inglenook runs on PostgreSQL and Redis")
    add(
        "--cache",
        type=Path,
        default=Path.home() / ".cache/inglenook-peers",
        help="holds each peer's environment, in a folder of its name",
    )
    options = parser.parse_args()
    if not set(options.only) <= {US, *PEERS}:
        parser.error(f"--only takes {', '.join([US, *PEERS])}")
    cache = options.cache.absolute()
    commands = {name: _peer_command(name, cache) for name in options.only if name in PEERS}
    reports, faults = defaultdict(list), []
    with tempfile.TemporaryDirectory() as folder:
        for scenario in options.scenario or SCENARIOS:
            for bot in options.only * options.runs:
                if bot == US:
                    report = _run_us(scenario, Path(folder), on_postgresql=options.postgresql)
                else:
                    report = _rig(scenario, ["--cmd", commands[bot]], {}, Path(folder))
                print(json.dumps({"bot": bot, **report}), file=sys.stderr)
                if fault := _fault(report):
                    faults.append(f"A run of {bot} in {scenario} is left out ({fault}).")
                else:
                    reports[bot, scenario].append(report)
    _print_table(reports, options.only)
    if US in options.only:
        seconds = statistics.median(_help_seconds() for _ in range(options.runs))
        print(f"`inglenook --help` takes {seconds:.2f} s; the target is 0.3 s.")
        if options.postgresql:
            print("The CPU and memory of PostgreSQL and Redis are not counted.")
    for fault in faults:
        print(fault)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
