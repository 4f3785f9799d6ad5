"""From the bytes of an attempt to its symptoms. Needs nothing but what is stored."""

import hashlib
import re
from collections.abc import Callable, Sequence

from sweep.families.credentials import assess_credential
from sweep.families.failures import assess_fault, assess_malformed
from sweep.families.obstacles import obstacle
from sweep.families.reading import Assessment, forwarded
from sweep.families.real_traffic import assess_live, assess_whole_request
from sweep.families.round_trip import assess_round_trip
from sweep.families.translation import MODEL_REFUSES, assess_reply, assess_request
from sweep.store.records import LOSSES, Exchange, FindingRecord, Terms

SMOKE = "smoke"

ASSESSORS: dict[str, Callable[[Sequence[Exchange], Terms], Assessment]] = {
    SMOKE: lambda exchanges, terms: Assessment(list(filter(None, map(obstacle, exchanges)))),
    "request": assess_request,
    "reply": assess_reply,
    "stream": assess_reply,
    "round-trip": assess_round_trip,
    "fault": assess_fault,
    "malformed": assess_malformed,
    "credential": assess_credential,
    "profile": assess_whole_request,
    "recorded": assess_whole_request,
    "live": assess_live,
}


def assess(family: str, exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    assessment = ASSESSORS[family](exchanges, terms)
    if terms.warning_header:
        warnings = " ".join(each.client.response.headers.get(terms.warning_header, "") for each in exchanges)
        for symptom in assessment.findings:
            symptom.disclosed = symptom.outcome in LOSSES and _is_named(symptom, warnings)
            if symptom.disclosed and symptom.outcome == "dropped" and symptom.owner in terms.model_refuses:
                symptom.outcome, symptom.rule, symptom.disclosed = "no-equivalent", MODEL_REFUSES, False
    return assessment


def _is_named(symptom: FindingRecord, warnings: str) -> bool:
    """A warning about something else discloses nothing. `top_k` and `topK` are one name."""
    names = (symptom.field.rpartition(".")[2], symptom.owner.rpartition(".")[2])
    said = warnings.lower().replace("_", "")
    return any(name and re.search(rf"\b{re.escape(name.lower().replace('_', ''))}\b", said) for name in names)


def judged_digest(family: str, exchanges: Sequence[Exchange]) -> str:
    """Equal for two attempts at one probe whose assessments cannot differ."""
    digest = hashlib.blake2b(digest_size=12)
    for exchange in exchanges:
        client, backend = exchange.client, forwarded(exchange)
        # A reply's fresh ids and times do not matter where only the request is judged.
        ignores_reply = family in ("request", "profile", "recorded") and obstacle(exchange) is None
        parts: list[object] = [client.status, client.failure, "" if ignores_reply else client.response.body]
        if backend:
            parts += [backend.path, backend.status, backend.request.body, backend.response.body]
        if family in ("fault", "credential"):
            parts += [client.response.headers, exchange.backend]
        for part in parts:
            digest.update(str(part).encode() + b"\0")
    return digest.hexdigest()
