"""The search and the verdict on a gateway that is only a function, from a probe's features to findings."""

import asyncio
from collections import Counter

from sweep.families import FAMILIES, load_catalog
from sweep.plan.probe import MODEL
from sweep.run.search import Search
from sweep.store.records import Breakdown, Call, Cell, Evidence, Exchange, FindingRecord, Message, Outcome
from sweep.verdict.attempt import Attempt
from sweep.verdict.decide import decide
from sweep.verdict.feature_rows import FeatureRows
from sweep.verdict.rows import PLAIN

FAMILY = FAMILIES["request"]
SPACE = load_catalog().space("request", "anthropic", "anthropic")
CLEAN = (200, [])


def failed(status):
    outcome, rule = (Outcome.REJECTED, "rejected") if status < 500 else (Outcome.CRASHED, "error-status")
    return status, [FindingRecord(outcome=outcome, rule=rule, blocking=True)]


def lost(owner, outcome=Outcome.DROPPED, **more):
    return 200, [FindingRecord(outcome=outcome, rule="planted", field=owner, owner=owner, **more)]


def at_a_limit():
    return 0, [FindingRecord(outcome=Outcome.ERROR, rule=Breakdown.LIMIT, message="no files", blocking=True)]


def attempt(probe, answer, number=0, planned=False):
    status, findings = answer
    client = Call(path="/", dialect="anthropic", request=Message(), response=Message(), status=status)
    evidence = Evidence(
        id=f"route {probe.id} #{number}",
        route="route",
        family=probe.family,
        features=list(probe.features),
        exchanges=[Exchange(client=client)],
        findings=findings,
    )
    return Attempt.of(evidence, planned=planned)


def rows(asked=(), family=FAMILY):
    space = load_catalog().space(family.name, "anthropic", "anthropic")
    return FeatureRows(family, space, SPACE.probe(PLAIN, MODEL), 2, asked)


def planned_cells(features):
    place = dict.fromkeys(("gateway", "version", "client", "backend", "forwarded", "family"), "")
    return [Cell(**place, feature=name, outcome=Outcome.NOT_RUN) for name in features]


def simulate(gateway, asked=(), runs=5, family=FAMILY):
    return decided(search(gateway, asked, runs, family), asked, family)


def decided(attempts, asked=(), family=FAMILY):
    cases = rows(asked, family)
    return decide(cases, attempts, planned_cells(cases.features))


def search(gateway, asked=(), runs=5, family=FAMILY):
    cases, attempts, numbers = rows(asked, family), [], Counter()

    async def send(probe, *, alone, planned):
        numbers[probe.id] += 1
        attempts.append(attempt(probe, gateway(set(probe.features)), numbers[probe.id], planned))
        return attempts[-1]

    async def sweep():
        search = Search(family, cases, send, runs)
        for job in search.singles():
            await job()
        for job in await search.combinations():
            await job()
        await search.settle()

    asyncio.run(sweep())
    return attempts


def failing(decision):
    return {cell.feature: cell for cell in decision.cells if cell.outcome != "preserved"}
