"""Things that a translation carries out by other means. Each is neither preserved nor lost."""

import re
from collections.abc import Callable, Iterator

from sweep.backends.rules import Rules
from sweep.conversation import Json, Opaque, Request
from sweep.oracle.finding import Finding
from sweep.oracle.ledger import Ledger
from sweep.oracle.tools import is_narrowed
from sweep.oracle.values import same_json

STAND_IN = "backend.stand-in"
_FORMAT, _CHOICE, _BUDGET = "controls.output_format", "controls.tool_choice", "controls.reasoning_budget"
_TEXTS = ("text.", "result.content")
_SHORTEST_TELLING = 8
"""A shorter text of an item may stand in any other by chance."""


def excuse_stand_ins(ledger: Ledger, rules: Rules, asked: Request, forwarded: Request) -> None:
    if not any(finding.is_loss for finding in ledger.findings):
        return
    _format_as_tool(ledger, asked, forwarded)
    _choice_as_offer(ledger, asked, forwarded)
    _keywords_as_description(ledger)
    _told_in_text(ledger, asked)
    if not ledger.place(_BUDGET) and rules.reasons(Request()) and rules.reasons(forwarded):
        why = "the model reasons unasked, and takes no budget"
        _excuse(ledger, lambda each: (each.outcome, each.field) == ("dropped", _BUDGET), why)


def _excuse(ledger: Ledger, applies: Callable[[Finding], bool], why: str) -> None:
    ledger.findings[:] = [each.excused(STAND_IN, why) if applies(each) else each for each in ledger.findings]


def _clear(ledger: Ledger, applies: Callable[[Finding], bool]) -> None:
    ledger.findings[:] = [each for each in ledger.findings if not applies(each)]


def _choice_of(request: Request) -> dict[str, Json]:
    choice = request.controls.get("tool_choice")
    return choice.value if choice else {"mode": "auto"}


def _schema_of(request: Request) -> Json:
    output = request.controls.get("output_format")
    return output.value.get("schema") if output else None


def _format_as_tool(ledger: Ledger, asked: Request, forwarded: Request) -> None:
    """The model must answer by calling a tool that has the output's schema."""
    schema, wanted, given = _schema_of(asked), _choice_of(asked), _choice_of(forwarded)
    if not schema or given["mode"] != "any" or "output_format" in forwarded.controls:
        return
    added = [tool for tool in forwarded.tools if id(tool) not in ledger.counterparts]
    if len(added) != 1 or not same_json(added[0].schema, schema):
        return
    callable_names = set(given.get("names") or [tool.name for tool in forwarded.tools])
    if added[0].name not in callable_names:
        return
    allowed = set() if wanted["mode"] == "none" else {*(wanted.get("names") or (t.name for t in asked.tools))}
    barred = {ledger.path(tool) for tool in asked.tools if tool.name not in allowed}
    # A call that the client forces may now be skipped for the answer, which stays a loss.
    keeps_choice = wanted["mode"] != "any" and callable_names - {added[0].name} == allowed
    forced = ("tool", _CHOICE, "controls.parallel_tool_calls")
    _clear(ledger, lambda each: each.outcome == "invented" and each.field in forced)
    _clear(ledger, lambda each: each.outcome == "dropped" and each.path in barred)
    _clear(ledger, lambda each: keeps_choice and (each.outcome, each.field) == ("altered", _CHOICE))
    why = "a forced tool with its schema stands in for it"
    _excuse(ledger, lambda each: (each.outcome, each.path) == ("dropped", _FORMAT), why)


def _choice_as_offer(ledger: Ledger, asked: Request, forwarded: Request) -> None:
    mode = _choice_of(asked)["mode"]
    if mode in ("none", _choice_of(forwarded)["mode"]) and is_narrowed(ledger, asked, forwarded):
        why = "the model may make the same calls"
        _excuse(ledger, lambda each: (each.outcome, each.field) == ("altered", _CHOICE), why)


def _keywords_as_description(ledger: Ledger) -> None:
    """A keyword of a schema is named, with its value, in the description that stands beside it."""
    keywords = [each for each in ledger.findings if each.field in ("tool.schema", _FORMAT)]
    for note in (each for each in keywords if each.path.endswith(".description")):
        said, text = note.source_value or "", note.target_value
        if type(said) is not str or type(text) is not str or said not in text:
            continue
        node, added = note.path.removesuffix("description"), text.replace(said, "", 1).lower()
        told = [
            each
            for each in keywords
            if not each.target_path and type(each.source_value) in (str, int, float)
            if f"{each.path.removeprefix(node)}: {each.source_value}".lower() in added
        ]
        if told:
            _excuse(ledger, told.__contains__, "the description beside it now tells of it")
            ledger.findings.remove(note)


def _told_in_text(ledger: Ledger, asked: Request) -> None:
    """What has no place may be left out, so telling the model of it is no invention."""
    placeless = [each for each in ledger.findings if not each.is_loss]
    patterns = [re.compile(each, re.DOTALL) for each in _tellings(ledger, asked, placeless)]

    def tells(finding: Finding) -> bool:
        is_new_text = finding.outcome in ("invented", "altered") and finding.field.startswith(_TEXTS)
        if not is_new_text or finding.rule == "system.position":
            return False
        text = " ".join(_texts_in(finding.target_value))
        is_kept = finding.outcome == "invented" or all(
            map(text.__contains__, _texts_in(finding.source_value))
        )
        return is_kept and any(pattern.search(text) for pattern in patterns)

    _clear(ledger, tells)


def _tellings(ledger: Ledger, asked: Request, placeless: list[Finding]) -> Iterator[str]:
    """Patterns for the texts that carry one of these things."""
    paths = {each.path for each in placeless}
    for event in asked.events:
        for each in (event, *getattr(event, "parts", ())):
            if isinstance(each, Opaque) and ledger.path(each) in paths:
                yield from (re.escape(t) for t in _texts_in(each.value) if len(t) >= _SHORTEST_TELLING)
    for finding in placeless:
        if finding.rule == "event.trait" and type(label := finding.source_value) is str:
            yield from [re.escape(label)] * (len(label) >= _SHORTEST_TELLING)
        if finding.field == "text.late_system" and type(finding.source_value) is str:
            yield rf"\A\s*<[^<>]+>\s*{re.escape(finding.source_value)}\s*</[^<>]+>\s*\Z"
    schema = _schema_of(asked)
    if (
        _FORMAT in paths
        and type(schema) is dict
        and type(names := schema.get("properties")) is dict
        and names
    ):
        yield r"\A" + "".join(f'(?=.*"{re.escape(name)}")' for name in names)


def _texts_in(value: Json) -> Iterator[str]:
    """But for those that only say what kind of thing it is."""
    pending = [value]
    for each in pending:
        if type(each) is str:
            yield each
        elif type(each) is list:
            pending += each
        elif type(each) is dict:
            pending += [inner for key, inner in each.items() if key not in ("type", "status", "role")]
