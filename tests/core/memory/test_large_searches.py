"""A large collection is searched where nobody waits, and gives what a small one would."""

import asyncio
import threading
import tracemalloc

import pytest

from core.memory import forgetting
from core.memory.search import corpus, index_cache, scan, terms
from core.memory.search.ranking import PROSE, Index, Query
from core.model.embeddings import Embedder
from core.runs import retrieval
from tests.standins.model import call
from tests.standins.server import eventually

LIST = "".join(f"Item {number} costs {number} euros.\n" for number in range(600))


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr(index_cache, "_SMALL_ROWS", -1)
    monkeypatch.setattr(corpus, "_BYTES_IN_A_BATCH", 1000)


@pytest.fixture
def ranked_on(monkeypatch):
    """The threads on which terms were looked through."""
    threads = set()

    def noted(real):
        def call_it(index, asked):
            if len(index.ids):
                threads.add(threading.current_thread().name)
            return real(index, asked)

        return call_it

    for name in ("tally", "groups_holding"):
        monkeypatch.setattr(Index, name, noted(getattr(Index, name)))
    return threads


def are_apart(threads):
    return threads and threads.isdisjoint({"database", "MainThread"})


async def test_a_small_collection_is_searched_with_no_visit_of_its_own(ada, ranked_on):
    await ada.attaches("list.txt", LIST, "Item 77?")
    assert ranked_on
    assert ranked_on <= {"database", "MainThread"}


@pytest.mark.parametrize(
    ("module", "limit"),
    [(corpus, "_ROWS_AT_ONCE"), (index_cache, "_SMALL_TERMS")],
)
async def test_a_large_one_is_ranked_apart(model, ada, ranked_on, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    await ada.attaches("list.txt", LIST, "Item 577?")
    assert "Item 577 costs" in model.last.context
    assert are_apart(ranked_on)


@pytest.mark.parametrize("embedder", ["", "embedder"])
@pytest.mark.parametrize("kept_bytes", [5000, 2**20])
async def test_it_finds_the_same_cold_and_warm_however_much_is_kept(
    request, world, model, ada, monkeypatch, kept_bytes, embedder
):
    async def found():
        await ada.says("/new")
        model.will(call("search", query="item 412 or 7"), "OK.")
        await ada.says("Look.")
        return model.last.results[-1]

    model.meanings = [["item"], ["412"]]
    await ada.attaches("list.txt", LIST)
    await world.restart(inglenook_embeddings_model=embedder)
    if embedder:
        await world.service.runtime.semantic.catch_up()
    expected = (await found()).partition("[list.txt]")[2]
    assert "Item 412 costs" in expected
    request.getfixturevalue("all_is_large")
    monkeypatch.setattr(scan, "_MOST_KEPT_BYTES", kept_bytes)
    await world.restart()
    for _ in range(2):
        assert (await found()).partition("[list.txt]")[2] == expected


async def test_rows_past_what_is_ranked_together_are_found(model, ada, all_is_large, monkeypatch):
    monkeypatch.setattr(scan, "_MOST_ROWS", 2)
    await ada.attaches("list.txt", f"{LIST}Zebras are free.", "Zebras?")
    assert "Zebras are free." in model.last.context


async def test_an_agents_large_file_is_still_a_source(model, owner, ada, all_is_large):
    await owner.attaches("list.txt", f"{LIST}\nZebras are at https://zoo.example/zebras today.")
    await owner.presses("Add")
    await owner.gives(instructions="Quote the list.")
    model.will(answer := "See [the zoo](https://zoo.example/zebras).")
    assert (await ada.says("Zebras?")).text == answer


async def test_a_short_question_still_leans_on_the_one_before(model, ada, all_is_large):
    await ada.attaches("list.txt", LIST, "Item 577?")
    await ada.says("And that?")
    assert "Item 577 costs" in model.last.context


async def test_a_person_has_one_at_a_time_and_stop_ends_it(
    world, model, ada, ben, all_is_large, monkeypatch
):
    await (group := ada.in_group()).says("/start clinic")
    for someone in (ada, group, ben):
        await someone.attaches("list.txt", LIST, "Keep this.")
    begun, asked = [], len(model.requests())

    async def endless(self, database, search):
        begun.append(search)
        await asyncio.Event().wait()

    monkeypatch.setattr(index_cache.IndexCache, "rank_in_batches", endless)
    await ada.sends("Item 1?")
    await group.sends("Item 1?")
    await eventually(lambda: len(world.service._services.running) == 2)
    await ben.sends("Item 2 or 3?")
    await eventually(lambda: len(begun) == 2)
    assert sorted(len(each.query.words) for each in begun) == [2, 3]
    for someone in (ada, group, ben):
        await someone.sends("/stop")
    await world.service.settled()
    assert "Stopped" in ada.cards
    assert len(model.requests()) == asked


def test_ranking_takes_little_memory_when_every_term_matches():
    index = Index().extended([(row, 1, terms.terms_of("b " * 1000)) for row in range(4000)])
    tracemalloc.start()
    assert index.tally(Query.of("b")).best(PROSE, 1)[0][1] == 3999
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < index.terms.nbytes / 2


def test_only_the_first_words_of_a_long_question_are_stemmed():
    terms._spellings.cache_clear()
    Query.of(" ".join(f"word{number}" for number in range(4000)))
    assert terms._spellings.cache_info().misses < 100


async def test_a_long_message_is_quoted_apart(model, ada, monkeypatch):
    await ada.says("Filler words. " * 2000 + "My locker is 4417.")
    await ada.says("/new")
    threads, gist = set(), retrieval._gist
    monkeypatch.setattr(
        retrieval,
        "_gist",
        lambda *given: threads.add(threading.current_thread().name) or gist(*given),
    )
    await ada.says("Which locker?")
    assert "4417" in model.last.context
    assert are_apart(threads)


async def test_forgetting_looks_through_a_long_history_apart_and_hides_in_steps(
    world, ada, all_is_large, ranked_on, monkeypatch
):
    for text in ("I take warfarin.", "Warfarin, daily.", "My dog is Rex.", "Is warfarin safe?"):
        await ada.says(text)
    await ada.says("/memory add Warfarin")
    steps, hide = [], forgetting.hide_messages
    monkeypatch.setattr(forgetting, "_HIDDEN_AT_ONCE", 2)
    monkeypatch.setattr(forgetting, "hide_messages", lambda *g: steps.append(g[2]) or hide(*g))
    ranked_on.clear()
    await ada.says("/memory")
    assert "Forgotten" in await ada.presses(1, "Forget")
    assert are_apart(ranked_on)
    assert list(map(len, steps)) == [2, 2, 2]
    kept = world.sql("SELECT text FROM messages WHERE NOT forgotten AND role = 'user'")
    assert kept == [("My dog is Rex.",)]


async def test_a_message_that_is_forgotten_while_it_is_embedded_gets_no_vector(
    world, model, ada, monkeypatch
):
    model.meanings = [["locker"]]
    await ada.says("My locker is 4417.")
    embed = Embedder.embed

    async def forget_meanwhile(self, *given):
        world.sql("UPDATE messages SET forgotten = true, vector = NULL WHERE role = 'user'")
        return await embed(self, *given)

    monkeypatch.setattr(Embedder, "embed", forget_meanwhile)
    await world.restart(inglenook_embeddings_model="embedder")
    await world.service.runtime.semantic.catch_up()
    assert world.sql("SELECT role FROM messages WHERE vector IS NOT NULL") == [("assistant",)]
