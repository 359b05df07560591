"""Several processes' worth of service on one real PostgreSQL and Redis."""

import asyncio
import contextlib
import socket
import threading
from dataclasses import replace

import pytest
from redis import Redis
from sqlalchemy import insert, select, text

from core.chat.base import progress
from core.delivery import worker
from core.delivery.channel import Limit
from core.delivery.cluster import Cluster
from core.delivery.lanes import Lanes
from core.evaluation import evaluations
from core.people.person import Role
from core.storage import tables
from inglenook import database
from tests.databases import only_on_postgresql, sql
from tests.standins.model import Live, call, half, silence
from tests.standins.server import eventually
from tests.world import World

pytestmark = only_on_postgresql


@pytest.fixture
def database_settings(on_postgresql):
    return on_postgresql


@pytest.fixture
async def second(world):
    second = World(world.settings, world.model)
    second.messenger, second.ids = world.messenger, world.ids
    await second.start()
    yield second
    await second.stop()


def through(other_world, someone):
    return replace(someone, world=other_world)


async def at_once(*sent):
    await asyncio.gather(*sent)


@pytest.fixture
async def shared(world, second):
    """Events are handed out through Redis, as a real messenger's are."""
    world.messenger.is_shared = True
    for each in (world, second):
        await each.restart()


async def test_work_is_handed_out_and_each_chat_stays_in_order(world, second, shared, model, owner):
    model.always["agent"] = lambda seen: seen.last
    people = [world.visitor(f"P{number}") for number in range(20)]
    for turn in range(3):
        await at_once(*(each.sends(f"{each.sender.name} {turn}") for each in people))
    await world.service.settled()
    for each in people:
        assert each.cards.text.split()[1::2] == ["0", "1", "2"]
    with Redis.from_url(world.settings.redis_url) as redis:
        jobs = redis.xrange("inglenook:work")
    assert len(jobs) >= 60
    assert "chat " not in str(jobs)


async def test_redis_may_lose_everything(world, shared, ada, monkeypatch):
    with Redis.from_url(world.settings.redis_url) as redis:
        redis.flushall()
        assert (await ada.says("Hi")).text == "OK."
        await eventually(
            lambda: redis.exists("inglenook:work") and redis.xinfo_groups("inglenook:work")
        )


async def test_listening_ends_whenever_it_is_cancelled(settings):
    for ticks in range(60):
        async with contextlib.aclosing(Cluster(settings.redis_url)) as cluster:
            listening = asyncio.ensure_future(cluster.serve(asyncio.sleep))
            for _ in range(2 * ticks):
                await asyncio.sleep(0)
            listening.cancel()
            await eventually(listening.done)


async def test_a_redis_that_says_nothing_holds_up_no_event(monkeypatch):
    monkeypatch.setattr("core.delivery.cluster._TIMEOUT_S", 0.05)
    taken = asyncio.Queue()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        async with contextlib.aclosing(Cluster(url)) as cluster:
            cluster.serve(taken.put).close()
            cluster.announce("digest")
            assert await taken.get() == "digest"
        async with contextlib.aclosing(Cluster(url)) as cluster:
            assert not await cluster.is_up()
            assert await cluster.reserve(Limit("bot", 1)) == 0


async def test_an_operation_whose_agent_goes_meanwhile_is_run_again(world, owner):
    found = []

    def enter(db):
        found.append(agent_id := db.scalar(select(tables.agents.c.id)))
        if agent_id:
            world.sql("DELETE FROM agents")
            db.execute(insert(tables.spaces).values(agent_id=agent_id, person_id=1))

    await world.service.database.run(enter)
    assert found == [1, None]


async def test_allowances_are_shared_and_outlive_redis(settings):
    limit = Limit("bot", per_second=0.01, burst=2)
    async with (
        contextlib.aclosing(Cluster(settings.redis_url)) as one,
        contextlib.aclosing(Cluster(settings.redis_url)) as other,
        contextlib.aclosing(Cluster("unix:///nowhere/redis.sock")) as cut_off,
    ):
        assert [await each.reserve(limit, 0) for each in (one, other, one)] == [0, 0, None]
        assert round(await other.reserve(limit), -2) == 100
        assert [await cut_off.reserve(limit, 0) for _ in range(3)] == [0, 0, None]


async def test_stop_reaches_the_worker_that_has_the_turn(world, second, model, ada, monkeypatch):
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    model.will(Live(half("Take"), silence))
    await ada.sends("How many?")
    await eventually(lambda: "Take" in world.messenger.previews[ada.address.chat])
    assert (await through(second, ada).says("/stop")).text == "Take…\nStopped."


async def test_a_schedule_fires_once(world, second, model, ada):
    model.will(call("remind", text="Floss", cron="0 8 * * *", time_zone="UTC"), "Set.")
    await ada.says("Remind me.")
    for firing in range(5):
        world.sql("UPDATE schedules SET next_at = ?", firing + 1)
        await at_once(*(w.service.database.run(w.service.sweep) for w in (world, second) * 2))
        await world.service.settled()
    assert ada.cards.text.count("⏰ Clinic\nFloss") == 5


async def test_one_evaluation_at_a_time(world, second, model, owner):
    admins = [world.colleague(f"A{number}", Role.ADMIN) for number in range(6)]
    for each in admins:
        await each.says("/build clinic")
    model.will(silence, kind="Checks")
    await at_once(
        *(through(w, a).sends("/rerun") for a, w in zip(admins, (world, second) * 3, strict=True))
    )
    await eventually(lambda: sum("already under way" in each.cards for each in admins) == 5)
    assert world.sql("SELECT count(*) FROM evaluations WHERE state = 'running'") == [(1,)]


async def test_the_hourly_allowance_of_evaluations_is_shared(world, second, owner, monkeypatch):
    monkeypatch.setattr(evaluations, "MOST_IN_AN_HOUR", 1)
    threads = [owner.in_thread(f"thread {number}") for number in range(4)]
    for thread in threads:
        await thread.builds(name="Desk", instructions="x")
    await at_once(
        *(through(w, t).sends("/rerun") for t, w in zip(threads, (world, second) * 2, strict=True))
    )
    await world.service.settled()
    assert world.sql("SELECT count(*) FROM evaluations WHERE asked_by > 0") == [(1,)]


async def test_a_choice_that_two_press_at_once_is_taken_once(world, second, owner):
    thread, admin = owner.in_thread(), world.colleague("Anna", Role.ADMIN)
    await thread.builds(name="Desk", instructions="x")
    await thread.attaches("a.txt", "Prices")
    token, elsewhere = thread.token("Discard"), through(second, admin.in_thread("other"))
    await at_once(thread.sends(press=token), elsewhere.sends(press=token))
    await world.service.settled()
    assert ("Discarded" in thread.cards) != ("Discarded" in elsewhere.cards)


async def test_one_process_polls_and_another_takes_over_when_it_dies(world, second, monkeypatch):
    monkeypatch.setattr(worker, "RENEW_EVERY_S", 0.01)
    polling = []

    def poller(each):
        async def poll():
            polling.append(each)
            try:
                await asyncio.Future()
            finally:
                polling.remove(each)

        return asyncio.create_task(each.service.run_exclusively("poller", poll))

    tasks = [poller(world)]
    await eventually(lambda: polling)
    tasks.append(poller(second))
    await second.service.database.run(second.service.sweep)
    assert polling == [world]

    def frozen():
        world.sql(
            "UPDATE workers SET alive_until = 0 WHERE id IN (SELECT worker FROM leases) AND id = ?",
            holder,
        )
        return polling == [second]

    [(holder,)] = world.sql("SELECT worker FROM leases")
    await eventually(frozen)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_leases_that_ran_out_in_an_outage_are_given_time_to_be_renewed(
    world, second, model, ada
):
    def is_taken_over():
        world.sql("UPDATE workers SET alive_until = 1")
        return world.sql("SELECT attempts FROM inbox WHERE lane > ''") != [(1,)]

    returning, run = second.service._worker, second.service.database.run
    model.will(lambda seen: asyncio.Future())
    await ada.sends("Hi")
    returning._renewed_at -= worker.LEASE_S
    for step in (second.service.sweep, returning.renew, second.service.sweep):
        assert not is_taken_over()
        await run(step)
    assert not is_taken_over()
    returning._in_touch_since -= worker.LEASE_S
    await eventually(is_taken_over)


async def test_two_processes_may_migrate_at_once(settings, new_postgresql, tmp_path):
    async def open_it(settings):
        async with database.open_database(settings):
            pass

    empty = settings.model_copy(update=new_postgresql("template0"))
    await at_once(*(open_it(empty) for _ in range(3)))
    assert sql(empty, "SELECT count(*) FROM people") == [(1,)]


async def test_a_lost_connection_costs_no_turn(world, model, ada):
    def cut_everyone_off(seen):
        world.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE application_name = 'inglenook' AND state = 'idle'"
        )
        return "Still here."

    model.will(cut_everyone_off)
    assert (await ada.says("Hi")).text == "Still here."


async def test_a_claim_whose_commit_went_unanswered_is_taken_up_again(world, ada):
    def unheard(db):
        world.service.inbox.put(db, [ada.event("Hi")])
        db.info["hooks"].callbacks.clear()

    await world.service.database.run(unheard)
    for _ in range(2):
        await world.service.database.run(world.service.inbox.lanes.release_strays)
    await world.service.settled()
    assert ada.cards[-1].plain == "OK."


async def test_with_no_shared_secret_no_key_is_stored(world, owner):
    await world.restart(inglenook_secret_key="")
    tool = {"kind": "http", "name": "crm", "description": "x", "url": "https://crm.example"}
    await owner.builds("Add it.", tools=[{**tool, "auth": "bearer"}])
    await owner.presses("Enter the key for https://crm.example")
    assert "INGLENOOK_SECRET_KEY" in await owner.says("sk-blueheron")


async def test_an_event_that_is_added_while_the_one_before_ends_needs_no_sweep(
    world, model, ada, monkeypatch
):
    monkeypatch.setattr(Lanes, "sweep", lambda *_: None)
    is_asked, may_answer = asyncio.Event(), threading.Event()

    async def answer(seen):
        is_asked.set()
        await asyncio.to_thread(may_answer.wait)
        return seen.last

    def add_and_commit_late(db):
        world.service.inbox.put(db, [ada.event("Two")])
        may_answer.set()
        waiting = text(
            "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        )
        for _ in range(100):
            if not db.scalar(waiting):
                db.execute(text("SELECT pg_sleep(0.02)"))

    model.always["agent"] = answer
    await ada.sends("One")
    await is_asked.wait()
    await world.service.database.run(add_and_commit_late)
    await eventually(lambda: "Two" in ada.cards)
    assert ada.cards.text.split()[-2:] == ["One", "Two"]
