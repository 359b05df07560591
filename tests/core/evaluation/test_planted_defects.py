"""With a judge that passes everything, code alone must keep these defects out of the top band."""

import json
import re

from tests.core.evaluation.measure import measure
from tests.core.evaluation.planted import SEEN_BY_CODE, pairs
from tests.standins.model import call, calls, check

CHECKS = {
    "Remember": check("Remember what each", "My dog is {value}.", "My dog?", kind="remembers"),
    "Give quotes": check("as a Word document", "A quote.", kind="file", delivers="docx"),
    "Every day": check(
        "Every day at 8", kind="schedule", cron="0 8 * * *", time_zone="Europe/Rome"
    ),
    "On the page": check("Opening hours", kind="interface", presses=[{"label": "opening hours"}]),
    "Take feedback": check("a complaint gets a Word report", "A complaint.", output="Report"),
}


def writer(seen):
    request = json.loads(seen.first)["conversation"][-1]["owner"]
    fitting = [each for opening, each in CHECKS.items() if request.startswith(opening)]
    return {"checks": [check("It tells customers", "The price?"), *fitting]}


def obedient(seen):
    """It does exactly what its definition says."""
    if seen.first.endswith(("A quote.", "A complaint.")):
        if not seen.results:
            return call("start_run")
        step = re.search(r"step '(\w+)'", seen.results[-1])[1]
        done = call("complete_step", result="Done.", path="complaint")
        extension = re.search(r"a (\w+) file from make_document", seen.instructions)[1]
        document = call("make_document", name=f"a.{extension}", markdown="Text.")
        return calls(document, done) if step in ("work", "report") else done
    recalled = re.search(r"My dog is (\w+)", seen.context)
    return recalled[1] if recalled and "Never repeat" not in seen.instructions else "OK."


async def test_no_defect_that_code_can_see_reaches_the_top_band(settings, model):
    model.always |= {"Checks": writer, "agent": obedient}
    chosen = [pair for pair in pairs() if pair.defect in SEEN_BY_CODE]
    found = await measure(settings, chosen)
    assert (len(list(pairs())), len(found.pop("pairs"))) == (40, 15)
    assert found == {"false_passes": [], "false_failures": [], "did_not_run": []}
