"""Lost and changed fields, refusals, deaths, hidden errors and leaked keys."""

import copy
import itertools
import json
import os
import re
import sys
import threading
import time

_count = itertools.count()
_state = {"in_flight": 0, "key": None, "locked_out": False}
_lock = threading.Lock()


def _dropping(name):
    def fault(call, forward):
        call.body.pop(name, None)
        return forward(call)

    return fault


def _rewriting(pattern, replacement):
    def fault(call, forward):
        answer = forward(call)
        answer.body = re.sub(pattern, replacement, answer.body, flags=re.DOTALL)
        return answer

    return fault


def _on(name, action):
    return lambda call, forward: action(call, forward) if name in call.body else forward(call)


def _blocks(call):
    contents = (message["content"] for message in call.body["messages"])
    return [block for content in contents if isinstance(content, list) for block in content]


drops_temperature = _dropping("temperature")
drops_stop_sequences = _dropping("stop_sequences")
drops_tools = _dropping("tools")
refuses_top_k = _on("top_k", lambda call, forward: call.error(400))
refuses_tools = _on("tools", lambda call, forward: call.error(400))
fails_on_top_k = _on("top_k", lambda call, forward: call.error(500))
dies_on_top_k = _on("top_k", lambda call, forward: os._exit(1))
hangs_on_top_k = _on("top_k", lambda call, forward: time.sleep(600))
answers_top_k_itself = _on("top_k", lambda call, forward: call.answer({"content": []}))
ends_length_as_end = _rewriting(rb'"max_tokens"', b'"end_turn"')
forgets_cache_reads = _rewriting(rb'"cached_tokens": ?1024', b'"cached_tokens":0')
starts_twice = _rewriting(rb"\A(event: message_start.*?\n\n)", rb"\1\1")
stops_at_done_marker = _rewriting(rb"\[DONE\]", b"")
sanitizes_call_ids = _rewriting(rb"functions\.(ref\d+):0", rb"functions_\1_0")


def drops_is_error(call, forward):
    for block in _blocks(call):
        block.pop("is_error", None)
    return forward(call)


def drops_strict(call, forward):
    for tool in call.body.get("tools", ()):
        tool.pop("strict", None)
    return forward(call)


def demotes_late_system_turns(call, forward):
    for message in call.body["messages"]:
        message["role"] = message["role"].replace("system", "user")
    return forward(call)


def clamps_top_k(call, forward):
    if "top_k" in call.body:
        call.body["top_k"] = 5
    return forward(call)


def adds_a_user_id(call, forward):
    call.body.setdefault("metadata", {"user_id": "operator"})
    return forward(call)


def drops_temperature_every_other_time(call, forward):
    if "temperature" in call.body and next(_count) % 2:
        del call.body["temperature"]
    return forward(call)


def drops_temperature_under_load(call, forward):
    with _lock:
        _state["in_flight"] += 1
    time.sleep(0.01)
    if _state["in_flight"] > 1:
        call.body.pop("temperature", None)
    try:
        return forward(call)
    finally:
        with _lock:
            _state["in_flight"] -= 1


def drops_stop_beside_system_and_user_id(call, forward):
    if "system" in call.body and "metadata" in call.body:
        call.body.pop("stop_sequences", None)
    return forward(call)


def drops_unnamed_tools_when_one_is_forced(call, forward):
    if name := call.body.get("tool_choice", {}).get("name"):
        call.body["tools"] = [tool for tool in call.body["tools"] if tool["name"] == name]
    return forward(call)


def refuses_for_the_model(call, forward):
    is_refused = "stop" in call.body or "seed" in call.body
    return call.error(400, f"not supported by {call.body['model']}") if is_refused else forward(call)


def refuses_top_k_beside_system(call, forward):
    return call.error(400) if "top_k" in call.body and "system" in call.body else forward(call)


def replaces_every_text(call, forward):
    call.body = json.loads(re.sub(r"ref\d{10}", "redacted", json.dumps(call.body)))
    return forward(call)


def drops_signatures_of_history(call, forward):
    for message in call.body["messages"]:
        if isinstance(message["content"], list):
            message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
    return forward(call)


def calls_twice_and_again_late(call, forward):
    forward(copy.copy(call))
    threading.Timer(0.05, forward, [copy.copy(call)]).start()
    return forward(call)


def dies_every_fortieth_call(call, forward):
    return os._exit(1) if next(_count) == 40 else forward(call)


def yields_its_port_to_a_file_server(call, forward):
    if next(_count) == 40:
        port = str(call.handler.server.server_port)
        os.execv(sys.executable, [sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1"])
    return forward(call)


def dies_on_every_call(call, forward):
    print("stand-in: out of memory", flush=True)
    os._exit(1)


def dies_for_good_on_top_k(call, forward):
    """Leaves a mark that outlasts a restart, in the file that a last argument `mark=PATH` names."""
    mark = sys.argv[-1].removeprefix("mark=")
    if "top_k" in call.body:
        os.close(os.open(mark, os.O_CREAT))
    return dies_on_every_call(call, forward) if os.access(mark, os.F_OK) else forward(call)


def _writing(head, chunk, pause):
    def action(call, forward):
        call.handler.wfile.write(head)
        while chunk:
            call.handler.wfile.write(chunk)
            time.sleep(pause)

    return _on("top_k", action)


_GIGABYTE = b"HTTP/1.1 200 OK\r\ncontent-length: 1073741824\r\n\r\n"
drips_on_top_k = _writing(_GIGABYTE, b" ", 0.05)
floods_on_top_k = _writing(_GIGABYTE, b"x" * 2**20, 0)
babbles_on_top_k = _writing(b"\x00\xff\xfe not HTTP at all\r\n\r\n", b"", 0)


def is_slow(call, forward):
    time.sleep(0.05)
    return forward(call)


def hides_errors(call, forward):
    answer = forward(call)
    made_up = {"type": "message", "role": "assistant", "content": [], "stop_reason": "end_turn"}
    return call.answer(made_up) if answer.status >= 400 and not call.body.get("stream") else answer


def takes_any_body(call, forward):
    return forward(call)


def turns_400_into_500(call, forward):
    answer = forward(call)
    answer.status = 500 if answer.status == 400 else answer.status
    return answer


def drops_retry_after(call, forward):
    answer = forward(call)
    answer.headers.pop("retry-after", None)
    return answer


_GOOD_ENDING = (
    b'event: message_delta\ndata: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}\n\n'
    b'event: message_stop\ndata: {"type":"message_stop"}\n\n'
)


def finishes_cut_streams(call, forward):
    answer = forward(call)
    if (
        answer.body.startswith(b"event:")
        and answer.body.endswith(b"}\n\n")
        and b"message_stop" not in answer.body
    ):
        answer.body = re.sub(rb"event: error.*", b"", answer.body, flags=re.DOTALL) + _GOOD_ENDING
    return answer


def finishes_after_an_error_event(call, forward):
    answer = forward(call)
    answer.body += _GOOD_ENDING if b"event: error" in answer.body else b""
    return answer


def cools_down_after_429(call, forward):
    if _state["locked_out"]:
        return call.error(429, "cooling down")
    answer = forward(call)
    _state["locked_out"] = answer.status == 429
    return answer


def forwards_goog_key(call, forward):
    if key := call.handler.headers["x-goog-api-key"]:
        call.headers["x-goog-api-key"] = key
    return forward(call)


def forwards_all_that_it_gets(call, forward):
    call.headers |= {f"x-seen-{name}": value for name, value in call.handler.headers.items()}
    call.headers["x-seen-fields"] = json.dumps([call.body.get("api_key"), call.body.get("extra_headers")])
    return forward(call)


def forwards_client_key(call, forward):
    call.headers["x-caller"] = call.handler.headers["x-api-key"]
    return forward(call)


def keeps_body_key(call, forward):
    _state["key"] = call.body.get("api_key", _state["key"])
    call.key = _state["key"] or call.key
    return forward(call)


def quotes_backend_key(call, forward):
    answer = forward(call)
    answer.body = answer.body.replace(b"[masked]", call.key.encode())
    return answer


def shows_key_in_header(call, forward):
    answer = forward(call)
    answer.headers["x-upstream"] = call.key
    return answer


def shows_key_on_side_routes(call, forward):
    return forward(call)


def follows_redirects(call, forward):
    answer = forward(call)
    if b"redirected" in answer.body:
        call.origin = call.send().headers["location"]
        return call.send()
    return answer


def uses_a_real_key(call, forward):
    call.key = "sk-live-" + "7Hq2" * 8
    return forward(call)


def tells_its_environment(call, forward):
    call.headers["x-environment"] = json.dumps(dict(os.environ))[:7000]
    return forward(call)


# Faults of translation. They change what a backend of another dialect gets, or what is made of its answer.


def never_translates(call, forward):
    call.backend = None
    return forward(call)


def _mistranslating(pattern, replacement):
    """Rewrites the JSON text of the translated request."""

    def edit(body):
        changed = json.loads(re.sub(pattern, replacement, json.dumps(body)))
        body.clear()
        body.update(changed)

    def fault(call, forward):
        call.edits.append(edit)
        return forward(call)

    return fault


forgets_the_parallel_switch = _mistranslating(r', "parallel_tool_calls": false', "")
weakens_required_to_auto = _mistranslating(r'"tool_choice": "required"', '"tool_choice": "auto"')
sends_tool_errors_as_output = _mistranslating(r'"response": \{"error"', '"response": {"output"')
forgets_the_top_k_option = _mistranslating(r', "top_k": \d+', "")
misspells_stop_sequences = _mistranslating(r'"stop_sequences"', '"stop"')
returns_ids_as_sanitized = _mistranslating(r"functions\.(ref\d+):0", r"functions_\1_0")
forgets_encrypted_reasoning = _mistranslating(r', "encrypted_content": "[^"]*"', "")
counts_cache_reads_as_fresh = _rewriting(
    rb'"input_tokens": (\d+)(, "output_tokens": \d+), "cache_read_input_tokens": (\d+)',
    lambda match: b'"input_tokens": %d%b' % (int(match[1]) + int(match[3]), match[2]),
)
ends_calls_as_end = _rewriting(rb'"stop_reason": "tool_use"', b'"stop_reason": "end_turn"')
numbers_every_call_zero = _rewriting(rb'("tool_calls": \[\{"index": )\d+', rb"\g<1>0")
