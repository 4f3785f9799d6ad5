"""A request's translation, judged for a named backend. Its own rules come before those of its dialect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from sweep.backends.rules import Rules
from sweep.backends.schema import RequestFact
from sweep.conversation import Reasoning, Request, Setting, ToolCall, ToolResult
from sweep.dialects import dialect_named
from sweep.oracle.backend_host import report_envelope
from sweep.oracle.backend_needs import excuse_others_reasoning, report_needs, report_unasked
from sweep.oracle.breaches import Locator
from sweep.oracle.fact_matching import Contents, Item, fits, is_at
from sweep.oracle.finding import Finding, Judgement
from sweep.oracle.harmless import clear_harmless, clear_placeholders
from sweep.oracle.ignored_keywords import as_read
from sweep.oracle.judge import judge_requests_in
from sweep.oracle.layouts import LAYOUTS
from sweep.oracle.ledger import Ledger, json_path
from sweep.oracle.quoting import Placed
from sweep.oracle.stand_ins import excuse_stand_ins

REFUSES, IGNORES, DISPUTED = "backend.refuses", "backend.ignores", "backend.disputed"
_HELD_ELSEWHERE = ("text.late_system", "result.media", "media.text", "call.freeform")
"""Content that may move where it has no place, but may not be deleted."""


class Excuse(NamedTuple):
    """A thing in the client's request that the backend cannot be given, or may not be."""

    item: Item
    rule: str
    fact: RequestFact

    @property
    def why(self) -> str:
        if self.rule == DISPUTED:
            return f"not judged, as sources disagree on whether {self.fact.about}: {self.fact.disputed}"
        return f"the backend {self.rule.rpartition('.')[2]} it: {self.fact.about}"


@dataclass(slots=True, kw_only=True)
class _BackendLedger(Ledger):
    places: Mapping[str, str | None]
    """Those that the backend has, or lacks, unlike its dialect."""

    def place(self, name: str) -> str | None:
        return self.places[name] if name in self.places else Ledger.place(self, name)


def judge_for_backend(source_dialect: str, source: Contents, target: Contents, rules: Rules) -> Judgement:
    dialect = dialect_named(source_dialect)
    rules, same_dialect = rules.given(target.request, source.request), dialect is rules.dialect
    for contents in (source, target) if same_dialect else (target,):
        _take_in(contents, rules)
    # A client that speaks the backend's dialect has chosen its fields for that model itself.
    model = "" if same_dialect else rules.model
    ledger = _BackendLedger(
        source.request, target.request, dialect, rules.dialect, model, has_backend=True, places=_places(rules)
    )
    unread = judge_requests_in(ledger).unread
    _excuse(ledger, rules, source)
    _excuse_fillers(ledger, rules, source)
    if same_dialect:
        _excuse_extensions(ledger, rules, source)
    _excuse_disputed_keywords(ledger, rules, target)
    excuse_others_reasoning(ledger, rules)
    clear_harmless(ledger, rules, source, target)
    excuse_stand_ins(ledger, rules, source.request, target.request)
    _report_refused(ledger, rules, source, target)
    if host := rules.backend.host:
        report_envelope(ledger, host, target.body)
    report_needs(ledger, rules, source, target)
    clear_placeholders(ledger, rules)
    report_unasked(ledger, rules, source, target)
    unrefused = {
        json_path(item.at, target.request.spellings)
        for fact in rules.takes
        if fact.in_vain
        for item in target.by_key(fact)
    }
    findings = [
        replace(each, loud=each.target_path not in unrefused) if each.outcome == "invalid" else each
        for each in ledger.findings
    ]
    return Judgement(findings, unread)


def passed_on(source_dialect: str, source: Contents, target: Contents, rules: Rules) -> list[Finding]:
    """The client's own, which the backend would refuse: no fault of the gateway's, and no success either."""
    rules = rules.given(target.request, source.request)
    if dialect_named(source_dialect) is not rules.dialect:
        return []
    ledger = Ledger(source.request, target.request, rules.dialect, rules.dialect)
    for item, rule, fact in excuses(rules, source):
        if rule == REFUSES and item.path and _keys_of(item) in map(_keys_of, target.about(fact)):
            message = f"is passed on as the client sent it, and would be refused: {fact.about}"
            ledger.add("no-equivalent", REFUSES, item.field, message, item.path, Setting(item.value, item.at))
    return ledger.findings


def excuses(rules: Rules, source: Contents) -> Iterator[Excuse]:
    for rule, facts in ((REFUSES, rules.refuses), (IGNORES, rules.ignores)):
        # A disputed flaw is left unjudged where it is forwarded, and excuses the loss of nothing.
        for fact in (fact for fact in facts if not (fact.disputed and fact.flaws)):
            yield from (
                Excuse(item, DISPUTED if fact.disputed else rule, fact) for item in source.by_field(fact)
            )
    for fact in (fact for fact in rules.ignores if not fact.fields):
        yield from (Excuse(item, IGNORES, fact) for item in source.by_key(fact))
    for fact in rules.refuses:
        yield from (Excuse(item, REFUSES, fact) for item in source.unknown(fact) if not item.path)


def _places(rules: Rules) -> dict[str, str | None]:
    gained = {field: ", ".join(fact.keys) for fact in rules.takes if fact.keys for field in fact.fields}
    lost = [field for fact in (*rules.refuses, *rules.ignores) if not fact.narrows for field in fact.fields]
    lost += ["text.late_system"] * any(need.what == "system-first" for need in rules.needs)
    return {**gained, **dict.fromkeys(lost)}


def _take_in(contents: Contents, rules: Rules) -> None:
    """What the backend takes is no breach, and stands under no foreign key."""
    request = contents.request
    for fact in (fact for fact in rules.takes if not fact.in_vain):
        taken = {item.at for item in contents.by_key(fact)}
        request.violations[:] = [each for each in request.violations if each.at not in taken]
        request.unread[:] = [each for each in request.unread if fact.fields or each.at not in taken]
        _rename_controls(request.controls, fact)
        for name, setting in request.controls.items():
            if f"controls.{name}" in fact.fields and is_at(setting.at, fact.keys):
                setting.foreign = False
        for event in request.events if "reasoning" in fact.fields else ():
            if isinstance(event, Reasoning) and is_at(event.at, fact.keys):
                event.foreign = False
        if "result.call_id" in fact.fields:
            names = {
                event.id: event.name for event in request.events if isinstance(event, ToolCall) and event.id
            }
            for result in (event for event in request.events if isinstance(event, ToolResult)):
                result.name = result.name or names.get(result.call_id or "")


def _rename_controls(controls: dict[str, Setting], fact: RequestFact) -> None:
    """A key of the dialect's own may be where the backend takes another dialect's control."""
    names = [field.removeprefix("controls.") for field in fact.fields if field.startswith("controls.")]
    for key in fact.keys if len(names) == 1 else ():
        if key in controls and not controls[key].foreign and names[0] not in controls:
            controls[names[0]] = controls.pop(key)


def _is_inside(path: str, outer: str) -> bool:
    return path == outer or path.startswith((f"{outer}.", f"{outer}["))


def _is_about(finding: Finding, item: Item) -> bool:
    """A key that no reader knows has only its place on the wire."""
    if item.path:
        return _is_inside(finding.path, item.path)
    return finding.field == "unread" and finding.source_path == json_path(item.at, {})


def _excuse_extensions(ledger: Ledger, rules: Rules, source: Contents) -> None:
    """Within one dialect, a control in another server's spelling need reach only a backend that takes it."""
    paths = {f"controls.{name}" for name, setting in source.request.controls.items() if setting.foreign}
    refusal = next((fact for fact in rules.refuses if fact.unknown_keys), None)
    rule = REFUSES if refusal else IGNORES
    why = (
        f"the backend refuses it: {refusal.about}" if refusal else "the backend is not known to read its key"
    )
    for index, finding in enumerate(ledger.findings):
        if finding.outcome == "dropped" and finding.path in paths:
            ledger.findings[index] = finding.excused(rule, why)


def _excuse(ledger: Ledger, rules: Rules, source: Contents) -> None:
    findings = ledger.findings
    for excuse in excuses(rules, source):
        if excuse.fact.layouts and not any(LAYOUTS[name].may_go for name in excuse.fact.layouts):
            continue
        item, is_disputed = excuse.item, excuse.rule == DISPUTED
        outcomes = ["no-equivalent", *["invalid"] * is_disputed, *["invented"] * bool(excuse.fact.flaws)]
        outcomes += ["dropped", "altered"] * (is_disputed or item.field not in _HELD_ELSEWHERE)
        places = [i for i, f in enumerate(findings) if f.outcome in outcomes and _is_about(f, item)]
        for index in (index for index in places if not findings[index].rule.startswith("backend.")):
            findings[index] = findings[index].excused(excuse.rule, excuse.why)
        if is_disputed and not places and not ledger.same_dialect:
            message, setting = f"is passed on; {excuse.why}", Setting(item.value, item.at)
            ledger.add("no-equivalent", DISPUTED, item.field, message, item.path, setting)
    for fact in (fact for fact in rules.ignores if fact.keywords):
        _excuse_keywords(ledger, fact)
    for fact in (fact for fact in rules.refuses if fact.keywords and (fact.matching or fact.fields)):
        _excuse_refused_values(ledger, fact)


def _excuse_refused_values(ledger: Ledger, fact: RequestFact) -> None:
    """A keyword whose value the backend refuses may be left out or rewritten."""
    for index, each in enumerate(ledger.findings):
        is_lost = each.outcome in ("dropped", "altered") and each.path.rpartition(".")[2] in fact.keywords
        if is_lost and each.field in (fact.fields or ("tool.schema",)) and fits(fact, each.source_value):
            ledger.findings[index] = each.excused(REFUSES, Excuse(Item((), None), REFUSES, fact).why)


def _excuse_keywords(ledger: Ledger, fact: RequestFact) -> None:
    """The keyword itself, and what it took along: a property that was only a `$ref` is then empty."""

    def lost(findings: list[Finding]) -> dict[int, str]:
        return {
            index: each.path
            for index, each in enumerate(findings)
            if each.field in fact.fields and each.outcome in ("dropped", "altered")
        }

    if not (losses := lost(ledger.findings)):
        return
    assert isinstance(ledger.source, Request)
    assert isinstance(ledger.target, Request)
    source, target = as_read(ledger.source, fact.keywords), as_read(ledger.target, fact.keywords)
    again = Ledger(source, target, ledger.source_dialect, ledger.target_dialect)
    felt = lost(list(judge_requests_in(again).findings)).values()
    rule = DISPUTED if fact.disputed else IGNORES
    why = Excuse(Item((), None), rule, fact).why
    for index, path in losses.items():
        is_felt = any(_is_inside(path, other) or _is_inside(other, path) for other in felt)
        parent, _, last = path.rpartition(".")
        if (last in fact.keywords and not parent.endswith(".properties")) or not is_felt:
            ledger.findings[index] = ledger.findings[index].excused(rule, why)


def _excuse_fillers(ledger: Ledger, rules: Rules, source: Contents) -> None:
    """What a gateway makes up, so that the backend takes a layout of the client's."""
    for fact in rules.refuses:
        for layout in (LAYOUTS[name] for name in fact.layouts):
            cause = next((layout.risk or layout.find)(source.request), None)
            if cause is None or isinstance(cause, Setting):
                continue
            for index, finding in enumerate(ledger.findings):
                is_filler = finding.outcome == "invented" and finding.field.startswith(layout.fillers)
                if is_filler or finding.rule == layout.forces:
                    excused = finding.excused(REFUSES, f"the backend forces it: {fact.about}")
                    ledger.findings[index] = replace(excused, path=finding.path or ledger.path(cause))


def _excuse_disputed_keywords(ledger: Ledger, rules: Rules, target: Contents) -> None:
    """A schema that holds one breaks the dialect's contract, and may still be taken."""
    for fact in (fact for fact in rules.refuses if fact.disputed and (fact.keywords or fact.flaws)):
        for item in target.by_key(fact):
            where = json_path(item.at, target.request.spellings)
            for index, finding in enumerate(ledger.findings):
                if finding.rule == "contract.schema" and _is_inside(where, finding.target_path):
                    ledger.findings[index] = finding.excused(DISPUTED, Excuse(item, DISPUTED, fact).why)


def _keys_of(item: Item) -> tuple[str, ...]:
    return tuple(step for step in item.at if type(step) is str)


def _origin(item: Item, locator: Locator, source: Contents) -> tuple[str, str, Placed | None]:
    """The field, the path and the thing in the source that an item of the target came from."""
    is_control = item.field.startswith("controls.")
    if is_control and (asked := source.request.controls.get(item.path.removeprefix("controls."))):
        return item.path, item.path, asked
    field, path, original = locator.of_place(item.at)
    if is_control:
        return (field, path, original) if path else (item.field, "", None)
    attribute = item.path.rpartition("]")[2]
    return item.field or field, path if not path or path.endswith(attribute) else path + attribute, original


def _report_refused(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    """Each replaces the other findings on its path, as a breach of the contract does."""
    locator, seen = None, set[object]()
    for fact in (fact for fact in rules.refuses if not fact.disputed):
        if fact.layouts and all(LAYOUTS[name].in_contract for name in fact.layouts):
            continue
        is_the_models = fact.layouts and all(LAYOUTS[name].of_model for name in fact.layouts)
        if is_the_models and ledger.same_signatures and source.about(fact):
            continue
        items = target.about(fact)
        clients_own = set(map(_keys_of, source.about(fact))) if items and ledger.same_dialect else set()
        for item in (item for item in items if _keys_of(item) not in clients_own):
            locator = locator or Locator(ledger)
            field, path, original = _origin(item, locator, source)
            if (key := path or _keys_of(item)) in seen:
                continue
            seen.add(key)
            ledger.findings[:] = [each for each in ledger.findings if not path or each.path != path]
            where = json_path(item.at, target.request.spellings)
            message = f"would be refused at {where}: {fact.about}"
            ledger.add("invalid", REFUSES, field, message, path, original, Setting(item.value, item.at))
