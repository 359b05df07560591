from hypothesis import given
from hypothesis import strategies as st

from core.agents.versions import Effort
from core.evaluation.results import CheckResult, EvaluationResult
from core.evaluation.score import score
from core.runs.quotes import find

counts = st.integers(0, 6)
efforts = st.builds(Effort, st.floats(0, 1e4), st.integers(0, 50), st.integers(0, 10**6), counts)


def scored(effort, **verdicts):
    words = dict.fromkeys(("quote", "tried", "expected", "happened"), "x")
    checks = [
        CheckResult(kind="chat", verdict=verdict, **words)
        for verdict, count in verdicts.items()
        for _ in range(count)
    ]
    return score("answers", EvaluationResult(checks=checks), effort)


@given(efforts, counts, counts, counts, counts)
def test_the_bands(effort, passed, failed, unsure, untestable):
    result = scored(
        effort, passed=passed, failed=failed, could_not_check=unsure, not_testable=untestable
    )
    assert 60 <= result <= 100
    assert (result >= 94) == (passed >= 2 and not failed and not unsure)
    assert result == 60 or passed + failed > 0
    assert result == scored(effort, passed=passed, failed=failed, could_not_check=unsure)


@given(efforts, efforts, counts, counts)
def test_one_more_pass_outweighs_any_speed(one, other, passed, failed):
    assert scored(one, passed=passed + 1, failed=failed) > scored(
        other, passed=passed, failed=failed + 1
    )


def test_inside_the_top_band_only_efficiency_is_left():
    slow = Effort(seconds=120, calls=3, tokens=30_000, retries=2)
    assert [scored(Effort(), passed=3), scored(slow, passed=3)] == [100, 95]


def test_a_quote_is_found_as_the_source_spells_it():
    assert find("it's 80 EUR", ["Well, It’s **80** eur!"]) == "It’s **80** eur"
    assert find("80 euros", ["It is 180 euros."]) is None
    assert find("...", ["Wait..."]) is None
    assert find("价格", ["请回答价格问题"]) == "价格"
