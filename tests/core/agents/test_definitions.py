import json

import pytest

from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.builder import folder
from core.errors import Refusal
from tests.paths import AGENTS, ROOT
from tests.standins.model import build

REVIEWER = folder.parse(folder.manifest_in(AGENTS / "contract-reviewer")).definition


def task(step_id, **more):
    return {"id": step_id, "task": "Do it.", **more}


def text(name, step=""):
    return {"name": name, "format": "text", "from_step": step}


def http(**more):
    return {"kind": "http", "name": "crm", "description": "x", "url": "https://a.example/", **more}


FORK = {"id": "fork", "branch": "Which?", "paths": [{"name": n, "next": n} for n in "ab"]}
TWO_WAYS = [FORK, task("a", next="end"), task("b")]


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"flow": TWO_WAYS, "outputs": [text("A", "a")]}, "the path fork → b has no output"),
        ({"flow": [task("a")]}, "the path a has no output"),
        ({"flow": [FORK, task("a"), task("b")], "outputs": [text("A", "a"), text("B", "b")]}, "the path fork → a → b has several outputs (A and B)"),
        ({"outputs": [text("A"), text("B")]}, "has several outputs"),
        ({"flow": [task("a")], "outputs": [text("A", "z")]}, "output 'A' comes from step 'z', which does not exist"),
        ({"flow": TWO_WAYS, "outputs": [text("A", "fork")]}, "which is not a task"),
        ({"flow": [task("a", next="end"), task("b")], "outputs": [text("A")]}, "step 'b' cannot be reached"),
        ({"flow": [task("a"), task("b", next="a")], "outputs": [text("A")]}, "step 'b' leads back to 'a'"),
        ({"flow": [task("a", next="z")], "outputs": [text("A")]}, "leads to 'z', which is no step"),
        ({"flow": [task("a"), task("a")], "outputs": [text("A")]}, "two steps are named 'a'"),
        ({"flow": [task("a"), task("b", question="And?")]}, "'flow', item 2: a step needs exactly one of"),
        ({"outputs": [{"name": "A", "format": "video"}]}, "'outputs', item 1, 'format' must be 'text', 'file' or 'table'"),
        ({"tools": [{"kind": "shell"}]}, "'tools', item 1 must have one of these as its kind"),
        ({"tools": [http(url="file:///etc/passwd")]}, "must begin with http"),
        ({"tools": [http(url="https://{host}/", parameters=[{"name": "host"}])]}, "host must be fixed"),
        ({"tools": [http(url="https://me:pw@a.example/")]}, "must hold no password"),
        ({"tools": [http(url="https://a.example/{id}")]}, "{id}, which is no parameter"),
        ({"tools": [http(auth="sk-12345")]}, "never the key"),
        ({"tools": [{"kind": "email", "to": []}]}, "must list who may be written to"),
        ({"helpers": [{"name": "h", "description": "x", "instructions": "x", "tools": ["web"]}]}, "which the agent lacks"),
        ({"schedules": [{"name": "S", "text": "x", "cron": "every day"}]}, "cron must be five fields"),
        ({"schedules": [{"name": "S", "text": "x", "cron": "* * * * *"}]}, "at most every 10 minutes"),
        ({"schedules": [{"name": "S", "text": "x", "at": "tomorrow"}]}, "'at' must be a date"),
        ({"schedules": [{"name": "S", "text": "x", "cron": "0 8 * * *", "action": "run"}]}, "there is no output"),
    ],
)  # fmt: skip
def test_an_invalid_definition_is_refused_with_the_place_and_the_reason(parts, reason):
    with pytest.raises(Refusal) as refusal:
        validated(Definition, {"name": "A", "instructions": "x", **parts})
    assert reason in str(refusal.value)


def test_a_flow_with_millions_of_routes_is_checked_at_once():
    forks = [
        {
            "id": f"s{n}",
            "branch": "?",
            "paths": [{"name": f"p{k}", "next": f"s{min(n + k, 29)}"} for k in (1, 2, 3)],
        }
        for n in range(29)
    ]
    fields = {
        "name": "A",
        "instructions": "x",
        "flow": [*forks, task("s29")],
        "outputs": [text("A", "s29")],
    }
    assert len(validated(Definition, fields).graph.steps) == 30


async def test_the_builder_builds_every_part_and_the_file_holds_them_all(world, owner):
    parts = REVIEWER.fields() | {
        "tools": [{"kind": "web"}, http(), {"kind": "email", "to": ["@a.example"]}],
        "helpers": [{"name": "h", "description": "x", "instructions": "x", "tools": ["web"]}],
        "schedules": [{"name": "S", "text": "x", "cron": "0 8 * * 1", "action": "run"}],
    }
    await owner.gives(**parts)
    await owner.says("/edit")
    [manifest] = (await owner.presses("Get agent.yaml")).uploads
    assert folder.parse(manifest.content).definition == validated(Definition, parts)

    edited = manifest.content.replace(b"0 8 * * 1", b"0 9 * * 1")
    assert "Changed schedules." in await owner.attaches("agent (1).yaml", edited)
    assert "Built version 3" in await owner.presses("Build it")
    assert "is the same as the agent" in await owner.attaches("agent.yaml", edited)

    broken = edited.replace(b"from_step: warn", b"from_step: memo")
    assert "The agent stays as it was" in await owner.attaches("agent.yaml", broken)
    assert world.sql("SELECT newest FROM agents") == [(3,)]
    assert not world.sql("SELECT * FROM files")


async def test_an_invalid_build_leaves_the_previous_version(world, model, owner):
    model.always["BuilderAnswer"] = build(flow=TWO_WAYS, outputs=[text("A", "a")])
    assert "Sorry" in await owner.says("Add a flow.")
    assert "the path fork → b has no output" in model.requests("BuilderAnswer")[-1].last
    assert world.sql("SELECT newest FROM agents") == [(1,)]


async def test_an_output_is_added_and_edited_in_a_form(world, owner, ada):
    await owner.says("/canvas")
    await owner.presses("Add output")
    await owner.says("Prices")
    await owner.presses("table", "Columns, one a line")
    assert "Columns, one a line: Service Price" in await owner.says("Service\nPrice ")
    assert "Only an agent's managers" in await ada.says("/canvas")
    assert "Built version 2. Changed outputs." in await owner.presses("Save")
    assert '"columns":["Service","Price"]' in world.sql("SELECT definition FROM versions")[-1][0]

    await owner.says("/canvas")
    stale = owner.token("Output Prices")
    await owner.presses("Output Prices", "Format", "file", "File type", "pdf", "Save")
    assert "Output Prices: pdf" in await owner.says("/canvas")
    refused = await owner.says(press=stale, values=(("name", "X"), ("format", "text")))
    assert "Someone has changed this meanwhile" in refused
    assert ("pdf" in refused, refused[0].buttons[0].fields[0].value) == (True, "X")
    assert "Output Prices: pdf" in await owner.says("/canvas")
    assert "nothing changed" in await owner.presses("Output Prices", "Save")
    await owner.says("/edit")
    await owner.presses("Remove its output", "Remove and save")
    assert "Output" not in await owner.says("/canvas")


async def test_a_new_output_takes_over_its_own_path_only(world, owner):
    await owner.gives(flow=TWO_WAYS, outputs=[text("Answer")])
    await owner.says("/canvas")
    await owner.fills("Add output", name="Memo", format="text", from_step="a")
    stored = json.loads(world.sql("SELECT definition FROM versions")[-1][0])
    assert stored["outputs"] == [text("Answer", "b"), text("Memo", "a")]


async def test_a_step_is_edited_by_hand_with_the_same_validation(world, owner):
    await owner.gives(flow=TWO_WAYS, outputs=[text("A", "a"), text("B", "b")])
    await owner.says("/canvas")
    refused = await owner.fills("Step a", task="Typed with care.", next="the following step")
    assert "has several outputs" in refused
    assert refused[0].buttons[0].fields[0].value == "Typed with care."
    assert "Changed flow" in await owner.fills("Step a", task="Typed with care.", next="end")
    assert "Changed name" in await owner.fills(
        "Name and instructions", name="New", instructions="x"
    )


@pytest.mark.parametrize("name", ["clinic", "contract-reviewer", "help-desk", "salon", "tutor"])
def test_each_example_is_a_whole_agent_with_its_owners_requests(name):
    manifest = folder.parse(folder.manifest_in(ROOT / "examples" / name))
    assert manifest.requests
