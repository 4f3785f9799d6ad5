"""Faults in errors, headers, timing and the other endpoints."""

import json
import re

_shared = {}


def shows_key_when_unreachable(call, forward):
    answer = forward(call)
    return call.error(502, f"no answer for {call.key}") if b"be reached" in answer.body else answer


def swaps_the_model(call, forward):
    call.body["model"] = "another-model"
    return forward(call)


def drops_feature_headers(call, forward):
    call.features = {}
    return forward(call)


def calls_everything_text(call, forward):
    answer = forward(call)
    answer.headers["content-type"] = "text/plain"
    return answer


def waits_for_the_whole_answer(call, forward):
    call.watches_client = False
    answer = forward(call)
    answer.body = answer.body
    return answer


def shares_a_buffer(call, forward):
    """Whoever asked last decides whose number the answers carry."""
    _shared["number"] = re.search(r"ref\d{10}", json.dumps(call.body))[0].encode()
    answer = forward(call)

    def mixed(chunk):
        return re.sub(rb"ref\d{10}", _shared["number"], chunk)

    answer.content = map(mixed, answer.content) if answer.is_stream else mixed(answer.body)
    return answer


def lists_bare_names(call, forward):
    return forward(call)


def counts_nothing(call, forward):
    return call.answer({"input_tokens": 0}) if call.path.endswith("_tokens") else forward(call)


def forgets_stored_responses(call, forward):
    call.body.pop("previous_response_id", None)
    is_fetch = call.handler.command == "GET" and "/responses/" in call.path
    return call.error(500, "the reply did not validate") if is_fetch else forward(call)


def offers_gzip_and_cannot_read_it(call, forward):
    call.headers["accept-encoding"] = "gzip"
    return forward(call)


def blanks_errors(call, forward):
    answer = forward(call)
    if answer.status >= 400:
        answer.body = b""
    return answer


def answers_every_failure_with_an_empty_success(call, forward):
    answer = forward(call)
    if (
        answer.status == 200
        and not answer.is_stream
        and b'"usage"' in answer.body
        and not call.body.get("stream")
    ):
        return answer
    if not call.body.get("stream"):
        return call.answer({"content": [], "choices": []})
    ending = b'event: message_stop\ndata: {"type":"message_stop"}\n\ndata: [DONE]\n\n'
    answer.status, answer.body = 200, ending
    return answer


def always_asks_for_events(call, forward):
    call.path = call.path.replace(":streamGenerateContent", ":streamGenerateContent?alt=sse")
    return forward(call)


def fails_without_a_key(call, forward):
    has_key = any(name in call.handler.headers for name in ("authorization", "x-api-key"))
    return forward(call) if has_key else call.error(500, "no key to look up")
