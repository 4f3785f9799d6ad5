"""`profile`: each coding agent's requests, judged as a recording is, and its whole tool loops."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from sweep.agents.ending import ending_of
from sweep.agents.imitation import Imitator
from sweep.agents.retreats import REFUSALS
from sweep.conversation import Reasoning
from sweep.dialects import DIALECTS
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.obstacles import obstacle
from sweep.families.reading import Assessment, forwarded, reply_of, request_of
from sweep.families.recorded import assess_whole_request
from sweep.families.reply import assess_reply
from sweep.families.task_ending import failure_of, refusal_by_backend
from sweep.oracle.backend_needs import NEEDS
from sweep.plan.loops import Imitation
from sweep.plan.probe import Probe
from sweep.store.records import FAILURES, Exchange, FindingRecord, Outcome, Terms
from sweep.verdict.attempt import FindingKey


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    if not isinstance(probe.loop, Imitation):
        return await send_once(caller, probe, plain)
    return await Imitator(probe, probe.loop, DIALECTS[probe.loop.dialect], caller.send).run()


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if ending_of(exchanges[-1]) is None:
        return assess_whole_request(exchanges, terms)
    calls, failure = exchanges[:-1], failure_of(exchanges)
    found = (*([failure] if failure else _refusals_overcome(calls, terms)), *_losses(calls, terms))
    return Assessment(list({FindingKey.of(finding): finding for finding in found}.values()))


def _refusals_overcome(calls: Sequence[Exchange], terms: Terms) -> Iterator[FindingRecord]:
    """The last of each row of them, which is the one that the agent's retreat cured."""
    for turn, following in pairwise(calls):
        if turn.client.status in REFUSALS and request_of(turn.client).tools and not obstacle(following):
            refusal = refusal_by_backend(turn)
            findings = [refusal] if refusal else assess_whole_request([turn], terms).findings
            yield from _survived(findings, "the agent must ask again with less")


def _survived(findings: Iterable[FindingRecord], how: str) -> Iterator[FindingRecord]:
    """The agent goes on without this answer."""
    for finding in findings:
        if finding.blocking and finding.outcome in FAILURES:
            finding.message = f"{how}: {finding.message}"
        finding.blocking = False
        yield finding


def _losses(calls: Sequence[Exchange], terms: Terms) -> Iterator[FindingRecord]:
    """What is lost on the way, whether or not the task is done."""
    turns = []
    for exchange in calls:
        if request_of(exchange.client).tools:
            turns += [] if obstacle(exchange) else [exchange]
            continue
        yield from _survived(assess_whole_request([exchange], terms).findings, "a call beside the loop fails")
    for turn in turns[-1:]:  # its request holds all the others
        findings = assess_whole_request([turn], terms).findings
        _charge_own_reasoning(findings, turns)
        yield from (each for each in findings if not each.blocking and not _is_restored(each, turns))
    for turn in turns:
        findings = assess_reply([turn], terms).findings
        yield from (each for each in findings if not _is_left_to_the_task(each) and not _is_due(each, turn))


def _is_left_to_the_task(finding: FindingRecord) -> bool:
    """Whether this agent minds a breach of a stream's grammar is shown by how its loop ends."""
    return finding.blocking or finding.outcome is Outcome.INVALID or finding.rule == "stream.undelivered"


def _is_due(finding: FindingRecord, turn: Exchange) -> bool:
    """What a right answer has beyond the backend's: its tool's namespace, or the cost of a cache."""
    if (finding.outcome, finding.field) == (Outcome.INVENTED, "namespace"):
        spaces = (tool.traits.get("namespace") for tool in request_of(turn.client).tools)
        return finding.target_value.strip('"') in (each.value for each in spaces if each)
    if finding.field not in ("usage.cache_write", "usage.input") or not (backend := forwarded(turn)):
        return False
    given, said = reply_of(backend).usage, reply_of(turn.client).usage
    if not backend.cached or "input" not in given or not {"input", "cache_write"} <= said.keys():
        return False
    return bool(said["input"].value - given["input"].value in (0, said["cache_write"].value))


def _charge_own_reasoning(findings: Sequence[FindingRecord], turns: Sequence[Exchange]) -> None:
    """One request cannot show that its reasoning is the backend's own, but the turns before it can."""
    issued = (event for turn in turns for call in turn.backend for event in reply_of(call).events)
    signatures = [event.signature for event in issued if isinstance(event, Reasoning) and event.signature]
    if not any(signature in turns[-1].client.request.body for signature in signatures):
        return
    for finding in findings:
        if (finding.rule, finding.field, finding.target_path) == (NEEDS, "reasoning", ""):
            finding.outcome, finding.rule = Outcome.DROPPED, "event.present"
            finding.message = "reasoning text is absent, though the client gave back the backend's signature"


def _is_restored(finding: FindingRecord, turns: Sequence[Exchange]) -> bool:
    """A gateway may keep the backend's reasoning or signature for a client that has no place for it."""
    replaces = (finding.outcome, finding.field) == (Outcome.ALTERED, "reasoning.signature")  # a placeholder
    if not (replaces or (finding.outcome is Outcome.INVENTED and finding.field.startswith("reasoning"))):
        return False
    issued = [repr(event) for turn in turns for call in turn.backend for event in reply_of(call).events]

    def was_issued(quoted: str) -> bool:
        value = quoted.strip('"…')
        return bool(value) and any(value in event for event in issued)

    return was_issued(finding.target_value) and not was_issued(finding.source_value)


FAMILY = Family(
    name="profile",
    stage=Stage.WHOLE_REQUESTS,
    samples=lambda traffic, route: traffic.profiles,
    steps=_steps,
    assess=_assess,
)
