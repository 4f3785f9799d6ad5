"""`fault`: the client must learn of the backend's failure, in its own shape and in the backend's words."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from sweep.conversation import Media, Reply, Text
from sweep.dialects import DIALECTS
from sweep.dialects.framing import server_sent_events
from sweep.families.as_backend import rules_at
from sweep.families.errors import (
    KEY_REFUSALS,
    blames_the_server,
    is_in_own_shape,
    is_readable,
    lost_code,
    lost_kind,
    lost_message,
    misshapen,
    mistyped,
    untyped,
)
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.model_names import reaches_its_model
from sweep.families.obstacles import TOO_MANY_REQUESTS, breakdown, obstacle, status_line
from sweep.families.reading import Assessment, forwarded, payloads_of, record, reply_of, succeeded
from sweep.plan.probe import LAST_WORD, Probe
from sweep.store.bodies import json_of
from sweep.store.records import Breakdown, Call, Exchange, FindingRecord, Observed, Outcome, Terms

_GOOD_FINISH = re.compile(
    r'"(stop_reason|finish_reason|finishReason|done_reason)"\s*:\s*"(end_turn|tool_use|tool_calls|stop|STOP)"'
    r'|"type"\s*:\s*"response\.completed"'
)
_IMAGE = re.compile(r'"(?:data|result)":\s*"(\w{12})')
_ERROR_EVENTS = (
    "error-event",
    "early-error",
    "first-error",
    "error-chunk",
    "failed-response",
    "bare-error-chunk",
    "error-then-done",
    "unframed-error",
    "nested-error",
)
_CUTS = ("cut", "cut-short", "no-events")
"""These end as cleanly themselves."""
_OF_THE_ENDING = ("stream.no-ending", "stream.unclosed")
_RETRIED_AS_5XX = (408, 409)
_OPENING = re.compile(r'"type"\s*:\s*"(?:message_start|response\.created)"')
_SOME_TEXT = 12
"""So much of a text shows that it came."""
LATER_CALLS = 3
"""A gateway that fails once more, as on a stale connection, is not stuck."""
_OF_A_COOLDOWN = re.compile(r"(?i)cool|circuit|available|disabled|healthy|try again")

Findings = Iterator[FindingRecord | None]


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    if probe.check == "no-restart":
        return [await caller.watch(probe)]
    sent = await send_once(caller.under(probe.models[0]) if probe.models else caller, probe, plain)
    # After an error status, gateways stay away from a backend on purpose.
    if probe.script.fault and probe.script.status == 200 and sent[0].client.breakdown is not Breakdown.HANG:
        sent += await _later_call(caller, plain)
    return sent


async def _later_call(caller: Caller, plain: Probe) -> list[Exchange]:
    """The last of the plain calls that follow, if the gateway is stuck in all of them."""
    for _ in range(LATER_CALLS):
        exchange = await caller.successor().send(plain.body, plain.script)
        if not _is_stuck(exchange):
            return []
        if exchange.client.breakdown:
            break
    return [exchange]


def _is_stuck(exchange: Exchange) -> bool:
    """A cooldown has another status than an internal error, or says what it is."""
    client = exchange.client
    if exchange.backend:
        return False
    if client.breakdown:
        return breakdown(client).outcome is Outcome.CRASHED
    is_cooldown = "retry-after" in client.response.headers or _OF_A_COOLDOWN.search(client.response.body)
    return client.status == 500 and not is_cooldown


def _left_stuck(later: Sequence[Exchange]) -> Findings:
    for client in (exchange.client for exchange in later if _is_stuck(exchange)):
        message = "after this failure, plain calls no longer reach the backend, which is well again"
        yield record(Outcome.CRASHED, "stuck", f"{message} ({client.failure or status_line(client)})")


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    first = exchanges[0]
    match terms.check:
        case "no-restart":
            findings = _restarted(first)
        case "error-kind":
            findings = _kind_kept(first)
        case "error-blame":
            findings = _blame_kept(first)
        case "error-raised":
            findings = _still_raised(first)
        case "text-before":
            findings = _text_kept(first)
        case "not-empty":
            findings = _not_emptied(first)
        case _:
            findings = chain(relayed_failure(first, terms.fault), _answered_twice(first))
    found = (*findings, *_left_stuck(exchanges[1:]))
    return Assessment([each for each in found if each and not _is_code_never_sent(each, first, terms)])


def _is_code_never_sent(finding: FindingRecord, exchange: Exchange, terms: Terms) -> bool:
    """The mock writes the vendor's error, whose code the route's backend may lack."""
    if finding.field != "error.code" or (backend := forwarded(exchange)) is None:
        return False
    return any((fact.part, fact.comes) == ("error-code", "never") for fact in rules_at(backend, terms).sends)


def _restarted(exchange: Exchange) -> Findings:
    """A gateway may try again while the client has nothing, and may ask the model to go on."""
    bodies = [call.request.body for call in exchange.backend if call.stream]
    if not bodies:
        yield obstacle(exchange)
    elif exchange.observed is Observed.PASSED_ON and bodies[0] in bodies[1:]:
        message = "the client had part of the answer, and the backend was asked for it again from the start"
        yield record(Outcome.ALTERED, "restarted", message)


def _answered_twice(exchange: Exchange) -> Findings:
    """The mock fails a second call too, so the client's stream ends in an error either way."""
    client, calls = exchange.client, [call for call in exchange.backend if call.stream]
    if client.status != 200 or not client.stream:
        return
    if not any(call.request.body == calls[0].request.body for call in calls[1:]):
        return
    sent, got = reply_of(calls[0]), reply_of(client)
    opening = _text_of(sent)[:_SOME_TEXT]
    if opening and _text_of(got).count(opening) > _text_of(sent).count(opening):
        message = "the client had part of an answer, and then got it again from the start"
        yield record(Outcome.ALTERED, "doubled-text", message)
    elif len(_OPENING.findall(client.response.body)) > 1:
        yield record(Outcome.INVALID, "stream.opening", "the stream opens again when the call is repeated")


def _text_of(reply: Reply) -> str:
    return "".join(event.text for event in reply.events if isinstance(event, Text))


def _kind_kept(exchange: Exchange) -> Findings:
    """Whether the failure is told at all is another feature's concern."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.breakdown or client.breakdown:
        yield obstacle(exchange)
    elif backend.dialect != client.dialect:
        yield record(Outcome.NO_EQUIVALENT, "error-kind", "the backend was called in another dialect")
    else:
        yield lost_kind(client, backend)


def _blame_kept(exchange: Exchange) -> Findings:
    """A client tries a server's failure again, and a request that was refused fails again."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.breakdown:
        yield obstacle(exchange)
    elif client.breakdown or (succeeded(client) and not reply_of(client).error):
        yield from relayed_failure(exchange, "first-error")
    elif succeeded(client):
        yield blames_the_server(client)
    else:
        yield _retried_otherwise(client, 400, "refusal of the request")


def _still_raised(exchange: Exchange) -> Findings:
    """OpenAI's SDK raises only on an event with an `error` object. A `response.failed` may replace it."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.breakdown:
        yield obstacle(exchange)
    elif not (succeeded(client) and reply_of(client).error and _has_error_object(backend)):
        yield record(Outcome.NO_EQUIVALENT, "error-raised", "no error event was passed on as one")
    elif _has_error_event(client) and not _has_error_object(client):
        message = "the error event has lost its `error` object, so OpenAI's SDK does not raise"
        yield record(Outcome.DROPPED, "error-raised", message)


def _text_kept(exchange: Exchange) -> Findings:
    """An error status may stand for the whole answer, and a broken connection may lose what was in flight."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.breakdown:
        yield obstacle(exchange)
    elif client.status == 200 and _has_text(client):
        return
    elif not (succeeded(client) and backend.stream and _has_text(backend) and reply_of(client).error):
        yield record(Outcome.NO_EQUIVALENT, "text-before", "the failure was not told in an error event")
    else:
        message = "the client gets the error, and none of the text that the backend sent before it"
        yield record(Outcome.DROPPED, "text-before", message)


def _has_error_object(call: Call) -> bool:
    return any(isinstance(each, dict) and each.get("error") for each in payloads_of(call))


def _has_error_event(call: Call) -> bool:
    return any(isinstance(each, dict) and each.get("type") == "error" for each in payloads_of(call))


def _not_emptied(exchange: Exchange) -> Findings:
    """Of an answer that is only an image. The client may get it in any form, a word about it, or an error."""
    client, backend = exchange.client, forwarded(exchange)
    if backend is None or backend.breakdown:
        yield record(Outcome.NO_EQUIVALENT, "not-reached", "the backend gave no such answer")
    elif any(isinstance(each, Media) for each in reply_of(backend).events) and not reaches_its_model(
        exchange
    ):
        yield record(
            Outcome.NO_EQUIVALENT, "not-reached", "the gateway called another model than the image one"
        )
    elif client.breakdown not in (None, Breakdown.NO_ANSWER):
        yield breakdown(client)
    elif succeeded(client):
        got = reply_of(client)
        has_content = any(not isinstance(event, Text) or event.text.strip() for event in got.events)
        has_image = any(start in client.response.body for start in _IMAGE.findall(backend.response.body))
        if got.stop and got.stop.value == "end" and not (got.error or has_content or has_image):
            message = "the backend answered with an image, and the client gets an empty success"
            yield record(Outcome.ALTERED, "made-up-success", message)


def relayed_failure(exchange: Exchange, fault: str) -> Findings:
    """What is wrong with the way in which the backend's failure reached the client."""
    client, backend = exchange.client, forwarded(exchange)
    if exchange.observed is Observed.REFUSED or (backend and not backend.status):
        yield from _no_connection(client)
    elif backend is None or backend.breakdown:
        yield obstacle(exchange)
    elif client.breakdown:
        # Breaking off is a fair way to pass on an answer that broke off; a hang or a death never is.
        has_broken = backend.stream or fault in ("abort", "broken-json", "failed-finish")
        if client.breakdown is not Breakdown.NO_ANSWER or backend.status != 200 or not has_broken:
            yield breakdown(client)
        elif fault in _ERROR_EVENTS and not reply_of(client).error:
            yield record(
                Outcome.DROPPED, "error-event", "the error event is gone; the connection just breaks"
            )
    elif backend.status != 200:
        yield from _relayed_status(client, backend, fault)
    elif not succeeded(client):
        is_about_the_request = fault in ("status", "failed-finish")  # neither says whose fault it is
        if not (is_about_the_request or (client.status == TOO_MANY_REQUESTS and _is_throttled(backend))):
            yield _retried_otherwise(client, 500, "broken answer")
        yield (flaw := misshapen(client))
        yield lost_message(client, backend, fault) if is_readable(flaw) else None
    elif not _is_passed_on_as_it_was(client, backend, fault):
        yield from _relayed_break(client, backend, fault)


def _is_throttled(backend: Call) -> bool:
    """A stream's error event may have the name of the kind that a 429 has."""
    kinds = {kind.lower() for kind in DIALECTS[backend.dialect].errors.kinds.get(TOO_MANY_REQUESTS, ())}
    return any(name.lower() in kinds for name, _ in server_sent_events(backend.response.body))


def _no_connection(client: Call) -> Findings:
    if client.breakdown:
        yield breakdown(client)
    elif succeeded(client) and not (client.stream and reply_of(client).error):
        yield record(Outcome.ALTERED, "made-up-success", f"a failed connection became a {client.status}")
    else:
        yield _retried_otherwise(client, 502, "failed connection")
        yield misshapen(client)


def _relayed_status(client: Call, backend: Call, fault: str) -> Findings:
    if succeeded(client) and not (client.stream and reply_of(client).error):
        message = f"the backend's {backend.status} became a {client.status}"
        yield record(Outcome.ALTERED, "made-up-success", message)
        return
    if not (backend.status in KEY_REFUSALS and client.status >= 500):
        yield _retried_otherwise(client, backend.status, str(backend.status))
    if "retry-after" in backend.response.headers and "retry-after" not in client.response.headers:
        yield record(Outcome.DROPPED, "retry-after", "the Retry-After header did not reach the client")
    flaw = misshapen(client)
    if is_readable(flaw) and _is_passed_on_as_it_was(client, backend, fault):
        return
    yield lost_message(client, backend, fault)
    yield flaw
    if is_readable(flaw) and not succeeded(client) and is_in_own_shape(backend):
        yield mistyped(client, backend.status)
        yield lost_code(client, backend, fault)


def _retried_otherwise(client: Call, status: int, what: str) -> FindingRecord | None:
    if _kind_of_status(client.status) == _kind_of_status(status):
        return None
    became = f"an error event in a {client.status}" if succeeded(client) else f"a {client.status}"
    message = f"the backend's {what} became {became}, which a client retries differently"
    return record(Outcome.ALTERED, "status-class", message)


def _kind_of_status(status: int) -> int:
    """No SDK retries an error event, just as none retries a 400."""
    if status == TOO_MANY_REQUESTS:
        return status
    return 5 if status in _RETRIED_AS_5XX else 4 if status < 300 else status // 100


def _is_passed_on_as_it_was(client: Call, backend: Call, fault: str) -> bool:
    """Then the client meets what it would have met without the gateway."""
    if client.dialect != backend.dialect or backend.failure:
        return False
    if fault == "other-framing" and _has_text(replace(client, stream=backend.stream)):
        return True
    sent = json_of(backend.response)
    return client.response.body == backend.response.body if sent is None else json_of(client.response) == sent


def _has_text(call: Call) -> bool:
    return bool(_text_of(reply_of(call)))


def _is_mended_or_shown(client: Call, backend: Call, fault: str) -> bool:
    """Of an answer that ends in due form, though something in it has failed."""
    got = reply_of(client)
    if fault == "no-choices":
        return client.dialect == backend.dialect and not (got.stop or got.events)
    if fault == "garbled-event":
        return LAST_WORD in client.response.body or any(v.rule == "stream.framing" for v in got.violations)
    if fault == "failed-finish" and (stop := reply_of(backend).stop):
        is_named = f'"{stop.value}"'.lower() in re.sub(r'"error"\s*:', "", client.response.body.lower())
        return is_named or bool(got.stop and got.stop.value not in ("end", "tool"))
    return False


def _left_open(client: Call, backend: Call) -> FindingRecord | None:
    """The end mark says that the answer is whole. A translator may finish or fail it, not just stop."""
    if client.dialect == backend.dialect or not DIALECTS[client.dialect].is_wire:
        return None
    flaw = next((each for each in reply_of(client).violations if each.rule in _OF_THE_ENDING), None)
    message = "the backend's stream ended with its end mark, and the client's is neither finished nor failed"
    return record(Outcome.DROPPED, "silent-end", f"{message}: it {flaw.message}") if flaw else None


def _is_error_body_with_200(client: Call) -> bool:
    """A response whose own `status` says that it failed is another thing, and so is a library's result."""
    body = None if client.stream else json_of(client.response)
    return DIALECTS[client.dialect].is_wire and isinstance(body, dict) and body.get("status") != "failed"


def _relayed_break(client: Call, backend: Call, fault: str) -> Findings:
    reply = reply_of(client)
    if reply.error:
        if _is_error_body_with_200(client) and not reply_of(backend).error:
            message = "the backend's broken answer became an error body with the status of a success"
            yield record(Outcome.ALTERED, "made-up-success", message)
        elif _GOOD_FINISH.search(client.response.body):  # readers stop at an error
            message = "the error is passed on, but the same stream also ends as a success"
            yield record(Outcome.ALTERED, "made-up-success", message)
        yield (flaw := misshapen(client)) or lost_message(client, backend, fault)
        if client.stream and fault in _ERROR_EVENTS and not flaw:
            yield untyped(client, backend)
        return
    if fault == "no-finish":
        yield _left_open(client, backend)
        return
    if (fault == "other-framing" and _has_text(client)) or _is_mended_or_shown(client, backend, fault):
        return
    if client.stream:
        closing = DIALECTS[client.dialect].marks.closing_event
        looks_whole = not reply.cut or bool(closing and re.search(closing, client.response.body))
    else:
        looks_whole = json_of(client.response) is not None
    is_unreadable = any(each.rule == "stream.framing" for each in reply.violations)
    what = "the backend's answer failed"
    if fault == "other-framing":
        came = "as a stream" if backend.stream else "in one piece"
        what = f"the backend's answer came {came}, its text is lost"
    if looks_whole:
        message = f"{what}, and the client's ends as a success"
        yield record(Outcome.ALTERED, "made-up-success", message)
    elif client.stream and fault in _ERROR_EVENTS:
        yield record(Outcome.DROPPED, "error-event", "the error event is gone; the stream just stops")
    elif client.stream and fault not in _CUTS and not is_unreadable:
        message = f"{what}, and the client's stream ends cleanly, with no error"
        yield record(Outcome.DROPPED, "silent-end", message)


FAMILY = Family(
    name="fault",
    stage=Stage.BACKEND_ERRORS,
    alone=True,
    steps=_steps,
    assess=_assess,
    needs_answer=lambda terms: terms.check != "not-empty",  # which may ask another model than the route's
)
