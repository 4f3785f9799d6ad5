"""A cause and its witness, written as a script. Text from outside enters it only as ASCII literals."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from sweep import frames
from sweep.backends.hosts import Host
from sweep.backends.registry import is_backend
from sweep.backends.rules import backend_for_call
from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.families.reading import forwarded
from sweep.plan.files import MOCK_ADDRESS
from sweep.repro import checks, program
from sweep.repro.conditions import Condition, Translation, name_is_not_forwarded, proposals, refusal
from sweep.repro.program import CannotTell, Seen
from sweep.rig.answers import UNSCRIPTED, Question
from sweep.rig.faults import play
from sweep.rig.hosting import as_hosted, wants_stream
from sweep.store.bodies import bytes_of, json_of
from sweep.store.records import (
    ANSWER_FAMILIES,
    FAILURES,
    REQUEST_FAMILIES,
    Call,
    Cause,
    Cell,
    Evidence,
    Exchange,
    FindingRecord,
    Outcome,
)

REQUEST, ANSWER, ERROR, STATUS = "the forwarded request", "the answer", "the error", "the status"
_LOOKS_AT = {
    **dict.fromkeys((*REQUEST_FAMILIES, "round-trip"), REQUEST),
    **dict.fromkeys(ANSWER_FAMILIES, ANSWER),
    "fault": ERROR,
}
_OF_THE_TRANSPORT = ("content-length", "transfer-encoding", "connection", "content-encoding", "host")
_LOCAL_ORIGIN = re.compile(r"(?<=://)(127\.0\.0\.1|localhost|mock|host\.docker\.internal):\d+")
_WIDTH, _LONGEST = 110, 60_000
_HEAD = '''#!/usr/bin/env python3
"""Shows one fault of an LLM gateway. It needs only Python 3.8, and calls only the gateway.

Start the gateway with its backend at http://127.0.0.1:9000, where this script plays the backend. Then:

    python3 repro.py --gateway http://127.0.0.1:8080 --mock-port 9000

It exits 1 while the fault shows, 0 once it is fixed, and 2 if it cannot tell. Written by gateway-sweep.
"""
'''


class NoScript(Exception):
    """Says why a short script cannot check this."""


@dataclass(frozen=True)
class Check:
    """The script sends `turns` requests, and the `conditions` are about what it then `looks_at`."""

    looks_at: str
    conditions: list[Condition]
    turns: int = 1

    def passes(self, exchanges: list[Exchange]) -> bool:
        """On recorded bytes, as the script would say it of live ones."""
        exchange = exchanges[self.turns - 1]
        client, backend = exchange.client, forwarded(exchange)
        seen = Seen(client.response.body, client.status, client.response.headers, bool(client.breakdown))
        if self.looks_at == REQUEST:
            if backend is None:
                raise CannotTell
            seen = Seen(backend.request.body)
        return all(condition.holds(seen) for condition in self.conditions)


def _candidates(finding: FindingRecord, evidence: Evidence) -> Iterator[Check]:
    family = evidence.family
    exchanges = evidence.exchanges[: 2 if family == "round-trip" else 1]  # a stream has a plain twin
    client, backend, last = exchanges[0].client, forwarded(exchanges[0]), forwarded(exchanges[-1])
    if finding.blocking:
        if finding.rule in ("rejected", "error-status", "error-in-success") and family != "fault":
            yield Check(STATUS, refusal(exchanges[-1].client), len(exchanges))
    elif backend is None or last is None or not backend.status:
        raise NoScript("the fault needs a backend that cannot be reached")
    elif family == "round-trip":
        if (finding.outcome, finding.field) == (Outcome.INVALID, "call.name"):
            yield Check(REQUEST, name_is_not_forwarded(finding))
        elif finding.field not in ("call.name", "result"):  # the mock would have to learn the new name
            trip = Translation(finding, backend, last, of_requests=False)
            yield from (Check(REQUEST, each, turns=2) for each in proposals(trip, family))
    else:
        of_requests = _LOOKS_AT[family] == REQUEST
        sides = (client, backend) if of_requests else (backend, client)
        for each in proposals(Translation(finding, *sides, of_requests), family):
            yield Check(_LOOKS_AT[family], each)


def check_of(finding: FindingRecord, evidence: Evidence) -> Check:
    """One that is proved to fail on the recorded bytes."""
    calls = [call for exchange in evidence.exchanges for call in (exchange.client, *exchange.backend)]
    if evidence.family not in _LOOKS_AT:
        raise NoScript(
            f"scripts cover requests, replies, streams, round trips and faults, not {evidence.family}"
        )
    if len(evidence.exchanges) > 1 and evidence.family in REQUEST_FAMILIES:
        raise NoScript("its witness is a whole conversation; choose a feature's cell of the same defect")
    if evidence.family == "round-trip" and calls[0].stream:
        raise NoScript("a script builds turn two only from a whole reply, and this round trip is streamed")
    if not DIALECTS[calls[0].dialect].is_wire:
        raise NoScript("it is a library, which has no HTTP API of its own to call")
    if any(call.request.binary or call.response.binary for call in calls):
        raise NoScript("its payloads are not text")
    if MOCK_ADDRESS in calls[0].request.body or any(call.cached for call in calls):
        raise NoScript("the mock would also have to serve files or caches")
    for check in _candidates(finding, evidence):
        try:
            if not check.passes(evidence.exchanges):
                return check
        except CannotTell:
            continue
    raise NoScript(f"no short check tells this breach of {finding.rule} from every right translation")


def _pieces(body: bytes) -> dict[str, Json]:
    """Latin-1 gives each byte of a binary frame a character, and leaves its JSON readable."""
    if frames.is_framed(body):
        return {"body": [each.decode("latin-1") for each in frames.split(body)], "encoding": "latin-1"}
    return {"body": [piece for piece in re.split(r"(?<=\n\n)|(?<=\r\n\r\n)", body.decode()) if piece]}


def _answer(call: Call) -> dict[str, Json]:
    headers = {name: value for name, value in call.response.headers.items() if name not in _OF_THE_TRANSPORT}
    answer = {"status": call.status, "headers": headers, **_pieces(bytes_of(call.response))}
    return answer | ({"breaks_off": True} if call.failure else {})


def _plain_answer(dialect: str, stream: bool, host: Host | None) -> dict[str, Json]:
    """For a request that was refused, and so was never answered."""
    answer = play(
        UNSCRIPTED,
        Question(
            dialect=dialect, body={}, stream=stream, as_array=False, model="model", key="", redirect_to=None
        ),
    )
    answer = as_hosted(answer, dialect, host)
    return {"status": 200, "headers": dict(answer.headers), **_pieces(b"".join(answer.writes))}


def _host(cell: Cell, dialect: str, call: Call | None) -> Host | None:
    """A user's own backend may not be known where a run is read."""
    name = cell.backend if is_backend(cell.backend) else ""
    return backend_for_call(name, dialect, call.path if call else "").host


def _case(cell: Cell, cause: Cause, evidence: Evidence, check: Check) -> dict[str, Json]:
    client, request = evidence.exchanges[0].client, json_of(evidence.exchanges[0].client.request)
    if not isinstance(request, dict):
        raise NoScript("its request is not a JSON object")
    calls = [forwarded(exchange) for exchange in evidence.exchanges[: check.turns]]
    dialect = calls[0].dialect if calls[0] else cell.forwarded
    endpoint, in_path = DIALECTS[dialect].endpoint, DIALECTS[client.dialect].endpoint.model_in(client.path)
    host = _host(cell, dialect, calls[0])
    streams = wants_stream(calls[0], json_of(calls[0].request)) if calls[0] else client.stream
    return {
        "gateway": f"{cell.gateway} {cell.version}, from {cell.client} to {cell.backend}",
        "fault": f"{cell.feature}: {cause.finding.message}",
        "look_at": check.looks_at,
        "model": in_path or request.get("model", ""),
        "path": client.path.replace(f"/{in_path}", "/{model}", 1) if in_path else client.path,
        "headers": {
            name: _LOCAL_ORIGIN.sub("{mock}", value)
            for name, value in client.request.headers.items()
            if name not in _OF_THE_TRANSPORT or name == "transfer-encoding"
        },
        "request": request,
        "backend_path": (host or endpoint).path_pattern,
        "backend_streams": streams,
        "backend_asked_for_sse": bool(calls[0] and "alt=sse" in calls[0].path),
        "streams_unasked": endpoint.streams_unasked,
        "answers": [_answer(call) if call else _plain_answer(dialect, client.stream, host) for call in calls],
    }


def _literal(value: Json, indent: str = "") -> str:
    """Python for a JSON value, on as few lines as fit."""
    inner = indent + "    "
    if isinstance(value, float) and value - value != 0:
        raise NoScript("its request holds a number that JSON does not have")
    if isinstance(value, dict):
        items, brackets = [f"{key!a}: {_literal(each, inner)}" for key, each in value.items()], "{}"
    elif isinstance(value, list):
        items, brackets = [_literal(each, inner) for each in value], "[]"
    else:
        return ascii(value)
    line = ", ".join(items)
    if len(inner + line) > _WIDTH - 20:
        line = "".join(f"\n{inner}{item}," for item in items) + f"\n{indent}"
    return brackets[0] + line + brackets[1]


@cache
def _definitions() -> tuple[list[str], dict[str, str]]:
    """The imports of the two modules, and the text of each definition."""
    imports, texts = [], {}
    for module in (program, checks):
        source = inspect.getsource(module)
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                texts[node.name] = "\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno])
            elif isinstance(node, ast.Import | ast.ImportFrom) and module is program:
                imports.append(ast.unparse(node))
    return imports, texts


def _used_by(*names: str) -> list[str]:
    texts, wanted = _definitions()[1], list(names)
    for name in wanted:
        nodes = ast.walk(ast.parse(texts[name]))
        wanted += {node.id for node in nodes if isinstance(node, ast.Name) and node.id in texts} - {*wanted}
    return [text for name, text in texts.items() if name in wanted]


def script_of(cell: Cell, cause: Cause | None, evidence: Evidence | None) -> str:
    if cause is None or evidence is None or cause.outcome not in FAILURES:
        raise NoScript(f"it is {cause.outcome if cause else cell.outcome}, so there is no fault to show")
    if cause.outcome is Outcome.FLAKY:
        raise NoScript("it shows in some runs only, so one clean run would not mean that it is fixed")
    check = check_of(cause.finding, evidence)
    turns = ["next_turn"] * (check.turns - 1)
    condition = "\n        and ".join(map(str, check.conditions))
    parts = [
        _HEAD + "\n" + "\n".join(_definitions()[0]),
        f"CASE = {_literal(_case(cell, cause, evidence, check))}",
        f"def is_fixed(seen: Seen) -> bool:\n    return (\n        {condition}\n    )",
        *_used_by("main", *turns, *(each.check.__name__ for each in check.conditions)),
        f'if __name__ == "__main__":\n    sys.exit(main({", ".join(["CASE", "is_fixed", *turns])}))\n',
    ]
    script = "\n\n\n".join(parts)
    if len(script) > _LONGEST:
        raise NoScript(f"its payloads would make a script of {len(script) // 1000} kB")
    return script
