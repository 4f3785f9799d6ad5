"""Records of format 1, which said only in words how a call broke down. These words never change."""

import re

from sweep.store.records import Breakdown, Cell, Evidence

_CLIENT_FAILURES = {
    "the gateway stopped working": Breakdown.DIED,
    "no complete answer within": Breakdown.HANG,
}
_UNPLAYABLE = "the script cannot be played"
_MISSING_ROUTE = re.compile(r"The mock has no such route(?:: ([A-Z]+ [^\s\"'\\]*))?")
_PLAIN_PROBES = (" request:messages", " request:max_tokens+messages")


def upgraded_cell(cell: Cell) -> Cell:
    for cause in cell.causes:
        cause.plain = cause.evidence.partition(" #")[0].endswith(_PLAIN_PROBES)
    return cell


def upgraded(evidence: Evidence) -> Evidence:
    for exchange in evidence.exchanges:
        client = exchange.client
        if client.failure:
            kinds = (kind for words, kind in _CLIENT_FAILURES.items() if client.failure.startswith(words))
            client.breakdown = next(kinds, Breakdown.NO_ANSWER)
        for call in (call for call in exchange.backend if call.failure):
            call.breakdown = Breakdown.UNPLAYABLE if call.failure.startswith(_UNPLAYABLE) else Breakdown.RIG
        if missing := _MISSING_ROUTE.search(client.response.body):
            exchange.missing_route = missing[1] or "a route"
    return evidence
