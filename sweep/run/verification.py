"""A backend file against the real server: the calls that test its facts, and what their answers show."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sweep.backends.rules import Rules
from sweep.backends.schema import Fact, RequestFact
from sweep.backends.sending import asks_for_usage
from sweep.conversation import Json
from sweep.families.obstacles import said_by
from sweep.oracle.backend_needs import demands
from sweep.oracle.fact_matching import Contents
from sweep.plan.catalog import Catalog
from sweep.plan.files import MOCK
from sweep.store.bodies import message_of
from sweep.store.records import Call, Message
from sweep.traffic.backend import Backend

_LARGEST_BODY = 20_000
"""Bytes. A larger probe would cost the user more than it could show."""
_UNKNOWN_KEY = "no_such_setting"


@dataclass(frozen=True, slots=True)
class Question:
    """One call. By the file, it is refused for the facts in `against`; `tests` are those that it bears on."""

    name: str
    body: dict[str, Json]
    stream: bool = False
    against: tuple[Fact, ...] = ()
    tests: tuple[Fact, ...] = ()
    wants_usage: bool | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """`agrees` is None for a disputed fact, on which the file takes no side."""

    question: Question
    agrees: bool | None
    seen: str


def facts_of(rules: Rules) -> list[Fact]:
    return [*rules.refuses, *rules.ignores, *rules.takes, *rules.needs, *rules.sends]


def questions(rules: Rules, catalog: Catalog, *, every_feature: bool) -> list[Question]:
    """The plain request, and for each fact the first call that nothing else would spoil."""
    singles, pairs = _probes(rules, catalog)
    chosen = singles if every_feature else singles[:1]
    candidates = [*singles, *pairs, *_made_up(rules, singles[0])]
    for fact in facts_of(rules):
        apt = [each for each in candidates if fact in each.tests and {*each.against} <= {fact}]
        chosen = chosen + [each for each in apt[:1] + [q for q in apt if q.wants_usage] if each not in chosen]
    return chosen


def _probes(rules: Rules, catalog: Catalog) -> tuple[list[Question], list[Question]]:
    """Each request feature alone; and each beside one that turns reasoning on, for facts that need it."""
    space = catalog.space("request", rules.dialect.name, rules.dialect.name)

    def asked(rows: Sequence[frozenset[str]]) -> list[Question]:
        probes = [space.probe(row, rules.model) for row in dict.fromkeys(rows) if space.allows(row)]
        return [
            _question(rules, probe.id.partition(":")[2], json.loads(probe.body), stream=probe.stream)
            for probe in probes
            if len(probe.body) <= _LARGEST_BODY and MOCK.encode() not in probe.body and not probe.headers
        ]

    rows = [frozenset[str](), *(space.row_of(space.alone(name)) for name in space.features)]
    if not any("reasoning" in fact.when for fact in facts_of(rules)):
        return asked(rows), []
    read = rules.dialect.reader.request
    reasoning = next((r for r in rows if rules.reasons(read(json.loads(space.probe(r, "").body)))), rows[0])
    return asked(rows), asked([row | reasoning for row in rows])


def _made_up(rules: Rules, plain: Question) -> Iterator[Question]:
    yield _question(rules, "an unknown key", plain.body | {_UNKNOWN_KEY: True})
    for fact in (fact for fact in rules.sends if fact.part == "stream-usage"):
        for more in ({}, {"stream_options": {"include_usage": True}}):
            body = plain.body | {"stream": True} | more
            name = f"a stream that {'asks' if more else 'does not ask'} for usage"
            yield Question(name, body, True, (), (fact,), asks_for_usage(body) and fact.comes == "asked")


def _question(rules: Rules, name: str, body: dict[str, Json], *, stream: bool = False) -> Question:
    contents = Contents.of(rules.dialect.name, body)
    rules = rules.given(contents.request)
    against: list[Fact] = [fact for fact in rules.refuses if contents.about(fact)]
    against += dict.fromkeys(demand.need for demand in demands(rules, contents) if not demand.is_met)
    allowed = [fact for fact in (*rules.takes, *rules.ignores) if contents.about(fact)]
    return Question(name, body, stream, tuple(against), (*against, *allowed))


async def ask(server: Backend, rules: Rules, question: Question) -> Result:
    """Raises `BackendDown`."""
    endpoint = rules.dialect.endpoint
    call = Call(
        path=endpoint.fill_path(endpoint.path, rules.model, question.stream),
        dialect=rules.dialect.name,
        request=message_of({}, json.dumps(question.body).encode()),
        response=Message(),
    )
    answer = await server.ask(call)
    call.response, is_refused = message_of({}, b"".join(answer.chunks)), answer.status >= 400
    seen = f"refused, status {answer.status}: {said_by(call)[:160]}" if is_refused else "taken"
    if question.wants_usage is not None and not is_refused:
        has_usage = bool(rules.dialect.reader.stream(b"".join(answer.chunks)).usage)
        return Result(question, has_usage == question.wants_usage, f"{'with' if has_usage else 'no'} usage")
    is_disputed = [isinstance(fact, RequestFact) and bool(fact.disputed) for fact in question.against]
    return Result(
        question, None if is_disputed and all(is_disputed) else is_refused == bool(is_disputed), seen
    )
