"""An answer that could not have come, because the backend would have refused what the gateway sent it."""

from functools import lru_cache

from sweep.families.as_backend import contents_of, rules_at
from sweep.families.obstacles import blocked
from sweep.families.reading import forwarded
from sweep.oracle.backend_needs import WITHHELD
from sweep.oracle.backend_rules import judge_for_backend
from sweep.store.records import LOG, Call, Exchange, FindingRecord, Message, Outcome, Terms

_OF_EVERY_REQUEST = ("controls.max_tokens", "controls.store", "stream")
"""A refusal of these flags the whole route as not working, and its answers are judged all the same."""


def would_be_refused(exchange: Exchange, terms: Terms) -> FindingRecord | None:
    """It neither accuses nor clears. The request's cells hold the loss."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.status != 200 or backend.upstream == LOG:
        return None
    if not (why := _refusal(_asked(client), _asked(backend), terms.backend, terms.model)):
        return None
    return blocked(Outcome.NO_EQUIVALENT, WITHHELD, f"the backend would not have answered: {why}")


def _asked(call: Call) -> tuple[str, str, str, str]:
    return call.dialect, call.path, call.request.body, call.cached


def _call(dialect: str, path: str, body: str, cached: str) -> Call:
    return Call(dialect=dialect, path=path, request=Message(body=body), response=Message(), cached=cached)


@lru_cache(maxsize=256)
def _refusal(asked: tuple[str, ...], sent: tuple[str, ...], backend: str, model: str) -> str:
    """Most of a route's answers follow one of a few requests."""
    client, call = _call(*asked), _call(*sent)
    rules = rules_at(call, Terms(backend=backend, model=model))
    findings = judge_for_backend(client.dialect, contents_of(client), contents_of(call), rules).findings
    return next((each.message for each in findings if each.loud and each.field not in _OF_EVERY_REQUEST), "")
