"""Stored calls in the neutral form, and findings as symptoms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.conversation import Json, Reply, Request
from sweep.dialects.readers import reader_for
from sweep.oracle.finding import Finding
from sweep.store.bodies import bytes_of, json_of
from sweep.store.records import Call, Exchange, FindingRecord

VALUE_LIMIT = 300


@dataclass(frozen=True, slots=True)
class Assessment:
    findings: list[FindingRecord] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def forwarded(exchange: Exchange) -> Call | None:
    """The call that the client's answer came from: after retries, the last one."""
    return next((call for call in reversed(exchange.backend) if not call.redirected), None)


def succeeded(call: Call) -> bool:
    return 200 <= call.status < 300 and not call.failure


def request_of(call: Call) -> Request:
    return reader_for(call.dialect).request(json_of(call.request))


def reply_of(call: Call) -> Reply:
    reader = reader_for(call.dialect)
    return reader.stream(bytes_of(call.response)) if call.stream else reader.reply(json_of(call.response))


def owner_of(path: str, owners: Mapping[str, str]) -> str:
    while path not in owners:
        cut = max(path.rfind("."), path.rfind("["))
        if cut < 0:
            return ""
        path = path[:cut]
    return owners[path]


def record_of(finding: Finding, owners: Mapping[str, str]) -> FindingRecord:
    """An invention is no feature's: the source did not have it."""
    owner = "" if finding.outcome == "invented" else owner_of(finding.path, owners)
    inside = (f"{finding.path}.", f"{finding.path}[")
    is_gone = bool(finding.path) and finding.outcome in ("dropped", "no-equivalent")
    hidden = {feature for path, feature in owners.items() if path.startswith(inside)} if is_gone else set()
    return FindingRecord(
        outcome=finding.outcome,
        rule=finding.rule,
        field=storable(finding.field),
        message=storable(finding.message),
        owner=owner,
        source_path=storable(finding.source_path),
        target_path=storable(finding.target_path),
        source_value=_shown(finding.source_value),
        target_value=_shown(finding.target_value),
        native=finding.native,
        hides=sorted(hidden - {owner}),
    )


def storable(text: str) -> str:
    """Cut short, with lone surrogates spelled out."""
    short = text if len(text) <= VALUE_LIMIT else text[: VALUE_LIMIT - 1] + "…"
    return short if short.isascii() else short.encode("utf-8", "backslashreplace").decode()


def _shown(value: Json) -> str:
    return "" if value is None else storable(json.dumps(value, ensure_ascii=False, default=repr))
