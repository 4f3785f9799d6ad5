"""Differences between two requests that make none to a named backend."""

import re
from base64 import b64encode

from sweep.backends.rules import Rules
from sweep.conversation import Request
from sweep.oracle.fact_matching import Contents
from sweep.oracle.finding import Finding
from sweep.oracle.ledger import Ledger

_TITLE = re.compile(r"tools\[(\d+)\]\.schema(?:.*\.properties\.([^.]+))?\.title")
_EVENT = re.compile(r"events\[(\d+)\]")


def clear_harmless(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    absent = {each.path for each in ledger.findings if each.rule == "event.present"}
    ledger.findings[:] = [
        finding
        for finding in ledger.findings
        if not (
            _is_clients_own(finding, source)
            or _is_unread_switch(finding, target.request, rules)
            or _is_off_anyway(finding, source.request, target.request, rules)
            or _is_idle_switch(finding, source.request)
            or _is_title_that_repeats(finding, source.request)
            or _is_earlier_refusal(finding)
            or _is_own_list_as_json(finding, source)
            or _is_joint_with_absent_block(finding, absent)
        )
    ]


def clear_placeholders(ledger: Ledger, rules: Rules) -> None:
    """A documented placeholder may go on any call, and may give way to the true signature."""
    words = [word for need in rules.needs for word in need.placeholders]
    words += [b64encode(word.encode()).decode() for word in words]
    ledger.findings[:] = [
        finding
        for finding in ledger.findings
        if finding.field != "reasoning.signature"
        or {"invented": finding.target_value, "altered": finding.source_value}.get(finding.outcome)
        not in words
    ]


def _is_clients_own(finding: Finding, source: Contents) -> bool:
    """A hosted tool's limit, a file's id or an empty list, in the only place that the target has for it."""
    value = finding.target_value
    if finding.outcome != "invented":
        return False
    if finding.field == "controls.max_tool_calls":
        return source.holds("tools.*.max_uses", value)
    if finding.field == "result.content":
        return value == "[]" and source.holds("**.content", [])
    return (
        finding.field == "item" and type(value) is dict and source.holds("**.file_id", value.get("file_id"))
    )


def _is_unread_switch(finding: Finding, forwarded: Request, rules: Rules) -> bool:
    """Reasoning is not turned off by a key that the backend does not read."""
    switch = forwarded.controls.get("reasoning_mode")
    if finding.outcome != "altered" or finding.field != "controls.reasoning_mode" or switch is None:
        return False
    return switch.foreign and switch.value == "off" and rules.reasons(forwarded)


def _is_off_anyway(finding: Finding, asked: Request, forwarded: Request, rules: Rules) -> bool:
    """A model that is known to reason only when asked may be told not to, and need not be."""
    if finding.field != "controls.reasoning_mode" or finding.outcome not in ("dropped", "invented"):
        return False
    switch = (asked if finding.outcome == "dropped" else forwarded).controls.get("reasoning_mode")
    is_default = any(fact.part == "reasoning" for fact in rules.sends) and not rules.reasons(Request())
    return is_default and switch is not None and switch.value == "off" and not rules.reasons(forwarded)


def _is_idle_switch(finding: Finding, asked: Request) -> bool:
    """With no tools there are no calls to make in parallel."""
    return (finding.outcome, finding.field) == ("dropped", "controls.parallel_tool_calls") and not asked.tools


def _is_title_that_repeats(finding: Finding, asked: Request) -> bool:
    """Schema libraries make a title of the name of each tool and property, which tells a model nothing."""
    found = _TITLE.fullmatch(finding.path)
    if not found or finding.outcome != "dropped":
        return False
    tool = asked.tools[int(found[1])]
    node = tool.schema
    for step in finding.path.partition(".schema.")[2].split("."):
        node = node.get(step) if type(node) is dict else None
    return type(node) is str and _letters(node) == _letters(found[2] or tool.name)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _is_earlier_refusal(finding: Finding) -> bool:
    """Its mark is for the client. The model reads the same words as text."""
    return (finding.outcome, finding.rule) == ("altered", "refusal.marked")


def _is_own_list_as_json(finding: Finding, source: Contents) -> bool:
    """A result's blocks, whole, in a response that takes any JSON. As a string they would be a dump."""
    response = finding.target_value
    if (finding.rule, finding.field) != ("event.dumped", "result.content") or type(response) is not dict:
        return False
    values = list(response.values())
    return len(values) == 1 and type(values[0]) is list and source.holds("**.content", values[0])


def _is_joint_with_absent_block(finding: Finding, absent: set[str]) -> bool:
    """Whitespace is left where a text was joined to a block that is gone, and that has its own finding."""
    found, said, given = _EVENT.fullmatch(finding.path), finding.source_value, finding.target_value
    if finding.rule != "text.whitespace" or not found or type(said) is not str or type(given) is not str:
        return False
    before, kept, after = given.partition(said or " ")
    sides = ((before, int(found[1]) - 1), (after, int(found[1]) + 1))
    joints = [(extra, f"events[{index}]") for extra, index in sides if extra]
    return bool(kept and joints) and all(extra.isspace() and path in absent for extra, path in joints)
