"""Which failing cells of a route have one root cause. A pure function of its cells, in whatever order.

Every failing cause has a root: itself, or the cause that it repeats or follows from. The id of a defect is
made from what its root says and from the route without its version, so it is the same in the next run.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from sweep.store.records import (
    ANSWER_FAMILIES,
    FAILURES,
    IMPACTS,
    NOTHING_INVENTED,
    RATED_FAMILIES,
    REQUEST_FAMILIES,
    TRAFFIC_FAMILIES,
    Cause,
    Cell,
    FindingRecord,
    Impact,
    Outcome,
)
from sweep.verdict.attempt import wording
from sweep.verdict.impact import impact_of

ALSO_DIRECT = "on the direct route too"
"""The `detail` of a fallback's finding that the second backend's own route answers for."""
CONTENT_OF_A_ROUND = ("tool_result.", "tool_use.input.")
"""Features so named vary what a call or a result says, in a tool round that they bring along."""
LINK = "result.link"
_BROAD_FIELDS = ("text.assistant", "text.user", "reasoning", "call", "call.arguments", "stream", "envelope")
"""So many things can go wrong with these that only the trigger tells one from another."""
_ADDED_ON_PURPOSE = ("cache", "tool.cache", "reasoning.signature", "signature")
"""Nothing that is lost turns into one of these."""
OF_EVERY_ERROR = ("error.mark", "error.type")
"""A gateway writes all its errors in one envelope, so one cell of a route answers for a flaw in it."""
_GO_TOGETHER = {
    "controls.top_logprobs": "controls.logprobs",
    "controls.output_name": "controls.output_format",
    "controls.output_strict": "controls.output_format",
    "tool.cache": "cache",
    "call.cache": "cache",
}
_OF_A_RESULT = ("result.call_id", "result.content")
_OF_THE_TEXT = ("garbled", "held-back", "callers-mixed")
_NO_TEXT = ("event.present", "text.assistant")
_GONE_WHOLE = ("event.present", "tool.present", "control.value")
_ROUND_TRIP_FIELDS = {"signature": "reasoning.signature", "result": "result.call_id"}
_LAST_NAME = re.compile(r"(\w*)(\[\d+\])*$")


@dataclass(frozen=True, eq=False)
class _Failure:
    """A failing cause in its cell."""

    cell: Cell
    cause: Cause

    @property
    def finding(self) -> FindingRecord:
        return self.cause.finding

    @cached_property
    def side(self) -> str:
        """Families that exercise one translation are one side."""
        family = self.cell.family
        return "request" if family in REQUEST_FAMILIES else "answer" if family in ANSWER_FAMILIES else family

    @cached_property
    def kind(self) -> tuple[str, ...]:
        """What went wrong, wherever it stood."""
        finding = self.finding
        if finding.outcome == Outcome.INVALID and finding.rule.startswith("contract."):
            about = [_group(finding), _last_name(finding.target_path)]
        elif finding.rule == "control.reasoning" and finding.source_path:  # "none" is an effort on the wire
            about = [_last_name(finding.source_path)]
        elif self.cell.family in (*RATED_FAMILIES, *TRAFFIC_FAMILIES):
            about = [_GO_TOGETHER.get(finding.field, finding.field)]
        elif finding.field in OF_EVERY_ERROR:
            return "error", finding.outcome, finding.rule, finding.field
        else:  # `status.500` and `stream.cut` are handled in different places
            about = [finding.field, self.cell.feature.partition(".")[0] * (self.side == "fault")]
        return self.side, finding.outcome, finding.rule, *about, *filter(None, [finding.hop])

    @cached_property
    def trigger(self) -> frozenset[str]:
        """Empty where the kind alone says which defect it is."""
        finding = self.finding
        is_other_stop = finding.field == "stop" and finding.outcome == Outcome.ALTERED
        is_broad = finding.field in _BROAD_FIELDS and not finding.rule.startswith(
            ("contract.", "event.empty")
        )
        is_told = not finding.field or is_broad or is_other_stop
        return frozenset(self.cause.trigger if is_told and self.cell.family in RATED_FAMILIES else ())

    @cached_property
    def carried(self) -> frozenset[str]:
        """The features of its witness."""
        probe = self.cause.evidence.removeprefix(f"{self.cell.route} {self.cell.family}:")
        return frozenset([*probe.partition(" #")[0].split("+"), *self.cause.trigger])

    @cached_property
    def is_heir(self) -> bool:
        """A cause that could not be judged again does not say so, but its witness lacks the feature."""
        feature = self.cell.feature
        is_absent = feature not in self.carried and feature != NOTHING_INVENTED
        return self.cause.inherited or (is_absent and self.cell.family in RATED_FAMILIES)

    @property
    def never_arrives(self) -> bool:
        """Such an heir stays in the rate, or losing all tools would score better than losing half of each."""
        is_gone = self.finding.outcome == Outcome.DROPPED and self.finding.rule != LINK
        return self.is_heir and self.cell.family in RATED_FAMILIES and (is_gone or self.finding.blocking)

    @cached_property
    def order(self) -> tuple[object, ...]:
        """Of two that are one defect, the plainer is the root."""
        cell, cause = self.cell, self.cause
        is_whole, is_dependent = cell.family in TRAFFIC_FAMILIES, cell.feature not in cause.trigger
        size = len(self.carried) if cell.family in RATED_FAMILIES else 0
        plainness = len(cause.trigger), size, is_dependent
        return is_whole, bool(cell.sent_by), *plainness, cell.feature, cell.family, self.kind

    def repeats(self, other: "_Failure") -> bool:
        """Whether it is the other one again, given that they are of one kind."""
        if self.cell.family in TRAFFIC_FAMILIES and self.finding.blocking:
            # A gateway may refuse a feature and an agent in the same words, for different reasons.
            return other.cell.family in TRAFFIC_FAMILIES and _words(self.finding) == _words(other.finding)
        return self.cell.family in TRAFFIC_FAMILIES or other.trigger <= self.carried

    @property
    def name(self) -> str:
        cell, finding = self.cell, self.finding
        said = _words(finding) if cell.family in TRAFFIC_FAMILIES and finding.blocking else ""
        facts = (cell.gateway, cell.client, cell.backend, *self.kind, *sorted(self.trigger), said)
        digest = hashlib.sha256("\n".join(facts).encode(errors="replace")).hexdigest()[:10]
        return f"{finding.outcome}-{digest}"


def with_defects(cells: Iterable[Cell]) -> list[Cell]:
    """The same cells in the same order, each failing one with its `defect`, `impact` and `echo`."""
    cells = list(cells)
    routes: dict[str, list[_Failure]] = defaultdict(list)
    for cell in (cell for cell in cells if cell.outcome in FAILURES):
        routes[cell.route] += [_Failure(cell, cause) for cause in cell.causes if cause.outcome in FAILURES]
    named = {key: cause for failures in routes.values() for key, cause in _named(failures)}
    return [
        _summed(cell, [named.get((id(cell), id(cause)), cause) for cause in cell.causes])
        if cell.outcome in FAILURES
        else cell
        for cell in cells
    ]


def _named(failures: list[_Failure]) -> Iterator[tuple[tuple[int, int], Cause]]:
    failures.sort(key=lambda failure: failure.order)
    kinds: dict[tuple[str, ...], list[_Failure]] = defaultdict(list)
    attempts: dict[str, list[_Failure]] = defaultdict(list)
    for failure in failures:
        kinds[failure.kind].append(failure)
        attempts[failure.cause.evidence].append(failure)
    plain = [each for each in failures if each.cause.plain and each.cause.outcome != Outcome.FLAKY]
    traces = {
        each: origin
        for each in failures
        if (
            origin := _stands_in_for(each, attempts[each.cause.evidence])
            or _seen_in_one_turn(each, failures)
            or _refused_as_a_request(each, failures)
            or _inherited_from(each, kinds[each.kind])
            or _lost_with_its_round(each, kinds[each.kind])
            or _only_carried(each, kinds[each.kind])
            or _no_stream_works(each, plain)
            or _no_text_comes(each, plain)
            or _never_forwarded(each, failures)
        )
    }
    parents, echoes = {}, set()
    for failure in failures:
        kin, beside = kinds[failure.kind], attempts[failure.cause.evidence]
        if not failure.cell.sent_by:
            kin, beside = ([each for each in group if not each.cell.sent_by] for group in (kin, beside))
        if failure.cell.family not in TRAFFIC_FAMILIES:  # what stands alone is no trace of another's loss
            kin = [each for each in kin if each is failure or each not in traces]
        if origin := traces.get(failure):
            parents[failure] = origin
            if not failure.never_arrives:
                echoes.add(failure)
        elif first := _first_of_kind(failure, kin) or _same_block(failure, beside) or _cut(failure, beside):
            parents[failure] = first
        if _only_stood_by(failure, kin) or (failure in parents and failure.finding.field in OF_EVERY_ERROR):
            echoes.add(failure)
        if _fails_without_it(failure, kin):
            echoes.add(failure)
        if failure.cell.family == "fallback" and (origin := _without_a_fallback(failure, failures)):
            if origin is not failure:
                parents[failure] = origin
            echoes.add(failure)
    for failure in failures:
        root, passed = failure, {failure}
        while root in parents and parents[root] not in passed:
            passed.add(root := parents[root])
        impact = impact_of(failure.finding, failure.cell.family)
        cause = replace(failure.cause, defect=root.name, impact=impact, echo=failure in echoes)
        yield (id(failure.cell), id(failure.cause)), cause


def _first_of_kind(failure: _Failure, kin: Sequence[_Failure]) -> _Failure | None:
    """A reply and its stream twin, a feature and what depends on it, a feature and an agent that uses it."""
    return next((other for other in kin[: kin.index(failure)] if failure.repeats(other)), None)


def _same_block(failure: _Failure, beside: Sequence[_Failure]) -> _Failure | None:
    """One block that was passed on untranslated breaks the contract in several ways."""
    finding = failure.finding
    if finding.outcome != Outcome.INVALID or not finding.source_path:
        return None
    earlier = (other for other in beside[: beside.index(failure)] if other.finding.outcome == finding.outcome)
    return next((other for other in earlier if other.finding.source_path == finding.source_path), None)


def _cut(failure: _Failure, beside: Sequence[_Failure]) -> _Failure | None:
    """A stream without an ending has no stop reason."""
    if (failure.finding.outcome, failure.finding.field) != (Outcome.DROPPED, "stop"):
        return None
    return next((other for other in beside if other.finding.rule == "stream.no-ending"), None)


def _stands_in_for(failure: _Failure, beside: Sequence[_Failure]) -> _Failure | None:
    """The loss that an invention is the other half of: one feature brings about both, in one attempt."""
    finding, trigger = failure.finding, set(failure.cause.trigger)
    if finding.outcome != Outcome.INVENTED or finding.field in _ADDED_ON_PURPOSE:
        return None
    for other in beside if failure.cell.family in RATED_FAMILIES else ():
        is_akin = _group(other.finding) == _group(finding)
        outcome, theirs = other.finding.outcome, set(other.cause.trigger)
        is_loss = outcome in (Outcome.DROPPED, Outcome.ALTERED) or (outcome == Outcome.INVALID and is_akin)
        is_together = theirs <= trigger or (trigger < theirs and is_akin)
        # A setting that is always added is no trace of one that is always missing.
        is_setting = _group(finding) == "controls" and outcome == Outcome.INVALID
        if is_loss and is_together and not is_setting:
            return other
    return None


def _seen_in_one_turn(failure: _Failure, failures: Sequence[_Failure]) -> _Failure | None:
    """A round trip is a request, a reply and a request, so it meets the defects of each again."""
    finding = failure.finding
    if failure.cell.family != "round-trip":
        return None
    field = (
        "call" if finding.rule == "no-second-turn" else _ROUND_TRIP_FIELDS.get(finding.field, finding.field)
    )
    if finding.outcome == Outcome.INVALID and field == "call.name":
        field = "tool.name"
    is_filler = finding.outcome == Outcome.INVENTED and field.startswith("text.")
    for family in ("reply", "request"):
        for other in (each for each in failures if each.cell.family == family and not each.cell.sent_by):
            is_alike = (other.finding.outcome, other.finding.field) == (finding.outcome, field)
            is_same_filler = is_filler and finding.target_value == other.finding.target_value
            if is_alike and (is_same_filler or other.trigger <= failure.carried):
                return other
    return None


def _without_a_fallback(failure: _Failure, failures: Sequence[_Failure]) -> _Failure | None:
    """A fallback meets the gateway's usual faults again. One of another route stands for itself here."""
    if failure.finding.detail == ALSO_DIRECT:
        return failure
    faults = (each for each in failures if each.cell.family == "fault" and not each.cell.sent_by)
    stream = failure.cell.feature.startswith("stream.")
    alike = (each for each in faults if each.cell.feature.startswith("stream.") == stream)
    return next((each for each in alike if each.finding.rule == failure.finding.rule), None)


def _refused_as_a_request(failure: _Failure, failures: Sequence[_Failure]) -> _Failure | None:
    """An answer that was never played, since the request for it is refused as in its own cell."""
    if failure.side != "answer" or failure.finding.outcome != Outcome.REJECTED:
        return None
    refused = (each for each in failures if each.finding.outcome == Outcome.REJECTED)
    said = _words(failure.finding)
    return next(
        (each for each in refused if each.cell.family == "request" and _words(each.finding) == said), None
    )


def _inherited_from(failure: _Failure, kin: Sequence[_Failure]) -> _Failure | None:
    """The cell that is charged with it. Where there is none, the heir itself is."""
    cell = failure.cell
    if not failure.is_heir:
        return None
    charged = [
        each
        for each in kin
        if each.cell.family == cell.family and each.cell is not cell and not each.is_heir
        if cell.sent_by or not each.cell.sent_by
    ]
    needed = (
        e for e in charged if e.carried <= failure.carried or cell.feature.startswith(f"{e.cell.feature}.")
    )
    alike = (each for each in charged if wording(each.finding) == wording(failure.finding))
    return next(needed, None) or next(alike, None)


def _lost_with_its_round(failure: _Failure, kin: Sequence[_Failure]) -> _Failure | None:
    """A further call or result is lost whole, whatever it says: a probe of plain ones shows the same."""
    cell, finding = failure.cell, failure.finding
    is_whole = cell.family == "request" and finding.field in ("call", "result")
    if not (is_whole and cell.feature.startswith(CONTENT_OF_A_ROUND)):
        return None
    for other in (each for each in kin if each.cell.family == "request" and not each.cause.combination):
        name = other.cell.feature
        is_plain = name.startswith("tool_use.") and not name.startswith(CONTENT_OF_A_ROUND)
        if is_plain and not other.is_heir and wording(other.finding) == wording(finding):
            return other
    return None


def _only_carried(failure: _Failure, kin: Sequence[_Failure]) -> _Failure | None:
    """Its feature only brings a result along, and one that is about results fails in the same words."""
    cell, finding = failure.cell, failure.finding
    if cell.family != "request" or finding.field not in _OF_A_RESULT or cell.feature.startswith("tool_"):
        return None
    for other in (each for each in kin if each.cell.family == "request" and not each.cause.combination):
        is_charged = other.cell.feature.startswith("tool_result") and not other.is_heir
        if is_charged and wording(other.finding) == wording(finding):
            return other
    return None


def _no_stream_works(failure: _Failure, plain: Sequence[_Failure]) -> _Failure | None:
    """Where the plain stream never comes, a streamed probe of another family shows nothing of its own."""
    cell = failure.cell
    if (
        cell.family == "stream"
        or not cell.feature.startswith("stream")
        or failure.finding.outcome == Outcome.LEAKED
    ):
        return None
    for other in (each for each in plain if each.cell.family == "stream" and each.finding.blocking):
        if cell.family in ("fault", "transport") or _words(other.finding) == _words(failure.finding):
            return other
    return None


def _no_text_comes(failure: _Failure, plain: Sequence[_Failure]) -> _Failure | None:
    """Where the plain answer loses its text, no framing, pace or crowd is to blame for that."""
    cell = failure.cell
    if cell.family != "transport" or failure.finding.rule not in _OF_THE_TEXT:
        return None
    family = "stream" if cell.feature.startswith("stream") else "reply"
    lost = (each for each in plain if (each.finding.rule, each.finding.field) == _NO_TEXT)
    return next((each for each in lost if each.cell.family == family), None)


def _never_forwarded(failure: _Failure, failures: Sequence[_Failure]) -> _Failure | None:
    """A malformed field is served without complaint, since the gateway drops a sound one too."""
    if (failure.cell.family, failure.finding.rule) != ("malformed", "made-up-success"):
        return None
    name = failure.cell.feature.removeprefix("stream.").partition(".")[0]
    sound = (each for each in failures if (each.cell.family, each.cell.feature) == ("request", name))
    dropped = (each for each in sound if each.cause.outcome == Outcome.DROPPED and not each.cause.combination)
    return next((each for each in dropped if each.finding.rule in _GONE_WHOLE), None)


def _only_stood_by(failure: _Failure, kin: Sequence[_Failure]) -> bool:
    """Whether its feature came through whole, in a payload that is invalid for another cell's reason."""
    cell, finding = failure.cell, failure.finding
    if finding.outcome != Outcome.INVALID or cell.family not in RATED_FAMILIES:
        return False
    others = [each for each in kin if each.cell.family == cell.family and each.cell is not cell]
    if cell.feature not in failure.cause.trigger:
        return any(each.cell.feature in failure.cause.trigger for each in others)
    is_about_text = finding.owner != cell.feature and _group(finding) == "text"
    return is_about_text and any(each.order < failure.order and failure.repeats(each) for each in others)


def _fails_without_it(failure: _Failure, kin: Sequence[_Failure]) -> bool:
    """Whether an answer without its feature is damaged in the same way, and another cell says so."""
    cell, finding = failure.cell, failure.finding
    if cell.family not in RATED_FAMILIES or failure.side == "request" or failure.cause.plain:
        return False
    for other in kin:
        if other.cell.family != cell.family or other.cell is cell or cell.feature in other.carried:
            continue
        is_same = bool(finding.source_value) and _change(finding) == _change(other.finding)
        # Probes of several features end for one reason, and the plainest answers for it.
        is_same_stop = finding.field == "stop" and other.order < failure.order
        needs = set(other.cause.trigger) - {finding.owner}
        is_owners = other.cell.feature == finding.owner and (not needs or bool(needs & failure.carried))
        if other.cause.plain or (is_same and (is_same_stop or is_owners)):
            return True
    return False


def _summed(cell: Cell, causes: list[Cause]) -> Cell:
    """A cell goes by its own cause that does most harm."""
    failing = [cause for cause in causes if cause.impact]
    if not failing:
        return cell
    worst = min(failing, key=lambda cause: (cause.echo, IMPACTS.index(cause.impact)))
    return replace(cell, causes=causes, defect=worst.defect, impact=worst.impact, echo=worst.echo)


def _group(finding: FindingRecord) -> str:
    return finding.field.partition(".")[0]


def _change(finding: FindingRecord) -> tuple[str, str, str]:
    return _last_name(finding.source_path), finding.source_value, finding.target_value


def _last_name(path: str) -> str:
    found = _LAST_NAME.search(path)
    return found[1] if found else ""


def _words(finding: FindingRecord) -> str:
    """What a gateway said as it refused, without the numbers and ids that differ each time."""
    return re.sub(r"\S*\d\S*", "", finding.message)[:80]


@dataclass(frozen=True, slots=True)
class Defect:
    """`cause` is the one to show for it, and stands in the first of `cells`."""

    id: str
    impact: Impact
    cause: Cause
    cells: list[Cell]


def defects_of(cells: Iterable[Cell]) -> list[Defect]:
    """Of cells that went through `with_defects`. Worst first, and then those that fail most cells."""
    groups: dict[str, list[_Failure]] = defaultdict(list)
    for cell in cells:
        for cause in (cause for cause in cell.causes if cause.defect):
            groups[cause.defect].append(_Failure(cell, cause))
    defects = []
    for name, failures in groups.items():
        failures.sort(key=lambda each: (each.cause.echo, each.order))
        impact = min((each.cause.impact for each in failures if each.cause.impact), key=IMPACTS.index)
        distinct = {id(each.cell): each.cell for each in failures}
        defects.append(Defect(name, impact, failures[0].cause, list(distinct.values())))
    return sorted(defects, key=lambda defect: (IMPACTS.index(defect.impact), -len(defect.cells), defect.id))
